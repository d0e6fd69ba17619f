/* Tries every length of row, with the shortest columns that then suffice. */
#include "dsp/fft/chirp/plan.h"

#include "base/integers.h"

#include <math.h>
#include <stdio.h>

enum {
    warp = 32,
    registers_of_sm = 1 << 16,
    largest_radix = 32,
    tallest = 2048,
    least_kept = 26 /* squares on chip, if others are to wait in L2 */
};

/* A thread's points, their twiddles and its addresses. */
static int registers_for(int radix, bool in_double)
{
    const int words = radix * (in_double ? 4 : 2);
    return words <= 32 ? 80 : words <= 64 ? 128 : 255;
}

static int blocks_for(int threads, int registers, int shared_bytes, int room)
{
    const int most = GD_MIN(registers_of_sm / registers / threads, 16);
    return GD_MAX(shared_bytes ? GD_MIN(most, room / shared_bytes) : most, 1);
}

static bool
plan_rows(int squares, int side, bool in_double, int room, gd_chirp_plan* plan)
{
    plan->row = (gd_fft_layout){ .size = squares * side * side,
                                 .passes = 3,
                                 .radix = { squares, side, side },
                                 .in_double = in_double };
    const int square_bytes = gd_chirp_square_bytes(plan);
    const bool is_nearly_whole =
        2 * (int64_t)plan->size <= plan->row.size && room / square_bytes >= least_kept;
    if (is_nearly_whole && squares * square_bytes > room && side == warp)
        plan->spilled = squares - least_kept;
    plan->shared_bytes = (squares - plan->spilled) * square_bytes;
    const int registers = registers_for(GD_MAX(squares, side), in_double);
    /* A power of two, so that the threads have equal shares of a square's points. */
    const int blocks = 2 * plan->shared_bytes <= room ? 2 : 1;
    const int most = GD_MIN(registers_of_sm / registers / blocks, side * side);
    plan->threads = warp;
    while (plan->threads < squares * side && 2 * plan->threads <= most)
        plan->threads *= 2;
    plan->min_blocks = blocks_for(plan->threads, registers, plan->shared_bytes, room);
    return plan->shared_bytes <= room;
}

static bool is_good_radix(int radix)
{
    for (int p = 2; p <= 13; p++)
        while (radix % p == 0)
            radix /= p;
    return radix == 1;
}

/* Into so many radices, the largest first, and that as small as can be. */
static bool split_evenly(int size, int passes, int at_most, int* radices)
{
    radices[0] = size;
    if (passes == 1)
        return size <= at_most && is_good_radix(size);
    for (int r = (int)ceil(pow(size, 1.0 / passes) - 1e-9); r <= at_most; r++) {
        radices[0] = r;
        if (size % r == 0 && is_good_radix(r) &&
            split_evenly(size / r, passes - 1, r, radices + 1))
            return true;
    }
    return false;
}

/* The first height from `least` on that takes the fewest passes. */
static bool plan_columns(int64_t least, bool in_double, int room, gd_chirp_level* level)
{
    if (least > tallest)
        return false;
    gd_fft_strip* strip = &level->strip;
    gd_fft_layout* fft = &strip->fft;
    /* Such columns do better with a third pass than with long or uneven ones. */
    const bool is_middling = least > largest_radix && least <= 512;
    const int at_most = largest_radix >> (in_double || is_middling);
    *fft = (gd_fft_layout){ .size = GD_MAX((int)least, 2), .in_double = in_double };
    fft->passes = least <= at_most ? 1 : least <= at_most * at_most ? 2 : 3;
    while (!split_evenly(fft->size, fft->passes, at_most, fft->radix))
        fft->size++;

    /* A strip has 32 KB of points if it can, and at least 64 bytes of each row. */
    const int point_bytes = gd_fft_point_bytes(fft);
    strip->columns = 128;
    while (strip->columns * point_bytes > 64 &&
           strip->columns * point_bytes * fft->size > GD_MIN(32 << 10, room / 2))
        strip->columns /= 2;
    strip->threads =
        GD_ROUND_UP(strip->columns * fft->size / fft->radix[fft->passes - 1], warp);
    const int registers = registers_for(fft->radix[0], in_double);
    strip->threads = GD_MIN(strip->threads, registers_of_sm / registers / 128 * 128);
    /* At most, since the padding is chosen later. */
    strip->shared_bytes =
        fft->passes > 1 ? point_bytes * strip->columns * (fft->size + fft->size / 16 + 16)
                        : 0;
    level->min_blocks = blocks_for(strip->threads, registers, strip->shared_bytes, room);
    return strip->shared_bytes <= room;
}

static void pad_columns(gd_fft_strip* strip)
{
    gd_fft_layout* fft = &strip->fft;
    /* With a column for every bank, staggering them is enough. */
    const bool is_wide = strip->columns * gd_fft_point_bytes(fft) >= 128;
    gd_fft_pad(fft, 1, is_wide ? fft->size : fft->size + fft->size / 16);
    gd_fft_stagger(fft, strip->columns);
    if (fft->passes > 1)
        strip->shared_bytes = gd_fft_point_bytes(fft) * strip->columns * fft->pitch;
}

/* Adds the fewest levels of columns that make the length enough. */
static bool plan_levels(int room, gd_chirp_plan* plan)
{
    const bool in_double = plan->row.in_double;
    const int64_t rows = GD_DIVIDE_UP(2 * (int64_t)plan->size - 1, plan->row.size);
    gd_chirp_level *outer = &plan->level[0], *inner = &plan->level[1];
    plan->levels = rows > 1;
    bool fits = rows == 1 || plan_columns(rows, in_double, room, outer);
    /* An inner level is kept short, since the outer one's twiddles grow with it. */
    for (int least = 2; !fits; least *= 2) {
        plan->levels = 2;
        if (!plan_columns(least, in_double, room, inner))
            return false;
        const int64_t height = GD_DIVIDE_UP(rows, least);
        fits = height <= 32 * least && plan_columns(height, in_double, room, outer);
    }
    plan->length = plan->row.size;
    for (int i = plan->levels - 1; i >= 0; i--) {
        plan->level[i].span = (int)plan->length;
        plan->length *= plan->level[i].strip.fft.size;
    }
    return plan->length <= 1U << 31;
}

/* A block that has its SM to itself leaves it idle while it waits for memory. */
static double idle_time(int blocks) { return blocks == 1 ? 2 : blocks == 2 ? 1 : 0; }

/* An estimate for each point of the length, which only ranks the plans. */
static double point_time(const gd_chirp_plan* plan)
{
    const bool idles_threads = plan->levels && plan->row.radix[0] < 8;
    double time = (idles_threads ? 12 : 5.5) + idle_time(plan->min_blocks);
    for (int i = 0; i < plan->levels; i++) {
        const gd_fft_layout* fft = &plan->level[i].strip.fft;
        /* Threads are as many as the last pass needs, and some idle in the first. */
        const double unevenness = (double)fft->radix[0] / fft->radix[fft->passes - 1];
        time += 4 + fft->passes + 1.5 * unevenness + fft->size / 1024.0 +
                idle_time(plan->level[i].min_blocks);
    }
    return time;
}

bool gd_chirp_choose_plan(int size,
                          bool in_double,
                          const gpudsp_internal_limits* limits,
                          gd_chirp_plan* plan)
{
    const int room = limits->shared_bytes_per_block;
    double best = INFINITY;
    for (int side = 16; side <= largest_radix >> in_double; side *= 2) {
        for (int squares = 2; squares <= largest_radix; squares += 2) {
            gd_chirp_plan tried = { .size = size };
            if (!plan_rows(squares, side, in_double, room, &tried) ||
                !plan_levels(room, &tried))
                continue;
            const double time = point_time(&tried) * (double)tried.length;
            if (time < best)
                *plan = tried, best = time;
        }
    }
    for (int i = 0; isfinite(best) && i < plan->levels; i++)
        pad_columns(&plan->level[i].strip);
    return isfinite(best);
}

static gd_program program_in(const char* path, const gd_chirp_plan* plan)
{
    gd_program program = { .path = path };
    if (plan->row.in_double)
        gd_define(&program, "IN_DOUBLE", "1");
    return program;
}

gd_program gd_chirp_row_program(const gd_chirp_plan* plan)
{
    gd_program program = program_in("dsp/fft/chirp/rows.cu", plan);
    const gd_constant constants[] = {
        { "IS_WHOLE", plan->levels == 0 },
        { "SPILLED", plan->spilled },
        { "THREADS", plan->threads },
        { "MIN_BLOCKS", plan->min_blocks },
    };
    gd_define_all(&program, constants, GD_COUNT(constants));
    gd_fft_define_as(&program, "ROW_LAYOUT", &plan->row);
    return program;
}

gd_program gd_chirp_column_program(const gd_chirp_plan* plan, int level)
{
    gd_program program = program_in("dsp/fft/chirp/columns.cu", plan);
    const gd_constant constants[] = {
        { "IS_OUTERMOST", level == 0 },
        { "SPAN", plan->level[level].span },
        { "MIN_BLOCKS", plan->level[level].min_blocks },
    };
    gd_define_all(&program, constants, GD_COUNT(constants));
    gd_fft_define_strip(&program, &plan->level[level].strip);
    return program;
}

void gd_chirp_describe(const gd_chirp_plan* plan, char* text, size_t capacity)
{
    char heights[32] = "";
    for (int i = 0, used = 0; i < plan->levels; i++)
        used += snprintf(heights + used,
                         sizeof heights - (size_t)used,
                         "%d x ",
                         plan->level[i].strip.fft.size);
    snprintf(text,
             capacity,
             "chirp: %s%d points, in squares of %d",
             heights,
             plan->row.size,
             plan->row.radix[1]);
}
