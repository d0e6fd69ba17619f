/*
 * What a Welch kernel is given. Both C and NVRTC compile this.
 *
 * A call goes in pieces. A piece's segments fall into groups, one for each spectrum that
 * they enter, and each group is cut into rows_per_group runs of `run` segments. A unit is
 * one run of one stream. The plan's kernels sum each unit to a row of partial sums, and
 * finish.cu adds up the rows, in double. For a median, a run is one segment.
 */
#ifndef GD_WELCH_ARGUMENTS_H
#define GD_WELCH_ARGUMENTS_H

#include "stream/arguments.h"

typedef struct {
    gd_input x, y;       /* y is for a cross spectrum or a coherence */
    void* out;           /* the piece's first spectrum */
    long long out_pitch; /* spectra from one stream's output to the next's */

    long long first_sample; /* of the piece's first segment */
    long long n_segments;
    long long head;     /* segments in the first group */
    long long averages; /* and in each later one, but for the last */
    unsigned n_groups;
    unsigned n_closed; /* the groups that give a spectrum: all, or all but the last */
    unsigned rows_per_group;
    int run;
    int has_state;     /* whether the first group goes on from `state` */
    long long pending; /* the segments that an open average already has */

    double scale;
    double decay;       /* 1 - alpha */
    double independent; /* kurtosis: what the segments of a closed group are worth */
    void* fades;        /* doubles: decay to the powers 1, 2, 4, 8 ... */
    void *window, *lobe, *gamma_shapes;
    void *twiddles, *split_twiddles, *column_twiddles;
    void* partials;         /* [row][stream][value][bin] */
    void* state;            /* [stream][value, then a hold's weight][bin] doubles */
    void* next_state;       /* NULL, with state, if no average is ever left open */
    unsigned row_lanes;     /* finish.cu: threads that share a bin's rows */
    unsigned finish_blocks; /* not 0 if the fused kernel finishes too */
    void* blocks_done;      /* its count of those that have stored their rows */

    /* For plans that take a piece's units a few at a time, and those in slices. */
    unsigned first_unit, n_units;
    int first_segment, slice; /* segments of each unit: before the slice, and in it */
    int stage_run;            /* split: those that one block stages */
    void* scratch;
    void *trends, *records; /* see trends.cuh */
} gd_welch_arguments;

#endif
