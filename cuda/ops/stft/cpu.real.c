/* The short-time transform on the CPU: FFTW, on one segment at a time. */
#include "base/samples.h"
#include "base/vectors.h"
#include "dsp/segment.h"
#include "ops/stft/paths.h"

#include <tgmath.h>

struct gd_stft_cpu {
    gpudsp_queue* queue;
    gd_stft_shape shape;
    size_t parts; /* of a sample */
    const gd_real* window;
    gd_cpu_fft fft;
    gd_real* segment; /* the FFT's input, unless that must first be made complex */
    gd_real* values;  /* a frame of a real mode */
};

/* Completes a real signal's spectrum from one side. */
static void mirror(const gd_stft_shape* shape, gd_real* bins)
{
    bins[1] = 0;
    for (int k = shape->nfft / 2 + 1; k < shape->bins; k++) {
        bins[2 * (size_t)k] = bins[2 * (size_t)(shape->nfft - k)];
        bins[2 * (size_t)k + 1] = -bins[2 * (size_t)(shape->nfft - k) + 1];
    }
}

GD_WIDEST_VECTORS static void
find_powers(const gd_stft_shape* shape, const gd_real* bins, gd_real* restrict to)
{
    const size_t n = (size_t)shape->bins;
    const gd_real gain = shape->one_sided ? 2 : 1;
    for (size_t k = 0; k < n; k++)
        to[k] = gain * (bins[2 * k] * bins[2 * k] + bins[2 * k + 1] * bins[2 * k + 1]);
    /* These are their own mirrors. */
    to[0] = bins[0] * bins[0] + bins[1] * bins[1];
    if (shape->one_sided && shape->nfft % 2 == 0)
        to[n - 1] = bins[2 * n - 2] * bins[2 * n - 2];
}

/* hypot is slow, so it gets only what a square would take out of range. */
static void find_magnitudes(size_t n, const gd_real* bins, gd_real* to)
{
    for (size_t k = 0; k < n; k++) {
        const double re = bins[2 * k], im = bins[2 * k + 1], power = re * re + im * im;
        to[k] = (gd_real)(power > 1e-290 && power < 1e290 ? sqrt(power) : hypot(re, im));
    }
}

/* atan2 with no branch, so that it runs in vectors. The angle is folded to within pi / 8
 * of 0, where the arctangent's series is short. Zeros and infinities may give NaN. */
GD_WIDEST_VECTORS static void
estimate_angles(size_t n, const gd_real* bins, gd_real* restrict to)
{
    enum { terms = sizeof(gd_real) == sizeof(float) ? 9 : 20 };
    const gd_real eighth_turn = (gd_real)M_PI_4;
    for (size_t k = 0; k < n; k++) {
        const gd_real re = bins[2 * k], im = bins[2 * k + 1], x = fabs(re), y = fabs(im);
        const gd_real ratio = (x < y ? x : y) / (x < y ? y : x);
        const gd_real past =
            (1 + copysign((gd_real)1, ratio - (gd_real)(M_SQRT2 - 1))) / 2;
        const gd_real t = (ratio - past) / (1 + past * ratio);
        gd_real series = 0;
#pragma GCC unroll 20
        for (int i = terms - 1; i >= 0; i--)
            series = 1 / (gd_real)(2 * i + 1) - t * t * series;
        /* Each of these two mirrors the angle, or leaves it. */
        const gd_real flat = copysign((gd_real)1, x - y),
                      right = copysign((gd_real)1, re);
        const gd_real acute =
            (1 - flat) * eighth_turn + flat * (past * eighth_turn + t * series);
        to[k] = copysign((1 - right) * 2 * eighth_turn + right * acute, im);
    }
}

static void find_angles(size_t n, bool unwraps, const gd_real* bins, gd_real* to)
{
    estimate_angles(n, bins, to);
    for (size_t k = 0; k < n; k++)
        if (isnan(to[k]))
            to[k] = atan2(bins[2 * k + 1], bins[2 * k]);
    gd_real last = 0;
    int turns = 0;
    for (size_t k = 0; unwraps && k < n; k++) {
        const gd_real step = to[k] - last;
        turns += (step < -(gd_real)M_PI) - (step > (gd_real)M_PI);
        last = to[k];
        to[k] = (gd_real)(last + 2 * M_PI * turns);
    }
}

/* Of cpu->segment. */
static const gd_real* frame_of(const gd_stft_cpu* cpu)
{
    const gd_stft_shape* shape = &cpu->shape;
    const size_t n = (size_t)shape->nperseg;
    gd_remove_trend(shape->detrend, n, cpu->parts, cpu->segment);
    gd_apply_window(
        cpu->window, (size_t)shape->window_parts, n, cpu->parts, cpu->segment);
    if (cpu->segment != cpu->fft.in)
        gd_samples_to_complex(gd_working_type(false, shape->streams.in_double),
                              cpu->segment,
                              n,
                              cpu->fft.in);
    gd_cpu_fft_forward(&cpu->fft);
    gd_real* bins = cpu->fft.out;
    if (cpu->parts == 1)
        mirror(shape, bins);
    if (shape->mode == GPUDSP_STFT_COMPLEX)
        return bins;
    if (shape->mode == GPUDSP_STFT_PSD)
        find_powers(shape, bins, cpu->values);
    else if (shape->mode == GPUDSP_STFT_MAGNITUDE)
        find_magnitudes((size_t)shape->bins, bins, cpu->values);
    else
        find_angles(
            (size_t)shape->bins, shape->mode == GPUDSP_STFT_PHASE, bins, cpu->values);
    return cpu->values;
}

typedef struct {
    const gd_stft_cpu* cpu;
    gd_stft_arguments a;
} job;

static void process(const void* copy)
{
    const gd_stft_cpu* cpu = ((const job*)copy)->cpu;
    const gd_stft_arguments* a = &((const job*)copy)->a;
    const gd_stft_shape* shape = &cpu->shape;
    const size_t bins = (size_t)shape->bins;
    const size_t frame_bytes =
        bins * gpudsp_internal_sample_bytes(cpu->shape.output_type);
    const long long streams = a->x.n_streams;
    const bool interleaved = shape->streams.interleaved;
    for (long long u = 0; u < a->n_segments * streams; u++) {
        const long long stream = interleaved ? u % streams : u / a->n_segments;
        const long long number = interleaved ? u / streams : u % a->n_segments;
        const long long frame = interleaved ? u : stream * a->out_capacity + number;
        gd_input_gather(&shape->streams,
                        &a->x,
                        (size_t)stream,
                        a->first_sample + number * shape->hop,
                        shape->nperseg,
                        cpu->segment);
        gd_samples_from_real(cpu->shape.output_type,
                             frame_of(cpu),
                             bins,
                             (char*)a->out + (size_t)frame * frame_bytes,
                             1,
                             a->clipped);
    }
    gd_input_move_history(&shape->streams, &a->x);
}

gpudsp_status GD_REAL(gd_stft_cpu_process)(const gd_stft_cpu* cpu, gd_stft_arguments a)
{
    a.x = gd_input_for_job(cpu->queue, a.x);
    a.out = gd_job_address(cpu->queue, a.out);
    const job j = { cpu, a };
    return cpu->queue->backend->run(cpu->queue, process, &j, sizeof j);
}

gpudsp_status GD_REAL(gd_stft_cpu_create)(gd_stream* s,
                                          const gd_stft_shape* shape,
                                          gd_reals window,
                                          gd_stft_cpu** made)
{
    GD_POOL_NEW(&s->pool, *made, 1);
    gd_stft_cpu* cpu = *made;
    *cpu = (gd_stft_cpu){ .queue = s->queue,
                          .shape = *shape,
                          .parts = gd_sample_floats(shape->streams.type),
                          .window = window.data };
    if (shape->mode != GPUDSP_STFT_COMPLEX)
        GD_POOL_NEW(&s->pool, cpu->values, (size_t)shape->bins);
    /* FFTW leaves the input alone, so the padding stays 0. */
    const bool is_real_fft = gd_stft_uses_real_fftw(shape);
    GD_TRY(gd_cpu_fft_create(&s->pool, shape->nfft, 1, is_real_fft, &cpu->fft));
    cpu->segment = cpu->fft.in;
    if (shape->is_real && !is_real_fft)
        GD_POOL_NEW(&s->pool, cpu->segment, (size_t)shape->nperseg);
    return GPUDSP_OK;
}
