/* Welch's method on the CPU: a transform for each segment, and sums in double. */
#include "base/error.h"
#include "base/vectors.h"
#include "dsp/fft/library.h"
#include "dsp/segment.h"
#include "ops/welch/cpu_steps.h"
#include "ops/welch/paths.h"

#include <math.h>
#include <string.h>

struct gd_welch_cpu {
    gpudsp_queue* queue;
    gd_welch_shape shape;
    gd_welch_weights weights;
    size_t parts;    /* of a sample */
    size_t fft_bins; /* for real input, half of them */
    gd_cpu_fft fft[2];
    double* state; /* [stream][value, then an exponential average's weight][bin] */
    gd_reals gamma_shapes;
    gd_real* rows;    /* median: [stream][segment][value][bin] */
    gd_real* columns; /* median: scratch */
};

static size_t row_values(const gd_welch_cpu* cpu)
{
    return (size_t)gd_welch_values(&cpu->shape) * cpu->fft_bins;
}

static size_t state_doubles(const gd_welch_cpu* cpu)
{
    const bool has_weights = cpu->shape.mode == GPUDSP_AVERAGE_EXPONENTIAL;
    return row_values(cpu) + (has_weights ? cpu->fft_bins : 0);
}

/* The two parts of conj(a) b. */
static inline gd_real along(const gd_real* a, const gd_real* b)
{
    return a[0] * b[0] + a[1] * b[1];
}

static inline gd_real across(const gd_real* a, const gd_real* b)
{
    return a[0] * b[1] - a[1] * b[0];
}

static inline gd_real power(const gd_real* bin) { return along(bin, bin); }

GD_WIDEST_VECTORS static void accumulate(const gd_welch_cpu* cpu, double* sums)
{
    const gd_welch_shape* shape = &cpu->shape;
    const size_t n = cpu->fft_bins;
    const gd_real *x = cpu->fft[0].out, *y = cpu->fft[1].out;
    const double decay = cpu->weights.decay;
    if (shape->mode == GPUDSP_AVERAGE_MAX) {
        for (size_t k = 0; k < n; k++)
            sums[k] = power(x + 2 * k) > sums[k] ? power(x + 2 * k) : sums[k];
    } else if (shape->result == GPUDSP_WELCH_POWER) {
        for (size_t k = 0; k < n; k++)
            sums[k] = sums[k] * decay + power(x + 2 * k);
    } else {
        for (size_t k = 0; k < n; k++) {
            sums[k] = sums[k] * decay + along(x + 2 * k, y + 2 * k);
            sums[n + k] = sums[n + k] * decay + across(x + 2 * k, y + 2 * k);
        }
    }
    if (shape->mode == GPUDSP_AVERAGE_KURTOSIS)
        for (size_t k = 0; k < n; k++)
            sums[n + k] += (double)power(x + 2 * k) * power(x + 2 * k);
    if (shape->result == GPUDSP_WELCH_COHERENCE) {
        for (size_t k = 0; k < n; k++) {
            sums[2 * n + k] = sums[2 * n + k] * decay + power(x + 2 * k);
            sums[3 * n + k] = sums[3 * n + k] * decay + power(y + 2 * k);
        }
    }
    for (size_t k = row_values(cpu), end = state_doubles(cpu); k < end; k++)
        sums[k] = sums[k] * decay + 1.0;
}

GD_WIDEST_VECTORS static void keep_products(const gd_welch_cpu* cpu, gd_real* row)
{
    const size_t n = cpu->fft_bins;
    const bool is_cross = cpu->shape.result == GPUDSP_WELCH_CROSS;
    const gd_real *x = cpu->fft[0].out, *y = cpu->fft[is_cross].out;
    for (size_t k = 0; k < n; k++)
        row[k] = along(x + 2 * k, y + 2 * k);
    if (is_cross)
        for (size_t k = 0; k < n; k++)
            row[n + k] = across(x + 2 * k, y + 2 * k);
}

static double in_db(double level)
{
    const double least = sizeof(gd_real) == sizeof(float) ? -300.0 : -3000.0;
    const double db = 10.0 * log10(level);
    return db < least ? least : db;
}

static void write_spectrum(const gd_welch_cpu* cpu,
                           const gd_welch_call* call,
                           const double* sums,
                           double segments,
                           void* spectrum)
{
    const gd_welch_shape* shape = &cpu->shape;
    const size_t n = cpu->fft_bins, nfft = (size_t)shape->nfft;
    const double gain = call->scale / (shape->mode == GPUDSP_AVERAGE_MEAN ? segments : 1);
    const gd_reals out = { spectrum, gd_welch_gives_doubles(shape) };
    const gd_real* gamma_shapes = cpu->gamma_shapes.data;
    for (size_t k = 0, at = shape->shift ? nfft / 2 : 0; k < (size_t)shape->bins;
         k++, at = at + 1 < nfft ? at + 1 : 0) {
        const bool mirrored = k >= n;
        const size_t own = mirrored ? nfft - k : k;
        const double* v = sums + own;
        double scale = shape->one_sided && k > 0 && 2 * k != nfft ? 2 * gain : gain;
        if (shape->mode == GPUDSP_AVERAGE_EXPONENTIAL)
            scale /= v[row_values(cpu)];
        if (shape->result == GPUDSP_WELCH_CROSS) {
            gd_set_real(out, 2 * at, v[0] * scale);
            gd_set_real(out, 2 * at + 1, v[n] * (mirrored ? -scale : scale));
        } else if (shape->result == GPUDSP_WELCH_COHERENCE) {
            const double xx = v[2 * n], yy = v[3 * n];
            gd_set_real(out, at, (v[0] / xx) * (v[0] / yy) + (v[n] / xx) * (v[n] / yy));
        } else if (shape->mode == GPUDSP_AVERAGE_KURTOSIS) {
            const double m = call->independent,
                         d = gamma_shapes ? gamma_shapes[own] : 1.0;
            const double spread = segments * (v[n] / v[0] / v[0]) - 1;
            gd_set_real(out, at, (m * d + 1) / (m - 1) * spread);
        } else {
            gd_set_real(out, at, shape->db ? in_db(v[0] * scale) : v[0] * scale);
        }
    }
}

/* After a spectrum, the sums start again from 0. Max hold and the exponential average
 * carry on, unless a bin has become infinite or NaN. */
static void start_again(const gd_welch_cpu* cpu, double* sums)
{
    if (!gd_welch_holds(&cpu->shape)) {
        memset(sums, 0, state_doubles(cpu) * sizeof(double));
        return;
    }
    for (size_t k = 0; k < cpu->fft_bins; k++)
        if (!isfinite(sums[k]))
            for (size_t i = k; i < state_doubles(cpu); i += cpu->fft_bins)
                sums[i] = 0.0;
}

static void transform(const gd_welch_cpu* cpu,
                      const gd_welch_call* call,
                      size_t stream,
                      int64_t segment)
{
    const gd_welch_shape* shape = &cpu->shape;
    for (int i = 0; i < gd_welch_inputs(shape); i++) {
        gd_input_gather(&shape->streams,
                        i ? &call->y : &call->x,
                        stream,
                        call->first_sample + segment * shape->step,
                        shape->nperseg,
                        cpu->fft[i].in);
        gd_remove_trend(
            shape->detrend, (size_t)shape->nperseg, cpu->parts, cpu->fft[i].in);
        if (cpu->weights.window.data)
            gd_apply_window(cpu->weights.window.data,
                            gd_welch_window_parts(shape),
                            (size_t)shape->nperseg,
                            cpu->parts,
                            cpu->fft[i].in);
        else
            for (size_t j = 0; j < (size_t)shape->nperseg * cpu->parts; j++)
                cpu->fft[i].in[j] *= (gd_real)cpu->weights.boxcar_height;
        gd_cpu_fft_forward(&cpu->fft[i]);
    }
}

static void
process_stream(const gd_welch_cpu* cpu, const gd_welch_call* call, size_t stream)
{
    const gd_welch_shape* shape = &cpu->shape;
    double* sums = cpu->state + stream * state_doubles(cpu);
    gd_real* rows =
        cpu->rows ? cpu->rows + stream * (size_t)shape->averages * row_values(cpu) : NULL;
    size_t out = stream * call->out_pitch * gd_welch_spectrum_bytes(shape);
    if (!call->has_state)
        memset(sums, 0, state_doubles(cpu) * sizeof(double));
    size_t pending = (size_t)call->pending;
    for (int64_t s = 0, due = call->due;; s++, pending++) {
        if (s == due) {
            if (rows)
                gd_column_medians(rows, pending, row_values(cpu), cpu->columns, sums);
            write_spectrum(cpu, call, sums, (double)pending, (char*)call->out + out);
            start_again(cpu, sums);
            out += gd_welch_output_step(shape);
            due += shape->averages;
            pending = 0;
        }
        if (s == call->n_segments)
            return;
        transform(cpu, call, stream, s);
        if (rows)
            keep_products(cpu, rows + pending * row_values(cpu));
        else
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

gpudsp_status GD_REAL(gd_welch_cpu_process)(gd_welch_cpu* cpu, const gd_welch_call* call)
{
    job j = { cpu, *call };
    j.call.x = gd_input_for_job(cpu->queue, call->x);
    j.call.y = gd_input_for_job(cpu->queue, call->y);
    j.call.out = gd_job_address(cpu->queue, call->out);
    return cpu->queue->backend->run(cpu->queue, process, &j, sizeof j);
}

gpudsp_status GD_REAL(gd_welch_cpu_create)(gd_pool* pool,
                                           const gd_welch_shape* shape,
                                           const gd_welch_weights* weights,
                                           gd_welch_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_welch_cpu* cpu = *made;
    const size_t parts = gd_sample_floats(shape->streams.type);
    const size_t streams = (size_t)shape->streams.batch,
                 averages = (size_t)shape->averages;
    *cpu = (gd_welch_cpu){
        .queue = pool->queue,
        .shape = *shape,
        .weights = *weights,
        .parts = parts,
        .fft_bins = (size_t)(parts == 1 ? shape->nfft / 2 + 1 : shape->nfft),
    };
    /* FFTW leaves the input alone, so the padding stays 0. */
    for (int i = 0; i < gd_welch_inputs(shape); i++)
        GD_TRY(gd_cpu_fft_create(pool, shape->nfft, 1, parts == 1, &cpu->fft[i]));
    GD_POOL_NEW(pool, cpu->state, streams * state_doubles(cpu));
    if (shape->mode == GPUDSP_AVERAGE_MEDIAN) {
        GD_POOL_NEW(pool, cpu->rows, streams * averages * row_values(cpu));
        GD_POOL_NEW(pool, cpu->columns, gd_median_scratch(averages));
    }
    return GD_REAL(gd_welch_gamma_shapes)(pool, shape, weights, &cpu->gamma_shapes);
}
