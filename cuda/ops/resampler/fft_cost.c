/* A model of the cycles that an SM of an H100 takes for a plan that uses the FFT. */
#include "base/integers.h"
#include "ops/resampler/fft_plan.h"

#include <math.h>

enum { warp = 32, lanes_of_sm = 128 };

typedef struct {
    double bytes, lines; /* in whole sectors, and the lines of cache that those are in */
} traffic;

/* For each sample, where so many neighbours are taken from each row of memory. */
static traffic traffic_of(int lanes, int64_t row, gpudsp_sample_type type)
{
    const int bytes = (int)gpudsp_internal_sample_bytes(type);
    const double run = (double)GD_MIN(lanes, row) * bytes, pitch = (double)row * bytes;
    const double aligned = (double)gd_gcd(gd_gcd(lanes, row) * bytes, 32);
    return (traffic){ fmin(run + 32 - aligned, pitch) / run * bytes,
                      fmin(run + 128 - aligned, pitch) / run * bytes / 128 };
}

/* L1 has what is left by the shared memory of an SM's blocks, which comes in steps. */
static int l1_bytes(const gpudsp_internal_limits* limits, const gd_resampler_tile* t)
{
    const int step = 32 << 10,
              taken = t->min_blocks * (t->shared_bytes + gd_reserved_bytes);
    return (28 << 10) +
           (limits->shared_bytes_per_block + gd_reserved_bytes - taken) / step * step;
}

static double cube(double x) { return x * x * x; }

double gd_on_chip_cycles(const gd_resampler_shape* shape,
                         const gd_search* search,
                         const gd_resampler_plan* plan)
{
    const gpudsp_internal_resampler_weights* w = search->weights;
    const gd_on_chip* c = &plan->on_chip;
    const gd_resampler_tile* t = &plan->tile;
    const int batch = shape->streams.interleaved ? shape->streams.batch : 1;
    const double point_bytes = gd_fft_point_bytes(&c->forward),
                 halves = gd_segments_in_point(shape);

    /* Points, for each row of a stream */
    const double there = c->segments.kept_terms, back = c->branch_lanes;
    const double products = there * back,
                 shared_out = c->shares > 1 ? c->shares * back : 0;
    const double stored = halves * back * c->segments.periods / c->segments.size;
    const traffic load = traffic_of(t->streams * (t->streams < batch ? 1 : c->term_lanes),
                                    (int64_t)batch * shape->down,
                                    shape->streams.type);
    const traffic store =
        traffic_of(t->streams * (t->streams < batch ? 1 : c->branch_lanes),
                   (int64_t)batch * shape->up,
                   shape->output_type);

    /* The four things that an SM can run short of, as in tiling_cost.c. */
    const double transform = w->fft_level * log2(c->segments.size) + w->fft_transform;
    const double issue =
        (((there + back) * transform + 4 * products) * plan->product_cost +
         w->fft_access * (there + back) + products + w->fft_share * shared_out) /
        w->fft_issue_rate;
    const double conflicts = c->forward.radix[2] < 16 ? w->fft_l1_conflict * back : 0;
    const double l1 =
        (w->fft_l1_transform * (there + back) + conflicts + products + 2 * shared_out) *
            point_bytes / w->fft_l1_bytes +
        w->fft_l1_line * (halves * there * load.lines + stored * store.lines);
    const double gains = products * c->segments.kept_bins / c->segments.size / t->streams;
    const double l2 = (halves * there * load.bytes + 2 * stored * store.bytes +
                       (gains + 2 * shared_out) * point_bytes) /
                      w->fft_l2_bytes;
    const double in_bytes = (double)gpudsp_internal_sample_bytes(shape->streams.type),
                 out_bytes = (double)gpudsp_internal_sample_bytes(shape->output_type);
    const double memory = (halves * c->segments.columns * in_bytes / t->slabs +
                           stored * out_bytes + shared_out * point_bytes) /
                          w->fft_memory_bytes;
    /* A load holds whole lines of L1 until it is answered. So a small L1 limits
     * how many are under way. */
    const double loading = halves * there * load.lines * w->fft_held_line * (28 << 10) /
                           l1_bytes(search->limits, t);
    const double busiest =
        cbrt(cube(issue) + cube(l1) + cube(l2) + cube(memory) + cube(loading));
    const double waits =
        (w->fft_wait_blocks + w->fft_wait_warps * warp / t->threads) / t->min_blocks;
    return busiest * (1 + waits) * c->segments.size * t->streams;
}

double gd_two_levels_cycles(const gd_resampler_shape* shape,
                            const gd_search* search,
                            const gd_resampler_plan* plan)
{
    const gpudsp_internal_resampler_weights* w = search->weights;
    const int height = plan->two_levels.columns.fft.size,
              size = height * plan->two_levels.rows.fft.size;
    const int batch = shape->streams.interleaved ? shape->streams.batch : 1;
    const double lines = traffic_of(1, batch, shape->streams.type).lines / shape->up +
                         2 * traffic_of(1, batch, shape->output_type).lines / shape->down;
    return size *
           (gd_segments_in_point(shape) * lines +
            fmax(gd_words(shape, 1) * (w->levels_point + w->levels_height * height),
                 8.0 * log2(size) * plan->product_cost / lanes_of_sm));
}
