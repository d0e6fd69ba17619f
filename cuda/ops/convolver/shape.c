/* Checks a convolver's config, and puts it in the terms of arguments.h. */
#include "base/error.h"
#include "base/integers.h"
#include "ops/convolver/plan.h"

#include <inttypes.h>

/* So that an index into a row, or into a segment of it, fits an int. */
static const double most_places = 1 << 30, most_rows = 1 << 30;

typedef gpudsp_internal_convolver_axis axis;

/* Outputs beyond this wrap into the next line only where that has none that are wanted.
 */
static uint64_t padded_length(const axis* x)
{
    return GD_MAX(x->first + x->count, x->a + x->b - 1 - x->first);
}

static gpudsp_status check_axes(const gpudsp_internal_convolver_config* config)
{
    if (config->n_summed_axes < 1 || config->n_summed_axes > gd_convolver_axes)
        return GD_REFUSE("%u axes are convolved; use 1 to %d",
                         config->n_summed_axes,
                         gd_convolver_axes);
    if (config->n_row_axes > gd_convolver_axes)
        return GD_REFUSE("the other axes are broadcast in %u runs; use at most %d",
                         config->n_row_axes,
                         gd_convolver_axes);
    double rows = 1, places = 1;
    for (uint32_t d = 0; d < config->n_row_axes + config->n_summed_axes; d++) {
        const axis* x = &config->axes[d];
        const bool is_summed = d >= config->n_row_axes;
        const bool fits = is_summed ? x->a && x->b && x->first < x->a + x->b &&
                                          x->count < x->a + x->b - x->first
                                    : !x->first && (x->a == 1 || x->a == x->count) &&
                                          (x->b == 1 || x->b == x->count);
        if (!x->count || !fits)
            return GD_REFUSE("axis %u cannot give %" PRIu64 " outputs from %" PRIu64
                             " on, with %" PRIu64 " and %" PRIu64 " samples",
                             d,
                             x->count,
                             x->first,
                             x->a,
                             x->b);
        if (is_summed)
            places *= (double)GD_MAX(padded_length(x), GD_MAX(x->a, x->b));
        else
            rows *= (double)x->count;
    }
    if (places > most_places)
        return GD_REFUSE(
            "the convolved axes hold %.0f samples with their padding; use at most 2**30",
            places);
    if (rows > most_rows)
        return GD_REFUSE("there are %.0f convolutions; use at most 2**30 in a call",
                         rows);
    return GPUDSP_OK;
}

static void set_rows(gd_convolution* g, const axis* axes, bool is_swapped)
{
    unsigned signal_rows = 1;
    g->rows = g->filter_rows = 1;
    for (int d = g->n_row_axes - 1; d >= 0; d--) {
        const unsigned signal = (unsigned)(is_swapped ? axes[d].b : axes[d].a),
                       filter = (unsigned)(is_swapped ? axes[d].a : axes[d].b);
        g->row_axes[d] = (gd_row_axis){ (unsigned)axes[d].count,
                                        signal > 1 ? signal_rows : 0,
                                        filter > 1 ? g->filter_rows : 0 };
        signal_rows *= signal;
        g->filter_rows *= filter;
        g->rows *= (unsigned)axes[d].count;
    }
}

/* A sample beyond the padded length has no term in any output that is wanted. */
static void measure(const gd_convolution* g, gd_operand* x)
{
    int last_place = 0;
    x->size = 1;
    for (int d = 0; d < g->n_axes; d++) {
        x->size *= x->length[d];
        last_place = last_place * g->padded[d] + GD_MIN(x->length[d], g->padded[d]) - 1;
    }
    x->places = last_place + 1;
}

static int bits_of(uint32_t given, int most)
{
    return given == 0 || given > (uint32_t)most ? most : (int)given;
}

gpudsp_status gd_convolver_shape_of(const gpudsp_internal_convolver_config* config,
                                    gd_convolver_shape* shape)
{
    GD_TRY(check_axes(config));
    const bool is_integer = config->number == GPUDSP_NUMBER_INT64;
    if (is_integer && config->is_complex)
        return GD_REFUSE("integers cannot be complex");
    *shape = (gd_convolver_shape){
        .g = { .n_axes = (int)config->n_summed_axes,
               .n_row_axes = (int)config->n_row_axes,
               .is_complex = config->is_complex },
        .number = config->number,
        .sums_directly =
            config->sums_directly || config->number == GPUDSP_NUMBER_LONGDOUBLE,
        .confines_nan = config->confines_nan && !is_integer,
        .out_bits = bits_of(config->out_bits, 64),
    };
    gd_convolution* g = &shape->g;
    gd_operand a = { 0 }, b = { .is_flipped = config->correlates };
    for (int d = 0; d < g->n_axes; d++) {
        const axis* x = &config->axes[g->n_row_axes + d];
        a.length[d] = (int)x->a;
        b.length[d] = (int)x->b;
        g->out.length[d] = (int)x->count;
        g->first[d] = (int)x->first;
        g->padded[d] = (int)padded_length(x);
        shape->first_place = shape->first_place * g->padded[d] + g->first[d];
    }
    measure(g, &a);
    measure(g, &b);
    measure(g, &g->out);
    const bool is_swapped = shape->is_swapped = b.size > a.size;
    g->signal = is_swapped ? b : a;
    g->filter = is_swapped ? a : b;
    shape->signal_bits = bits_of(is_swapped ? config->b_bits : config->a_bits, 63);
    shape->filter_bits = bits_of(is_swapped ? config->a_bits : config->b_bits, 63);
    set_rows(g, config->axes, is_swapped);
    return GPUDSP_OK;
}

size_t gd_convolver_sample_bytes(const gd_convolver_shape* shape)
{
    const size_t part = shape->number == GPUDSP_NUMBER_FLOAT32      ? sizeof(float)
                        : shape->number == GPUDSP_NUMBER_LONGDOUBLE ? sizeof(long double)
                                                                    : sizeof(double);
    return shape->g.is_complex ? 2 * part : part;
}
