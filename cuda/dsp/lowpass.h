/* Low-pass design in closed form, so that no design can fail to converge. */
#ifndef GD_DSP_LOWPASS_H
#define GD_DSP_LOWPASS_H

#include "base/reals.h"
#include "dsp/window.h"

/* The beta whose low-pass filter has a stop band near atten_db down (Kaiser's formula).
 */
double gd_kaiser_beta(double atten_db);

/* Half the width of a Kaiser window's main lobe, in cycles per window length. */
double gd_kaiser_half_lobe(double beta);

/* A windowed sinc whose taps sum to gain. It is 6 dB down at cutoff_cycles. */
gpudsp_status gd_lowpass(
    double cutoff_cycles, gd_window window, double gain, size_t n_taps, gd_reals taps);

#endif
