/*
 * The filter on the CPU, in cascade.h's direct form. Each sample waits for the one before
 * it, so float would be no faster, and the arithmetic is double whatever the types.
 */
#define GD_IN_DOUBLE

#include "base/integers.h"
#include "base/samples.h"
#include "ops/iir/paths.h"

#include <string.h>

/* A complex sample. */
typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

enum {
    piece_steps = 512,
    group_streams = 16, /* interleaved ones, which share their cache lines */
    at_once = 4         /* sections, whose states then fit in registers */
};

static inline pair complex_product(pair a, pair b)
{
    return a[0] * b + a[1] * (pair){ -b[1], b[0] };
}

#define PRODUCT(a, b) ((a) * (b))

/* NOLINTBEGIN(bugprone-macro-parentheses): term and sample are types */
/* Defines a function that takes a line of samples through up to `at_once` sections. */
#define DEFINE_FILTER(name, term, sample, times)                                         \
    __attribute__((always_inline)) static inline void name##_by(                         \
        int sections, const term* terms, sample* state, sample* line, size_t count)      \
    {                                                                                    \
        term t[at_once][gd_iir_section_terms];                                           \
        sample s[at_once][2];                                                            \
        memcpy(t, terms, (size_t)sections * sizeof t[0]);                                \
        memcpy(s, state, (size_t)sections * sizeof s[0]);                                \
        for (size_t n = 0; n < count; n++) {                                             \
            sample x = line[n];                                                          \
            _Pragma("GCC unroll 4") for (int i = 0; i < sections; i++)                   \
            {                                                                            \
                const sample y = s[i][0] + times(t[i][0], x);                            \
                s[i][0] = s[i][1] + times(t[i][1], x) - times(t[i][4], y);               \
                s[i][1] = times(t[i][2], x) - times(t[i][5], y);                         \
                x = y;                                                                   \
            }                                                                            \
            line[n] = x;                                                                 \
        }                                                                                \
        memcpy(state, s, (size_t)sections * sizeof s[0]);                                \
    }                                                                                    \
    static void name(int sections, const void* terms, void* state, void* line, size_t n) \
    {                                                                                    \
        switch (sections) {                                                              \
        case 1:                                                                          \
            name##_by(1, terms, state, line, n);                                         \
            break;                                                                       \
        case 2:                                                                          \
            name##_by(2, terms, state, line, n);                                         \
            break;                                                                       \
        case 3:                                                                          \
            name##_by(3, terms, state, line, n);                                         \
            break;                                                                       \
        default:                                                                         \
            name##_by(at_once, terms, state, line, n);                                   \
        }                                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_FILTER(filter_real, double, double, PRODUCT)
DEFINE_FILTER(filter_complex_samples, double, pair, PRODUCT)
DEFINE_FILTER(filter_complex_terms, pair, pair, complex_product)

typedef struct {
    gd_iir_pass pass;
    gpudsp_sample_type in_type, out_type;
    size_t parts, term_parts; /* the doubles of a sample, and of a term */
} job;

/* Where the earliest in time of `count` items lies, if the pass meets item i first. */
static size_t place_of(const gd_iir_pass* p,
                       size_t stream,
                       int64_t i,
                       int64_t count,
                       int64_t all,
                       int64_t pitch)
{
    const size_t item = (size_t)(p->is_backward ? all - i - count : i);
    return p->is_interleaved ? item * (size_t)p->n_streams + stream
                             : stream * (size_t)pitch + item;
}

static size_t stride_of(const gd_iir_pass* p)
{
    return p->is_interleaved ? (size_t)p->n_streams : 1;
}

static void reverse(double* line, size_t count, size_t parts)
{
    for (size_t part = 0; part < parts; part++)
        for (size_t i = 0; i < count / 2; i++) {
            double *early = line + i * parts + part,
                   *late = line + (count - 1 - i) * parts + part;
            const double kept = *early;
            *early = *late;
            *late = kept;
        }
}

/* Samples i to i + count - 1, in the pass's order. */
static void read_samples(const job* j, size_t stream, int64_t i, size_t count, double* to)
{
    const gd_iir_pass* p = &j->pass;
    const size_t place = place_of(p, stream, i, (int64_t)count, p->n_in, p->n_in);
    const char* from =
        (const char*)p->in + place * gpudsp_internal_sample_bytes(j->in_type);
    gd_samples_to_real(j->in_type, from, stride_of(p), count, to);
    for (size_t n = count; j->parts > gd_sample_floats(j->in_type) && n-- > 0;) {
        to[2 * n] = to[n];
        to[2 * n + 1] = 0.0;
    }
    if (p->is_backward)
        reverse(to, count, j->parts);
}

/* The same, for samples that all lie beyond the one at that end. */
static void read_padding(
    const job* j, size_t stream, int64_t end, int64_t i, size_t count, double* to)
{
    double point[2];
    read_samples(j, stream, end, 1, point);
    read_samples(j, stream, 2 * end - (i + (int64_t)count - 1), count, to);
    reverse(to, count, j->parts);
    for (size_t part = 0; part < j->parts; part++)
        for (size_t n = part; n < count * j->parts; n += j->parts)
            to[n] = 2 * point[part] - to[n];
}

static void
read_steps(const job* j, size_t stream, int64_t step, size_t count, double* to)
{
    const int64_t n_in = j->pass.n_in, first = step - j->pass.pad;
    const int64_t end = first + (int64_t)count;
    const int64_t inside = GD_MIN(GD_MAX(first, 0), end);
    const int64_t after = GD_MIN(GD_MAX(inside, n_in), end);
    if (first < inside)
        read_padding(j, stream, 0, first, (size_t)(inside - first), to);
    to += (size_t)(inside - first) * j->parts;
    if (inside < after)
        read_samples(j, stream, inside, (size_t)(after - inside), to);
    to += (size_t)(after - inside) * j->parts;
    if (after < end)
        read_padding(j, stream, n_in - 1, after, (size_t)(end - after), to);
}

/* Writes the outputs among a line of results, which it spoils. */
static void
write_kept(const job* j, size_t stream, int64_t step, size_t count, double* line)
{
    const gd_iir_pass* p = &j->pass;
    const int64_t down = p->decimation, early = step - p->first_kept;
    const int64_t first = GD_DIVIDE_UP(GD_MAX(early, 0), down);
    const int64_t end = GD_DIVIDE_UP(GD_MAX(early + (int64_t)count, 0), down);
    const int64_t kept = GD_MIN(end, p->n_out) - first;
    if (kept <= 0)
        return;
    double* from = line + (size_t)(first * down - early) * j->parts;
    for (size_t n = 1; down > 1 && n < (size_t)kept; n++)
        for (size_t part = 0; part < j->parts; part++)
            from[n * j->parts + part] = from[n * (size_t)down * j->parts + part];
    if (p->is_backward)
        reverse(from, (size_t)kept, j->parts);
    const size_t place = place_of(p, stream, first, kept, p->n_out, p->out_pitch);
    char* to = (char*)p->out + place * gpudsp_internal_sample_bytes(j->out_type);
    gd_samples_from_real(j->out_type, from, (size_t)kept, to, stride_of(p), p->clipped);
}

static void start(const job* j, size_t stream, size_t doubles, double* state)
{
    const gd_iir_pass* p = &j->pass;
    memset(state, 0, doubles * sizeof(double));
    if (!p->settles) {
        if (p->state)
            memcpy(state,
                   (const double*)p->state + stream * doubles,
                   doubles * sizeof(double));
        return;
    }
    double x[2] = { 0 };
    read_steps(j, stream, 0, 1, x);
    const double* settled = p->settled;
    for (size_t i = 0; i < 2 * (size_t)p->n_sections; i++)
        if (j->term_parts == 2)
            ((pair*)state)[i] = complex_product(((const pair*)settled)[i], *(pair*)x);
        else if (j->parts == 2)
            ((pair*)state)[i] = settled[i] * *(pair*)x;
        else
            state[i] = settled[i] * x[0];
}

static void filter(const job* j, double* state, double* line, size_t count)
{
    for (int i = 0; i < j->pass.n_sections; i += at_once)
        (j->term_parts == 2 ? filter_complex_terms
         : j->parts == 2
             ? filter_complex_samples
             : filter_real)(j->pass.n_sections - i,
                            (const double*)j->pass.sections +
                                (size_t)i * gd_iir_section_terms * j->term_parts,
                            state + (size_t)i * 2 * j->parts,
                            line,
                            count);
}

static void run(const void* copy)
{
    const job* j = copy;
    const gd_iir_pass* p = &j->pass;
    const size_t doubles = 2 * (size_t)p->n_sections * j->parts;
    const size_t together = p->is_interleaved ? group_streams : 1;
    const int64_t steps = p->n_in + 2 * p->pad;
    double states[group_streams][4 * gd_iir_max_sections], line[2 * piece_steps] = { 0 };
    for (size_t first = 0; first < (size_t)p->n_streams; first += together) {
        const size_t streams = GD_MIN(together, (size_t)p->n_streams - first);
        for (size_t s = 0; s < streams; s++)
            start(j, first + s, doubles, states[s]);
        for (int64_t step = 0; step < steps; step += piece_steps) {
            const size_t count = (size_t)GD_MIN(steps - step, piece_steps);
            for (size_t s = 0; s < streams; s++) {
                read_steps(j, first + s, step, count, line);
                filter(j, states[s], line, count);
                write_kept(j, first + s, step, count, line);
            }
        }
        for (size_t s = 0; p->next_state && s < streams; s++)
            memcpy((double*)p->next_state + (first + s) * doubles,
                   states[s],
                   doubles * sizeof(double));
    }
}

gpudsp_status gd_iir_cpu_run(gpudsp_queue* queue, const gd_cascade* c, gd_iir_pass p)
{
    p.in = gd_job_address(queue, p.in);
    p.out = gd_job_address(queue, p.out);
    p.state = gd_job_address(queue, p.state);
    p.next_state = gd_job_address(queue, p.next_state);
    p.settled = gd_job_address(queue, p.settled);
    p.sections = gd_job_address(queue, p.sections);
    const job j = { p,
                    p.reads_scratch ? c->working_type : c->streams.type,
                    p.writes_scratch ? c->working_type : c->output_type,
                    c->is_complex ? 2 : 1,
                    c->complex_taps ? 2 : 1 };
    return queue->backend->run(queue, run, &j, sizeof j);
}
