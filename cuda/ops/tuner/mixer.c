#include "ops/tuner/mixer.h"

#include "base/integers.h"
#include "internal/resampler.h"

enum { mix_kernel, arrange_kernel };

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
    filter.input_type = gd_working_type(true, s->in_double);
    filter.taps = config->taps;
    filter.taps_f64 = config->taps_f64;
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
    const size_t row_bytes =
        gpudsp_internal_sample_bytes(filter.input_type) * filter.batch;
    GD_TRY(gd_alloc(&s->pool, row_bytes * mixer->most_samples, &mixer->mixed));
    return gd_alloc(&s->pool,
                    row_bytes * (mixer->most_samples / filter.decimation + 1),
                    &mixer->filtered);
}

static gpudsp_status
launch(gd_stream* s, int kernel, size_t threads, const gd_mixer_job* j)
{
    return gd_launch_or_run(s->queue,
                            &s->kernels[kernel],
                            GD_DIVIDE_UP(threads, gd_tuner_threads),
                            kernel == mix_kernel
                                ? GD_PICK(s->in_double, gd_mix_on_cpu)
                                : GD_PICK(s->in_double, gd_arrange_on_cpu),
                            j,
                            sizeof *j);
}

gpudsp_status gd_mixer_process(gd_stream* s,
                               const gd_tuner_shape* shape,
                               const gd_mixer* mixer,
                               const gd_mixer_arguments* call)
{
    const gpudsp_internal_format* f = &s->format;
    gd_mixer_job j = { *call, shape->streams, shape->output_type };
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
        a->out = gd_outputs_on(shape, a->out, (long long)frames * a->frame_pitch);
    }
    return GPUDSP_OK;
}
