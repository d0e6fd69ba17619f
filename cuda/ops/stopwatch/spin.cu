// Multiply-adds and nothing else, for the card's float32 peak. With no rounds, it is the
// empty kernel that shows the cost of a launch.
#include "base/hardware.cuh"
#include "ops/stopwatch/arguments.h"

extern "C" __global__ void __launch_bounds__(gd_spin_threads)
    spin(const gd_spin_arguments a)
{
    await_earlier_kernels();
    constexpr int chains = 8;
    float v[chains];
#pragma unroll
    for (int i = 0; i < chains; i++)
        v[i] = threadIdx.x + i;
#pragma unroll 1
    for (int round = 0; round < a.rounds; round++) {
#pragma unroll
        for (int i = 0; i < gd_spin_multiply_adds; i++)
            v[i % chains] = fmaf(v[i % chains], a.factor, 1.0f);
    }
    // Never true, but the compiler cannot know.
    if (v[0] + v[1] + v[2] + v[3] + v[4] + v[5] + v[6] + v[7] < 0.0f)
        *a.out = 0.0f;
}
