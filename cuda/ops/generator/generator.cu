// out[n] = sum_i a_i exp(j 2 pi (phase_i + n step_i)) + noise.
// A thread owns one sample, and writes 8 bytes.
#include "base/complex.cuh"
#include "base/hardware.cuh"
#include "ops/generator/arguments.h"

inline float2 phasor(unsigned long long phase)
{
    float2 v;
    sincospif(gd_half_cycles(phase), &v.y, &v.x);
    return v;
}

extern "C" __global__ void __launch_bounds__(gd_generator_threads)
    generate(const __grid_constant__ gd_generator_arguments a)
{
    await_earlier_kernels();
    const unsigned n = blockIdx.x * gd_generator_threads + threadIdx.x;
    if (n >= a.n)
        return;
    float2 sum{};
    if (a.noise_power > 0.0f) {
        const unsigned long long bits = gd_random_bits(a.noise_index + n);
        sum = sqrtf(-a.noise_power * logf(gd_uniform(bits))) * phasor(bits);
    }
    for (unsigned i = 0; i < a.n_tones; i++)
        sum = multiply_add(
            a.tones[i].amplitude, phasor(a.tones[i].phase + n * a.tones[i].step), sum);
    static_cast<float2*>(a.out)[n] = sum;
}
