/* The two ends of mixer.h on the CPU. */
#include "ops/tuner/mixer.h"
#include "base/integers.h"
#include "base/turns.h"
#include "ops/tuner/points.h"

#include <volk/volk.h>

enum { stretch = 512 };

static void multiply(const point* a, const point* b, unsigned count, point* to)
{
#ifdef GD_IN_DOUBLE
    for (unsigned i = 0; i < count; i++)
        to[i] = TIMES(a[i], b[i]);
#else
    volk_32fc_x2_multiply_32fc(to, a, b, count);
#endif
}

static point* row_of(const gd_mixer_arguments* a, size_t index, size_t tuner)
{
    return (point*)a->rows + (index * a->tuners + tuner) * a->count;
}

/* A steady oscillator is one table of steps, turned to an exact phase for each stretch.
 */
static void mix_one(const gd_mixer_arguments* a, int tuner, const point* x, point* to)
{
    const gd_oscillators* o = &a->oscillators;
    point steps[stretch];
    const double complex step = cexp(-I * gd_radians(o->each[tuner].step));
    double complex turn = 0;
    for (unsigned i = 0; i < GD_MIN(a->count, stretch); i++, turn *= step) {
        if (i % gd_most_steps == 0 && o->each[tuner].is_on)
            turn = cexp(-I * gd_radians(o->each[tuner].step * i));
        steps[i] = (point)turn;
    }
    for (unsigned done = 0; done < a->count; done += stretch) {
        const unsigned count = GD_MIN(a->count - done, stretch);
        const long long first = a->first + done;
        const point start =
            (point)cexp(-I * gd_radians(gd_steady_phase(o, tuner, first)));
        point turns[stretch];
        for (unsigned i = 0; i < count; i++)
            turns[i] = TIMES(start, steps[i]);
        for (unsigned i = 0; o->rows && i < count; i++)
            turns[i] *= (point)cexp(-2 * M_PI * I *
                                    gd_doppler_at(o, tuner, (double)(first + i)).turns);
        multiply(x + done, turns, count, to + done);
    }
}

/* The input waits in the first tuner's row, which is therefore mixed last. */
void GD_REAL(gd_mix_on_cpu)(const void* job)
{
    const gd_mixer_job* j = job;
    const gd_mixer_arguments* a = &j->a;
    for (size_t index = 0; index < a->input.n_streams; index++) {
        point* x = row_of(a, index, 0);
        gd_input_gather(&j->streams, &a->input, index, a->first, a->count, (gd_real*)x);
        for (size_t i = a->count; gd_sample_floats(j->streams.type) == 1 && i-- > 0;)
            x[i] = ((gd_real*)x)[i];
        for (size_t tuner = a->tuners; tuner-- > 0;)
            mix_one(a, (int)tuner, x, row_of(a, index, tuner));
    }
}

void GD_REAL(gd_arrange_on_cpu)(const void* job)
{
    const gd_mixer_job* j = job;
    const gd_mixer_arguments* a = &j->a;
    const size_t bytes = gpudsp_internal_sample_bytes(j->output_type);
    for (size_t index = 0; index < a->input.n_streams; index++)
        for (size_t tuner = 0; tuner < a->tuners; tuner++)
            gd_samples_from_real(j->output_type,
                                 (const gd_real*)row_of(a, index, tuner),
                                 a->count,
                                 (char*)a->out +
                                     (index * (size_t)a->stream_pitch + tuner) * bytes,
                                 (size_t)a->frame_pitch,
                                 a->clipped);
}
