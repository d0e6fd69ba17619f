#include "internal/generator.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/turns.h"
#include "device/kernel.h"
#include "ops/generator/arguments.h"

#include <math.h>
#include <stdlib.h>

struct gpudsp_internal_generator {
    gpudsp_queue* queue;
    gd_kernel kernel;
    uint64_t first_noise_index;
    gd_generator_arguments next;
};

typedef struct {
    float re, im;
} value;

static value phasor(float length, unsigned long long phase)
{
    const float angle = (float)M_PI * gd_half_cycles(phase);
    return (value){ length * cosf(angle), length * sinf(angle) };
}

/* One exact phasor for each block, times a table of the turns within a block. */
static void add_tone(const gd_tone* tone, size_t n, value* out)
{
    enum { block = 128 };
    value turns[block];
    for (size_t i = 0; i < GD_MIN(n, (size_t)block); i++)
        turns[i] = phasor(1.0f, i * tone->step);
    for (size_t first = 0; first < n; first += block) {
        const value start = phasor(tone->amplitude, tone->phase + first * tone->step);
        for (size_t i = 0; i < GD_MIN(n - first, (size_t)block); i++) {
            out[first + i].re += start.re * turns[i].re - start.im * turns[i].im;
            out[first + i].im += start.re * turns[i].im + start.im * turns[i].re;
        }
    }
}

static void cpu_generate(const void* arguments)
{
    const gd_generator_arguments* a = arguments;
    value* out = a->out;
    for (size_t n = 0; n < a->n; n++) {
        const unsigned long long bits = gd_random_bits(a->noise_index + n);
        out[n] = a->noise_power > 0.0f
                     ? phasor(sqrtf(-a->noise_power * logf(gd_uniform(bits))), bits)
                     : (value){ 0 };
    }
    for (size_t i = 0; i < a->n_tones; i++)
        add_tone(&a->tones[i], a->n, out);
}

gpudsp_status gpudsp_internal_generator_create(gpudsp_queue* queue,
                                               uint64_t seed,
                                               gpudsp_internal_generator** made)
{
    gd_kernel kernel = { .threads = gd_generator_threads };
    if (queue->limits)
        GD_TRY(gd_kernel_load(queue,
                              &(gd_program){ .path = "ops/generator/generator.cu" },
                              "generate",
                              &kernel));
    GD_NEW(*made, 1);
    /* Hashed, so that neighbouring seeds do not give the same noise a sample apart. */
    **made = (gpudsp_internal_generator){ .queue = queue,
                                          .kernel = kernel,
                                          .first_noise_index = gd_random_bits(seed) };
    gpudsp_internal_generator_reset(*made);
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_generator_set(gpudsp_internal_generator* g,
                                            const double* cycles_per_sample,
                                            const double* amplitudes,
                                            size_t n_tones,
                                            double noise_power)
{
    if (n_tones > gd_generator_max_tones)
        return GD_REFUSE("signal_source: there are %zu tones; use up to %d",
                         n_tones,
                         gd_generator_max_tones);
    if (!(noise_power >= 0.0 && isfinite((float)noise_power)))
        return GD_REFUSE(
            "signal_source: noise_power is %g; use a finite value, 0 or more",
            noise_power);
    for (size_t i = 0; i < n_tones; i++)
        if (!isfinite((float)amplitudes[i]))
            return GD_REFUSE("signal_source: amplitudes[%zu] is %g; use a finite value",
                             i,
                             amplitudes[i]);

    for (size_t i = 0; i < n_tones; i++) {
        gd_tone* tone = &g->next.tones[i];
        tone->phase = i < g->next.n_tones ? tone->phase : 0;
        tone->step = gd_fixed_turns(cycles_per_sample[i]);
        tone->amplitude = (float)amplitudes[i];
    }
    g->next.n_tones = (unsigned)n_tones;
    g->next.noise_power = (float)noise_power;
    return GPUDSP_OK;
}

gpudsp_status
gpudsp_internal_generator_process(gpudsp_internal_generator* g, void* out, uint32_t n)
{
    gd_generator_arguments* a = &g->next;
    a->out = gd_job_address(g->queue, out);
    a->n = n;
    GD_TRY(gd_launch_or_run(g->queue,
                            &g->kernel,
                            GD_DIVIDE_UP((size_t)n, gd_generator_threads),
                            cpu_generate,
                            a,
                            sizeof *a));
    a->noise_index += n;
    for (size_t i = 0; i < a->n_tones; i++)
        a->tones[i].phase += n * a->tones[i].step;
    return GPUDSP_OK;
}

void gpudsp_internal_generator_reset(gpudsp_internal_generator* g)
{
    g->next.noise_index = g->first_noise_index;
    for (size_t i = 0; i < g->next.n_tones; i++)
        g->next.tones[i].phase = 0;
}

void gpudsp_internal_generator_destroy(gpudsp_internal_generator* g) { free(g); }
