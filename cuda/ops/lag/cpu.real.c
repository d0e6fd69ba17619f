/* The lag correlator on the CPU, by the sum of stretch.cuh. */
#include "base/error.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "ops/lag/paths.h"

#include <string.h>
#include <tgmath.h>

struct gd_lag_cpu {
    gpudsp_queue* queue;
    gd_lag_shape shape;
    gd_cpu_fft fft;
    gd_real* reference;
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
    gd_real* in = cpu->fft.in;
    gd_samples_to_complex(cpu->shape.type, samples, n, in);
    memset(in + 2 * n, 0, 2 * ((size_t)size - n) * sizeof *in);
    gd_cpu_fft_forward(&cpu->fft);
    for (int k = 0; k < size; k++) {
        gd_real* v = cpu->fft.out + 2 * k;
        const int place = 2 * k < size ? k : k - size;
        const gd_real power = v[0] * v[0] + v[1] * v[1];
        if (place < a->band_low || place > a->band_high) {
            v[0] = v[1] = 0;
        } else if (a->whiten) {
            const gd_real scale = power == 0 ? 0 : 1 / sqrt(power);
            v[0] *= scale;
            v[1] *= scale;
        }
    }
}

GD_WIDEST_VECTORS static void multiply_conjugate(const gd_real* restrict a,
                                                 const gd_real* restrict b,
                                                 size_t n,
                                                 gd_real* restrict out)
{
    for (size_t i = 0; i < 2 * n; i += 2) {
        out[i] = a[i] * b[i] + a[i + 1] * b[i + 1];
        out[i + 1] = a[i + 1] * b[i] - a[i] * b[i + 1];
    }
}

static void correlate(const void* arguments)
{
    const job* j = arguments;
    const gd_lag_cpu* cpu = j->cpu;
    const gd_lag_shape* shape = &cpu->shape;
    const size_t bytes =
        (size_t)shape->length * gpudsp_internal_sample_bytes(shape->type);
    const gd_real scale = 1 / (gd_real)shape->size;
    const size_t n_lags = 2 * (size_t)shape->max_lag + 1;
    char* out = j->call.out;
    for (size_t s = 0; s < j->n_stretches; s++) {
        transform(cpu, &j->call, (const char*)j->call.in[0] + s * bytes);
        memcpy(cpu->reference, cpu->fft.out, 2 * (size_t)shape->size * sizeof(gd_real));
        for (int i = 1; i < shape->inputs; i++) {
            transform(cpu, &j->call, (const char*)j->call.in[i] + s * bytes);
            multiply_conjugate(
                cpu->reference, cpu->fft.out, (size_t)shape->size, cpu->fft.in);
            gd_cpu_fft_forward(&cpu->fft);
            gd_real* lags = cpu->fft.in;
            for (int lag = -shape->max_lag; lag <= shape->max_lag; lag++) {
                const gd_real* v = cpu->fft.out + 2 * (lag < 0 ? lag + shape->size : lag);
                *lags++ = scale * v[0];
                *lags++ = -scale * v[1];
            }
            gd_samples_from_real(shape->output_type, cpu->fft.in, n_lags, out, 1, NULL);
            out += n_lags * gpudsp_internal_sample_bytes(shape->output_type);
        }
    }
}

gpudsp_status
GD_REAL(gd_lag_cpu_run)(gd_lag_cpu* cpu, gd_lag_arguments* a, size_t n_stretches)
{
    a->out = gd_job_address(cpu->queue, a->out);
    for (int i = 0; i < cpu->shape.inputs; i++)
        a->in[i] = gd_job_address(cpu->queue, a->in[i]);
    const job j = { cpu, *a, n_stretches };
    return cpu->queue->backend->run(cpu->queue, correlate, &j, sizeof j);
}

gpudsp_status
GD_REAL(gd_lag_cpu_create)(gd_pool* pool, const gd_lag_shape* shape, gd_lag_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    **made = (gd_lag_cpu){ .queue = pool->queue, .shape = *shape };
    GD_POOL_NEW(pool, (*made)->reference, 2 * (size_t)shape->size);
    return gd_cpu_fft_create(pool, shape->size, 1, false, &(*made)->fft);
}
