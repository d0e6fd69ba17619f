/*
 * In one bin of noise, the powers of segments i and j have the correlation B[i][j], which
 * is weights->correlations[|i - j|]. Traces of B turn Nita and Gary's results for
 * independent segments into those for overlapping ones. docs/maths.md has the formulas.
 */
#include "ops/welch/statistics.h"

#include "base/integers.h"

#include <math.h>

/* 1 - 1/2 + 1/3 ... to an odd number of terms. Its expansion is exact from 100 on. */
double gd_median_bias(int64_t segments)
{
    const int64_t odd = (segments - 1) / 2 * 2 + 1;
    if (odd > 100) {
        const double r = 1.0 / (double)odd, square = r * r;
        return M_LN2 + r / 2 - square / 4 * (1 - square / 2 + square * square);
    }
    double sum = 1.0;
    for (int i = 3; i <= odd; i += 2)
        sum += 1.0 / i - 1.0 / (i - 1);
    return sum;
}

static double correlation(const gd_welch_weights* weights, int lag)
{
    return abs(lag) < gd_welch_most_lags ? weights->correlations[abs(lag)] : 0.0;
}

/* The sum of the entries of B, each to that power. */
static double sum_of_entries(const gd_welch_weights* weights, double segments, int power)
{
    double sum = segments;
    for (int lag = 1; lag < gd_welch_most_lags && lag < segments; lag++)
        sum += 2 * (segments - lag) * pow(correlation(weights, lag), power);
    return sum;
}

static double trace_of_cube(const gd_welch_weights* weights, double segments)
{
    double sum = 0.0;
    for (int j = 1 - gd_welch_most_lags; j < gd_welch_most_lags; j++) {
        for (int k = 1 - gd_welch_most_lags; k < gd_welch_most_lags; k++) {
            const int span = GD_MAX(GD_MAX(abs(j), abs(k)), abs(j - k));
            sum += fmax(segments - span, 0.0) * correlation(weights, j) *
                   correlation(weights, k) * correlation(weights, j - k);
        }
    }
    return sum;
}

double gd_independent_segments(const gd_welch_weights* weights, int64_t segments)
{
    const double m = (double)segments;
    return m * m / sum_of_entries(weights, m, 1);
}

/* A density of mean 0 and variance 1, with p' / p = -(z + c1) / (c0 + c1 z + c2 z^2). */
typedef struct {
    double c0, c1, c2;
} pearson;

/* It has the skew and the kurtosis of the estimator, for m independent segments. */
static pearson pearson_for(double m)
{
    const double shared = (m + 2) * (m + 3) / ((m - 1) * (m + 4) * (m + 5));
    const double beta1 = 4 * shared * (5 * m - 7) * (5 * m - 7) / ((m + 4) * (m + 5));
    const double beta2 =
        3 * shared * (((m + 98) * m - 185) * m + 78) / ((m + 6) * (m + 7));
    const double divisor = 10 * beta2 - 12 * beta1 - 18;
    return (pearson){ (4 * beta2 - 3 * beta1) / divisor,
                      sqrt(beta1) * (beta2 + 3) / divisor,
                      (2 * beta2 - 3 * beta1 - 6) / divisor };
}

/* Not scaled to an area of 1. This is type IV, whose quadratic has no real root. */
static double density(pearson p, double z)
{
    const double root = sqrt(4 * p.c0 * p.c2 - p.c1 * p.c1);
    const double angle = atan2(root * z, 2 * p.c0 + p.c1 * z);
    return exp(
        (p.c1 * (1 - 2 * p.c2) / root * angle - log1p((p.c1 + p.c2 * z) * z / p.c0) / 2) /
        p.c2);
}

/* The z beyond which lies that share of the area, on the side of 1 or -1. The steps are
 * even in asinh(z), to reach far into the long upper tail. */
static double tail_point(pearson p, double share, int side)
{
    enum { steps = 4096, reach = 8 };
    const double step = (double)reach / steps * side;
    double total = 0.0, beyond = 0.0;
    for (int i = steps; i >= -steps; i--)
        total += density(p, sinh(i * step)) * cosh(i * step);
    for (int i = steps; i >= -steps; i--) {
        const double area = density(p, sinh(i * step)) * cosh(i * step) / total;
        if (beyond + area >= share)
            return sinh((i + 0.5 - (share - beyond) / area) * step);
        beyond += area;
    }
    return 0.0;
}

gpudsp_status gd_kurtosis_thresholds(const gd_welch_weights* weights,
                                     int64_t segments,
                                     double false_alarm_rate,
                                     double* low,
                                     double* high)
{
    /* With fewer, the curve fits the lower tail badly: at 16, it gives 4 times the false
     * alarms that it should, at a rate of 0.002. */
    enum { least_independent = 30 };
    if (!(false_alarm_rate >= 1e-12 && false_alarm_rate < 1.0))
        return GD_REFUSE("false_alarm_rate is %g; use 1e-12 or more, and less than 1",
                         false_alarm_rate);
    int64_t enough = segments;
    while (gd_independent_segments(weights, enough) < least_independent)
        enough++;
    if (enough > segments)
        return GD_REFUSE("averages is %lld; with this window and overlap, thresholds "
                         "need %lld or more",
                         (long long)segments,
                         (long long)enough);

    const double m = gd_independent_segments(weights, segments);
    const double squares = sum_of_entries(weights, (double)segments, 2);
    const double cubes = trace_of_cube(weights, (double)segments);
    const double deviation =
        2 * m / (double)segments * sqrt(squares * m / ((m - 1) * (m + 2) * (m + 3)));
    const pearson curve = pearson_for(squares * squares * squares / (cubes * cubes));
    *low = 1 + deviation * tail_point(curve, false_alarm_rate / 2, -1);
    *high = 1 + deviation * tail_point(curve, false_alarm_rate / 2, 1);
    return GPUDSP_OK;
}
