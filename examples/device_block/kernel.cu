#include "kernel.h"

#include <stdexcept>

__global__ void mean_power(const float2* in, float* out, int n, int length)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0.0f;
    for (int k = i * length; k < (i + 1) * length; k++)
        sum += in[k].x * in[k].x + in[k].y * in[k].y;
    out[i] = sum / length;
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess)
        throw std::runtime_error(cudaGetErrorString(status));
}

void queue_mean_power(
    int device, void* stream, const void* in, float* out, int n, int length)
{
    check(cudaSetDevice(device));
    mean_power<<<(n + 255) / 256, 256, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<const float2*>(in), out, n, length);
    check(cudaGetLastError());
}
