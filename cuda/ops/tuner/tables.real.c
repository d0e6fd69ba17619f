/* A bank's filters and scratch, in the stream's precision. */
#include "base/integers.h"
#include "dsp/window.h"
#include "ops/tuner/bank.h"

/* The main lobe of a window's response ends at beta / (pi gd_kaiser_taps) cycles a point,
 * which is where the first image of the band that it must pass begins. */
static const double grid_beta = M_PI * gd_kaiser_taps * (gd_real_is_double ? 0.75 : 0.66);
static const double zoom_beta = M_PI * gd_kaiser_taps * 0.75;

/* The response of I0(beta sqrt(1 - x^2)), spread over gd_kaiser_taps points. */
static double kaiser_response(double beta, double cycles)
{
    const double square = beta * beta - pow(M_PI * gd_kaiser_taps * cycles, 2);
    const double root = sqrt(fabs(square));
    return gd_kaiser_taps *
           (root < 1e-6 ? 1.0 : (square > 0 ? sinh(root) : sin(root)) / root);
}

/* Each tap is the polynomial through its values at Chebyshev's nodes. */
static void fit_interpolator(gd_real polynomials[][gd_kaiser_taps], double scale)
{
    enum { n = gd_kaiser_taps };
    const gd_window window = gd_kaiser(grid_beta);
    const double half = gd_kaiser_taps / 2.0;
    for (int tap = 0; tap < gd_kaiser_taps / 2; tap++) {
        double x[n], c[n];
        for (int i = 0; i < n; i++) {
            x[i] = cos(M_PI * (i + 0.5) / n) / 2;
            c[i] = scale * gd_window_at(&window, (x[i] + half - 0.5 - tap) / half);
        }
        for (int order = 1; order < n; order++) /* Newton's divided differences */
            for (int i = n - 1; i >= order; i--)
                c[i] = (c[i] - c[i - 1]) / (x[i] - x[i - order]);
        for (int node = n - 2; node >= 0; node--) /* multiplied out */
            for (int i = node; i < n - 1; i++)
                c[i] -= x[node] * c[i + 1];
        for (int i = 0; i < n; i++)
            polynomials[tap][i] = (gd_real)c[i];
    }
}

static gpudsp_status
upload(gd_pool* pool, const gd_real* table, int count, const gd_real** made)
{
    return gd_upload_table(pool, table, sizeof *table * (size_t)count, (void**)made);
}

static gpudsp_status make_gains(gd_pool* pool, gd_pool* setup, gd_bank_arguments* a)
{
    const gd_bank_shape* b = &a->shape;
    gd_real* table;
    GD_POOL_NEW(setup,
                table,
                (size_t)(b->grid + (b->zoom_bins ? b->zoom_bins + b->spectrum : 0)));
    const double grid_peak = kaiser_response(grid_beta, 0),
                 zoom_peak = kaiser_response(zoom_beta, 0);
    fit_interpolator(a->polynomials, 1 / grid_peak);
    for (int i = 0; i < b->grid; i++)
        table[i] = (gd_real)(grid_peak / b->spectrum /
                             kaiser_response(grid_beta,
                                             (double)GD_MIN(i, b->grid - i) / b->grid));
    GD_TRY(upload(pool, table, b->grid, &a->grid_gains));
    if (!b->zoom_bins)
        return GPUDSP_OK;
    for (int i = 0; i <= b->zoom_bins; i++)
        table[i] = (gd_real)(kaiser_response(zoom_beta, (double)i / b->zoom_bins) /
                             zoom_peak / gd_zoom_size);
    GD_TRY(upload(pool, table, b->zoom_bins + 1, &a->zoom_gains));
    for (int i = 0; i <= b->spectrum / 2; i++)
        table[i] =
            (gd_real)(zoom_peak / kaiser_response(zoom_beta, (double)i / b->spectrum));
    return upload(pool, table, b->spectrum / 2 + 1, &a->lift);
}

static gpudsp_status upload_responses(gd_pool* pool, gd_pool* setup, gd_bank* bank)
{
    const size_t tuners = (size_t)bank->fixed.shape.tuners;
    gd_response* responses;
    GD_POOL_NEW(setup, responses, tuners);
    for (size_t i = 0; i < tuners; i++) {
        const gd_band* band = &bank->bands[i];
        responses[i] = (gd_response){ band->tuner,
                                      (gd_real)band->cutoff,
                                      (gd_real)band->sharpness,
                                      (gd_real)band->edge };
    }
    return gd_upload_table(
        pool, responses, tuners * sizeof *responses, (void**)&bank->fixed.responses);
}

gpudsp_status GD_REAL(gd_bank_make_tables)(gd_pool* pool, gd_pool* setup, gd_bank* bank)
{
    gd_bank_arguments* a = &bank->fixed;
    const gd_bank_shape* b = &a->shape;
    const size_t tuners = (size_t)b->tuners,
                 aims = tuners * (size_t)bank->plan.most_windows;
    GD_TRY(make_gains(pool, setup, a));
    GD_TRY(upload_responses(pool, setup, bank));
    GD_TRY(gd_alloc(pool, aims * sizeof *a->aims, (void**)&a->aims));
    const size_t weights = tuners * (size_t)bank->plan.most_weighed * (size_t)b->grid;
    GD_TRY(gd_alloc(pool, weights * sizeof *a->weights, (void**)&a->weights));
    if (b->zoom_bins)
        GD_TRY(gd_alloc(pool,
                        aims * (size_t)(b->spectrum + b->zoom_bins) * 2 * sizeof(gd_real),
                        &a->zoomed));
    return GPUDSP_OK;
}
