/*
 * Streaming cross-correlation by FFT. The inputs are cut into stretches of `length`
 * samples, and each stretch gives, for every input i but input 0,
 *
 *     r_i[lag] = sum_n x_i[n + lag] conj(x_0[n]),   -max_lag <= lag <= max_lag
 *
 * with 0 outside the stretch. These are the numbers of SciPy's correlate(x_i, x_0). A
 * late input peaks at a positive lag.
 */
#ifndef GPUDSP_LAG_CORRELATOR_H
#define GPUDSP_LAG_CORRELATOR_H

#include <gpudsp/stream.h>
#include <stdbool.h>

typedef struct {
    size_t struct_size; /* set by GPUDSP_LAG_CORRELATOR_CONFIG_INIT */
    uint32_t ninputs;   /* 2 to 64 */
    uint32_t length;    /* 1 to 2^28 / ninputs */
    uint32_t max_lag;   /* under length */
    gpudsp_sample_type input_type;
    gpudsp_output_type output_type;
    uint32_t unused; /* in place of padding, which C would leave unset */
} gpudsp_lag_correlator_config;

#define GPUDSP_LAG_CORRELATOR_CONFIG_INIT \
    { sizeof(gpudsp_lag_correlator_config), 0, 0, 0, GPUDSP_CF32, GPUDSP_OUT_AUTO, 0 }

/* Where |r| is highest, between samples too, and r there. */
typedef struct {
    double lag_samples;
    double magnitude;
    double phase_rad;
} gpudsp_lag_peak;

/*
 * If a stretch was begun, flush gives its output. delay_samples is (length - 1) / 2,
 * from a stretch's end to its middle.
 */
GPUDSP_STREAM_CALLS(lag_correlator);

/*
 * These two act on the cross spectrum, whose size is the first power of two that is not
 * under length + max_lag. The band is in cycles a sample, ends included, and at first all
 * of it. Whitening keeps only each bin's phase (GCC-PHAT), so a perfect match reads 1.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_set_band(gpudsp_lag_correlator* c,
                                                           double low_cycles,
                                                           double high_cycles);
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_set_whiten(gpudsp_lag_correlator* c,
                                                             bool whiten);

/* The outputs that the next n_in samples of each input will give. */
GPUDSP_EXPORT size_t gpudsp_lag_correlator_output_count(const gpudsp_lag_correlator* c,
                                                        size_t n_in);

/*
 * Takes n_in samples at each in[i], up to 2^38, and queues the work. The array is host
 * memory. The samples and out are memory of the queue's device, aligned to a sample. out
 * is of output_type, [out_capacity][ninputs - 1][2 max_lag + 1].
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_process(gpudsp_lag_correlator* c,
                                                          const void* const* in,
                                                          size_t n_in,
                                                          void* out,
                                                          size_t out_capacity,
                                                          size_t* n_out);

/* Finds the peaks of n_out outputs, and waits for them. peaks is host memory,
 * [n_out][ninputs - 1]. */
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_peaks(gpudsp_lag_correlator* c,
                                                        const void* out,
                                                        size_t n_out,
                                                        gpudsp_lag_peak* peaks);

#endif
