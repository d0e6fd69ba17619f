/*
 * What a tile costs an SM. The weights are a least-squares fit to 1,534 tilings of 48
 * shapes, timed on an H200, with a median error of 4%.
 */
#include "base/integers.h"
#include "ops/resampler/tiling.h"

#include <math.h>

enum { warp = 32 };

double gd_tiling_conflicts(const gd_resampler_shape* shape, const gd_tiling* t)
{
    const int banks = warp / (t->vector * gd_input_floats(shape)), sampled = 2 * warp;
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

static double cube(double x) { return x * x * x; }

double gd_tiling_cycles(const gd_resampler_shape* shape,
                        const gpudsp_internal_limits* limits,
                        const gd_tiling* t,
                        double conflicts)
{
    const double in_floats = gd_input_floats(shape), out_floats = gd_output_floats(shape);
    const double passes = gd_tile_passes(t), warps = (double)t->threads / warp;
    const double splits = t->row_lanes * t->column_lanes;

    /* For a thread, in one pass */
    const double patch = gd_patch_floats(shape, t), taps = passes > 1 ? patch : 0.0;
    const double products = t->runs * t->run * patch * in_floats;
    const double samples = t->runs * (t->run + t->rows - 1) * t->columns;
    const double sums = t->runs * t->run * t->outputs * (passes > 1 ? 2 : 1);
    const int abreast = t->threads / t->streams / t->strip_lanes;
    const int copies = GD_DIVIDE_UP(t->strips, abreast) *
                       GD_DIVIDE_UP(t->strip_samples, t->strip_lanes * t->copy_vector);
    /* For the block */
    const double outputs = gd_tile_periods(t) * gd_slab_outputs(shape, t) * t->streams;
    const double stores = ceil(outputs / warp), out_bytes = 4 * outputs * out_floats;
    const double sample_bytes = (double)gpudsp_internal_sample_bytes(shape->streams.type);
    const double staged_bytes = passes * t->tile_samples * sample_bytes;
    const double new_bytes =
        (double)gd_tile_periods(t) * shape->down * t->streams * sample_bytes / t->slabs;

    /* The four things that an SM can run short of */
    const double accesses = samples / t->vector + sums / t->sum_vector;
    const double issue =
        (passes * warps * (0.78 * products + 0.86 * accesses + 6.5 * copies + 69) +
         stores * (1.8 * splits * (1 + out_floats) + 2.1)) /
        4;
    const double words = samples * in_floats * conflicts + sums * out_floats + taps;
    const double shared = passes * warps * (0.63 * words + 1.25 * copies) +
                          0.63 * stores * (splits + 1) * out_floats;
    const double l2 =
        (staged_bytes + out_bytes + 4 * passes * taps * splits * t->groups) / 59;
    const double memory = (new_bytes + out_bytes) / 27;
    const double busiest = cbrt(cube(issue) + cube(shared) + cube(l2) + cube(memory));

    /* Narrow copies wait in L1, which is what shared memory leaves over. */
    const bool starves_l1 =
        t->copy_vector * in_floats < 4 && t->blocks * (t->shared_bytes + 1024) >
                                              limits->shared_bytes_per_block - (31 << 10);
    return busiest * (1 + (1.44 / warps + 0.39) / t->blocks) + 660 * passes / t->blocks +
           starves_l1 * 0.39 * memory * staged_bytes / (staged_bytes + out_bytes);
}
