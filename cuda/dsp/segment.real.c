#include "dsp/segment.h"

#include "base/vectors.h"

/* The first sample is taken from all, so that a large offset costs no precision. Each of
 * the lanes then has its own sums, of one part. Places count from the middle. */
static inline __attribute__((always_inline)) void
take_trend(gd_real* x, size_t n, size_t parts, bool has_slope)
{
    enum { lanes = 8 };
    const size_t count = n * parts, whole = count / lanes * lanes;
    double pivots[lanes], places[lanes], sums[lanes] = { 0 }, moments[lanes] = { 0 };
    for (size_t l = 0; l < lanes; l++) {
        const size_t sample = l / parts;
        pivots[l] = x[l % parts];
        places[l] = (double)sample - (double)(n - 1) / 2;
    }
    const double stride = (double)lanes / (double)parts;
    double ahead = 0.0;
    for (size_t i = 0; i < whole; i += lanes) {
        for (size_t l = 0; l < lanes; l++) {
            sums[l] += x[i + l] - pivots[l];
            moments[l] += has_slope ? (x[i + l] - pivots[l]) * (places[l] + ahead) : 0.0;
        }
        ahead += stride;
    }
    double levels[2] = { 0 }, slopes[2] = { 0 };
    for (size_t l = 0; l < lanes; l++) {
        const double last = whole + l < count ? x[whole + l] - pivots[l] : 0.0;
        levels[l % parts] += sums[l] + last;
        slopes[l % parts] += moments[l] + last * (places[l] + ahead);
    }
    const double length = (double)n, squared_places = length * (length * length - 1) / 12;
    for (size_t part = 0; part < parts; part++) {
        levels[part] /= length;
        slopes[part] = n > 1 ? slopes[part] / squared_places : 0.0;
    }
    for (int i = 0; i < (int)n; i++) {
        for (size_t part = 0; part < parts; part++) {
            gd_real* v = x + (size_t)i * parts + part;
            const double rest = (*v - pivots[part]) - levels[part];
            *v = (gd_real)(has_slope ? rest - slopes[part] * (places[0] + i) : rest);
        }
    }
}

GD_WIDEST_VECTORS static void
detrend(gd_real* x, size_t n, bool is_complex, bool has_slope)
{
    if (has_slope)
        is_complex ? take_trend(x, n, 2, true) : take_trend(x, n, 1, true);
    else
        is_complex ? take_trend(x, n, 2, false) : take_trend(x, n, 1, false);
}

void gd_remove_trend(gpudsp_detrend kind, size_t n, size_t parts, gd_real* x)
{
    if (kind != GPUDSP_DETREND_NONE)
        detrend(x, n, parts == 2, kind == GPUDSP_DETREND_LINEAR);
}

GD_WIDEST_VECTORS static void weigh(const gd_real* window,
                                    size_t window_parts,
                                    size_t n,
                                    size_t parts,
                                    gd_real* restrict x)
{
    if (window_parts == 2) {
        for (size_t i = 0; i < 2 * n; i += 2) {
            const gd_real re = x[i], im = x[i + 1];
            x[i] = re * window[i] - im * window[i + 1];
            x[i + 1] = re * window[i + 1] + im * window[i];
        }
    } else if (parts == 1) {
        for (size_t i = 0; i < n; i++)
            x[i] *= window[i];
    } else {
        for (size_t i = 0; i < n; i++) {
            x[2 * i] *= window[i];
            x[2 * i + 1] *= window[i];
        }
    }
}

void gd_apply_window(
    const gd_real* window, size_t window_parts, size_t n, size_t parts, gd_real* x)
{
    weigh(window, window_parts, n, parts, x);
}
