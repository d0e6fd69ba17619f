/*
 * One pass of the filter over every stream, as every path sees it. Both C and NVRTC
 * compile this.
 *
 * A pass takes n_in + 2 pad steps. Step t reads x[t - pad], where x counts from the last
 * sample if the pass is backward. Beyond its ends, x is mirrored through the end's point:
 * x[-k] = 2 x[0] - x[k]. Output j is the result of step first_kept + j decimation. A
 * backward pass writes those from the end too, so that they lie in the order of time.
 */
#ifndef GD_IIR_ARGUMENTS_H
#define GD_IIR_ARGUMENTS_H

enum {
    gd_iir_max_sections = 32,
    gd_iir_serial_threads = 32,
    gd_iir_section_terms = 6, /* coefficients, in the form that a path uses */
    gd_iir_powers = 50        /* the scan can leap by 2^0 to 2^49 steps */
};

typedef struct {
    const void* in;
    void* out;
    unsigned long long* clipped;
    long long n_in, pad;
    long long first_kept, n_out;
    long long out_pitch; /* from one stream's output to the next's, if sequential */
    int decimation;
    int is_backward;
    /* Whether in or out is the scratch between two passes, and so of the working type. */
    int reads_scratch, writes_scratch;
    int n_streams, is_interleaved, n_sections;

    /* A state is two values of each section. A pass that `settles` starts from `settled`
     * times its first sample, and any other from `state`, or at rest if that is NULL. */
    int settles;
    const void* state; /* [stream][value] */
    void* next_state;  /* NULL if it is not wanted */
    const void* settled;
    const void* sections; /* [section][term] */
} gd_iir_pass;

/* The scan cuts each stream into runs, one for a thread, and a tile is a block's runs. */
typedef struct {
    gd_iir_pass pass;
    const void* powers; /* [k][column][row] of the matrix that leaps 2^k steps */
    void* run_ends;     /* [block][value][thread]: what each run leaves, from rest */
    void* tile_ends;    /* [block][value][lane]: the same for each tile */
    int log_run;        /* the steps of a run */
    int log_tile;       /* the runs that a tile has of one stream */
    unsigned n_tiles;   /* of one stream */
    unsigned n_groups;  /* of streams that share their blocks */
} gd_iir_scan;

#endif
