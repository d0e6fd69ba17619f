#include "ops/tuner/shape.h"

#include "base/checks.h"
#include "base/integers.h"

enum { most_tuners = 1 << 16, most_outputs = 1 << 20, most_size_bits = 26 };

/* What follows from the precision. Widths are the softness of the filter's edge. */
typedef struct {
    /* Both the response and its impulse response fall as Gaussians. They are cut where
     * they are below rounding, at so many of their own widths. */
    double edge_widths, reach_widths;
    /* So are the interpolator's images, if the grid has so many points in a cycle of the
     * frequency that is so many widths past the cutoff. */
    double points_per_cycle, shoulder_widths;
    /* A bank's widest cutoff over its narrowest half edge. With the shortest window, that
     * gives a grid of at most most_grid points, which fits in 64 KiB. */
    double spread, most_grid;
    double most_atten;
} depth;

static const depth depths[2] = {
    { 3.75, 3.3, 3, 1.4, 16.01, 8192, 120 },
    { 5.6, 5.55, 4, 2.5, 11.01, 3840, 260 },
};

/* A window's length over its overlap with the next: for speed, and at the least. */
static const double efficient_length = 4.6, least_length = 2.0;
static const double longest_live_hop_s = 0.03;

/* The gain at f cycles a sample is erfc((|f| - cutoff) / softness) / 2. */
typedef struct {
    int tuner;
    double cutoff, softness;
} design;

/* The x at which erfc(x) / 2 is `atten` dB down. */
static double widths_for(double atten)
{
    double low = 0.0, high = 8.0;
    for (int i = 0; i < 61; i++) {
        const double middle = (low + high) / 2;
        *(erfc(middle) / 2 > pow(10.0, -atten / 20) ? &low : &high) = middle;
    }
    return high;
}

static double reach_of(const depth* d, double softness)
{
    return ceil(d->reach_widths / M_PI / softness);
}

static int widest_first(const void* a, const void* b)
{
    const design *x = a, *y = b;
    return x->cutoff == y->cutoff ? x->tuner - y->tuner : x->cutoff < y->cutoff ? 1 : -1;
}

static int by_output(const void* a, const void* b)
{
    return ((const gd_band*)a)->tuner - ((const gd_band*)b)->tuner;
}

int gd_first_of_two_radices(int grid, bool in_double)
{
    for (int first = 18; !in_double && first <= 30; first += 2) {
        const int second = grid / first;
        if (first * second == grid && second <= first && 5 * second >= 4 * first &&
            gd_gcd(grid, 11 * 13 * 17 * 19 * 23 * 29) == 1)
            return first;
    }
    return 0;
}

/* The least size from there up whose transform is fast, and has an even first radix. */
static int grid_from(double least, bool in_double)
{
    for (int grid = GD_MAX((int)ceil(least), 32);; grid++) {
        const bool may_be_two = !in_double && grid > 256 && grid <= 30 * 30;
        if (may_be_two ? gd_first_of_two_radices(grid, in_double)
                       : grid % 16 == 0 && 4096 * 9 * 5 % grid == 0)
            return grid;
    }
}

static int
size_bits_for(double overlap, double least, double most, double samp_rate, bool is_live)
{
    const int fewest = (int)ceil(log2(fmax(least_length * overlap, least)));
    int bits = GD_MAX((int)ceil(log2(efficient_length * overlap)), fewest);
    while (bits > fewest &&
           (bits > most_size_bits - 2 || ldexp(1.0, bits) > most ||
            (is_live && ldexp(1.0, bits) - overlap > longest_live_hop_s * samp_rate)))
        bits--;
    return GD_MIN(bits, most_size_bits);
}

static gpudsp_status
add_bank(gd_pool* pool, const design* designs, int count, gd_tuner_shape* shape)
{
    const bool in_double = shape->streams.in_double;
    const depth* d = &depths[in_double];
    const int zoom_size = gd_zoom_size_in(in_double);
    gd_tuner_bank* bank = &shape->banks[shape->n_banks++];
    double softness = INFINITY, edge = 0.0, shoulder = 0.0;
    for (int i = 0; i < count; i++) {
        softness = fmin(softness, designs[i].softness);
        edge = fmax(edge, designs[i].cutoff + d->edge_widths * designs[i].softness);
        shoulder =
            fmax(shoulder, designs[i].cutoff + d->shoulder_widths * designs[i].softness);
    }
    /* A zoom is clean over the middle half of its bins, and is centred on a whole one. */
    for (int bins = zoom_size / gd_least_zoom; bins >= gd_least_zoom_bins; bins /= 2)
        if (bins / 4.0 >= edge * zoom_size + 0.5)
            bank->least_zoom_bins = bins;
    const int zoom = bank->least_zoom_bins ? zoom_size / bank->least_zoom_bins : 0;

    gd_bank_shape* b = &bank->shape;
    *b = (gd_bank_shape){ .tuners = count,
                          .reach = (int)reach_of(d, softness),
                          .alignment = GD_MAX(zoom, 16),
                          .in_double = in_double,
                          .frame_samples = gd_frame_time(shape, 1, 0) };
    const double overlap = 2.0 * b->reach + b->alignment + 1;
    const double points_per_sample = d->points_per_cycle * shoulder;
    b->size_bits = size_bits_for(overlap,
                                 256.0 * GD_MAX(zoom, 1),
                                 d->most_grid / points_per_sample,
                                 shape->samp_rate,
                                 shape->has_live_windows);
    b->spectrum = 1 << b->size_bits;
    b->hop = (int)((b->spectrum - overlap) / b->frame_samples) + 1;
    b->grid = grid_from(fmax(2 * edge * b->spectrum + 4, points_per_sample * b->spectrum),
                        in_double);
    shape->hop = GD_MAX(shape->hop, b->hop);
    shape->wait = GD_MAX(shape->wait, b->reach + GD_KAISER_TAPS(in_double) / 2 * zoom);

    GD_POOL_NEW(pool, bank->bands, (size_t)count);
    for (int i = 0; i < count; i++) {
        const double cutoff = designs[i].cutoff * b->spectrum,
                     soft = designs[i].softness * b->spectrum;
        bank->bands[i] = (gd_band){
            designs[i].tuner, cutoff, 1 / soft, cutoff + d->edge_widths * soft
        };
    }
    qsort(bank->bands, (size_t)count, sizeof *bank->bands, by_output);
    return GPUDSP_OK;
}

static gpudsp_status design_one(
    const gpudsp_tuner_config* c, const depth* d, int tuner, double widths, design* made)
{
    const double hz = c->bandwidth_hz ? c->bandwidth_hz[c->n_bandwidth_hz > 1 ? tuner : 0]
                                      : 0.8 * c->out_rate_hz;
    if (!(hz > 0 && hz <= c->out_rate_hz))
        return GD_REFUSE(
            "bandwidth_hz has %.15g; use more than 0, up to the out_rate_hz of %.15g",
            hz,
            c->out_rate_hz);
    const double pass = hz / 2 / c->samp_rate;
    const double stop = fmin(0.75 * hz, 0.6 * c->out_rate_hz) / c->samp_rate;
    *made = (design){ tuner, (pass + stop) / 2, (stop - pass) / 2 / widths };
    const double excess =
        2 * least_length * reach_of(d, made->softness) / (1 << most_size_bits);
    if (excess > 1)
        return GD_REFUSE(
            "a band of %.15g Hz is too narrow a part of a samp_rate of %.15g; make "
            "bandwidth_hz and out_rate_hz %.3g times as large, or tune in two steps",
            hz,
            c->samp_rate,
            1.01 * excess);
    return GPUDSP_OK;
}

static gpudsp_status
make_banks(gd_pool* pool, const gpudsp_tuner_config* c, gd_tuner_shape* shape)
{
    const double atten = c->atten == 0 ? 80.0 : c->atten;
    const depth* d = &depths[shape->streams.in_double];
    if (!(atten >= 20 && atten <= d->most_atten))
        return GD_REFUSE("atten is %g; use 20 to %g dB, or to %g with an input_type or "
                         "output_type of doubles",
                         atten,
                         depths[false].most_atten,
                         depths[true].most_atten);
    const size_t given = c->bandwidth_hz ? c->n_bandwidth_hz : 1;
    if (given != 1 && given != c->n_freqs_hz)
        return GD_REFUSE(
            "bandwidth_hz has %zu values; give one, or one for each of the %zu tuners",
            given,
            c->n_freqs_hz);
    const double widths = widths_for(atten);
    design* designs;
    GD_POOL_NEW(pool, designs, c->n_freqs_hz);
    for (int i = 0; i < shape->tuners; i++)
        GD_TRY(design_one(c, d, i, widths, &designs[i]));
    qsort(designs, c->n_freqs_hz, sizeof *designs, widest_first);

    /* The sharpest edge sets the window, and then the widest band sets the grid. This
     * keeps that to a size that fits on any card. */
    for (int first = 0, end = 0; first < shape->tuners; first = end) {
        while (end < shape->tuners &&
               designs[first].cutoff <= d->spread * widths * designs[end].softness)
            end++;
        GD_TRY(add_bank(pool, designs + first, end - first, shape));
    }
    return GPUDSP_OK;
}

static gpudsp_status check_given_taps(const gpudsp_tuner_config* c,
                                      const gd_tuner_shape* shape)
{
    if (c->bandwidth_hz)
        return GD_REFUSE("taps and bandwidth_hz are both given; use one");
    const double ratio = c->samp_rate / c->out_rate_hz;
    if ((uint64_t)shape->frame_time != 0)
        return GD_REFUSE(
            "taps need a whole decimation, and samp_rate / out_rate_hz is %.15g; "
            "use an out_rate_hz of %.17g, or no taps",
            ratio,
            c->samp_rate / round(ratio));
    return gd_check_kept("batch times the tuners",
                         c->n_freqs_hz * (size_t)shape->streams.batch,
                         c->n_taps);
}

gpudsp_status gd_tuner_check_freqs(const gd_tuner_shape* shape,
                                   const double* freqs_hz,
                                   size_t n,
                                   bool nan_is_off)
{
    if (!freqs_hz)
        return GD_REFUSE("freqs_hz is NULL; give a frequency for each tuner");
    if (n != (size_t)shape->tuners)
        return GD_REFUSE("freqs_hz has %zu values; give one for each of the %d tuners",
                         n,
                         shape->tuners);
    for (size_t i = 0; i < n; i++)
        if (!(fabs(freqs_hz[i]) <= shape->samp_rate / 2) &&
            !(nan_is_off && isnan(freqs_hz[i])))
            return GD_REFUSE(
                "freqs_hz[%zu] is %.15g Hz from the centre; use at most %.15g either way",
                i,
                freqs_hz[i],
                shape->samp_rate / 2);
    return GPUDSP_OK;
}

/* A rate such as samp_rate / 3 has been rounded, and still means a whole decimation. Any
 * other is rounded up, so that a frame that falls on a sample is never before it. */
static gd_time frame_time_of(double samp_rate, double out_rate_hz)
{
    const long double ratio = (long double)samp_rate / out_rate_hz, whole = roundl(ratio);
    if (fabsl(ratio - whole) <= 1e-15L * ratio)
        return (gd_time)whole << 64;
    const bool is_short = fmal(ratio, out_rate_hz, -samp_rate) < 0;
    return (gd_time)ceill(ldexpl(is_short ? nextafterl(ratio, INFINITY) : ratio, 64));
}

gpudsp_status gd_tuner_shape_make(gd_pool* pool,
                                  const gpudsp_tuner_config* c,
                                  bool has_live_windows,
                                  gd_tuner_shape* shape)
{
    if (c->n_freqs_hz < 1 || c->n_freqs_hz > most_tuners)
        return GD_REFUSE(
            "freqs_hz has %zu values; use 1 to %d", c->n_freqs_hz, most_tuners);
    GD_TRY(gd_check_streams(c->input_type,
                            c->batch,
                            GD_MIN(most_outputs / c->n_freqs_hz, 1 << 16),
                            c->layout));
    if (!(c->samp_rate > 0 && isfinite(c->samp_rate)))
        return GD_REFUSE("samp_rate is %g; use a positive rate in Hz", c->samp_rate);
    const double least_rate = ldexp(c->samp_rate, -24);
    if (!(c->out_rate_hz >= least_rate && c->out_rate_hz <= c->samp_rate))
        return GD_REFUSE("out_rate_hz is %.15g; use %.15g up to the samp_rate of %.15g",
                         c->out_rate_hz,
                         least_rate,
                         c->samp_rate);
    GD_TRY(gd_check_taps(c->taps, c->taps_f64, c->n_taps, 1 << 24, c->tap_type));
    *shape =
        (gd_tuner_shape){ .streams = gd_streams_of(c->input_type, c->batch, c->layout),
                          .tuners = (int)c->n_freqs_hz,
                          .samp_rate = c->samp_rate,
                          .frame_time = frame_time_of(c->samp_rate, c->out_rate_hz),
                          .n_taps = c->n_taps,
                          .hop = 1,
                          .has_live_windows = has_live_windows };
    GD_TRY(gd_output_type_of(c->input_type, c->output_type, true, &shape->output_type));
    shape->streams.in_double = gd_in_double(c->input_type, shape->output_type);
    GD_TRY(gd_tuner_check_freqs(shape, c->freqs_hz, c->n_freqs_hz, false));
    if (c->n_taps > 0)
        return check_given_taps(c, shape);
    GD_TRY(make_banks(pool, c, shape));
    shape->history =
        (int)gd_frame_time(shape, (uint64_t)shape->hop, 0) + 2 * shape->wait + 2;
    return GPUDSP_OK;
}
