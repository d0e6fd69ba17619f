/*
 * Stands in for the driver, NVRTC and cuFFT, so that the host's side of the GPU path can
 * run with no GPU. It has one card, whose memory is the host's. Kernels do nothing.
 */
#ifndef STUB_CUDA_H
#define STUB_CUDA_H

#include <stdbool.h>

/* Counts a call, and says whether it must fail. */
bool stub_fails(const char* name);

#endif
