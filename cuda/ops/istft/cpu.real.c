/* The inverse transform on the CPU: FFTW, on one frame at a time. */
#include "base/integers.h"
#include "base/samples.h"
#include "base/vectors.h"
#include "dsp/segment.h"
#include "ops/istft/paths.h"

#include <string.h>

struct gd_istft_cpu {
    gpudsp_queue* queue;
    gd_stft_shape shape;
    size_t parts; /* of an output sample */
    gd_istft_weights weights;
    gd_cpu_fft fft;
    gd_real* bins;
    gd_real* sums;      /* a frame's samples, and then zeros to the end of its row */
    gd_real* end_gains; /* of a row near an end of the stream */
    gd_real* tails;     /* [stream][overlap] */
};

/* From one side of a spectrum of n points, each bin's real part less its imaginary one.
 * Done before and after a forward FFT of real numbers, that makes it the inverse. */
GD_WIDEST_VECTORS static void hartley(const gd_real* bins, size_t n, gd_real* restrict to)
{
    to[0] = bins[0];
    for (size_t k = 1; k < (n + 1) / 2; k++)
        to[k] = bins[2 * k] - bins[2 * k + 1];
    for (size_t k = 1; k < (n + 1) / 2; k++)
        to[n - k] = bins[2 * k] + bins[2 * k + 1];
    if (n % 2 == 0)
        to[n / 2] = bins[n];
}

/* The same for a spectrum with two sides. */
GD_WIDEST_VECTORS static void
swap_parts(const gd_real* from, size_t n, gd_real* restrict to)
{
    for (size_t i = 0; i < 2 * n; i += 2) {
        to[i] = from[i + 1];
        to[i + 1] = from[i];
    }
}

/* From the bins to the frame's samples, which are not yet windowed. */
static void invert(const gd_istft_cpu* cpu)
{
    const gd_stft_shape* shape = &cpu->shape;
    const size_t n = (size_t)shape->nfft;
    const bool widens = shape->is_real && !gd_stft_uses_real_fftw(shape);
    (shape->is_real ? hartley
                    : swap_parts)(cpu->bins, n, widens ? cpu->sums : cpu->fft.in);
    if (widens)
        gd_samples_to_complex(
            gd_working_type(false, shape->streams.in_double), cpu->sums, n, cpu->fft.in);
    gd_cpu_fft_forward(&cpu->fft);
    (shape->is_real ? hartley : swap_parts)(cpu->fft.out, n, cpu->sums);
    if (shape->hop > shape->nperseg) /* the gap */
        memset(cpu->sums + (size_t)shape->nperseg * cpu->parts,
               0,
               (size_t)(shape->nfft - shape->nperseg) * cpu->parts * sizeof(gd_real));
}

GD_WIDEST_VECTORS static void add(const gd_real* tail, size_t n, gd_real* restrict sums)
{
    for (size_t i = 0; i < n; i++)
        sums[i] += tail[i];
}

static const gd_real*
gains_of(const gd_istft_cpu* cpu, const gd_istft_arguments* a, long long row)
{
    const gd_stft_shape* shape = &cpu->shape;
    const long long back = row + a->earlier, hop = shape->hop;
    if (back >= gd_stft_depth(shape) - 1 && a->n_frames > 0)
        return cpu->weights.gains.data;
    const gd_real* squares = cpu->weights.squares.data;
    const long long nearest = a->n_frames > 0 ? 0 : row + 1;
    for (long long column = 0; column < hop; column++) {
        gd_real cover = 0;
        for (long long d = nearest; d <= back && column + d * hop < shape->nperseg; d++)
            cover += squares[column + d * hop];
        cpu->end_gains[column] = cover > (gd_real)GD_LEAST_COVER ? 1 / cover : 1;
    }
    return cpu->end_gains;
}

static void put_row(const gd_istft_cpu* cpu,
                    const gd_istft_arguments* a,
                    size_t stream,
                    long long row,
                    gd_real* sums,
                    size_t count)
{
    const gd_stft_shape* shape = &cpu->shape;
    const size_t covered = GD_MIN(count, (size_t)shape->nperseg);
    if (!shape->plain_sum)
        gd_apply_window(gains_of(cpu, a, row), 1, covered, cpu->parts, sums);
    const size_t n = (size_t)row * (size_t)shape->hop;
    const size_t stride = shape->streams.interleaved ? a->n_streams : 1;
    const size_t at = n * stride + stream * (stride > 1 ? 1 : (size_t)a->out_capacity);
    char* out = (char*)a->out + at * gpudsp_internal_sample_bytes(cpu->shape.output_type);
    gd_samples_from_real(cpu->shape.output_type, sums, count, out, stride, a->clipped);
}

static void add_frame(const gd_istft_cpu* cpu,
                      const gd_istft_arguments* a,
                      size_t stream,
                      long long frame)
{
    const gd_stft_shape* shape = &cpu->shape;
    const size_t bins = (size_t)shape->bins, hop = (size_t)shape->hop;
    const size_t number = shape->streams.interleaved
                              ? (size_t)frame * a->n_streams + stream
                              : stream * (size_t)a->n_frames + (size_t)frame;
    const size_t offset =
        number * bins * gpudsp_internal_sample_bytes(shape->streams.type);
    gd_samples_to_complex(
        shape->streams.type, (const char*)a->in + offset, bins, cpu->bins);
    invert(cpu);
    gd_apply_window(
        cpu->weights.window.data, 1, (size_t)shape->nperseg, cpu->parts, cpu->sums);

    const size_t kept = (size_t)gd_stft_overlap(shape) * cpu->parts;
    gd_real* tail = cpu->tails + stream * kept;
    if (a->earlier + frame > 0)
        add(tail, kept, cpu->sums);
    memcpy(tail, cpu->sums + hop * cpu->parts, kept * sizeof(gd_real));
    put_row(cpu, a, stream, frame, cpu->sums, hop);
}

typedef struct {
    const gd_istft_cpu* cpu;
    gd_istft_arguments a;
} job;

static void process(const void* copy)
{
    const gd_istft_cpu* cpu = ((const job*)copy)->cpu;
    const gd_istft_arguments* a = &((const job*)copy)->a;
    const size_t overlap = (size_t)gd_stft_overlap(&cpu->shape),
                 hop = (size_t)cpu->shape.hop;
    for (size_t stream = 0; stream < a->n_streams; stream++) {
        for (long long frame = 0; frame < a->n_frames; frame++)
            add_frame(cpu, a, stream, frame);
        for (size_t n = 0; a->n_frames == 0 && n < overlap; n += hop) {
            gd_real* sums = cpu->tails + (stream * overlap + n) * cpu->parts;
            put_row(cpu, a, stream, (long long)(n / hop), sums, GD_MIN(hop, overlap - n));
        }
    }
}

gpudsp_status GD_REAL(gd_istft_cpu_process)(const gd_istft_cpu* cpu, gd_istft_arguments a)
{
    a.in = gd_job_address(cpu->queue, a.in);
    a.out = gd_job_address(cpu->queue, a.out);
    const job j = { cpu, a };
    return cpu->queue->backend->run(cpu->queue, process, &j, sizeof j);
}

gpudsp_status GD_REAL(gd_istft_cpu_create)(gd_stream* s,
                                           const gd_stft_shape* shape,
                                           const gd_istft_weights* weights,
                                           gd_istft_cpu** made)
{
    gd_pool* pool = &s->pool;
    GD_POOL_NEW(pool, *made, 1);
    gd_istft_cpu* cpu = *made;
    const size_t parts = shape->one_sided ? 1 : 2;
    *cpu = (gd_istft_cpu){
        .queue = s->queue, .shape = *shape, .parts = parts, .weights = *weights
    };
    const size_t tails = (size_t)shape->streams.batch * (size_t)gd_stft_overlap(shape);
    GD_POOL_NEW(pool, cpu->bins, 2 * (size_t)shape->bins);
    GD_POOL_NEW(pool, cpu->sums, parts * (size_t)GD_MAX(shape->nfft, shape->hop));
    GD_POOL_NEW(pool, cpu->end_gains, (size_t)GD_MIN(shape->nperseg, shape->hop));
    GD_POOL_NEW(pool, cpu->tails, parts * tails);
    return gd_cpu_fft_create(
        pool, shape->nfft, 1, gd_stft_uses_real_fftw(shape), &cpu->fft);
}
