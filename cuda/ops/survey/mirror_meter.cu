// out[channel] = gd_unmirrored_power(channel). A thread owns a channel, and reads some
// hundreds of bins that the channelizer has just left in L2, once for each interval.
#include "base/hardware.cuh"
#include "ops/survey/arguments.h"

extern "C" __global__ void __launch_bounds__(gd_mirror_threads)
    measure_mirrors(const gd_mirror_arguments a)
{
    await_earlier_kernels();
    const unsigned channel = blockIdx.x * gd_mirror_threads + threadIdx.x;
    if (channel < a.channels)
        a.out[channel] = gd_unmirrored_power(&a, channel);
}
