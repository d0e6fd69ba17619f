// What follows the sums: adding up units in double and in a fixed order, normalising,
// summing over the band, and keeping the end of the input for the next call.
#pragma once

#include "ops/xcorr/products.cuh"

constexpr bool REDUCES = NORMALIZE || CONTINUUM;

inline unsigned output_bin(unsigned k) { return SHIFT ? (k + BINS / 2) % BINS : k; }

inline void put(const arguments& a, long long index, complex v)
{
    store(static_cast<stored*>(a.out) + index, v, nullptr);
}

// Adds up one value over a group's units. unit_lanes threads share the work, and the
// first gets the sum. Every thread of the block must call this.
__forceinline__ double2 add_units(const arguments& a,
                                  unsigned group_index,
                                  unsigned value,
                                  unsigned lane)
{
    __shared__ double2 parts[PLAIN_THREADS];
    const complex* partials = partial_sums(a, group_index * a.units) + value;
    double2 sum{};
#pragma unroll 8
    for (unsigned unit = lane; unit < a.units; unit += a.unit_lanes) {
        const complex v = partials[(long long)unit * PRODUCTS];
        sum = sum + double2{ v.x, v.y };
    }
    if (a.unit_lanes == 1)
        return sum;
    __syncthreads();
    parts[threadIdx.x] = sum;
    __syncthreads();
    for (unsigned other = 1; lane == 0 && other < a.unit_lanes; other++)
        sum = sum + parts[threadIdx.x + other * (PLAIN_THREADS / a.unit_lanes)];
    return sum;
}

// Writes the mean of each finished integration. `state` carries an unfinished one from
// call to call; the same threads read it and write it, so there is no race. If `reduce`
// runs next, a mean is left for it in place of its group's first partial sum.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    finish(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned width = PLAIN_THREADS / a.unit_lanes, lane = threadIdx.x / width;
    const unsigned blocks_per_group = (PRODUCTS + width - 1) / width;
    const unsigned index = blockIdx.x / blocks_per_group;
    const unsigned wanted = blockIdx.x % blocks_per_group * width + threadIdx.x % width;
    const unsigned k = min(wanted, PRODUCTS - 1) % BINS,
                   row = min(wanted, PRODUCTS - 1) - k;
    const unsigned value = row + place_of(k);
    const bool writes = lane == 0 && wanted < PRODUCTS;
    double2* state = static_cast<double2*>(a.state) + value;

    double2 sum = add_units(a, index, value, lane);
    if (writes && index == 0 && a.pending > 0)
        sum = sum + *state;
    if (writes && index < a.n_closed) {
        const double2 mean = sum * (1.0 / (index ? a.averages : a.pending + a.head));
        if (REDUCES)
            partial_sums(a, index * a.units)[value] = to_real(mean);
        else
            put(a, (long long)index * PRODUCTS + row + output_bin(k), to_real(mean));
    }
    if (index > 0 || a.n_closed == a.n_groups)
        return;
    if (a.n_groups > 1)
        sum = add_units(a, a.n_groups - 1, value, lane);
    if (writes)
        *state = sum;
}

struct baseline_means {
    const complex *cross, *first, *second;

    baseline_means(const arguments& a, unsigned index)
    {
        const complex* all = partial_sums(a, index / BASELINES * a.units);
        const int which = index % BASELINES;
        int i = 0;
        while (which > baseline(i, INPUTS - 1))
            i++;
        const int j = which - baseline(i, 0);
        cross = all + which * BINS;
        first = all + baseline(i, i) * BINS;
        second = all + baseline(j, j) * BINS;
    }
};

template <class Complex>
__forceinline__ complex normalized(Complex cross, Complex powers)
{
    const auto size = NORMALIZE ? sqrt(powers.x) * sqrt(powers.y) : 1;
    return size == 0 ? complex{} : complex{ real(cross.x / size), real(cross.y / size) };
}

#if CONTINUUM
// A warp owns one baseline of one integration.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    reduce(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x * (PLAIN_THREADS / WARP) + threadIdx.x / WARP;
    if (index >= a.n_closed * BASELINES)
        return;
    const baseline_means means(a, index);
    double2 cross{}, powers{};
#pragma unroll 8
    for (int k = threadIdx.x % WARP; k < BINS; k += WARP) {
        const int frequency = signed_bin(true_bin(k));
        if (frequency < a.band_low || frequency > a.band_high)
            continue;
        cross = cross + double2{ means.cross[k].x, means.cross[k].y };
        powers = powers + double2{ means.first[k].x, means.second[k].x };
    }
    const complex result = normalized(across_warp(cross), across_warp(powers));
    if (threadIdx.x % WARP == 0)
        put(a, index, result);
}
#elif NORMALIZE
// A thread owns one value.
extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    reduce(const __grid_constant__ arguments a)
{
    await_earlier_kernels();
    const unsigned value = blockIdx.x * PLAIN_THREADS + threadIdx.x, k = value % BINS;
    if (value >= a.n_closed * PRODUCTS)
        return;
    const baseline_means means(a, value / BINS);
    const unsigned place = place_of(k);
    put(a,
        value - k + output_bin(k),
        normalized(means.cross[place],
                   complex{ means.first[place].x, means.second[place].x }));
}
#endif

extern "C" __global__ void __launch_bounds__(PLAIN_THREADS)
    keep(const __grid_constant__ gd_xcorr_keep_arguments a)
{
    await_earlier_kernels();
    const unsigned index = blockIdx.x / a.blocks_per_input, size = a.ring_samples;
    const auto& input = a.inputs[index];
    raw* ring = static_cast<raw*>(a.rings) + (long long)index * size;
#pragma unroll 4
    for (unsigned n = blockIdx.x % a.blocks_per_input * PLAIN_THREADS + threadIdx.x;
         n < input.count;
         n += a.blocks_per_input * PLAIN_THREADS) {
        const unsigned place = input.to + n;
        ring[place < size ? place : place - size] =
            from_input(static_cast<const raw*>(input.from) + n);
    }
}
