/*
 * A streaming resampler for any rate, which may change as it runs. Output m lies at the
 * input's time t[m], in samples, with t[0] = 0 and t[m + 1] = t[m] + 1 / rate.
 *
 *     designed filter   y[m] = s sum_n x[n] g(s (t[m] - n)),  s = min(rate, 1)
 *     L given taps      y[m] = sum_n x[n] h(F (t[m] - n) + floor(L / 2) mod F)
 *
 * g is a windowed sinc with no delay. h joins the taps by straight lines, at F = flt_size
 * taps a sample, as GNU Radio's pfb_arb_resampler does, so unit gain needs sum(h) = F.
 * docs/maths.md defines both. x is 0 outside the stream.
 *
 * The rate is read as the simple fraction that it was rounded from, so 0.1 is exactly
 * 1/10, and t never drifts. With those that flush adds, a stream of N samples gives the
 * outputs with t[m] < N, however it is cut. At one rate, they are ceil(N rate).
 */
#ifndef GPUDSP_ARB_RESAMPLER_H
#define GPUDSP_ARB_RESAMPLER_H

#include <gpudsp/stream.h>

typedef struct {
    size_t struct_size; /* set by GPUDSP_ARB_RESAMPLER_CONFIG_INIT */
    double rate;        /* outputs for each input, from 1e-6 to 1e6 */
    const float* taps;  /* host memory, copied; NULL: the designed filter */
    size_t n_taps;      /* up to 2^22 */
    uint32_t flt_size;  /* given taps for each input sample, up to 2^16; 0 means 32 */
    gpudsp_sample_type input_type;
    /* The designed filter is flat to 0.4 of the lower rate, and down by so many dB from
     * 0.6. Up to 130, or 260 for a stream in double; 0 means 100. */
    double atten;
    size_t batch; /* independent streams, up to 2^30; 0 means 1 */
    gpudsp_layout layout;
    gpudsp_output_type output_type;
    const double* taps_f64; /* in place of taps */
} gpudsp_arb_resampler_config;

#define GPUDSP_ARB_RESAMPLER_CONFIG_INIT   \
    { sizeof(gpudsp_arb_resampler_config), \
      0.0,                                 \
      NULL,                                \
      0,                                   \
      0,                                   \
      GPUDSP_CF32,                         \
      0.0,                                 \
      0,                                   \
      GPUDSP_SEQUENTIAL,                   \
      GPUDSP_OUT_AUTO,                     \
      NULL }

/*
 * y[m] stands for the input at t[m] - delay_samples. That delay is 0 for the designed
 * filter, and ((L - 1) / 2 - floor(L / 2) mod F) / F for symmetric taps.
 */
GPUDSP_STREAM_CALLS(arb_resampler);

/*
 * The outputs that the next n_in samples will give. Counts are for each stream. An output
 * comes once its newest sample has, and the input has passed the time of the next output.
 */
GPUDSP_EXPORT size_t gpudsp_arb_resampler_output_count(const gpudsp_arb_resampler* r,
                                                       size_t n_in);

/*
 * Takes all n_in samples, up to 2^38, and queues the work. in and out are memory of the
 * queue's device, aligned to a sample. out is of output_type: real for real samples,
 * and else complex.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_arb_resampler_process(gpudsp_arb_resampler* r,
                                                         const void* in,
                                                         size_t n_in,
                                                         void* out,
                                                         size_t out_capacity,
                                                         size_t* n_out);

/*
 * The next output keeps its time, and is the first at the new rate. The designed filter
 * follows the rate, and given taps stay. It compiles nothing, but a lower rate may
 * allocate. After a failure all is as it was.
 *
 * A lower rate has a longer designed filter. If that would reach back past the samples
 * that were kept, the old rate goes on until enough have come.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_arb_resampler_set_rate(gpudsp_arb_resampler* r,
                                                          double rate);

/* The rate that was last set. */
GPUDSP_EXPORT double gpudsp_arb_resampler_rate(const gpudsp_arb_resampler* r);

/*
 * Changes the filter in mid-stream: r's next output is at the time of previous's, and it
 * goes on at its own rate. The two share a queue, a batch and an input type. Samples that
 * previous did not keep count as 0. This may allocate.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_arb_resampler_take_over(
    gpudsp_arb_resampler* r, const gpudsp_arb_resampler* previous);

#endif
