// The tile of input that a block of tiled.cu filters, and how it gets to shared memory.
//
// A tile is STRIPS stretches of input, a period apart. If the stretches touch, it is one
// long strip. Samples are copied COPY_VECTOR at a time, which on an H100 makes decimating
// real samples 12% faster. Such a copy must be aligned, so it starts `skew` samples
// before the first one that is needed.
#pragma once

#include "ops/resampler/stream.cuh"

template <class Value, int Count>
struct alignas(sizeof(Value) * Count) pack {
    Value at[Count];
};

constexpr int STRIPS_ABREAST = THREADS / STREAMS / STRIP_LANES;

// Other types must pass through registers to be converted. Only the working type, in the
// overload below, is copied asynchronously.
template <class Raw>
__forceinline__ void copy_vector(sample* to, const Raw* from)
{
    const auto given = *reinterpret_cast<const pack<Raw, COPY_VECTOR>*>(from);
    pack<sample, COPY_VECTOR> converted;
#pragma unroll
    for (int i = 0; i < COPY_VECTOR; i++)
        converted.at[i] = to_real(given.at[i]);
    *reinterpret_cast<pack<sample, COPY_VECTOR>*>(to) = converted;
}

inline void copy_vector(sample* to, const sample* from)
{
    using word = pack<sample, COPY_VECTOR>;
    copy_async(reinterpret_cast<word*>(to), reinterpret_cast<const word*>(from));
}

// One sample that may be in the history, in the input or in neither.
template <class Raw>
__forceinline__ void
copy_either(sample* to, bool is_past, bool exists, const sample* past, const Raw* present)
{
    sample value{};
    if (exists && is_past)
        value = from_input(past);
    if (exists && !is_past)
        value = to_real(from_input(present));
    *to = value;
}

inline void copy_either(
    sample* to, bool is_past, bool exists, const sample* past, const sample* present)
{
    copy_async_if(exists, to, is_past ? past : present);
}

struct tile_copier {
    sample* tile; // at this thread's stream
    int strip, lane;

    explicit tile_copier(sample* shared)
        : tile(shared + threadIdx.x % STREAMS),
          strip(STRIPS_ABREAST > 1 ? threadIdx.x / STREAMS / STRIP_LANES : 0),
          lane(threadIdx.x / STREAMS % STRIP_LANES)
    {
    }

    static int skew_of(const stream& x, long long first)
    {
        return size_t(x.in + first * INTERLEAVE) / sizeof(raw) % COPY_VECTOR;
    }

    // `first` is the tile's first sample less its skew.
    __forceinline__ void start(const stream& x, long long first) const
    {
        if (first >= 0 && first + ((STRIPS - 1) * D + STRIP_SAMPLES) <= x.n_in)
            copy_inner(x.in + first * INTERLEAVE);
        else
            copy_edge(x, first);
    }

private:
    // For a tile that lies wholly inside this call's input, so nothing needs checking.
    __forceinline__ void copy_inner(const raw* in) const
    {
        constexpr int step = STRIP_LANES * COPY_VECTOR;
        const int own = lane * COPY_VECTOR;
        sample* to = tile + (strip * PITCH + own) * STREAMS;
        const raw* from = in + opaque((long long)(strip * D + own) * INTERLEAVE);
#pragma unroll
        for (int row = 0; row < STRIPS; row += STRIPS_ABREAST) {
#pragma unroll
            for (int column = 0; column < STRIP_SAMPLES; column += step)
                if ((row + STRIPS_ABREAST <= STRIPS || strip < STRIPS - row) &&
                    (column + step <= STRIP_SAMPLES || own < STRIP_SAMPLES - column))
                    copy_vector(to + (row * PITCH + column) * STREAMS,
                                from + (long long)(row * D + column) * INTERLEAVE);
        }
    }

    __forceinline__ void copy_edge(const stream& x, long long first) const
    {
        const int begin = clamp_to_int(-first), oldest = begin - x.n_history;
        const int end = clamp_to_int(x.n_in - first);
        const sample* past = x.history_end + first;
        const raw* in = x.in + first * INTERLEAVE;
#pragma unroll 1
        for (int row = strip; row < STRIPS; row += STRIPS_ABREAST) {
#pragma unroll 8
            for (int column = lane; column < STRIP_SAMPLES; column += STRIP_LANES) {
                const int n = row * D + column;
                copy_either(tile + (row * PITCH + column) * STREAMS,
                            n < begin,
                            n >= oldest && n < end,
                            past + n,
                            in + (long long)n * INTERLEAVE);
            }
        }
    }
};
