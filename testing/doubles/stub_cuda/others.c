/* Every function of NVRTC and cuFFT that toolkit.c does not define succeeds or fails. */
#include "device/nvidia/libraries.h"

bool stub_fails(const char* call);

#define OTHER(function)                                                  \
    int other_##function(void) __asm__(#function) __attribute__((weak)); \
    int other_##function(void) { return stub_fails(#function) ? 2 : 0; }

GD_NVRTC_FUNCTIONS(OTHER)
GD_CUFFT_FUNCTIONS(OTHER)
