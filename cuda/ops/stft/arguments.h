/* What the short-time transform's paths are given. Both C and NVRTC compile this. */
#ifndef GD_STFT_ARGUMENTS_H
#define GD_STFT_ARGUMENTS_H

#include "stream/arguments.h"

/* The inverse has these too. */
typedef struct {
    void* window;   /* with the scale in it */
    void* twiddles; /* of dsp/fft/block.cuh */
    void* turns;    /* exp(-j 2 pi k / nfft), for a halved transform */
    void* scratch;  /* cuFFT's batch */
} gd_stft_tables;

/* A unit is one segment of one stream. Units are numbered in the order of the output. */
typedef struct {
    gd_input x;
    void* out;
    long long out_capacity;
    unsigned long long* clipped;
    long long first_sample; /* of the first segment */
    long long n_segments;   /* in each stream */
    gd_stft_tables tables;

    /* Around cuFFT: the units in its batch, and the sums for their trends. */
    long long first_unit;
    unsigned n_units;
    void* trends;
} gd_stft_arguments;

#endif
