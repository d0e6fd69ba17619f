/*
 * A recursive filter: a cascade of second-order sections, each of which computes
 *
 *     a0 y[n] = b0 x[n] + b1 x[n - 1] + b2 x[n - 2] - a1 y[n - 1] - a2 y[n - 2]
 *
 * as SciPy's sosfilt does. A stream starts at rest. With a decimation D, only the last
 * section's y[0], y[D], y[2 D] ... are given. A NaN spoils all that follows, until a
 * reset.
 */
#ifndef GPUDSP_IIR_H
#define GPUDSP_IIR_H

#include <gpudsp/stream.h>

typedef struct {
    size_t struct_size; /* set by GPUDSP_IIR_CONFIG_INIT */
    /* Host memory, copied: b0, b1, b2, a0, a1 and a2 of each of 1 to 32 sections. */
    const double* sos;
    size_t n_sos; /* the doubles in it: 6 a section, or 12 if they are complex */
    gpudsp_tap_type tap_type;
    uint32_t decimation; /* up to 2^24; 0 means 1 */
    gpudsp_sample_type input_type;
    gpudsp_output_type output_type;
    size_t batch; /* independent streams, up to 2^30; 0 means 1 */
    gpudsp_layout layout;
    unsigned : 32;
} gpudsp_iir_config;

#define GPUDSP_IIR_CONFIG_INIT                      \
    { sizeof(gpudsp_iir_config), NULL, 0,           \
      GPUDSP_REAL_TAPS,          0,    GPUDSP_CF32, \
      GPUDSP_OUT_AUTO,           0,    GPUDSP_SEQUENTIAL }

/* delay_samples is 0, since the delay differs with frequency. A flush gives nothing. */
GPUDSP_STREAM_CALLS(iir);

/* The outputs that the next n_in samples will give. Counts are for each stream. */
GPUDSP_EXPORT size_t gpudsp_iir_output_count(const gpudsp_iir* f, size_t n_in);

/*
 * Takes all n_in samples, up to 2^38, and queues the work. in and out are memory of the
 * queue's device, aligned to a sample.
 *
 *     sequential   in[batch][n_in]   out[batch][out_capacity]
 *     interleaved  in[n_in][batch]   out[out_capacity][batch]
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_iir_process(gpudsp_iir* f,
                                               const void* in,
                                               size_t n_in,
                                               void* out,
                                               size_t out_capacity,
                                               size_t* n_out);

/*
 * Filters whole signals forwards and then backwards, as SciPy's sosfiltfilt does, and
 * leaves the stream as it was. Each end first grows by `pad` samples, fewer than n_in,
 * which mirror the signal through the point at that end. Each pass starts as if its first
 * sample had always been there.
 *
 * out has room for just ceil(n_in / D) samples of each stream. `between` is the caller's
 * scratch, for n_in + pad samples of each stream. They are in the precision of the
 * arithmetic, and complex if the output is.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_iir_filter_both_ways(
    gpudsp_iir* f, const void* in, size_t n_in, size_t pad, void* between, void* out);

#endif
