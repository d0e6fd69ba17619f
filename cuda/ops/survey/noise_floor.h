/*
 * The noise under a spectrum: the highest that a flat ruler reaches at each bin, when it
 * is pushed up from below. That is a morphological opening. It takes off every peak that
 * is narrower than the ruler, and follows slopes, steps and the roll-off at a band's
 * edge. The spectrum's ends join, as a sampled band's do.
 */
#ifndef GD_SURVEY_NOISE_FLOOR_H
#define GD_SURVEY_NOISE_FLOOR_H

/* The spectrum is a mean of so many Hann segments, which overlap by half. The ruler is no
 * longer than it. `out` has room for bins + 2 ruler_bins, and gets the floor in its first
 * `bins`. */
void gd_noise_floor(
    const float* spectrum, int bins, double segments, int ruler_bins, float* out);

#endif
