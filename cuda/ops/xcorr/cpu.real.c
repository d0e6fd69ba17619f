/*
 * The correlator on the CPU. A batch of frames is transformed and corrected, and laid out
 * so that the X stage runs through eight bins at a time with its sums in registers.
 */
#include "base/error.h"
#include "base/integers.h"
#include "base/turns.h"
#include "dsp/fft/library.h"
#include "dsp/fold.h"
#include "ops/xcorr/paths.h"

#include <complex.h>
#include <math.h>
#include <string.h>

typedef struct {
    gd_vector re, im;
} eight_bins;

typedef struct {
    double re[gd_lanes], im[gd_lanes];
} eight_sums;

struct gd_xcorr_cpu {
    gpudsp_queue* queue;
    gd_xcorr_shape shape;
    size_t floats, width; /* in a sample and in a row */
    size_t eights, batch;
    gd_real* taps; /* once for each part of a sample */
    gd_real* rows; /* of one input, for a batch */
    gd_real* row;  /* of one baseline, on its way out */
    gd_cpu_fft fft;
    eight_bins* slopes;  /* [input][eight] */
    gd_real* fractions;  /* that each input's slope was made for */
    eight_bins* spectra; /* [eight][input][batch] */
    eight_sums* sums;    /* [eight][baseline] */
};

typedef struct {
    gd_xcorr_cpu* cpu;
    gd_xcorr_arguments span;
} sum_job;

static int signed_bin(const gd_xcorr_shape* shape, int k)
{
    return shape->one_sided || 2 * k < shape->channels ? k : k - shape->channels;
}

/* Leaves the rows from `row` on in cpu->rows. */
static void
gather(gd_xcorr_cpu* cpu, const gd_xcorr_arguments* a, int i, int64_t row, size_t n_rows)
{
    const gd_xcorr_input* input = &a->inputs[i];
    const gpudsp_sample_type type = cpu->shape.type;
    const int64_t m = cpu->shape.channels,
                  bytes = (int64_t)gpudsp_internal_sample_bytes(type);
    const int64_t origin = cpu->shape.channelized ? 0 : input->first;
    const int64_t first = origin + row * m, end = first + (int64_t)n_rows * m;
    for (int64_t n = first; n < end;) {
        const char* from = input->in;
        int64_t index = n, count = end - n;
        if (n < 0) {
            from = (const char*)a->rings + (int64_t)i * a->ring_samples * bytes;
            index = (a->ring_ends[i] + n + a->ring_samples) % a->ring_samples;
            count = GD_MIN(GD_MIN(count, -n), a->ring_samples - index);
        }
        gd_samples_to_real(type,
                           from + index * bytes,
                           1,
                           (size_t)count,
                           cpu->rows + (size_t)(n - first) * cpu->floats);
        n += count;
    }
}

/* Takes the window's mean out of a folded frame. */
static void remove_dc(const gd_xcorr_cpu* cpu, const gd_real* window)
{
    const size_t length = (size_t)cpu->shape.branch_taps * cpu->width;
    for (size_t part = 0; part < cpu->floats; part++) {
        double sum = 0.0;
        for (size_t j = part; j < length; j += cpu->floats)
            sum += window[j];
        const gd_real mean = (gd_real)(sum * (double)cpu->floats / (double)length);
        for (size_t row = 0; row < length; row += cpu->width)
            for (size_t j = part; j < cpu->width; j += cpu->floats)
                cpu->fft.in[j] -= mean * cpu->taps[row + j];
    }
}

/* Returns the bins, as pairs of numbers. */
static const gd_real* transform(const gd_xcorr_cpu* cpu, const gd_real* window)
{
    const gd_xcorr_shape* shape = &cpu->shape;
    if (shape->channelized) {
        for (size_t k = 0; cpu->floats == 1 && k < cpu->width; k++)
            cpu->fft.in[2 * k] = window[k];
        return cpu->floats == 1 ? cpu->fft.in : window;
    }
    gd_fold(cpu->taps,
            window,
            (size_t)shape->branch_taps * cpu->width,
            cpu->width,
            cpu->fft.in);
    if (shape->remove_dc)
        remove_dc(cpu, window);
    gd_cpu_fft_forward(&cpu->fft);
    return cpu->fft.out;
}

static const eight_bins* slope_of(gd_xcorr_cpu* cpu, int input, gd_real fraction)
{
    const gd_xcorr_shape* shape = &cpu->shape;
    eight_bins* slope = cpu->slopes + (size_t)input * cpu->eights;
    if (fraction == cpu->fractions[input])
        return slope;
    cpu->fractions[input] = fraction;
    const double complex step = cexp(2.0 * M_PI * I * fraction / shape->channels);
    double complex value = 1.0;
    for (int k = 0; k < shape->bins; k++, value *= step) {
        /* Steps gather rounding, so now and then this starts afresh. */
        if (k % 256 == 0 || signed_bin(shape, k) < signed_bin(shape, k - 1))
            value =
                cexp(2.0 * M_PI * I * fraction * signed_bin(shape, k) / shape->channels);
        slope[k / gd_lanes].re[k % gd_lanes] = (gd_real)creal(value);
        slope[k / gd_lanes].im[k % gd_lanes] = (gd_real)cimag(value);
    }
    return slope;
}

/*
 * Rearranges one frame's bins for the X stage. If `slope` is given, it also multiplies
 * each bin by its slope and by the factor, which corrects the delay and the phase.
 */
GD_WIDEST_VECTORS static void lay_out(const gd_xcorr_cpu* cpu,
                                      const gd_real* bins,
                                      const eight_bins* slope,
                                      double complex factor,
                                      eight_bins* to)
{
    const size_t pitch = (size_t)cpu->shape.inputs * cpu->batch;
    const gd_real re = (gd_real)creal(factor), im = (gd_real)cimag(factor);
    for (size_t e = 0; e < cpu->eights; e++, bins += 2 * gd_lanes) {
        eight_bins v;
        for (int lane = 0; lane < gd_lanes; lane++) {
            v.re[lane] = bins[2 * lane];
            v.im[lane] = bins[2 * lane + 1];
        }
        if (slope) {
            const eight_bins w = { re * slope[e].re - im * slope[e].im,
                                   re * slope[e].im + im * slope[e].re };
            v = (eight_bins){ v.re * w.re - v.im * w.im, v.re * w.im + v.im * w.re };
        }
        to[e * pitch] = v;
    }
}

static void make_spectra(
    gd_xcorr_cpu* cpu, const gd_xcorr_arguments* a, int i, int64_t first, size_t n)
{
    const gd_xcorr_input* input = &a->inputs[i];
    gather(cpu, a, i, first, n + (size_t)cpu->shape.branch_taps - 1);
    for (size_t f = 0; f < n; f++) {
        const int64_t frame = first + (int64_t)f;
        const gd_real* bins = transform(cpu, cpu->rows + f * cpu->width);
        const eight_bins* slope = NULL;
        double complex factor = 1.0;
        if (a->is_corrected) {
            const double angle =
                gd_radians(input->turn + (uint64_t)frame * input->turn_step);
            slope = slope_of(cpu,
                             i,
                             (gd_real)(input->fraction.wide +
                                       (double)frame * input->fraction_step.wide));
            factor = input->scale.wide * cexp(I * angle);
        }
        lay_out(cpu, bins, slope, factor, cpu->spectra + (size_t)i * cpu->batch + f);
    }
}

GD_WIDEST_VECTORS static void add_products(const gd_xcorr_cpu* cpu, size_t n_frames)
{
    const size_t inputs = (size_t)cpu->shape.inputs;
    eight_sums* sums = cpu->sums;
    for (size_t e = 0; e < cpu->eights; e++) {
        const eight_bins* all = cpu->spectra + e * inputs * cpu->batch;
        for (size_t i = 0; i < inputs; i++) {
            for (size_t j = i; j < inputs; j++, sums++) {
                const eight_bins *x = all + i * cpu->batch, *y = all + j * cpu->batch;
                gd_vector rr = { 0 }, ii = rr, ir = rr, ri = rr;
                for (size_t f = 0; f < n_frames; f++) {
                    rr += x[f].re * y[f].re;
                    ii += x[f].im * y[f].im;
                    ir += x[f].im * y[f].re;
                    ri += x[f].re * y[f].im;
                }
                const gd_vector re = rr + ii, im = ir - ri;
                for (int lane = 0; lane < gd_lanes; lane++) {
                    sums->re[lane] += re[lane];
                    sums->im[lane] += im[lane];
                }
            }
        }
    }
}

/* Bin k of a baseline, or the sum over the band. */
static double complex
total(const gd_xcorr_cpu* cpu, const gd_xcorr_arguments* a, int i, int j, int k)
{
    const gd_xcorr_shape* shape = &cpu->shape;
    const int baseline = i * shape->inputs - i * (i + 1) / 2 + j;
    double complex sum = 0.0;
    for (const int end = shape->continuum ? shape->bins : k + 1; k < end; k++) {
        const eight_sums* s = cpu->sums + k / gd_lanes * shape->baselines + baseline;
        const int place = signed_bin(shape, k);
        if (!shape->continuum || (place >= a->band_low && place <= a->band_high))
            sum += s->re[k % gd_lanes] + I * (i == j ? 0.0 : s->im[k % gd_lanes]);
    }
    return sum;
}

/* Returns the end of what it wrote. */
static char*
emit(const gd_xcorr_cpu* cpu, const gd_xcorr_arguments* a, int64_t frames, char* out)
{
    const gd_xcorr_shape* shape = &cpu->shape;
    const int bytes = (int)gpudsp_internal_sample_bytes(shape->output_type);
    const int bins = shape->continuum ? 1 : shape->bins,
              turn = shape->shift ? bins / 2 : 0;
    for (int i = 0; i < shape->inputs; i++) {
        for (int j = i; j < shape->inputs; j++, out += bins * bytes) {
            for (int k = 0; k < bins; k++) {
                const double size = shape->normalize
                                        ? sqrt(creal(total(cpu, a, i, i, k))) *
                                              sqrt(creal(total(cpu, a, j, j, k)))
                                        : (double)frames;
                const double complex v =
                    size == 0.0 ? 0.0 : total(cpu, a, i, j, k) / size;
                cpu->row[2 * ((k + turn) % bins)] = (gd_real)creal(v);
                cpu->row[2 * ((k + turn) % bins) + 1] = (gd_real)cimag(v);
            }
            gd_samples_from_real(
                shape->output_type, cpu->row, (size_t)bins, out, 1, NULL);
        }
    }
    return out;
}

static void sum(const void* arguments)
{
    gd_xcorr_cpu* cpu = ((const sum_job*)arguments)->cpu;
    const gd_xcorr_arguments* a = &((const sum_job*)arguments)->span;
    char* out = a->out;
    int64_t pending = a->pending;
    if (a->n_frames == 0)
        emit(cpu, a, pending, out);
    for (int64_t done = 0; done < a->n_frames;) {
        const int64_t n = GD_MIN(GD_MIN(a->n_frames - done, a->averages - pending),
                                 (int64_t)cpu->batch);
        if (pending == 0)
            memset(cpu->sums,
                   0,
                   cpu->eights * (size_t)cpu->shape.baselines * sizeof *cpu->sums);
        for (int i = 0; i < cpu->shape.inputs; i++)
            make_spectra(cpu, a, i, done, (size_t)n);
        add_products(cpu, (size_t)n);
        done += n;
        pending = (pending + n) % a->averages;
        if (pending == 0)
            out = emit(cpu, a, a->averages, out);
    }
}

gpudsp_status GD_REAL(gd_xcorr_cpu_sum)(gd_xcorr_cpu* cpu, gd_xcorr_arguments* span)
{
    span->out = gd_job_address(cpu->queue, span->out);
    span->rings = gd_job_address(cpu->queue, span->rings);
    for (int i = 0; i < cpu->shape.inputs; i++)
        span->inputs[i].in = gd_job_address(cpu->queue, span->inputs[i].in);
    const sum_job job = { cpu, *span };
    return cpu->queue->backend->run(cpu->queue, sum, &job, sizeof job);
}

gpudsp_status GD_REAL(gd_xcorr_cpu_keep)(gd_xcorr_cpu* cpu, gd_xcorr_keep_arguments* a)
{
    const size_t bytes = gpudsp_internal_sample_bytes(cpu->shape.type),
                 size = (size_t)a->ring_samples;
    for (size_t i = 0; i < (size_t)cpu->shape.inputs; i++) {
        const size_t to = (size_t)a->inputs[i].to, count = (size_t)a->inputs[i].count;
        if (count == 0)
            continue;
        const size_t straight = GD_MIN(count, size - to);
        const char* from = a->inputs[i].from;
        char* ring = (char*)a->rings + i * size * bytes;
        GD_TRY(
            gpudsp_internal_copy(cpu->queue, ring + to * bytes, from, straight * bytes));
        GD_TRY(gpudsp_internal_copy(
            cpu->queue, ring, from + straight * bytes, (count - straight) * bytes));
    }
    return GPUDSP_OK;
}

gpudsp_status GD_REAL(gd_xcorr_cpu_create)(gd_pool* pool,
                                           const gd_xcorr_shape* shape,
                                           gd_reals reversed_taps,
                                           gd_xcorr_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_xcorr_cpu* cpu = *made;
    const size_t inputs = (size_t)shape->inputs, taps = (size_t)shape->branch_taps;
    cpu->queue = pool->queue;
    cpu->shape = *shape;
    cpu->floats = gd_sample_floats(shape->type);
    cpu->width = (size_t)shape->channels * cpu->floats;
    cpu->eights = (size_t)GD_DIVIDE_UP(shape->bins, gd_lanes);
    cpu->batch = GD_MAX(GD_MIN(((size_t)1 << 19) / (cpu->eights * inputs), 16), 1);

    GD_POOL_NEW(pool, cpu->taps, taps * cpu->width);
    for (size_t i = 0; i < taps * cpu->width; i++)
        cpu->taps[i] = (gd_real)gd_real_at(reversed_taps, i / cpu->floats);
    GD_POOL_NEW(pool, cpu->rows, (cpu->batch + taps - 1) * cpu->width + 2 * gd_lanes);
    GD_POOL_NEW(pool, cpu->row, 2 * (size_t)shape->bins);
    GD_POOL_NEW(pool, cpu->slopes, inputs * cpu->eights);
    GD_POOL_NEW(pool, cpu->fractions, inputs);
    for (size_t i = 0; i < inputs; i++)
        cpu->fractions[i] = NAN;
    GD_POOL_NEW(pool, cpu->spectra, cpu->eights * inputs * cpu->batch);
    GD_POOL_NEW(pool, cpu->sums, cpu->eights * (size_t)shape->baselines);
    return gd_cpu_fft_create(pool, shape->channels, 1, shape->one_sided, &cpu->fft);
}
