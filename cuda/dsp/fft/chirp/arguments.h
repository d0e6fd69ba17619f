/*
 * Bluestein's method, and what its kernels are given. Both C and NVRTC compile this.
 *
 * With the chirp c[m] = exp(-j pi m^2 / size), a transform of any size is a convolution:
 *
 *     X[k] = c[k] sum_m (x[m] c[m]) conj(c[k - m])
 *
 * That is done by FFTs of a smooth length of at least 2 size - 1. One that fits on chip
 * takes the one kernel of rows.cu. A longer one is taken as a table: columns.cu
 * transforms its columns, rows.cu convolves each row, and columns.cu goes back. The rows
 * of the longest are tables in their turn. The way back is the same forward transform,
 * of conjugates. A product does not mind the order of the bins, so nothing is transposed.
 */
#ifndef GD_FFT_CHIRP_ARGUMENTS_H
#define GD_FFT_CHIRP_ARGUMENTS_H

enum { gd_chirp_table_threads = 256 };

typedef struct {
    const void* in; /* [count][size] */
    void* out;
    void* work;     /* [count][length] */
    void* spill;    /* what each block of rows.cu has no shared memory for */
    void* chirp;    /* [length / 2], with zeros from `size` on */
    void* spectrum; /* [length], of conj(c), over the length, in the kernels' own order */
    const void* twiddles;
    const void* turns; /* the twiddles between a table's columns and its rows */
    unsigned size, length, count;
    unsigned parts; /* the rows or strips of one transform */
    /* Neighbouring blocks take the same part of different transforms, and so share what
     * they read of a chirp or a spectrum that is too large for L2. */
    int goes_across;
    int backwards; /* so that it starts on what the kernel before has left in L2 */
    int in_double;
} gd_chirp_arguments;

typedef struct {
    unsigned transform, part;
} gd_chirp_job;

static inline gd_chirp_job gd_chirp_job_of(const gd_chirp_arguments* a, unsigned index)
{
    if (a->backwards)
        index = a->count * a->parts - 1 - index;
    const unsigned period = a->goes_across ? a->count : a->parts;
    const unsigned slow = index / period, fast = index % period;
    const gd_chirp_job job = { a->goes_across ? fast : slow,
                               a->goes_across ? slow : fast };
    return job;
}

#endif
