/* Checking a configuration, and turning its sections into the paths' tables. */
#include "ops/iir/cascade.h"

#include "base/checks.h"
#include "base/error.h"
#include "base/integers.h"
#include "base/samples.h"

#include <math.h>

enum { max_decimation = 1 << 24, max_batch = 1 << 30 };

static gpudsp_status read_section(const double* sos, int index, gd_cascade* c)
{
    const int parts = c->complex_taps ? 2 : 1;
    gd_exact terms[6];
    for (int i = 0; i < 6; i++) {
        const double* term = sos + (ptrdiff_t)(6 * index + i) * parts;
        for (int part = 0; part < parts; part++)
            if (!isfinite(term[part]))
                return GD_REFUSE(
                    "sos[%d][%d] is %g; use finite values", index, i, term[part]);
        terms[i] = term[0] + I * (c->complex_taps ? term[1] : 0.0);
    }
    if (terms[3] == 0)
        return GD_REFUSE("sos[%d][3] is 0; that is a0, so use 1", index);
    for (int i = 0; i < 3; i++) {
        c->sections[index].b[i] = terms[i] / terms[3];
        c->sections[index].a[i] = terms[3 + i] / terms[3];
    }
    return GPUDSP_OK;
}

gpudsp_status gd_cascade_make(const gpudsp_iir_config* config, gd_cascade* c)
{
    GD_TRY(
        gd_check_streams(config->input_type, config->batch, max_batch, config->layout));
    GD_TRY(gd_check_taps(NULL, NULL, 0, 0, config->tap_type));
    if (config->decimation > max_decimation)
        return GD_REFUSE(
            "decimation is %u; use 1 to %d", config->decimation, max_decimation);
    const bool complex_taps = config->tap_type == GPUDSP_COMPLEX_TAPS;
    const size_t each = complex_taps ? 12 : 6, count = config->n_sos / each;
    if (!config->sos)
        return GD_REFUSE("sos is NULL; give at least one section");
    if (config->n_sos % each || count < 1 || count > gd_iir_max_sections)
        return GD_REFUSE("n_sos is %zu; use %zu for each of 1 to %d sections",
                         config->n_sos,
                         each,
                         gd_iir_max_sections);
    *c = (gd_cascade){
        .n_sections = (int)count,
        .decimation = (int)GD_MAX(config->decimation, 1),
        .complex_taps = complex_taps,
        .is_complex = complex_taps || gd_sample_floats(config->input_type) == 2,
        .streams = gd_streams_of(config->input_type, config->batch, config->layout),
    };
    GD_TRY(gd_output_type_of(
        config->input_type, config->output_type, c->is_complex, &c->output_type));
    c->streams.in_double = gd_in_double(config->input_type, c->output_type);
    c->working_type = gd_working_type(c->is_complex, c->streams.in_double);
    for (int i = 0; i < c->n_sections; i++)
        GD_TRY(read_section(config->sos, i, c));
    return GPUDSP_OK;
}

static gd_exact at(const gd_exact* polynomial, gd_exact z)
{
    return (polynomial[0] * z + polynomial[1]) * z + polynomial[2];
}

/* The poles are middle +- sqrt(spread). */
static gd_exact middle_of(const gd_section* s) { return -s->a[1] / 2; }
static gd_exact spread_of(const gd_section* s)
{
    return middle_of(s) * middle_of(s) - s->a[2];
}

static gd_exact pole_of(const gd_section* s, int which)
{
    return middle_of(s) + (which ? -1 : 1) * csqrtl(spread_of(s));
}

bool gd_cascade_is_bounded(const gd_cascade* c)
{
    for (int i = 0; i < 2 * c->n_sections; i++)
        if (cabsl(pole_of(&c->sections[i / 2], i % 2)) > 1 + 1e-14L)
            return false;
    return true;
}

bool gd_cascade_settles(const gd_cascade* c)
{
    for (int i = 0; i < c->n_sections; i++)
        if (at(c->sections[i].a, 1) == 0)
            return false;
    return true;
}

void gd_direct_form(const gd_cascade* c, gd_cascade_form* form)
{
    const bool settles = gd_cascade_settles(c);
    gd_exact x = 1;
    for (size_t i = 0; i < (size_t)c->n_sections; i++) {
        const gd_section* s = &c->sections[i];
        for (int k = 0; k < 3; k++) {
            form->sections[i][k] = s->b[k];
            form->sections[i][3 + k] = s->a[k];
        }
        const gd_exact y = settles ? x * at(s->b, 1) / at(s->a, 1) : 0;
        form->settled[2 * i] = y - s->b[0] * x;
        form->settled[2 * i + 1] = s->b[2] * x - s->a[2] * y;
        x = y;
    }
}

/*
 * The power of two nearest to a section's gain, at the ends of the band and halfway.
 * SciPy puts a filter's whole gain in its first section, where it may be too small for a
 * float.
 */
static int log_gain(const gd_section* s)
{
    const gd_exact places[] = { 1, I, -1, -I };
    long double most = 0;
    for (size_t i = 0; i < GD_COUNT(places); i++)
        if (at(s->a, places[i]) != 0)
            most = fmaxl(most, cabsl(at(s->b, places[i]) / at(s->a, places[i])));
    return most > 0 ? (int)lrintl(log2l(most)) : 0;
}

/*
 * With the denominator written as (z - p) (z - q) - coupling, u is x (z - q) over that,
 * and v is x over it. p and q are the poles, unless those would make a real section
 * complex.
 */
void gd_delta_form(const gd_cascade* c, gd_cascade_form* form)
{
    const bool settles = gd_cascade_settles(c);
    gd_exact x = 1;
    int owed = 0; /* the gain that the sections so far have left to the last */
    for (size_t i = 0; i < (size_t)c->n_sections; i++) {
        const gd_section* s = &c->sections[i];
        const bool is_pair = !c->complex_taps && creall(spread_of(s)) < 0;
        const gd_exact p = is_pair ? middle_of(s) : pole_of(s, 0),
                       q = is_pair ? middle_of(s) : pole_of(s, 1);
        const int shift = i + 1 < (size_t)c->n_sections ? -log_gain(s) : owed;
        const long double scale = ldexpl(1, shift);
        owed -= shift;

        gd_exact* t = form->sections[i];
        t[0] = scale * s->b[0];
        t[1] = scale * (s->b[1] - s->b[0] * s->a[1]);
        t[2] = scale * (s->b[2] - s->b[0] * s->a[2]) + t[1] * q;
        t[3] = p - 1;
        t[4] = is_pair ? spread_of(s) : 0;
        t[5] = q - 1;

        const gd_exact v = settles ? x / at(s->a, 1) : 0;
        form->settled[2 * i] = (1 - q) * v;
        form->settled[2 * i + 1] = v;
        x = scale * at(s->b, 1) * v;
    }
}

void gd_delta_powers(const gd_cascade_form* form, int values, gd_exact* powers)
{
    const size_t n = (size_t)values;
    /* Column j of the first is one step with no input, from a state of 1 in value j. */
    for (size_t j = 0; j < n; j++) {
        gd_exact x = 0;
        for (size_t i = 0; i < n; i += 2) {
            const gd_exact *t = form->sections[i / 2], u = j == i, v = j == i + 1;
            powers[j * n + i] = u + (x + t[3] * u + t[4] * v);
            powers[j * n + i + 1] = v + (u + t[5] * v);
            x = t[0] * x + t[1] * u + t[2] * v;
        }
    }
    /* No section reaches those before it, so the sums are short. */
    for (gd_exact* m = powers; m < powers + (gd_iir_powers - 1) * n * n; m += n * n)
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < n; i++) {
                gd_exact sum = 0;
                for (size_t k = j & ~(size_t)1; k <= (i | 1); k++)
                    sum += m[k * n + i] * m[j * n + k];
                m[(n + j) * n + i] = sum;
            }
}

void gd_round_table(const gd_cascade* c, const void* exact, size_t count, gd_reals to)
{
    const long double* parts = exact;
    const size_t step = c->complex_taps ? 1 : 2;
    for (size_t i = 0; i * step < 2 * count; i++)
        gd_set_real(to, i, (double)parts[i * step]);
}

gpudsp_status gd_upload_rounded(gd_stream* s,
                                const gd_cascade* c,
                                const void* exact,
                                size_t count,
                                bool in_double,
                                const void** made)
{
    const size_t parts = c->complex_taps ? 2 * count : count;
    gd_reals rounded;
    GD_TRY(gd_new_reals(&s->setup, parts, in_double, &rounded));
    gd_round_table(c, exact, count, rounded);
    return gd_upload_reals(&s->pool, rounded, parts, (void**)made);
}
