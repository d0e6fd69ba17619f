/* From a program to a CUBIN, through the disk cache. NVRTC must be open. */
#ifndef GD_DEVICE_NVIDIA_COMPILER_H
#define GD_DEVICE_NVIDIA_COMPILER_H

#include "device/kernel.h"

/* Stands for all that decides the CUBIN: sources, constants, arch and NVRTC's version. */
uint64_t gd_program_key(const gd_program* program, int arch);

/* The caller frees the image. */
gpudsp_status gd_program_image(const gd_program* program, int arch, void** image);

#endif
