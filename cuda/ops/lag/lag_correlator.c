/* The lag correlator as a stream. It keeps the stretch that a call leaves unfinished. */
#include "base/checks.h"
#include "base/integers.h"
#include "ops/lag/paths.h"
#include "ops/lag/peaks.h"
#include "stream/stream.h"

struct gpudsp_lag_correlator {
    gd_stream stream;
    gd_lag_shape shape;
    gd_lag_plan plan;
    gd_lag_cpu* cpu; /* one of these two */
    gd_lag_gpu* gpu;
    gd_peak_finder peaks;

    gd_lag_arguments settings;
    void* begun; /* [input][length] */
    size_t n_begun;
};

static const char what[] = "lag_correlator";

static size_t bytes_of(const gpudsp_lag_correlator* c, size_t samples)
{
    return samples * gpudsp_internal_sample_bytes(c->shape.type);
}

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gpudsp_lag_correlator* c = (gpudsp_lag_correlator*)s;
    GD_TRY(gd_lag_shape_of(config, &c->shape));
    c->settings.band_low = -c->shape.size;
    c->settings.band_high = c->shape.size;
    s->format = (gpudsp_internal_format){
        .in = { (uint32_t)c->shape.inputs, c->shape.type, 1 },
        .out = { 1, c->shape.output_type, gd_lag_outputs(&c->shape) },
        .batch = 1,
        .delay_samples = (c->shape.length - 1) / 2.0,
    };
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_lag_correlator* c = (gpudsp_lag_correlator*)s;
    GD_TRY(gd_lag_choose_plan(&c->shape, s->options.limits, s->options.method, &c->plan));
    gd_lag_describe(&c->shape, &c->plan, s->plan, sizeof s->plan);
    gd_lag_program(&c->shape, &c->plan, program);
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_lag_correlator* c = (gpudsp_lag_correlator*)s;
    const size_t samples = (size_t)c->shape.inputs * (size_t)c->shape.length;
    GD_TRY(gd_peak_finder_set_up(
        &c->peaks, &s->pool, c->shape.max_lag, c->shape.output_type == GPUDSP_CF64));
    GD_TRY(gd_alloc(&s->pool, bytes_of(c, samples), &c->begun));
    return program ? gd_lag_gpu_create(&s->pool, &c->shape, &c->plan, program, &c->gpu)
                   : GD_PICK(c->shape.in_double,
                             gd_lag_cpu_create)(&s->pool, &c->shape, &c->cpu);
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    const gpudsp_lag_correlator* c = (const gpudsp_lag_correlator*)s;
    return (c->n_begun + GD_MIN(n_in[0], SIZE_MAX / 2)) / (size_t)c->shape.length;
}

static size_t flush_count(const gd_stream* s)
{
    return ((const gpudsp_lag_correlator*)s)->n_begun > 0;
}

static char* begun_of(const gpudsp_lag_correlator* c, int input)
{
    return (char*)c->begun + bytes_of(c, (size_t)input * (size_t)c->shape.length);
}

/* The stretches from sample `first` of the inputs, or with none, the one that was begun.
 */
static gpudsp_status correlate(gpudsp_lag_correlator* c,
                               const void* const* in,
                               size_t first,
                               size_t count,
                               void* out)
{
    gd_lag_arguments a = c->settings;
    a.out = out;
    a.n_real = in ? c->shape.length : (int)c->n_begun;
    for (int i = 0; i < c->shape.inputs; i++)
        a.in[i] = in ? (const char*)in[i] + bytes_of(c, first) : begun_of(c, i);
    c->n_begun = 0;
    return c->gpu ? gd_lag_gpu_run(c->gpu, &a, count)
                  : GD_PICK(c->shape.in_double, gd_lag_cpu_run)(c->cpu, &a, count);
}

static gpudsp_status
append(gpudsp_lag_correlator* c, const void* const* in, size_t first, size_t count)
{
    for (int i = 0; count > 0 && i < c->shape.inputs; i++)
        GD_TRY(gpudsp_internal_copy(c->stream.queue,
                                    begun_of(c, i) + bytes_of(c, c->n_begun),
                                    (const char*)in[i] + bytes_of(c, first),
                                    bytes_of(c, count)));
    c->n_begun += count;
    return GPUDSP_OK;
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_lag_correlator* c = (gpudsp_lag_correlator*)s;
    const size_t length = (size_t)c->shape.length, n_in = call->n_in[0];
    const size_t first = c->n_begun > 0 ? GD_MIN(n_in, length - c->n_begun) : 0;
    const size_t whole = (n_in - first) / length, rest = first + whole * length;
    char* out = call->out[0];
    GD_TRY(append(c, call->in, 0, first));
    if (c->n_begun == length || call->flushes) {
        GD_TRY(correlate(c, NULL, 0, 1, out));
        out += gd_lag_output_bytes(&c->shape);
    }
    if (whole > 0)
        GD_TRY(correlate(c, call->in, first, whole, out));
    return append(c, call->in, rest, n_in - rest);
}

static void reset(gd_stream* s) { ((gpudsp_lag_correlator*)s)->n_begun = 0; }

GD_OPERATION(lag_correlator,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .flush_count = flush_count,
             .process = process,
             .reset = reset)
GD_OUTPUT_COUNT(lag_correlator)

gpudsp_status gpudsp_lag_correlator_process(gpudsp_lag_correlator* c,
                                            const void* const* in,
                                            size_t n_in,
                                            void* out,
                                            size_t out_capacity,
                                            size_t* n_out)
{
    return gd_process(what, (gd_stream*)c, in, n_in, &out, out_capacity, n_out);
}

gpudsp_status gpudsp_lag_correlator_set_band(gpudsp_lag_correlator* c,
                                             double low_cycles,
                                             double high_cycles)
{
    GD_TRY(gd_check_object(what, c));
    gd_lag_arguments* s = &c->settings;
    return gd_blame(
        what,
        gd_band_bins(
            low_cycles, high_cycles, c->shape.size, &s->band_low, &s->band_high));
}

gpudsp_status gpudsp_lag_correlator_set_whiten(gpudsp_lag_correlator* c, bool whiten)
{
    GD_TRY(gd_check_object(what, c));
    c->settings.whiten = whiten;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_lag_correlator_peaks(gpudsp_lag_correlator* c,
                                          const void* out,
                                          size_t n_out,
                                          gpudsp_lag_peak* peaks)
{
    GD_TRY(gd_check_object(what, c));
    GD_TRY(gd_blame(
        what,
        gd_check_samples(c->stream.queue, "out", out, n_out, c->shape.output_type)));
    if (n_out > 0 && !peaks)
        return GD_REFUSE("%s: peaks is NULL", what);
    return gd_blame(
        what,
        gd_find_peaks(&c->peaks, out, n_out * (size_t)(c->shape.inputs - 1), peaks));
}
