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
 * The filters of steps 1 and 4 are Kaiser windows, which droop. Step 3 undoes that. In
 * double they are twice as long, and the grid is finer.
 */
#ifndef GD_TUNER_ARGUMENTS_H
#define GD_TUNER_ARGUMENTS_H

#include "stream/arguments.h"

#ifndef __CUDACC_RTC__
#include <tgmath.h>
#endif

enum {
    gd_tuner_threads = 256,
    gd_mixer_tuners = 8,    /* that one thread mixes a sample for */
    gd_slice_frames = 2048, /* a window that gives more is interpolated in slices */
    gd_mask_bins = 8        /* for each bit of `wanted` */
};

/* Of both windows, at the grid's rate or the zoomed one. */
#define GD_KAISER_TAPS(in_double) ((in_double) ? 16 : 8)
/* The zoom's FFT takes 32 KiB. */
#define GD_ZOOM_BITS(in_double) ((in_double) ? 11 : 12)

/* These are only for code that is compiled in each precision. */
enum {
    gd_real_is_double = sizeof(gd_real) == 8,
    gd_kaiser_taps = GD_KAISER_TAPS(gd_real_is_double),
    gd_zoom_bits = GD_ZOOM_BITS(gd_real_is_double),
    gd_zoom_size = 1 << gd_zoom_bits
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

static inline gd_real gd_turns_as_real(unsigned long long turns)
{
    if (gd_real_is_double)
        return (gd_real)(long long)turns * (gd_real)0x1p-64;
    return (gd_real)(int)(turns >> 32) * (gd_real)0x1p-32;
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
    unsigned long long* clipped;
    long long first, frame_pitch, stream_pitch;
    unsigned count, tuners;
} gd_mixer_arguments;

/* The gain at f bins from a tuner is erfc((|f| - cutoff) sharpness) / 2, out to `edge`.
 */
typedef struct {
    int tuner;
    gd_real cutoff, sharpness, edge;
} gd_response;

/* Where one tuner lies in one window. */
typedef struct {
    int tuner;
    int zoom_bin;     /* the centre of its zoomed stream */
    int bin;          /* the nearest to its frequency */
    int below, above; /* the bins that it reads on either side of that; -1 if it is off */
    gd_real offset;   /* from that bin to its frequency, in bins */
    gd_real turns;    /* its frames' rotation, in the middle of the window */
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
    bool in_double;
    double frame_samples;
} gd_bank_shape;

/* In samples. The fraction is in 2^-64. */
typedef struct {
    unsigned long long whole, fraction;
} gd_exact_time;

/* A piece of a call, for one bank. */
typedef struct {
    gd_input input;
    gd_oscillators oscillators;
    gd_bank_shape shape;
    long long origin;  /* the sample of the call at which the first window starts */
    double first_time; /* of the first frame, in samples from there */
    gd_exact_time exact_first_time, exact_frame_samples;
    long long n_frames;
    unsigned first_stream, n_streams, n_windows;
    unsigned n_weighed;  /* windows whose weights must be made anew */
    unsigned zoom_steps; /* short FFTs of each stream */
    void* out;           /* at the first frame of the first stream */
    long long frame_pitch, stream_pitch;
    unsigned long long* clipped;

    const gd_response* responses;
    const gd_real* grid_gains; /* [grid], which undo the interpolator's droop */
    const gd_real* zoom_gains; /* [zoom_bins + 1], from the centre outwards */
    const gd_real* lift;       /* [spectrum / 2 + 1], which undoes the zoom's droop */
    /* The bins that any tuner reads, or NULL for all. With P = spectrum / the last radix,
     * bin k has bit k / P of word k % P / gd_mask_bins. */
    const unsigned* wanted;
    const void *zoom_twiddles, *zoomed_twiddles, *column_twiddles, *join_twiddles,
        *row_twiddles, *grid_twiddles;

    gd_aim* aims;     /* [window][tuner] */
    gd_real* weights; /* [window][tuner][grid] */
    void* zoomed;     /* [stream][tuner][zoom_steps (zoom_bins - gd_kaiser_taps)] */
    void* tables;     /* as spectra, halfway through a transform of two passes */
    void* spectra; /* [stream][tuner, if zoomed][window][spectrum], from the lowest bin */

    /* This comes last, so that a kernel in float is not sent the room. */
    union {
        /* The first taps, against the fraction. */
        gd_real polynomials[gd_kaiser_taps / 2][gd_kaiser_taps];
#ifndef __CUDACC_RTC__
        double room_for_polynomials[GD_KAISER_TAPS(true) / 2][GD_KAISER_TAPS(true)];
#endif
    };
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

/* The top half of a product. */
static inline unsigned long long gd_high_product(unsigned long long a,
                                                 unsigned long long b)
{
#ifdef __CUDACC_RTC__
    return __umul64hi(a, b);
#else
    return (unsigned long long)(__extension__(unsigned __int128) a * b >> 64);
#endif
}

/* Where a frame lies. */
typedef struct {
    int point;           /* the last of the grid that is not after it */
    gd_real fraction;    /* of the way to the next, less a half */
    gd_real from_middle; /* of the window, in windows */
} gd_frame_place;

/* A double would hold the time of a piece's millionth frame only to 1e-10 of a frame. */
static inline gd_frame_place
gd_exact_place(const gd_bank_arguments* a, unsigned window, int start, unsigned frame)
{
    typedef unsigned long long fixed;
    const gd_exact_time first = a->exact_first_time, step = a->exact_frame_samples;
    const fixed n = (fixed)window * (fixed)a->shape.hop + frame, half = (fixed)1 << 63;
    const fixed fraction = first.fraction + n * step.fraction;
    const fixed whole = first.whole - (fixed)start + n * step.whole +
                        gd_high_product(n, step.fraction) + (fraction < first.fraction);
    const fixed share =
        whole << (64 - a->shape.size_bits) | fraction >> a->shape.size_bits;
    const fixed grid = (fixed)a->shape.grid;
    const gd_frame_place place = {
        (int)gd_high_product(share, grid),
        (gd_real)(long long)(share * grid - half) * (gd_real)0x1p-64,
        (gd_real)(long long)(share - half) * (gd_real)0x1p-64
    };
    return place;
}

static inline gd_aim gd_take_aim(const gd_bank_arguments* a, unsigned window, int member)
{
    typedef unsigned long long fixed;
    const gd_oscillators* o = &a->oscillators;
    const int start = gd_window_start(a, window), bits = a->shape.size_bits;
    const int tuner = a->responses[member].tuner;
    gd_aim aim = { tuner, 0, 0, -1, -1, 0, 0, 0.0 };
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
    aim.offset = gd_turns_as_real(rest);
    aim.turns = gd_turns_as_real(zoom_step * (fixed)start - (fixed)((long long)rest / 2) -
                                 gd_steady_phase(o, tuner, a->origin + start));
    if (o->each[tuner].is_on) {
        aim.below = (int)(a->responses[member].edge - aim.offset);
        aim.above = (int)(a->responses[member].edge + aim.offset);
    }
    return aim;
}

/* The grid takes its bins backwards, so that a forward transform inverts them. */
static inline gd_real
gd_weight(const gd_bank_arguments* a, const gd_aim* aim, int member, int point)
{
    const int step = (2 * point < a->shape.grid ? 0 : a->shape.grid) - point;
    if (step < -aim->below || step > aim->above)
        return 0;
    const gd_response* r = a->responses + member;
    const gd_real away = fabs((gd_real)step - aim->offset);
    gd_real edges = erfc((away - r->cutoff) * r->sharpness);
    if (gd_real_is_double) /* the far edge reaches 1e-10 if atten is low */
        edges -= erfc((away + r->cutoff) * r->sharpness);
    const gd_real weight = (gd_real)0.5 * edges * a->grid_gains[point];
    const int bin = aim->bin + step;
    return a->lift ? weight * a->lift[bin < 0 ? -bin : bin] : weight;
}

/* Without a Doppler table, every window has the same weights. */
static inline gd_real*
gd_weights_of(const gd_bank_arguments* a, unsigned window, int member)
{
    const long long before =
        a->oscillators.rows ? (long long)window * a->shape.tuners : 0;
    return a->weights + (before + member) * a->shape.grid;
}

/* The turns that a Doppler table adds to a frame's rotation, `sample`s into the window.
 */
static inline gd_real
gd_doppler_turns(const gd_bank_arguments* a, const gd_aim* aim, int start, double sample)
{
    const double in_call = (double)(a->origin + start) + sample;
    const double turns =
        aim->shift * sample - gd_doppler_at(&a->oscillators, aim->tuner, in_call).turns;
    return (gd_real)(turns - floor(turns + 0.5));
}

/* To interpolate at 0.5 + fraction, from the grid's point 1 - gd_kaiser_taps / 2 on. */
static inline void
gd_interpolator(const gd_bank_arguments* a, gd_real fraction, gd_real* taps)
{
    const gd_real square = fraction * fraction;
    for (int i = 0; i < gd_kaiser_taps / 2; i++) {
        const gd_real* c = a->polynomials[i];
        gd_real even = c[gd_kaiser_taps - 2], odd = c[gd_kaiser_taps - 1];
        for (int k = gd_kaiser_taps - 4; k >= 0; k -= 2) {
            even = even * square + c[k];
            odd = odd * square + c[k + 1];
        }
        taps[i] = even + fraction * odd;
        taps[gd_kaiser_taps - 1 - i] = even - fraction * odd;
    }
}

#endif
