/*
 * Demodulators for one stream or a batch. Each turns a complex channel, centred on 0 Hz,
 * into audio. The steps are a detector, a filter that also changes the rate, de-emphasis,
 * a high-pass, and a gain:
 *
 *     mode      detector                 flat band      high-pass  gain
 *     FM        arg(x[n] conj(x[n-1]))   all            none       1 at deviation_hz
 *     NFM       the same                 to 3 kHz       30 Hz      0.9 at deviation_hz
 *     WFM       the same                 to 15 kHz      10 Hz      0.9 at deviation_hz
 *     AM        |x|                      to 5 kHz       30 Hz      0.9 over the carrier
 *     USB, LSB  one sideband             0.3 to 3 kHz   none       0.9 for a tone
 *     CW        0 Hz moved to 700 Hz     500 Hz wide    none       0.9 for a tone
 *
 * No flat band goes beyond 0.4 of the lower rate. The filter has no delay: output m
 * stands for the input at m samp_rate / audio_rate_hz. With those that flush adds, N
 * samples give ceil(N audio_rate_hz / samp_rate) outputs. A sample that is not finite
 * counts as 0.
 *
 * Audio comes in whole frames, of 5 to 10 ms but 8 to 256 samples. The squelch and the
 * AGC look one frame ahead, so a frame comes when the next one is complete.
 */
#ifndef GPUDSP_DEMODULATOR_H
#define GPUDSP_DEMODULATOR_H

#include <gpudsp/stream.h>

typedef enum {
    GPUDSP_MODE_FM = 0,
    GPUDSP_MODE_NFM = 1,
    GPUDSP_MODE_WFM = 2,
    GPUDSP_MODE_AM = 3,
    GPUDSP_MODE_USB = 4,
    GPUDSP_MODE_LSB = 5,
    GPUDSP_MODE_CW = 6
} gpudsp_demodulation;

typedef struct {
    size_t struct_size; /* set by GPUDSP_DEMODULATOR_CONFIG_INIT */
    gpudsp_demodulation mode;
    gpudsp_sample_type input_type; /* a complex one */
    double samp_rate;
    double audio_rate_hz; /* any, up to 128 samp_rate; 0 means samp_rate */
    double deviation_hz;  /* the FM modes'; 0 means 75000 for WFM, and else 5000 */
    /* The FM modes', up to 0.002. 0 means 75e-6, but none for FM. -1 means none. */
    double deemphasis_s;
    /* The squelch opens at a frame whose mean |x|^2 reaches this. It is host memory, with
     * one value for all streams or one for each, and is copied. NULL: no squelch. */
    const double* squelch_db;
    size_t n_squelch_db;
    /* It closes squelch_hang_s after a frame that is this far under squelch_db. 0 means
     * 3 dB and 0.25 s, and -1 means none. */
    double squelch_hysteresis_db, squelch_hang_s;
    /* The flat band's top, or CW's width. 0 means the mode's. */
    double audio_bandwidth_hz;
    int no_agc;   /* if 1, AM, USB, LSB and CW have a gain of 1 */
    int stereo;   /* if 1, each output of WFM is two samples: left, right */
    size_t batch; /* independent streams, up to 2^20; 0 means 1 */
    gpudsp_layout layout;
    gpudsp_output_type output_type; /* a real one */
} gpudsp_demodulator_config;

#define GPUDSP_DEMODULATOR_CONFIG_INIT   \
    { sizeof(gpudsp_demodulator_config), \
      GPUDSP_MODE_FM,                    \
      GPUDSP_CF32,                       \
      0.0,                               \
      0.0,                               \
      0.0,                               \
      0.0,                               \
      NULL,                              \
      0,                                 \
      0.0,                               \
      0.0,                               \
      0.0,                               \
      0,                                 \
      0,                                 \
      0,                                 \
      GPUDSP_SEQUENTIAL,                 \
      GPUDSP_OUT_AUTO }

GPUDSP_STREAM_CALLS(demodulator);

/* The outputs that the next n_in samples will give. Counts are for each stream. */
GPUDSP_EXPORT size_t gpudsp_demodulator_output_count(const gpudsp_demodulator* d,
                                                     size_t n_in);

/*
 * Takes all n_in samples and queues the work. in and out are memory of the queue's
 * device, aligned to a sample. out holds output_type, which is real.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_demodulator_process(gpudsp_demodulator* d,
                                                       const void* in,
                                                       size_t n_in,
                                                       void* out,
                                                       size_t out_capacity,
                                                       size_t* n_out);

/*
 * Sets squelch_db from the next frame of audio on. It is host memory, with one value for
 * all streams or one for each. -INFINITY never closes, and INFINITY never opens. This
 * compiles nothing, but waits for queued work.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_demodulator_set_squelch_db(gpudsp_demodulator* d,
                                                              const double* squelch_db,
                                                              size_t n);

/*
 * Changes the mode, or any other setting, in mid-stream: d gives the output that previous
 * would have given next, and goes on from there with previous's squelch levels. The two
 * share a queue, a ratio of rates, a batch and an input type. Samples older than previous
 * has kept count as 0. If d keeps fewer, this allocates.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_demodulator_take_over(gpudsp_demodulator* d, const gpudsp_demodulator* previous);

#endif
