/* A call's input, joined to the streams' history. Both C and NVRTC compile this. */
#ifndef GD_STREAM_ARGUMENTS_H
#define GD_STREAM_ARGUMENTS_H

/* Arguments may say gd_real, as long as their layout is the same in either precision. */
#ifdef __CUDACC_RTC__
#include "base/complex.cuh"
typedef real gd_real;
#else
#include "base/reals.h"
#endif

/* Sample 0 is the call's first. Before it lies the history, and beyond both all is 0. */
typedef struct {
    const void* in;
    const void* history; /* [stream][history_pitch] converted samples, the newest last */
    void* next_history;  /* where to leave the next call's */
    long long n_in;
    int history_pitch;
    int n_history;      /* how much of the history is real */
    int next_n_history; /* how much to leave; with 0, next_history is not touched */
    int n_kept;         /* the next call's n_history: more, if this one only adds to it */
    unsigned n_streams;
    unsigned movers; /* the grid's first blocks, which only move the history */
} gd_input;

#endif
