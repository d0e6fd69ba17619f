/* The feed rotation's life cycle, and its CPU path. */
#include "base/checks.h"
#include "base/integers.h"
#include "base/samples.h"
#include "base/turns.h"
#include "device/kernel.h"
#include "ops/feed_rotation/arguments.h"
#include "stream/object.h"

#include <gpudsp/feed_rotation.h>

#include <complex.h>
#include <stdlib.h>

struct gpudsp_feed_rotation {
    gpudsp_queue* queue;
    gpudsp_feed_rotation_config config;
    gd_kernel rotate, matrices_f32, matrices_f64;
};

static const char what[] = "feed_rotation";

static gpudsp_status set_up(gpudsp_feed_rotation* r,
                            const gpudsp_feed_rotation_config* config)
{
    GD_TRY(gd_check_streams(config->input_type, 1, 1, GPUDSP_SEQUENTIAL));
    if (config->feed_type != GPUDSP_LINEAR_FEED &&
        config->feed_type != GPUDSP_CIRCULAR_FEED)
        return GD_REFUSE("feed_type is %d; use a gpudsp_feed_type",
                         (int)config->feed_type);
    r->config = *config;
    if (!r->queue->limits)
        return GPUDSP_OK;
    gd_program program = { .path = "ops/feed_rotation/feed_rotation.cu" };
    gd_define(&program, "INPUT_FORMAT", "format::%s", gd_sample_name(config->input_type));
    r->rotate = r->matrices_f32 = r->matrices_f64 =
        (gd_kernel){ .threads = gd_feed_threads };
    GD_TRY(gd_kernel_load(r->queue, &program, "rotate", &r->rotate));
    GD_TRY(gd_kernel_load(r->queue, &program, "matrices_f32", &r->matrices_f32));
    return gd_kernel_load(r->queue, &program, "matrices_f64", &r->matrices_f64);
}

gpudsp_status gpudsp_feed_rotation_create(gpudsp_queue* queue,
                                          const gpudsp_feed_rotation_config* config,
                                          gpudsp_feed_rotation** made)
{
    gpudsp_feed_rotation* r;
    GD_CREATE(what, r, queue, made, set_up(r, config), gpudsp_feed_rotation_destroy);
}

void gpudsp_feed_rotation_destroy(gpudsp_feed_rotation* r) { free(r); }

/* Each stretch starts from an exact angle, and steps from there in double. */
static void rotate_on_cpu(const void* arguments)
{
    enum { stretch = 512 };
    const gd_feed_arguments* a = arguments;
    const gpudsp_sample_type type = (gpudsp_sample_type)a->input_type;
    const size_t floats = gd_sample_floats(type),
                 bytes = gpudsp_internal_sample_bytes(type);
    const double complex step = cexp(I * gd_radians(a->turn_step));
    for (size_t first = 0; first < a->n; first += stretch) {
        const size_t count = GD_MIN(a->n - first, (size_t)stretch);
        float in[2][2 * stretch];
        for (int i = 0; i < 2; i++)
            gd_samples_to_float(
                type, (const char*)a->in[i] + first * bytes, 1, count, in[i]);
        double complex turn = cexp(I * gd_radians(a->turn + first * a->turn_step));
        for (size_t n = 0; n < count; n++, turn *= step) {
            const float cosine = (float)creal(turn), sine = (float)cimag(turn);
            const float complex x = in[0][n * floats] +
                                    I * (floats == 2 ? in[0][2 * n + 1] : 0.0f),
                                y = in[1][n * floats] +
                                    I * (floats == 2 ? in[1][2 * n + 1] : 0.0f);
            ((float complex*)a->out[0])[first + n] =
                a->is_circular ? x * (cosine - I * sine) : cosine * x + sine * y;
            ((float complex*)a->out[1])[first + n] =
                a->is_circular ? y * (cosine + I * sine) : cosine * y - sine * x;
        }
    }
}

static void matrices_on_cpu(const gd_feed_arguments* a, bool in_double)
{
    for (size_t n = 0; n < a->n; n++) {
        const double angle =
            in_double ? ((const double*)a->in[0])[n] : ((const float*)a->in[0])[n];
        const double c = cos(angle), s = sin(angle);
        const double parts[2][8] = { { c, 0, s, 0, -s, 0, c, 0 },
                                     { c, -s, 0, 0, 0, 0, c, s } };
        for (size_t i = 0; i < 8; i++) {
            if (in_double)
                ((double*)a->out[0])[8 * n + i] = parts[a->is_circular][i];
            else
                ((float*)a->out[0])[8 * n + i] = (float)parts[a->is_circular][i];
        }
    }
}

static void matrices_f32_on_cpu(const void* arguments)
{
    matrices_on_cpu(arguments, false);
}
static void matrices_f64_on_cpu(const void* arguments)
{
    matrices_on_cpu(arguments, true);
}

static gd_feed_arguments arguments_of(const gpudsp_feed_rotation* r, size_t n)
{
    return (gd_feed_arguments){ .n = n,
                                .is_circular =
                                    r->config.feed_type == GPUDSP_CIRCULAR_FEED,
                                .input_type = (int)r->config.input_type };
}

/* A pair is read before it is written, so an output may be exactly a complex input. */
static gpudsp_status check_apart(const gpudsp_feed_rotation* r,
                                 const void* const* in,
                                 size_t n,
                                 void* const* out)
{
    const gpudsp_sample_type type = r->config.input_type;
    const size_t in_bytes = n * gpudsp_internal_sample_bytes(type),
                 out_bytes = n * 2 * sizeof(float);
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            if (type != GPUDSP_CF32 || in[i] != out[j])
                GD_TRY(gd_check_apart(in[i], in_bytes, out[j], out_bytes));
    return gd_check_apart(out[0], out_bytes, out[1], out_bytes) == GPUDSP_OK
               ? GPUDSP_OK
               : GD_REFUSE("the two outputs overlap; give each memory of its own");
}

gpudsp_status gpudsp_feed_rotation_process(gpudsp_feed_rotation* r,
                                           const void* const* in,
                                           size_t n,
                                           double angle_rad,
                                           double step_rad,
                                           void* const* out)
{
    GD_TRY(gd_check_object(what, r));
    if (!in || !out)
        return GD_REFUSE("%s: %s is NULL", what, in ? "out" : "in");
    if (!isfinite(angle_rad) || !isfinite(step_rad))
        return GD_REFUSE("%s: the angle is %g, in steps of %g; use finite radians",
                         what,
                         angle_rad,
                         step_rad);
    gd_feed_arguments a = arguments_of(r, n);
    a.turn = gd_fixed_turns(angle_rad / (2.0 * M_PI));
    a.turn_step = gd_fixed_turns(step_rad / (2.0 * M_PI));
    for (int i = 0; i < 2; i++) {
        GD_TRY(gd_blame(
            what,
            gd_check_samples(r->queue, "an input", in[i], n, r->config.input_type)));
        GD_TRY(gd_blame(what,
                        gd_check_samples(r->queue, "an output", out[i], n, GPUDSP_CF32)));
        a.in[i] = gd_job_address(r->queue, in[i]);
        a.out[i] = gd_job_address(r->queue, out[i]);
    }
    GD_TRY(gd_blame(what, check_apart(r, in, n, out)));
    const size_t blocks = GD_DIVIDE_UP(n, (size_t)gd_feed_threads * gd_feed_own_samples);
    return gd_blame(
        what,
        gd_launch_or_run(r->queue, &r->rotate, blocks, rotate_on_cpu, &a, sizeof a));
}

static gpudsp_status
matrices(gpudsp_feed_rotation* r, const void* angles, size_t bytes, size_t n, void* out)
{
    GD_TRY(gd_check_object(what, r));
    if (n > 0) {
        GD_TRY(gd_blame(what, gd_check_memory("angles_rad", angles, bytes)));
        GD_TRY(gd_blame(
            what, gd_check_memory("out", out, r->queue->limits ? 2 * bytes : bytes)));
        GD_TRY(gd_blame(what, gd_check_apart(angles, n * bytes, out, 8 * n * bytes)));
    }
    gd_feed_arguments a = arguments_of(r, n);
    a.in[0] = gd_job_address(r->queue, angles);
    a.out[0] = gd_job_address(r->queue, out);
    const bool in_double = bytes == sizeof(double);
    return gd_blame(
        what,
        gd_launch_or_run(r->queue,
                         in_double ? &r->matrices_f64 : &r->matrices_f32,
                         GD_DIVIDE_UP(n, gd_feed_threads / 4),
                         in_double ? matrices_f64_on_cpu : matrices_f32_on_cpu,
                         &a,
                         sizeof a));
}

gpudsp_status gpudsp_feed_rotation_matrices_f32(gpudsp_feed_rotation* r,
                                                const float* angles_rad,
                                                size_t n,
                                                void* out)
{
    return matrices(r, angles_rad, sizeof *angles_rad, n, out);
}

gpudsp_status gpudsp_feed_rotation_matrices_f64(gpudsp_feed_rotation* r,
                                                const double* angles_rad,
                                                size_t n,
                                                void* out)
{
    return matrices(r, angles_rad, sizeof *angles_rad, n, out);
}
