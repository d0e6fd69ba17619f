/* The Welch estimator's life cycle and its place in the stream. */
#include "base/checks.h"
#include "base/integers.h"
#include "ops/welch/paths.h"
#include "stream/object.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct gpudsp_welch {
    gpudsp_queue* queue;
    gd_welch_shape shape;
    gd_welch_weights weights;
    gd_welch_cpu* cpu; /* one of these two */
    gd_welch_gpu* gpu;
    char plan[160];

    gd_history x, y; /* from the start of the next segment */
    int64_t pending;
    bool has_state, is_broken;
    double samp_rate;
};

static const char what[] = "welch";

static gpudsp_status set_samp_rate(gpudsp_welch* w, double samp_rate)
{
    if (!w)
        return GD_REFUSE("the object is NULL");
    if (!(samp_rate > 0.0 && isfinite(samp_rate)))
        return GD_REFUSE("samp_rate is %g; use a positive rate in Hz", samp_rate);
    w->samp_rate = samp_rate;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_welch_set_samp_rate(gpudsp_welch* w, double samp_rate)
{
    return gd_blame(what, set_samp_rate(w, samp_rate));
}

static gpudsp_status set_up(gpudsp_welch* w,
                            const gpudsp_welch_config* config,
                            const char* forced_method,
                            const gpudsp_internal_limits* limits)
{
    GD_TRY(gd_welch_shape_of(config, &w->shape));
    GD_TRY(gd_welch_weights_of(config, &w->weights));
    GD_TRY(set_samp_rate(w, config->samp_rate != 0.0 ? config->samp_rate : 1.0));
    w->x = w->y = (gd_history){ .queue = w->queue, .streams = w->shape.streams };
    GD_TRY(gd_history_resize(&w->x, w->shape.nperseg - 1));
    if (gd_welch_inputs(&w->shape) == 2)
        GD_TRY(gd_history_resize(&w->y, w->shape.nperseg - 1));
    if (!w->queue->limits) {
        snprintf(w->plan, sizeof w->plan, "cpu");
        return gd_welch_cpu_create(w->queue, &w->shape, &w->weights, &w->cpu);
    }
    gd_welch_plan plan;
    GD_TRY(gd_welch_choose_plan(
        &w->shape, limits ? limits : w->queue->limits, forced_method, &plan));
    gd_welch_describe(&plan, w->plan, sizeof w->plan);
    return gd_welch_gpu_create(w->queue, &w->shape, &w->weights, &plan, &w->gpu);
}

gpudsp_status gpudsp_internal_welch_create(gpudsp_queue* queue,
                                           const gpudsp_welch_config* config,
                                           const char* forced_method,
                                           const gpudsp_internal_limits* limits,
                                           gpudsp_welch** made)
{
    gpudsp_welch* w;
    GD_CREATE(what,
              w,
              queue,
              made,
              set_up(w, config, forced_method, limits),
              gpudsp_welch_destroy);
}

gpudsp_status gpudsp_welch_create(gpudsp_queue* queue,
                                  const gpudsp_welch_config* config,
                                  gpudsp_welch** made)
{
    return gpudsp_internal_welch_create(queue, config, NULL, NULL, made);
}

void gpudsp_welch_destroy(gpudsp_welch* w)
{
    if (!w)
        return;
    gd_history_free(&w->x);
    gd_history_free(&w->y);
    gd_welch_cpu_destroy(w->cpu);
    gd_welch_gpu_destroy(w->gpu);
    free(w->weights.window);
    free(w);
}

static int64_t segments_in(const gpudsp_welch* w, size_t n_in)
{
    const int64_t beyond_one =
        w->x.count + (int64_t)GD_MIN(n_in, SIZE_MAX / 4) - w->shape.nperseg;
    return beyond_one < 0 ? 0 : beyond_one / w->shape.step + 1;
}

size_t gpudsp_welch_output_count(const gpudsp_welch* w, size_t n_in)
{
    return (size_t)((w->pending + segments_in(w, n_in)) / w->shape.averages);
}

/* With `flushes`, there are no samples and the open average is closed. */
static gpudsp_status advance(gpudsp_welch* w,
                             const void* const* in,
                             size_t n_in,
                             bool flushes,
                             void* out,
                             size_t out_capacity,
                             size_t* n_out)
{
    GD_TRY(gd_check_unbroken(w->is_broken));
    const gd_welch_shape* shape = &w->shape;
    const size_t count = flushes ? w->pending > 0 : gpudsp_welch_output_count(w, n_in);
    gd_welch_call call = {
        .out = out,
        .out_pitch = shape->streams.interleaved ? 1 : out_capacity,
        .first_sample = -w->x.count,
        .n_segments = segments_in(w, n_in),
        .due = flushes ? 0 : shape->averages - w->pending,
        .scale = w->weights.scale / (w->weights.per_hertz ? w->samp_rate : 1.0),
        .has_state = w->has_state,
    };
    const int left =
        (int)((size_t)w->x.count + n_in - (size_t)(call.n_segments * shape->step));
    GD_TRY(gd_history_join(&w->x, in[0], n_in, left, &call.x));
    if (gd_welch_inputs(shape) == 2)
        GD_TRY(gd_history_join(&w->y, in[1], n_in, left, &call.y));
    GD_TRY(gd_check_output(out, count, out_capacity, sizeof(float)));
    const size_t spectrum_bytes = (size_t)shape->bins * sizeof(float) *
                                  (shape->result == GPUDSP_WELCH_CROSS ? 2 : 1);
    for (int i = 0; i < gd_welch_inputs(shape); i++)
        GD_TRY(gd_input_check_apart(&shape->streams,
                                    i ? &call.y : &call.x,
                                    out,
                                    count,
                                    out_capacity,
                                    spectrum_bytes));
    if (n_in == 0 && count == 0)
        return GPUDSP_OK;

    w->is_broken = true;
    GD_TRY(w->gpu ? gd_welch_gpu_process(w->gpu, &call)
                  : gd_welch_cpu_process(w->cpu, &call));
    w->is_broken = false;
    gd_history_advance(&w->x, &call.x);
    gd_history_advance(&w->y, &call.y);
    w->pending = (w->pending + call.n_segments) % shape->averages;
    w->has_state |= call.n_segments > 0;
    *n_out = count;
    return GPUDSP_OK;
}

static gpudsp_status begin_call(const gpudsp_welch* w, int inputs, size_t* n_out)
{
    GD_TRY(gd_begin_call(what, w, n_out));
    if (inputs > 0 && inputs != gd_welch_inputs(&w->shape))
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
    GD_TRY(begin_call(w, 1, n_out));
    const void* const both[] = { in, NULL };
    return gd_blame(what, advance(w, both, n_in, false, out, out_capacity, n_out));
}

gpudsp_status gpudsp_welch_process_pair(gpudsp_welch* w,
                                        const void* x,
                                        const void* y,
                                        size_t n_in,
                                        void* out,
                                        size_t out_capacity,
                                        size_t* n_out)
{
    GD_TRY(begin_call(w, 2, n_out));
    const void* const both[] = { x, y };
    return gd_blame(what, advance(w, both, n_in, false, out, out_capacity, n_out));
}

static gpudsp_status
close_average(gpudsp_welch* w, void* out, size_t out_capacity, size_t* n_out)
{
    GD_TRY(begin_call(w, 0, n_out));
    const void* const neither[] = { NULL, NULL };
    GD_TRY(gd_blame(what, advance(w, neither, 0, true, out, out_capacity, n_out)));
    w->pending = 0;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_welch_close(gpudsp_welch* w, void* out)
{
    size_t n_out;
    return close_average(w, out, 1, &n_out);
}

void gpudsp_internal_welch_drop_samples(gpudsp_welch* w) { w->x.count = w->y.count = 0; }

gpudsp_status
gpudsp_welch_flush(gpudsp_welch* w, void* out, size_t out_capacity, size_t* n_out)
{
    GD_TRY(close_average(w, out, out_capacity, n_out));
    return gpudsp_welch_reset(w);
}

gpudsp_status gpudsp_welch_reset(gpudsp_welch* w)
{
    GD_TRY(gd_check_object(what, w));
    gpudsp_internal_welch_drop_samples(w);
    w->pending = 0;
    w->has_state = w->is_broken = false;
    return GPUDSP_OK;
}

size_t gpudsp_welch_bins(const gpudsp_welch* w) { return (size_t)w->shape.bins; }

uint64_t gpudsp_welch_pending_segments(const gpudsp_welch* w)
{
    return (uint64_t)w->pending;
}

const char* gpudsp_welch_plan(const gpudsp_welch* w) { return w->plan; }

size_t gpudsp_internal_welch_scratch_bytes(const gpudsp_welch* w)
{
    return w->gpu ? gd_welch_gpu_scratch_bytes(w->gpu) : 0;
}
