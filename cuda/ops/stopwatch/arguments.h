/* What the stopwatch's kernel is given. Both C and NVRTC compile this. */
#ifndef GD_STOPWATCH_ARGUMENTS_H
#define GD_STOPWATCH_ARGUMENTS_H

enum { gd_spin_threads = 256, gd_spin_multiply_adds = 512 /* in a round */ };

typedef struct {
    float* out;
    float factor;
    int rounds;
} gd_spin_arguments;

#endif
