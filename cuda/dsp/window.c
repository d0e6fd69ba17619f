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

/*
 * Slepian's window solves a tridiagonal eigenproblem. With N values v, a link of
 * e[i] = i (N - i) / 2 between v[i - 1] and v[i], and t[i] the distance from the middle,
 *
 *     e[i + 1] (v[i + 1] - v[i]) - e[i] (v[i] - v[i - 1]) = (pull t[i]^2 - level) v[i].
 *
 * This follows that inward from one end, and writes each v[i + 1] / v[i]. It returns
 * whether the values still rise at the middle, as they do below the lowest eigenvalue.
 */
static bool rises_to_middle(double pull, double level, size_t length, double* ratios)
{
    const double n = (double)length;
    double flow = 0.0; /* e[i] (v[i] - v[i - 1]) / v[i] */
    for (size_t i = 0; i < (length - 1) / 2; i++) {
        const double next = (double)i + 1.0, t = (n + 1.0) / 2.0 - next;
        flow += pull * t * t - level;
        if (flow < 0.0)
            return false;
        ratios[i] = 1.0 + flow / (next * (n - next) / 2.0);
        flow /= ratios[i];
    }
    return length % 2 ? 2.0 * flow > level : flow + pull / 4.0 > level;
}

/* Symmetric, with a peak of 1. Only the first `written` of its values are stored. */
static void slepian(double half_width_bins, size_t length, size_t written, double* values)
{
    const double n = (double)length, sine = sin(M_PI * half_width_bins / n);
    const double pull = 2.0 * sine * sine;
    double low = 0.0, high = pull * n * n / 4.0;
    for (int step = 0; step < 200 && high - low > 4e-16 * high; step++) {
        const double level = (low + high) / 2.0;
        *(rises_to_middle(pull, level, length, values) ? &low : &high) = level;
    }
    rises_to_middle(pull, low, length, values);
    const size_t middle = (length - 1) / 2;
    values[middle] = 1.0;
    for (size_t i = middle; i-- > 0;)
        values[i] = values[i + 1] / values[i];
    for (size_t i = middle + 1; i < written; i++)
        values[i] = values[length - 1 - i];
}

gpudsp_status gpudsp_internal_window(
    const char* name, double parameter, bool periodic, size_t length, double* values)
{
    if (strcmp(name, "dpss") == 0 && parameter > 0.0 && length > 1) {
        slepian(parameter, length + periodic, length, values);
        return GPUDSP_OK;
    }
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
