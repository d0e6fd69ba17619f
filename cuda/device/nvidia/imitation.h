/*
 * For testing: GPUDSP_IMITATE makes every card behave as a smaller, older one. Plans see
 * that card's limits, and kernels take its branches: they are compiled to its PTX, which
 * the driver then translates. Speed, the size of memory and cuFFT stay the real card's.
 */
#ifndef GD_DEVICE_NVIDIA_IMITATION_H
#define GD_DEVICE_NVIDIA_IMITATION_H

#include "internal/device.h"

typedef struct {
    const char* key; /* in GPUDSP_IMITATE */
    const char* name;
    gpudsp_internal_limits limits;
    int threads_per_sm, blocks_per_sm;
    int reserved_bytes; /* of shared memory, that the driver takes for each block */
    int shared_granule; /* a block's shared memory is a multiple of this */
} gd_imitation;

/* What GPUDSP_IMITATE names, or NULL if it is unset. Fails if `real` cannot stand in. */
gpudsp_status gd_imitation_for(const gpudsp_internal_limits* real,
                               const gd_imitation** found);

/*
 * How many blocks fit on an SM of that card. Registers are left out, since all cards have
 * the same number. shared_bytes is the static and the dynamic together.
 */
int gd_imitation_blocks(const gd_imitation* card, int threads, int shared_bytes);

#endif
