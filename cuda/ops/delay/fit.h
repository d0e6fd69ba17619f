/* The delay and phase that are left in a cross spectrum, and how far to believe them. */
#ifndef GD_DELAY_FIT_H
#define GD_DELAY_FIT_H

#include <gpudsp/delay_estimator.h>

#include <complex.h>

typedef struct {
    double omega; /* radians a sample */
    double power; /* the geometric mean of the two inputs' */
    double complex coherence;
    double complex term;   /* the coherence, weighted for the fit in hand */
    double complex summed; /* a running sum over the channels before */
} gd_fit_channel;

typedef struct {
    /* V[0,0], V[0,1] and V[1,1], in ascending frequency. Input 0 is the reference. */
    const double complex* visibilities;
    int channels;
    bool one_sided;
    double frames;
    gd_fit_channel* scratch; /* for each channel */
} gd_cross_spectrum;

/* What the statistic passes with that probability, in a search over so many lags. */
double gd_detection_threshold(double lags, double false_alarm);

/* Fills in every field, whether or not it is locked. */
gpudsp_delay gd_fit_delay(const gd_cross_spectrum* spectrum, double threshold);

enum { gd_fit_reach = 8 }; /* samples on either side of 0 that the fit searches */

#endif
