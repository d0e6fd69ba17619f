/*
 * What the kernels and the CPU path are given. Both C and NVRTC compile this.
 *
 * Both take each piece of a call through three steps:
 *
 *     filter  Detects and filters, and writes the audio as it would be if de-emphasis and
 *             the high-pass started from rest in every frame. Sums each frame up.
 *     track   Scans those sums, for what each frame inherits from all before it.
 *     finish  Adds that to the audio, in place, and applies the gain.
 *
 * So only the first reads the input, and only the second depends on order. An output of
 * another type than gd_real cannot hold unfinished audio, which then waits in a scratch.
 */
#ifndef GD_DEMOD_ARGUMENTS_H
#define GD_DEMOD_ARGUMENTS_H

#include "stream/arguments.h"

typedef enum {
    gd_detect_angle,
    gd_detect_stereo,
    gd_detect_envelope,
    gd_detect_sideband,
    gd_detect_tone
} gd_detector;

enum {
    gd_demod_own = 8,       /* consecutive outputs of a thread in `filter` and `finish` */
    gd_demod_threads = 256, /* of `track` and `finish` */
    gd_demod_own_frames = 4, /* of a thread in `track` */
    gd_demod_chunk = gd_demod_threads * gd_demod_own_frames,
    gd_demod_unrolled_bytes = 2048 /* of taps that can be among the arguments */
};

/* One channel of one frame, from `filter`. */
typedef struct __attribute__((aligned(16))) {
    gd_real treble, drift; /* where the two poles end up, from rest */
    gd_real level;         /* what the AGC is to bring to full scale */
    gd_real power;
} gd_frame_sums;

/* One channel of one frame, from `track`. */
typedef struct __attribute__((aligned(16))) {
    gd_real treble, drift; /* where the two poles really start */
    gd_real gain, slope;   /* at the first sample, and its change with each */
} gd_frame_mix;

/* What a run of frames hands on to those after it. */
typedef struct {
    gd_real treble[2], drift[2], level;
    int frames;
    int is_heard; /* one of them was over the squelch's threshold */
    int quiet;    /* frames since the first one after that to be under the lower one */
} gd_legacy;

typedef struct {
    float power;
    unsigned is_open;
} gd_squelch_record;

/*
 * With u the filter's output, the audio is gain (treble - drift). Each of those two is
 * v[m] = k v[m - 1] + (1 - k) u[m], with a pole k of its own: the de-emphasis, and the
 * high-pass. A decay is log2 of what is left after one output.
 */
typedef struct {
    gd_real treble_pole, drift_pole;
    gd_real treble_decay, drift_decay, level_decay;
    gd_real gain;
    gd_real hysteresis; /* the lower threshold over the upper */
    int hang_frames;
    gd_real full_pilot; /* its size in radians, from which on the audio is all stereo */
    gd_real difference_gain; /* for the stereo subcarrier */
} gd_demod_settings;

typedef struct {
    void* first[2];                       /* each channel's output 0 of stream 0 */
    long long stream_stride, time_stride; /* in samples */
} gd_audio;

typedef struct {
    gd_input input;
    union {
        gd_demod_settings settings;
        double room_for_settings[10];
    };
    const gd_real* taps;       /* [row][term][tap_pitch] */
    const gd_real* pilot_taps; /* [real or imaginary][2 pilot_hop] */
    const gd_real* hann;       /* [frame_size], with a sum of 1 */
    const gd_real* thresholds; /* [stream], as powers */

    /* Output m stands at first + m step in the input. Fractions are in 2^-64. */
    long long first, step;
    unsigned long long first_fraction, step_fraction;
    long long n_before;                 /* samples that came before this call's */
    unsigned long long turn, turn_step; /* CW's tone at output 0, in 2^-64 turns */

    gd_audio out, unfinished; /* which are the same, unless there is a scratch */
    unsigned long long* clipped;
    int n_out, n_frames;
    int tiles; /* the launch's blocks that share a stream, or in `finish`, its warps */

    int measures_power, tracks;
    gd_frame_sums* sums;      /* [stream][n_frames + 1][channel] */
    gd_frame_mix* mixes;      /* [stream][n_frames][channel], or frames first */
    gd_legacy* chunk_totals;  /* [stream][tiles] */
    const gd_legacy* earlier; /* [stream], or NULL at the start */
    gd_legacy* later;
    gd_squelch_record* records; /* [n_frames][stream], or NULL */
} gd_demod_arguments;

/* A kernel's arguments are constant memory, which a multiply-add reads at no cost. */
typedef struct {
    gd_demod_arguments a;
    gd_real taps[gd_demod_unrolled_bytes / sizeof(gd_real)];
} gd_demod_filter_arguments;

#endif
