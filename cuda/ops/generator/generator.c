#include "internal/generator.h"

#include "base/error.h"
#include "base/integers.h"
#include "base/turns.h"
#include "device/typed_program.h"
#include "ops/generator/arguments.h"
#include "ops/generator/cpu.h"

#include <math.h>
#include <stdlib.h>

struct gpudsp_internal_generator {
    gpudsp_queue* queue;
    gd_kernel kernel;
    uint64_t first_noise_index;
    gd_generator_arguments next;
};

GD_IN_DOUBLE_TOO(gd_generate);

static bool in_double(const gpudsp_internal_generator* g)
{
    return g->next.type == GPUDSP_CF64;
}

static gd_level level_of(const gpudsp_internal_generator* g, double value)
{
    return in_double(g) ? (gd_level){ .f64 = value } : (gd_level){ .f32 = (float)value };
}

static bool is_finite(const gpudsp_internal_generator* g, double value)
{
    return isfinite(in_double(g) ? value : (float)value);
}

gpudsp_status gpudsp_internal_generator_create(gpudsp_queue* queue,
                                               uint64_t seed,
                                               gpudsp_sample_type type,
                                               gpudsp_internal_generator** made)
{
    if (!gpudsp_internal_sample_is_complex(type))
        return GD_REFUSE("signal_source: output_type is %s, but the results are complex; "
                         "use cf32, cf64, cf16, cbf16, ci16, ci8 or cu8",
                         gd_sample_name(type));
    gd_kernel kernel = { .threads = gd_generator_threads };
    const gd_program program =
        gd_typed_program("ops/generator/generator.cu", GPUDSP_CF32, type);
    if (queue->limits)
        GD_TRY(gd_kernel_load(queue, &program, "generate", &kernel));
    GD_NEW(*made, 1);
    /* Hashed, so that neighbouring seeds do not give the same noise a sample apart. */
    **made = (gpudsp_internal_generator){ .queue = queue,
                                          .kernel = kernel,
                                          .first_noise_index = gd_random_bits(seed),
                                          .next.type = (int)type };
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
    if (!(noise_power >= 0.0 && is_finite(g, noise_power)))
        return GD_REFUSE(
            "signal_source: noise_power is %g; use a finite value, 0 or more",
            noise_power);
    for (size_t i = 0; i < n_tones; i++)
        if (!is_finite(g, amplitudes[i]))
            return GD_REFUSE("signal_source: amplitudes[%zu] is %g; use a finite value",
                             i,
                             amplitudes[i]);

    for (size_t i = 0; i < n_tones; i++) {
        gd_tone* tone = &g->next.tones[i];
        tone->phase = i < g->next.n_tones ? tone->phase : 0;
        tone->step = gd_fixed_turns(cycles_per_sample[i]);
        tone->amplitude = level_of(g, amplitudes[i]);
    }
    g->next.n_tones = (unsigned)n_tones;
    g->next.noise_power = level_of(g, noise_power);
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_generator_process(gpudsp_internal_generator* g,
                                                void* out,
                                                uint32_t n,
                                                uint64_t* clipped)
{
    gd_generator_arguments* a = &g->next;
    a->out = gd_job_address(g->queue, out);
    a->n = n;
    a->clipped = gd_job_address(g->queue, clipped);
    GD_TRY(gd_launch_or_run(g->queue,
                            &g->kernel,
                            GD_DIVIDE_UP((size_t)n, gd_generator_threads),
                            GD_PICK(in_double(g), gd_generate),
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
