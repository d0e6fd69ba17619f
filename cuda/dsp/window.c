#include "dsp/window.h"

#include "base/error.h"
#include "base/integers.h"
#include "internal/window.h"

#include <math.h>
#include <string.h>

gpudsp_status gd_window_named(const char* name, double parameter, gd_window* window)
{
    static const struct {
        const char* name;
        gd_window window;
    } known[] = {
        { "boxcar", { .cosines = { 1.0 } } },
        { "bartlett", { .cosines = { 1.0 }, .triangle = true } },
        { "hann", { .cosines = { 0.5, 0.5 } } },
        { "hamming", { .cosines = { 0.54, 0.46 } } },
        { "blackman", { .cosines = { 0.42, 0.5, 0.08 } } },
        { "blackmanharris", { .cosines = { 0.35875, 0.48829, 0.14128, 0.01168 } } },
        { "nuttall", { .cosines = { 0.3635819, 0.4891775, 0.1365995, 0.0106411 } } },
        { "flattop",
          { .cosines = { 0.21557895,
                         0.41663158,
                         0.277263158,
                         0.083578947,
                         0.006947368 } } },
    };
    if (strcmp(name, "kaiser") == 0) {
        if (!(parameter >= 0.0 && parameter <= 100.0))
            return GD_REFUSE("window: Kaiser's beta is %g; use 0 to 100", parameter);
        *window = gd_kaiser(parameter);
        return GPUDSP_OK;
    }
    if (strcmp(name, "tukey") == 0) {
        if (isnan(parameter))
            return GD_REFUSE("window: Tukey's alpha is nan; use 0 to 1");
        *window = (gd_window){ .cosines = { 1.0 }, .taper = fmin(parameter, 1.0) };
        return GPUDSP_OK;
    }
    for (size_t i = 0; i < GD_COUNT(known); i++) {
        if (strcmp(name, known[i].name) == 0) {
            *window = known[i].window;
            return GPUDSP_OK;
        }
    }
    return GD_REFUSE("window is '%s'; use boxcar, hann, hamming, blackman, "
                     "blackmanharris, nuttall, flattop, bartlett, tukey or kaiser",
                     name);
}

double gd_window_at(const gd_window* window, double x)
{
    /* The power series of I0(beta sqrt(1 - x^2)). */
    const double quarter_square = window->beta * window->beta * (1.0 - x * x) / 4.0;
    double term = 1.0, kaiser = 1.0;
    for (int k = 1; term > 1e-14 * kaiser; k++) {
        term *= quarter_square / (k * k);
        kaiser += term;
    }
    double cosines = window->cosines[0];
    for (int k = 1; k < gd_window_max_terms && window->cosines[k] != 0.0; k++)
        cosines += window->cosines[k] * cos(M_PI * k * x);
    const double inward = 1.0 - fabs(x);
    const double taper = window->triangle ? inward
                         : inward < window->taper
                             ? 0.5 - 0.5 * cos(M_PI * inward / window->taper)
                             : 1.0;
    return kaiser * cosines * taper;
}

gpudsp_status gpudsp_internal_window(
    const char* name, double parameter, bool periodic, size_t length, double* values)
{
    gd_window window;
    GD_TRY(gd_window_named(name, parameter, &window));
    const double middle = (double)(periodic ? length : length - 1) / 2.0;
    const gd_window bare = gd_kaiser(window.beta);
    const double peak = gd_window_at(&bare, 0.0);
    for (size_t i = 0; i < length; i++)
        values[i] =
            length > 1 ? gd_window_at(&window, (double)i / middle - 1.0) / peak : 1.0;
    return GPUDSP_OK;
}
