/* The lag correlator's life cycle, and the stretch that a call leaves unfinished. */
#include "base/checks.h"
#include "base/integers.h"
#include "ops/lag/paths.h"
#include "ops/lag/peaks.h"
#include "stream/object.h"

#include <stdio.h>
#include <stdlib.h>

struct gpudsp_lag_correlator {
    gpudsp_queue* queue;
    gd_lag_shape shape;
    gd_lag_cpu* cpu; /* one of these two */
    gd_lag_gpu* gpu;
    gd_peak_finder peaks;
    char plan[160];

    gd_lag_arguments settings;
    void* begun; /* [input][length] */
    size_t n_begun;
    bool is_broken;
};

static const char what[] = "lag_correlator";

static size_t bytes_of(const gpudsp_lag_correlator* c, size_t samples)
{
    return samples * gpudsp_internal_sample_bytes(c->shape.type);
}

static gpudsp_status set_up(gpudsp_lag_correlator* c,
                            const gpudsp_lag_correlator_config* config,
                            const char* forced_method,
                            const gpudsp_internal_limits* limits)
{
    GD_TRY(gd_lag_shape_of(config, &c->shape));
    c->settings.band_low = -c->shape.size;
    c->settings.band_high = c->shape.size;
    GD_TRY(gd_peak_finder_set_up(&c->peaks, c->queue, c->shape.max_lag));
    GD_TRY(gpudsp_queue_alloc(
        c->queue, bytes_of(c, (size_t)config->ninputs * config->length), &c->begun));
    if (!c->queue->limits) {
        snprintf(c->plan, sizeof c->plan, "cpu");
        return gd_lag_cpu_create(c->queue, &c->shape, &c->cpu);
    }
    gd_lag_plan plan;
    GD_TRY(gd_lag_choose_plan(
        &c->shape, limits ? limits : c->queue->limits, forced_method, &plan));
    gd_lag_describe(&c->shape, &plan, c->plan, sizeof c->plan);
    return gd_lag_gpu_create(c->queue, &c->shape, &plan, &c->gpu);
}

gpudsp_status
gpudsp_internal_lag_correlator_create(gpudsp_queue* queue,
                                      const gpudsp_lag_correlator_config* config,
                                      const char* forced_method,
                                      const gpudsp_internal_limits* limits,
                                      gpudsp_lag_correlator** made)
{
    gpudsp_lag_correlator* c;
    GD_CREATE(what,
              c,
              queue,
              made,
              set_up(c, config, forced_method, limits),
              gpudsp_lag_correlator_destroy);
}

gpudsp_status gpudsp_lag_correlator_create(gpudsp_queue* queue,
                                           const gpudsp_lag_correlator_config* config,
                                           gpudsp_lag_correlator** made)
{
    return gpudsp_internal_lag_correlator_create(queue, config, NULL, NULL, made);
}

void gpudsp_lag_correlator_destroy(gpudsp_lag_correlator* c)
{
    if (!c)
        return;
    gd_lag_cpu_destroy(c->cpu);
    gd_lag_gpu_destroy(c->gpu);
    gd_peak_finder_free(&c->peaks);
    gpudsp_queue_free(c->queue, c->begun);
    free(c);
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

size_t gpudsp_lag_correlator_output_count(const gpudsp_lag_correlator* c, size_t n_in)
{
    return (c->n_begun + GD_MIN(n_in, SIZE_MAX / 2)) / (size_t)c->shape.length;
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
    return c->gpu ? gd_lag_gpu_run(c->gpu, &a, count) : gd_lag_cpu_run(c->cpu, &a, count);
}

static gpudsp_status
append(gpudsp_lag_correlator* c, const void* const* in, size_t first, size_t count)
{
    for (int i = 0; count > 0 && i < c->shape.inputs; i++)
        GD_TRY(gpudsp_internal_copy(c->queue,
                                    begun_of(c, i) + bytes_of(c, c->n_begun),
                                    (const char*)in[i] + bytes_of(c, first),
                                    bytes_of(c, count)));
    c->n_begun += count;
    return GPUDSP_OK;
}

static gpudsp_status check_output(const gpudsp_lag_correlator* c,
                                  const void* out,
                                  size_t count,
                                  size_t capacity)
{
    return gd_check_output(out, count, capacity, sizeof(float) * (c->gpu ? 2 : 1));
}

static gpudsp_status process(gpudsp_lag_correlator* c,
                             const void* const* in,
                             size_t n_in,
                             char* out,
                             size_t out_capacity,
                             size_t* n_out)
{
    GD_TRY(gd_check_unbroken(c->is_broken));
    if (!in)
        return GD_REFUSE("in is NULL");
    for (int i = 0; i < c->shape.inputs; i++)
        GD_TRY(gd_check_samples(c->queue, "an input", in[i], n_in, c->shape.type));
    const size_t length = (size_t)c->shape.length,
                 count = gpudsp_lag_correlator_output_count(c, n_in);
    GD_TRY(check_output(c, out, count, out_capacity));
    for (int i = 0; i < c->shape.inputs; i++)
        GD_TRY(gd_check_apart(
            in[i], bytes_of(c, n_in), out, count * gd_lag_output_bytes(&c->shape)));

    const size_t first = c->n_begun > 0 ? GD_MIN(n_in, length - c->n_begun) : 0;
    const size_t whole = (n_in - first) / length, rest = first + whole * length;
    c->is_broken = true;
    GD_TRY(append(c, in, 0, first));
    if (c->n_begun == length) {
        GD_TRY(correlate(c, NULL, 0, 1, out));
        out += gd_lag_output_bytes(&c->shape);
    }
    if (whole > 0)
        GD_TRY(correlate(c, in, first, whole, out));
    GD_TRY(append(c, in, rest, n_in - rest));
    c->is_broken = false;
    *n_out = count;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_lag_correlator_process(gpudsp_lag_correlator* c,
                                            const void* const* in,
                                            size_t n_in,
                                            void* out,
                                            size_t out_capacity,
                                            size_t* n_out)
{
    GD_TRY(gd_begin_call(what, c, n_out));
    return gd_blame(what, process(c, in, n_in, out, out_capacity, n_out));
}

gpudsp_status gpudsp_lag_correlator_flush(gpudsp_lag_correlator* c,
                                          void* out,
                                          size_t out_capacity,
                                          size_t* n_out)
{
    GD_TRY(gd_begin_call(what, c, n_out));
    GD_TRY(gd_blame(what, gd_check_unbroken(c->is_broken)));
    if (c->n_begun == 0)
        return GPUDSP_OK;
    GD_TRY(gd_blame(what, check_output(c, out, 1, out_capacity)));
    c->is_broken = true;
    GD_TRY(gd_blame(what, correlate(c, NULL, 0, 1, out)));
    *n_out = 1;
    return gpudsp_lag_correlator_reset(c);
}

gpudsp_status gpudsp_lag_correlator_peaks(gpudsp_lag_correlator* c,
                                          const void* out,
                                          size_t n_out,
                                          gpudsp_lag_peak* peaks)
{
    GD_TRY(gd_check_object(what, c));
    GD_TRY(gd_blame(what, check_output(c, out, n_out, n_out)));
    if (n_out > 0 && !peaks)
        return GD_REFUSE("%s: peaks is NULL", what);
    return gd_blame(
        what,
        gd_find_peaks(&c->peaks, out, n_out * (size_t)(c->shape.inputs - 1), peaks));
}

gpudsp_status gpudsp_lag_correlator_reset(gpudsp_lag_correlator* c)
{
    GD_TRY(gd_check_object(what, c));
    c->n_begun = 0;
    c->is_broken = false;
    return GPUDSP_OK;
}

const char* gpudsp_lag_correlator_plan(const gpudsp_lag_correlator* c) { return c->plan; }
