// The two ends of mixer.h. Both are bound by memory: mixing writes 8 bytes for each
// sample and tuner.
#include "ops/tuner/arguments.h"
#include "stream/input.cuh"

extern "C" __global__ void __launch_bounds__(gd_tuner_threads)
    mix(const __grid_constant__ gd_mixer_arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * gd_tuner_threads + threadIdx.x;
    const unsigned groups = divide_up(a.tuners, gd_mixer_tuners), n = thread % a.count;
    const unsigned index = thread / a.count / groups,
                   first = thread / a.count % groups * gd_mixer_tuners;
    if (index >= a.input.n_streams)
        return;
    const float2 x = as_complex(open_stream(a.input, index)[a.first + n]);
    const gd_oscillators* o = &a.oscillators;
    for (unsigned tuner = first; tuner < min(first + gd_mixer_tuners, a.tuners);
         tuner++) {
        unsigned long long phase = gd_steady_phase(o, tuner, a.first + n);
        if (o->rows)
            phase += gd_wrapped(gd_doppler_at(o, tuner, double(a.first + n)).turns);
        float2 turn;
        sincospif(-2 * gd_turns_as_float(phase), &turn.y, &turn.x);
        static_cast<float2*>(a.rows)[(index * a.tuners + tuner) * a.count + n] =
            o->each[tuner].is_on ? x * turn : float2{};
    }
}

// A thread owns one output.
extern "C" __global__ void __launch_bounds__(gd_tuner_threads)
    arrange(const __grid_constant__ gd_mixer_arguments a)
{
    await_earlier_kernels();
    const unsigned thread = blockIdx.x * gd_tuner_threads + threadIdx.x;
    const unsigned tuner = thread % a.tuners, frame = thread / a.tuners % a.count;
    const unsigned index = thread / a.tuners / a.count;
    if (index < a.input.n_streams)
        static_cast<float2*>(
            a.out)[index * a.stream_pitch + frame * a.frame_pitch + tuner] =
            from_input(static_cast<const float2*>(a.rows) +
                       (index * a.tuners + tuner) * a.count + frame);
}
