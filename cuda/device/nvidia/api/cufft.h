/* What we call of cuFFT. cuda.h, beside this file, says why it is declared here. */
#ifndef GD_DEVICE_NVIDIA_API_CUFFT_H
#define GD_DEVICE_NVIDIA_API_CUFFT_H

#include <cuda.h>

typedef int cufftHandle;
typedef struct gd_cufft_complex cufftComplex;
typedef struct gd_cufft_double_complex cufftDoubleComplex;
typedef enum { CUFFT_C2C = 0x29, CUFFT_Z2Z = 0x69 } cufftType;
enum { CUFFT_FORWARD = -1 };

typedef enum {
    CUFFT_SUCCESS = 0,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_EXEC_FAILED = 6,
} cufftResult;

cufftResult cufftGetVersion(int* version);
cufftResult cufftPlan1d(cufftHandle* made, int size, cufftType type, int batch);
cufftResult cufftSetStream(cufftHandle plan, CUstream stream);
cufftResult
cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction);
cufftResult cufftExecZ2Z(cufftHandle plan,
                         cufftDoubleComplex* in,
                         cufftDoubleComplex* out,
                         int direction);
cufftResult cufftDestroy(cufftHandle plan);

#endif
