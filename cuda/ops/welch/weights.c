/* The window, and all that follows from its values. */
#include "ops/welch/shape.h"

#include <math.h>

/* A shorter segment is on chip as a whole, and its mean costs little. */
enum { least_for_lobe = 2048 };

static gpudsp_status make_window(gd_pool* pool,
                                 const gpudsp_welch_config* c,
                                 const gd_welch_shape* shape,
                                 gd_reals* made)
{
    const size_t parts = gd_welch_window_parts(shape), n = c->nperseg;
    const bool in_double = shape->streams.in_double;
    const gd_reals given = gd_given(c->window, c->window_f64);
    if (given.data) {
        for (size_t i = 0; i < parts * n; i++)
            if (!isfinite(gd_real_at(given, i)))
                return GD_REFUSE("window[%zu] is %g; use finite values",
                                 i / parts,
                                 gd_real_at(given, i));
        return gd_copy_reals(pool, "window", given, parts * n, in_double, made);
    }
    GD_TRY(gd_new_reals(pool, n, in_double, made));
    for (size_t i = 0; i < n; i++)
        gd_set_real(
            *made, i, n > 1 ? 0.5 - 0.5 * cos(2.0 * M_PI * (double)i / (double)n) : 1.0);
    return GPUDSP_OK;
}

/* Millions of terms add up to nearly the last bit, as in Kahan's method. */
typedef struct {
    double sum, excess;
} long_sum;

static void add(long_sum* s, double term)
{
    const double wanted = term - s->excess, sum = s->sum + wanted;
    s->excess = (sum - s->sum) - wanted;
    s->sum = sum;
}

/* |sum w[n + shift] conj(w[n])|, which is the window's energy for a shift of 0. */
static double overlap(const gd_welch_shape* shape, gd_reals window, size_t shift)
{
    const size_t parts = gd_welch_window_parts(shape), n = (size_t)shape->nperseg - shift;
    if (!window.data)
        return (double)n;
    long_sum along = { 0 }, across = { 0 };
    for (size_t i = 0; i < n * parts; i++) {
        const double later = gd_real_at(window, i + shift * parts);
        add(&along, later * gd_real_at(window, i));
        if (parts == 2)
            add(&across, (i % 2 ? later : -later) * gd_real_at(window, i ^ 1));
    }
    return hypot(along.sum, across.sum);
}

static double squared_sum(const gd_welch_shape* shape, gd_reals window)
{
    const size_t parts = gd_welch_window_parts(shape);
    if (!window.data)
        return (double)shape->nperseg * shape->nperseg;
    double total = 0.0;
    for (size_t part = 0; part < parts; part++) {
        long_sum s = { 0 };
        for (size_t i = 0; i < (size_t)shape->nperseg; i++)
            add(&s, gd_real_at(window, i * parts + part));
        total += s.sum * s.sum;
    }
    return total;
}

/* The window takes most of the scale, so that a bin's square does not overflow long
 * before the result would. A power of two changes no digit. */
static void share_scale(const gd_welch_shape* shape, double gain, gd_welch_weights* w)
{
    const double early = ldexp(1.0, -ilogb(gain) / 2);
    for (size_t i = 0; i < gd_welch_window_parts(shape) * (size_t)shape->nperseg; i++)
        gd_set_real(w->window, i, early * gd_real_at(w->window, i));
    w->boxcar_height = w->window.data ? 1.0 : early;
    w->scale = 1.0 / (gain * early * early);
}

/* cos(2 pi k n / N) for each k of a lobe, and n = 0, 1, 2 ... in turn. */
enum { fine_angles = 256 };
typedef struct {
    double step, coarse[2], fine[fine_angles][2];
    double of[gd_welch_widest_lobe];
} cosines;

static void go_to_sample(cosines* c, int n)
{
    double* fine = c->fine[n % fine_angles];
    if (n < fine_angles) {
        fine[0] = cos(c->step * n);
        fine[1] = sin(c->step * n);
    }
    if (n % fine_angles == 0) {
        c->coarse[0] = cos(c->step * n);
        c->coarse[1] = sin(c->step * n);
    }
    c->of[0] = 1.0;
    c->of[1] = c->coarse[0] * fine[0] - c->coarse[1] * fine[1];
    for (int k = 2; k < gd_welch_widest_lobe; k++)
        c->of[k] = 2.0 * c->of[1] * c->of[k - 1] - c->of[k - 2];
}

/* Fits a sum of cosines to the window, and keeps it if only rounding errors are left. */
static void find_lobe(const gd_welch_shape* shape, gd_welch_weights* w)
{
    const int size = shape->nperseg;
    if (!w->window.data) {
        w->lobe[0] = w->boxcar_height * size;
        w->lobe_bins = 1;
        return;
    }
    cosines c = { .step = 2.0 * M_PI / size };
    long_sum sums[gd_welch_widest_lobe] = { 0 };
    for (int n = 0; n < size; n++) {
        go_to_sample(&c, n);
        for (int k = 0; k < gd_welch_widest_lobe; k++)
            add(&sums[k], gd_real_at(w->window, (size_t)n) * c.of[k]);
    }
    double terms[gd_welch_widest_lobe], peak = 0.0;
    for (int k = 0; k < gd_welch_widest_lobe; k++) {
        w->lobe[k] = sums[k].sum;
        terms[k] = sums[k].sum * (k ? 2.0 : 1.0) / size;
        peak += fabs(terms[k]);
    }
    const double rounding = peak * (shape->streams.in_double ? 0x1p-49 : 0x1p-23);
    int bins = gd_welch_widest_lobe;
    while (bins > 1 && fabs(terms[bins - 1]) < rounding)
        bins--;
    for (int n = 0; n < size; n++) {
        go_to_sample(&c, n);
        double rest = gd_real_at(w->window, (size_t)n);
        for (int k = 0; k < bins; k++)
            rest -= terms[k] * c.of[k];
        if (fabs(rest) > rounding)
            return;
    }
    w->lobe_bins = bins;
}

gpudsp_status gd_welch_weights_of(gd_pool* pool,
                                  const gpudsp_welch_config* c,
                                  const gd_welch_shape* shape,
                                  gd_welch_weights* made)
{
    *made = (gd_welch_weights){ .per_hertz = c->scaling == GPUDSP_SCALE_DENSITY };
    if (shape->window_type != GPUDSP_WINDOW_BOXCAR)
        GD_TRY(make_window(pool, c, shape, &made->window));
    const double energy = overlap(shape, made->window, 0);
    if (energy == 0.0)
        return GD_REFUSE("the window is all zeros; use one that lets the signal through");
    const double gain = c->scaling == GPUDSP_SCALE_DENSITY ? energy
                        : c->scaling == GPUDSP_SCALE_RAW
                            ? 1.0
                            : squared_sum(shape, made->window);
    if (gain == 0.0)
        return GD_REFUSE("the window sums to 0; use another, or scale as a density");

    const double alpha = c->alpha > 0.0 ? c->alpha : 0.1;
    made->decay = c->mode == GPUDSP_AVERAGE_EXPONENTIAL ? 1.0 - alpha : 1.0;
    const int lags =
        c->mode == GPUDSP_AVERAGE_KURTOSIS ? (shape->nperseg - 1) / shape->step + 1 : 0;
    for (int lag = 0; lag < lags; lag++)
        made->correlations[lag] = pow(
            overlap(shape, made->window, (size_t)lag * (size_t)shape->step) / energy, 2);
    share_scale(shape, gain, made);
    if (shape->detrend == GPUDSP_DETREND_CONSTANT && shape->nfft == shape->nperseg &&
        shape->window_type != GPUDSP_WINDOW_COMPLEX && shape->nperseg >= least_for_lobe)
        find_lobe(shape, made);
    return GPUDSP_OK;
}
