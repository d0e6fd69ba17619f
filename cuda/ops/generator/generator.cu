// out[n] = sum_i a_i exp(j 2 pi (phase_i + n step_i)) + noise.
// A thread owns one sample, and writes it once.
#include "base/typed.cuh"
#include "ops/generator/arguments.h"

inline real real_of(const gd_level& level)
{
    return sizeof(real) == 8 ? real(level.f64) : real(level.f32);
}

extern "C" __global__ void __launch_bounds__(gd_generator_threads)
    generate(const __grid_constant__ gd_generator_arguments a)
{
    await_earlier_kernels();
    const unsigned n = blockIdx.x * gd_generator_threads + threadIdx.x;
    if (n >= a.n)
        return;
    complex sum{};
    if (const real power = real_of(a.noise_power); power > 0) {
        const unsigned long long bits = gd_random_bits(a.noise_index + n);
        sum = sqrt(-power * log(GD_UNIFORM(real, bits))) *
              fixed_turns(GD_NOISE_PHASE(bits));
    }
    for (unsigned i = 0; i < a.n_tones; i++)
        sum = multiply_add(real_of(a.tones[i].amplitude),
                           fixed_turns(a.tones[i].phase + n * a.tones[i].step),
                           sum);
    store(static_cast<stored*>(a.out) + n, sum, a.clipped);
}
