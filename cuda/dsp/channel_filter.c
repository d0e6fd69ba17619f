#include "dsp/channel_filter.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/lowpass.h"

#include <math.h>

/* Float taps cannot hold a deeper stop band. */
static const double max_atten_db = 140.0;

/* As in GNU Radio. Another pass band moves both edges, and keeps the filter's length. */
static const double usual_passband = 0.4, usual_stop_edge = 0.6;

/* An alias of the stop band's edge then lands on the pass band's. */
static gpudsp_status check_passband(double passband, double oversample_rate)
{
    const double transition = usual_stop_edge - usual_passband;
    const double widest = (oversample_rate - transition) / 2;
    if (!(passband >= 0.0 && isfinite(passband)))
        return GD_REFUSE(
            "passband is %g; use a positive value up to %g", passband, widest);
    if (passband > widest * (1 + 1e-5)) /* the message's rounded value must pass */
        return GD_REFUSE("passband is %g; use up to %g, or oversample by %g or more",
                         passband,
                         widest,
                         2 * passband + transition);
    return GPUDSP_OK;
}

gpudsp_status gd_channel_filter_of(uint32_t channels,
                                   uint32_t hop,
                                   double atten_db,
                                   double passband,
                                   gd_channel_filter* filter)
{
    if (!(atten_db >= 0.0 && atten_db <= max_atten_db))
        return GD_REFUSE(
            "atten is %g; use a positive value up to %g dB", atten_db, max_atten_db);
    GD_TRY(check_passband(passband, (double)channels / hop));
    filter->channels = channels;
    filter->atten_db = atten_db > 0.0 ? atten_db : 100.0;
    filter->passband = passband > 0.0 ? passband : usual_passband;
    /* Kaiser's formula for beta can fall 2 dB short. */
    filter->beta = gd_kaiser_beta(filter->atten_db + 3.0);
    /* The transition is the window's main lobe. Its first 8% are flat enough to pass. One
     * channel has no stop band. */
    const size_t each = (size_t)ceil(gd_kaiser_half_lobe(filter->beta) / 0.109);
    filter->n_taps = channels == 1 ? 1 : channels * each;
    return GPUDSP_OK;
}

/* Placed so that the main lobe, and with it the transition, ends at the stop edge. */
double gd_channel_filter_cutoff(const gd_channel_filter* filter)
{
    const double stop_edge = usual_stop_edge + (filter->passband - usual_passband);
    const double half_lobe =
        gd_kaiser_half_lobe(filter->beta) / (double)GD_MAX(filter->n_taps - 1, 1);
    return stop_edge / (double)filter->channels - half_lobe;
}

gpudsp_status
gd_channel_filter_taps(const gd_channel_filter* filter, double gain, gd_reals taps)
{
    return gd_lowpass(gd_channel_filter_cutoff(filter),
                      gd_kaiser(filter->beta),
                      gain,
                      filter->n_taps,
                      taps);
}
