// Makes NaN of the outputs whose sums hold a sample that the FFT has left out. It is both
// C and CUDA. LANES threads work together, and the file that includes this defines:
//
//     is_wild(g, row, sample)        whether that sample of the signal is NaN or infinite
//     first_lane_with(condition)     LANES if there is none
//     set_to_nan(g, output)
#pragma once

#include "ops/convolver/arguments.h"

// Along each axis it stops where the next such sample takes over. So the work is bounded
// by the outputs, however many samples are left out.
static inline void spoil_from(const gd_convolution* g, unsigned row, int wild, int lane)
{
    const unsigned signal_row = gd_rows_of(g, row).signal;
    int low[gd_convolver_axes] = { 0 }, count[gd_convolver_axes] = { 0 }, outputs = 1;
    for (int d = g->n_axes - 1, step = 1; d >= 0; step *= g->signal.length[d--]) {
        const int i = wild / step % g->signal.length[d], left = g->signal.length[d] - i;
        int reach = g->filter.length[d];
        for (int ahead = 1; ahead < reach && ahead < left; ahead += LANES) {
            const int own = ahead + lane;
            const int found = first_lane_with(own < reach && own < left &&
                                              is_wild(g, signal_row, wild + own * step));
            if (found < LANES)
                reach = ahead + found;
        }
        const int begin = i - g->first[d], end = begin + reach;
        low[d] = begin > 0 ? begin : 0;
        count[d] = (end < g->out.length[d] ? end : g->out.length[d]) - low[d];
        if (count[d] <= 0)
            return;
        outputs *= count[d];
    }
    for (int each = lane; each < outputs; each += LANES) {
        int output = 0, rest = each, step = 1;
        for (int d = g->n_axes - 1; d > 0; d--) {
            output += (low[d] + rest % count[d]) * step;
            rest /= count[d];
            step *= g->out.length[d];
        }
        set_to_nan(g, gd_address(&g->out, row, output + (low[0] + rest) * step));
    }
}
