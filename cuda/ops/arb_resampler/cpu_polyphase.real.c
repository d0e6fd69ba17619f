/* Given taps on the CPU: one pass over an output's window, with taps and slopes at once.
 */
#include "base/integers.h"
#include "ops/arb_resampler/cpu_methods.h"

/* Vectors that are summed by themselves, so that a long filter's error stays small. */
enum { stretch = 256 };

struct gd_arb_polyphase {
    const gd_arb_filter* filter;
    int floats, vectors; /* in a sample, and in a branch */
    gd_register*
        branches; /* [branch][vector][tap or slope], with a copy for I and for Q */
    gd_real* line;
};

gpudsp_status gd_arb_polyphase_create(gd_pool* pool,
                                      const gd_arb_filter* f,
                                      gd_reals given,
                                      gd_arb_polyphase** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_arb_polyphase* p = *made;
    p->filter = f;
    p->floats = (int)gd_sample_floats(f->streams.type);
    p->vectors = GD_DIVIDE_UP(f->taps * p->floats, gd_register_lanes);
    GD_POOL_NEW(pool, p->branches, 2 * (size_t)f->branches * (size_t)p->vectors);
    GD_POOL_NEW(pool,
                p->line,
                2 * (size_t)(gd_arb_piece_samples(f) + f->taps + gd_register_lanes));
    /* A short branch starts with its first true tap. */
    gd_real* to = (gd_real*)p->branches;
    for (int branch = 0; branch < f->branches; branch++)
        for (int v = 0; v < p->vectors; v++, to += 2 * (size_t)gd_register_lanes)
            for (int lane = 0; lane < gd_register_lanes; lane++) {
                const int k = (v * gd_register_lanes + lane) / p->floats +
                              (branch >= f->long_branches);
                const gd_arb_tap tap = gd_arb_branch_tap(f, given, branch, k);
                to[lane] = (gd_real)tap.tap;
                to[gd_register_lanes + lane] = (gd_real)tap.slope;
            }
    return GPUDSP_OK;
}

GD_WIDEST_VECTORS
static void
filter_line(const gd_arb_polyphase* p, const gd_arb_piece* piece, gd_real* out)
{
    const int floats = p->floats, last = p->vectors - 1;
    const int lanes = p->filter->taps * floats - last * gd_register_lanes;
    gd_ticks place = (uint64_t)piece->origin;
    for (int m = 0; m < piece->n_out; m++, place += piece->step, out += floats) {
        const gd_ticks among = (gd_ticks)(uint64_t)place * p->filter->branches;
        const gd_real u = gd_arb_fraction(among);
        const int64_t branch = (int64_t)(among >> 64);
        const int padding = branch >= p->filter->long_branches;
        const gd_register* taps = p->branches + branch * 2 * p->vectors;
        const gd_register* x =
            (const gd_register*)(p->line + ((int64_t)(place >> 64) + padding) * floats);
        /* A NaN just past the window must not reach the sum. */
        const gd_lane_mask inside = *gd_first_lanes((size_t)(lanes - padding * floats));
        gd_register total =
            (taps[2L * last] + u * taps[2L * last + 1]) * GD_MASKED(x[last], inside);
        for (long v = 0; v < last;) {
            gd_register sum = { 0 }, other = { 0 };
            const long end = GD_MIN(v + stretch, last);
            for (; v + 1 < end; v += 2) {
                sum += (taps[2 * v] + u * taps[2 * v + 1]) * x[v];
                other += (taps[2 * v + 2] + u * taps[2 * v + 3]) * x[v + 1];
            }
            for (; v < end; v++)
                sum += (taps[2 * v] + u * taps[2 * v + 1]) * x[v];
            total += sum + other;
        }
        gd_arb_store_sum(&total, floats, out);
    }
}

void gd_arb_polyphase_run(const gd_arb_polyphase* p,
                          const gd_arb_piece* piece,
                          gd_real* out)
{
    const int64_t first = gd_arb_split(piece->origin).whole;
    const int64_t last =
        gd_arb_split(piece->origin + (piece->n_out - 1) * piece->step).whole;
    gd_input_gather(&p->filter->streams,
                    piece->input,
                    piece->stream,
                    first,
                    last - first + p->filter->taps,
                    p->line);
    filter_line(p, piece, out);
}
