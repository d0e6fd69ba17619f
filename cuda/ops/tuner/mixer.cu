// The two ends of mixer.h. Both are bound by memory: mixing writes a complex number
// for each sample and tuner.
#include "base/store.cuh"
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
    const complex x = as_complex(open_stream(a.input, index)[a.first + n]);
    const gd_oscillators* o = &a.oscillators;
    for (unsigned tuner = first; tuner < min(first + gd_mixer_tuners, a.tuners);
         tuner++) {
        unsigned long long phase = gd_steady_phase(o, tuner, a.first + n);
        if (o->rows)
            phase += gd_wrapped(gd_doppler_at(o, tuner, double(a.first + n)).turns);
        const complex turn = half_turns(-2 * gd_turns_as_real(phase));
        static_cast<complex*>(a.rows)[(index * a.tuners + tuner) * a.count + n] =
            o->each[tuner].is_on ? x * turn : complex{};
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
        store(static_cast<stored*>(a.out) +
                  (index * a.stream_pitch + frame * a.frame_pitch + tuner),
              from_input(static_cast<const complex*>(a.rows) +
                         (index * a.tuners + tuner) * a.count + frame),
              a.clipped);
}
