/* Takes the radio's spike off each spectrum, and has each group read its channels. */
#include "base/vectors.h"
#include "ops/survey/channels.h"
#include "ops/survey/dc_spike.h"

#include <math.h>
#include <string.h>

/* What is this far under the band's power is taken for noise, if there is no other. */
static const double dynamic_range = 1e-9;

struct gpudsp_internal_judge {
    gd_pool pool;
    double samp_rate;
    gd_band_spectrum spectrum;
    gd_dc_spike spike;
    size_t n_groups, n_channels;
    gd_channel_watch* groups;
    gd_bin_span* spans;
    gpudsp_internal_verdict* verdicts;
};

/* Fine enough to show the gaps between signals, and to tell the spike from a sideband. */
static int
bins_for(double samp_rate, const gpudsp_internal_channel_group* groups, size_t n_groups)
{
    double bin_hz = 1600;
    for (size_t i = 0; i < n_groups; i++)
        bin_hz = fmin(bin_hz, gd_signal_width_hz(&groups[i]) / 8);
    int bins = 64;
    while (bins < 1 << 24 && samp_rate / bins > fmax(bin_hz, 125))
        bins *= 2;
    return bins;
}

static gpudsp_status open_judge(gpudsp_internal_judge* j,
                                double squelch_snr_db,
                                const gpudsp_internal_channel_group* groups)
{
    const int bins = j->spectrum.count = bins_for(j->samp_rate, groups, j->n_groups);
    GD_POOL_NEW(&j->pool, j->spectrum.bins, (size_t)bins);
    GD_POOL_NEW(&j->pool, j->groups, j->n_groups);
    for (size_t i = 0; i < j->n_groups; i++) {
        j->groups[i].bin_hz = j->samp_rate / bins;
        j->groups[i].open_ratio = pow(10, squelch_snr_db / 10);
        GD_TRY(gd_channel_watch_open(&j->groups[i], &j->pool, &groups[i], bins));
        j->n_channels += groups[i].n_channels;
    }
    GD_POOL_NEW(&j->pool, j->spans, j->n_channels);
    GD_POOL_NEW(&j->pool, j->verdicts, j->n_channels);
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_judge_create(double samp_rate,
                                           double squelch_snr_db,
                                           const gpudsp_internal_channel_group* groups,
                                           size_t n_groups,
                                           gpudsp_internal_judge** made)
{
    gpudsp_internal_judge* j;
    GD_NEW(j, 1);
    j->samp_rate = samp_rate;
    j->n_groups = n_groups;
    const gpudsp_status status = open_judge(j, squelch_snr_db, groups);
    if (status != GPUDSP_OK) {
        gpudsp_internal_judge_destroy(j);
        j = NULL;
    }
    *made = j;
    return status;
}

int gpudsp_internal_judge_bins(const gpudsp_internal_judge* j)
{
    return j->spectrum.count;
}

const gpudsp_internal_bin_span* gpudsp_internal_judge_restart(gpudsp_internal_judge* j,
                                                              const double* offsets_hz)
{
    for (size_t i = 0, first = 0; i < j->n_groups; first += j->groups[i++].count)
        gd_channel_watch_restart(
            &j->groups[i], j->spectrum.count, offsets_hz + first, j->spans + first);
    gd_dc_spike_restart(&j->spike);
    memset(j->verdicts, 0, j->n_channels * sizeof *j->verdicts);
    return j->spans;
}

static float total_of(const float* bins, int count)
{
    gd_vector sums = { 0 };
    for (int i = 0; i < count; i += gd_lanes)
        sums += *(const gd_vector*)(bins + i);
    float total = 0;
    for (int i = 0; i < gd_lanes; i++)
        total += sums[i];
    return total;
}

const gpudsp_internal_verdict* gpudsp_internal_judge_next(gpudsp_internal_judge* j,
                                                          const float* spectrum,
                                                          uint64_t segments,
                                                          const float* unmirrored)
{
    gd_band_spectrum* s = &j->spectrum;
    const float total = total_of(spectrum, s->count);
    if (!isfinite(total)) { /* one bad sample must not end every transmission */
        for (size_t i = 0; i < j->n_channels; i++)
            j->verdicts[i].missed_s = j->verdicts[i].missed_power = 0;
        return j->verdicts;
    }
    memcpy(s->bins, spectrum, (size_t)s->count * sizeof *spectrum);
    s->segments = (double)segments;
    s->interval_s = s->segments * s->count / 2 / j->samp_rate;
    s->least_noise = (float)(total * dynamic_range / 8);
    gd_remove_dc_spike(&j->spike, s);
    for (size_t i = 0, first = 0; i < j->n_groups; first += j->groups[i++].count)
        gd_channel_watch_judge(&j->groups[i],
                               s,
                               unmirrored ? unmirrored + first : NULL,
                               j->verdicts + first);
    return j->verdicts;
}

void gpudsp_internal_judge_destroy(gpudsp_internal_judge* j)
{
    if (j)
        gd_pool_free(&j->pool);
    free(j);
}
