/*
 * The designed filter on the CPU.
 *
 * Even cells and odd ones have a plane each, so the sharp filter is plain FIR filters
 * over floats. A pulse is two vectors: its even weights, and its odd ones.
 */
#include "base/integers.h"
#include "ops/arb_resampler/cpu_methods.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

enum {
    widest = gd_arb_widest_pulse,
    margin = gd_arb_most_taps + 2 * gd_lanes + gd_arb_at_once,
    plane_floats = 2 * (gd_arb_piece_outputs + margin)
};

/* The W cells that a decimator is still adding to. */
typedef struct {
    gd_vector even, odd;
} pulse;

/* Where a stream's latest piece ended. */
typedef struct {
    pulse sums;
    uint64_t edge; /* of the next cell: the fraction of a sample */
} unfinished;

struct gd_arb_two_stage {
    const gd_arb_filter* filter;
    int floats;                       /* in a sample */
    float sharp[2][gd_arb_most_taps]; /* the even taps, and the odd ones */
    pulse powers[widest];
    float *line, *planes[2];

    /* Of each stream: the latest K - 1 cells of each plane, and the unfinished ones. At a
     * low rate, these stand for very many samples. */
    float* kept_cells;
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
        s->sharp[j % 2][j / 2] = f->sharp[GD_MIN(j, 2 * f->taps - 1 - j)];
    for (int power = 0; power < f->width; power++)
        for (int i = 0; i < f->width; i++) {
            const int mirrored = f->width - 1 - i;
            const float sign = mirrored < i && power % 2 ? -1.0f : 1.0f;
            float* to = (float*)(i % 2 ? &s->powers[power].odd : &s->powers[power].even);
            for (int part = 0; part < s->floats; part++)
                to[i / 2 * s->floats + part] =
                    sign * f->pulse[GD_MIN(i, mirrored)][power];
        }
    const size_t batch = (size_t)f->streams.batch;
    GD_POOL_NEW(pool, s->line, plane_floats);
    GD_POOL_NEW(pool, s->planes[0], plane_floats);
    GD_POOL_NEW(pool, s->planes[1], plane_floats);
    GD_POOL_NEW(pool, s->kept_cells, batch * 2 * (size_t)(f->taps * s->floats));
    GD_POOL_NEW(pool, s->kept, batch);
    return GPUDSP_OK;
}

INLINE void weights_at(const gd_arb_two_stage* s, int width, float u, pulse* w)
{
    *w = s->powers[width - 1];
#pragma GCC unroll 8
    for (int power = width - 2; power >= 0; power--) {
        w->even = w->even * u + s->powers[power].even;
        w->odd = w->odd * u + s->powers[power].odd;
    }
}

/* Two filters at once: sums[e] is taps[e] over in[e], for gd_arb_at_once floats. */
INLINE void filter_pair(const gd_arb_two_stage* s,
                        const float* const taps[2],
                        const float* const in[2],
                        gd_vector sums[2][4])
{
    memset(sums, 0, sizeof(gd_vector[2][4]));
    for (long l = 0; l < s->filter->taps; l++)
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            sums[i / 4][i % 4] +=
                taps[i / 4][l] * ((const gd_vector*)(in[i / 4] + l * s->floats))[i % 4];
}

INLINE void weigh_cells(const gd_arb_two_stage* s,
                        const gd_arb_piece* piece,
                        int width,
                        int floats,
                        float* out)
{
    /* In cells, with 48 bits of fraction. */
    uint64_t place = (uint64_t)piece->origin >> 15;
    const uint64_t step = (uint64_t)(piece->step >> 15);
    for (int m = 0; m < piece->n_out; m++, place += step, out += floats) {
        const uint64_t k = place >> 48;
        pulse w;
        weights_at(s, width, (float)(uint32_t)(place >> 16) * 0x1p-32f - 0.5f, &w);
        const gd_vector sum =
            w.even * *(const gd_vector*)(s->planes[k % 2] + k / 2 * (uint64_t)floats) +
            w.odd * *(const gd_vector*)(s->planes[(k + 1) % 2] +
                                        (k + 1) / 2 * (uint64_t)floats);
        gd_arb_store_sum(&sum, floats, out);
    }
}

/* Calls it with a width and a count of floats that the compiler knows. */
#define SPECIALISED(s, call)                                              \
    ((s)->filter->width == 6 ? (s)->floats == 2 ? call(6, 2) : call(6, 1) \
     : (s)->floats == 2 ? call(8, 2)                                      \
                             : call(8, 1))

GD_WIDEST_VECTORS
static void interpolate(const gd_arb_two_stage* s, const gd_arb_piece* piece, float* out)
{
    const gd_arb_filter* f = s->filter;
    const int64_t first = gd_arb_split(piece->origin).whole;
    const int64_t last =
        gd_arb_split(piece->origin + (piece->n_out - 1) * piece->step).whole;
    /* A whole vector of cells after the last output's first, though some weigh 0. */
    const int64_t n_in = last - first + 1 + gd_lanes;
    gd_input_gather(
        &f->streams, piece->input, piece->stream, first, n_in + f->taps - 1, s->line);
    for (int64_t i = 0; i < n_in * s->floats; i += gd_arb_at_once) {
        gd_vector sums[2][4];
        filter_pair(s,
                    (const float*[]){ s->sharp[1], s->sharp[0] },
                    (const float*[]){ s->line + i, s->line + i },
                    sums);
        for (int v = 0; v < 8; v++)
            ((gd_vector*)(s->planes[v / 4] + i))[v % 4] = sums[v / 4][v % 4];
    }
#define WEIGH(width, floats) weigh_cells(s, piece, width, floats, out)
    SPECIALISED(s, WEIGH);
}

void gd_arb_interpolate(const gd_arb_two_stage* s, const gd_arb_piece* piece, float* out)
{
    interpolate(s, piece, out);
}

/* Stores the oldest of the sums, which is finished, and moves them on by a cell. */
INLINE void finish_cell(pulse* sums, int floats, float* to)
{
    const gd_vector v = sums->even;
    to[floats - 1] = v[floats - 1];
    to[0] = v[0];
    sums->even = sums->odd;
    sums->odd = floats == 2 ? (gd_vector){ v[2], v[3], v[4], v[5], v[6], v[7], 0, 0 }
                            : (gd_vector){ v[1], v[2], v[3], 0, 0, 0, 0, 0 };
}

/* Adds a sample, or a sum of samples, to every weight. */
INLINE void add_weighed(const pulse* w, const float* x, int floats, pulse* sums)
{
    const float a = x[0], b = x[floats - 1];
    const gd_vector v = { a, b, a, b, a, b, a, b };
    sums->even += w->even * v;
    sums->odd += w->odd * v;
}

/* Spreads samples of one cell, the first of which is at u. Where they are many, it sums
 * them times each power of u, a vector at a time, and weighs only those sums. */
INLINE void spread_samples(const gd_arb_two_stage* s,
                           const float* x,
                           int count,
                           float u,
                           float per_sample,
                           int width,
                           int floats,
                           pulse* sums)
{
    const int each = gd_lanes / floats, worth_it = 8;
    int n = 0;
    if (count >= worth_it) {
        gd_vector moments[widest] = { { 0 } };
        gd_vector numbers = floats == 2 ? (gd_vector){ 0, 0, 1, 1, 2, 2, 3, 3 }
                                        : (gd_vector){ 0, 1, 2, 3, 4, 5, 6, 7 };
        for (; n + each <= count; n += each, x += gd_lanes, numbers += (float)each) {
            const gd_vector at = numbers * per_sample + u;
            gd_vector term = *(const gd_vector*)x;
#pragma GCC unroll 8
            for (int power = 0; power < width; power++, term *= at)
                moments[power] += term;
        }
#pragma GCC unroll 8
        for (int power = 0; power < width; power++) {
            float moment[2];
            gd_arb_store_sum(&moments[power], floats, moment);
            add_weighed(&s->powers[power], moment, floats, sums);
        }
    }
    for (; n < count; n++, x += floats) {
        pulse w;
        weights_at(s, width, (float)n * per_sample + u, &w);
        add_weighed(&w, x, floats, sums);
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
    const float per_sample = 2.0f * piece->rate;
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
        const float u =
            -(float)(uint32_t)(from.fraction >> 32) * 0x1p-32f * per_sample - 0.5f;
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
                           (float)(n - from.whole) * per_sample + u,
                           per_sample,
                           width,
                           floats,
                           &sums);
            n += count;
        }
        finish_cell(&sums, floats, s->planes[k & 1] + (k >> 1) * floats);
    }
    *kept = (unfinished){ sums, (uint64_t)edge };
}

GD_WIDEST_VECTORS
static void
decimate(const gd_arb_two_stage* s, const gd_arb_piece* piece, bool continues, float* out)
{
    /* z[k] of arguments.h is kept one place on, so that output 0 starts at an even one.
     */
    const long width = s->filter->width, taps = s->filter->taps, floats = s->floats;
    const long start = width / 2 * floats, kept_floats = (taps - 1) * floats;
    const long first = continues ? width + 2 * (taps - 1) : 1;
    const long end = width + 2 * (taps - 1 + piece->n_out);
    float* kept = s->kept_cells + piece->stream * 2 * (size_t)kept_floats;
    for (long e = 0; continues && e < 2; e++)
        memcpy(s->planes[e] + start,
               kept + e * kept_floats,
               (size_t)kept_floats * sizeof(float));

    const gd_ticks edge = piece->origin + (first - 1) * (piece->step / 2);
    if (!continues)
        s->kept[piece->stream] = (unfinished){ .edge = (uint64_t)edge };
#define SPREAD(width, floats) spread(s, piece, edge, first, end, width, floats)
    SPECIALISED(s, SPREAD);
    for (long i = 0; i < piece->n_out * floats; i += gd_arb_at_once) {
        gd_vector sums[2][4];
        filter_pair(
            s,
            (const float*[]){ s->sharp[0], s->sharp[1] },
            (const float*[]){ s->planes[0] + start + i, s->planes[1] + start + i },
            sums);
        for (int v = 0; v < 4; v++)
            ((gd_vector*)(out + i))[v] = (sums[0][v] + sums[1][v]) * piece->rate;
    }
    for (long e = 0; e < 2; e++)
        memcpy(kept + e * kept_floats,
               s->planes[e] + start + piece->n_out * floats,
               (size_t)kept_floats * sizeof(float));
}

void gd_arb_decimate(const gd_arb_two_stage* s,
                     const gd_arb_piece* piece,
                     bool continues,
                     float* out)
{
    decimate(s, piece, continues, out);
}
