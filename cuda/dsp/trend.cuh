// What is taken from a segment before it is windowed: its mean, or its best straight
// line.
// The program defines NPERSEG, and DETREND as a gpudsp_detrend.
#pragma once

#include "stream/input.cuh"

constexpr bool SLOPES = DETREND == 2;

// Where sample first + ahead lies in a segment, which runs from -1 to 1. `ahead` is a
// constant, so a thread converts only one integer.
__forceinline__ real place_in_segment(int first, int ahead)
{
    return real(first - (NPERSEG - 1 - first)) * real(1.0 / NPERSEG) +
           real(2.0 * ahead / NPERSEG);
}

inline real shuffled_down(real v, int distance)
{
    return __shfl_down_sync(~0u, v, distance);
}

inline complex shuffled_down(complex v, int distance)
{
    return { shuffled_down(v.x, distance), shuffled_down(v.y, distance) };
}

// The sums of some samples, and of each times its place. fitted() turns those of a whole
// segment into its level and its slope.
struct trend {
    sample terms[SLOPES ? 2 : 1];

    __forceinline__ void add(sample value, real place)
    {
        terms[0] = terms[0] + value;
        if constexpr (SLOPES)
            terms[SLOPES] = multiply_add(place, value, terms[SLOPES]);
    }

    __forceinline__ void add(const trend& other)
    {
#pragma unroll
        for (int i = 0; i <= SLOPES; i++)
            terms[i] = terms[i] + other.terms[i];
    }

    __forceinline__ trend from_later_lane(int distance) const
    {
        trend later;
#pragma unroll
        for (int i = 0; i <= SLOPES; i++)
            later.terms[i] = shuffled_down(terms[i], distance);
        return later;
    }

    // Each of so many neighbouring lanes gets their total.
    template <int Lanes = 32>
    __forceinline__ trend across_lanes() const
    {
        trend total = *this;
#pragma unroll
        for (int distance = 1; distance < Lanes; distance *= 2) {
#pragma unroll
            for (int i = 0; i <= SLOPES; i++)
                total.terms[i] =
                    total.terms[i] + from_lane_across(total.terms[i], distance);
        }
        return total;
    }

    __forceinline__ trend fitted() const
    {
        constexpr double squared_places = (NPERSEG - 1.0 / NPERSEG) / 3;
        trend line;
        line.terms[0] = terms[0] * real(1.0 / NPERSEG);
        if constexpr (SLOPES)
            line.terms[SLOPES] =
                terms[SLOPES] * real(NPERSEG > 1 ? 1 / squared_places : 0.0);
        return line;
    }

    __forceinline__ sample taken_from(sample value, real place) const
    {
        const sample rest = value - terms[0];
        return SLOPES ? multiply_add(-place, terms[SLOPES], rest) : rest;
    }
};
