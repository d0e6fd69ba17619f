/* Chooses between the direct sum and the FFT, and the FFT's size, by their likely times.
 */
#include "ops/convolver/plan.h"

#include "base/error.h"
#include "base/integers.h"
#include "dsp/fft/level.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char* const level_names[] = {
    "direct", "one_level", "two_levels", "three_levels"
};

/* Nanoseconds in float32. With 64 bits, all but a launch take twice as long. */
typedef struct {
    double product;      /* a real one, in a long run */
    double output, pair; /* an output of the direct sum, and each pair of lines in it */
    double point,
        pass;      /* a point's way there and back: in all, and for each factor of 2 */
    double level;  /* and for each level beyond the first */
    double launch; /* on the CPU, this stands for the planning of a short job */
} costs;

/* From the times of 2^24 samples on an H200, and of 2^21 on one core of an AMD EPYC. */
static const costs on_gpu = { 4.5e-5, 1e-3, 1.5e-3, 7.5e-3, 7e-5, 8e-3, 3000 };
static const costs on_cpu = { 0.035, 0.1, 0.2, 2.5, 0.25, 8, 20000 };

enum { widest_row = 4096 };

static int last_of(const gd_convolution* g, const gd_operand* x)
{
    return x->length[g->n_axes - 1];
}

/* The most pairs of lines in an output's sum. */
static double most_pairs(const gd_convolution* g)
{
    double pairs = 1;
    for (int d = 0; d < g->n_axes - 1; d++)
        pairs *= GD_MIN(g->signal.length[d], g->filter.length[d]);
    return pairs;
}

static int most_taps(const gd_convolution* g)
{
    return GD_MIN(last_of(g, &g->signal), last_of(g, &g->filter));
}

/* Whether a tile's stage would have enough products to pay for its barriers. */
static bool fills_tiles(const gd_convolution* g)
{
    return (double)last_of(g, &g->out) * most_taps(g) >= 2048;
}

static double direct_time(const gd_convolver_shape* shape, bool is_on_gpu)
{
    const gd_convolution* g = &shape->g;
    const costs* c = is_on_gpu ? &on_gpu : &on_cpu;
    double product = c->product * (g->is_complex ? 4 : 1), pair = c->pair;
    if (shape->number == GPUDSP_NUMBER_INT64)
        product *= is_on_gpu ? 2 : 6;
    if (is_on_gpu && !fills_tiles(g))
        product *= 8, pair *= 4;
    if (!is_on_gpu) /* an output near the end of a line is summed by itself */
        pair += 4 * fmin(1, (most_taps(g) + 8.0) / last_of(g, &g->out));
    const double output = c->output + most_pairs(g) * (pair + most_taps(g) * product);
    return output * g->rows * g->out.size * (1 + gd_convolver_in_double(shape)) +
           c->launch;
}

static void plan_direct(const gd_convolver_shape* shape,
                        const gpudsp_internal_limits* limits,
                        bool is_tiled,
                        gd_convolver_plan* plan)
{
    const gd_convolution* g = &shape->g;
    *plan = (gd_convolver_plan){ .is_tiled = is_tiled,
                                 .width = gd_convolver_threads,
                                 .shares = 1 };
    if (!limits)
        return;
    const size_t outputs = (size_t)g->rows * (size_t)g->out.size;
    double jobs = most_pairs(g);
    size_t threads = outputs;
    if (is_tiled) {
        const int run = GD_RUN_OF(gd_convolver_sample_bytes(shape)),
                  line = last_of(g, &g->out);
        while (plan->width > 1 && plan->width / 2 * run >= line)
            plan->width /= 2;
        plan->stage =
            gd_convolver_threads / plan->width * GD_MIN(plan->width, gd_most_runs) * run;
        plan->tiles = GD_DIVIDE_UP(line, plan->width * run);
        jobs *= ceil((double)most_taps(g) / plan->stage);
        threads = outputs / (size_t)line * (size_t)plan->tiles * gd_convolver_threads;
    }
    /* Enough to fill the card, while each share is worth another launch. */
    const double wanted = 1024.0 * limits->sm_count / (double)threads;
    plan->shares = (int)fmax(1, fmin(wanted, jobs / (is_tiled ? 2 : 16)));
    plan->blocks = GD_DIVIDE_UP(threads * (size_t)plan->shares, gd_convolver_threads);
}

/* Sizes go 2, 3, 4, 6, 8, 12 ..., so that there are few programs, and little padding. */
static int next_size(int size) { return size % 3 ? size / 2 * 3 : size / 3 * 4; }

/* False if a segment would be too short for the filter. */
static bool cut_segments(const gd_convolver_shape* shape, gd_convolver_plan* plan)
{
    const gd_convolution* g = &shape->g;
    const int places = plan->size * (g->is_complex ? 1 : 2),
              overlap = g->filter.places - 1;
    /* One segment needs no samples from before the signal, if its end wraps harmlessly.
     */
    plan->lead = GD_MIN(shape->first_place, overlap);
    const bool wraps =
        plan->lead < overlap && g->signal.places - plan->lead + overlap > places;
    if (wraps || places - plan->lead < g->out.places)
        plan->lead = GD_ROUND_UP(overlap, 32); /* which keeps the stores aligned */
    plan->origin = shape->first_place - plan->lead;
    plan->hop = places - plan->lead;
    if (plan->hop <= 0)
        return false;
    plan->segments = GD_DIVIDE_UP(g->out.places, plan->hop);
    return (double)plan->segments * g->rows <= INT32_MAX;
}

static double transform_time(const gd_convolver_shape* shape,
                             const gd_convolver_plan* plan,
                             bool is_on_gpu)
{
    const costs* c = is_on_gpu ? &on_gpu : &on_cpu;
    double point = c->point + c->pass * log2(plan->size);
    /* Tall columns are read in narrow strips, and leave room for fewer blocks. */
    for (int i = 0; i < plan->levels - 1; i++)
        point += c->level * (1 + plan->level[i].fft.size / 8192.0);
    const double transforms =
        (double)shape->g.rows * plan->segments + 0.5 * shape->g.filter_rows;
    const double points = transforms * (plan->size + (is_on_gpu ? 0 : 32));
    /* Each size is a program to compile, so small jobs all take one of a few. */
    const bool is_unusual =
        is_on_gpu &&
        (plan->size % 3 == 0 || plan->level[plan->levels - 1].fft.size < widest_row);
    return points * point * (1 + gd_convolver_in_double(shape)) +
           c->launch * (3 * plan->levels - 1 + is_unusual);
}

typedef struct {
    const gd_convolver_shape* shape;
    const gpudsp_internal_limits* limits;
    gd_convolver_plan best;
    double time;
} search;

static bool may_be_size(const search* s, int size, bool is_last)
{
    const bool in_double = gd_convolver_in_double(s->shape);
    if (!s->limits)
        return size <= 32768 && (!is_last || (size >= 32 && size % 8 == 0));
    if (is_last)
        return size >= 512 && size <= widest_row && size % 3 &&
               gd_fft_level_fits(size, 1, in_double, s->limits->shared_bytes_per_block);
    /* A strip must read whole 32-byte sectors of the arrays. Two of 2^24 floats took an
     * H200 690 us in strips of 16 bytes, and 610 with a third level. */
    const int columns = gd_fft_level_columns(size, in_double);
    return size <= (in_double ? 2048 : 4096) &&
           (size_t)columns * gd_convolver_sample_bytes(s->shape) >= 32 &&
           gd_fft_level_fits(size, columns, in_double, s->limits->shared_bytes_per_block);
}

/* Tries every size of this level and of those before it. The later ones hold `points`. */
static void try_sizes(search* s, gd_convolver_plan* plan, int level, int points)
{
    const int most_points = (1 << 30) / (s->shape->g.is_complex ? 1 : 2);
    for (int size = 2; size <= GD_MIN(most_points / points, 32768);
         size = next_size(size)) {
        if (!may_be_size(s, size, level == plan->levels - 1))
            continue;
        plan->level[level].fft.size = size;
        if (level > 0) {
            try_sizes(s, plan, level - 1, points * size);
            continue;
        }
        plan->size = points * size;
        if (!cut_segments(s->shape, plan))
            continue;
        const double time = transform_time(s->shape, plan, s->limits);
        if (time < s->time)
            s->best = *plan, s->time = time;
    }
}

/*
 * An FFT of n passes errs by under 16 n 2^-53 times the product of the two arrays' norms
 * (Percival's bound, with twiddles that are right to two bits). For that to be under a
 * half at any size here, the product must be under 2^43. Gives the count of convolutions.
 */
static int choose_digits(const gd_convolver_shape* shape, gd_convolver_plan* plan)
{
    const double samples = fmin(shape->g.signal.size, 2.0 * plan->size);
    const int room = (int)(43 - 0.5 * log2(samples * shape->g.filter.size));
    int fewest = INT32_MAX;
    for (int bits = 1; bits < room; bits++) {
        const gd_digits signal = { bits, GD_DIVIDE_UP(shape->signal_bits, bits) },
                        filter = { room - bits,
                                   GD_DIVIDE_UP(shape->filter_bits, room - bits) };
        int count = 0;
        for (int i = 0; i < signal.count; i++)
            for (int j = 0; j < filter.count; j++)
                count += i * signal.bits + j * filter.bits < shape->out_bits;
        if (count < fewest) {
            fewest = count;
            plan->signal_digits = signal;
            plan->filter_digits = filter;
        }
    }
    return fewest;
}

static const char* name_of(const gd_convolver_plan* plan)
{
    return plan->is_tiled ? "tiled" : level_names[plan->levels];
}

gpudsp_status gd_convolver_choose_plan(const gd_convolver_shape* shape,
                                       const gpudsp_internal_limits* limits,
                                       const char* forced_method,
                                       gd_convolver_plan* plan)
{
    if (limits && shape->number == GPUDSP_NUMBER_LONGDOUBLE)
        return GD_REFUSE("a GPU has no long double; use the device 'cpu', or float64");
    const bool is_tiled =
        forced_method ? strcmp(forced_method, "tiled") == 0 : fills_tiles(&shape->g);
    plan_direct(shape, limits, limits && is_tiled, plan);

    search s = { .shape = shape, .limits = limits, .time = INFINITY };
    const int most_levels = shape->sums_directly ? 0 : limits ? gd_convolver_levels : 2;
    for (int levels = 1; levels <= most_levels; levels++) {
        gd_convolver_plan tried = { .levels = levels,
                                    .signal_digits.count = 1,
                                    .filter_digits.count = 1 };
        if (!forced_method || strcmp(forced_method, level_names[levels]) == 0)
            try_sizes(&s, &tried, levels - 1, 1);
    }
    if (s.best.levels && shape->number == GPUDSP_NUMBER_INT64)
        s.time *= choose_digits(shape, &s.best);
    if (s.best.levels && (forced_method || s.time < direct_time(shape, limits)))
        *plan = s.best;
    if (forced_method && strcmp(forced_method, name_of(plan)) != 0)
        return GD_REFUSE("this device cannot run this shape by the method '%s'",
                         forced_method);
    for (int i = 0; limits && i < plan->levels; i++)
        plan->level[i] = gd_fft_level_of(plan->level[i].fft.size,
                                         i == plan->levels - 1,
                                         gd_convolver_in_double(shape));
    return GPUDSP_OK;
}

void gd_convolver_program(const gd_convolver_shape* shape,
                          const gd_convolver_plan* plan,
                          gd_program* program)
{
    const bool in_double = gd_convolver_in_double(shape);
    *program = (gd_program){ .path = plan->levels ? "ops/convolver/transforms.cu"
                                                  : "ops/convolver/direct.cu" };
    if (in_double)
        gd_define(program, "IN_DOUBLE", "1");
    gd_define(program,
              "SAMPLE",
              "%s",
              shape->number == GPUDSP_NUMBER_INT64 ? "integer"
              : shape->g.is_complex                ? "complex"
                                                   : "real");
    if (!plan->levels)
        return;
    const gd_fft_strip* last = &plan->level[plan->levels - 1];
    const gd_constant constants[] = {
        { "AXES", shape->g.n_axes },
        { "IS_COMPLEX", shape->g.is_complex },
        { "LEVELS", plan->levels },
        { "SIZE", plan->size },
        { "HEIGHT_0", plan->level[0].fft.size },
        { "HEIGHT_1", plan->level[1].fft.size },
        { "COLUMNS_0", plan->level[0].columns },
        { "COLUMNS_1", plan->level[1].columns },
    };
    gd_define_all(program, constants, GD_COUNT(constants));
    gd_fft_define_as(program, "ROW_LAYOUT", &last->fft);
    for (int i = 0; i < plan->levels - 1; i++)
        gd_fft_define_as(program, i ? "LAYOUT_1" : "LAYOUT_0", &plan->level[i].fft);
}

void gd_convolver_describe(const gd_convolver_plan* plan, char* text, size_t capacity)
{
    if (!plan->levels) {
        snprintf(text, capacity, "%s: %d shares", name_of(plan), plan->shares);
        return;
    }
    char sizes[40] = "";
    for (int i = 0, used = 0; i < plan->levels; i++)
        used += snprintf(sizes + used,
                         sizeof sizes - (size_t)used,
                         i ? " x %d" : "%d",
                         plan->level[i].fft.size);
    snprintf(text,
             capacity,
             "%s: %s points, %d segments, %d x %d digits",
             name_of(plan),
             sizes,
             plan->segments,
             plan->signal_digits.count,
             plan->filter_digits.count);
}
