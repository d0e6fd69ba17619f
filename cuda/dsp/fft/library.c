/* Chooses between cuFFT and our own chirp transform. */
#include "dsp/fft/library.h"

#include "dsp/fft/by_cufft.h"
#include "dsp/fft/chirp/chirp.h"

struct gd_gpu_fft {
    gd_cufft_plan* cufft;
    gd_chirp* chirp;
    size_t batch;
};

static int without_primes_to(int largest, int size)
{
    for (int p = 2; p <= largest; p++)
        while (size % p == 0)
            size /= p;
    return size;
}

/*
 * cuFFT has passes for the primes up to 127, but those above 13 are slow. It keeps small
 * sizes, and those with only one such pass beside a long power of two.
 */
bool gd_gpu_fft_chirps(int size)
{
    if (without_primes_to(127, size) > 1)
        return true;
    const bool keeps_up =
        size < 1000 || (size > 16384 && without_primes_to(2, size) < 128);
    return without_primes_to(13, size) > 1 && !keeps_up;
}

gpudsp_status
gd_gpu_fft_create(gd_pool* pool, int size, int batch, bool in_double, gd_gpu_fft** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_gpu_fft* fft = *made;
    fft->batch = (size_t)batch;
    /* A smaller batch is over in microseconds, and would never repay the compiling. */
    const bool is_large = (int64_t)size * batch >= 1 << 17;
    gd_chirp_plan plan;
    if (is_large && gd_gpu_fft_chirps(size) &&
        gd_chirp_choose_plan(size, in_double, pool->queue->limits, &plan))
        return gd_chirp_create(pool, &plan, batch, &fft->chirp);
    return gd_cufft_create(pool, size, batch, in_double, &fft->cufft);
}

gpudsp_status gd_gpu_fft_forward_first(gd_gpu_fft* fft, size_t count, void* in, void* out)
{
    return fft->chirp ? gd_chirp_forward(fft->chirp, count, in, out)
                      : gd_cufft_forward(fft->cufft, in, out);
}

gpudsp_status gd_gpu_fft_forward(gd_gpu_fft* fft, void* in, void* out)
{
    return gd_gpu_fft_forward_first(fft, fft->batch, in, out);
}
