#include "ops/arb_resampler/clock.h"

#include "base/error.h"
#include "base/integers.h"

#include <math.h>

static const double lowest_rate = 1e-6, highest_rate = 1e6;

/* The first convergent of the rate's continued fraction that rounds to the rate. */
static void as_fraction(double rate, gd_ticks* outputs, gd_ticks* inputs)
{
    int exponent;
    gd_ticks above = (gd_ticks)ldexp(frexp(rate, &exponent), 53);
    gd_ticks below = (gd_ticks)1 << (53 - exponent);
    gd_ticks p = 1, q = 0, earlier_p = 0, earlier_q = 1;
    while (below > 0 && (q == 0 || (double)p / (double)q != rate)) {
        const gd_ticks term = above / below, rest = above % below;
        const gd_ticks next_p = term * p + earlier_p, next_q = term * q + earlier_q;
        earlier_p = p;
        earlier_q = q;
        p = next_p;
        q = next_q;
        above = below;
        below = rest;
    }
    *outputs = p;
    *inputs = q;
}

gpudsp_status gd_arb_clock_start(double rate, gd_arb_clock* clock)
{
    if (!(rate >= lowest_rate && rate <= highest_rate))
        return GD_REFUSE("rate is %.12g; use 1e-6 to 1e6 outputs for each input", rate);
    *clock = (gd_arb_clock){ .rate = rate };
    as_fraction(rate, &clock->sample, &clock->step);
    while (clock->sample < (gd_ticks)1 << 62) {
        clock->sample *= 2;
        clock->step *= 2;
    }
    return GPUDSP_OK;
}

/* Returns the ticks that are left over, which are never negative. */
static gd_ticks in_samples(const gd_arb_clock* clock, gd_ticks time, gd_ticks* whole)
{
    *whole = time / clock->sample - (time % clock->sample < 0);
    return time - *whole * clock->sample;
}

gd_arb_clock gd_arb_clock_continue(gd_arb_clock to, const gd_arb_clock* from)
{
    gd_ticks whole;
    const gd_ticks rest = in_samples(from, from->next, &whole);
    to.next = whole * to.sample + GD_DIVIDE_UP(rest * to.sample, from->sample);
    return to;
}

gd_arb_clock gd_arb_clock_after(gd_arb_clock clock, size_t n_in, size_t n_out)
{
    clock.next += (gd_ticks)n_out * clock.step - (gd_ticks)n_in * clock.sample;
    return clock;
}

size_t gd_arb_outputs_before(const gd_arb_clock* clock, gd_ticks time)
{
    return time > clock->next ? (size_t)GD_DIVIDE_UP(time - clock->next, clock->step) : 0;
}

gd_arb_time gd_arb_time_of(const gd_arb_clock* clock, gd_ticks time)
{
    gd_ticks whole;
    const gd_ticks rest = in_samples(clock, time, &whole) << 64;
    return (gd_arb_time){ (long long)whole,
                          (unsigned long long)GD_DIVIDE_UP(rest, clock->sample) };
}

uint64_t gd_arb_step_excess(const gd_arb_clock* clock)
{
    const gd_ticks rest = (clock->step % clock->sample << 64) % clock->sample;
    return rest > 0 ? (uint64_t)(((clock->sample - rest) << 64) / clock->sample) : 0;
}
