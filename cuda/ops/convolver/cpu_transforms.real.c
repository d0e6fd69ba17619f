/*
 * The FFT method on the CPU, a segment at a time. A long transform has two levels, as in
 * transforms.cu, so that each of FFTW's own stays in the cache.
 */
#include "base/error.h"
#include "base/integers.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "ops/convolver/paths.h"

#include <math.h>
#include <string.h>

enum { strip_columns = 8, fine_turns = 64, LANES = 1 };

typedef struct {
    gd_real re, im;
} point;

typedef struct {
    double re, im;
} root;

struct gd_convolver_cpu {
    gpudsp_queue* queue;
    bool is_integer;
    size_t size, width, height; /* the height is 1 if there is one level */
    gd_cpu_fft of_row, of_strip;
    /* exp(-j 2 pi n / 4 size) is low[n % 2^low_bits] high[n / 2^low_bits]. */
    root *low, *high;
    int low_bits;
};

typedef struct {
    const gd_convolver_cpu* cpu;
    gd_transform_arguments a;
} job;

static gpudsp_status
make_roots(gd_pool* pool, size_t count, double turns_each, root** made)
{
    GD_POOL_NEW(pool, *made, count);
    for (size_t i = 0; i < count; i++) {
        const double angle = -2 * M_PI * remainder(turns_each * (double)i, 1);
        (*made)[i] = (root){ cos(angle), sin(angle) };
    }
    return GPUDSP_OK;
}

gpudsp_status GD_REAL(gd_convolver_cpu_create)(gd_pool* pool,
                                               const gd_convolver_shape* shape,
                                               const gd_convolver_plan* plan,
                                               gd_convolver_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_convolver_cpu* cpu = *made;
    const int width = plan->level[plan->levels - 1].fft.size, height = plan->size / width;
    *cpu = (gd_convolver_cpu){ .queue = pool->queue,
                               .is_integer = shape->number == GPUDSP_NUMBER_INT64,
                               .size = (size_t)plan->size,
                               .width = (size_t)width,
                               .height = (size_t)height,
                               .low_bits = ilogb(plan->size) / 2 + 1 };
    const size_t order = 4 * cpu->size, low_count = (size_t)1 << cpu->low_bits;
    GD_TRY(make_roots(pool, low_count, 1 / (double)order, &cpu->low));
    GD_TRY(make_roots(pool,
                      GD_DIVIDE_UP(order, low_count),
                      (double)low_count / (double)order,
                      &cpu->high));
    GD_TRY(gd_cpu_fft_create(pool, width, 1, false, &cpu->of_row));
    return height == 1
               ? GPUDSP_OK
               : gd_cpu_fft_create(pool, height, strip_columns, false, &cpu->of_strip);
}

/* n may be negative, and is within one turn. */
static inline point root_of(const gd_convolver_cpu* cpu, ptrdiff_t n)
{
    const size_t index = (size_t)(n < 0 ? -n : n);
    const root a = cpu->low[index & (((size_t)1 << cpu->low_bits) - 1)],
               b = cpu->high[index >> cpu->low_bits];
    const double im = a.re * b.im + a.im * b.re;
    return (point){ (gd_real)(a.re * b.re - a.im * b.im), (gd_real)(n < 0 ? -im : im) };
}

static inline point times(point a, point b)
{
    return (point){ a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re };
}

/* to[n] = from[n] exp(-j 2 pi n step / 4 size). The two may be the same. */
GD_WIDEST_VECTORS static void turn(const gd_convolver_cpu* cpu,
                                   const point* from,
                                   point* to,
                                   size_t count,
                                   ptrdiff_t step)
{
    point fine[fine_turns], turned[fine_turns];
    for (size_t i = 0; i < GD_MIN(count, fine_turns); i++)
        fine[i] = root_of(cpu, step * (ptrdiff_t)i);
    for (size_t first = 0; first < count; first += fine_turns) {
        const point coarse = root_of(cpu, step * (ptrdiff_t)first);
        const size_t n = GD_MIN(count - first, fine_turns);
        for (size_t i = 0; i < n; i++)
            turned[i] = times(from[first + i], times(coarse, fine[i]));
        memcpy(to + first, turned, n * sizeof(point));
    }
}

GD_WIDEST_VECTORS static void
conjugate_product(const point* a, const point* b, point* restrict to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const point product = times(a[i], b[i]);
        to[i] = (point){ product.re, -product.im };
    }
}

static void transform_columns(const gd_convolver_cpu* cpu, point* table)
{
    point* in = (point*)cpu->of_strip.in;
    const point* out = (const point*)cpu->of_strip.out;
    for (point* strip = table; strip < table + cpu->width; strip += strip_columns) {
        for (size_t r = 0; r < cpu->height; r++)
            for (size_t c = 0; c < strip_columns; c++)
                in[c * cpu->height + r] = strip[r * cpu->width + c];
        gd_cpu_fft_forward(&cpu->of_strip);
        for (size_t r = 0; r < cpu->height; r++)
            for (size_t c = 0; c < strip_columns; c++)
                strip[r * cpu->width + c] = out[c * cpu->height + r];
    }
}

/* Samples that lie in a row both in an array and in a segment. */
typedef struct {
    int64_t place, end; /* what is still to be looked at */
    int64_t first;      /* the run's place */
    int sample;
    ptrdiff_t count;
} run;

static bool next_run(const gd_convolution* g, const gd_operand* x, run* r)
{
    const int last = g->n_axes - 1;
    for (r->first = GD_MAX(r->place, 0); r->first < GD_MIN(r->end, x->places);
         r->first = r->place) {
        const int64_t line = r->first - r->first % g->padded[last];
        r->place = line + g->padded[last];
        r->count = GD_MIN(GD_MIN(line + x->length[last], r->place), r->end) - r->first;
        r->sample = gd_sample_at(g, x, g->n_axes, (unsigned)r->first);
        if (r->sample >= 0)
            return true;
    }
    return false;
}

/* Pads a segment of an array, and folds it if it is real. */
static void read_segment(const job* j,
                         const gd_operand* x,
                         unsigned row,
                         int64_t start,
                         gd_digit digit,
                         point* to)
{
    const gd_convolution* g = &j->a.g;
    const int64_t size = (int64_t)j->cpu->size;
    const ptrdiff_t step = x->is_flipped ? -1 : 1;
    memset(to, 0, j->cpu->size * sizeof(point));
    for (int half = 0; half < 2 - g->is_complex; half++, start += size) {
        for (run r = { .place = start, .end = start + size }; next_run(g, x, &r);) {
            const long long at = gd_address(x, row, r.sample);
            gd_real* parts = (gd_real*)(to + (r.first - start)) + half;
            if (g->is_complex) {
                const point* from = (const point*)x->data + at;
                for (ptrdiff_t i = 0; i < r.count; i++) {
                    parts[2 * i] = from[i * step].re;
                    parts[2 * i + 1] = from[i * step].im * (gd_real)step;
                }
            } else if (j->cpu->is_integer) {
                const int64_t* from = (const int64_t*)x->data + at;
                for (ptrdiff_t i = 0; i < r.count; i++)
                    parts[2 * i] = (gd_real)(from[i * step] >> digit.shift & digit.mask);
            } else {
                const gd_real* from = (const gd_real*)x->data + at;
                for (ptrdiff_t i = 0; i < r.count; i++)
                    parts[2 * i] = from[i * step];
            }
        }
    }
}

/* The points are the conjugates of the results. */
static void write_segment(const job* j, unsigned row, int64_t first, const point* from)
{
    const gd_transform_arguments* a = &j->a;
    const gd_convolution* g = &a->g;
    const int64_t size = (int64_t)j->cpu->size;
    const int shift = a->signal_digit.shift + a->filter_digit.shift;
    int64_t start = first - a->lead;
    for (int half = 0; half < 2 - g->is_complex; half++, start += size) {
        const gd_real sign = half ? -1 : 1;
        for (run r = { .place = GD_MAX(start, first), .end = start + size };
             next_run(g, &g->out, &r);) {
            const long long at = gd_address(&g->out, row, r.sample);
            const gd_real* parts = (const gd_real*)(from + (r.first - start)) + half;
            if (g->is_complex) {
                point* to = (point*)g->out.data + at;
                for (ptrdiff_t i = 0; i < r.count; i++)
                    to[i] = (point){ parts[2 * i], -parts[2 * i + 1] };
            } else if (j->cpu->is_integer) {
                uint64_t* to = (uint64_t*)g->out.data + at;
                for (ptrdiff_t i = 0; i < r.count; i++) {
                    const double v = sign * parts[2 * i];
                    const int64_t rounded = (int64_t)(v + copysign(0.5, v));
                    to[i] = (a->adds ? to[i] : 0) + ((uint64_t)rounded << shift);
                }
            } else {
                gd_real* to = (gd_real*)g->out.data + at;
                for (ptrdiff_t i = 0; i < r.count; i++)
                    to[i] = sign * parts[2 * i];
            }
        }
    }
}

/* Makes 0 of each part that is NaN or infinite, and says whether there was one. */
GD_WIDEST_VECTORS static bool leave_out_wild(gd_real* parts, size_t count)
{
    int found = 0;
    for (size_t i = 0; i < count; i++)
        found |= !isfinite(parts[i]);
    for (size_t i = 0; found && i < count; i++)
        parts[i] = isfinite(parts[i]) ? parts[i] : 0;
    return found;
}

static bool is_wild(const gd_convolution* g, unsigned row, int at)
{
    const gd_real* parts = (const gd_real*)g->signal.data +
                           (gd_address(&g->signal, row, at) << g->is_complex);
    return !isfinite(parts[0]) || !isfinite(parts[g->is_complex]);
}

static int first_lane_with(bool condition) { return condition ? 0 : LANES; }

static void set_to_nan(const gd_convolution* g, long long output)
{
    gd_real* parts = (gd_real*)g->out.data + (output << g->is_complex);
    parts[0] = parts[g->is_complex] = NAN;
}

#include "ops/convolver/spoil.cuh"

/* All of the way there that comes before the rows' own transforms. */
static void begin(const job* j, point* points)
{
    if (!j->a.g.is_complex)
        turn(j->cpu, points, points, j->cpu->size, -1);
    if (j->cpu->height > 1)
        transform_columns(j->cpu, points);
}

/* With one level, the points are in FFTW's input already. */
static void transform_row(const gd_convolver_cpu* cpu, const point* points, size_t k)
{
    if (cpu->height > 1)
        turn(cpu,
             points + k * cpu->width,
             (point*)cpu->of_row.in,
             cpu->width,
             4 * (ptrdiff_t)k);
    gd_cpu_fft_forward(&cpu->of_row);
}

static void keep_spectrum(const job* j, unsigned row)
{
    const gd_convolver_cpu* cpu = j->cpu;
    point* spectrum = (point*)j->a.spectra + row * cpu->size;
    point* points = cpu->height > 1 ? spectrum : (point*)cpu->of_row.in;
    const gd_real scale = 1 / (gd_real)cpu->size;
    read_segment(j, &j->a.g.filter, row, 0, j->a.filter_digit, points);
    begin(j, points);
    for (size_t k = 0; k < cpu->height; k++) {
        transform_row(cpu, points, k);
        gd_real* to = (gd_real*)(spectrum + k * cpu->width);
        for (size_t i = 0; i < 2 * cpu->width; i++)
            to[i] = scale * cpu->of_row.out[i];
    }
}

/* Says whether it has left a sample out. */
static bool convolve_segment(const job* j, unsigned row, int64_t first)
{
    const gd_convolver_cpu* cpu = j->cpu;
    const gd_transform_arguments* a = &j->a;
    const gd_rows rows = gd_rows_of(&a->g, row);
    const point* spectrum = (const point*)a->spectra + rows.filter * cpu->size;
    point *in = (point*)cpu->of_row.in, *out = (point*)cpu->of_row.out;
    point* points = cpu->height > 1 ? a->work : in;
    read_segment(
        j, &a->g.signal, rows.signal, a->origin + first, a->signal_digit, points);
    const bool has_spoiled =
        a->has_spoiled && leave_out_wild((gd_real*)points, 2 * cpu->size);
    begin(j, points);
    for (size_t k = 0; k < cpu->height; k++) {
        transform_row(cpu, points, k);
        conjugate_product(out, spectrum + k * cpu->width, in, cpu->width);
        gd_cpu_fft_forward(&cpu->of_row);
        if (cpu->height > 1)
            turn(cpu, out, points + k * cpu->width, cpu->width, 4 * (ptrdiff_t)k);
    }
    if (cpu->height > 1)
        transform_columns(cpu, points);
    else
        points = out;
    if (!a->g.is_complex)
        turn(cpu, points, points, cpu->size, -1);
    write_segment(j, row, first, points);
    return has_spoiled;
}

static void convolve(const void* arguments)
{
    const job* j = arguments;
    const gd_convolution* g = &j->a.g;
    for (unsigned row = 0; j->a.takes_filter && row < g->filter_rows; row++)
        keep_spectrum(j, row);
    for (unsigned row = 0; row < g->rows; row++) {
        bool has_spoiled = false;
        for (unsigned segment = 0; segment < j->a.segments; segment++)
            has_spoiled |= convolve_segment(j, row, (int64_t)segment * j->a.hop);
        const unsigned signal_row = gd_rows_of(g, row).signal;
        for (int at = 0; has_spoiled && at < g->signal.size; at++)
            if (is_wild(g, signal_row, at))
                spoil_from(g, row, at, 0);
    }
}

gpudsp_status GD_REAL(gd_convolver_cpu_transform)(gd_convolver_cpu* cpu,
                                                  const gd_transform_arguments* a)
{
    const job j = { cpu, *a };
    return cpu->queue->backend->run(cpu->queue, convolve, &j, sizeof j);
}
