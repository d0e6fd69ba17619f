#include "dsp/fft/layout.h"

#include "base/error.h"
#include "base/integers.h"

#include <math.h>
#include <stdio.h>

enum { most_banks = 16, lanes_sampled = 12 * most_banks };

/* Shared memory serves 128 bytes at once, so it acts as this many banks of points. */
static int banks_of(const gd_fft_layout* layout)
{
    return 128 / gd_fft_point_bytes(layout);
}

static bool has_small_primes(int n)
{
    int largest = 1;
    for (int rest = n, p = 2; rest > 1; p++)
        for (; rest % p == 0; rest /= p)
            largest = p;
    return largest <= gd_fft_largest_prime;
}

static bool split(int size, int passes, int at_most, int* radices)
{
    if (passes == 0)
        return size == 1;
    for (int r = GD_MIN(size, at_most); r > 1; r--) {
        radices[0] = r;
        if (size % r == 0 && has_small_primes(r) &&
            split(size / r, passes - 1, r, radices + 1))
            return true;
    }
    return false;
}

/* padding[i] follows digit i, so the last one follows the whole transform. */
static void set_strides(gd_fft_layout* layout, const int* padding)
{
    int stride = 1;
    for (int i = 0; i < layout->passes; i++) {
        layout->stride[i] = stride;
        stride = stride * layout->radix[i] + padding[i];
    }
    layout->pitch = stride;
}

bool gd_fft_factor(int size, bool in_double, gd_fft_layout* layout)
{
    const int no_padding[gd_fft_max_passes] = { 0 };
    *layout = (gd_fft_layout){
        .size = size, .passes = 1, .radix = { 1 }, .in_double = in_double
    };
    /* A radix above 16 needs too many registers, so an FFT of three passes or more uses
     * one only if that saves a pass. */
    while (size > 1 &&
           !(layout->passes > 2 && split(size, layout->passes, 16, layout->radix)) &&
           !split(size, layout->passes, 20, layout->radix))
        if (++layout->passes > gd_fft_max_passes)
            return false;
    set_strides(layout, no_padding);
    return true;
}

bool gd_fft_stores_directly(const gd_fft_layout* layout)
{
    const int in_a_row = layout->size / layout->radix[layout->passes - 1];
    return in_a_row >= banks_of(layout) || in_a_row == banks_of(layout) / 2;
}

static int input_address(const gd_fft_layout* layout, int n)
{
    int address = 0;
    for (int i = layout->passes - 1; i >= 0; n /= layout->radix[i--])
        address += n % layout->radix[i] * layout->stride[i];
    return address;
}

static int output_address(const gd_fft_layout* layout, int k)
{
    int address = 0;
    for (int i = 0; i < layout->passes; k /= layout->radix[i++])
        address += k % layout->radix[i] * layout->stride[i];
    return address;
}

/*
 * The cycles that a pattern of shared-memory accesses takes, bank conflicts included.
 * Consecutive threads step through `outputs` output indices first, then through `inputs`
 * input indices, and then on by `step` transforms.
 */
static int cycles(const gd_fft_layout* layout, int outputs, int inputs, int step)
{
    const int banks = banks_of(layout);
    int total = 0;
    for (int first = 0; first < lanes_sampled; first += banks) {
        int hits[most_banks] = { 0 }, worst = 0;
        for (int lane = first; lane < first + banks; lane++) {
            const int address = output_address(layout, lane % outputs) +
                                input_address(layout, lane / outputs % inputs) +
                                lane / outputs / inputs * step * layout->pitch;
            hits[address % banks]++;
            worst = GD_MAX(worst, hits[address % banks]);
        }
        total += worst;
    }
    return total;
}

static int total_cycles(const gd_fft_layout* layout, int writer_step)
{
    const bool direct = gd_fft_stores_directly(layout);
    int total = cycles(layout, 1, layout->size, writer_step);
    for (int i = 0, done = 1; i < layout->passes; done *= layout->radix[i++]) {
        const int accesses = direct && i == layout->passes - 1 ? 1 : 2;
        total +=
            accesses * cycles(layout, done, layout->size / done / layout->radix[i], 1);
    }
    return direct ? total : total + cycles(layout, layout->size, 1, 1);
}

void gd_fft_pad(gd_fft_layout* layout, int writer_step, int max_pitch)
{
    /* Tries each digit's padding in turn. Size is part of the cost: doubling the memory
     * is as bad as one more cycle for every half warp. */
    const int banks = banks_of(layout);
    int padding[gd_fft_max_passes] = { 0 };
    double best = INFINITY;
    for (int sweep = 0; sweep < 3; sweep++) {
        for (int digit = layout->passes - 1; digit >= 0; digit--) {
            int chosen = padding[digit];
            for (padding[digit] = 0; padding[digit] < banks; padding[digit]++) {
                set_strides(layout, padding);
                if (layout->pitch > max_pitch)
                    break;
                const double cost =
                    (double)total_cycles(layout, writer_step) * banks / lanes_sampled +
                    (double)layout->pitch / layout->size;
                if (cost < best) {
                    best = cost;
                    chosen = padding[digit];
                }
            }
            padding[digit] = chosen;
        }
    }
    set_strides(layout, padding);
}

void gd_fft_stagger(gd_fft_layout* layout, int columns)
{
    const int banks = banks_of(layout);
    while (layout->pitch % banks != GD_MAX(banks / columns, 1) % banks)
        layout->pitch++;
}

bool gd_fft_plan_strip(
    int height, bool in_double, int max_columns, int max_bytes, gd_fft_strip* strip)
{
    gd_fft_layout* fft = &strip->fft;
    if (!gd_fft_factor(height, in_double, fft) || fft->passes < 2)
        return false;
    gd_fft_pad(fft, 1, height + height / 8);

    /* Four columns fill one 32-byte sector of memory. Eight are better where they fit: a
     * lag correlation of 2^23 points took an H200 256 us with eight, and 296 with
     * four. */
    const int room = max_bytes / gd_fft_point_bytes(fft) / (fft->pitch + banks_of(fft));
    int columns = max_columns;
    while (columns > GD_MIN(GD_MAX(4096 / height, 8) / (1 + in_double), room))
        columns /= 2;
    if (columns * gd_fft_point_bytes(fft) < 32)
        return false;
    gd_fft_stagger(fft, columns);
    strip->columns = columns;
    strip->threads = GD_MIN(GD_ROUND_UP(GD_DIVIDE_UP(columns * height, 16), 32),
                            in_double ? 512 : 1024);
    strip->shared_bytes = gd_fft_point_bytes(fft) * columns * fft->pitch;
    return true;
}

void gd_fft_define_strip(gd_program* program, const gd_fft_strip* strip)
{
    gd_fft_define_as(program, "COLUMN_LAYOUT", &strip->fft);
    gd_define(program, "COLUMNS", "%d", strip->columns);
    gd_define(program, "COLUMN_THREADS", "%d", strip->threads);
}

/*
 * The table holds only the powers 1, 2, 3, 4, 8, 12 ... of each twiddle. The kernel gets
 * any other as the product of two.
 */
static int next_power(int k) { return k < 4 ? k + 1 : k + 4; }

/* Returns the count, and fills the table unless its data is NULL. */
static int make_twiddles(const gd_fft_layout* layout, gd_reals table)
{
    int count = 0;
    for (int i = 0, size = layout->size; i < layout->passes - 1;
         size /= layout->radix[i++]) {
        const int span = size / layout->radix[i];
        for (int k = 1; k < layout->radix[i]; k = next_power(k), count += span) {
            for (int j = 0; table.data && j < span; j++) {
                const double angle = -2.0 * M_PI * j * k / size;
                gd_set_real(table, 2 * (size_t)(count + j), cos(angle));
                gd_set_real(table, 2 * (size_t)(count + j) + 1, sin(angle));
            }
        }
    }
    return count;
}

int gd_fft_twiddle_count(const gd_fft_layout* layout)
{
    return make_twiddles(layout, (gd_reals){ 0 });
}

gpudsp_status
gd_fft_upload_twiddles(gd_pool* pool, const gd_fft_layout* layout, void** made)
{
    const size_t parts = 2 * (size_t)gd_fft_twiddle_count(layout);
    gd_pool setup = { 0 };
    gd_reals table;
    GD_TRY(gd_new_reals(&setup, parts, layout->in_double, &table));
    make_twiddles(layout, table);
    const gpudsp_status status = gd_upload_reals(pool, table, parts, made);
    gd_pool_free(&setup);
    return status;
}

void gd_fft_define_as(gd_program* program, const char* name, const gd_fft_layout* layout)
{
    char digits[gd_fft_max_passes * 16] = "";
    for (int i = 0, used = 0; i < layout->passes; i++)
        used += snprintf(digits + used,
                         sizeof digits - (size_t)used,
                         ",%d,%d",
                         layout->radix[i],
                         layout->stride[i]);
    gd_define(program, name, "fft::layout<%d,%d%s>", layout->size, layout->pitch, digits);
}
