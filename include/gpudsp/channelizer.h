/*
 * A streaming polyphase channelizer. With M channels, decimation D and taps h, frame m is
 *
 *     y[m][k] = sum_l h[l] x[t - l] exp(-j 2 pi k (t - l + 1 + D) / M),  t = m D + D - 1
 *
 * where x is 0 before the stream starts. These are the samples of GNU Radio's
 * pfb.channelizer_ccf. Channel k is centred on k / M of the input rate, in FFT order, and
 * has the gain sum(h). N input samples give floor(N / D) frames, however they are cut.
 */
#ifndef GPUDSP_CHANNELIZER_H
#define GPUDSP_CHANNELIZER_H

#include <gpudsp/stream.h>

typedef struct {
    size_t struct_size;  /* set by GPUDSP_CHANNELIZER_CONFIG_INIT */
    uint32_t numchans;   /* 1 to 2^20 */
    uint32_t decimation; /* 1 to numchans; 0 means numchans */
    const float* taps;   /* host memory, copied; NULL: we design them */
    size_t n_taps;       /* up to 2^27 */
    double atten; /* stop band of the designed taps in dB, up to 140; 0 means 100 */
    gpudsp_sample_type input_type;
    gpudsp_tap_type tap_type;
    size_t batch; /* independent streams, up to 2^20; 0 means 1 */
    gpudsp_layout layout;
    unsigned : 32; /* so that no later field lies in the tail padding */
    /* Where the designed pass band ends, in channel spacings; 0 means 0.4. The stop band
     * starts 0.2 further out. Up to numchans / decimation / 2 - 0.1. */
    double passband;
    const double* taps_f64; /* in place of taps */
    gpudsp_output_type output_type;
    uint32_t unused; /* in place of padding, which C would leave unset */
} gpudsp_channelizer_config;

#define GPUDSP_CHANNELIZER_CONFIG_INIT   \
    { sizeof(gpudsp_channelizer_config), \
      0,                                 \
      0,                                 \
      NULL,                              \
      0,                                 \
      0.0,                               \
      GPUDSP_CF32,                       \
      GPUDSP_REAL_TAPS,                  \
      0,                                 \
      GPUDSP_SEQUENTIAL,                 \
      0.0,                               \
      NULL,                              \
      GPUDSP_OUT_AUTO,                   \
      0 }

/*
 * No frame is held back, so flush gives none. delay_samples is (n_taps - 1) / 2: with
 * symmetric taps, frame m stands for the input at t - delay.
 */
GPUDSP_STREAM_CALLS(channelizer);

/* The frames that the next n_in samples (of each stream) will give. */
GPUDSP_EXPORT size_t gpudsp_channelizer_output_count(const gpudsp_channelizer* c,
                                                     size_t n_in);

/*
 * Takes all n_in samples and queues the work. in and out are memory of the queue's
 * device, aligned to a sample. out is of output_type; counts are in frames.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity][numchans]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch][numchans]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_channelizer_process(gpudsp_channelizer* c,
                                                       const void* in,
                                                       size_t n_in,
                                                       void* out,
                                                       size_t out_capacity,
                                                       size_t* n_out);

/*
 * Changes taps in mid-stream: c carries on where previous stands. The two share a queue
 * and differ only in their taps. Samples older than previous's filter count as 0.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_channelizer_take_over(gpudsp_channelizer* c, const gpudsp_channelizer* previous);

/* The taps in use, given or designed. Host memory that c owns. */
GPUDSP_EXPORT const float* gpudsp_channelizer_taps(const gpudsp_channelizer* c,
                                                   size_t* n_taps);
/* The same, for a stream in double. Each gives NULL for the other precision. */
GPUDSP_EXPORT const double* gpudsp_channelizer_taps_f64(const gpudsp_channelizer* c,
                                                        size_t* n_taps);

#endif
