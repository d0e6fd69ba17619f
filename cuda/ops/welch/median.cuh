// The last step of a median. Each segment's products are a row of `partials`, and
// row_lanes threads find the middle of a column of them by radix selection: they count
// the values by a digit of their bits, keep the bucket that holds the middle, and go on
// to the next digit. Nothing is moved or sorted, and a block's columns stay in cache.
#pragma once

#include "ops/welch/spectra.cuh"

// Unsigned integers that are in the order of the numbers that they stand for.
inline unsigned key_of(float v)
{
    return __float_as_uint(v) ^ (unsigned(__float_as_int(v) >> 31) | 1u << 31);
}

inline unsigned long long key_of(double v)
{
    const long long bits = __double_as_longlong(v);
    return bits ^ (bits >> 63 | 1ull << 63);
}

inline float value_of(unsigned key)
{
    return __uint_as_float(key >> 31 ? key ^ 1u << 31 : ~key);
}

inline double value_of(unsigned long long key)
{
    return __longlong_as_double(key >> 63 ? key ^ 1ull << 63 : ~key);
}

using key = decltype(key_of(real{}));

class column_team
{
    static constexpr int key_bits = 8 * sizeof(key);
    static constexpr int counters = 16 * FINISH_THREADS;

    // The values whose keys start with the bits of `prefix` are still in the running. The
    // one that is wanted has so many of them below it.
    struct search {
        key prefix;
        unsigned rank, candidates;
    };

    const real* first; // NULL for a team with no column
    long long pitch;
    unsigned rows, lanes, abreast, lane, team;

    template <class Visit>
    __forceinline__ void each_key(Visit visit) const
    {
#pragma unroll 16
        for (unsigned r = lane; first && r < rows; r += lanes)
            visit(key_of(first[r * pitch]));
    }

    // Settles the digit that lies above the lowest `shift` bits.
    __forceinline__ void narrow(search& s, int shift, int bits) const
    {
        __shared__ unsigned counts[counters]; // [bucket][team]
        const unsigned buckets = 1u << bits;
        for (unsigned b = lane; b < buckets; b += lanes)
            counts[b * abreast + team] = 0;
        const key prefix = s.prefix;
        __syncthreads();
        each_key([&](key k) {
            const key bucket = (k ^ prefix) >> shift;
            if (bucket < buckets)
                atomicAdd(&counts[unsigned(bucket) * abreast + team], 1u);
        });
        __syncthreads();
        if (!first || lane > 0)
            return;
        unsigned b = 0, rank = s.rank;
        for (; rank >= counts[b * abreast + team]; b++)
            rank -= counts[b * abreast + team];
        s = { prefix | key(b) << shift, rank, counts[b * abreast + team] };
    }

public:
    column_team(const arguments& a, const real* top)
        : first(top),
          pitch((long long)a.x.n_streams * VALUES * NFFT),
          rows(a.rows_per_group),
          lanes(a.row_lanes),
          abreast(FINISH_THREADS / a.row_lanes),
          lane(threadIdx.x / abreast),
          team(threadIdx.x % abreast)
    {
    }

    // For lane 0. It is NaN if any value is. Every thread of the block must call this.
    __forceinline__ double median() const
    {
        __shared__ union {
            search going;
            struct {
                key lower, upper;
            } found;
        } teams[FINISH_THREADS];
        search& shared = teams[team].going;
        if (lane == 0)
            shared = { 0, (rows - 1) / 2, first ? rows : 1 };
        const int bits = rows >= 1024 && 256 * abreast <= counters ? 8 : 4;
        int shift = key_bits;
        while (__syncthreads_or(lane == 0 && shared.candidates > 1) && shift > 0)
            narrow(shared, shift -= bits, bits);

        // The candidates are now all alike. An even count also needs the next value up.
        const search s = shared;
        const key last = s.prefix | (shift ? ~key(0) >> (key_bits - shift) : 0);
        key lower = ~key(0), upper = ~key(0);
        bool has_nan = false;
        each_key([&](key k) {
            has_nan |= isnan(value_of(k));
            lower = k >= s.prefix && k < lower ? k : lower;
            upper = k > last && k < upper ? k : upper;
        });
        auto& found = teams[team].found;
        __syncthreads();
        if (lane == 0)
            found = { ~key(0), ~key(0) };
        __syncthreads();
        atomicMin(&found.lower, has_nan ? key(0) : lower); // which is the key of a NaN
        atomicMin(&found.upper, upper);
        __syncthreads();
        const double middle = value_of(found.lower);
        const bool is_alone = rows % 2 || s.rank + 1 < s.candidates;
        return is_alone ? middle : 0.5 * middle + 0.5 * value_of(found.upper);
    }
};

__forceinline__ void find_medians(const arguments& a, unsigned block)
{
    // Where bins are out of order, the mirror half of a real spectrum lies among them.
    constexpr int places = RESIDUES > 1 ? KEPT_RESIDUES * SIZE : BINS;
    const unsigned abreast = FINISH_THREADS / a.row_lanes;
    const long long column = (long long)block * abreast + threadIdx.x % abreast;
    const unsigned place = column % places, part = column / places % VALUES;
    const unsigned spectrum = column / places / VALUES, k = bin_at(place);
    const unsigned group = spectrum / a.x.n_streams, index = spectrum % a.x.n_streams;
    const bool has_mirror = k > 0 && !is_kept(NFFT - k) && NFFT - k < BINS;
    const bool has_bin = group < a.n_closed && (k < BINS || has_mirror);
    const long long u = (long long)group * a.rows_per_group * a.x.n_streams + index;
    const real* top =
        static_cast<const real*>(a.partials) + (u * VALUES + part) * NFFT + place;
    const double median = column_team(a, has_bin ? top : nullptr).median();
    if (!has_bin || threadIdx.x >= abreast)
        return;
    const real level = scaled(a, k, median, 1.0);
    if (k < BINS)
        output_bin(a, group, index, k)[part] = level;
    if (has_mirror)
        output_bin(a, group, index, NFFT - k)[part] = part ? -level : level;
}
