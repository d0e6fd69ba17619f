/* The Welch estimator as a stream. The history runs from the next segment's start. */
#include "base/integers.h"
#include "ops/welch/paths.h"
#include "ops/welch/statistics.h"
#include "stream/config.h"
#include "stream/stream.h"

#include <math.h>

struct gpudsp_welch {
    gd_stream stream;
    gd_welch_shape shape;
    gd_welch_plan plan;
    gd_welch_weights weights;
    gd_welch_cpu* cpu; /* one of these two */
    gd_welch_gpu* gpu;

    int64_t pending; /* segments in the open average */
    bool has_state;
    double samp_rate;
};

static const char what[] = "welch";

static gpudsp_status set_samp_rate(gpudsp_welch* w, double samp_rate)
{
    if (!(samp_rate > 0.0 && isfinite(samp_rate)))
        return GD_REFUSE("samp_rate is %g; use a positive rate in Hz", samp_rate);
    w->samp_rate = samp_rate;
    return GPUDSP_OK;
}

static gpudsp_status configure(gd_stream* s, const void* given)
{
    gpudsp_welch* w = (gpudsp_welch*)s;
    const gpudsp_welch_config* config = given;
    const gd_welch_shape* shape = &w->shape;
    GD_TRY(gd_welch_shape_of(config, &w->shape));
    GD_TRY(gd_welch_weights_of(&s->pool, config, shape, &w->weights));
    GD_TRY(set_samp_rate(w, config->samp_rate != 0.0 ? config->samp_rate : 1.0));
    s->format = gd_format_of(shape->streams, shape->output_type);
    s->format.in.count = (uint32_t)gd_welch_inputs(shape);
    s->format.out.width = (size_t)shape->bins;
    s->format.delay_samples = (shape->nperseg - 1) / 2.0;
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_welch* w = (gpudsp_welch*)s;
    GD_TRY(gd_welch_choose_plan(
        &w->shape, w->weights.lobe_bins, s->options.limits, s->options.method, &w->plan));
    gd_welch_describe(&w->plan, s->plan, sizeof s->plan);
    gd_welch_program(&w->shape, &w->plan, program);
    gd_define(program, "BOXCAR_EXPONENT", "%d", -ilogb(w->weights.boxcar_height));
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_welch* w = (gpudsp_welch*)s;
    GD_TRY(gd_keep_history(s, w->shape.nperseg - 1));
    return program ? gd_welch_gpu_create(
                         &s->pool, &w->shape, &w->weights, &w->plan, program, &w->gpu)
                   : GD_PICK(s->in_double, gd_welch_cpu_create)(
                         &s->pool, &w->shape, &w->weights, &w->cpu);
}

static int64_t segments_in(const gpudsp_welch* w, size_t n_in)
{
    const int64_t beyond_one =
        w->stream.history->count + (int64_t)GD_MIN(n_in, SIZE_MAX / 4) - w->shape.nperseg;
    return beyond_one < 0 ? 0 : beyond_one / w->shape.step + 1;
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    const gpudsp_welch* w = (const gpudsp_welch*)s;
    return (size_t)((w->pending + segments_in(w, n_in[0])) / w->shape.averages);
}

static size_t flush_count(const gd_stream* s)
{
    return ((const gpudsp_welch*)s)->pending > 0;
}

static int history_left(const gd_stream* s, size_t n_in)
{
    const gpudsp_welch* w = (const gpudsp_welch*)s;
    return (int)(s->history->count + (int64_t)n_in -
                 segments_in(w, n_in) * w->shape.step);
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_welch* w = (gpudsp_welch*)s;
    const int64_t* all_in_one = call->details;
    const int64_t in_spectrum = all_in_one      ? *all_in_one
                                : call->flushes ? w->pending
                                                : w->shape.averages;
    gd_welch_call segments = {
        .x = call->joined[0],
        .y = call->joined[1],
        .out = call->out[0],
        .out_pitch = s->format.interleaved ? 1 : call->capacity,
        .first_sample = -s->history->count,
        .n_segments = segments_in(w, call->n_in[0]),
        .pending = w->pending,
        .due = in_spectrum - w->pending,
        .scale = w->weights.scale / (w->weights.per_hertz ? w->samp_rate : 1.0),
        .has_state = w->has_state,
    };
    if (w->shape.mode == GPUDSP_AVERAGE_MEDIAN)
        segments.scale /= gd_median_bias(in_spectrum);
    if (w->shape.mode == GPUDSP_AVERAGE_KURTOSIS)
        segments.independent =
            in_spectrum > 1 ? gd_independent_segments(&w->weights, in_spectrum) : NAN;
    GD_TRY(w->gpu ? gd_welch_gpu_process(w->gpu, &segments)
                  : GD_PICK(s->in_double, gd_welch_cpu_process)(w->cpu, &segments));
    w->pending = (w->pending + segments.n_segments) % in_spectrum;
    w->has_state |= segments.n_segments > 0;
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    gpudsp_welch* w = (gpudsp_welch*)s;
    w->pending = 0;
    w->has_state = false;
}

GD_OPERATION(welch,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .flush_count = flush_count,
             .history_left = history_left,
             .process = process,
             .reset = reset)
GD_OUTPUT_COUNT(welch)

static gpudsp_status check_inputs(const gpudsp_welch* w, int inputs, size_t* n_out)
{
    GD_TRY(gd_begin_call(what, w, n_out));
    if (inputs != gd_welch_inputs(&w->shape))
        return GD_REFUSE("%s: this result needs %s",
                         what,
                         inputs == 1 ? "two inputs; use process_pair"
                                     : "one input; use process");
    return GPUDSP_OK;
}

gpudsp_status gpudsp_welch_process(gpudsp_welch* w,
                                   const void* in,
                                   size_t n_in,
                                   void* out,
                                   size_t out_capacity,
                                   size_t* n_out)
{
    GD_TRY(check_inputs(w, 1, n_out));
    return gd_process(what, &w->stream, &in, n_in, &out, out_capacity, n_out);
}

gpudsp_status gpudsp_welch_process_pair(gpudsp_welch* w,
                                        const void* x,
                                        const void* y,
                                        size_t n_in,
                                        void* out,
                                        size_t out_capacity,
                                        size_t* n_out)
{
    GD_TRY(check_inputs(w, 2, n_out));
    const void* const both[] = { x, y };
    return gd_process(what, &w->stream, both, n_in, &out, out_capacity, n_out);
}

gpudsp_status gpudsp_welch_set_samp_rate(gpudsp_welch* w, double samp_rate)
{
    GD_TRY(gd_check_object(what, w));
    return gd_blame(what, set_samp_rate(w, samp_rate));
}

static gpudsp_status find_thresholds(gd_pool* pool,
                                     const gpudsp_welch_config* given,
                                     double false_alarm_rate,
                                     double* low,
                                     double* high)
{
    gpudsp_welch_config config;
    gd_welch_shape shape;
    gd_welch_weights weights;
    if (!given || !low || !high)
        return GD_REFUSE("%s is NULL", !given ? "config" : !low ? "low" : "high");
    GD_TRY(gd_read_config(what, given, &config, sizeof config));
    if (config.mode != GPUDSP_AVERAGE_KURTOSIS)
        return GD_REFUSE("mode is not kurtosis; use that, which alone has thresholds");
    GD_TRY(gd_welch_shape_of(&config, &shape));
    GD_TRY(gd_welch_weights_of(pool, &config, &shape, &weights));
    return gd_kurtosis_thresholds(&weights, shape.averages, false_alarm_rate, low, high);
}

gpudsp_status gpudsp_welch_kurtosis_thresholds(const gpudsp_welch_config* config,
                                               double false_alarm_rate,
                                               double* low,
                                               double* high)
{
    gd_pool pool = { 0 };
    const gpudsp_status status =
        find_thresholds(&pool, config, false_alarm_rate, low, high);
    gd_pool_free(&pool);
    return gd_blame(what, status);
}

gpudsp_status gpudsp_internal_welch_close(gpudsp_welch* w, void* out)
{
    gd_call call = {
        .out = &out, .capacity = 1, .n_out = flush_count(&w->stream), .flushes = true
    };
    return gd_run(&w->stream, &call);
}

gpudsp_status gpudsp_internal_welch_estimate(gpudsp_welch* w,
                                             const void* x,
                                             const void* y,
                                             size_t n_in,
                                             double samp_rate,
                                             void* out)
{
    GD_TRY(gpudsp_welch_reset(w));
    GD_TRY(gpudsp_welch_set_samp_rate(w, samp_rate));
    const int64_t segments = segments_in(w, n_in);
    if (segments < 1 || segments > w->shape.averages)
        return GD_REFUSE("%s: the input has %lld segments; use 1 to averages (%lld)",
                         what,
                         (long long)segments,
                         (long long)w->shape.averages);
    gd_call call = { .in = (const void* const[]){ x, y },
                     .n_in = (const size_t[]){ n_in, n_in },
                     .out = &out,
                     .capacity = 1,
                     .n_out = 1,
                     .details = &segments };
    return gd_run(&w->stream, &call);
}

void gpudsp_internal_welch_drop_samples(gpudsp_welch* w)
{
    w->stream.history[0].count = w->stream.history[1].count = 0;
}

size_t gpudsp_welch_bins(const gpudsp_welch* w) { return (size_t)w->shape.bins; }

uint64_t gpudsp_welch_pending_segments(const gpudsp_welch* w)
{
    return (uint64_t)w->pending;
}

size_t gpudsp_internal_welch_scratch_bytes(const gpudsp_welch* w)
{
    return w->gpu ? gd_welch_gpu_scratch_bytes(w->gpu) : 0;
}
