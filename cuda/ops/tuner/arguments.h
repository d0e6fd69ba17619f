/*
 * What the tuner's kernels and its CPU path are given, and the arithmetic that they
 * share. Both C and NVRTC compile this.
 *
 * The designed filter runs by fast convolution. The input is cut into overlapping
 * windows, each of which gives `hop` frames:
 *
 *   1. Zoom, if the tuners are few and narrow. A short FFT cuts a wider band out round
 *      each tuner, and decimates it. Its filter only has to keep aliases off the tuner.
 *   2. Transform the window, of the input or of each zoomed stream.
 *   3. For each tuner, weigh its few bins by its response, and transform them back onto a
 *      grid of about 1.7 points a frame.
 *   4. Interpolate the grid at each frame's exact time, and take off the part of the
 *      oscillator that is less than a bin.
 *
 * The filters of steps 1 and 4 are Kaiser windows, which droop. Step 3 undoes that.
 */
#ifndef GD_TUNER_ARGUMENTS_H
#define GD_TUNER_ARGUMENTS_H

#include "stream/arguments.h"

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

enum {
    gd_tuner_threads = 256,
    gd_mixer_tuners = 8, /* that one thread mixes a sample for */
    gd_zoom_bits = 12,
    gd_zoom_size = 1 << gd_zoom_bits,
    gd_kaiser_taps = 8,     /* of both windows, at the grid's rate or the zoomed one */
    gd_slice_frames = 2048, /* a window that gives more is interpolated in slices */
    gd_mask_bins = 8        /* for each bit of `wanted` */
};

/* The phase at sample n is turn + n step, in 2^-64 turns, plus the Doppler table's. */
typedef struct {
    unsigned long long turn, step;
    unsigned long long first_turn; /* stands for `turn` when the stream starts anew */
    int is_on;
} gd_oscillator;

typedef struct {
    double hz, turns; /* turns is the integral of hz since the first row, modulo 1 */
} gd_doppler_cell;

typedef struct {
    const gd_oscillator* each;
    unsigned long long position; /* of the call's first sample in the stream */
    int use_first_turn;

    const double* times_s;        /* since the Doppler table's first row */
    const gd_doppler_cell* cells; /* [rows][columns] */
    int rows, columns;
    double time_s, sample_s; /* of the call's first sample, and from one to the next */
} gd_oscillators;

static inline unsigned long long gd_wrapped(double turns)
{
    return 2 * (unsigned long long)(long long)((turns - floor(turns + 0.5)) * 0x1p63);
}

static inline float gd_turns_as_float(unsigned long long turns)
{
    return (float)(int)(turns >> 32) * 0x1p-32f;
}

/* At a sample of the call. This leaves the Doppler table out. */
static inline unsigned long long
gd_steady_phase(const gd_oscillators* o, int tuner, long long sample)
{
    const gd_oscillator* own = o->each + tuner;
    return (o->use_first_turn ? own->first_turn : own->turn) +
           own->step * (o->position + (unsigned long long)sample);
}

static inline gd_doppler_cell
gd_doppler_at(const gd_oscillators* o, int tuner, double sample)
{
    gd_doppler_cell found = { 0.0, 0.0 };
    if (o->rows == 0)
        return found;
    const double time_s = o->time_s + sample * o->sample_s;
    int row = 0;
    for (int end = o->rows; end - row > 1;) {
        const int middle = (row + end) / 2;
        if (o->times_s[middle] <= time_s)
            row = middle;
        else
            end = middle;
    }
    const gd_doppler_cell* cell =
        o->cells + (long long)row * o->columns + (o->columns > 1 ? tuner : 0);
    const double since_s = time_s - o->times_s[row];
    found.hz = cell->hz;
    if (since_s > 0 && row + 1 < o->rows)
        found.hz += (cell[o->columns].hz - cell->hz) * since_s /
                    (o->times_s[row + 1] - o->times_s[row]);
    found.turns = cell->turns + 0.5 * (cell->hz + found.hz) * since_s;
    return found;
}

/* For given taps: a piece of a call is mixed, filtered, and then arranged as frames. */
typedef struct {
    gd_input input;
    gd_oscillators oscillators;
    void* rows; /* [stream][tuner][count], to mix into or to arrange */
    void* out;
    long long first, frame_pitch, stream_pitch;
    unsigned count, tuners;
} gd_mixer_arguments;

/* The gain at f bins from a tuner is erfc((|f| - cutoff) sharpness) / 2, out to `edge`.
 */
typedef struct {
    int tuner;
    float cutoff, sharpness, edge;
} gd_response;

/* Where one tuner lies in one window. */
typedef struct {
    int tuner;
    int zoom_bin;     /* the centre of its zoomed stream */
    int bin;          /* the nearest to its frequency */
    int below, above; /* the bins that it reads on either side of that; -1 if it is off */
    float offset;     /* from that bin to its frequency, in bins */
    float turns;      /* its frames' rotation, in the middle of the window */
    double shift; /* the part of its frequency that is Doppler's, in cycles a sample */
} gd_aim;

/* Tuners of like widths form a bank, and share windows of one size. */
typedef struct {
    int tuners;
    int size_bits; /* a window has 2^size_bits input samples */
    int reach;     /* input samples that a frame depends on, either side */
    int alignment; /* windows start a multiple of this from the origin */
    int hop;       /* frames from each window */
    int zoom_bins; /* of gd_zoom_size, for each tuner; 0 for no zoom */
    int spectrum;  /* points of step 2 */
    int grid;      /* points of step 3 */
    double frame_samples;
} gd_bank_shape;

/* A piece of a call, for one bank. */
typedef struct {
    gd_input input;
    gd_oscillators oscillators;
    gd_bank_shape shape;
    long long origin;  /* the sample of the call at which the first window starts */
    double first_time; /* of the first frame, in samples from there */
    long long n_frames;
    unsigned first_stream, n_streams, n_windows;
    unsigned n_weighed;  /* windows whose weights must be made anew */
    unsigned zoom_steps; /* short FFTs of each stream */
    void* out;           /* at the first frame of the first stream */
    long long frame_pitch, stream_pitch;

    const gd_response* responses;
    const float* grid_gains; /* [grid], which undo the interpolator's droop */
    const float* zoom_gains; /* [zoom_bins + 1], from the centre outwards */
    const float* lift;       /* [spectrum / 2 + 1], which undoes the zoom's droop */
    /* The bins that any tuner reads, or NULL for all. With P = spectrum / the last radix,
     * bin k has bit k / P of word k % P / gd_mask_bins. */
    const unsigned* wanted;
    const void *zoom_twiddles, *zoomed_twiddles, *column_twiddles, *join_twiddles,
        *row_twiddles, *grid_twiddles;
    float polynomials[gd_kaiser_taps / 2][8]; /* the first taps, against the fraction */

    gd_aim* aims;   /* [window][tuner] */
    float* weights; /* [window][tuner][grid] */
    void* zoomed;   /* [stream][tuner][zoom_steps (zoom_bins - gd_kaiser_taps)] */
    void* tables;   /* as spectra, halfway through a transform of two passes */
    void* spectra; /* [stream][tuner, if zoomed][window][spectrum], from the lowest bin */
} gd_bank_arguments;

/* These two count samples from the origin. */
static inline double gd_first_frame_time(const gd_bank_arguments* a, unsigned window)
{
    return fma((double)window * a->shape.hop, a->shape.frame_samples, a->first_time);
}

static inline int gd_window_start(const gd_bank_arguments* a, unsigned window)
{
    return ((int)gd_first_frame_time(a, window) - a->shape.reach) & -a->shape.alignment;
}

static inline gd_aim gd_take_aim(const gd_bank_arguments* a, unsigned window, int member)
{
    typedef unsigned long long fixed;
    const gd_oscillators* o = &a->oscillators;
    const int start = gd_window_start(a, window), bits = a->shape.size_bits;
    const int tuner = a->responses[member].tuner;
    gd_aim aim = { tuner, 0, 0, -1, -1, 0.0f, 0.0f, 0.0 };
    const double middle = (double)a->origin + gd_first_frame_time(a, window) +
                          0.5 * (a->shape.hop - 1) * a->shape.frame_samples;
    aim.shift = gd_doppler_at(o, tuner, middle).hz * o->sample_s;

    /* Each stage takes the nearest of its bins off the frequency. */
    fixed rest = o->each[tuner].step + gd_wrapped(aim.shift);
    const int zoom_shift = 64 - gd_zoom_bits;
    if (a->shape.zoom_bins)
        aim.zoom_bin = (int)((rest + ((fixed)1 << (zoom_shift - 1))) >> zoom_shift);
    const fixed zoom_step = (fixed)aim.zoom_bin << zoom_shift;
    rest -= zoom_step;
    aim.bin = (int)((long long)(rest + ((fixed)1 << (63 - bits))) >> (64 - bits));
    rest <<= bits;
    aim.offset = gd_turns_as_float(rest);
    aim.turns =
        gd_turns_as_float(zoom_step * (fixed)start - (fixed)((long long)rest / 2) -
                          gd_steady_phase(o, tuner, a->origin + start));
    if (o->each[tuner].is_on) {
        aim.below = (int)(a->responses[member].edge - aim.offset);
        aim.above = (int)(a->responses[member].edge + aim.offset);
    }
    return aim;
}

/* The grid takes its bins backwards, so that a forward transform inverts them. */
static inline float
gd_weight(const gd_bank_arguments* a, const gd_aim* aim, int member, int point)
{
    const int step = (2 * point < a->shape.grid ? 0 : a->shape.grid) - point;
    if (step < -aim->below || step > aim->above)
        return 0.0f;
    const gd_response* r = a->responses + member;
    const float beyond = (fabsf((float)step - aim->offset) - r->cutoff) * r->sharpness;
    const float weight = 0.5f * erfcf(beyond) * a->grid_gains[point];
    const int bin = aim->bin + step;
    return a->lift ? weight * a->lift[bin < 0 ? -bin : bin] : weight;
}

/* Without a Doppler table, every window has the same weights. */
static inline float*
gd_weights_of(const gd_bank_arguments* a, unsigned window, int member)
{
    const long long before =
        a->oscillators.rows ? (long long)window * a->shape.tuners : 0;
    return a->weights + (before + member) * a->shape.grid;
}

/* The turns that a Doppler table adds to a frame's rotation, `sample`s into the window.
 */
static inline float
gd_doppler_turns(const gd_bank_arguments* a, const gd_aim* aim, int start, double sample)
{
    const double in_call = (double)(a->origin + start) + sample;
    const double turns =
        aim->shift * sample - gd_doppler_at(&a->oscillators, aim->tuner, in_call).turns;
    return (float)(turns - floor(turns + 0.5));
}

/* For the grid's points -3 to 4, to interpolate at 0.5 + fraction. */
static inline void
gd_interpolator(const gd_bank_arguments* a, float fraction, float* taps)
{
    const float square = fraction * fraction;
    for (int i = 0; i < gd_kaiser_taps / 2; i++) {
        const float* c = a->polynomials[i];
        const float even = ((c[6] * square + c[4]) * square + c[2]) * square + c[0];
        const float odd = ((c[7] * square + c[5]) * square + c[3]) * square + c[1];
        taps[i] = even + fraction * odd;
        taps[gd_kaiser_taps - 1 - i] = even - fraction * odd;
    }
}

#endif
