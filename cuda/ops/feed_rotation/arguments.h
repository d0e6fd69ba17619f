/* What the kernels and the CPU path are given. Both C and NVRTC compile this. */
#ifndef GD_FEED_ARGUMENTS_H
#define GD_FEED_ARGUMENTS_H

enum { gd_feed_threads = 256, gd_feed_own_samples = 4 };

typedef struct {
    const void* in[2]; /* for matrices, the first is the angles */
    void* out[2];
    unsigned long long* clipped;
    unsigned long long n, turn, turn_step; /* angles are in 2^-64 turns */
    int is_circular, in_double, input_type, output_type;
} gd_feed_arguments;

#endif
