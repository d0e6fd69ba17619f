#include "dsp/lowpass.h"

#include "base/error.h"
#include "internal/window.h"

#include <math.h>
#include <stdlib.h>

double gd_kaiser_beta(double atten_db)
{
    if (atten_db > 50.0)
        return 0.1102 * (atten_db - 8.7);
    if (atten_db > 21.0)
        return 0.5842 * pow(atten_db - 21.0, 0.4) + 0.07886 * (atten_db - 21.0);
    return 0.0;
}

double gd_kaiser_half_lobe(double beta) { return hypot(beta, M_PI) / M_PI; }

gpudsp_status gd_lowpass(
    double cutoff_cycles, gd_window window, double gain, size_t n_taps, gd_reals taps)
{
    const size_t n_half = (n_taps + 1) / 2;
    const double middle = (double)(n_taps - 1) / 2.0;
    double* half;
    GD_NEW(half, n_half);

    double sum = 0.0;
    for (size_t i = 0; i < n_half; i++) {
        const double t = middle - (double)i, angle = 2.0 * M_PI * cutoff_cycles * t;
        half[i] = t > 0.0 ? sin(angle) / angle * gd_window_at(&window, t / middle)
                          : gd_window_at(&window, 0.0);
        sum += t > 0.0 ? 2.0 * half[i] : half[i];
    }
    for (size_t i = 0; i < n_half; i++) {
        gd_set_real(taps, i, half[i] * gain / sum);
        gd_set_real(taps, n_taps - 1 - i, half[i] * gain / sum);
    }
    free(half);
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_lowpass(const char* window_name,
                                      double parameter,
                                      double cutoff_cycles,
                                      double gain,
                                      size_t n_taps,
                                      float* taps)
{
    gd_window window;
    GD_TRY(gd_window_named(window_name, parameter, &window));
    return gd_lowpass(cutoff_cycles, window, gain, n_taps, gd_given(taps, NULL));
}
