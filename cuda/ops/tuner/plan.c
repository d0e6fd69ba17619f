#include "ops/tuner/plan.h"

#include "base/integers.h"

#include <stdio.h>
#include <string.h>

enum { points_each = 16 /* that a thread holds */ };

static int point_bytes_of(const gd_bank_shape* b)
{
    return 2 * gd_real_bytes(b->in_double);
}

/* Sizes here were chosen in float. This gives the points that take as much room. */
static int like_floats(const gd_bank_shape* b, int points)
{
    return points >> b->in_double;
}

static int largest_on_chip(const gd_bank_shape* b, const gpudsp_internal_limits* limits)
{
    int size = like_floats(b, 1 << 14);
    while (point_bytes_of(b) * (size + size / 8) > limits->shared_bytes_per_block)
        size /= 2;
    return size;
}

/* Whether the longer side of a table of a whole window fits in shared memory. */
static bool fits_unzoomed(const gd_bank_shape* b, const gpudsp_internal_limits* limits)
{
    return !limits ||
           point_bytes_of(b) << (b->size_bits + 1) / 2 <= limits->shared_bytes_per_block;
}

/* These costs are for each point: in microseconds for 2^26 on an H200, or in nanoseconds
 * on an AMD EPYC. */
static double
transform_cost(const gd_bank_shape* b, double size, const gpudsp_internal_limits* limits)
{
    if (!limits)
        return size > like_floats(b, 65536)  ? 11
               : size > like_floats(b, 8192) ? 4.9
                                             : 2.2;
    return size > largest_on_chip(b, limits) ? 470
           : size > like_floats(b, 8192)     ? 330
           : size > like_floats(b, 4096)     ? 240
                                             : 190;
}

static double
cost_of(const gd_bank_shape* b, int zoom_bins, const gpudsp_internal_limits* limits)
{
    const double size = b->spectrum, overlap = size / (b->hop * b->frame_samples);
    if (!zoom_bins)
        return overlap * transform_cost(b, size, limits);
    const double share = (double)zoom_bins / gd_zoom_size_in(b->in_double),
                 zoomed = b->tuners * share;
    const double zoom = limits ? 160 + 290 * zoomed : overlap * (3 + 3.5 * zoomed);
    return zoom * zoom_bins / (zoom_bins - GD_KAISER_TAPS(b->in_double)) +
           zoomed * overlap * transform_cost(b, size * share, limits);
}

static gpudsp_status choose_zoom(const gd_tuner_bank* bank,
                                 const gpudsp_internal_limits* limits,
                                 const char* method,
                                 gd_bank_shape* b)
{
    const bool fits = fits_unzoomed(b, limits);
    const bool must_zoom = method ? strcmp(method, "zoom") == 0 : !fits;
    if (must_zoom ? !bank->least_zoom_bins
                  : method && (strcmp(method, "fft") != 0 || !fits))
        return GD_REFUSE("this shape cannot run by the method '%s'",
                         method ? method : "zoom");
    if (!bank->least_zoom_bins || (method && !must_zoom))
        return GPUDSP_OK;
    double best = must_zoom ? INFINITY : cost_of(b, 0, limits);
    for (int bins = bank->least_zoom_bins;
         bins * gd_least_zoom <= gd_zoom_size_in(b->in_double);
         bins *= 2)
        if (cost_of(b, bins, limits) < best) {
            best = cost_of(b, bins, limits);
            b->zoom_bins = bins;
        }
    if (b->zoom_bins)
        b->spectrum /= gd_zoom_of(b);
    return GPUDSP_OK;
}

/* Up to `count` transforms in one block: half as many until they fit. */
static gd_fft_strip side_by_side(gd_fft_layout fft, int count, int most_bytes)
{
    const int point_bytes = gd_fft_point_bytes(&fft),
              most_threads = fft.in_double ? 512 : 1024;
    const int size = fft.size,
              each = fft.radix[0] > points_each ? fft.radix[1] : points_each;
    gd_fft_strip strip = { .fft = fft, .columns = count };
    while (strip.columns > 1 &&
           (point_bytes * strip.columns * (size + size / 8 + 16) > most_bytes ||
            strip.columns * size > most_threads * points_each))
        strip.columns /= 2;
    gd_fft_pad(&strip.fft, 1, GD_MIN(size + size / 8, most_bytes / point_bytes));
    if (strip.columns > 1)
        gd_fft_stagger(&strip.fft, strip.columns);
    strip.threads = GD_ROUND_UP(GD_DIVIDE_UP(strip.columns * size, each), 32);
    strip.shared_bytes = point_bytes * strip.columns * strip.fft.pitch;
    return strip;
}

static gd_fft_layout passes_of(const gd_bank_shape* b, int size)
{
    gd_fft_layout fft;
    gd_fft_factor(size, b->in_double, &fft);
    return fft;
}

static void plan_transform(const gpudsp_internal_limits* limits, gd_bank_plan* plan)
{
    const gd_bank_shape* b = &plan->shape;
    const int size = b->spectrum, bytes = limits->shared_bytes_per_block;
    if (size <= largest_on_chip(b, limits)) {
        plan->rows = side_by_side(
            passes_of(b, size), GD_MAX(like_floats(b, 2048) / size, 1), bytes);
        return;
    }
    /* Columns of 256 points need only two passes, and keep up with memory. Those of
     * under 32 would have just one, which is too few. */
    int width = GD_MIN(GD_MAX(size / 256, GD_MIN(size / 32, 256)), 2048);
    while (width * width < size)
        width *= 2;
    const int height = size / width;
    plan->columns =
        side_by_side(passes_of(b, height),
                     GD_MAX(like_floats(b, 4096) / height, like_floats(b, 16)),
                     bytes);
    plan->rows = side_by_side(passes_of(b, width),
                              GD_MAX(like_floats(b, 4096) / width, like_floats(b, 4)),
                              bytes);
}

/* A block takes neighbouring tuners, so that it writes whole sectors of each frame. */
static void plan_grid(const gpudsp_internal_limits* limits, gd_bank_plan* plan)
{
    const gd_bank_shape* b = &plan->shape;
    const int bytes = limits->shared_bytes_per_block;
    const int first = gd_first_of_two_radices(b->grid, b->in_double);
    const gd_fft_layout two = { .size = b->grid,
                                .passes = 2,
                                .radix = { first, b->grid / GD_MAX(first, 1) } };
    int count = 8;
    while (count > 1 && (count * b->grid > like_floats(b, 8192) ||
                         5 * GD_ROUND_UP(b->tuners, count) > 6 * b->tuners))
        count /= 2;
    plan->grid = side_by_side(first ? two : passes_of(b, b->grid), count, bytes);
}

gpudsp_status gd_bank_choose_plan(const gd_tuner_bank* bank,
                                  const gpudsp_internal_limits* limits,
                                  const char* method,
                                  bool is_live,
                                  gd_bank_plan* plan)
{
    *plan = (gd_bank_plan){ .shape = bank->shape };
    gd_bank_shape* b = &plan->shape;
    if (!limits) { /* FFTW takes half as long over 640 points as over 576 */
        const int whole = 1 << (int)ceil(log2(b->grid));
        b->grid = whole / 8 * 5 >= b->grid ? whole / 8 * 5 : whole;
    }
    GD_TRY(choose_zoom(bank, limits, method, b));

    /* A longer piece wastes less of the card at the start and the end of each kernel. */
    const int64_t scratch_bytes =
        (int64_t)(limits
                      ? is_live ? GD_DIVIDE_UP(limits->sm_count, 4) : 2 * limits->sm_count
                      : 1)
        << 20;
    const int64_t window_bytes =
        (int64_t)gd_spectra_each(b) * b->spectrum * point_bytes_of(b) +
        (int64_t)sizeof(gd_aim) * b->tuners;
    plan->most_windows =
        (int)GD_MAX(GD_MIN(scratch_bytes / window_bytes, 1 << (27 - b->size_bits)), 1);
    const int64_t weight_bytes =
        (int64_t)gd_real_bytes(b->in_double) * b->tuners * b->grid;
    /* A piece zooms in on one place for each tuner, so Doppler must not move it far. */
    plan->most_weighed =
        b->zoom_bins
            ? 1
            : (int)GD_MAX(GD_MIN(scratch_bytes / 8 / weight_bytes, plan->most_windows),
                          1);
    if (!limits)
        return GPUDSP_OK;
    if (b->zoom_bins) {
        plan->zoom = side_by_side(passes_of(b, gd_zoom_size_in(b->in_double)),
                                  1,
                                  limits->shared_bytes_per_block);
        const int rounds = GD_DIVIDE_UP(b->tuners * b->zoom_bins, like_floats(b, 2048));
        plan->zoomed =
            side_by_side(passes_of(b, b->zoom_bins),
                         GD_DIVIDE_UP(b->tuners, rounds),
                         limits->shared_bytes_per_block - plan->zoom.shared_bytes);
    }
    plan_transform(limits, plan);
    plan_grid(limits, plan);
    return GPUDSP_OK;
}

void gd_bank_describe(const gd_bank_plan* plan, int n_banks, char* text, size_t capacity)
{
    const gd_bank_shape* b = &plan->shape;
    char zoom[32] = "fft:", others[40] = "";
    if (b->zoom_bins)
        snprintf(zoom, sizeof zoom, "zoom: by %d, then", gd_zoom_of(b));
    if (n_banks > 1)
        snprintf(others, sizeof others, ", in the widest of %d banks", n_banks);
    snprintf(text,
             capacity,
             "%s %d points onto a grid of %d, for %d frames%s",
             zoom,
             b->spectrum,
             b->grid,
             b->hop,
             others);
}

static void define_strip(gd_program* program, const char* name, const gd_fft_strip* strip)
{
    char layout[32];
    snprintf(layout, sizeof layout, "%s_LAYOUT", name);
    gd_fft_define_as(program, layout, &strip->fft);
    gd_define(program, name, "%s, %d, %d", layout, strip->columns, strip->threads);
}

void gd_bank_program(const gd_bank_plan* plan,
                     const gd_streams* streams,
                     gd_program* program)
{
    *program = (gd_program){ .path = "ops/tuner/bank.cu" };
    gd_define_streams(program, streams);
    if (plan->shape.zoom_bins) {
        gd_fft_strip zoomed = plan->zoomed;
        zoomed.threads = plan->zoom.threads;
        define_strip(program, "ZOOM", &plan->zoom);
        define_strip(program, "ZOOMED", &zoomed);
    }
    if (plan->columns.columns)
        define_strip(program, "COLUMNS", &plan->columns);
    define_strip(program, "ROWS", &plan->rows);
    define_strip(program, "GRIDS", &plan->grid);
}
