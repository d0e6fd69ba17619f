// A block searches gd_lag_search lags of one row, and writes the highest and its
// neighbours. A tie goes to the earlier lag, and a NaN is never chosen.
#include "base/hardware.cuh"
#include "ops/lag/arguments.h"

template <class Complex>
__forceinline__ void search_in(const gd_lag_search_arguments& a)
{
    __shared__ unsigned long long best_power; // positive doubles sort as their bits do
    __shared__ int best_index;
    const Complex* row = static_cast<const Complex*>(a.rows) +
                         (long long)(blockIdx.x / a.per_row) * a.n_lags;
    const int first = blockIdx.x % a.per_row * gd_lag_search;
    if (threadIdx.x == 0) {
        best_power = 0;
        best_index = a.n_lags;
    }
    decltype(Complex::x) power = 0;
    int index = first;
#pragma unroll 8
    for (int i = first + threadIdx.x; i < min(first + gd_lag_search, a.n_lags);
         i += gd_lag_threads) {
        const Complex v = row[i];
        const auto next = v.x * v.x + v.y * v.y;
        index = next > power ? i : index;
        power = next > power ? next : power;
    }
    const unsigned long long bits = __double_as_longlong(power);
    __syncthreads();
    atomicMax(&best_power, bits);
    __syncthreads();
    if (bits == best_power)
        atomicMin(&best_index, index);
    __syncthreads();

    gd_lag_candidate& found = a.candidates[blockIdx.x];
    const int neighbour = best_index - gd_lag_neighbours + threadIdx.x;
    if (threadIdx.x == 0) {
        found.power = __longlong_as_double(best_power);
        found.index = best_index;
    }
    if (threadIdx.x <= 2 * gd_lag_neighbours) {
        const Complex v =
            neighbour >= 0 && neighbour < a.n_lags ? row[neighbour] : Complex{};
        found.around[threadIdx.x][0] = v.x;
        found.around[threadIdx.x][1] = v.y;
    }
}

extern "C" __global__ void __launch_bounds__(gd_lag_threads)
    search(const gd_lag_search_arguments a)
{
    await_earlier_kernels();
    a.in_double ? search_in<double2>(a) : search_in<float2>(a);
}
