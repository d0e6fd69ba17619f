/* The steps of arguments.h on the CPU, one window at a time. */
#include "base/integers.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "ops/tuner/bank.h"
#include "ops/tuner/points.h"

#include <string.h>

/* Where a frame lies on the grid, and its taps, once for I and once for Q. */
typedef struct {
    int first_point;
    gd_real from_middle;
    gd_real taps[2 * gd_kaiser_taps];
} stencil;

struct gd_bank_cpu {
    const gd_tuner_shape* whole;
    gd_cpu_fft zoom, zoomed, spectrum, grid;
    stencil stencils[gd_slice_frames];
    point frames[gd_slice_frames]; /* for an output of another type */
};

typedef struct {
    gd_bank_arguments a;
    gd_bank_cpu* cpu;
} job;

static double complex phasor(double turns) { return cexp(2 * M_PI * I * turns); }

static void transform_input(
    const job* j, unsigned index, int64_t first, int count, const gd_cpu_fft* fft)
{
    gd_input_gather(&j->cpu->whole->streams,
                    &j->a.input,
                    j->a.first_stream + index,
                    j->a.origin + first,
                    count,
                    fft->in);
    for (size_t i = (size_t)count;
         gd_sample_floats(j->cpu->whole->streams.type) == 1 && i-- > 0;)
        ((point*)fft->in)[i] = fft->in[i];
    gd_cpu_fft_forward(fft);
}

static point* zoomed_stream(const gd_bank_arguments* a, int member)
{
    return (point*)a->zoomed +
           (size_t)member * a->zoom_steps * (size_t)(a->shape.zoom_bins - gd_kaiser_taps);
}

/* to[i] += weights[i] bins[first - i], for the bins of a transform of that size. */
GD_WIDEST_VECTORS
static void add_backwards(point* to,
                          const gd_real* weights,
                          int count,
                          const gd_cpu_fft* fft,
                          int size,
                          int first)
{
    for (int i = 0; i < count;) {
        const int from = (first - i) & (size - 1), end = GD_MIN(count, i + from + 1);
        const point* bin = (const point*)fft->out + from;
        for (; i + 4 <= end; i += 4, bin -= 4) {
            const gd_vector v = *(const gd_vector*)(bin - 3);
            const gd_real* w = weights + i;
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
    const point* points = (point*)j->cpu->zoomed.out;
    gd_real inwards[gd_zoom_size / gd_least_zoom];
    for (int i = 0; i < n; i++)
        inwards[i] = a->zoom_gains[n - i];
    point* folded = (point*)j->cpu->zoomed.in;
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
            const point turn = (point)phasor(-(double)((int64_t)centre * first % n) / n);
            point* to = zoomed_stream(a, member);
            for (int i = skips; i < n - skips; i++)
                to[first + i] = TIMES(points[i], turn);
        }
    }
}

static void make_grid(const job* j, const gd_aim* aim, const gd_real* weights)
{
    const int n = j->a.shape.grid, size = j->a.shape.spectrum;
    const gd_cpu_fft* bins = &j->cpu->spectrum;
    point* points = (point*)j->cpu->grid.in;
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

static void make_stencils(const job* j, unsigned window, unsigned first, int count)
{
    const int start = gd_window_start(&j->a, window);
    for (int i = 0; i < count; i++) {
        const gd_frame_place place =
            gd_exact_place(&j->a, window, start, first + (unsigned)i);
        stencil* s = &j->cpu->stencils[i];
        gd_real taps[gd_kaiser_taps];
        gd_interpolator(&j->a, place.fraction, taps);
        s->first_point = place.point + 1 - gd_kaiser_taps / 2;
        s->from_middle = place.from_middle;
        for (int t = 0; t < 2 * gd_kaiser_taps; t++)
            s->taps[t] = taps[t / 2];
    }
}

/* `sample` is the first frame's place in the window. */
GD_WIDEST_VECTORS
static void make_frames(const job* j,
                        const gd_aim* aim,
                        int start,
                        double sample,
                        int count,
                        point* out,
                        long long pitch)
{
    const gd_bank_arguments* a = &j->a;
    const double slope = -ldexp((double)aim->offset, -a->shape.size_bits);
    double complex turn = phasor(aim->turns + 0.5 * aim->offset + slope * sample);
    const double complex step = phasor(slope * a->shape.frame_samples);
    for (int i = 0; i < count; i++, turn = TIMES(turn, step)) {
        const stencil* s = &j->cpu->stencils[i];
        if (gd_real_is_double && i % gd_most_steps == 0)
            turn = phasor(aim->turns - aim->offset * s->from_middle);
        const gd_vector *points = (const gd_vector*)(j->cpu->grid.out +
                                                     2 * (ptrdiff_t)s->first_point),
                        *taps = (const gd_vector*)s->taps;
        gd_vector v = points[0] * taps[0] + points[1] * taps[1];
        for (int k = 2; k < 2 * gd_kaiser_taps / gd_lanes; k++)
            v += points[k] * taps[k];
        const point sum = __builtin_complex((v[0] + v[4]) + (v[2] + v[6]),
                                            (v[1] + v[5]) + (v[3] + v[7]));
        point rotation = (point)turn;
        if (a->oscillators.rows)
            rotation *= (point)phasor(
                gd_doppler_turns(a, aim, start, sample + i * a->shape.frame_samples));
        out[i * pitch] = TIMES(sum, rotation);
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
    const gd_tuner_shape* whole = j->cpu->whole;
    if (!b->zoom_bins)
        transform_input(j, index, start, b->spectrum, &j->cpu->spectrum);
    for (int member = 0; member < b->tuners; member++) {
        const gd_aim* aim = a->aims + (size_t)window * (size_t)b->tuners + member;
        if (b->zoom_bins) {
            memcpy(j->cpu->spectrum.in,
                   zoomed_stream(a, member) + start / (gd_zoom_size / b->zoom_bins),
                   sizeof(point) * (size_t)b->spectrum);
            gd_cpu_fft_forward(&j->cpu->spectrum);
        }
        make_grid(j, aim, gd_weights_of(a, window, member));
        for (int64_t done = 0; done < frames; done += gd_slice_frames) {
            const int count = (int)GD_MIN(frames - done, gd_slice_frames);
            const double sample = first_sample + (double)done * b->frame_samples;
            if (member == 0 || frames > gd_slice_frames)
                make_stencils(j, window, (unsigned)done, count);
            void* to = gd_outputs_on(whole,
                                     a->out,
                                     index * a->stream_pitch +
                                         (before + done) * a->frame_pitch + aim->tuner);
            if (whole->output_type == gd_working_type(true, gd_real_is_double)) {
                make_frames(j, aim, start, sample, count, to, a->frame_pitch);
                continue;
            }
            make_frames(j, aim, start, sample, count, j->cpu->frames, 1);
            gd_samples_from_real(whole->output_type,
                                 (const gd_real*)j->cpu->frames,
                                 (size_t)count,
                                 to,
                                 (size_t)a->frame_pitch,
                                 a->clipped);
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
            for (int at = 0; window < a->n_weighed && at < a->shape.grid; at++)
                gd_weights_of(a, window, member)[at] = gd_weight(a, aim, member, at);
        }
    for (unsigned index = 0; index < a->n_streams; index++) {
        if (a->shape.zoom_bins)
            zoom(j, index);
        for (unsigned window = 0; window < a->n_windows; window++)
            run_window(j, index, window);
    }
}

gpudsp_status GD_REAL(gd_bank_cpu_open)(gd_pool* pool, gd_bank* bank)
{
    gd_bank_arguments* a = &bank->fixed;
    GD_POOL_NEW(pool, bank->cpu, 1);
    gd_bank_cpu* cpu = bank->cpu;
    cpu->whole = bank->whole;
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

gpudsp_status GD_REAL(gd_bank_cpu_piece)(const gd_bank* bank,
                                         const gd_bank_arguments* piece)
{
    const job j = { *piece, bank->cpu };
    return bank->queue->backend->run(bank->queue, run_piece, &j, sizeof j);
}

static void keep_history(const void* arguments)
{
    const job* j = arguments;
    gd_input_move_history(&j->cpu->whole->streams, &j->a.input);
}

gpudsp_status GD_REAL(gd_bank_cpu_keep_history)(const gd_bank* bank,
                                                const gd_input* input)
{
    const job j = { .a.input = *input, .cpu = bank->cpu };
    return bank->queue->backend->run(bank->queue, keep_history, &j, sizeof j);
}
