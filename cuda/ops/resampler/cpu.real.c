/* The resampler on the CPU: each piece of a call goes to the cheaper method. */
#include "base/error.h"
#include "base/integers.h"
#include "base/vectors.h"
#include "ops/resampler/cpu_methods.h"
#include "ops/resampler/paths.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { piece_samples = 1 << 13 }; /* of input or output, whichever has more */

struct gd_resampler_cpu {
    gpudsp_queue* queue;
    gd_resampler_shape shape;
    gd_cpu_direct direct;
    gd_cpu_overlap_save overlap_save;
    int64_t piece_outputs; /* of the direct method */
    double worth_an_fft;   /* outputs of a segment from which overlap-save is cheaper */
    gd_real* line;
    gd_real* results; /* of a piece, if the output has another type. Else NULL. */
    char plan[48];
};

/* Makes outputs from number `first` on, in every stream. Returns where it stopped. */
static int64_t
make_piece(const gd_resampler_cpu* cpu, const gd_resampler_arguments* a, int64_t first)
{
    const gd_resampler_shape* shape = &cpu->shape;
    const gd_segments* segments = &cpu->overlap_save.segments;
    const int64_t period = first / shape->up, call_end = a->first + a->n_out;
    const size_t floats = (size_t)gd_output_floats(shape);
    const size_t stride = shape->streams.interleaved ? a->input.n_streams : 1;
    gd_cpu_piece piece = {
        .line = cpu->line,
        .line_start = period * shape->down,
        .first = first,
        .end = GD_MIN((period + segments->periods) * shape->up, call_end),
        .out_stride = floats * (cpu->results ? 1 : stride),
    };
    int64_t samples = (int64_t)segments->size * shape->down;
    const bool by_fft = (double)(piece.end - first) >= cpu->worth_an_fft;
    if (!by_fft) {
        piece.line_start = gd_window_start(shape, first);
        piece.end = GD_MIN(first + cpu->piece_outputs, call_end);
        samples =
            gd_window_start(shape, piece.end - 1) + shape->branch_taps - piece.line_start;
    }
    for (size_t s = 0; s < a->input.n_streams; s++) {
        gd_input_gather(&shape->streams,
                        &a->input,
                        s,
                        a->origin + piece.line_start,
                        samples,
                        cpu->line);
        void* out = (char*)a->out +
                    (s * (size_t)a->out_pitch + (size_t)(first - a->first) * stride) *
                        gpudsp_internal_sample_bytes(shape->output_type);
        piece.out = cpu->results ? cpu->results : out;
        if (by_fft)
            gd_cpu_overlap_save_run(&cpu->overlap_save, &piece);
        else
            gd_cpu_direct_run(&cpu->direct, &piece);
        if (cpu->results)
            gd_samples_from_real(shape->output_type,
                                 cpu->results,
                                 (size_t)(piece.end - first),
                                 out,
                                 stride,
                                 a->clipped);
    }
    return piece.end;
}

typedef struct {
    const gd_resampler_cpu* cpu;
    gd_resampler_arguments arguments;
} job;

static void process(const void* copy)
{
    const gd_resampler_cpu* cpu = ((const job*)copy)->cpu;
    const gd_resampler_arguments* a = &((const job*)copy)->arguments;
    for (int64_t n = a->first; n < a->first + a->n_out;)
        n = make_piece(cpu, a, n);
    gd_input_move_history(&cpu->shape.streams, &a->input);
}

gpudsp_status GD_REAL(gd_resampler_cpu_process)(gd_resampler_cpu* cpu,
                                                gd_resampler_arguments* a)
{
    a->input = gd_input_for_job(cpu->queue, a->input);
    a->out = gd_job_address(cpu->queue, a->out);
    return cpu->queue->backend->run(cpu->queue, process, &(job){ cpu, *a }, sizeof(job));
}

/*
 * How many outputs the direct method makes in the time that overlap-save takes for one
 * segment. The constants are nanoseconds on a Xeon with AVX2.
 */
static double break_even(const gd_resampler_shape* shape, const gd_segments* s)
{
    const double output_ns =
        3.0 + 0.06 * shape->branch_taps * gd_input_words(shape) * gd_branch_floats(shape);
    const double transform_ns =
        2.0 + 0.3 * gd_words(shape, 1) * log2(s->size) * (s->size > 1 << 14 ? 2 : 1);
    const double products = (double)shape->up * s->columns;
    return s->size * (transform_ns * (s->columns + shape->up) + 1.5 * products) /
           output_ns;
}

static gpudsp_status
choose_method(gd_resampler_cpu* cpu, const char* forced_method, gd_segments* segments)
{
    const gd_resampler_shape* shape = &cpu->shape;
    const int rows = gd_segment_rows(shape);
    int size = 256;
    while (size < (rows > 1 << 12 ? 2 : 4) * rows)
        size *= 2;
    const bool fits =
        gd_segments_of(shape, size, 1, segments) && (double)size * shape->down <= 1 << 27;
    const double outputs = break_even(shape, segments);

    cpu->worth_an_fft = INFINITY;
    if (!forced_method) {
        if (fits && outputs < (double)segments->periods * shape->up)
            cpu->worth_an_fft = outputs;
    } else if (fits && strcmp(forced_method, "fft") == 0) {
        cpu->worth_an_fft = 1.0;
    } else if (strcmp(forced_method, "direct") != 0) {
        return GD_REFUSE("the CPU cannot run this shape by the method '%s'",
                         forced_method);
    }
    return GPUDSP_OK;
}

gpudsp_status GD_REAL(gd_resampler_cpu_create)(gd_pool* pool,
                                               const gd_resampler_filter* filter,
                                               const char* forced_method,
                                               gd_resampler_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_resampler_cpu* cpu = *made;
    const gd_resampler_shape* shape = &filter->shape;
    cpu->queue = pool->queue;
    cpu->shape = *shape;
    /* Keep a piece small enough for the cache: the direct method reads it once for each
     * branch and each interleaved stream. It filters four periods at a time. */
    const int64_t usual = piece_samples / (shape->streams.interleaved ? 8 : 1);
    const int64_t wider = GD_MAX(shape->up, shape->down);
    const int64_t periods =
        wider > 1 << 16 ? 1 : GD_ROUND_UP(GD_DIVIDE_UP(usual, wider), 4);
    const int64_t stretch = GD_MAX(periods * shape->down, shape->branch_taps);
    cpu->piece_outputs = GD_DIVIDE_UP(stretch * shape->up, shape->down);
    size_t line_samples = (size_t)(stretch + shape->branch_taps + gd_lanes);
    int64_t most_outputs = cpu->piece_outputs;
    GD_TRY(gd_cpu_direct_create(pool, filter, &cpu->direct));
    snprintf(cpu->plan, sizeof cpu->plan, "cpu direct");

    gd_segments segments;
    GD_TRY(choose_method(cpu, forced_method, &segments));
    if (isfinite(cpu->worth_an_fft)) {
        GD_TRY(gd_cpu_overlap_save_create(pool, filter, &segments, &cpu->overlap_save));
        line_samples = GD_MAX(line_samples, (size_t)segments.size * (size_t)shape->down);
        most_outputs = GD_MAX(most_outputs, (int64_t)segments.periods * shape->up);
        snprintf(cpu->plan, sizeof cpu->plan, "cpu fft: %d points", segments.size);
    }
    GD_POOL_NEW(pool, cpu->line, line_samples * (size_t)gd_input_floats(shape));
    const int floats = gd_output_floats(shape);
    if (shape->output_type != gd_working_type(floats == 2, shape->streams.in_double))
        GD_POOL_NEW(pool, cpu->results, (size_t)(most_outputs * floats));
    return GPUDSP_OK;
}

const char* GD_REAL(gd_resampler_cpu_plan)(const gd_resampler_cpu* cpu)
{
    return cpu->plan;
}
