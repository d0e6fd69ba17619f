/* Compiles a program, or finds it in the disk cache. NVRTC must be open. */
#ifndef GD_DEVICE_NVIDIA_COMPILER_H
#define GD_DEVICE_NVIDIA_COMPILER_H

#include "device/kernel.h"

/* An image is a CUBIN for that arch, or its PTX, which any later card can run too. */
typedef struct {
    int arch;
    bool is_ptx;
} gd_target;

/* A hash of all that affects the image: sources, constants, target, NVRTC's version. */
uint64_t gd_program_key(const gd_program* program, gd_target target);

/* The caller frees the image. */
gpudsp_status gd_program_image(const gd_program* program, gd_target target, void** image);

#endif
