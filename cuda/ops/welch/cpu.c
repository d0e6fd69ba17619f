/* Welch's method on the CPU: a transform for each segment, and sums in double. */
#include "base/error.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "ops/welch/paths.h"

#include <math.h>
#include <string.h>

struct gd_welch_cpu {
    gpudsp_queue* queue;
    gd_welch_shape shape;
    gd_welch_weights weights;
    size_t floats;   /* in a sample */
    size_t fft_bins; /* for real input, half of them */
    gd_cpu_fft fft[2];
    double* state; /* [stream][value, then the weight][bin] */
};

static size_t state_doubles(const gd_welch_cpu* cpu)
{
    return (size_t)(gd_welch_values(&cpu->shape) + 1) * cpu->fft_bins;
}

GD_WIDEST_VECTORS static void weigh(const gd_welch_cpu* cpu, float* x)
{
    const size_t n = (size_t)cpu->shape.nperseg, floats = cpu->floats;
    const float* window = cpu->weights.window;
    for (size_t part = 0; cpu->shape.detrend && part < floats; part++) {
        double sum = 0.0;
        for (size_t i = 0; i < n; i++)
            sum += x[i * floats + part];
        for (size_t i = 0; i < n; i++)
            x[i * floats + part] = (float)(x[i * floats + part] - sum / (double)n);
    }
    for (size_t i = 0; floats == 1 && i < n; i++)
        x[i] *= window[i];
    for (size_t i = 0; floats == 2 && i < n; i++) {
        x[2 * i] *= window[i];
        x[2 * i + 1] *= window[i];
    }
}

static inline float power(const float* bin) { return bin[0] * bin[0] + bin[1] * bin[1]; }

GD_WIDEST_VECTORS static void accumulate(const gd_welch_cpu* cpu, double* sums)
{
    const size_t n = cpu->fft_bins;
    const float *x = cpu->fft[0].out, *y = cpu->fft[1].out;
    const double decay = cpu->weights.decay;
    if (cpu->shape.mode == GPUDSP_AVERAGE_MAX) {
        for (size_t k = 0; k < n; k++)
            sums[k] = power(x + 2 * k) > sums[k] ? power(x + 2 * k) : sums[k];
        return;
    }
    for (size_t k = 0; cpu->shape.result == GPUDSP_WELCH_POWER && k < n; k++)
        sums[k] = sums[k] * decay + power(x + 2 * k);
    for (size_t k = 0; cpu->shape.result != GPUDSP_WELCH_POWER && k < n; k++) {
        const float *a = x + 2 * k, *b = y + 2 * k;
        sums[k] = sums[k] * decay + (a[0] * b[0] + a[1] * b[1]);
        sums[n + k] = sums[n + k] * decay + (a[0] * b[1] - a[1] * b[0]);
    }
    for (size_t k = 0; cpu->shape.result == GPUDSP_WELCH_COHERENCE && k < n; k++) {
        sums[2 * n + k] = sums[2 * n + k] * decay + power(x + 2 * k);
        sums[3 * n + k] = sums[3 * n + k] * decay + power(y + 2 * k);
    }
    double* weights = sums + (size_t)gd_welch_values(&cpu->shape) * n;
    for (size_t k = 0; k < n; k++)
        weights[k] = weights[k] * decay + 1.0;
}

static void
write_bin(const gd_welch_cpu* cpu, const double* sums, double gain, size_t k, float* out)
{
    const gd_welch_shape* shape = &cpu->shape;
    const size_t n = cpu->fft_bins, nfft = (size_t)shape->nfft;
    const bool mirrored = k >= n;
    const double* v = sums + (mirrored ? nfft - k : k);
    const double weight =
        shape->mode == GPUDSP_AVERAGE_MAX ? 1.0 : v[gd_welch_values(shape) * n];
    const double scale =
        gain / weight * (shape->one_sided && k > 0 && 2 * k != nfft ? 2 : 1);
    const size_t at = shape->shift ? (k + nfft / 2) % nfft : k;
    if (shape->result == GPUDSP_WELCH_CROSS) {
        out[2 * at] = (float)(v[0] * scale);
        out[2 * at + 1] = (float)(v[n] * (mirrored ? -scale : scale));
    } else if (shape->result == GPUDSP_WELCH_COHERENCE) {
        out[at] = (float)((v[0] * v[0] + v[n] * v[n]) / v[2 * n] / v[3 * n]);
    } else {
        const double level = v[0] * scale;
        out[at] = (float)(!shape->db      ? level
                          : level < 1e-30 ? -300.0
                                          : 10.0 * log10(level));
    }
}

/*
 * Writes a spectrum. A mean then starts again from 0. The other modes carry on, unless a
 * bin has become infinite or NaN.
 */
static void close_average(const gd_welch_cpu* cpu, double* sums, double scale, float* out)
{
    for (size_t k = 0; k < (size_t)cpu->shape.bins; k++)
        write_bin(cpu, sums, scale, k, out);
    for (size_t k = 0; k < cpu->fft_bins; k++)
        if (cpu->shape.mode == GPUDSP_AVERAGE_MEAN || !isfinite(sums[k]))
            for (size_t i = k; i < state_doubles(cpu); i += cpu->fft_bins)
                sums[i] = 0.0;
}

static void
process_stream(const gd_welch_cpu* cpu, const gd_welch_call* call, size_t stream)
{
    const gd_welch_shape* shape = &cpu->shape;
    double* sums = cpu->state + stream * state_doubles(cpu);
    size_t out = stream * call->out_pitch * gd_welch_spectrum_floats(shape);
    if (!call->has_state)
        memset(sums, 0, state_doubles(cpu) * sizeof(double));
    for (int64_t s = 0, due = call->due;; s++) {
        if (s == due) {
            close_average(cpu, sums, call->scale, call->out + out);
            out += gd_welch_output_step(shape);
            due += shape->averages;
        }
        if (s == call->n_segments)
            return;
        for (int i = 0; i < gd_welch_inputs(shape); i++) {
            gd_input_gather(&shape->streams,
                            i ? &call->y : &call->x,
                            stream,
                            call->first_sample + s * shape->step,
                            shape->nperseg,
                            cpu->fft[i].in);
            weigh(cpu, cpu->fft[i].in);
            gd_cpu_fft_forward(&cpu->fft[i]);
        }
        accumulate(cpu, sums);
    }
}

typedef struct {
    const gd_welch_cpu* cpu;
    gd_welch_call call;
} job;

static void process(const void* copy)
{
    const gd_welch_cpu* cpu = ((const job*)copy)->cpu;
    const gd_welch_call* call = &((const job*)copy)->call;
    for (size_t s = 0; s < call->x.n_streams; s++)
        process_stream(cpu, call, s);
    gd_input_move_history(&cpu->shape.streams, &call->x);
    gd_input_move_history(&cpu->shape.streams, &call->y);
}

gpudsp_status gd_welch_cpu_process(gd_welch_cpu* cpu, const gd_welch_call* call)
{
    job j = { cpu, *call };
    j.call.x = gd_input_for_job(cpu->queue, call->x);
    j.call.y = gd_input_for_job(cpu->queue, call->y);
    j.call.out = gd_job_address(cpu->queue, call->out);
    return cpu->queue->backend->run(cpu->queue, process, &j, sizeof j);
}

gpudsp_status gd_welch_cpu_create(gd_pool* pool,
                                  const gd_welch_shape* shape,
                                  const gd_welch_weights* weights,
                                  gd_welch_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_welch_cpu* cpu = *made;
    const size_t floats = gd_sample_floats(shape->streams.type);
    *cpu = (gd_welch_cpu){
        .queue = pool->queue,
        .shape = *shape,
        .weights = *weights,
        .floats = floats,
        .fft_bins = (size_t)(floats == 1 ? shape->nfft / 2 + 1 : shape->nfft),
    };
    /* FFTW leaves the input alone, so the padding stays 0. */
    for (int i = 0; i < gd_welch_inputs(shape); i++)
        GD_TRY(gd_cpu_fft_create(pool, shape->nfft, 1, floats == 1, &cpu->fft[i]));
    GD_POOL_NEW(pool, cpu->state, (size_t)shape->streams.batch * state_doubles(cpu));
    return GPUDSP_OK;
}
