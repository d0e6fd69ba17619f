/*
 * The designed filter on the CPU.
 *
 * Even cells and odd ones have a plane each, so the sharp filter is plain FIR filters
 * over numbers. A pulse is two halves: its even weights, and its odd ones.
 */
#include "base/integers.h"
#include "ops/arb_resampler/cpu_methods.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

/* The vector of f(lane). */
#ifdef GD_IN_DOUBLE
#define EACH_LANE(f) ((gd_register){ f(0), f(1), f(2), f(3) })
#else
#define EACH_LANE(f) ((gd_register){ f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7) })
#endif

enum {
    lanes = gd_register_lanes,
    widest = sizeof(gd_real) == 8 ? gd_arb_widest_pulse : 8,
    most_vectors = widest / lanes, /* in half of a pulse */
    margin = gd_arb_most_taps + 2 * widest + gd_arb_at_once,
    plane_floats = 2 * (gd_arb_piece_outputs + margin)
};

/* The W cells that a decimator is still adding to. */
typedef struct {
    gd_register even[most_vectors], odd[most_vectors];
} pulse;

/* Where a stream's latest piece ended. */
typedef struct {
    pulse sums;
    uint64_t edge; /* of the next cell: the fraction of a sample */
} unfinished;

struct gd_arb_two_stage {
    const gd_arb_filter* filter;
    int floats;                         /* in a sample */
    gd_real sharp[2][gd_arb_most_taps]; /* the even taps, and the odd ones */
    pulse powers[widest];
    gd_real *line, *planes[2];

    /* Of each stream: the latest K - 1 cells of each plane, and the unfinished ones. At a
     * low rate, these stand for very many samples. */
    gd_real* kept_cells;
    unfinished* kept;
};

gpudsp_status
gd_arb_two_stage_create(gd_pool* pool, const gd_arb_filter* f, gd_arb_two_stage** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_arb_two_stage* s = *made;
    s->filter = f;
    s->floats = (int)gd_sample_floats(f->streams.type);
    for (int j = 0; j < 2 * f->taps; j++)
        s->sharp[j % 2][j / 2] = (gd_real)f->design.sharp[GD_MIN(j, 2 * f->taps - 1 - j)];
    for (int power = 0; power < f->width; power++)
        for (int i = 0; i < f->width; i++) {
            const int mirrored = f->width - 1 - i;
            const gd_real sign = mirrored < i && power % 2 ? -(gd_real)1 : (gd_real)1;
            gd_real* to =
                (gd_real*)(i % 2 ? s->powers[power].odd : s->powers[power].even);
            for (int part = 0; part < s->floats; part++)
                to[i / 2 * s->floats + part] =
                    sign * (gd_real)f->design.pulse[GD_MIN(i, mirrored)][power];
        }
    const size_t batch = (size_t)f->streams.batch;
    GD_POOL_NEW(pool, s->line, plane_floats);
    GD_POOL_NEW(pool, s->planes[0], plane_floats);
    GD_POOL_NEW(pool, s->planes[1], plane_floats);
    GD_POOL_NEW(pool, s->kept_cells, batch * 2 * (size_t)(f->taps * s->floats));
    GD_POOL_NEW(pool, s->kept, batch);
    return GPUDSP_OK;
}

INLINE int vectors_of(int width, int floats)
{
    return GD_DIVIDE_UP(width / 2 * floats, lanes);
}

INLINE void
weights_at(const gd_arb_two_stage* s, int width, int floats, gd_real u, pulse* w)
{
    for (int v = 0; v < vectors_of(width, floats); v++) {
        gd_register even = s->powers[width - 1].even[v],
                    odd = s->powers[width - 1].odd[v];
#pragma GCC unroll 8
        for (int power = width - 2; power >= 0; power--) {
            even = even * u + s->powers[power].even[v];
            odd = odd * u + s->powers[power].odd[v];
        }
        w->even[v] = even;
        w->odd[v] = odd;
    }
}

/* Two filters at once: sums[e] is taps[e] over in[e], for gd_arb_at_once floats. */
INLINE void filter_pair(const gd_arb_two_stage* s,
                        const gd_real* const taps[2],
                        const gd_real* const in[2],
                        gd_register sums[2][4])
{
    memset(sums, 0, sizeof(gd_register[2][4]));
    for (long l = 0; l < s->filter->taps; l++)
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            sums[i / 4][i % 4] +=
                taps[i / 4][l] * ((const gd_register*)(in[i / 4] + l * s->floats))[i % 4];
}

INLINE void weigh_cells(const gd_arb_two_stage* s,
                        const gd_arb_piece* piece,
                        int width,
                        int floats,
                        gd_real* out)
{
    const int last = vectors_of(width, floats) - 1;
    const gd_lane_mask inside =
        *gd_first_lanes((size_t)(width / 2 * floats - last * lanes));
    gd_ticks place = 2 * (gd_ticks)(uint64_t)piece->origin; /* in cells */
    const gd_ticks step = 2 * piece->step;
    for (int m = 0; m < piece->n_out; m++, place += step, out += floats) {
        const uint64_t k = (uint64_t)(place >> 64);
        const gd_register* even =
            (const gd_register*)(s->planes[k % 2] + k / 2 * (uint64_t)floats);
        const gd_register* odd =
            (const gd_register*)(s->planes[(k + 1) % 2] + (k + 1) / 2 * (uint64_t)floats);
        pulse w;
        weights_at(s, width, floats, gd_arb_fraction(place) - (gd_real)0.5, &w);
        gd_register sum =
            GD_MASKED(w.even[last] * even[last] + w.odd[last] * odd[last], inside);
        for (int v = 0; v < last; v++)
            sum += w.even[v] * even[v] + w.odd[v] * odd[v];
        gd_arb_store_sum(&sum, floats, out);
    }
}

/* Calls it with a count of parts that the compiler knows, and the same for the usual
 * widths. */
#define WITH_PARTS(s, call, width) ((s)->floats == 2 ? call(width, 2) : call(width, 1))
#define SPECIALISED(s, call)                          \
    ((s)->filter->width == 6 ? WITH_PARTS(s, call, 6) \
     : widest == 8 || (s)->filter->width == 8         \
         ? WITH_PARTS(s, call, 8)                     \
         : WITH_PARTS(s, call, GD_MIN((s)->filter->width, widest)))

GD_WIDEST_VECTORS
static void
interpolate(const gd_arb_two_stage* s, const gd_arb_piece* piece, gd_real* out)
{
    const gd_arb_filter* f = s->filter;
    const int64_t first = gd_arb_split(piece->origin).whole;
    const int64_t last =
        gd_arb_split(piece->origin + (piece->n_out - 1) * piece->step).whole;
    const int64_t n_in = last - first + 1 + f->width / 2;
    gd_input_gather(
        &f->streams, piece->input, piece->stream, first, n_in + f->taps - 1, s->line);
    for (int64_t i = 0; i < n_in * s->floats; i += gd_arb_at_once) {
        gd_register sums[2][4];
        filter_pair(s,
                    (const gd_real*[]){ s->sharp[1], s->sharp[0] },
                    (const gd_real*[]){ s->line + i, s->line + i },
                    sums);
        for (int v = 0; v < 8; v++)
            ((gd_register*)(s->planes[v / 4] + i))[v % 4] = sums[v / 4][v % 4];
    }
#define WEIGH(width, floats) weigh_cells(s, piece, width, floats, out)
    SPECIALISED(s, WEIGH);
}

void gd_arb_interpolate(const gd_arb_two_stage* s,
                        const gd_arb_piece* piece,
                        gd_real* out)
{
    interpolate(s, piece, out);
}

/* Stores the oldest of the sums, which is finished, and moves them on by a cell. */
INLINE void finish_cell(pulse* sums, int width, int floats, gd_real* to)
{
    to[floats - 1] = sums->even[0][floats - 1];
    to[0] = sums->even[0][0];
    const int last = vectors_of(width, floats) - 1;
    for (int v = 0; v <= last; v++) {
        const gd_register here = sums->even[v], next = sums->even[GD_MIN(v + 1, last)];
#define MOVED(lane) ((lane) + floats < lanes ? here : next)[((lane) + floats) % lanes]
        /* Lanes past the pulse's end may hold 0 x NaN, and are left behind. */
        const int left = GD_MIN((width / 2 - 1) * floats - v * lanes, lanes);
        sums->even[v] = sums->odd[v];
        sums->odd[v] = GD_MASKED(EACH_LANE(MOVED), *gd_first_lanes((size_t)left));
    }
}

/* Adds a sample, or a sum of samples, to every weight. */
INLINE void
add_weighed(const pulse* w, const gd_real* x, int width, int floats, pulse* sums)
{
#define PART(lane) x[(lane) % floats]
    const gd_register parts = EACH_LANE(PART);
    for (int v = 0; v < vectors_of(width, floats); v++) {
        sums->even[v] += w->even[v] * parts;
        sums->odd[v] += w->odd[v] * parts;
    }
}

/* Spreads samples of one cell, the first of which is at u. Where they are many, it sums
 * them times each power of u, a vector at a time, and weighs only those sums. */
INLINE void spread_samples(const gd_arb_two_stage* s,
                           const gd_real* x,
                           int count,
                           gd_real u,
                           gd_real per_sample,
                           int width,
                           int floats,
                           pulse* sums)
{
    const int each = lanes / floats, worth_it = 8;
    int n = 0;
    if (count >= worth_it) {
        gd_register moments[widest] = { { 0 } };
#define NUMBER(lane) (gd_real)(int)((lane) / floats)
        gd_register numbers = EACH_LANE(NUMBER);
        for (; n + each <= count; n += each, x += lanes, numbers += (gd_real)each) {
            const gd_register at = numbers * per_sample + u;
            gd_register term = *(const gd_register*)x;
#pragma GCC unroll 8
            for (int power = 0; power < width; power++, term *= at)
                moments[power] += term;
        }
#pragma GCC unroll 8
        for (int power = 0; power < width; power++) {
            gd_real moment[2];
            gd_arb_store_sum(&moments[power], floats, moment);
            add_weighed(&s->powers[power], moment, width, floats, sums);
        }
    }
    for (; n < count; n++, x += floats) {
        pulse w;
        weights_at(s, width, floats, (gd_real)n * per_sample + u, &w);
        add_weighed(&w, x, width, floats, sums);
    }
}

/* Finishes the planes' cells from `first` to `end`. A cell has the samples after its
 * edge, up to the next edge. */
INLINE void spread(const gd_arb_two_stage* s,
                   const gd_arb_piece* piece,
                   gd_ticks edge,
                   long first,
                   long end,
                   int width,
                   int floats)
{
    const int64_t line_samples = gd_arb_piece_samples(s->filter);
    const gd_ticks cell = piece->step / 2;
    const gd_real per_sample = (gd_real)2 * piece->rate;
    const int64_t last = gd_arb_split(edge + (end - first) * cell).whole;
    unfinished* kept = &s->kept[piece->stream];
    /* The piece before may have rounded this edge to the other side of a sample. */
    const int64_t rounding = (int64_t)(kept->edge - (uint64_t)edge);
    int64_t n = gd_arb_split(edge + rounding).whole + 1, line_first = n, line_end = n;
    pulse sums = kept->sums;
    for (long k = first; k < end; k++) {
        const gd_arb_time from = gd_arb_split(edge);
        edge += cell;
        const int64_t cell_end = gd_arb_split(edge).whole + 1;
        const gd_real u = -gd_arb_fraction(from.fraction) * per_sample - (gd_real)0.5;
        while (n < cell_end) {
            if (n == line_end) {
                line_first = n;
                line_end = GD_MIN(n + line_samples, last + 1);
                gd_input_gather(&s->filter->streams,
                                piece->input,
                                piece->stream,
                                n,
                                line_end - n,
                                s->line);
            }
            const int count = (int)(GD_MIN(cell_end, line_end) - n);
            spread_samples(s,
                           s->line + (n - line_first) * floats,
                           count,
                           (gd_real)(n - from.whole) * per_sample + u,
                           per_sample,
                           width,
                           floats,
                           &sums);
            n += count;
        }
        finish_cell(&sums, width, floats, s->planes[k & 1] + (k >> 1) * floats);
    }
    *kept = (unfinished){ sums, (uint64_t)edge };
}

GD_WIDEST_VECTORS
static void decimate(const gd_arb_two_stage* s,
                     const gd_arb_piece* piece,
                     bool continues,
                     gd_real* out)
{
    /* z[k] of arguments.h is kept one place on, so that output 0 starts at an even one.
     */
    const long width = s->filter->width, taps = s->filter->taps, floats = s->floats;
    const long start = width / 2 * floats, kept_floats = (taps - 1) * floats;
    const long first = continues ? width + 2 * (taps - 1) : 1;
    const long end = width + 2 * (taps - 1 + piece->n_out);
    gd_real* kept = s->kept_cells + piece->stream * 2 * (size_t)kept_floats;
    for (long e = 0; continues && e < 2; e++)
        memcpy(s->planes[e] + start,
               kept + e * kept_floats,
               (size_t)kept_floats * sizeof(gd_real));

    const gd_ticks edge = piece->origin + (first - 1) * (piece->step / 2);
    if (!continues)
        s->kept[piece->stream] = (unfinished){ .edge = (uint64_t)edge };
#define SPREAD(width, floats) spread(s, piece, edge, first, end, width, floats)
    SPECIALISED(s, SPREAD);
    for (long i = 0; i < piece->n_out * floats; i += gd_arb_at_once) {
        gd_register sums[2][4];
        filter_pair(
            s,
            (const gd_real*[]){ s->sharp[0], s->sharp[1] },
            (const gd_real*[]){ s->planes[0] + start + i, s->planes[1] + start + i },
            sums);
        for (int v = 0; v < 4; v++)
            ((gd_register*)(out + i))[v] = (sums[0][v] + sums[1][v]) * piece->rate;
    }
    for (long e = 0; e < 2; e++)
        memcpy(kept + e * kept_floats,
               s->planes[e] + start + piece->n_out * floats,
               (size_t)kept_floats * sizeof(gd_real));
}

void gd_arb_decimate(const gd_arb_two_stage* s,
                     const gd_arb_piece* piece,
                     bool continues,
                     gd_real* out)
{
    decimate(s, piece, continues, out);
}
