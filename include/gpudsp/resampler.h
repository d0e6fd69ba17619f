/*
 * A streaming rational resampler. With interpolation I, decimation D and L taps h,
 *
 *     y[m] = sum_n x[n] h[m D + start - n I]
 *
 * where x is 0 outside the stream, and the alignment sets `start`. The taps are used as
 * given, so unit gain needs sum(h) = I. An output comes as soon as its newest sample has.
 * With those that flush adds, N samples give ceil(N I / D) outputs, however they are cut.
 */
#ifndef GPUDSP_RESAMPLER_H
#define GPUDSP_RESAMPLER_H

#include <gpudsp/stream.h>

typedef enum {
    GPUDSP_ALIGN_STOCK = 0,   /* start = (ceil(L / I) - 1) I: GNU Radio's resampler */
    GPUDSP_ALIGN_CAUSAL = 1,  /* start = 0: SciPy's upfirdn */
    GPUDSP_ALIGN_CENTERED = 2 /* start = floor((L - 1) / 2): SciPy's resample_poly */
} gpudsp_alignment;

typedef struct {
    size_t struct_size;                 /* set by GPUDSP_RESAMPLER_CONFIG_INIT */
    uint32_t interpolation, decimation; /* in lowest terms, each is 1 to 2^24 */
    const float* taps; /* host memory, copied; NULL: we design them, as GNU Radio does */
    size_t n_taps;     /* up to 2^24, given or designed */
    gpudsp_sample_type input_type;
    gpudsp_tap_type tap_type;
    gpudsp_alignment align;
    size_t batch; /* independent streams, up to 2^30; 0 means 1 */
    gpudsp_layout layout;
    /* Where the designed pass band ends, over the lower rate. Under 0.5; 0 means 0.4. */
    double fractional_bw;
    const double* taps_f64; /* in place of taps */
    gpudsp_output_type output_type;
    uint32_t unused; /* in place of padding, which C would leave unset */
} gpudsp_resampler_config;

#define GPUDSP_RESAMPLER_CONFIG_INIT   \
    { sizeof(gpudsp_resampler_config), \
      0,                               \
      0,                               \
      NULL,                            \
      0,                               \
      GPUDSP_CF32,                     \
      GPUDSP_REAL_TAPS,                \
      GPUDSP_ALIGN_STOCK,              \
      0,                               \
      GPUDSP_SEQUENTIAL,               \
      0.0,                             \
      NULL,                            \
      GPUDSP_OUT_AUTO,                 \
      0 }

/*
 * delay_samples is ((L - 1) / 2 - start) / I: with symmetric taps, y[m] stands for the
 * input at m D / I - delay. It is negative in the stock alignment.
 */
GPUDSP_STREAM_CALLS(resampler);

/* The outputs that the next n_in samples will give. Counts are for each stream. */
GPUDSP_EXPORT size_t gpudsp_resampler_output_count(const gpudsp_resampler* r,
                                                   size_t n_in);

/*
 * Takes all n_in samples, up to 2^38, and queues the work. in and out are memory of the
 * queue's device, aligned to a sample. out is of output_type: real if the samples and
 * the taps are both real, and else complex.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_resampler_process(gpudsp_resampler* r,
                                                     const void* in,
                                                     size_t n_in,
                                                     void* out,
                                                     size_t out_capacity,
                                                     size_t* n_out);

/*
 * Changes taps in mid-stream: r gives the output that previous would have given next, and
 * goes on from there. The two share a queue, a ratio, a batch and an input type. Samples
 * older than previous's filter count as 0. If r's filter is the shorter, this allocates.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_resampler_take_over(gpudsp_resampler* r,
                                                       const gpudsp_resampler* previous);

/* The ratio that the taps go with: as given, or in lowest terms for designed taps. */
GPUDSP_EXPORT uint32_t gpudsp_resampler_interpolation(const gpudsp_resampler* r);
GPUDSP_EXPORT uint32_t gpudsp_resampler_decimation(const gpudsp_resampler* r);

/* The taps in use, given or designed, of the config's tap_type. r owns the memory. */
GPUDSP_EXPORT const float* gpudsp_resampler_taps(const gpudsp_resampler* r,
                                                 size_t* n_taps);
/* The same, for a stream in double. Each gives NULL for the other precision. */
GPUDSP_EXPORT const double* gpudsp_resampler_taps_f64(const gpudsp_resampler* r,
                                                      size_t* n_taps);

#endif
