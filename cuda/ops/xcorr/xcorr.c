/* The correlator as a stream: a call becomes spans of frames, in which no shift changes.
 */
#include "base/checks.h"
#include "base/integers.h"
#include "ops/xcorr/alignment.h"
#include "ops/xcorr/paths.h"
#include "stream/stream.h"

#include <math.h>

struct gpudsp_xcorr {
    gd_stream stream;
    gd_xcorr_shape shape;
    gd_xcorr_plan plan;
    gd_xcorr_cpu* cpu; /* one of these two */
    gd_xcorr_gpu* gpu;

    gd_alignment alignment;
    void* rings; /* item n of an input waits at n % ring_items; NULL if none is kept */
    int band_low, band_high;
};

typedef struct {
    const void* const* in;
    const size_t* n_in;
    int64_t ends[gd_xcorr_max_inputs];
    char* out;
    size_t capacity;
    gpudsp_internal_integration* described;
} call;

static const char what[] = "xcorr";

static size_t ring_bytes(const gpudsp_xcorr* x)
{
    return (size_t)x->shape.ring_items * gd_xcorr_item_bytes(&x->shape);
}

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gpudsp_xcorr* x = (gpudsp_xcorr*)s;
    GD_TRY(gd_xcorr_shape_of(config, &x->shape));
    x->band_low = -x->shape.channels;
    x->band_high = x->shape.channels;
    x->alignment.shape = &x->shape;
    for (int i = 0; i < x->shape.inputs; i++)
        x->alignment.lanes[i].steering.scale = 1.0;
    gd_alignment_reset(&x->alignment);
    s->format = (gpudsp_internal_format){
        .in = { (uint32_t)x->shape.inputs, x->shape.type, (size_t)x->shape.item_samples },
        .out = { 1, x->shape.output_type, gd_xcorr_outputs(&x->shape) },
        .batch = 1,
        .delay_samples = (x->shape.n_taps - 1) / 2.0,
    };
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_xcorr* x = (gpudsp_xcorr*)s;
    GD_TRY(gd_xcorr_choose_plan(&x->shape, &s->options, &x->plan));
    gd_xcorr_describe(&x->plan, s->plan, sizeof s->plan);
    gd_xcorr_program(&x->shape, &x->plan, program);
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_xcorr* x = (gpudsp_xcorr*)s;
    if (!s->options.keeps_no_history)
        GD_TRY(gd_alloc(&s->pool, (size_t)x->shape.inputs * ring_bytes(x), &x->rings));
    gd_reals taps;
    GD_TRY(gd_xcorr_taps_of(&s->setup, config, &x->shape, &taps));
    return program ? gd_xcorr_gpu_create(
                         &s->pool, &x->shape, taps, &x->plan, program, &x->gpu)
                   : GD_PICK(x->shape.in_double,
                             gd_xcorr_cpu_create)(&s->pool, &x->shape, taps, &x->cpu);
}

gpudsp_status gpudsp_xcorr_set_corrections(gpudsp_xcorr* x,
                                           const gpudsp_correction* each,
                                           double samp_rate,
                                           double center_freq)
{
    if (!x || !each)
        return GD_REFUSE("%s: %s is NULL", what, x ? "each" : "the object");
    if (x->shape.channelized)
        return GD_REFUSE("%s: channelized input takes no corrections", what);
    if (!(samp_rate > 0.0 && isfinite(samp_rate)))
        return GD_REFUSE(
            "%s: samp_rate is %g; use a positive rate in Hz", what, samp_rate);
    if (!isfinite(center_freq))
        return GD_REFUSE("%s: center_freq is %g; use a finite one", what, center_freq);
    gd_steering steering[gd_xcorr_max_inputs];
    for (int i = 0; i < x->shape.inputs; i++)
        if (gd_steering_of(&each[i], samp_rate, center_freq, &steering[i]) != GPUDSP_OK)
            return GD_REFUSE("%s: input %d's %s", what, i, gpudsp_last_error());
    for (int i = 0; i < x->shape.inputs; i++)
        x->alignment.lanes[i].steering = steering[i];
    gd_alignment_settle(&x->alignment);
    return GPUDSP_OK;
}

gpudsp_status
gpudsp_xcorr_set_band(gpudsp_xcorr* x, double low_cycles, double high_cycles)
{
    GD_TRY(gd_check_object(what, x));
    return gd_blame(
        what,
        gd_band_bins(
            low_cycles, high_cycles, x->shape.channels, &x->band_low, &x->band_high));
}

static const char* ring_item(const gpudsp_xcorr* x, int input, int64_t item)
{
    return (const char*)x->rings + (size_t)input * ring_bytes(x) +
           (size_t)(item % x->shape.ring_items) * gd_xcorr_item_bytes(&x->shape);
}

/* Queues the next frames, or with none, the end of an integration that was cut short. */
static gpudsp_status sum(gpudsp_xcorr* x, const call* c, int64_t n_frames, size_t n_out)
{
    const gd_alignment* a = &x->alignment;
    gd_xcorr_arguments span = {
        .n_frames = n_frames,
        .averages = x->shape.averages,
        .band_low = x->band_low,
        .band_high = x->band_high,
        .out = c->out ? c->out + n_out * gd_xcorr_output_bytes(&x->shape) : NULL,
        .rings = x->rings,
        .ring_samples = x->shape.ring_items,
        .pending = a->closed.frames,
    };
    if (n_frames > 0)
        gd_alignment_describe(a, &span);
    for (int i = 0; n_frames > 0 && i < x->shape.inputs; i++) {
        gd_xcorr_input* input = &span.inputs[i];
        input->in = c->in[i];
        if (x->shape.channelized)
            input->in = input->first < 0
                            ? ring_item(x, i, gd_alignment_item(a, i))
                            : (const char*)c->in[i] +
                                  (size_t)input->first * gd_xcorr_item_bytes(&x->shape);
    }
    return x->gpu ? gd_xcorr_gpu_sum(x->gpu, &span)
                  : GD_PICK(x->shape.in_double, gd_xcorr_cpu_sum)(x->cpu, &span);
}

/* Moves `a` through a call. With an object, whose own it is, that also does the work. */
static gpudsp_status walk(gd_alignment* a, const call* c, gpudsp_xcorr* x, size_t* n_out)
{
    for (*n_out = 0; *n_out < c->capacity;) {
        gpudsp_internal_integration* described =
            c->described ? c->described + *n_out : NULL;
        if (a->closed.frames > 0) {
            GD_TRY(x ? sum(x, c, 0, *n_out) : GPUDSP_OK);
            if (described)
                *described = a->closed;
            a->closed = (gpudsp_internal_integration){ 0 };
            ++*n_out;
            continue;
        }
        int64_t n_frames = gd_alignment_span(a, c->ends);
        if (n_frames == 0)
            break;
        const int64_t averages = a->shape->averages;
        const size_t room = c->capacity - *n_out;
        if ((size_t)((a->open.frames + n_frames) / averages) >= room)
            n_frames = (int64_t)room * averages - a->open.frames;
        GD_TRY(x ? sum(x, c, n_frames, *n_out) : GPUDSP_OK);
        *n_out += gd_alignment_advance(a, n_frames, described);
    }
    return GPUDSP_OK;
}

/* Puts what later frames may need of the call's items into the rings. */
static gpudsp_status keep(gpudsp_xcorr* x, const call* c)
{
    const gd_xcorr_shape* shape = &x->shape;
    gd_xcorr_keep_arguments k = { .rings = x->rings,
                                  .ring_samples =
                                      shape->ring_items * shape->item_samples };
    for (int i = 0; i < shape->inputs; i++) {
        gd_lane* lane = &x->alignment.lanes[i];
        const int64_t end = lane->taken + (int64_t)c->n_in[i];
        const int64_t wanted = x->rings ? gd_alignment_keep_from(&x->alignment, i) : end;
        lane->oldest = GD_MAX(lane->oldest, GD_MIN(wanted, end));
        const int64_t first = GD_MAX(lane->oldest, lane->taken);
        if (first < end) {
            k.inputs[i].from = (const char*)c->in[i] +
                               (size_t)(first - lane->taken) * gd_xcorr_item_bytes(shape);
            k.inputs[i].to = (int)(first % shape->ring_items) * shape->item_samples;
            k.inputs[i].count = (int)(end - first) * shape->item_samples;
        }
        lane->taken = end;
    }
    return x->gpu ? gd_xcorr_gpu_keep(x->gpu, &k)
                  : GD_PICK(x->shape.in_double, gd_xcorr_cpu_keep)(x->cpu, &k);
}

static call call_of(const gpudsp_xcorr* x, const void* const* in, const size_t* n_in)
{
    call c = { .in = in, .n_in = n_in, .capacity = SIZE_MAX };
    for (int i = 0; i < x->shape.inputs; i++)
        c.ends[i] = x->alignment.lanes[i].taken + (int64_t)GD_MIN(n_in[i], SIZE_MAX / 4);
    return c;
}

/* The outputs that a call will give. `trial` is left where the call would leave it. */
static size_t try_call(const gpudsp_xcorr* x, const call* c, gd_alignment* trial)
{
    size_t count;
    *trial = x->alignment;
    walk(trial, c, NULL, &count);
    return count;
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    const gpudsp_xcorr* x = (const gpudsp_xcorr*)s;
    const call c = call_of(x, NULL, n_in);
    gd_alignment trial;
    return try_call(x, &c, &trial);
}

static size_t flush_count(const gd_stream* s)
{
    return gpudsp_xcorr_pending_frames((const gpudsp_xcorr*)s) > 0;
}

/* A block's call comes with ends and a capacity of its own, as the details. */
static call call_for(const gpudsp_xcorr* x, const gd_call* given)
{
    call c = given->details ? *(const call*)given->details
                            : call_of(x, given->in, given->n_in);
    c.out = given->out[0];
    return c;
}

/* What an input has beyond its partners must fit in its ring. */
static gpudsp_status admit(const gd_stream* s, const gd_call* given)
{
    const gpudsp_xcorr* x = (const gpudsp_xcorr*)s;
    if (!x->rings || given->flushes)
        return GPUDSP_OK;
    const call c = call_for(x, given);
    gd_alignment trial;
    try_call(x, &c, &trial);
    for (int i = 0; i < x->shape.inputs; i++) {
        const int64_t excess = trial.lanes[i].taken + (int64_t)c.n_in[i] -
                               gd_alignment_keep_from(&trial, i) - x->shape.ring_items;
        if (excess > 0)
            return GD_REFUSE("input %d would be too far ahead, by %lld items; feed the "
                             "others first, or raise max_skew",
                             i,
                             (long long)excess);
    }
    return GPUDSP_OK;
}

static gpudsp_status process(gd_stream* s, const gd_call* given)
{
    gpudsp_xcorr* x = (gpudsp_xcorr*)s;
    const call c = call_for(x, given);
    if (given->flushes) {
        gd_alignment_close(&x->alignment, false);
        return sum(x, &c, 0, 0);
    }
    size_t count;
    GD_TRY(walk(&x->alignment, &c, x, &count));
    return keep(x, &c);
}

static void reset(gd_stream* s) { gd_alignment_reset(&((gpudsp_xcorr*)s)->alignment); }

GD_OPERATION(xcorr,
             .has_own_paces = true,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .flush_count = flush_count,
             .admit = admit,
             .process = process,
             .reset = reset)

size_t gpudsp_xcorr_output_count(const gpudsp_xcorr* x, const size_t* n_in)
{
    return output_count(&x->stream, n_in);
}

gpudsp_status gpudsp_xcorr_process(gpudsp_xcorr* x,
                                   const void* const* in,
                                   const size_t* n_in,
                                   void* out,
                                   size_t out_capacity,
                                   size_t* n_out)
{
    GD_TRY(gd_begin_call(what, x, n_out));
    return gpudsp_internal_stream_process(
        &x->stream, in, n_in, &out, out_capacity, n_out);
}

gpudsp_status gpudsp_internal_xcorr_advance(gpudsp_xcorr* x,
                                            const void* const* in,
                                            const size_t* n_in,
                                            const int64_t* ends,
                                            void* out,
                                            size_t out_capacity,
                                            size_t* n_out,
                                            gpudsp_internal_integration* described)
{
    call c = call_of(x, in, n_in);
    for (int i = 0; i < x->shape.inputs; i++)
        c.ends[i] = GD_MIN(c.ends[i], ends[i]);
    c.capacity = out_capacity;
    c.described = described;
    gd_alignment trial;
    gd_call checked = { .in = in,
                        .n_in = n_in,
                        .out = &out,
                        .capacity = out_capacity,
                        .n_out = try_call(x, &c, &trial),
                        .details = &c };
    GD_TRY(gd_run(&x->stream, &checked));
    *n_out = checked.n_out;
    return GPUDSP_OK;
}

gpudsp_internal_xcorr_place gpudsp_internal_xcorr_place_of(const gpudsp_xcorr* x,
                                                           uint32_t input)
{
    const gd_alignment* a = &x->alignment;
    return (gpudsp_internal_xcorr_place){
        .time = a->time,
        .item = gd_alignment_item(a, (int)input),
        .whole_delay =
            gd_alignment_item(a, (int)input) - a->time + a->lanes[input].missing,
        .room = gd_alignment_keep_from(a, (int)input) + x->shape.ring_items -
                a->lanes[input].taken,
    };
}

void gpudsp_internal_xcorr_close(gpudsp_xcorr* x, bool flagged)
{
    gd_alignment_close(&x->alignment, flagged);
}

void gpudsp_internal_xcorr_set_settling(gpudsp_xcorr* x, uint32_t input, int64_t items)
{
    x->alignment.lanes[input].settling = items;
    gd_alignment_settle(&x->alignment);
}

void gpudsp_internal_xcorr_skip(
    gpudsp_xcorr* x, uint32_t input, int64_t item, int64_t missing, bool flagged)
{
    gd_alignment_skip(&x->alignment, (int)input, item, missing, flagged);
}

gpudsp_status
gpudsp_internal_xcorr_peek(const gpudsp_xcorr* x, uint32_t input, size_t n, void* out)
{
    const int64_t first = gd_alignment_item(&x->alignment, (int)input);
    const size_t bytes = gd_xcorr_item_bytes(&x->shape);
    const size_t straight =
        GD_MIN(n, (size_t)(x->shape.ring_items - first % x->shape.ring_items));
    GD_TRY(gpudsp_internal_copy(
        x->stream.queue, out, ring_item(x, (int)input, first), straight * bytes));
    return gpudsp_internal_copy(x->stream.queue,
                                (char*)out + straight * bytes,
                                ring_item(x, (int)input, 0),
                                (n - straight) * bytes);
}

size_t gpudsp_xcorr_bins(const gpudsp_xcorr* x)
{
    return x->shape.continuum ? 1 : (size_t)x->shape.bins;
}

uint64_t gpudsp_xcorr_pending_frames(const gpudsp_xcorr* x)
{
    return (uint64_t)(x->alignment.open.frames + x->alignment.closed.frames);
}
