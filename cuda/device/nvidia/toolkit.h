/* Choosing among the copies of a CUDA Toolkit library that a machine may have. */
#ifndef GD_DEVICE_NVIDIA_TOOLKIT_H
#define GD_DEVICE_NVIDIA_TOOLKIT_H

#include <gpudsp/types.h>

enum { gd_oldest_cuda = 12, gd_unusable = 1 << 20 };

typedef struct {
    const char* name; /* "nvrtc", for libnvrtc.so.N */
    int lag;          /* N is CUDA's major version less this */
    /* NVIDIA's wheel for CUDA 12 has it in nvidia/THIS/lib. */
    const char* cuda12_package;
    /*
     * Makes an open copy the one in use, and counts what it cannot do. With gd_unusable,
     * it has set the message. The last call is for the copy that is chosen.
     */
    int (*adopt)(void* library, const char* file);
} gd_toolkit_library;

/*
 * Opens the first copy with no shortcomings, or else the one with fewest, of CUDA
 * `newest` or older. It looks in these groups of places in turn, and within each group
 * for the newest version first:
 *   1. CUDA_PATH
 *   2. CUDA_HOME
 *   3. NVIDIA's wheels, among the Python packages that we were installed with
 *   4. the loader's path, the Toolkits of the build, /usr/local/cuda* and /opt/cuda
 */
gpudsp_status gd_toolkit_open(const gd_toolkit_library* wanted, int newest);

#endif
