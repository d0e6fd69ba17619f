/*
 * Most radios add a constant to their samples, which looks like a carrier at the centre.
 * The spike is what has always been there. A station that is on from the start gives
 * itself away by its sidebands, by lying a little off the centre, or at last by ending.
 */
#ifndef GD_SURVEY_DC_SPIKE_H
#define GD_SURVEY_DC_SPIKE_H

#include "ops/survey/spectrum.h"

#include <stdbool.h>

/* The line at the centre in one interval, and the noise in a bin beside it. */
typedef struct {
    double power, noise;
} gd_dc_line;

/* Start from zeros. */
typedef struct {
    bool is_known;
    gd_dc_line known;      /* the spike, when it was last seen alone */
    gd_dc_line earlier[2]; /* as it was taken to be, one and two intervals ago */
    double taken_s;        /* for which the line has been taken for the spike */

    /* Of a station that has been on at the centre from the start. */
    double station_power, shown_s, unshown_s;
} gd_dc_spike;

/* For a new stream from the same radio. */
static inline void gd_dc_spike_restart(gd_dc_spike* d) { d->taken_s = 0; }

/* Takes it off the next spectrum, and fills in what that says of it. */
void gd_remove_dc_spike(gd_dc_spike* d, gd_band_spectrum* s);

#endif
