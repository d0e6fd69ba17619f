/*
 * The lag correlator proposes a whole lag, plain and then whitened. The FX correlator
 * gives the cross spectrum of the signals' overlap at that lag, and fit.c judges it.
 */
#include "internal/delay_estimator.h"
#include "base/checks.h"
#include "base/integers.h"
#include "base/samples.h"
#include "dsp/lowpass.h"
#include "internal/xcorr.h"
#include "ops/delay/fit.h"
#include "stream/config.h"
#include "stream/stream.h"

#include <gpudsp/lag_correlator.h>

#include <math.h>
#include <stdlib.h>

enum { least_length = 1024, branch_taps = 8 };

struct gpudsp_delay_estimator {
    gpudsp_queue* queue;
    gd_pool pool;
    gpudsp_delay_estimator_config config;
    gpudsp_lag_correlator* coarse;
    gpudsp_xcorr* fine;
    void *lags, *visibilities;
    gd_reals fetched;
    double complex* widened;
    gd_cross_spectrum spectrum;
    double threshold;
    double powers[2];
};

static const char what[] = "delay_estimator";

/* Few frames of many channels: a tone then spoils little, and a narrow signal has enough.
 * The filter leaks under -100 dB, since a leaking tone would pass for a wide signal. */
static gpudsp_status create_fine(gpudsp_delay_estimator* e)
{
    gpudsp_xcorr_config config = GPUDSP_XCORR_CONFIG_INIT;
    config.ninputs = 2;
    config.numchans = 64;
    while (config.numchans < 4096 && 64 * config.numchans <= e->config.length)
        config.numchans *= 2;
    config.averages = (uint64_t)1 << 40;
    config.input_type = e->config.input_type;
    config.shift = !e->spectrum.one_sided;
    config.n_taps = (size_t)branch_taps * config.numchans;
    e->spectrum.channels = (int)config.numchans;

    double* taps;
    GD_NEW(taps, config.n_taps);
    config.taps_f64 = taps;
    const gpudsp_internal_options options = { .keeps_no_history = true };
    gd_stream* fine = NULL;
    gpudsp_status status = gd_lowpass(0.5 / config.numchans,
                                      gd_kaiser(10.0),
                                      1.0,
                                      config.n_taps,
                                      (gd_reals){ taps, true });
    if (status == GPUDSP_OK)
        status = gpudsp_internal_stream_create(
            e->queue, &gpudsp_internal_xcorr_operation, &config, &options, &fine);
    e->fine = (gpudsp_xcorr*)fine;
    free(taps);
    return status;
}

static gpudsp_status set_up(gpudsp_delay_estimator* e,
                            const gpudsp_delay_estimator_config* config)
{
    GD_TRY(gd_check_streams(config->input_type, 1, 1, GPUDSP_SEQUENTIAL));
    if (config->length < least_length || config->length > 1U << 27)
        return GD_REFUSE(
            "length is %u; use %d to 2^27 samples", config->length, least_length);
    if (!(config->false_alarm >= 0.0 && config->false_alarm < 1.0))
        return GD_REFUSE("false_alarm is %g; use a probability under 1",
                         config->false_alarm);
    e->config = *config;
    e->spectrum.one_sided = gd_sample_floats(config->input_type) == 1;
    const size_t n_lags = 2 * (size_t)config->max_lag + 1;
    e->threshold = gd_detection_threshold(
        (double)n_lags, config->false_alarm != 0.0 ? config->false_alarm : 1e-6);

    gpudsp_lag_correlator_config coarse = GPUDSP_LAG_CORRELATOR_CONFIG_INIT;
    coarse.ninputs = 2;
    coarse.length = config->length;
    coarse.max_lag = config->max_lag;
    coarse.input_type = config->input_type;
    GD_TRY(gpudsp_lag_correlator_create(e->queue, &coarse, &e->coarse));
    /* With one side, the peak is the envelope's and not some crest of the carrier. */
    if (e->spectrum.one_sided)
        GD_TRY(gpudsp_lag_correlator_set_band(e->coarse, 0.0, 0.5));
    GD_TRY(create_fine(e));
    const size_t channels = (size_t)e->spectrum.channels;
    const bool in_double = gd_sample_part(config->input_type) == gd_f64;
    const size_t point_bytes = 2 * (size_t)gd_real_bytes(in_double);
    GD_TRY(gd_new_reals(&e->pool, 6 * channels, in_double, &e->fetched));
    GD_POOL_NEW(&e->pool, e->widened, 3 * channels);
    GD_POOL_NEW(&e->pool, e->spectrum.scratch, channels);
    e->spectrum.visibilities = e->widened;
    GD_TRY(gd_alloc(&e->pool, point_bytes * n_lags, &e->lags));
    return gd_alloc(&e->pool, 3 * channels * point_bytes, &e->visibilities);
}

gpudsp_status gpudsp_delay_estimator_create(gpudsp_queue* queue,
                                            const gpudsp_delay_estimator_config* config,
                                            gpudsp_delay_estimator** made)
{
    if (!queue || !made)
        return GD_REFUSE("%s: %s is NULL", what, queue ? "made" : "queue");
    *made = NULL;
    gpudsp_delay_estimator_config whole;
    GD_TRY(gd_blame(what, gd_read_config(what, config, &whole, sizeof whole)));
    GD_NEW(*made, 1);
    (*made)->queue = (*made)->pool.queue = queue;
    const gpudsp_status status = gd_blame(what, set_up(*made, &whole));
    if (status != GPUDSP_OK) {
        gpudsp_delay_estimator_destroy(*made);
        *made = NULL;
    }
    return status;
}

const char* gpudsp_delay_estimator_plan(const gpudsp_delay_estimator* e)
{
    return gpudsp_lag_correlator_plan(e->coarse);
}

void gpudsp_delay_estimator_destroy(gpudsp_delay_estimator* e)
{
    if (!e)
        return;
    gpudsp_lag_correlator_destroy(e->coarse);
    gpudsp_xcorr_destroy(e->fine);
    gd_pool_free(&e->pool);
    free(e);
}

static gpudsp_status propose(
    gpudsp_delay_estimator* e, const void* const* in, size_t n, bool whiten, double* lag)
{
    size_t count;
    gpudsp_lag_peak peak;
    GD_TRY(gpudsp_lag_correlator_set_whiten(e->coarse, whiten));
    GD_TRY(gpudsp_lag_correlator_process(e->coarse, in, n, e->lags, 1, &count));
    GD_TRY(gpudsp_lag_correlator_flush(e->coarse, e->lags, 1, &count));
    GD_TRY(gpudsp_lag_correlator_peaks(e->coarse, e->lags, 1, &peak));
    *lag = round(peak.lag_samples);
    return GPUDSP_OK;
}

/* Keeps the fit at this lag if it is better than the best so far. */
static gpudsp_status try_lag(gpudsp_delay_estimator* e,
                             const void* const* in,
                             const size_t* counts,
                             double lag,
                             gpudsp_delay* best)
{
    const gpudsp_correction shifts[] = { { 0 }, { .offset_samples = lag } };
    size_t count;
    GD_TRY(gpudsp_xcorr_set_corrections(e->fine, shifts, 1.0, 0.0));
    GD_TRY(gpudsp_xcorr_process(e->fine, in, counts, NULL, 0, &count));
    e->spectrum.frames = (double)gpudsp_xcorr_pending_frames(e->fine);
    GD_TRY(gpudsp_xcorr_flush(e->fine, e->visibilities, 1, &count));
    if (count == 0)
        return GPUDSP_OK;
    const size_t bins = gpudsp_xcorr_bins(e->fine);
    GD_TRY(gpudsp_queue_download(e->queue,
                                 e->fetched.data,
                                 e->visibilities,
                                 6 * bins * (size_t)gd_real_bytes(e->fetched.in_double)));
    GD_TRY(gpudsp_queue_wait(e->queue));
    for (size_t i = 0; i < 3 * bins; i++)
        e->widened[i] =
            gd_real_at(e->fetched, 2 * i) + I * gd_real_at(e->fetched, 2 * i + 1);
    for (size_t i = 0; i < 2; i++) {
        e->powers[i] = 0.0;
        for (size_t k = 0; k < bins; k++)
            e->powers[i] += creal(e->widened[2 * i * bins + k]);
    }
    gpudsp_delay fit = gd_fit_delay(&e->spectrum, e->threshold);
    fit.delay_samples += lag;
    if (fit.quality > best->quality && fabs(fit.delay_samples) <= e->config.max_lag + 1.0)
        *best = fit;
    return GPUDSP_OK;
}

static gpudsp_status estimate(gpudsp_delay_estimator* e,
                              const void* const* in,
                              const size_t* counts,
                              gpudsp_delay* found)
{
    const size_t n = GD_MAX(counts[0], counts[1]);
    if (n > e->config.length)
        return GD_REFUSE("n is %zu; use up to the length, %u", n, e->config.length);
    *found = (gpudsp_delay){ 0 };
    e->powers[0] = e->powers[1] = 0.0;
    /* The last call may have failed halfway. */
    GD_TRY(gpudsp_lag_correlator_reset(e->coarse));
    GD_TRY(gpudsp_xcorr_reset(e->fine));
    if (n > 0) {
        double plain, whitened;
        GD_TRY(propose(e, in, n, false, &plain));
        GD_TRY(propose(e, in, n, true, &whitened));
        GD_TRY(try_lag(e, in, counts, plain, found));
        if (whitened != plain)
            GD_TRY(try_lag(e, in, counts, whitened, found));
    }
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_estimate_delay(gpudsp_delay_estimator* e,
                                             const void* const in[2],
                                             const size_t counts[2],
                                             gpudsp_delay* found)
{
    GD_TRY(gd_check_object(what, e));
    if (!found)
        return GD_REFUSE("%s: found is NULL", what);
    return gd_blame(what, estimate(e, in, counts, found));
}

void gpudsp_internal_delay_estimator_powers(const gpudsp_delay_estimator* e,
                                            double powers[2])
{
    powers[0] = e->powers[0];
    powers[1] = e->powers[1];
}

gpudsp_status gpudsp_delay_estimator_estimate(gpudsp_delay_estimator* e,
                                              const void* reference,
                                              const void* x,
                                              size_t n,
                                              gpudsp_delay* found)
{
    return gpudsp_internal_estimate_delay(
        e, (const void*[]){ reference, x }, (size_t[]){ n, n }, found);
}
