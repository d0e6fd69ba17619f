/*
 * A streaming polyphase synthesizer, which joins M channels into one stream. With
 * interpolation I and taps g, frames x[m][k] give
 *
 *     y[n] = sum_m sum_k x[m][k] g[n - m I] exp(+j 2 pi k (n + 2 I) / M)
 *
 * where x is 0 before the stream starts. With I = M these are the samples of GNU Radio's
 * pfb_synthesizer_ccf. Channel k is centred on k / M of the output rate, in FFT order,
 * and has the gain sum(g) / I. Each frame gives I samples.
 *
 * With I < M, the designed taps invert a channelizer whose taps were designed for the
 * same numchans, atten and passband, and whose decimation is I.
 */
#ifndef GPUDSP_SYNTHESIZER_H
#define GPUDSP_SYNTHESIZER_H

#include <gpudsp/stream.h>

typedef struct {
    size_t struct_size;     /* set by GPUDSP_SYNTHESIZER_CONFIG_INIT */
    uint32_t numchans;      /* 1 to 2^20 */
    uint32_t interpolation; /* 1 to numchans; 0 means numchans */
    const float* taps;      /* host memory, copied; NULL: we design them */
    size_t n_taps;          /* up to 2^27 */
    double atten;    /* stop band of the designed taps in dB, up to 140; 0 means 100 */
    double passband; /* that of the channelizer to invert; 0 means 0.4 */
    gpudsp_sample_type input_type;
    gpudsp_tap_type tap_type;
    size_t batch; /* independent streams, up to 2^20; 0 means 1 */
    gpudsp_layout layout;
    gpudsp_output_type output_type;
    const double* taps_f64; /* in place of taps */
} gpudsp_synthesizer_config;

#define GPUDSP_SYNTHESIZER_CONFIG_INIT   \
    { sizeof(gpudsp_synthesizer_config), \
      0,                                 \
      0,                                 \
      NULL,                              \
      0,                                 \
      0.0,                               \
      0.0,                               \
      GPUDSP_CF32,                       \
      GPUDSP_REAL_TAPS,                  \
      0,                                 \
      GPUDSP_SEQUENTIAL,                 \
      GPUDSP_OUT_AUTO,                   \
      NULL }

/*
 * No sample is held back, so flush gives none. delay_samples is (n_taps - 1) / 2 / I:
 * with symmetric taps, the output is so many frames late.
 */
GPUDSP_STREAM_CALLS(synthesizer);

/* The samples that the next n_in frames (of each stream) will give. */
GPUDSP_EXPORT size_t gpudsp_synthesizer_output_count(const gpudsp_synthesizer* s,
                                                     size_t n_in);

/*
 * Takes all n_in frames and queues the work. in and out are memory of the queue's device,
 * aligned to a sample. out is of output_type.
 *
 *     sequential   in[batch][n_in][numchans]   out[batch][out_capacity]
 *     interleaved  in[n_in][batch][numchans]   out[out_capacity][batch]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_synthesizer_process(gpudsp_synthesizer* s,
                                                       const void* in,
                                                       size_t n_in,
                                                       void* out,
                                                       size_t out_capacity,
                                                       size_t* n_out);

/*
 * Changes taps in mid-stream: s carries on where previous stands. The two share a queue
 * and differ only in their taps. Frames older than previous's filter count as 0.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_synthesizer_take_over(gpudsp_synthesizer* s, const gpudsp_synthesizer* previous);

/* The taps in use, given or designed. Host memory that s owns. */
GPUDSP_EXPORT const float* gpudsp_synthesizer_taps(const gpudsp_synthesizer* s,
                                                   size_t* n_taps);
/* The same, for a stream in double. Each gives NULL for the other precision. */
GPUDSP_EXPORT const double* gpudsp_synthesizer_taps_f64(const gpudsp_synthesizer* s,
                                                        size_t* n_taps);

#endif
