/* Choosing among the copies of a CUDA Toolkit library that a machine may have. */
#ifndef GD_DEVICE_NVIDIA_TOOLKIT_H
#define GD_DEVICE_NVIDIA_TOOLKIT_H

#include <gpudsp/types.h>

enum { gd_oldest_cuda = 12, gd_unusable = 1 << 20 };

typedef struct {
    const char* name; /* "nvrtc", for libnvrtc.so.N */
    int lag;          /* N is CUDA's major version less this */
    /*
     * Makes an open copy the one in use, and counts what it cannot do. With gd_unusable,
     * it has set the message. The last call is for the copy that is chosen.
     */
    int (*adopt)(void* library, const char* file);
} gd_toolkit_library;

/*
 * Opens the first copy with no shortcomings, or else the one with fewest, of CUDA
 * `newest` or older. It looks in CUDA_PATH and CUDA_HOME. Then, newest version first, it
 * looks on the loader's path, in the Toolkit of the build, and in /usr/local/cuda*.
 */
gpudsp_status gd_toolkit_open(const gd_toolkit_library* wanted, int newest);

#endif
