/* The lag correlator on the CPU, by the sum of stretch.cuh. */
#include "base/error.h"
#include "dsp/fft/library.h"
#include "ops/lag/paths.h"

#include <math.h>
#include <string.h>
#include <volk/volk.h>

struct gd_lag_cpu {
    gpudsp_queue* queue;
    gd_lag_shape shape;
    gd_cpu_fft fft;
    lv_32fc_t* reference;
};

typedef struct {
    gd_lag_cpu* cpu;
    gd_lag_arguments call;
    size_t n_stretches;
} job;

/* Leaves the masked and whitened spectrum in the FFT's output. */
static void
transform(const gd_lag_cpu* cpu, const gd_lag_arguments* a, const void* samples)
{
    const int size = cpu->shape.size;
    const size_t n = (size_t)a->n_real;
    float* in = cpu->fft.in;
    gd_samples_to_real(cpu->shape.type, samples, 1, n, in);
    for (size_t i = n; gd_sample_floats(cpu->shape.type) == 1 && i-- > 0;) {
        in[2 * i] = in[i];
        in[2 * i + 1] = 0.0f;
    }
    memset(in + 2 * n, 0, 8 * ((size_t)size - n));
    gd_cpu_fft_forward(&cpu->fft);
    for (int k = 0; k < size; k++) {
        float* v = cpu->fft.out + 2 * k;
        const int place = 2 * k < size ? k : k - size;
        const float power = v[0] * v[0] + v[1] * v[1];
        if (place < a->band_low || place > a->band_high) {
            v[0] = v[1] = 0.0f;
        } else if (a->whiten) {
            const float scale = power == 0.0f ? 0.0f : 1.0f / sqrtf(power);
            v[0] *= scale;
            v[1] *= scale;
        }
    }
}

static void correlate(const void* arguments)
{
    const job* j = arguments;
    const gd_lag_cpu* cpu = j->cpu;
    const gd_lag_shape* shape = &cpu->shape;
    const size_t bytes =
        (size_t)shape->length * gpudsp_internal_sample_bytes(shape->type);
    const float scale = 1.0f / (float)shape->size;
    float* out = j->call.out;
    for (size_t s = 0; s < j->n_stretches; s++) {
        transform(cpu, &j->call, (const char*)j->call.in[0] + s * bytes);
        memcpy(cpu->reference, cpu->fft.out, 8 * (size_t)shape->size);
        for (int i = 1; i < shape->inputs; i++) {
            transform(cpu, &j->call, (const char*)j->call.in[i] + s * bytes);
            volk_32fc_x2_multiply_conjugate_32fc((lv_32fc_t*)cpu->fft.in,
                                                 cpu->reference,
                                                 (const lv_32fc_t*)cpu->fft.out,
                                                 (unsigned)shape->size);
            gd_cpu_fft_forward(&cpu->fft);
            for (int lag = -shape->max_lag; lag <= shape->max_lag; lag++) {
                const float* v = cpu->fft.out + 2 * (lag < 0 ? lag + shape->size : lag);
                *out++ = scale * v[0];
                *out++ = -scale * v[1];
            }
        }
    }
}

gpudsp_status gd_lag_cpu_run(gd_lag_cpu* cpu, gd_lag_arguments* a, size_t n_stretches)
{
    a->out = gd_job_address(cpu->queue, a->out);
    for (int i = 0; i < cpu->shape.inputs; i++)
        a->in[i] = gd_job_address(cpu->queue, a->in[i]);
    const job j = { cpu, *a, n_stretches };
    return cpu->queue->backend->run(cpu->queue, correlate, &j, sizeof j);
}

gpudsp_status
gd_lag_cpu_create(gd_pool* pool, const gd_lag_shape* shape, gd_lag_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    **made = (gd_lag_cpu){ .queue = pool->queue, .shape = *shape };
    GD_POOL_NEW(pool, (*made)->reference, (size_t)shape->size);
    return gd_cpu_fft_create(pool, shape->size, 1, false, &(*made)->fft);
}
