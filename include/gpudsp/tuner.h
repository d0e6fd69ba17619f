/*
 * A bank of tuners on one stream. Each moves its frequency to 0 Hz, filters, and gives
 * out_rate_hz samples a second. With R = samp_rate / out_rate_hz, tuner k's output is
 *
 *     y[m][k] = sum_n x[n] exp(-j phi_k(n)) h_k(m R - n)
 *
 * where x is 0 outside the stream, and phi_k(n) = 2 pi n freqs_hz[k] / samp_rate until a
 * setter changes its slope. With those that flush adds, N samples give ceil(N / R)
 * frames.
 *
 * The designed h_k has no delay. Its response is erfc((|f| - 5 B / 8) / s) / 2 for the
 * bandwidth B, with s such that it is within `atten` dB of 1 up to B / 2, and of 0 from
 * 3 B / 4. A B above 0.8 out_rate_hz has a steeper edge, which ends at 0.6 out_rate_hz.
 * Frames come in blocks of some hundreds. Where phi_k bends, h_k is applied first, about
 * the frequency of the moment, so a retune has no transient.
 *
 * Given taps are h[0], h[1] ... and R must be whole. Then phi_k starts at (n_taps - 1) /
 * 2 times its slope, which gives the samples of GNU Radio's freq_xlating_fir_filter, and
 * a frame comes as soon as its newest sample has.
 */
#ifndef GPUDSP_TUNER_H
#define GPUDSP_TUNER_H

#include <gpudsp/stream.h>

typedef struct {
    size_t struct_size; /* set by GPUDSP_TUNER_CONFIG_INIT */
    const double*
        freqs_hz;      /* from the centre, within samp_rate / 2; host memory, copied */
    size_t n_freqs_hz; /* 1 to 65536 */
    double samp_rate;
    double out_rate_hz; /* up to samp_rate */
    /* Two-sided, up to out_rate_hz: one for all, or one each. NULL: 0.8 out_rate_hz. */
    const double* bandwidth_hz;
    size_t n_bandwidth_hz;
    const float* taps; /* a low-pass filter at samp_rate, in place of the designed one */
    size_t n_taps;     /* up to 2^24 */
    double atten; /* of the designed filter: 20 to 120 dB, or 260 in double; 0 means 80 */
    gpudsp_sample_type input_type;
    gpudsp_tap_type tap_type;
    size_t batch; /* independent streams, up to 65536 and 2^20 / n_freqs_hz; 0 means 1 */
    gpudsp_layout layout;
    gpudsp_output_type output_type; /* a complex one */
    const double* taps_f64;         /* in place of taps */
} gpudsp_tuner_config;

#define GPUDSP_TUNER_CONFIG_INIT   \
    { sizeof(gpudsp_tuner_config), \
      NULL,                        \
      0,                           \
      0.0,                         \
      0.0,                         \
      NULL,                        \
      0,                           \
      NULL,                        \
      0,                           \
      0.0,                         \
      GPUDSP_CF32,                 \
      GPUDSP_REAL_TAPS,            \
      0,                           \
      GPUDSP_SEQUENTIAL,           \
      GPUDSP_OUT_AUTO,             \
      NULL }

/*
 * Frame m stands for the input at m R - delay_samples. That delay is 0 for the designed
 * filter, and (n_taps - 1) / 2 for given taps.
 */
GPUDSP_STREAM_CALLS(tuner);

/* The frames that the next n_in samples (of each stream) will give. */
GPUDSP_EXPORT size_t gpudsp_tuner_output_count(const gpudsp_tuner* t, size_t n_in);

/*
 * Takes all n_in samples and queues the work. in and out are memory of the queue's
 * device, aligned to a sample. out holds output_type; counts are in frames.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity][n_freqs_hz]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch][n_freqs_hz]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_tuner_process(gpudsp_tuner* t,
                                                 const void* in,
                                                 size_t n_in,
                                                 void* out,
                                                 size_t out_capacity,
                                                 size_t* n_out);

/*
 * The setters keep every phase, and compile nothing. set_doppler waits for queued work.
 *
 * This one retunes from the next input sample on, so frames still owed for earlier ones
 * are as they would have been. n is the config's n_freqs_hz. A tuner whose frequency is
 * NaN gives zeros.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_tuner_set_freqs_hz(gpudsp_tuner* t,
                                                      const double* freqs_hz,
                                                      size_t n);

/*
 * From the next frame on, adds to each frequency an offset that changes with time. It
 * goes straight from one row of the table to the next, and stays beyond the ends. times_s
 * rise. offsets_hz is [n_times][n_columns], with one column for all tuners or one each.
 * With no rows, there is no offset.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_tuner_set_doppler(gpudsp_tuner* t,
                                                     const double* times_s,
                                                     size_t n_times,
                                                     const double* offsets_hz,
                                                     size_t n_columns);

/* The time of the next input sample, on that table's clock. A stream starts at 0. */
GPUDSP_EXPORT gpudsp_status gpudsp_tuner_set_time_s(gpudsp_tuner* t, double time_s);

#endif
