/*
 * A bin of real noise near 0 or nfft / 2 leans to one axis of the complex plane, so its
 * power varies more than another bin's. It has the first two moments of a gamma
 * distribution of shape 1 / (1 + |c|^2), where c is the transform of w^2 at twice the
 * bin's frequency, over that at 0.
 */
#include "base/integers.h"
#include "dsp/fft/library.h"
#include "ops/welch/paths.h"

static gpudsp_status find_gamma_shapes(gd_pool* scratch,
                                       const gd_welch_shape* shape,
                                       const gd_real* window,
                                       gd_real* shapes)
{
    const size_t nfft = (size_t)shape->nfft;
    gd_cpu_fft fft;
    GD_TRY(gd_cpu_fft_create(scratch, shape->nfft, 1, true, &fft));
    for (int i = 0; i < shape->nperseg; i++)
        fft.in[i] = window ? window[i] * window[i] : 1;
    gd_cpu_fft_forward(&fft);
    for (size_t k = 0; k <= nfft / 2; k++) {
        const gd_real* bin = fft.out + 2 * GD_MIN(2 * k, nfft - 2 * k);
        const gd_real c[] = { bin[0] / fft.out[0], bin[1] / fft.out[0] };
        shapes[k] = 1 / (1 + c[0] * c[0] + c[1] * c[1]);
    }
    return GPUDSP_OK;
}

gpudsp_status GD_REAL(gd_welch_gamma_shapes)(gd_pool* pool,
                                             const gd_welch_shape* shape,
                                             const gd_welch_weights* weights,
                                             gd_reals* made)
{
    *made = (gd_reals){ 0 };
    if (shape->mode != GPUDSP_AVERAGE_KURTOSIS ||
        gd_sample_floats(shape->streams.type) > 1)
        return GPUDSP_OK;
    GD_TRY(
        gd_new_reals(pool, (size_t)shape->nfft / 2 + 1, shape->streams.in_double, made));
    gd_pool scratch = { 0 };
    const gpudsp_status status =
        find_gamma_shapes(&scratch, shape, weights->window.data, made->data);
    gd_pool_free(&scratch);
    return status;
}
