/* The band over one interval, as the parts of the judge see it. */
#ifndef GD_SURVEY_SPECTRUM_H
#define GD_SURVEY_SPECTRUM_H

typedef struct {
    float* bins; /* in FFT order; they add up to the band's power */
    int count;   /* a power of two, from 64 */
    double segments, interval_s;
    float least_noise; /* in a bin. Less may be the arithmetic's own. */

    /* From gd_remove_dc_spike. The last two are as in a verdict. */
    float spike; /* the power that has been taken off the bins */
    float missed_s, missed_power;
} gd_band_spectrum;

#endif
