/* Tables are designed in double. */
#define GD_IN_DOUBLE
#include "dsp/fft/layout.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/library.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

enum {
    most_banks = 16,
    lanes_sampled = 12 * most_banks,
    usual_radix = 16,
    largest_usual_radix = 20,
    most_points = 1 << 15 /* no card has shared memory for more */
};

/* Shared memory serves 128 bytes at once, so it acts as this many banks of points. */
static int banks_of(const gd_fft_layout* layout)
{
    return 128 / gd_fft_point_bytes(layout);
}

static int largest_prime(int n)
{
    int largest = 1;
    for (int rest = n, p = 2; rest > 1; p++)
        for (; rest % p == 0; rest /= p)
            largest = p;
    return largest;
}

static bool split(int size, int passes, int at_most, int* radices)
{
    if (passes == 0)
        return size == 1;
    for (int r = GD_MIN(size, at_most); r > 1; r--) {
        radices[0] = r;
        if (size % r == 0 && largest_prime(r) <= gd_fft_largest_prime &&
            split(size / r, passes - 1, r, radices + 1))
            return true;
    }
    return false;
}

static const int no_padding[gd_fft_max_passes];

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
    *layout = (gd_fft_layout){
        .size = size, .passes = 1, .radix = { 1 }, .in_double = in_double
    };
    /* A radix above 16 needs too many registers, so an FFT of three passes or more uses
     * one only if that saves a pass. */
    while (size > 1 &&
           !(layout->passes > 2 &&
             split(size, layout->passes, usual_radix, layout->radix)) &&
           !split(size, layout->passes, largest_usual_radix, layout->radix))
        if (++layout->passes > gd_fft_max_passes)
            return false;
    set_strides(layout, no_padding);
    return true;
}

/* The instructions of butterfly.cuh's dft. */
static int butterfly_cost(int n)
{
    int a = n > 4 && n % 4 == 0 ? 4 : 2;
    while (a < n && n % a)
        a++;
    const int b = n / a;
    if (b > 1)
        return b * butterfly_cost(a) + a * butterfly_cost(b) +
               (n > 4 ? 3 * (a - 1) * (b - 1) : 0);
    return n == 2 ? 4 : (n - 1) * (n + 4);
}

/* Of one way of Bluestein's method, in instructions. */
static double cost_of(const gd_fft_layout* layout)
{
    const double trip = 20; /* through shared memory, with twiddles, for each point */
    double cost = trip * (layout->passes - 1);
    for (int i = 0; i < layout->passes; i++)
        cost += (double)butterfly_cost(layout->radix[i]) / layout->radix[i];
    return (cost + trip / 2) * layout->padded;
}

/* Gives each prime above gd_fft_largest_prime a pass of its own, before the others. */
static bool factor_directly(int size, bool in_double, gd_fft_layout* layout)
{
    /* A butterfly of 43 floats or 23 doubles nearly fills a thread's 128 registers. */
    if (largest_prime(size) > (in_double ? 23 : 43))
        return false;
    int primes[gd_fft_max_passes] = { 0 }, count = 0, rest = size;
    for (; largest_prime(rest) > gd_fft_largest_prime; rest /= primes[count++])
        primes[count] = largest_prime(rest);
    if (!gd_fft_factor(rest, in_double, layout))
        return false;
    const int others = rest > 1 ? layout->passes : 0;
    for (int i = count + others - 1; i >= 0; i--)
        layout->radix[i] = i < count ? primes[i] : layout->radix[i - count];
    layout->size = size;
    layout->passes = count + others;
    set_strides(layout, no_padding);
    return true;
}

/* Takes a first pass, the middle's and a last one, if they are cheaper than the best. */
static void try_padding(int first, int middle, int last, gd_fft_layout* best)
{
    gd_fft_layout trial, inner;
    if (!gd_fft_factor(middle, best->in_double, &inner))
        return;
    trial = (gd_fft_layout){ .size = best->size,
                             .passes = 1,
                             .radix = { first },
                             .in_double = best->in_double,
                             .padded = first * middle * last };
    for (int i = 0; middle > 1 && i < inner.passes; i++)
        trial.radix[trial.passes++] = inner.radix[i];
    trial.radix[trial.passes++] = last;
    if (!best->padded || cost_of(&trial) < cost_of(best))
        *best = trial;
}

/*
 * For Bluestein's method. The first radix is even. It may be twice the usual one, since
 * half its inputs are 0, and so may the last, which has no twiddles. The last is a
 * multiple of the banks, so an odd stride keeps every pass free of conflicts.
 */
static gd_fft_layout cheapest_padding(int size, bool in_double)
{
    gd_fft_layout best = { .size = size, .in_double = in_double };
    const int usual = banks_of(&best);
    for (int last = usual; last <= 2 * usual; last *= 2) {
        for (int first = 2 * usual; first >= 8; first -= 2) {
            const int least = GD_DIVIDE_UP(2 * size, first * last);
            if (largest_prime(first) > gd_fft_largest_prime ||
                (least > 1 && first < usual))
                continue;
            for (int middle = least; middle <= least + least / 8 + 1; middle++)
                try_padding(first, middle, last, &best);
        }
    }
    return best;
}

/*
 * Neighbouring threads step through the last digit, and in the last pass through all the
 * others, and on into the next transform.
 */
static void pad_for_bluestein(gd_fft_layout* layout, int max_pitch)
{
    const int last = layout->passes - 1, radix = layout->radix[last];
    const int room = max_pitch - layout->padded - radix;
    const int seam = layout->padded / radix % banks_of(layout);
    int padding[gd_fft_max_passes] = { 0 };
    padding[last - 1] = room >= 0;
    padding[last] = room >= seam ? seam : 0;
    set_strides(layout, padding);
}

bool gd_fft_factor_any(int size, bool in_double, gd_fft_layout* layout)
{
    if (gd_fft_factor(size, in_double, layout))
        return true;
    if (size > most_points)
        return false;
    if (!factor_directly(size, in_double, layout)) {
        *layout = cheapest_padding(size, in_double);
        pad_for_bluestein(layout, 2 * layout->padded);
    }
    return true;
}

int gd_fft_least_pitch(const gd_fft_layout* layout)
{
    return layout->padded
               ? layout->padded + layout->radix[layout->passes - 1] + most_banks
               : layout->size;
}

int gd_fft_largest_radix(const gd_fft_layout* layout)
{
    int largest = 0;
    for (int i = 0; i < layout->passes; i++)
        largest = GD_MAX(largest, layout->radix[i]);
    return largest;
}

int gd_fft_extra_registers(const gd_fft_layout* layout)
{
    const int largest = gd_fft_largest_radix(layout);
    if (largest <= largest_usual_radix)
        return 0;
    return (largest - usual_radix) * gd_fft_point_bytes(layout) / 4;
}

bool gd_fft_stores_directly(const gd_fft_layout* layout)
{
    const int in_a_row =
        gd_fft_points(layout) / layout->radix[layout->padded ? 0 : layout->passes - 1];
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

/* The cycles that bank conflicts add to such an access, on average for a half warp. */
static double conflicts(const gd_fft_layout* layout, int outputs, int inputs, int step)
{
    return (double)cycles(layout, outputs, inputs, step) * banks_of(layout) /
               lanes_sampled -
           1;
}

/* The conflicts of a whole transform, plus its memory: doubling that is as bad as one
 * more cycle for every half warp. Once the cost reaches `enough`, the rest is left out,
 * since the caller already has better strides. */
static double cost_of_strides(const gd_fft_layout* layout, int writer_step, double enough)
{
    const bool direct = gd_fft_stores_directly(layout);
    double cost = (double)layout->pitch / layout->size;
    for (int i = 0, done = 1; i < layout->passes && cost < enough;
         done *= layout->radix[i++]) {
        const int accesses = direct && i == layout->passes - 1 ? 1 : 2;
        cost +=
            accesses * conflicts(layout, done, layout->size / done / layout->radix[i], 1);
    }
    if (cost < enough)
        cost += conflicts(layout, 1, layout->size, writer_step);
    return direct || cost >= enough ? cost : cost + conflicts(layout, layout->size, 1, 1);
}

void gd_fft_pad(gd_fft_layout* layout, int writer_step, int max_pitch)
{
    if (layout->padded) {
        pad_for_bluestein(layout, max_pitch);
        return;
    }
    /* Tries each digit's padding in turn, until none gains, or for three rounds. */
    int padding[gd_fft_max_passes] = { 0 };
    double best = INFINITY;
    const int passes = layout->passes;
    for (int turn = 0, gained = 0; turn < GD_MIN(3 * passes, gained + passes); turn++) {
        const int digit = passes - 1 - turn % passes;
        int chosen = padding[digit];
        for (padding[digit] = 0; padding[digit] < banks_of(layout); padding[digit]++) {
            set_strides(layout, padding);
            if (layout->pitch > max_pitch)
                break;
            const double cost = cost_of_strides(layout, writer_step, best);
            if (cost < best - 1e-9) {
                best = cost;
                chosen = padding[digit];
                gained = turn;
            }
        }
        padding[digit] = chosen;
    }
    set_strides(layout, padding);
}

void gd_fft_stagger(gd_fft_layout* layout, int columns)
{
    const int banks = banks_of(layout);
    while (layout->pitch % banks != GD_MAX(banks / columns, 1) % banks)
        layout->pitch++;
}

/* As cycles, where threads step through `count` transforms first, and then through
 * places. */
static int cycles_across(const gd_fft_layout* layout, int count, const int* places)
{
    const int banks = banks_of(layout);
    int total = 0;
    for (int first = 0; first < lanes_sampled; first += banks) {
        int hits[most_banks] = { 0 }, worst = 0;
        for (int lane = first; lane < first + banks; lane++) {
            const int bank =
                (lane % count * layout->pitch + places[lane / count]) & (banks - 1);
            hits[bank]++;
            worst = GD_MAX(worst, hits[bank]);
        }
        total += worst;
    }
    return total;
}

void gd_fft_pad_across(gd_fft_layout* layout, int count, bool takes_across, int max_pitch)
{
    const int banks = banks_of(layout), last = layout->passes - 1;
    int padding[gd_fft_max_passes] = { 0 }, best = INT_MAX;
    gd_fft_layout trial = *layout;
    for (int choice = 0; choice < 2 * banks; choice++) {
        padding[0] = choice / banks;
        padding[last - 1] = choice % banks;
        set_strides(&trial, padding);
        int inputs[lanes_sampled], bins[lanes_sampled], between = 0;
        for (int lane = 0; lane < lanes_sampled; lane++) {
            inputs[lane] = input_address(&trial, lane);
            bins[lane] = output_address(&trial, lane);
        }
        for (int i = 1, done = trial.radix[0]; i < last; done *= trial.radix[i++])
            between += 2 * cycles(&trial, done, trial.size / done / trial.radix[i], 1);
        between += cycles_across(&trial, 1, takes_across ? inputs : bins);
        for (int extra = 0; extra < banks && trial.pitch <= max_pitch && between < best;
             extra++, trial.pitch++) {
            const int total =
                between + cycles_across(&trial, count, takes_across ? bins : inputs);
            if (total < best) {
                best = total;
                *layout = trial;
            }
        }
    }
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
    for (int i = 0, size = gd_fft_points(layout); i < layout->passes - 1;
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

/* Adds what Bluestein's method needs after the twiddles, as bluestein_layout has it. */
static gpudsp_status
add_chirp(gd_pool* setup, const gd_fft_layout* layout, gd_reals table, size_t first)
{
    const size_t size = (size_t)layout->size, padded = (size_t)layout->padded;
    gd_cpu_fft fft;
    GD_TRY(gd_cpu_fft_create(setup, layout->padded, 1, false, &fft));
    for (size_t n = 0; n < size; n++) {
        const double angle = M_PI * (double)(n * n % (2 * size)) / (double)size;
        const size_t mirror = (padded - n) % padded;
        fft.in[2 * n] = fft.in[2 * mirror] = cos(angle);
        fft.in[2 * n + 1] = fft.in[2 * mirror + 1] = sin(angle);
        gd_set_real(table, 2 * (first + n), fft.in[2 * n]);
        gd_set_real(table, 2 * (first + n) + 1, -fft.in[2 * n + 1]);
    }
    gd_cpu_fft_forward(&fft);
    for (size_t i = 0; i < padded + 2; i++)
        gd_set_real(table, 2 * first + padded + i, fft.out[i] / (double)padded);
    return GPUDSP_OK;
}

int gd_fft_twiddle_count(const gd_fft_layout* layout)
{
    return make_twiddles(layout, (gd_reals){ 0 }) +
           (layout->padded ? layout->padded + 1 : 0);
}

gpudsp_status
gd_fft_upload_twiddles(gd_pool* pool, const gd_fft_layout* layout, void** made)
{
    const size_t parts = 2 * (size_t)gd_fft_twiddle_count(layout);
    gd_pool setup = { 0 };
    gd_reals table;
    GD_TRY(gd_new_reals(&setup, parts, layout->in_double, &table));
    const size_t twiddles = (size_t)make_twiddles(layout, table);
    gpudsp_status status =
        layout->padded ? add_chirp(&setup, layout, table, twiddles) : GPUDSP_OK;
    if (status == GPUDSP_OK)
        status = gd_upload_reals(pool, table, parts, made);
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
    if (layout->padded)
        gd_define(program,
                  name,
                  "fft::bluestein_layout<%d,fft::layout<%d,%d%s>>",
                  layout->size,
                  layout->padded,
                  layout->pitch,
                  digits);
    else
        gd_define(
            program, name, "fft::layout<%d,%d%s>", layout->size, layout->pitch, digits);
}
