/*
 * The channelizer on the CPU. A frame is its window times the reversed taps, folded down
 * to one row and transformed. Both are flat runs of numbers, so the products vectorise
 * whatever the channel count.
 */
#include "base/error.h"
#include "base/integers.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "dsp/fold.h"
#include "ops/channelizer/paths.h"

#include <string.h>

enum {
    rows_per_sum = 64,   /* summed as they are; more rows than this add up in double */
    fft_points = 4096,   /* in a batch of transforms, which then stays in L1 or L2 */
    min_piece = 1 << 14, /* samples converted at a time */
};

struct gd_channelizer_cpu {
    gpudsp_queue* queue;
    gd_channelizer_shape shape;
    size_t floats;       /* in a sample */
    size_t frame_floats; /* in a filtered value */
    size_t length;       /* floats in a window */
    size_t width;        /* floats in a folded row: a whole number of frames */
    gd_real*
        taps; /* the real parts, once for each float of a sample; then the imaginary */
    gd_real* row; /* two folded rows */
    double* totals;

    /* Each stream's history ends at `end` of its line, and new samples follow it. */
    gd_real* lines;
    size_t line_samples, end;

    gd_cpu_fft fft;
    size_t fft_batch;
};

/* Leaves one frame's sums at the start of row. */
static void filter(const gd_channelizer_cpu* cpu,
                   const gd_real* taps,
                   const gd_real* window,
                   gd_real* row)
{
    const size_t width = cpu->width, block = rows_per_sum * width;
    if (cpu->length <= block) {
        gd_fold(taps, window, cpu->length, width, row);
    } else {
        memset(cpu->totals, 0, width * sizeof(double));
        for (size_t at = 0; at < cpu->length; at += block) {
            gd_fold(taps + at, window + at, GD_MIN(block, cpu->length - at), width, row);
            for (size_t i = 0; i < width; i++)
                cpu->totals[i] += row[i];
        }
        for (size_t i = 0; i < width; i++)
            row[i] = (gd_real)cpu->totals[i];
    }
    for (size_t half = width / 2; half >= (size_t)cpu->shape.channels * cpu->floats;
         half /= 2)
        for (size_t i = 0; i < half; i++)
            row[i] += row[half + i];
}

static void filter_frame(const gd_channelizer_cpu* cpu,
                         const gd_real* window,
                         size_t rotation,
                         gd_real* frame)
{
    const size_t channels = (size_t)cpu->shape.channels, floats = cpu->frame_floats;
    gd_real* row = cpu->row;
    filter(cpu, cpu->taps, window, row);
    if (cpu->shape.complex_taps) {
        gd_real* other = row + 2 * cpu->width;
        filter(cpu, cpu->taps + cpu->length, window, other);
        for (size_t c = channels; c-- > 0;) {
            const gd_real re = cpu->floats == 1 ? row[c] : row[2 * c] - other[2 * c + 1];
            const gd_real im =
                cpu->floats == 1 ? other[c] : row[2 * c + 1] + other[2 * c];
            row[2 * c] = re;
            row[2 * c + 1] = im;
        }
    }
    const size_t before_wrap = (channels - rotation) * floats;
    memcpy(frame + rotation * floats, row, before_wrap * sizeof(gd_real));
    memcpy(frame, row + before_wrap, rotation * floats * sizeof(gd_real));
}

static void deliver_frame(const gd_channelizer_cpu* cpu,
                          size_t index,
                          void* out,
                          unsigned long long* clipped)
{
    const size_t channels = (size_t)cpu->shape.channels;
    const size_t n_bins = cpu->frame_floats == 1 ? channels / 2 + 1 : channels;
    const gd_real* bins = cpu->fft.out + 2 * index * n_bins;
    if (n_bins < channels) { /* the others are their mirror image */
        gd_real* all = memcpy(cpu->row, bins, 2 * n_bins * sizeof(gd_real));
        for (size_t k = n_bins; k < channels; k++) {
            all[2 * k] = bins[2 * (channels - k)];
            all[2 * k + 1] = -bins[2 * (channels - k) + 1];
        }
        bins = all;
    }
    gd_samples_from_real(cpu->shape.output_type, bins, channels, out, 1, clipped);
}

static size_t row_bytes(const gd_channelizer_shape* shape)
{
    return gpudsp_internal_sample_bytes(shape->output_type) * (size_t)shape->channels *
           (size_t)(shape->interleaved ? shape->batch : 1);
}

/* Frames `first` to `last` - 1 of the call. The first one's window is given. */
static void make_frames(const gd_channelizer_cpu* cpu,
                        const gd_channelizer_call* call,
                        size_t first,
                        size_t last,
                        const gd_real* window,
                        char* out)
{
    const size_t channels = (size_t)cpu->shape.channels,
                 decimation = (size_t)cpu->shape.decimation;
    size_t rotation = ((size_t)call->rotation + first * decimation) % channels;
    for (size_t frame = first; frame < last; frame += cpu->fft_batch) {
        const size_t count = GD_MIN(cpu->fft_batch, last - frame);
        for (size_t i = 0; i < count; i++) {
            filter_frame(
                cpu, window, rotation, cpu->fft.in + i * channels * cpu->frame_floats);
            window += decimation * cpu->floats;
            rotation += decimation;
            rotation -= rotation >= channels ? channels : 0;
        }
        gd_cpu_fft_forward(&cpu->fft);
        for (size_t i = 0; i < count; i++)
            deliver_frame(
                cpu, i, out + (frame + i) * row_bytes(&cpu->shape), call->clipped);
    }
}

static gd_real* line_at(const gd_channelizer_cpu* cpu, size_t stream, size_t index)
{
    return cpu->lines + (stream * cpu->line_samples + index) * cpu->floats;
}

/* Starts each line afresh with zeros and the newest `count` samples of from's history. */
static void
restart_lines(gd_channelizer_cpu* cpu, const gd_channelizer_cpu* from, size_t count)
{
    const size_t history = gd_history_samples(&cpu->shape),
                 bytes = cpu->floats * sizeof(gd_real);
    for (size_t s = 0; s < (size_t)cpu->shape.batch; s++) {
        memmove(line_at(cpu, s, history - count),
                line_at(from, s, from->end - count),
                count * bytes);
        memset(line_at(cpu, s, 0), 0, (history - count) * bytes);
    }
    cpu->end = history;
}

typedef struct {
    gd_channelizer_cpu* cpu;
    gd_channelizer_call call;
} process_job;

static void process(const void* arguments)
{
    gd_channelizer_cpu* cpu = ((const process_job*)arguments)->cpu;
    const gd_channelizer_call* call = &((const process_job*)arguments)->call;
    const gd_channelizer_shape* shape = &cpu->shape;
    const size_t batch = (size_t)shape->batch, decimation = (size_t)shape->decimation;
    const size_t stride = shape->interleaved ? batch : 1,
                 in_pitch = shape->interleaved ? 1 : call->n_in;
    const size_t pending =
        (size_t)(shape->decimation - gd_padded_taps(shape) - call->start);

    if (call->n_history == 0)
        restart_lines(cpu, cpu, 0);
    for (size_t done = 0; done < call->n_in;) {
        if (cpu->end == cpu->line_samples)
            restart_lines(cpu, cpu, gd_history_samples(shape));
        const size_t count = GD_MIN(call->n_in - done, cpu->line_samples - cpu->end);
        const size_t first = (pending + done) / decimation,
                     last = (pending + done + count) / decimation;
        const size_t window = cpu->end - done + (size_t)call->start + first * decimation;
        for (size_t s = 0; s < batch; s++) {
            const char* in = (const char*)call->in +
                             (s * in_pitch + done * stride) *
                                 gpudsp_internal_sample_bytes(shape->input_type);
            gd_samples_to_real(
                shape->input_type, in, stride, count, line_at(cpu, s, cpu->end));
            if (last > first)
                make_frames(cpu,
                            call,
                            first,
                            last,
                            line_at(cpu, s, window),
                            (char*)call->out +
                                s * call->out_pitch *
                                    gpudsp_internal_sample_bytes(shape->output_type));
        }
        cpu->end += count;
        done += count;
    }
}

gpudsp_status GD_REAL(gd_channelizer_cpu_process)(gd_channelizer_cpu* cpu,
                                                  const gd_channelizer_call* call)
{
    process_job job = { cpu, *call };
    job.call.in = gd_job_address(cpu->queue, call->in);
    job.call.out = gd_job_address(cpu->queue, call->out);
    return cpu->queue->backend->run(cpu->queue, process, &job, sizeof job);
}

typedef struct {
    gd_channelizer_cpu* cpu;
    const gd_channelizer_cpu* previous;
    size_t count;
} take_over_job;

static void take_over(const void* arguments)
{
    const take_over_job* job = arguments;
    restart_lines(job->cpu, job->previous, job->count);
}

gpudsp_status GD_REAL(gd_channelizer_cpu_take_over)(gd_channelizer_cpu* cpu,
                                                    const gd_channelizer_cpu* previous,
                                                    size_t count)
{
    const take_over_job job = { cpu, previous, count };
    return cpu->queue->backend->run(cpu->queue, take_over, &job, sizeof job);
}

gpudsp_status GD_REAL(gd_channelizer_cpu_create)(gd_pool* pool,
                                                 const gd_channelizer_shape* shape,
                                                 gd_reals reversed,
                                                 gd_channelizer_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_channelizer_cpu* cpu = *made;
    const size_t padded = (size_t)gd_padded_taps(shape), parts = gd_tap_floats(shape);
    cpu->queue = pool->queue;
    cpu->shape = *shape;
    cpu->floats = gd_sample_floats(shape->input_type);
    cpu->frame_floats = gd_frames_are_real(shape) ? 1 : 2;
    cpu->length = padded * cpu->floats;
    cpu->width = (size_t)shape->channels * cpu->floats;
    while (2 * cpu->width <= cpu->length &&
           (cpu->width < gd_fold_floats ||
            (cpu->width % gd_lanes != 0 && cpu->width < 4 * gd_fold_floats)))
        cpu->width *= 2;

    GD_POOL_NEW(pool, cpu->taps, parts * cpu->length);
    for (size_t part = 0; part < parts; part++)
        for (size_t i = 0; i < cpu->length; i++)
            cpu->taps[part * cpu->length + i] =
                (gd_real)gd_real_at(reversed, i / cpu->floats * parts + part);
    GD_POOL_NEW(pool, cpu->row, 3 * cpu->width);
    GD_POOL_NEW(pool, cpu->totals, cpu->width);

    /* Room for half as much again keeps moving the history cheap beside filtering it. */
    cpu->line_samples =
        padded + GD_MAX(padded / 2, (size_t)GD_MAX(min_piece / shape->batch, 256));
    GD_POOL_NEW(pool, cpu->lines, (size_t)shape->batch * cpu->line_samples * cpu->floats);
    cpu->fft_batch = (size_t)GD_MAX(1, GD_MIN(fft_points / shape->channels, 64));
    return gd_cpu_fft_create(
        pool, shape->channels, (int)cpu->fft_batch, cpu->frame_floats == 1, &cpu->fft);
}
