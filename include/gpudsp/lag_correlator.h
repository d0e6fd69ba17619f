/*
 * Streaming cross-correlation by FFT. The inputs are cut into stretches of `length`
 * samples, and each stretch gives, for every input i but input 0,
 *
 *     r_i[lag] = sum_n x_i[n + lag] conj(x_0[n]),   -max_lag <= lag <= max_lag
 *
 * with 0 outside the stretch. These are the numbers of SciPy's correlate(x_i, x_0). A
 * late input peaks at a positive lag.
 *
 * One object serves one thread at a time.
 */
#ifndef GPUDSP_LAG_CORRELATOR_H
#define GPUDSP_LAG_CORRELATOR_H

#include <gpudsp/queue.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpudsp_lag_correlator gpudsp_lag_correlator;

typedef struct {
    size_t struct_size; /* set by GPUDSP_LAG_CORRELATOR_CONFIG_INIT */
    uint32_t ninputs;   /* 2 to 64 */
    uint32_t length;    /* 1 to 2^28 / ninputs */
    uint32_t max_lag;   /* under length */
    gpudsp_sample_type input_type;
} gpudsp_lag_correlator_config;

#define GPUDSP_LAG_CORRELATOR_CONFIG_INIT \
    { sizeof(gpudsp_lag_correlator_config), 0, 0, 0, GPUDSP_CF32 }

/* Where |r| is highest, between samples too, and r there. */
typedef struct {
    double lag_samples;
    double magnitude;
    double phase_rad;
} gpudsp_lag_peak;

/* Checks, plans, compiles and allocates. No other call does any of that. */
GPUDSP_EXPORT gpudsp_status
gpudsp_lag_correlator_create(gpudsp_queue* queue,
                             const gpudsp_lag_correlator_config* config,
                             gpudsp_lag_correlator** made);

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
 * is complex float, [out_capacity][ninputs - 1][2 max_lag + 1].
 *
 * If out is too small, or overlaps the input, fails and leaves the state alone.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_process(gpudsp_lag_correlator* c,
                                                          const void* const* in,
                                                          size_t n_in,
                                                          void* out,
                                                          size_t out_capacity,
                                                          size_t* n_out);

/* The outputs that flush would give now: 1 if a stretch was begun, or else 0. */
GPUDSP_EXPORT size_t gpudsp_lag_correlator_flush_count(const gpudsp_lag_correlator* c);

/* Ends the stream and resets. A stretch that was begun gives an output. */
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_flush(gpudsp_lag_correlator* c,
                                                        void* out,
                                                        size_t out_capacity,
                                                        size_t* n_out);

/* Finds the peaks of n_out outputs, and waits for them. peaks is host memory,
 * [n_out][ninputs - 1]. */
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_peaks(gpudsp_lag_correlator* c,
                                                        const void* out,
                                                        size_t n_out,
                                                        gpudsp_lag_peak* peaks);

/* Forgets the stream: the next sample starts a stretch. */
GPUDSP_EXPORT gpudsp_status gpudsp_lag_correlator_reset(gpudsp_lag_correlator* c);

/* (length - 1) / 2: a stretch's middle lies so far before its newest sample. */
GPUDSP_EXPORT double gpudsp_lag_correlator_delay_samples(const gpudsp_lag_correlator* c);

/* The method chosen, for people to read. c owns the text, and its wording may change. */
GPUDSP_EXPORT const char* gpudsp_lag_correlator_plan(const gpudsp_lag_correlator* c);

/* NULL is fine. */
GPUDSP_EXPORT void gpudsp_lag_correlator_destroy(gpudsp_lag_correlator* c);

#ifdef __cplusplus
}
#endif

#endif
