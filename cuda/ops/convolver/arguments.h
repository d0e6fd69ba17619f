/*
 * What the convolver's kernels and its CPU path are given. Both C and NVRTC compile this.
 *
 * Of the two arrays, the larger is called the signal, and the other the filter. A line is
 * a run of samples along the last axis.
 *
 * The FFT sees one dimension. With every axis but the first padded, so that no line's
 * results run into those that are wanted of the next, a convolution of arrays is that of
 * their flattened samples. A "place" is an index into such a padded array. The places go
 * by overlap-save, in segments, of which one may be enough.
 *
 * A real segment of 2 L places is folded into L points, x[n] + j x[n + L], and turned by
 * exp(j pi n / 2 L). The product of two such spectra is that of the folded convolution,
 * apart from the sign of what wraps round, which overlap-save drops anyway.
 */
#ifndef GD_CONVOLVER_ARGUMENTS_H
#define GD_CONVOLVER_ARGUMENTS_H

enum { gd_convolver_axes = 8, gd_convolver_levels = 3, gd_convolver_threads = 128 };

/* The outputs that a thread of the tiled sum keeps in registers. An odd count spreads a
 * warp's reads over all the banks of shared memory. */
#define GD_RUN_OF(sample_bytes) ((sample_bytes) == 4 ? 15 : (sample_bytes) == 8 ? 9 : 5)
/* The most runs of taps that such a thread takes from one tile. */
enum { gd_most_runs = 16 };

typedef struct {
    void* data;
    int length[gd_convolver_axes]; /* along each summed axis */
    int size;                      /* their product: the samples of a row */
    int places;                    /* from a row's first sample to its last, if padded */
    int is_flipped;                /* a row is read backwards, and conjugated */
} gd_operand;

typedef struct {
    unsigned count;
    unsigned signal_step, filter_step; /* in rows, or 0 */
} gd_row_axis;

typedef struct {
    gd_operand signal, filter, out;
    int first[gd_convolver_axes], padded[gd_convolver_axes];
    gd_row_axis row_axes[gd_convolver_axes];
    int n_axes, n_row_axes;
    unsigned rows, filter_rows;
    int is_complex;
} gd_convolution;

typedef struct {
    gd_convolution g;
    /* Where few outputs have long sums, each sum is dealt out in shares, which are stored
     * as [share][output] and then added up. With one share, this is the output itself. */
    void* sums;
    int shares;
    int width; /* a block's threads along the outputs. The others share the sums. */
    int stage; /* the taps that a block takes at once */
    unsigned tiles, lines; /* of a line, and of a row */
} gd_direct_arguments;

/* Some of an integer's bits. The highest digit has all that are left, and the sign. */
typedef struct {
    int shift;
    long long mask;
} gd_digit;

typedef struct {
    gd_convolution g;
    void* spectra; /* of each row of the filter */
    void* work;    /* the points of each segment, between kernels */
    int*
        has_spoiled; /* whether a sample of the signal was left out; NULL to leave none */
    const void* twiddles[gd_convolver_levels];
    const void* turns[gd_convolver_levels];
    /* Segment s starts at the signal's place origin + s hop. After `lead` places, it has
     * the output's places from s hop on. */
    unsigned segments;
    int origin, hop, lead;
    int takes_filter; /* this launch works on the filter, or in `multiply`, on it too */
    gd_digit signal_digit, filter_digit;
    int adds; /* to the integers that are in the output */
} gd_transform_arguments;

/* The rows of the signal and of the filter that make one of the output. */
typedef struct {
    unsigned signal, filter;
} gd_rows;

static inline gd_rows gd_rows_of(const gd_convolution* g, unsigned row)
{
    gd_rows rows = { 0, 0 };
    for (int d = g->n_row_axes - 1; d >= 0; d--) {
        const gd_row_axis* axis = &g->row_axes[d];
        rows.signal += row % axis->count * axis->signal_step;
        rows.filter += row % axis->count * axis->filter_step;
        row /= axis->count;
    }
    return rows;
}

/* Where a row's sample is stored, in samples from the start of the array. */
static inline long long gd_address(const gd_operand* x, unsigned row, int sample)
{
    return (long long)row * x->size + (x->is_flipped ? x->size - 1 - sample : sample);
}

/* The sample at a place, or -1 in the padding. A place below 0 has wrapped round. */
static inline int
gd_sample_at(const gd_convolution* g, const gd_operand* x, int n_axes, unsigned place)
{
    int is_inside = place < (unsigned)x->places;
    unsigned sample = 0, step = 1;
    for (int d = n_axes - 1; d > 0; d--) {
        const unsigned i = place % (unsigned)g->padded[d];
        place /= (unsigned)g->padded[d];
        is_inside &= i < (unsigned)x->length[d];
        sample += i * step;
        step *= (unsigned)x->length[d];
    }
    return is_inside ? (int)(sample + place * step) : -1;
}

/* The taps along axis d that have a term in `count` outputs, from output i on. */
typedef struct {
    int low, count;
} gd_reach;

static inline gd_reach gd_reach_of(const gd_convolution* g, int d, int i, int count)
{
    const int low = g->first[d] + i - (g->signal.length[d] - 1),
              end = g->first[d] + i + count;
    gd_reach reach = { low > 0 ? low : 0,
                       end < g->filter.length[d] ? end : g->filter.length[d] };
    reach.count -= reach.low;
    return reach;
}

/* One of the `count` pairs of lines whose convolutions add up to a line of the output. */
typedef struct {
    int signal, filter; /* their first samples */
    int count;
} gd_pair;

static inline gd_pair gd_pair_of(const gd_convolution* g, unsigned line, unsigned index)
{
    gd_pair pair = { 0, 0, 1 };
    int signal_step = 1, filter_step = 1;
    for (int d = g->n_axes - 2; d >= 0; d--) {
        const int i = (int)(line % (unsigned)g->out.length[d]);
        const gd_reach reach = gd_reach_of(g, d, i, 1);
        const int k = reach.low + (int)(index % (unsigned)reach.count);
        line /= (unsigned)g->out.length[d];
        index /= (unsigned)reach.count;
        signal_step *= g->signal.length[d + 1];
        filter_step *= g->filter.length[d + 1];
        pair.signal += (g->first[d] + i - k) * signal_step;
        pair.filter += k * filter_step;
        pair.count *= reach.count;
    }
    return pair;
}

#endif
