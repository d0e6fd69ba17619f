/*
 * What the kernels and the CPU path of internal/hilbert.h are given. Both C and NVRTC
 * compile this.
 *
 * A row of even length is packed as M points, x[2 n] + j x[2 n + 1], whose transform is
 * Z. With t = pi k / M, that of y, packed alike, is 0 at k = 0, and elsewhere
 *
 *     j sin(t) Z[k] + cos(t) conj(Z[M - k])
 *
 * A row of odd length has a point for each sample. Either way the inverse transform is
 * the forward one, on conjugates.
 */
#ifndef GD_HILBERT_ARGUMENTS_H
#define GD_HILBERT_ARGUMENTS_H

/* Each thread takes several items, so that it has several loads in flight. */
enum { gd_hilbert_threads = 256, gd_hilbert_items = 4 };

typedef struct {
    const void* x;
    void* points;
    void* out;
    unsigned long long n_in;
    unsigned rows, length, size; /* a row's samples and points */
    int in_double;
} gd_hilbert_arguments;

#endif
