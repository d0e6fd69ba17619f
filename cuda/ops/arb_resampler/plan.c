#include "ops/arb_resampler/plan.h"

#include "base/integers.h"

#include <stdio.h>
#include <string.h>

enum { sector_bytes = 32, bank_bytes = 128, warp = 32 };

const char* gd_arb_method(const gd_arb_filter* filter)
{
    return gd_arb_is_designed(filter) ? "two-stage" : "polyphase";
}

static void plan_two_stages(const gd_arb_filter* f,
                            const gpudsp_internal_limits* limits,
                            gd_arb_plan* plan)
{
    const int bytes = gd_arb_sample_bytes(f);
    /* Other cards have too little shared memory for several blocks of the larger size. */
    const bool is_roomy = limits->shared_bytes_per_block >= 160 << 10;
    /* Interleaved streams go side by side, enough of them to fill whole sectors. */
    const int wanted_bytes = (is_roomy ? 2 : 1) * sector_bytes;
    int side = 1;
    while (f->streams.interleaved && side < f->streams.batch &&
           side * bytes < wanted_bytes)
        side *= 2;
    plan->side = side;
    plan->threads = GD_MAX(1024 / bytes, warp * side);
    plan->rows = plan->threads / side;
    /* An odd run keeps a warp's threads in different banks. On an H200, a run of 7 took
     * 4% longer than 9 near a rate of 1. Staging 3 runs and not 2 took 0.63 of the time
     * at a rate of 0.003, but up to 1.4 times as long for interleaved streams. */
    plan->run = is_roomy ? 9 : 7;
    plan->staged = plan->rows * plan->run * (is_roomy && side == 1 ? 3 : 2);
    plan->staged =
        GD_MAX(plan->staged, plan->rows * f->width); /* where sums are traded */

    const int tile = plan->rows * plan->run, row_bytes = side * bytes;
    /* The second plane starts half of the banks after the first. */
    const int bank_rows = bank_bytes / row_bytes;
    plan->plane = GD_ROUND_UP(tile, bank_rows) + bank_rows / 2;
    plan->interpolator_bytes = (2 * plan->plane + tile + f->taps - 1) * row_bytes;
    plan->decimator_bytes =
        (2 * tile + 2 * f->taps + f->width + plan->staged + plan->staged / 16 + 4) *
        row_bytes;
}

gpudsp_status gd_arb_choose_plan(const gd_arb_filter* f,
                                 const gpudsp_internal_limits* limits,
                                 const char* forced_method,
                                 gd_arb_plan* plan)
{
    if (forced_method && strcmp(forced_method, gd_arb_method(f)) != 0)
        return GD_REFUSE("the method '%s' cannot run this shape", forced_method);
    *plan = (gd_arb_plan){ .threads = 256, .lanes = 1 };
    if (gd_arb_is_designed(f)) {
        plan_two_stages(f, limits, plan);
        return GPUDSP_OK;
    }
    /* A filter is about as much longer than 32 taps as its outputs are further apart. So
     * with this many lanes, a warp reads samples that lie together. */
    const int neighbours = f->streams.interleaved ? GD_MIN(f->streams.batch, warp) : 1;
    while (plan->lanes * neighbours < warp && f->taps > 48 * plan->lanes)
        plan->lanes *= 2;
    return GPUDSP_OK;
}

void gd_arb_describe(const gd_arb_filter* f,
                     const gd_arb_plan* plan,
                     char* text,
                     size_t capacity)
{
    if (gd_arb_is_designed(f))
        snprintf(text,
                 capacity,
                 "%s: %d taps and a pulse of %d, in tiles of %d x %d",
                 gd_arb_method(f),
                 2 * f->taps,
                 f->width,
                 plan->rows * plan->run,
                 plan->side);
    else
        snprintf(text,
                 capacity,
                 "%s: %d branches of %d taps, %d threads an output",
                 gd_arb_method(f),
                 f->branches,
                 f->taps,
                 plan->lanes);
}

/* As numbers in the source, so that the inner loops hold them in their instructions. */
static void define_pulse(const gd_arb_filter* f, gd_program* program)
{
    static const char* const names[] = { "PULSE_0", "PULSE_1", "PULSE_2", "PULSE_3" };
    for (size_t i = 0; i < GD_COUNT(names); i++) {
        uint32_t b[8]; /* bits, since %g writes as the locale says */
        for (size_t power = 0; power < GD_COUNT(b); power++)
            memcpy(&b[power], &(float){ (float)f->design.pulse[i][power] }, sizeof *b);
        gd_define(program,
                  names[i],
                  "%u,%u,%u,%u,%u,%u,%u,%u",
                  b[0],
                  b[1],
                  b[2],
                  b[3],
                  b[4],
                  b[5],
                  b[6],
                  b[7]);
    }
}

void gd_arb_program(const gd_arb_filter* f, const gd_arb_plan* plan, gd_program* program)
{
    const gd_constant designed[] = {
        { "WIDTH", f->width },
        { "SIDE", plan->side },
        { "RUN", plan->run },
        { "PLANE", plan->plane },
    };
    const gd_constant given[] = {
        { "BRANCHES", f->branches },
        { "LONG_BRANCHES", f->long_branches },
        { "LANES", plan->lanes },
    };
    const bool is_designed = gd_arb_is_designed(f);
    *program = (gd_program){ .path = is_designed ? "ops/arb_resampler/two_stage.cu"
                                                 : "ops/arb_resampler/polyphase.cu" };
    gd_define_streams(program, &f->streams);
    gd_define(program, "THREADS", "%d", plan->threads);
    gd_define(program, "TAPS", "%d", f->taps);
    gd_define_all(program,
                  is_designed ? designed : given,
                  is_designed ? GD_COUNT(designed) : GD_COUNT(given));
    if (is_designed && !f->streams.in_double)
        define_pulse(f, program);
}
