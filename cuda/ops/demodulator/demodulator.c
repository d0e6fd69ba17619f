/* The demodulator as a stream: its counts, its memory, and the pieces of a call. */
#include "internal/demodulator.h"

#include "base/checks.h"
#include "base/integers.h"
#include "ops/demodulator/paths.h"

#include <math.h>

_Static_assert(sizeof(gd_squelch_record) == sizeof(gpudsp_internal_squelch_record),
               "the kernels write the one as the other");

struct gpudsp_demodulator {
    gd_stream stream;
    gd_demod_shape shape;
    gd_demod_cpu* cpu;
    gd_demod_gpu gpu;

    gd_demod_arguments lasting; /* those that are the same for every piece */
    int piece_frames;
    /* The first is the stream's. Pieces write the others in turn, so a call that fails
     * has changed nothing. */
    gd_legacy* legacies[3];
    void* scratch; /* for a piece's unfinished audio, or NULL */
    gd_reals host_thresholds;
    void* thresholds;
    gd_squelch_record* records;
    size_t record_capacity;

    uint64_t n_in, n_out;
    bool has_squelch, has_legacy;
};

static const char what[] = "demodulator";

static int reach(const gd_demod_shape* s) { return s->after + gd_demod_margin(s); }

/* The outputs that are owed lie in under two frames, and the filters reach beyond them.
 */
static int history_samples(const gd_demod_shape* s)
{
    return (int)(s->step * 2 * (gd_place)s->frame_size >> 64) + 2 * reach(s) + 3;
}

/* Of a real for each stream. */
static size_t batch_bytes(const gd_stream* s)
{
    return s->format.batch * (size_t)gd_real_bytes(s->in_double);
}

/* Here gd_real is float, so a struct of reals takes up to twice its size in double. */
static size_t in_precision(const gd_stream* s, size_t bytes)
{
    return bytes << s->in_double;
}

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gd_demod_shape* shape = &((gpudsp_demodulator*)s)->shape;
    GD_TRY(gd_demod_shape_of(config, shape));
    s->format = gd_format_of(shape->streams, shape->output_type);
    s->format.out.width = (size_t)shape->channels;
    return gd_check_kept("batch", s->format.batch, (size_t)history_samples(shape));
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_demodulator* d = (gpudsp_demodulator*)s;
    return gd_demod_gpu_plan(&d->gpu, &d->shape, s, program);
}

static gpudsp_status
set_thresholds(gpudsp_demodulator* d, const double* squelch_db, size_t n)
{
    const size_t batch = d->stream.format.batch;
    GD_TRY(gd_demod_check_squelch(squelch_db, n, batch));
    bool has_squelch = false;
    for (size_t i = 0; i < batch; i++) {
        gd_set_real(d->host_thresholds, i, pow(10, squelch_db[i % n] / 10));
        has_squelch |= gd_real_at(d->host_thresholds, i) > 0;
    }
    GD_TRY(gpudsp_queue_upload(d->stream.queue,
                               d->thresholds,
                               d->host_thresholds.data,
                               batch_bytes(&d->stream)));
    d->has_squelch = has_squelch;
    return gpudsp_queue_wait(d->stream.queue);
}

/* Each piece costs a GPU a few launches, so whole arrays get longer ones. */
static gpudsp_status make_scratch(gpudsp_demodulator* d, bool is_for_gpu)
{
    const gd_stream* s = &d->stream;
    gd_pool* pool = &d->stream.pool;
    gd_demod_arguments* a = &d->lasting;
    const size_t batch = d->stream.format.batch;
    const size_t frames = !is_for_gpu                          ? 1 << 10
                          : d->stream.options.keeps_no_history ? 1 << 20
                                                               : 1 << 17;
    size_t each = GD_MIN(frames / batch + 16, gd_demod_chunk * (size_t)gd_demod_chunk);
    if (gd_demod_narrows(&d->shape)) {
        const size_t outputs = (size_t)d->shape.frame_size * (size_t)d->shape.channels;
        each = GD_MIN(each, 32 * frames / outputs / batch + 2);
        GD_TRY(gd_alloc(pool, each * outputs * batch_bytes(s), &d->scratch));
    }
    const size_t all = batch * (each + 1) * (size_t)d->shape.channels;
    const size_t chunks = batch * GD_DIVIDE_UP(each, gd_demod_chunk);
    d->piece_frames = (int)each;
    GD_TRY(gd_alloc(pool, in_precision(s, all * sizeof *a->sums), (void**)&a->sums));
    GD_TRY(gd_alloc(pool, in_precision(s, all * sizeof *a->mixes), (void**)&a->mixes));
    const size_t legacy_bytes = in_precision(s, sizeof(gd_legacy));
    GD_TRY(gd_alloc(pool, chunks * legacy_bytes, (void**)&a->chunk_totals));
    for (size_t i = 0; i < GD_COUNT(d->legacies); i++)
        GD_TRY(gd_alloc_zeros(pool, batch * legacy_bytes, (void**)&d->legacies[i]));
    GD_TRY(gd_new_reals(pool, batch, s->in_double, &d->host_thresholds));
    return gd_alloc(pool, batch_bytes(s), &d->thresholds);
}

static gpudsp_status
open_paths(gd_stream* s, const void* given, const gd_program* program)
{
    gpudsp_demodulator* d = (gpudsp_demodulator*)s;
    const gpudsp_demodulator_config* config = given;
    d->lasting = (gd_demod_arguments){ .step = (long long)(d->shape.step >> 64),
                                       .step_fraction = (uint64_t)d->shape.step,
                                       .turn_step = d->shape.turn_step };
    const void* taps;
    GD_TRY(GD_PICK(s->in_double,
                   gd_demod_design)(&d->shape, &s->pool, &s->setup, &d->lasting, &taps));
    GD_TRY(make_scratch(d, program != NULL));
    GD_TRY(config->squelch_db
               ? set_thresholds(d, config->squelch_db, config->n_squelch_db)
               : set_thresholds(d, &(double){ -INFINITY }, 1));
    d->lasting.thresholds = d->thresholds;
    GD_TRY(
        gd_keep_history(s, GD_MAX(history_samples(&d->shape), s->options.least_history)));
    return program ? gd_demod_gpu_open(&d->gpu, &d->shape, s->queue, program, taps)
                   : GD_PICK(s->in_double, gd_demod_cpu_open)(
                         &d->shape, &d->lasting, &s->pool, &d->cpu);
}

static uint64_t outputs_before(gd_place step, uint64_t sample)
{
    return (uint64_t)GD_DIVIDE_UP((gd_place)sample << 64, step);
}

static size_t output_count(const gd_stream* stream, const size_t* n_in)
{
    const gpudsp_demodulator* d = (const gpudsp_demodulator*)stream;
    const gd_demod_shape* s = &d->shape;
    const uint64_t seen = d->n_in + *n_in, size = (uint64_t)s->frame_size;
    const uint64_t ready =
        outputs_before(s->step, seen - GD_MIN(seen, (uint64_t)reach(s)));
    /* The last of those may only mark the end of the frame that is looked ahead to. */
    const uint64_t known = d->n_out + size + 1;
    return ready > known ? (ready - known) / size * size : 0;
}

static size_t flush_count(const gd_stream* s)
{
    const gpudsp_demodulator* d = (const gpudsp_demodulator*)s;
    return outputs_before(d->shape.step, d->n_in) - d->n_out;
}

static gpudsp_status admit(const gd_stream* s, const gd_call* call)
{
    const gpudsp_demodulator* d = (const gpudsp_demodulator*)s;
    const size_t frames = GD_DIVIDE_UP(call->n_out, (size_t)d->shape.frame_size);
    if (d->records && frames > d->record_capacity)
        return GD_REFUSE(
            "capacity_frames is %zu; this call needs %zu", d->record_capacity, frames);
    return GPUDSP_OK;
}

/* Where the call's outputs go, after the first `done`. */
static gd_audio audio_of(const gpudsp_demodulator* d, const gd_call* call, size_t done)
{
    const gpudsp_internal_format* f = &d->stream.format;
    const size_t bytes = gpudsp_internal_sample_bytes(f->out.type);
    const size_t time_stride = f->out.width * (f->interleaved ? f->batch : 1);
    gd_audio audio = { .stream_stride =
                           (long long)(f->out.width *
                                       (f->interleaved ? 1 : call->capacity)),
                       .time_stride = (long long)time_stride };
    for (size_t c = 0; call->n_out > 0 && c < (size_t)d->shape.channels; c++)
        audio.first[c] = (char*)call->out[c / f->out.width] +
                         (done * time_stride + c % f->out.width) * bytes;
    return audio;
}

/* The channels lie one after the other. A GPU's streams lie as they do in the input. */
static gd_audio scratch_for(const gpudsp_demodulator* d, size_t n_out)
{
    const gd_stream* s = &d->stream;
    const bool interleaved = s->format.interleaved && s->queue->limits;
    return (gd_audio){ { d->scratch, (char*)d->scratch + n_out * batch_bytes(s) },
                       interleaved ? 1 : (long long)n_out,
                       interleaved ? (long long)s->format.batch : 1 };
}

/* For n_out of the call's outputs, after the first `done`. */
static gd_demod_arguments
piece_of(const gpudsp_demodulator* d, const gd_call* call, size_t done, size_t n_out)
{
    const gd_demod_shape* s = &d->shape;
    const gpudsp_internal_format* f = &d->stream.format;
    const gd_place first = (d->n_out + done) * s->step;
    gd_demod_arguments a = d->lasting;
    a.input = call->joined[0];
    if (done > 0) /* the first piece has saved the history */
        a.input.next_n_history = 0;
    a.n_before = (long long)d->n_in;
    a.first = (long long)(first >> 64) - a.n_before;
    a.first_fraction = (uint64_t)first;
    a.turn = (d->n_out + done) * a.turn_step;
    a.out = audio_of(d, call, done);
    a.unfinished = d->scratch ? scratch_for(d, n_out) : a.out;
    a.clipped = call->clipped;
    a.n_out = (int)n_out;
    a.n_frames = GD_DIVIDE_UP(a.n_out, s->frame_size);
    a.measures_power = d->has_squelch || d->records;
    a.tracks = a.measures_power || s->has_deemphasis || s->has_high_pass || s->has_agc;
    a.records = d->records ? d->records + done / (size_t)s->frame_size * f->batch : NULL;
    return a;
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_demodulator* d = (gpudsp_demodulator*)s;
    const size_t most = (size_t)d->piece_frames * (size_t)d->shape.frame_size;
    gd_legacy* legacy = d->has_legacy ? d->legacies[0] : NULL;
    size_t done = 0;
    do {
        const size_t n_out = GD_MIN(call->n_out - done, most);
        gd_demod_arguments a = piece_of(d, call, done, n_out);
        a.earlier = legacy;
        a.later = d->legacies[legacy == d->legacies[1] ? 2 : 1];
        GD_TRY(s->queue->limits
                   ? gd_demod_gpu_run(&d->gpu, &d->shape, s->queue, a)
                   : GD_PICK(s->in_double, gd_demod_cpu_run)(d->cpu, s->queue, &a));
        if (n_out > 0)
            legacy = a.tracks ? a.later : NULL;
        done += n_out;
    } while (done < call->n_out);
    d->has_legacy = legacy != NULL;
    for (size_t i = 1; i < GD_COUNT(d->legacies); i++)
        if (d->legacies[i] == legacy) {
            d->legacies[i] = d->legacies[0];
            d->legacies[0] = legacy;
        }
    d->n_in += call->n_in[0];
    d->n_out += call->n_out;
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    gpudsp_demodulator* d = (gpudsp_demodulator*)s;
    d->n_in = d->n_out = 0;
    d->has_legacy = false;
}

static gpudsp_status take_over(gd_stream* s, const gd_stream* given)
{
    gpudsp_demodulator* d = (gpudsp_demodulator*)s;
    const gpudsp_demodulator* previous = (const gpudsp_demodulator*)given;
    const gd_demod_shape *now = &d->shape, *was = &previous->shape;
    if (fabs((double)now->step / (double)was->step - 1) > 1e-15)
        return GD_REFUSE("take_over needs the same ratio of rates");
    GD_TRY(gd_history_copy(&s->history[0], &given->history[0], given->history[0].count));
    GD_TRY(gpudsp_internal_copy(
        s->queue, d->thresholds, previous->thresholds, batch_bytes(s)));
    d->has_squelch = previous->has_squelch;
    /* Another detector's levels would mean nothing here. */
    d->has_legacy = previous->has_legacy && now->detector == was->detector &&
                    now->has_deemphasis == was->has_deemphasis &&
                    now->has_high_pass == was->has_high_pass;
    if (d->has_legacy)
        GD_TRY(
            gpudsp_internal_copy(s->queue,
                                 d->legacies[0],
                                 previous->legacies[0],
                                 in_precision(s, s->format.batch * sizeof(gd_legacy))));
    d->n_in = previous->n_in;
    d->n_out = previous->n_out;
    return GPUDSP_OK;
}

GD_OPERATION(demodulator,
             .may_be_retried = true,
             .configure = configure,
             .plan = plan,
             .open = open_paths,
             .output_count = output_count,
             .flush_count = flush_count,
             .admit = admit,
             .process = process,
             .reset = reset,
             .take_over = take_over)
GD_FILTER_CALLS(demodulator)

gpudsp_status gpudsp_demodulator_set_squelch_db(gpudsp_demodulator* d,
                                                const double* squelch_db,
                                                size_t n)
{
    GD_TRY(gd_check_object(what, d));
    return gd_blame(what, set_thresholds(d, squelch_db, n));
}

size_t gpudsp_internal_demodulator_frame_size(const gpudsp_demodulator* d)
{
    return (size_t)d->shape.frame_size;
}

void gpudsp_internal_demodulator_set_records(gpudsp_demodulator* d,
                                             gpudsp_internal_squelch_record* records,
                                             size_t capacity_frames)
{
    d->records = (gd_squelch_record*)records;
    d->record_capacity = capacity_frames;
}

void gpudsp_internal_demodulator_split_channels(gpudsp_demodulator* d)
{
    d->stream.format.out =
        (gpudsp_internal_ports){ (uint32_t)d->shape.channels, d->shape.output_type, 1 };
}

int gpudsp_internal_demodulator_reach(const gpudsp_demodulator* d)
{
    return reach(&d->shape);
}

size_t gpudsp_internal_demodulator_total_count(const gpudsp_demodulator* d, size_t n_in)
{
    return outputs_before(d->shape.step, n_in);
}

gpudsp_status gpudsp_internal_demodulator_process_last(gpudsp_demodulator* d,
                                                       const void* in,
                                                       size_t n_in,
                                                       void* out)
{
    const size_t n_out = outputs_before(d->shape.step, d->n_in + n_in) - d->n_out;
    gd_call call = { .in = &in,
                     .n_in = &n_in,
                     .out = (void* [2]){ out },
                     .capacity = n_out,
                     .n_out = n_out };
    GD_TRY(gd_run(&d->stream, &call));
    return gpudsp_internal_stream_reset(&d->stream);
}
