#include "dsp/fft/level.h"

#include "base/error.h"
#include "base/integers.h"

#include <math.h>

enum { points_of_thread = 16 };

/* A thread has one butterfly of the first pass, and whole ones of the last. */
static gd_fft_layout layout_of(int size, bool in_double)
{
    const int first = size <= points_of_thread ? size : size % 32 ? 12 : points_of_thread;
    const int rest = size / first, last = (int)gd_gcd(rest, first);
    gd_fft_layout layout = {
        .size = size, .passes = 1, .radix = { first }, .in_double = in_double
    };
    if (rest > last)
        layout.radix[layout.passes++] = rest / last;
    if (last > 1)
        layout.radix[layout.passes++] = last;
    return layout;
}

/* A strip has 32 KB of points if it can. Its rows have 64 bytes or more, until a block
 * would have too many threads. */
int gd_fft_level_columns(int height, bool in_double)
{
    const int bytes = 2 * gd_real_bytes(in_double),
              least = (height > 2048 ? 32 : 64) / bytes;
    int columns = 256;
    while (columns > least && columns * height * bytes > 32768)
        columns /= 2;
    return columns;
}

/* One that a single thread can hold needs no shared memory. */
bool gd_fft_level_fits(int size, int columns, bool in_double, int shared_bytes)
{
    if (size <= points_of_thread)
        return true;
    return (size + size / 8 + 16) * columns * 2 * gd_real_bytes(in_double) <=
           shared_bytes;
}

gd_fft_strip gd_fft_level_of(int size, bool is_last, bool in_double)
{
    gd_fft_strip strip = { .fft = layout_of(size, in_double) };
    strip.columns = is_last ? 1 : gd_fft_level_columns(size, in_double);
    /* With a column for every bank, staggering them is enough. */
    gd_fft_pad(&strip.fft, 1, strip.columns >= 16 ? size : size + size / 8);
    if (!is_last)
        gd_fft_stagger(&strip.fft, strip.columns);
    strip.threads = size / strip.fft.radix[0] * strip.columns;
    strip.shared_bytes = strip.fft.passes > 1 ? gd_fft_point_bytes(&strip.fft) *
                                                    strip.columns * strip.fft.pitch
                                              : 0;
    return strip;
}

gpudsp_status gd_fft_upload_turns(gd_pool* pool,
                                  const gd_fft_layout* level,
                                  int rows,
                                  double first,
                                  double step,
                                  void** made)
{
    const size_t points = (size_t)level->radix[0], parts = 2 * (size_t)rows * points;
    gd_pool setup = { 0 };
    gd_reals table;
    GD_TRY(gd_new_reals(&setup, parts, level->in_double, &table));
    for (size_t k = 0; k < (size_t)rows; k++) {
        for (size_t i = 0; i < points; i++) {
            const double turns = first + (double)k * step,
                         angle = 2 * M_PI * turns * (double)i / (double)points;
            gd_set_real(table, 2 * (k * points + i), cos(angle));
            gd_set_real(table, 2 * (k * points + i) + 1, sin(angle));
        }
    }
    const gpudsp_status status = gd_upload_reals(pool, table, parts, made);
    gd_pool_free(&setup);
    return status;
}
