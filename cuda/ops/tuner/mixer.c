#include "ops/tuner/mixer.h"

#include "base/integers.h"
#include "base/samples.h"
#include "base/turns.h"
#include "internal/resampler.h"

#include <complex.h>
#include <volk/volk.h>

enum { mix_kernel, arrange_kernel, stretch = 512 };

typedef struct {
    gd_mixer_arguments a;
    gd_streams streams;
} job;

void gd_mixer_program(const gd_streams* streams, gd_program* program)
{
    *program = (gd_program){ .path = "ops/tuner/mixer.cu" };
    gd_define_streams(program, streams);
}

static void destroy_filter(void* filter) { gpudsp_internal_stream_destroy(filter); }

gpudsp_status gd_mixer_open(gd_stream* s,
                            const gd_tuner_shape* shape,
                            const gpudsp_tuner_config* config,
                            const gd_program* program,
                            gd_mixer* mixer)
{
    for (int i = 0; program && i <= arrange_kernel; i++) {
        s->kernels[i].threads = gd_tuner_threads;
        GD_TRY(gd_kernel_load(
            s->queue, program, i == mix_kernel ? "mix" : "arrange", &s->kernels[i]));
    }
    gpudsp_resampler_config filter = GPUDSP_RESAMPLER_CONFIG_INIT;
    filter.interpolation = 1;
    filter.decimation = (uint32_t)(shape->frame_time >> 64);
    filter.taps = config->taps;
    filter.n_taps = config->n_taps;
    filter.tap_type = config->tap_type;
    filter.align = GPUDSP_ALIGN_CAUSAL;
    filter.batch = (size_t)shape->streams.batch * (size_t)shape->tuners;
    const gpudsp_internal_options options = { .limits = s->options.limits };
    GD_TRY(gpudsp_internal_stream_create(s->queue,
                                         &gpudsp_internal_resampler_operation,
                                         &filter,
                                         &options,
                                         &mixer->filter));
    GD_TRY(gd_own(&s->pool, mixer->filter, destroy_filter));

    const size_t points =
        program ? (size_t)s->options.limits->sm_count << 15 : (size_t)1 << 18;
    mixer->most_samples = GD_MAX(points / filter.batch, 256);
    const size_t row_bytes = 2 * sizeof(float) * filter.batch;
    GD_TRY(gd_alloc(&s->pool, row_bytes * mixer->most_samples, &mixer->mixed));
    return gd_alloc(&s->pool,
                    row_bytes * (mixer->most_samples / filter.decimation + 1),
                    &mixer->filtered);
}

static float complex* row_of(const gd_mixer_arguments* a, size_t index, size_t tuner)
{
    return (float complex*)a->rows + (index * a->tuners + tuner) * a->count;
}

/* A steady oscillator is one table of steps, turned to an exact phase for each stretch.
 */
static void
mix_one(const gd_mixer_arguments* a, int tuner, const float complex* x, float complex* to)
{
    const gd_oscillators* o = &a->oscillators;
    float complex steps[stretch];
    const double complex step = cexp(-I * gd_radians(o->each[tuner].step));
    double complex turn = o->each[tuner].is_on;
    for (unsigned i = 0; i < GD_MIN(a->count, stretch); i++, turn *= step)
        steps[i] = (float complex)turn;
    for (unsigned done = 0; done < a->count; done += stretch) {
        const unsigned count = GD_MIN(a->count - done, stretch);
        const long long first = a->first + done;
        const float complex start =
            (float complex)cexp(-I * gd_radians(gd_steady_phase(o, tuner, first)));
        const float re = crealf(start), im = cimagf(start);
        float complex turns[stretch];
        for (unsigned i = 0; i < count; i++)
            turns[i] = __builtin_complex(re * crealf(steps[i]) - im * cimagf(steps[i]),
                                         re * cimagf(steps[i]) + im * crealf(steps[i]));
        for (unsigned i = 0; o->rows && i < count; i++)
            turns[i] *= (float complex)cexp(
                -2 * M_PI * I * gd_doppler_at(o, tuner, (double)(first + i)).turns);
        volk_32fc_x2_multiply_32fc(to + done, x + done, turns, count);
    }
}

/* The input waits in the first tuner's row, which is therefore mixed last. */
static void mix_on_cpu(const void* arguments)
{
    const job* j = arguments;
    const gd_mixer_arguments* a = &j->a;
    for (size_t index = 0; index < a->input.n_streams; index++) {
        float complex* x = row_of(a, index, 0);
        gd_input_gather(&j->streams, &a->input, index, a->first, a->count, (float*)x);
        for (size_t i = a->count; gd_sample_floats(j->streams.type) == 1 && i-- > 0;)
            x[i] = ((float*)x)[i];
        for (size_t tuner = a->tuners; tuner-- > 0;)
            mix_one(a, (int)tuner, x, row_of(a, index, tuner));
    }
}

static void arrange_on_cpu(const void* arguments)
{
    const gd_mixer_arguments* a = &((const job*)arguments)->a;
    for (long long index = 0; index < a->input.n_streams; index++)
        for (size_t tuner = 0; tuner < a->tuners; tuner++) {
            float complex* to = (float complex*)a->out + index * a->stream_pitch + tuner;
            for (long long i = 0; i < a->count; i++)
                to[i * a->frame_pitch] = row_of(a, (size_t)index, tuner)[i];
        }
}

static gpudsp_status launch(gd_stream* s, int kernel, size_t threads, const job* j)
{
    return gd_launch_or_run(s->queue,
                            &s->kernels[kernel],
                            GD_DIVIDE_UP(threads, gd_tuner_threads),
                            kernel == mix_kernel ? mix_on_cpu : arrange_on_cpu,
                            j,
                            sizeof *j);
}

gpudsp_status
gd_mixer_process(gd_stream* s, const gd_mixer* mixer, const gd_mixer_arguments* call)
{
    const gpudsp_internal_format* f = &s->format;
    job j = { *call, { f->in.type, (int)f->batch, f->interleaved, s->in_double } };
    gd_mixer_arguments* a = &j.a;
    for (size_t count; a->first < a->input.n_in; a->first += (long long)count) {
        count = GD_MIN((size_t)(a->input.n_in - a->first), mixer->most_samples);
        a->rows = gd_job_address(s->queue, mixer->mixed);
        a->count = (unsigned)count;
        GD_TRY(launch(s,
                      mix_kernel,
                      f->batch * GD_DIVIDE_UP(a->tuners, gd_mixer_tuners) * count,
                      &j));
        size_t frames = gpudsp_internal_stream_output_count(mixer->filter, &count);
        const void* mixed = mixer->mixed;
        GD_TRY(gpudsp_internal_stream_process(
            mixer->filter, &mixed, &count, &mixer->filtered, frames, &frames));
        if (frames == 0)
            continue;
        a->rows = gd_job_address(s->queue, mixer->filtered);
        a->count = (unsigned)frames;
        GD_TRY(launch(s, arrange_kernel, f->batch * a->tuners * frames, &j));
        a->out = (float complex*)a->out + (long long)frames * a->frame_pitch;
    }
    return GPUDSP_OK;
}
