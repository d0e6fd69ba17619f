/* The GPUs in this machine. */
#ifndef GD_DEVICE_NVIDIA_CARDS_H
#define GD_DEVICE_NVIDIA_CARDS_H

#include "device/nvidia/libraries.h"

typedef struct {
    int number;
    CUdevice handle;
    char name[96];
    size_t memory_bytes;
    gpudsp_internal_limits limits;
    bool maps_twice;
    CUcontext context; /* the primary one, held from first use until the process ends */
} gd_card;

/* A card that can run our kernels, with its context. A negative number: the first such.
 */
gpudsp_status gd_card_start(int number, const gd_card** started);

/* A card that has been started. */
const gd_card* gd_card_of(const gpudsp_queue* queue);

#endif
