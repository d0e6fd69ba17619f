/*
 * What the correlator's kernels and its CPU path are given. Both C and NVRTC compile
 * this.
 *
 * A span is a stretch of frames in which no input's whole shift changes. Its input is
 * rows of numchans samples, and frame m's window is the P rows from row m on.
 *
 * A GPU takes a span in pieces. A piece's frames fall into groups, one for each
 * integration that they enter. Each group is dealt out to `units` partial sums,
 * and finish.cuh adds those up in double. While pieces stay in one
 * integration, each adds to the units that the one before has left.
 */
#ifndef GD_XCORR_ARGUMENTS_H
#define GD_XCORR_ARGUMENTS_H

enum { gd_xcorr_max_inputs = 64 };

/* A kernel is sent only the inputs that it has. */
#ifdef INPUTS
#define GD_XCORR_SLOTS INPUTS
#else
#define GD_XCORR_SLOTS gd_xcorr_max_inputs
#endif

/* The host works on `wide`, and turns it into `narrow` for a kernel that is in float. */
typedef union {
    double wide;
    float narrow;
} gd_xcorr_real;

/* Frame m, at f cycles a sample, is multiplied by scale exp(j 2 pi (turn + fraction f)),
 * where turn and fraction have taken m steps. */
typedef struct {
    const void* in;  /* the call's samples. The X stage finds frame 0 here. */
    long long first; /* where in them row 0 starts. Before 0, samples are in the ring. */
    unsigned long long turn, turn_step; /* in 2^-64 turns */
    gd_xcorr_real fraction, fraction_step, scale;
} gd_xcorr_input;

typedef struct {
    long long n_frames;
    long long pending;  /* frames that the open integration already has */
    long long head;     /* frames in the first group */
    long long averages; /* and in each later one, but for the last */
    unsigned n_groups;
    unsigned n_closed; /* the groups that give an output: all, or all but the last */
    unsigned units;
    unsigned held_units;     /* the first so many are added to, and not overwritten */
    unsigned unit_lanes;     /* finish.cuh: threads that share a value's units */
    unsigned blocks_ahead;   /* spectra.cu: block b prefetches for block b + this */
    int is_corrected;        /* 0 if every input's factor is 1 */
    int band_low, band_high; /* a continuum's bins, negative below the centre */

    void* out;
    void* rings; /* [input][ring_samples], in the input's own format */
    int ring_samples;
    void* taps; /* padded and reversed */
    void *twiddles, *residue_twiddles;
    void *row_sums, *means; /* [input][n_frames + P - 1], for removing DC */
    void* spectra;          /* [frame][input][row_pitch] */
    void* partials;         /* [group][unit][baseline][bin] complex */
    void* state;            /* [baseline][bin] complex doubles, of the open integration */

    /* Where each input's in[0] would be in its ring. Inside gd_xcorr_input, its padding
     * would take this struct past the 4 KB that a kernel may be given. */
    int ring_ends[gd_xcorr_max_inputs];
    gd_xcorr_input inputs[GD_XCORR_SLOTS];
} gd_xcorr_arguments;

/* The end of a call's input, on its way into the rings. */
typedef struct {
    void* rings;
    int ring_samples;
    unsigned blocks_per_input;
    struct {
        const void* from;
        int to, count;
    } inputs[GD_XCORR_SLOTS];
} gd_xcorr_keep_arguments;

#endif
