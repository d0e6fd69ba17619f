/*
 * The synthesizer on the CPU. Each frame is transformed once, into a row of a line that
 * also holds the history. A frame's outputs are then sums down the columns of those rows,
 * a vector of columns at a time. Several frames share each load of the taps.
 */
#include "base/error.h"
#include "base/integers.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "ops/synthesizer/paths.h"

#include <string.h>

enum {
    together = 8,        /* frames that are filtered at once */
    rows_per_sum = 128,  /* summed as they are; more rows than this add up in double */
    fft_points = 4096,   /* in a batch of transforms, which then stays in L1 or L2 */
    min_piece = 1 << 14, /* samples transformed at a time */
};

typedef struct {
    gd_real re, im;
} value;

enum { vector_values = sizeof(gd_vector) / sizeof(value) };

struct gd_synthesizer_cpu {
    gpudsp_queue* queue;
    gd_synthesizer_shape shape;
    /* [real or imaginary][vector of a hop][frames back], once for each part of a value */
    gd_vector* taps;
    size_t vectors; /* in a hop */

    /* Each stream's history ends at row `end` of its line, and new rows follow it. A row
     * repeats its first `wrapped` columns, so that a hop's columns are always in one run.
     */
    value* lines;
    size_t wrapped, pitch, line_rows, end;

    value* results; /* of a piece, if the output is of another type */
    gd_cpu_fft fft;
    size_t fft_batch;
};

/* sums[k] = sum_q taps[q] * the vector q rows before newest[k] */
static inline __attribute__((always_inline)) void sum_rows(const gd_vector* taps,
                                                           size_t n_rows,
                                                           const value* const* newest,
                                                           ptrdiff_t start,
                                                           ptrdiff_t pitch,
                                                           int count,
                                                           gd_vector* sums)
{
    gd_vector held[together] = { { 0 } };
    for (size_t q = 0; q < n_rows; q++, start -= pitch) {
#pragma GCC unroll 8
        for (int k = 0; k < count; k++)
            held[k] += taps[q] * *(const gd_vector*)(newest[k] + start);
    }
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        sums[k] = held[k];
}

/* The same for a filter of any depth, and one part of the taps. */
static inline __attribute__((always_inline)) void
filter_vector(const gd_synthesizer_cpu* cpu,
              size_t part,
              size_t vector,
              const value* const* newest,
              int count,
              gd_vector* sums)
{
    const size_t depth = (size_t)cpu->shape.depth;
    const gd_vector* taps = cpu->taps + (part * cpu->vectors + vector) * depth;
    const ptrdiff_t start = (ptrdiff_t)vector * vector_values,
                    pitch = (ptrdiff_t)cpu->pitch;
    if (depth <= rows_per_sum) {
        sum_rows(taps, depth, newest, start, pitch, count, sums);
        return;
    }
    double totals[together][gd_lanes] = { { 0 } };
    for (size_t q = 0; q < depth; q += rows_per_sum) {
        const size_t n_rows = GD_MIN(depth - q, rows_per_sum);
        sum_rows(
            taps + q, n_rows, newest, start - (ptrdiff_t)q * pitch, pitch, count, sums);
        for (int k = 0; k < count; k++)
            for (int i = 0; i < gd_lanes; i++)
                totals[k][i] += sums[k][i];
    }
    for (int k = 0; k < count; k++)
        for (int i = 0; i < gd_lanes; i++)
            sums[k][i] = (gd_real)totals[k][i];
}

static size_t result_stride(const gd_synthesizer_cpu* cpu)
{
    return cpu->shape.interleaved && !cpu->results ? (size_t)cpu->shape.batch : 1;
}

/* The outputs of `count` frames. newest[k] is where frame k's first column lies. */
static inline __attribute__((always_inline)) void filter_hops(
    const gd_synthesizer_cpu* cpu, const value* const* newest, int count, value* out)
{
    const size_t hop = (size_t)cpu->shape.hop, stride = result_stride(cpu);
    for (size_t vector = 0; vector < cpu->vectors; vector++) {
        gd_vector sums[together], others[together];
        filter_vector(cpu, 0, vector, newest, count, sums);
        if (cpu->shape.complex_taps) {
            filter_vector(cpu, 1, vector, newest, count, others);
            for (int k = 0; k < count; k++) {
                for (int i = 0; i < gd_lanes; i += 2) {
                    sums[k][i] -= others[k][i + 1];
                    sums[k][i + 1] += others[k][i];
                }
            }
        }
        const size_t first = vector * vector_values,
                     n = GD_MIN(hop - first, vector_values);
        for (int k = 0; k < count; k++) {
            value* to = out + ((size_t)k * hop + first) * stride;
            if (n == vector_values && stride == 1)
                *(gd_vector*)to = sums[k];
            else
                for (size_t i = 0; i < n; i++)
                    memcpy(to + i * stride, (const gd_real*)&sums[k] + 2 * i, sizeof *to);
        }
    }
}

/* The outputs of n_frames rows, of which the first starts at that column. */
GD_WIDEST_VECTORS static void filter(const gd_synthesizer_cpu* cpu,
                                     const value* row,
                                     size_t column,
                                     size_t n_frames,
                                     value* out)
{
    const size_t channels = (size_t)cpu->shape.channels, hop = (size_t)cpu->shape.hop;
    const size_t out_step = hop * result_stride(cpu);
    for (size_t done = 0, count; done < n_frames; done += count) {
        count = n_frames - done >= together ? together : 1;
        const value* newest[together];
        for (size_t k = 0; k < count; k++) {
            newest[k] = row + (done + k) * cpu->pitch + column;
            column += hop;
            column -= column >= channels ? channels : 0;
        }
        if (count == together)
            filter_hops(cpu, newest, together, out + done * out_step);
        else
            filter_hops(cpu, newest, 1, out + done * out_step);
    }
}

/* An inverse transform is a forward one, read backwards. */
static void transform(const gd_synthesizer_cpu* cpu,
                      const char* in,
                      size_t frame_bytes,
                      size_t n_frames,
                      value* row)
{
    const size_t channels = (size_t)cpu->shape.channels;
    for (size_t done = 0; done < n_frames; done += cpu->fft_batch) {
        const size_t count = GD_MIN(cpu->fft_batch, n_frames - done),
                     at_once = cpu->shape.interleaved ? 1 : count;
        for (size_t i = 0; i < count; i += at_once)
            gd_samples_to_complex(cpu->shape.input_type,
                                  in + (done + i) * frame_bytes,
                                  at_once * channels,
                                  cpu->fft.in + 2 * i * channels);
        gd_cpu_fft_forward(&cpu->fft);
        const value* bins = (const value*)cpu->fft.out;
        for (size_t i = 0; i < count; i++, bins += channels, row += cpu->pitch) {
            row[0] = bins[0];
            for (size_t c = 1; c < channels; c++)
                row[c] = bins[channels - c];
            if (cpu->wrapped)
                memcpy(row + channels, row, cpu->wrapped * sizeof *row);
        }
    }
}

static value* row_at(const gd_synthesizer_cpu* cpu, size_t stream, size_t index)
{
    return cpu->lines + (stream * cpu->line_rows + index) * cpu->pitch;
}

/* Starts each line afresh with zeros and the newest `count` rows of from's history. */
static void
restart_lines(gd_synthesizer_cpu* cpu, const gd_synthesizer_cpu* from, size_t count)
{
    const size_t history = (size_t)cpu->shape.depth - 1,
                 bytes = cpu->pitch * sizeof(value);
    for (size_t s = 0; s < (size_t)cpu->shape.batch; s++) {
        memmove(row_at(cpu, s, history - count),
                row_at(from, s, from->end - count),
                count * bytes);
        memset(row_at(cpu, s, 0), 0, (history - count) * bytes);
    }
    cpu->end = history;
}

typedef struct {
    gd_synthesizer_cpu* cpu;
    gd_synthesizer_call call;
} process_job;

static void process(const void* arguments)
{
    gd_synthesizer_cpu* cpu = ((const process_job*)arguments)->cpu;
    const gd_synthesizer_call* call = &((const process_job*)arguments)->call;
    const gd_synthesizer_shape* shape = &cpu->shape;
    const size_t batch = (size_t)shape->batch, hop = (size_t)shape->hop,
                 channels = (size_t)shape->channels;
    const size_t stride = shape->interleaved ? batch : 1,
                 in_pitch = shape->interleaved ? 1 : call->n_frames,
                 frame_bytes = channels * gpudsp_internal_sample_bytes(shape->input_type);

    if (call->n_history == 0)
        restart_lines(cpu, cpu, 0);
    for (size_t done = 0; done < call->n_frames;) {
        if (cpu->end == cpu->line_rows)
            restart_lines(cpu, cpu, (size_t)shape->depth - 1);
        const size_t count = GD_MIN(call->n_frames - done, cpu->line_rows - cpu->end);
        for (size_t s = 0; s < batch; s++) {
            value* row = row_at(cpu, s, cpu->end);
            transform(cpu,
                      (const char*)call->in +
                          (s * in_pitch + done * stride) * frame_bytes,
                      stride * frame_bytes,
                      count,
                      row);
            char* out =
                (char*)call->out + (s * call->out_pitch + done * hop * stride) *
                                       gpudsp_internal_sample_bytes(shape->output_type);
            filter(cpu,
                   row,
                   ((size_t)call->rotation + done * hop) % channels,
                   count,
                   cpu->results ? cpu->results : (value*)out);
            if (cpu->results)
                gd_samples_from_real(shape->output_type,
                                     &cpu->results->re,
                                     count * hop,
                                     out,
                                     stride,
                                     call->clipped);
        }
        cpu->end += count;
        done += count;
    }
}

gpudsp_status GD_REAL(gd_synthesizer_cpu_process)(gd_synthesizer_cpu* cpu,
                                                  const gd_synthesizer_call* call)
{
    process_job job = { cpu, *call };
    job.call.in = gd_job_address(cpu->queue, call->in);
    job.call.out = gd_job_address(cpu->queue, call->out);
    return cpu->queue->backend->run(cpu->queue, process, &job, sizeof job);
}

typedef struct {
    gd_synthesizer_cpu* cpu;
    const gd_synthesizer_cpu* previous;
    size_t count;
} take_over_job;

static void take_over(const void* arguments)
{
    const take_over_job* job = arguments;
    restart_lines(job->cpu, job->previous, job->count);
}

gpudsp_status GD_REAL(gd_synthesizer_cpu_take_over)(gd_synthesizer_cpu* cpu,
                                                    const gd_synthesizer_cpu* previous,
                                                    size_t count)
{
    const take_over_job job = { cpu, previous, count };
    return cpu->queue->backend->run(cpu->queue, take_over, &job, sizeof job);
}

static gpudsp_status deal_taps(gd_pool* pool, gd_synthesizer_cpu* cpu, gd_reals taps)
{
    const size_t parts = cpu->shape.complex_taps ? 2 : 1, hop = (size_t)cpu->shape.hop,
                 depth = (size_t)cpu->shape.depth;
    cpu->vectors = GD_DIVIDE_UP(hop, vector_values);
    GD_POOL_NEW(pool, cpu->taps, parts * cpu->vectors * depth);
    for (size_t part = 0; part < parts; part++) {
        for (size_t i = 0; i < cpu->shape.n_taps; i++) {
            const size_t vector = i % hop / vector_values,
                         lane = i % hop % vector_values * 2;
            gd_real* to =
                (gd_real*)&cpu->taps[(part * cpu->vectors + vector) * depth + i / hop];
            to[lane] = to[lane + 1] = (gd_real)gd_real_at(taps, i * parts + part);
        }
    }
    return GPUDSP_OK;
}

gpudsp_status GD_REAL(gd_synthesizer_cpu_create)(gd_pool* pool,
                                                 const gd_synthesizer_shape* shape,
                                                 gd_reals taps,
                                                 gd_synthesizer_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_synthesizer_cpu* cpu = *made;
    cpu->queue = pool->queue;
    cpu->shape = *shape;
    GD_TRY(deal_taps(pool, cpu, taps));

    const size_t channels = (size_t)shape->channels, batch = (size_t)shape->batch,
                 history = (size_t)shape->depth - 1;
    cpu->wrapped = shape->channels % shape->hop ? (size_t)shape->hop : 0;
    cpu->pitch = channels + cpu->wrapped;
    /* Rows that lay a power of two apart would share a few sets of the cache. */
    cpu->pitch += cpu->pitch % 32 ? 0 : 8;

    /* Room for as much again keeps moving the history cheap beside filtering it. */
    const size_t wanted = GD_MAX(history, GD_MAX(min_piece / batch, 256) / channels);
    const size_t piece = wanted > 1 ? GD_ROUND_UP(wanted, together) : 1;
    cpu->line_rows = history + piece;
    if (shape->output_type != gd_working_type(true, shape->in_double))
        GD_POOL_NEW(pool, cpu->results, piece * (size_t)shape->hop);
    /* The last vector of a hop may read on past its row. */
    GD_POOL_NEW(pool, cpu->lines, batch * cpu->line_rows * cpu->pitch + vector_values);
    cpu->fft_batch = GD_MAX(1, GD_MIN(fft_points / channels, GD_MIN(piece, 64)));
    return gd_cpu_fft_create(
        pool, shape->channels, (int)cpu->fft_batch, false, &cpu->fft);
}
