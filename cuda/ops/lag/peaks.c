#include "ops/lag/peaks.h"

#include "base/error.h"
#include "base/integers.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

gpudsp_status
gd_peak_finder_set_up(gd_peak_finder* f, gd_pool* pool, int max_lag, bool in_double)
{
    gpudsp_queue* queue = f->queue = pool->queue;
    f->max_lag = max_lag;
    f->in_double = in_double;
    f->per_row = GD_DIVIDE_UP(2 * (size_t)max_lag + 1, gd_lag_search);
    f->rows = GD_DIVIDE_UP(1024, f->per_row);
    f->search.threads = gd_lag_threads;
    if (queue->limits)
        GD_TRY(gd_kernel_load(
            queue, &(gd_program){ .path = "ops/lag/peaks.cu" }, "search", &f->search));
    GD_POOL_NEW(pool, f->on_host, f->rows * f->per_row);
    return gd_alloc(pool, f->rows * f->per_row * sizeof *f->on_host, &f->on_device);
}

static void search_on_cpu(const void* arguments)
{
    const gd_lag_search_arguments* a = arguments;
    for (unsigned c = 0; c < a->n_candidates; c++) {
        const gd_reals rows = { (void*)a->rows, a->in_double };
        const size_t row = (size_t)(c / a->per_row) * (size_t)a->n_lags;
        const int first = (int)(c % a->per_row) * gd_lag_search;
        gd_lag_candidate* found = &a->candidates[c];
        *found = (gd_lag_candidate){ .index = first };
        for (int i = first; i < GD_MIN(first + gd_lag_search, a->n_lags); i++) {
            const double re = gd_real_at(rows, 2 * (row + (size_t)i)),
                         im = gd_real_at(rows, 2 * (row + (size_t)i) + 1),
                         power = re * re + im * im;
            if (power > found->power) {
                found->power = power;
                found->index = i;
            }
        }
        for (int j = 0; j <= 2 * gd_lag_neighbours; j++) {
            const int i = (int)found->index - gd_lag_neighbours + j;
            for (int part = 0; i >= 0 && i < a->n_lags && part < 2; part++)
                found->around[j][part] =
                    gd_real_at(rows, 2 * row + (size_t)(2 * i + part));
        }
    }
}

/* The correlation at `offset` from the candidate, through a low-pass filter that has
 * `reach` neighbours on each side and passes this share of the band. */
static double complex interpolate(const gd_lag_candidate* c,
                                  int reach,
                                  double share,
                                  double offset)
{
    double complex sum = 0.0;
    for (int j = -reach; j <= reach; j++) {
        const double t = j - offset, taper = cos(M_PI / 2.0 * t / (reach + 1));
        const double sinc = t == 0.0 ? share : sin(M_PI * share * t) / (M_PI * t);
        const double* v = c->around[gd_lag_neighbours + j];
        sum += sinc * taper * taper * (v[0] + I * v[1]);
    }
    return sum;
}

/* A fractional delay breaks the phase at Nyquist, which would bias the peak of a signal
 * that fills the band. So the search leaves the band's edges out. */
static gpudsp_lag_peak refine(const gd_lag_candidate* c, int max_lag)
{
    const int lag = (int)c->index - max_lag,
              reach = GD_MIN(max_lag - abs(lag), gd_lag_neighbours);
    const double share = fmax(1.0 - 4.0 / (reach + 1), 0.5);
    double offset = 0.0, step = 0.5;
    for (int i = 0; i < 3 && reach > 0; i++, step /= 4.0) {
        const double left = cabs(interpolate(c, reach, share, offset - step)),
                     middle = cabs(interpolate(c, reach, share, offset)),
                     right = cabs(interpolate(c, reach, share, offset + step));
        const double bend = 2.0 * middle - left - right;
        if (bend > 0.0)
            offset = fmin(fmax(offset + step * (right - left) / (2.0 * bend), -1.0), 1.0);
    }
    const double complex value = interpolate(c, reach, 1.0, offset);
    return (
        gpudsp_lag_peak){ c->power > 0.0 ? lag + offset : 0.0, cabs(value), carg(value) };
}

gpudsp_status
gd_find_peaks(gd_peak_finder* f, const void* rows, size_t n_rows, gpudsp_lag_peak* peaks)
{
    const size_t n_lags = 2 * (size_t)f->max_lag + 1,
                 row_bytes = 2 * n_lags * (size_t)gd_real_bytes(f->in_double);
    for (size_t first = 0; first < n_rows; first += f->rows) {
        const size_t count = GD_MIN(n_rows - first, f->rows), n = count * f->per_row;
        const gd_lag_search_arguments a = {
            gd_job_address(f->queue, (const char*)rows + first * row_bytes),
            gd_job_address(f->queue, f->on_device),
            (int)n_lags,
            f->in_double,
            (unsigned)f->per_row,
            (unsigned)n,
        };
        GD_TRY(gd_launch_or_run(f->queue, &f->search, n, search_on_cpu, &a, sizeof a));
        GD_TRY(gpudsp_queue_download(
            f->queue, f->on_host, f->on_device, n * sizeof *f->on_host));
        GD_TRY(gpudsp_queue_wait(f->queue));
        for (size_t row = 0; row < count; row++) {
            const gd_lag_candidate *all = f->on_host + row * f->per_row, *best = all;
            for (size_t i = 1; i < f->per_row; i++)
                best = all[i].power > best->power ? &all[i] : best;
            peaks[first + row] = refine(best, f->max_lag);
        }
    }
    return GPUDSP_OK;
}
