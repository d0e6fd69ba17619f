#include "ops/survey/noise_floor.h"

#include "base/integers.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Makes values[i] the extreme of values[i] to values[i + width - 1], where there are so
 * many. Each pass doubles the width, and is a loop that vectorises. */
static inline void slide(float* values, int count, int width, bool to_highest)
{
    for (int covered = 1; covered < width;) {
        const int step = GD_MIN(covered, width - covered);
        count -= step;
        for (int i = 0; i < count; i++) {
            const float a = values[i], b = values[i + step];
            values[i] = to_highest ? GD_MAX(a, b) : GD_MIN(a, b);
        }
        covered += step;
    }
}

/* The ruler rests on the lowest of its bins, which is this share of their mean. The bins
 * are chi-squared, whose quantiles are nearly the cubes of a Gaussian's. */
static double share_of_mean(int ruler_bins, double segments)
{
    const double spread = sqrt(1.06 / segments) / 3;
    const double deviations = fmax(sqrt(2 * log(ruler_bins)) - 0.9, 0);
    return pow(fmax(1 - spread * spread - deviations * spread, 0.1), 3);
}

void gd_noise_floor(
    const float* spectrum, int bins, double segments, int ruler_bins, float* out)
{
    const int overhang = ruler_bins - 1;
    memcpy(out, spectrum + bins - overhang, (size_t)overhang * sizeof *out);
    memcpy(out + overhang, spectrum, (size_t)bins * sizeof *out);
    memcpy(out + overhang + bins, spectrum, (size_t)overhang * sizeof *out);
    slide(out, bins + 2 * overhang, ruler_bins, false);
    slide(out, bins + overhang, ruler_bins, true);
    const float gain = (float)(1 / share_of_mean(ruler_bins, segments));
    for (int i = 0; i < bins; i++)
        out[i] *= gain;
}
