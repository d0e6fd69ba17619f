/*
 * A streaming short-time Fourier transform. With a hop of H = nperseg - noverlap, frame m
 * is made of the segment d[n] = x[m H + n], less what `detrend` removes:
 *
 *     X[m][k] = sqrt(scale) sum_n w[n] d[n] exp(-j 2 pi k n / nfft),    n < nperseg
 *
 * These are the values of scipy.signal.stft and spectrogram. Bins are in FFT order. Real
 * input gives only the first nfft / 2 + 1, unless two_sided is set.
 */
#ifndef GPUDSP_STFT_H
#define GPUDSP_STFT_H

#include <gpudsp/welch.h>

/* What is stored for each bin. All but the first are real, and floats or doubles. */
typedef enum {
    GPUDSP_STFT_COMPLEX = 0,
    GPUDSP_STFT_PSD = 1, /* |X|^2, doubled where a bin stands for its mirror too */
    GPUDSP_STFT_MAGNITUDE = 2,
    GPUDSP_STFT_ANGLE = 3, /* from -pi to pi */
    GPUDSP_STFT_PHASE = 4  /* the angle, unwrapped from each bin to the next */
} gpudsp_stft_mode;

typedef struct {
    size_t struct_size;       /* set by GPUDSP_STFT_CONFIG_INIT */
    uint32_t nperseg;         /* 1 to 2^24 */
    int noverlap;             /* below nperseg; down to -2^24, which skips samples */
    uint32_t nfft;            /* nperseg to 2^24; 0 means nperseg */
    gpudsp_scaling scaling;   /* SciPy's stft has GPUDSP_SCALE_SPECTRUM */
    const float* window;      /* host memory, copied; NULL: periodic Hann */
    const double* window_f64; /* in place of window */
    size_t n_window;          /* nperseg, or 0 with no window */
    double samp_rate;         /* in Hz, for a density; 0 means 1 */
    size_t batch;             /* independent streams, up to 2^24; 0 means 1 */
    gpudsp_layout layout;
    gpudsp_sample_type input_type;
    gpudsp_output_type output_type;
    gpudsp_window_type window_type;
    gpudsp_detrend detrend;
    gpudsp_stft_mode mode;
    bool two_sided;
    bool boundary; /* the stream is taken to start and end with nperseg / 2 zeros */
    bool padded;   /* and to end with as many more as complete a segment */
    bool unused;
    unsigned : 32; /* so that no later field lies in the tail padding */
} gpudsp_stft_config;

/* clang-format off */
#define GPUDSP_STFT_CONFIG_INIT                                                          \
    { sizeof(gpudsp_stft_config), 0, 0, 0, GPUDSP_SCALE_DENSITY, NULL, NULL, 0, 0.0, 0,  \
      GPUDSP_SEQUENTIAL, GPUDSP_CF32, GPUDSP_OUT_AUTO, GPUDSP_WINDOW_REAL,               \
      GPUDSP_DETREND_NONE, GPUDSP_STFT_COMPLEX, false, false, false, false }
/* clang-format on */

/*
 * flush gives the frames that `boundary` and `padded` complete. delay_samples is
 * (nperseg - 1) / 2, from the middle of a segment to its last sample.
 */
GPUDSP_STREAM_CALLS(stft);

/* The frames that the next n_in samples (of each stream) will give. */
GPUDSP_EXPORT size_t gpudsp_stft_output_count(const gpudsp_stft* s, size_t n_in);

/*
 * Takes all n_in samples and queues the work. in and out are memory of the queue's
 * device, aligned to a sample.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity][bins]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch][bins]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_stft_process(gpudsp_stft* s,
                                                const void* in,
                                                size_t n_in,
                                                void* out,
                                                size_t out_capacity,
                                                size_t* n_out);

#endif
