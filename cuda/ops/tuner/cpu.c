/* The steps of arguments.h on the CPU, one window at a time. */
#include "base/integers.h"
#include "base/samples.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "ops/tuner/bank.h"

#include <complex.h>
#include <string.h>

/* Where a frame lies on the grid, and its taps, once for I and once for Q. */
typedef struct {
    int first_point;
    float taps[2 * gd_kaiser_taps];
} stencil;

struct gd_bank_cpu {
    gd_streams streams;
    gd_cpu_fft zoom, zoomed, spectrum, grid;
    stencil stencils[gd_slice_frames];
};

typedef struct {
    gd_bank_arguments a;
    gd_bank_cpu* cpu;
} job;

/* C's own product also mends infinities, which makes it several times slower. */
#define TIMES(a, b)                                                          \
    __builtin_complex(__real__(a) * __real__(b) - __imag__(a) * __imag__(b), \
                      __real__(a) * __imag__(b) + __imag__(a) * __real__(b))

static double complex phasor(double turns) { return cexp(2 * M_PI * I * turns); }

static void transform_input(
    const job* j, unsigned index, int64_t first, int count, const gd_cpu_fft* fft)
{
    gd_input_gather(&j->cpu->streams,
                    &j->a.input,
                    j->a.first_stream + index,
                    j->a.origin + first,
                    count,
                    fft->in);
    for (size_t i = (size_t)count;
         gd_sample_floats(j->cpu->streams.type) == 1 && i-- > 0;)
        ((float complex*)fft->in)[i] = fft->in[i];
    gd_cpu_fft_forward(fft);
}

static float complex* zoomed_stream(const gd_bank_arguments* a, int member)
{
    return (float complex*)a->zoomed +
           (size_t)member * a->zoom_steps * (size_t)(a->shape.zoom_bins - gd_kaiser_taps);
}

/* to[i] += weights[i] bins[first - i], for the bins of a transform of that size. */
GD_WIDEST_VECTORS
static void add_backwards(float complex* to,
                          const float* weights,
                          int count,
                          const gd_cpu_fft* fft,
                          int size,
                          int first)
{
    for (int i = 0; i < count;) {
        const int from = (first - i) & (size - 1), end = GD_MIN(count, i + from + 1);
        const float complex* bin = (const float complex*)fft->out + from;
        for (; i + 4 <= end; i += 4, bin -= 4) {
            const gd_vector v = *(const gd_vector*)(bin - 3);
            const float* w = weights + i;
            *(gd_vector*)(to + i) +=
                (gd_vector){ w[0], w[0], w[1], w[1], w[2], w[2], w[3], w[3] } *
                (gd_vector){ v[6], v[7], v[4], v[5], v[2], v[3], v[0], v[1] };
        }
        for (; i < end; i++)
            to[i] += weights[i] * *bin--;
    }
}

static void zoom(const job* j, unsigned index)
{
    const gd_bank_arguments* a = &j->a;
    const int n = a->shape.zoom_bins, skips = gd_kaiser_taps / 2;
    const float complex* points = (float complex*)j->cpu->zoomed.out;
    float inwards[gd_most_zoom_bins];
    for (int i = 0; i < n; i++)
        inwards[i] = a->zoom_gains[n - i];
    float complex* folded = (float complex*)j->cpu->zoomed.in;
    for (int step = 0; step < (int)a->zoom_steps; step++) {
        const int first = step * (n - gd_kaiser_taps) - skips;
        transform_input(
            j, index, (int64_t)first * (gd_zoom_size / n), gd_zoom_size, &j->cpu->zoom);
        for (int member = 0; member < a->shape.tuners; member++) {
            const int centre = a->aims[member].zoom_bin;
            memset(folded, 0, sizeof *folded * (size_t)n);
            add_backwards(folded, a->zoom_gains, n, &j->cpu->zoom, gd_zoom_size, centre);
            add_backwards(folded, inwards, n, &j->cpu->zoom, gd_zoom_size, centre + n);
            gd_cpu_fft_forward(&j->cpu->zoomed);
            const float complex turn =
                (float complex)phasor(-(double)((int64_t)centre * first % n) / n);
            float complex* to = zoomed_stream(a, member);
            for (int i = skips; i < n - skips; i++)
                to[first + i] = TIMES(points[i], turn);
        }
    }
}

static void make_grid(const job* j, const gd_aim* aim, const float* weights)
{
    const int n = j->a.shape.grid, size = j->a.shape.spectrum;
    const gd_cpu_fft* bins = &j->cpu->spectrum;
    float complex* points = (float complex*)j->cpu->grid.in;
    memset(points, 0, sizeof *points * (size_t)n);
    add_backwards(points, weights, aim->below + 1, bins, size, aim->bin);
    if (aim->above > 0)
        add_backwards(points + n - aim->above,
                      weights + n - aim->above,
                      aim->above,
                      bins,
                      size,
                      aim->bin + aim->above);
    gd_cpu_fft_forward(&j->cpu->grid);
}

/* `sample` is the first frame's place in the window. */
static void make_stencils(const job* j, double sample, int count)
{
    const gd_bank_shape* b = &j->a.shape;
    const double points_per_sample = ldexp(b->grid, -b->size_bits);
    for (int i = 0; i < count; i++) {
        const double place = (sample + i * b->frame_samples) * points_per_sample;
        stencil* s = &j->cpu->stencils[i];
        float taps[gd_kaiser_taps];
        gd_interpolator(&j->a, (float)(place - (int)place - 0.5), taps);
        s->first_point = (int)place - 3;
        for (int t = 0; t < 2 * gd_kaiser_taps; t++)
            s->taps[t] = taps[t / 2];
    }
}

GD_WIDEST_VECTORS
static void make_frames(const job* j,
                        const gd_aim* aim,
                        int start,
                        double sample,
                        int count,
                        float complex* out)
{
    const gd_bank_arguments* a = &j->a;
    const double slope = -ldexp(aim->offset, -a->shape.size_bits);
    double complex turn = phasor(aim->turns + 0.5 * aim->offset + slope * sample);
    const double complex step = phasor(slope * a->shape.frame_samples);
    for (int i = 0; i < count; i++, turn = TIMES(turn, step)) {
        const stencil* s = &j->cpu->stencils[i];
        const gd_vector *points = (const gd_vector*)(j->cpu->grid.out +
                                                     2 * (ptrdiff_t)s->first_point),
                        *taps = (const gd_vector*)s->taps;
        const gd_vector v = points[0] * taps[0] + points[1] * taps[1];
        const float complex sum = __builtin_complex((v[0] + v[4]) + (v[2] + v[6]),
                                                    (v[1] + v[5]) + (v[3] + v[7]));
        float complex rotation = (float complex)turn;
        if (a->oscillators.rows)
            rotation *= (float complex)phasor(
                gd_doppler_turns(a, aim, start, sample + i * a->shape.frame_samples));
        out[i * a->frame_pitch] = TIMES(sum, rotation);
    }
}

static void run_window(const job* j, unsigned index, unsigned window)
{
    const gd_bank_arguments* a = &j->a;
    const gd_bank_shape* b = &a->shape;
    const int start = gd_window_start(a, window);
    const int64_t before = (int64_t)window * b->hop,
                  frames = GD_MIN(a->n_frames - before, b->hop);
    const double first_sample = gd_first_frame_time(a, window) - start;
    float complex* out =
        (float complex*)a->out + index * a->stream_pitch + before * a->frame_pitch;
    if (!b->zoom_bins)
        transform_input(j, index, start, b->spectrum, &j->cpu->spectrum);
    for (int member = 0; member < b->tuners; member++) {
        const gd_aim* aim = a->aims + (size_t)window * (size_t)b->tuners + member;
        if (b->zoom_bins) {
            memcpy(j->cpu->spectrum.in,
                   zoomed_stream(a, member) + start / (gd_zoom_size / b->zoom_bins),
                   sizeof *out * (size_t)b->spectrum);
            gd_cpu_fft_forward(&j->cpu->spectrum);
        }
        make_grid(j, aim, gd_weights_of(a, window, member));
        for (int64_t done = 0; done < frames; done += gd_slice_frames) {
            const int count = (int)GD_MIN(frames - done, gd_slice_frames);
            const double sample = first_sample + (double)done * b->frame_samples;
            if (member == 0 || frames > gd_slice_frames)
                make_stencils(j, sample, count);
            make_frames(
                j, aim, start, sample, count, out + done * a->frame_pitch + aim->tuner);
        }
    }
}

static void run_piece(const void* arguments)
{
    const job* j = arguments;
    const gd_bank_arguments* a = &j->a;
    gd_aim* aim = a->aims;
    for (unsigned window = 0; window < a->n_windows; window++)
        for (int member = 0; member < a->shape.tuners; member++, aim++) {
            *aim = gd_take_aim(a, window, member);
            for (int point = 0; window < a->n_weighed && point < a->shape.grid; point++)
                gd_weights_of(a, window, member)[point] =
                    gd_weight(a, aim, member, point);
        }
    for (unsigned index = 0; index < a->n_streams; index++) {
        if (a->shape.zoom_bins)
            zoom(j, index);
        for (unsigned window = 0; window < a->n_windows; window++)
            run_window(j, index, window);
    }
}

gpudsp_status gd_bank_cpu_open(gd_pool* pool, gd_bank* bank)
{
    gd_bank_arguments* a = &bank->fixed;
    GD_POOL_NEW(pool, bank->cpu, 1);
    gd_bank_cpu* cpu = bank->cpu;
    cpu->streams = bank->whole->streams;
    a->responses = gd_job_address(bank->queue, a->responses);
    a->grid_gains = gd_job_address(bank->queue, a->grid_gains);
    a->zoom_gains = gd_job_address(bank->queue, a->zoom_gains);
    a->lift = gd_job_address(bank->queue, a->lift);
    a->aims = gd_job_address(bank->queue, a->aims);
    a->weights = gd_job_address(bank->queue, a->weights);
    a->zoomed = gd_job_address(bank->queue, a->zoomed);
    if (a->shape.zoom_bins) {
        GD_TRY(gd_cpu_fft_create(pool, gd_zoom_size, 1, false, &cpu->zoom));
        GD_TRY(gd_cpu_fft_create(pool, a->shape.zoom_bins, 1, false, &cpu->zoomed));
    }
    GD_TRY(gd_cpu_fft_create(pool, a->shape.spectrum, 1, false, &cpu->spectrum));
    return gd_cpu_fft_create(pool, a->shape.grid, 1, false, &cpu->grid);
}

gpudsp_status gd_bank_cpu_piece(const gd_bank* bank, const gd_bank_arguments* piece)
{
    const job j = { *piece, bank->cpu };
    return bank->queue->backend->run(bank->queue, run_piece, &j, sizeof j);
}

static void keep_history(const void* arguments)
{
    const job* j = arguments;
    gd_input_move_history(&j->cpu->streams, &j->a.input);
}

gpudsp_status gd_bank_cpu_keep_history(const gd_bank* bank, const gd_input* input)
{
    const job j = { .a.input = *input, .cpu = bank->cpu };
    return bank->queue->backend->run(bank->queue, keep_history, &j, sizeof j);
}
