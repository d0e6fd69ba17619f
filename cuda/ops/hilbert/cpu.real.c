/* The steps of hilbert.cu around FFTW, a row at a time. */
#include "ops/hilbert/cpu.h"

#include "base/integers.h"
#include "dsp/fft/library.h"

#include <math.h>
#include <string.h>

enum { fine_count = 256 };

typedef struct {
    double cosine, sine;
} angle;

struct gd_hilbert_cpu {
    gpudsp_queue* queue;
    gd_cpu_fft fft;
    angle fine[fine_count], *coarse; /* pi k / size is the sum of one of each */
};

typedef struct {
    const gd_hilbert_cpu* cpu;
    gd_hilbert_arguments a;
} job;

static void fill_angles(angle* angles, size_t count, double step)
{
    for (size_t i = 0; i < count; i++)
        angles[i] = (angle){ cos(step * (double)i), sin(step * (double)i) };
}

gpudsp_status GD_REAL(gd_hilbert_cpu_create)(gd_pool* pool,
                                             const gd_hilbert_arguments* shape,
                                             gd_hilbert_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_hilbert_cpu* cpu = *made;
    const size_t coarse_count = shape->size / 2 / fine_count + 1;
    cpu->queue = pool->queue;
    GD_POOL_NEW(pool, cpu->coarse, coarse_count);
    fill_angles(cpu->fine, fine_count, M_PI / shape->size);
    fill_angles(cpu->coarse, coarse_count, M_PI * fine_count / shape->size);
    return gd_cpu_fft_create(pool, (int)shape->size, 1, false, &cpu->fft);
}

/* From FFTW's output to its input, conjugated and scaled. */
static void turn(const gd_hilbert_cpu* cpu, size_t size, bool is_packed)
{
    const gd_real* z = cpu->fft.out;
    gd_real* y = cpu->fft.in;
    const double scale = 1 / (double)size;
    y[0] = y[1] = 0;
    for (size_t k = 1; k <= size / 2; k++) {
        const angle a = cpu->coarse[k / fine_count], b = cpu->fine[k % fine_count];
        const gd_real c = (gd_real)(is_packed
                                        ? scale * (a.cosine * b.cosine - a.sine * b.sine)
                                        : 0),
                      s = (gd_real)(is_packed
                                        ? scale * (a.sine * b.cosine + a.cosine * b.sine)
                                        : -scale),
                      mirror_s = is_packed ? s : -s;
        const size_t at = 2 * k, mirror = 2 * (size - k);
        y[mirror] = -mirror_s * z[mirror + 1] - c * z[at];
        y[mirror + 1] = -mirror_s * z[mirror] - c * z[at + 1];
        y[at] = -s * z[at + 1] + c * z[mirror];
        y[at + 1] = -s * z[at] + c * z[mirror + 1];
    }
}

static void transform_rows(const void* arguments)
{
    const job* j = arguments;
    const gd_cpu_fft* fft = &j->cpu->fft;
    const size_t length = j->a.length, size = j->a.size,
                 given = GD_MIN(j->a.n_in, length);
    const bool is_packed = size < length;
    const size_t step = is_packed ? 1 : 2;
    for (size_t row = 0; row < j->a.rows; row++) {
        const gd_real* x = (const gd_real*)j->a.x + row * j->a.n_in;
        gd_real* out = (gd_real*)j->a.out + 2 * row * length;
        const size_t filled = is_packed ? given : 0;
        memset(fft->in + filled, 0, (2 * size - filled) * sizeof(gd_real));
        for (size_t n = 0; n < given; n++)
            fft->in[n * step] = x[n];
        gd_cpu_fft_forward(fft);
        turn(j->cpu, size, is_packed);
        gd_cpu_fft_forward(fft);
        for (size_t n = 0; n < length; n++) {
            out[2 * n] = n < given ? x[n] : 0;
            out[2 * n + 1] = is_packed && n % 2 ? -fft->out[n] : fft->out[n * step];
        }
    }
}

gpudsp_status GD_REAL(gd_hilbert_cpu_run)(const gd_hilbert_cpu* cpu,
                                          const gd_hilbert_arguments* a)
{
    const job j = { cpu, *a };
    return cpu->queue->backend->run(cpu->queue, transform_rows, &j, sizeof j);
}
