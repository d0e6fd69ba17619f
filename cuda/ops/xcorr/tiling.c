/*
 * Chooses tile.cuh's tile, by trying some thousands against a model. Long runs read the
 * filter's overlap less often. Small tiles and few registers put more blocks and warps on
 * an SM, which hide each other's waits. And a pass whose butterflies are not a multiple
 * of the threads leaves some idle.
 */
#include "ops/xcorr/tiling.h"

#include "base/integers.h"
#include "dsp/filter_bank.h"
#include "internal/weights.h"

#include <math.h>

enum {
    warp = 32,
    most_residues = 5, /* with 8, a fused kernel spilled registers */
    usual_tile_bytes = 64 << 10,
    most_registers = 168 /* which leaves an SM 12 warps */
};

/* These are estimates. docs/testing.md says how well they choose, and how to fit them. */
GPUDSP_EXPORT const gpudsp_internal_xcorr_weights gpudsp_internal_xcorr_usual = {
    /* Instructions for each sample */
    .tap = 2,
    .word = 2, /* that the filter loads */
    .pass = 14,
    .level = 2,   /* of a radix, which has one for each factor of 2 */
    .product = 2, /* with another input */
    /* What an idle thread costs beside a busy one, and waits that others do not hide */
    .idle = 0.15,
    .wait_warps = 8,
    .wait_blocks = 0.3,
    /* For a word from L2. L1 catches some of the rows that a tile's runs share. */
    .run_word = 3,
    .tile_word = 4,
    /* Loads in flight need room in L1, which has only what shared memory leaves. */
    .crowded = 0.35,
};

typedef struct {
    const gd_xcorr_shape* shape;
    gd_search* search;
    int room;   /* in shared memory */
    int inputs; /* in a tile */
} request;

/* Registers are counted in words of 4 bytes. */
static int real_words(const request* r) { return 1 + r->shape->in_double; }
static int frames_per_fft(const request* r) { return 1 + r->shape->one_sided; }
static int sample_words(const request* r)
{
    return 2 * real_words(r) / frames_per_fft(r);
}
static int chunk_taps(const request* r) { return GD_MIN(r->shape->branch_taps, 8); }

static int tile_bytes(const request* r, const gd_xcorr_plan* plan, int run)
{
    const int points = r->inputs * run * plan->groups / frames_per_fft(r) *
                       plan->residues * plan->fft.pitch;
    const int twiddles = plan->fft.padded ? 0 : gd_fft_twiddle_count(&plan->fft);
    return gd_xcorr_point_bytes(r->shape) *
           GD_MAX(points + twiddles, r->inputs * plan->threads);
}

static int sum_registers(const request* r, const gd_xcorr_plan* plan)
{
    const int own_bins = GD_DIVIDE_UP(r->shape->bins, plan->threads);
    return r->inputs > 1 ? own_bins * r->inputs * r->inputs * real_words(r) : 0;
}

/* What a thread loads to filter a run of one column. */
static int column_words(const request* r, int run)
{
    return (run + chunk_taps(r) - 1) * sample_words(r) + chunk_taps(r) * real_words(r);
}

static int registers(const request* r, const gd_xcorr_plan* plan)
{
    const int radix = GD_MAX(gd_fft_largest_radix(&plan->fft), 16);
    const int for_fft =
        (2 * radix + (radix > 16 || plan->fft.padded ? 16 : 0)) * real_words(r);
    const int for_filter =
        (plan->residues + r->shape->remove_dc) * plan->run * sample_words(r) +
        column_words(r, plan->run);
    return GD_ROUND_UP(GD_MAX(for_fft + 24, for_filter + 16) + sum_registers(r, plan), 8);
}

/* The threads that are taken up for each of so many items. */
static double waste(int items, int threads)
{
    const int taken = GD_ROUND_UP(items, threads);
    return (double)taken / items;
}

/* For each sample, in instructions. */
static double cost_of(const request* r, const gd_xcorr_plan* plan)
{
    const gd_xcorr_shape* shape = r->shape;
    const gpudsp_internal_xcorr_weights* w = r->search->weights;
    const gd_fft_layout* fft = &plan->fft;
    const int threads = plan->threads, frames = plan->run * plan->groups;
    const int transforms = r->inputs * frames / frames_per_fft(r) * plan->residues;
    const int chunks = GD_DIVIDE_UP(shape->branch_taps, chunk_taps(r));
    const double words = (double)chunks * column_words(r, plan->run) / plan->run;

    /* Both add up the same steps, the second with their idle threads. */
    double work = w->tap * shape->branch_taps + w->word * words +
                  (plan->residues > 1 ? 3 + w->level * log2(plan->residues) : 0);
    double taken = work * waste(plan->groups * fft->size, threads);
    for (int i = 0; i < fft->passes; i++) {
        const double pass = (w->pass + w->level * log2(fft->radix[i])) /
                            frames_per_fft(r) *
                            (fft->padded ? 2.0 * fft->padded / fft->size : 1);
        work += pass;
        taken += pass * waste(transforms * gd_fft_points(fft) / fft->radix[i], threads);
    }
    if (r->inputs > 1) {
        const int sharers = GD_MAX(threads / shape->bins, 1);
        const double products = w->product * r->inputs + 3;
        work += products;
        taken +=
            products * waste(sharers * shape->bins, threads) * waste(frames, sharers);
    }
    const double warps = (double)plan->min_blocks * threads / warp;
    const double from_l2 =
        w->run_word * words + w->tile_word * chunks * column_words(r, frames) / frames;
    const double cost =
        (work + w->idle * (taken - work) + taken * w->wait_warps / warps) *
            (1 + w->wait_blocks / plan->min_blocks) +
        from_l2;
    const bool is_crowded =
        plan->min_blocks * (plan->shared_bytes + 1024) > r->room * 0.86;
    return is_crowded ? (1 + w->crowded) * cost : cost;
}

/* Sets all that follows from the run, the groups and the threads. False if it won't fit.
 */
static bool place(const request* r, gd_xcorr_plan* plan)
{
    const int needed = registers(r, plan);
    if (needed > (r->inputs > 1 ? most_registers : 255))
        return false;
    plan->shared_bytes = tile_bytes(r, plan, plan->run);
    plan->short_shared_bytes = tile_bytes(r, plan, plan->short_run);
    /* Each block but one takes 1 KB more, for the system. */
    plan->min_blocks = GD_MIN((r->room + 1024) / (plan->shared_bytes + 1024),
                              gd_blocks_for_registers(plan->threads, needed));
    if (plan->min_blocks == 0)
        return false;
    const int given = GD_MIN((1 << 16) / (plan->min_blocks * plan->threads), 128);
    const int loaded = r->inputs * plan->residues * column_words(r, plan->run);
    plan->filter_unroll = GD_MIN(GD_DIVIDE_UP(given * 2 / 3, loaded), 8);
    return true;
}

/* Replaces `best` with any better tile that has the trial's transform. */
static void
try_tiles(const request* r, gd_xcorr_plan trial, gd_xcorr_plan* best, double* least_cost)
{
    static const int runs[] = { 1, 2, 3, 4, 6, 8, 16 };
    const int points = gd_fft_points(&trial.fft);
    gd_fft_pad(&trial.fft, 1, points + points / 8 + 1);
    if (r->shape->one_sided && trial.residues > 1)
        gd_fft_stagger(&trial.fft, trial.residues);
    trial.short_run = frames_per_fft(r);
    const int frame_bytes =
        gd_xcorr_point_bytes(r->shape) * r->inputs * trial.residues * points;
    for (size_t i = 0; i < GD_COUNT(runs) && runs[i] * frame_bytes <= r->room; i++) {
        trial.run = runs[i] * frames_per_fft(r);
        trial.groups = GD_MAX(usual_tile_bytes / (runs[i] * frame_bytes), 1);
        for (int halved = 0; halved < 3 && trial.groups > 0;
             halved++, trial.groups /= 2) {
            for (trial.threads = 128; trial.threads <= 1024; trial.threads += warp) {
                const gd_choices choices = {
                    { trial.residues, trial.run, trial.groups, trial.threads }
                };
                if (gd_search_takes(r->search, choices) && place(r, &trial) &&
                    gd_search_offer(r->search, choices, cost_of(r, &trial), least_cost))
                    *best = trial;
            }
        }
    }
}

bool gd_xcorr_choose_tile(const gd_xcorr_shape* shape,
                          gd_search* search,
                          int inputs,
                          gd_xcorr_plan* plan)
{
    const request r = { shape, search, search->limits->shared_bytes_per_block, inputs };
    const int m = shape->channels;
    gd_xcorr_plan trial = *plan;
    if (m > r.room / gd_xcorr_point_bytes(shape) ||
        !gd_fft_factor_any(m, shape->in_double, &trial.fft))
        return false;
    double cost = INFINITY;
    try_tiles(&r, trial, plan, &cost);

    /* And with the fewest residues that save a pass, if they are long enough to read
     * well. */
    const int passes = trial.fft.passes;
    for (trial.residues = 2; trial.residues <= GD_MIN(most_residues, m / 64);
         trial.residues++) {
        if (m % trial.residues == 0 &&
            gd_fft_factor_any(m / trial.residues, shape->in_double, &trial.fft) &&
            trial.fft.passes < passes) {
            try_tiles(&r, trial, plan, &cost);
            break;
        }
    }
    return isfinite(cost);
}
