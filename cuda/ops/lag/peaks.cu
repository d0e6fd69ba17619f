// A block searches gd_lag_search lags of one row, and writes the highest and its
// neighbours. A tie goes to the earlier lag, and a NaN is never chosen.
#include "base/hardware.cuh"
#include "ops/lag/arguments.h"

extern "C" __global__ void __launch_bounds__(gd_lag_threads)
    search(const gd_lag_search_arguments a)
{
    await_earlier_kernels();
    __shared__ unsigned long long best;
    const float2* row = static_cast<const float2*>(a.rows) +
                        (long long)(blockIdx.x / a.per_row) * a.n_lags;
    const int first = blockIdx.x % a.per_row * gd_lag_search;
    const auto key = [](float power, int index) {
        return (unsigned long long)__float_as_uint(power) << 32 | ~unsigned(index);
    };
    unsigned long long mine = key(0.0f, first);
    if (threadIdx.x == 0)
        best = mine;
#pragma unroll 8
    for (int i = first + threadIdx.x; i < min(first + gd_lag_search, a.n_lags);
         i += gd_lag_threads) {
        const float2 v = row[i];
        mine = max(mine, key(fmaxf(v.x * v.x + v.y * v.y, 0.0f), i));
    }
    __syncthreads();
    atomicMax(&best, mine);
    __syncthreads();

    gd_lag_candidate& found = a.candidates[blockIdx.x];
    const int index = ~unsigned(best),
              neighbour = index - gd_lag_neighbours + threadIdx.x;
    if (threadIdx.x == 0) {
        found.power = __uint_as_float(best >> 32);
        found.index = index;
    }
    if (threadIdx.x <= 2 * gd_lag_neighbours) {
        const float2 v =
            neighbour >= 0 && neighbour < a.n_lags ? row[neighbour] : float2{};
        found.around[threadIdx.x][0] = v.x;
        found.around[threadIdx.x][1] = v.y;
    }
}
