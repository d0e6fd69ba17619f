/* A model of what a tile costs an SM, by which the search compares tilings. */
#include "base/integers.h"
#include "ops/resampler/tiling.h"

#include <math.h>

enum { warp = 32 };

double gd_tiling_conflicts(const gd_resampler_shape* shape, const gd_tiling* t)
{
    const int banks = warp / (t->vector * gd_input_words(shape)), sampled = 2 * warp;
    int cycles = 0;
    for (int first = 0; first < sampled; first += banks) {
        int seen[warp], hits[warp] = { 0 }, worst = 1;
        for (int i = 0; i < banks; i++) {
            const int thread = first + i;
            seen[i] = gd_patch_corner(shape, t, thread) * t->streams / t->vector +
                      thread % t->streams;
            int same = 0; /* threads that read one address share the access */
            while (seen[same] != seen[i])
                same++;
            hits[seen[i] % banks] += same == i;
            worst = GD_MAX(worst, hits[seen[i] % banks]);
        }
        cycles += worst;
    }
    return (double)cycles * banks / sampled;
}

double gd_product_cost(const gd_resampler_shape* shape,
                       const gpudsp_internal_limits* limits)
{
    const double floats_per_cycle = 128; /* as the weights count them */
    return shape->streams.in_double
               ? floats_per_cycle / gd_doubles_per_cycle(limits->arch)
               : 1;
}

static double cube(double x) { return x * x * x; }

double gd_tiling_cycles(const gd_resampler_shape* shape,
                        const gd_search* search,
                        const gd_tiling* t,
                        double conflicts)
{
    const gpudsp_internal_limits* limits = search->limits;
    const gpudsp_internal_resampler_weights* w = search->weights;
    const double in_words = gd_input_words(shape), sum_words = gd_sum_words(shape);
    const double product_cost = gd_product_cost(shape, limits);
    const double passes = gd_tile_passes(t), warps = (double)t->threads / warp;
    const double splits = t->row_lanes * t->column_lanes;

    /* For a thread, in one pass */
    const double taps = passes > 1 ? gd_patch_words(shape, t) : 0.0;
    const double products = t->runs * t->run * gd_patch_floats(shape, t) *
                            gd_input_floats(shape) * product_cost;
    const double samples = t->runs * (t->run + t->rows - 1) * t->columns;
    const double sums = t->runs * t->run * t->outputs * (passes > 1 ? 2 : 1);
    const int abreast = t->threads / t->streams / t->strip_lanes;
    const int copies = GD_DIVIDE_UP(t->strips, abreast) *
                       GD_DIVIDE_UP(t->strip_samples, t->strip_lanes * t->copy_vector);
    /* For the block */
    const double outputs = gd_tile_periods(t) * gd_slab_outputs(shape, t) * t->streams;
    const double stores = ceil(outputs / warp);
    const double out_bytes =
        outputs * (double)gpudsp_internal_sample_bytes(shape->output_type);
    const double sample_bytes = (double)gpudsp_internal_sample_bytes(shape->streams.type);
    const double staged_bytes = passes * t->tile_samples * sample_bytes;
    const double new_bytes =
        (double)gd_tile_periods(t) * shape->down * t->streams * sample_bytes / t->slabs;

    /* The four things that an SM can run short of. The cube root of the sum of their
     * cubes is a soft maximum. */
    const double accesses = samples / t->vector + sums / t->sum_vector;
    const double issue = (passes * warps *
                              (w->issue_product * products + w->issue_access * accesses +
                               w->issue_copy * copies + w->issue_pass) +
                          stores * (w->issue_split * splits *
                                        (1 + gd_output_floats(shape) * product_cost) +
                                    w->issue_store)) /
                         4;
    const double words = samples * in_words * conflicts + sums * sum_words + taps;
    const double shared =
        passes * warps * (w->shared_word * words + w->shared_copy * copies) +
        w->shared_word * stores * (splits + 1) * sum_words;
    const double l2 =
        (staged_bytes + out_bytes + 4 * passes * taps * splits * t->groups) / w->l2_bytes;
    const double memory = (new_bytes + out_bytes) / w->memory_bytes;
    const double busiest = cbrt(cube(issue) + cube(shared) + cube(l2) + cube(memory));

    /* Copies of under 16 bytes pass through L1, which has only the room that shared
     * memory leaves. With too little, they are slower. */
    const bool starves_l1 =
        t->copy_vector * in_words < 4 && t->blocks * (t->shared_bytes + 1024) >
                                             limits->shared_bytes_per_block - (31 << 10);
    return busiest * (1 + (w->wait_warps / warps + w->wait_blocks) / t->blocks) +
           w->wait_pass * passes / t->blocks +
           starves_l1 * w->wait_l1 * memory * staged_bytes / (staged_bytes + out_bytes);
}
