#include "common/error.h"
#include "common/vectors.h"
#include "fft/library.h"

#include <fftw3.h>
#include <pthread.h>
#include <string.h>

gpudsp_status gd_cpu_fft_create(int size, int batch, bool real_input, gd_cpu_fft* fft)
{
    /* GNU Radio plans too, from its own threads. */
    static pthread_once_t guarded = PTHREAD_ONCE_INIT;
    pthread_once(&guarded, fftwf_make_planner_thread_safe);

    const size_t floats = 2 * ((size_t)size * (size_t)batch + gd_lanes);
    *fft =
        (gd_cpu_fft){ .in = fftwf_alloc_real(floats), .out = fftwf_alloc_real(floats) };
    if (!fft->in || !fft->out)
        return GD_FAIL(GPUDSP_OUT_OF_MEMORY,
                       "out of host memory for %d FFTs of %d points",
                       batch,
                       size);
    memset(fft->in, 0, floats * sizeof(float));
    memset(fft->out, 0, floats * sizeof(float));

    /* Measuring would make creation slow, and results differ from run to run. */
    fftwf_complex* out = (fftwf_complex*)fft->out;
    if (real_input)
        fft->plan = fftwf_plan_many_dft_r2c(1,
                                            &size,
                                            batch,
                                            fft->in,
                                            NULL,
                                            1,
                                            size,
                                            out,
                                            NULL,
                                            1,
                                            size / 2 + 1,
                                            FFTW_ESTIMATE);
    else
        fft->plan = fftwf_plan_many_dft(1,
                                        &size,
                                        batch,
                                        (fftwf_complex*)fft->in,
                                        NULL,
                                        1,
                                        size,
                                        out,
                                        NULL,
                                        1,
                                        size,
                                        FFTW_FORWARD,
                                        FFTW_ESTIMATE);
    if (!fft->plan)
        return GD_FAIL(GPUDSP_DEVICE_ERROR, "FFTW cannot plan %d points", size);
    return GPUDSP_OK;
}

void gd_cpu_fft_forward(const gd_cpu_fft* fft) { fftwf_execute(fft->plan); }

void gd_cpu_fft_destroy(gd_cpu_fft* fft)
{
    if (fft->plan)
        fftwf_destroy_plan(fft->plan);
    fftwf_free(fft->in);
    fftwf_free(fft->out);
}
