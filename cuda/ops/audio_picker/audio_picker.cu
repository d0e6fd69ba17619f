// out[pick][sample] = audio[the pick's frame][sample][the pick's stream], as int16. A
// thread owns one output. It reads 4 bytes of a 32-byte sector, but picks come in order
// of frame and then stream, so when many are open the rest of the sector is used from L2.
#include "base/hardware.cuh"
#include "ops/audio_picker/arguments.h"

extern "C" __global__ void __launch_bounds__(gd_picker_threads)
    pick_audio(const gd_picker_arguments a)
{
    await_earlier_kernels();
    const unsigned long long i =
        (unsigned long long)blockIdx.x * gd_picker_threads + threadIdx.x;
    const unsigned long long pick = i / a.frame_size;
    if (pick < a.n_picks)
        a.out[i] = gd_picked_sample(&a, a.picks[pick], unsigned(i % a.frame_size));
}
