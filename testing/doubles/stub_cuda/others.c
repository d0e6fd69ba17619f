/* Every function that stub.c does not define only succeeds or fails. */
#include "device/nvidia/libraries.h"
#include "stub.h"

#define QUOTE(name) #name
#define OTHER(function)                                                        \
    int other_##function(void) __asm__(QUOTE(function)) __attribute__((weak)); \
    int other_##function(void) { return stub_fails(#function) ? 2 : 0; }

GD_DRIVER_FUNCTIONS(OTHER)
GD_NVRTC_FUNCTIONS(OTHER)
GD_CUFFT_FUNCTIONS(OTHER)
