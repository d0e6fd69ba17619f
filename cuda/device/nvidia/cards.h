/* The GPUs in this machine. */
#ifndef GD_DEVICE_NVIDIA_CARDS_H
#define GD_DEVICE_NVIDIA_CARDS_H

#include "device/nvidia/imitation.h"
#include "device/nvidia/libraries.h"

typedef struct {
    int number;
    CUdevice handle;
    char name[96];
    size_t memory_bytes;
    gpudsp_internal_limits limits;
    const gd_imitation*
        imitates; /* or NULL. The name and the limits are then that card's. */
    bool maps_twice;
    CUcontext context; /* the primary one, held from first use until the process ends */
} gd_card;

/* A card that can run our kernels, with its context. A negative number: the first such.
 */
gpudsp_status gd_card_start(int number, const gd_card** started);

/* How many cards are too new for the NVRTC that gd_nvrtc now holds. */
int gd_cards_beyond_nvrtc(void);

/* A card that has been started. */
const gd_card* gd_card_of(const gpudsp_queue* queue);

#endif
