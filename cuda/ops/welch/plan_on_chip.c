/* The transforms that a block keeps in shared memory, in any plan but lag. */
#include "base/integers.h"
#include "ops/welch/planners.h"

#include <math.h>

enum { reserved_bytes = 8 << 10 }; /* of shared memory, at least, beside the transforms */

/* In double, an H200 took 188 us for 2^25 samples by 16 x 8 x 8 points, and 202 by
 * 16 x 16 x 4. */
void gd_welch_even_out_last_passes(gd_fft_layout* fft)
{
    int* last = fft->radix + fft->passes - 1;
    if (last[-1] % 2 == 0 && last[-1] >= 4 * last[0]) {
        last[-1] /= 2;
        last[0] *= 2;
    }
}

int gd_welch_points_taken(const gd_fft_layout* fft, int pass, int count, int threads)
{
    const int radix = fft->radix[pass];
    return GD_DIVIDE_UP(count * gd_fft_points(fft) / radix, threads) * radix;
}

double gd_welch_passes_cost(const gd_fft_layout* fft, int count, int threads)
{
    double cost = 0.0;
    for (int pass = 0; pass < fft->passes; pass++) {
        const int radix = fft->radix[pass],
                  slots = gd_welch_points_taken(fft, pass, count, threads) * threads;
        const bool is_large_prime = gd_gcd(radix, 30) == 1;
        const double butterfly = is_large_prime ? radix + 4 : 3 * log2(radix);
        const double twiddles = pass + 1 < fft->passes ? 30.0 / radix : 0;
        cost += (13 + butterfly + twiddles) *
                (gd_fft_points(fft) + (double)slots / count) / 2;
    }
    return cost * (fft->padded ? 2 : 1) / fft->size;
}

/* Of a plan in float, in instructions for each point. Infinite if a thread's 128
 * registers would not do. */
static double on_chip_cost(const gd_welch_plan* plan)
{
    const gd_fft_layout* fft = &plan->fft;
    const int held = gd_welch_points_taken(fft, 0, plan->count, plan->threads);
    const int sums =
        gd_welch_points_taken(fft, fft->passes - 1, plan->count, plan->threads);
    if (2 * GD_MAX(held, gd_fft_largest_radix(fft)) + sums > 96)
        return INFINITY;
    const int resident_threads = 512 / plan->threads * plan->threads;
    /* It pays to read ahead, to read whole lines, and to share each segment's addresses,
     * trend and barriers among many points. */
    const bool reads_ahead = held == fft->radix[0] && held <= thread_points;
    const double reading = (reads_ahead ? 0 : 8) + 64.0 * fft->radix[0] / fft->size +
                           (plan->threads > 256 ? 120.0 : 60.0) / held;
    return (gd_welch_passes_cost(fft, plan->count, plan->threads) + reading) *
           (0.5 + 256.0 / resident_threads);
}

/* Tries every radix for the trial's next pass, and then every number of threads. */
static void try_radices(gd_welch_plan* trial,
                        int largest,
                        int pass,
                        int rest,
                        gd_welch_plan* best,
                        double* least)
{
    if (rest > 1) {
        for (int radix = GD_MIN(rest, largest); radix > 2 && pass < best->fft.passes;
             radix--) {
            trial->fft.radix[pass] = radix;
            if (rest % radix == 0)
                try_radices(trial, largest, pass + 1, rest / radix, best, least);
        }
        return;
    }
    trial->fft.passes = pass;
    for (trial->threads = 2 * warp; pass > 1 && trial->threads <= 512;
         trial->threads += warp) {
        const int fill = trial->threads * trial->fft.radix[0] / trial->size;
        trial->count = trial->residues > 1 ? 1 : GD_MAX(fill, 1);
        const double cost = on_chip_cost(trial);
        if (cost < *least &&
            (trial->count == 1 || trial->count * trial->size <= block_points)) {
            *least = cost;
            *best = *trial;
        }
    }
}

/* Unless the size is a power of two, some threads idle in some passes. Other radices, or
 * other sizes of block, may leave fewer of them. */
static void fill_passes(const gd_welch_shape* shape, gd_welch_plan* plan)
{
    /* A thread that finds a long segment's trend holds 32 samples anyway, and a radix of
     * 32 may save it a pass. */
    const bool holds_32 = shape->detrend && !plan->paired && plan->residues == 1 &&
                          plan->size > block_points;
    const int largest = holds_32 ? 32 : 25;
    gd_welch_plan trial = *plan;
    double least = 0.96 * on_chip_cost(plan);
    try_radices(&trial, largest, 0, plan->size, plan, &least);
}

/* The points of shared memory that each of a block's transforms may have. */
static int
room_for(const gd_welch_shape* shape, const gpudsp_internal_limits* limits, int count)
{
    const int point_bytes = 2 * gd_real_bytes(shape->streams.in_double);
    /* Each transform also has its unit, and the trends of two segments, in two parts. */
    const int trend_bytes = (int)shape->detrend * point_bytes;
    const int reserved = GD_MAX(reserved_bytes, count * (16 + 4 * trend_bytes) + 2048);
    return (limits->shared_bytes_per_block - reserved) / point_bytes / count;
}

void gd_welch_lay_out(const gd_welch_shape* shape,
                      const gpudsp_internal_limits* limits,
                      gd_welch_plan* plan)
{
    const int points = gd_fft_points(&plan->fft), bytes = gd_fft_point_bytes(&plan->fft);
    const int room = room_for(shape, limits, plan->count);
    gd_fft_pad(&plan->fft, 1, GD_MIN(points + points / 4, room - 16));
    /* Interleaved streams are written side by side, so they start in different banks. */
    while (shape->streams.interleaved && plan->count > 1 &&
           plan->fft.pitch % 4 != (plan->count > 64 / bytes ? 1 : 2))
        plan->fft.pitch++;
    plan->shared_bytes = bytes * plan->count * plan->fft.pitch;

    gd_fft_strip* strip = &plan->strip;
    if (strip->fft.passes > 1) {
        gd_fft_pad(&strip->fft, 1, gd_fft_points(&strip->fft) * 9 / 8);
        gd_fft_stagger(&strip->fft, strip->columns);
        strip->shared_bytes = bytes * strip->columns * strip->fft.pitch;
    }
}

/* A thread's registers hold 16 points and their sums, and for two inputs, also the first
 * input's bins. */
bool gd_welch_plan_on_chip(const gd_welch_shape* shape,
                           const gpudsp_internal_limits* limits,
                           int count,
                           gd_welch_plan* plan)
{
    const bool one_input = gd_welch_inputs(shape) == 1;
    const bool in_double = shape->streams.in_double;
    if (!gd_fft_factor_any(plan->size, in_double, &plan->fft) || plan->fft.passes < 2 ||
        gd_fft_least_pitch(&plan->fft) > room_for(shape, limits, count))
        return false;
    if (in_double && plan->fft.passes > 2 && !plan->fft.padded)
        gd_welch_even_out_last_passes(&plan->fft);
    const int radix = GD_MIN(gd_fft_first_radix(&plan->fft), thread_points);
    const int wanted = GD_ROUND_UP(GD_DIVIDE_UP(count * plan->size, radix), warp);
    const bool is_large = count * gd_fft_points(&plan->fft) > 2 * block_points ||
                          shape->streams.interleaved;
    plan->threads = GD_MIN(wanted, one_input && is_large && !in_double ? 512 : 256);
    if (count * plan->size > plan->threads * thread_points * (one_input ? 2 : 1))
        return false;

    plan->count = count;
    if (one_input && !in_double && !shape->streams.interleaved && !plan->fft.padded &&
        gd_fft_largest_radix(&plan->fft) <= 20 && plan->method != gd_welch_cluster &&
        gd_welch_values(shape) == 1)
        fill_passes(shape, plan);
    /* In float, 128 registers beat 80 by 2-3%. In double, 168 beat 128 by as much, but
     * two blocks of 256 threads beat one by 12%. */
    const bool has_one_turn = count * plan->size <= plan->threads * thread_points;
    plan->min_blocks = !one_input     ? 1
                       : !in_double   ? 512 / plan->threads
                       : has_one_turn ? GD_DIVIDE_UP(384, plan->threads)
                                      : 1;
    plan->cycles =
        0.25 * plan->fft.passes * shape->nfft * (plan->size > block_points ? 1.4 : 1);
    /* Bluestein's method takes all its passes but the last twice. */
    if (plan->fft.padded)
        plan->cycles *= (2 - 1.0 / plan->fft.passes) * plan->fft.padded / plan->size;
    return true;
}
