#include "ops/generator/cpu.h"

#include "base/integers.h"
#include "base/samples.h"
#include "base/turns.h"
#include "ops/generator/arguments.h"

#include <tgmath.h>

enum { block = 128, made_at_once = 32 * block };

typedef struct {
    gd_real re, im;
} value;

static gd_real real_of(gd_level level)
{
    return sizeof(gd_real) == 8 ? (gd_real)level.f64 : level.f32;
}

/* In float, only the high half of the phase counts. */
static value phasor(gd_real length, unsigned long long phase)
{
    const gd_real angle = sizeof(gd_real) == 8
                              ? (gd_real)gd_radians(phase)
                              : (float)M_PI * ((float)(int)(phase >> 32) * 0x1p-31f);
    return (value){ length * cos(angle), length * sin(angle) };
}

/* One exact phasor for each block, times a table of the turns within a block. */
static void add_tone(const gd_tone* tone, size_t start, size_t n, value* out)
{
    value turns[block];
    for (size_t i = 0; i < GD_MIN(n, (size_t)block); i++)
        turns[i] = phasor(1, i * tone->step);
    for (size_t first = 0; first < n; first += block) {
        const value at =
            phasor(real_of(tone->amplitude), tone->phase + (start + first) * tone->step);
        for (size_t i = 0; i < GD_MIN(n - first, (size_t)block); i++) {
            out[first + i].re += at.re * turns[i].re - at.im * turns[i].im;
            out[first + i].im += at.re * turns[i].im + at.im * turns[i].re;
        }
    }
}

/* The call's samples from `start` on. */
static void make(const gd_generator_arguments* a, size_t start, size_t n, value* out)
{
    const gd_real power = real_of(a->noise_power);
    for (size_t i = 0; i < n; i++) {
        const unsigned long long bits = gd_random_bits(a->noise_index + start + i);
        out[i] = power > 0 ? phasor(sqrt(-power * log(GD_UNIFORM(gd_real, bits))),
                                    GD_NOISE_PHASE(bits))
                           : (value){ 0 };
    }
    for (size_t i = 0; i < a->n_tones; i++)
        add_tone(&a->tones[i], start, n, out);
}

void gd_generate(const void* arguments)
{
    const gd_generator_arguments* a = arguments;
    const gpudsp_sample_type type = (gpudsp_sample_type)a->type;
    if (!gd_sample_is_narrow(type)) {
        make(a, 0, a->n, a->out);
        return;
    }
    value made[made_at_once];
    for (size_t first = 0; first < a->n; first += made_at_once) {
        const size_t n = GD_MIN(a->n - first, (size_t)made_at_once);
        make(a, first, n, made);
        gd_samples_from_real(type,
                             (const gd_real*)made,
                             n,
                             (char*)a->out + first * gpudsp_internal_sample_bytes(type),
                             1,
                             a->clipped);
    }
}
