/*
 * The streaming inverse of the short-time Fourier transform, by overlap and add. With a
 * hop of H = nperseg - noverlap, and s[m] the inverse FFT of frame m,
 *
 *     y[n] = sum_m w[n - m H] s[m][n - m H] / sqrt(scale) / c[n]
 *     c[n] = sum_m w[n - m H]^2
 *
 * over the frames that the stream has. Where c is 1e-10 or less, it is taken as 1. These
 * are the values of scipy.signal.istft with boundary=False.
 *
 * A frame has nfft / 2 + 1 bins and the output is real, unless two_sided is set. Then it
 * has nfft bins in FFT order, and the output is complex.
 */
#ifndef GPUDSP_ISTFT_H
#define GPUDSP_ISTFT_H

#include <gpudsp/welch.h>

/* Those fields that gpudsp_stft_config has too mean what they do there. */
typedef struct {
    size_t struct_size; /* set by GPUDSP_ISTFT_CONFIG_INIT */
    uint32_t nperseg;
    int noverlap;
    uint32_t nfft;
    gpudsp_scaling scaling;
    const float* window;
    const double* window_f64;
    size_t n_window;
    double samp_rate;
    size_t batch;
    gpudsp_layout layout;
    gpudsp_sample_type input_type;
    gpudsp_output_type output_type;
    bool two_sided;
    bool plain_sum; /* c is 1 everywhere */
    bool unused, also_unused;
} gpudsp_istft_config;

/* clang-format off */
#define GPUDSP_ISTFT_CONFIG_INIT                                                         \
    { sizeof(gpudsp_istft_config), 0, 0, 0, GPUDSP_SCALE_DENSITY, NULL, NULL, 0, 0.0,    \
      0, GPUDSP_SEQUENTIAL, GPUDSP_CF32, GPUDSP_OUT_AUTO, false, false, false, false }
/* clang-format on */

/*
 * Each frame gives H samples, and flush gives the last frame's other noverlap.
 * delay_samples is (nperseg / 2) / H: after a transform with `boundary`, the output is so
 * many frames late.
 */
GPUDSP_STREAM_CALLS(istft);

/* The samples that the next n_in frames (of each stream) will give. */
GPUDSP_EXPORT size_t gpudsp_istft_output_count(const gpudsp_istft* s, size_t n_in);

/*
 * Takes all n_in frames and queues the work. in and out are memory of the queue's device,
 * aligned to a sample.
 *
 *     sequential   in[batch][n_in][bins]   out[batch][out_capacity]
 *     interleaved  in[n_in][batch][bins]   out[out_capacity][batch]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_istft_process(gpudsp_istft* s,
                                                 const void* in,
                                                 size_t n_in,
                                                 void* out,
                                                 size_t out_capacity,
                                                 size_t* n_out);

#endif
