/* Where the outputs lie among the samples, in whole numbers, so that nothing drifts. */
#ifndef GD_ARB_RESAMPLER_CLOCK_H
#define GD_ARB_RESAMPLER_CLOCK_H

#include "ops/arb_resampler/arguments.h"

#include <gpudsp/types.h>
#include <stdbool.h>

/* A tick is about 2^-62 samples, and such that a step is a whole number of them. */
typedef __int128 gd_ticks;

typedef struct {
    double rate;
    gd_ticks sample, step; /* from one input to the next, and from one output */
    gd_ticks next;         /* the next output's time, from the next input's */
} gd_arb_clock;

/* Checks the rate. The next output is at the next input. */
gpudsp_status gd_arb_clock_start(double rate, gd_arb_clock* clock);

/* `to`, with its next output where `from` has it. */
gd_arb_clock gd_arb_clock_continue(gd_arb_clock to, const gd_arb_clock* from);

gd_arb_clock gd_arb_clock_after(gd_arb_clock clock, size_t n_in, size_t n_out);

/* How many of the outputs to come are earlier than a time. */
size_t gd_arb_outputs_before(const gd_arb_clock* clock, gd_ticks time);

/* It rounds up, so that a time which is exactly on a tap does not fall short of it. */
gd_arb_time gd_arb_time_of(const gd_arb_clock* clock, gd_ticks time);

/* By how much that rounds the step up, in 2^-128 samples. */
uint64_t gd_arb_step_excess(const gd_arb_clock* clock);

/* A time as one number, in units of 2^-64 samples. */
static inline gd_ticks gd_arb_joined(gd_arb_time time)
{
    return time.whole * ((gd_ticks)1 << 64) + time.fraction;
}

static inline gd_arb_time gd_arb_split(gd_ticks joined)
{
    return (gd_arb_time){ (long long)(joined >> 64), (unsigned long long)joined };
}

#endif
