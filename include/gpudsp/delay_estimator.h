/*
 * Finds how one signal lags another, to a small part of a sample:
 *
 *     x(t) = gain exp(j phase_rad) reference(t - delay_samples) + noise
 *
 * For real signals, the phase is that of the positive frequencies. The three are what a
 * gpudsp_correction needs as its offset_samples, phase_rad and gain.
 *
 * One object serves one thread at a time.
 */
#ifndef GPUDSP_DELAY_ESTIMATOR_H
#define GPUDSP_DELAY_ESTIMATOR_H

#include <gpudsp/queue.h>
#include <stdbool.h>

typedef struct gpudsp_delay_estimator gpudsp_delay_estimator;

typedef struct {
    size_t struct_size; /* set by GPUDSP_DELAY_ESTIMATOR_CONFIG_INIT */
    uint32_t length;    /* the usual samples in a call, and the most: 1024 to 2^27 */
    uint32_t max_lag;   /* under length */
    /* The chance that one call locks on unrelated signals, under 1; 0 means 1e-6. */
    double false_alarm;
    gpudsp_sample_type input_type;
    unsigned : 32; /* so that no later field lies in the tail padding */
} gpudsp_delay_estimator_config;

#define GPUDSP_DELAY_ESTIMATOR_CONFIG_INIT \
    { sizeof(gpudsp_delay_estimator_config), 0, 0, 0.0, GPUDSP_CF32 }

typedef struct {
    bool locked; /* if not, the rest is only the best guess, and may be far out */
    double delay_samples;
    double delay_error_samples; /* one standard deviation, from the fit's scatter */
    double phase_rad;
    double gain;      /* the ratio of the RMS amplitudes, noise included */
    double coherence; /* 0 to 1, over the whole band, at the best delay found */
    double quality;   /* the detection statistic over its threshold: a lock needs 1 */
} gpudsp_delay;

/* Checks, plans, compiles and allocates. No other call does any of that. */
GPUDSP_EXPORT gpudsp_status
gpudsp_delay_estimator_create(gpudsp_queue* queue,
                              const gpudsp_delay_estimator_config* config,
                              gpudsp_delay_estimator** made);

/* Both signals are n samples in memory of the queue's device. It waits for the result. */
GPUDSP_EXPORT gpudsp_status gpudsp_delay_estimator_estimate(gpudsp_delay_estimator* e,
                                                            const void* reference,
                                                            const void* x,
                                                            size_t n,
                                                            gpudsp_delay* found);

/* The method of its search over lags, for people to read. e owns the text. */
GPUDSP_EXPORT const char* gpudsp_delay_estimator_plan(const gpudsp_delay_estimator* e);

/* NULL is fine. */
GPUDSP_EXPORT void gpudsp_delay_estimator_destroy(gpudsp_delay_estimator* e);

#endif
