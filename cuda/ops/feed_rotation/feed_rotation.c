/* Feed rotation as a stream. */
#include "base/checks.h"
#include "base/integers.h"
#include "base/samples.h"
#include "base/turns.h"
#include "ops/feed_rotation/arguments.h"
#include "stream/stream.h"

#include <gpudsp/feed_rotation.h>

void gd_feed_rotate_on_cpu(const void* arguments);
GD_IN_DOUBLE_TOO(gd_feed_rotate_on_cpu);

struct gpudsp_feed_rotation {
    gd_stream stream;
    gd_feed_arguments next;
    unsigned long long first_turn;
};

static const char what[] = "feed_rotation";

static gpudsp_status configure(gd_stream* s, const void* given)
{
    const gpudsp_feed_rotation_config* c = given;
    GD_TRY(gd_check_streams(c->input_type, 1, 1, GPUDSP_SEQUENTIAL));
    if (c->feed_type != GPUDSP_LINEAR_FEED && c->feed_type != GPUDSP_CIRCULAR_FEED)
        return GD_REFUSE("feed_type is %d; use a gpudsp_feed_type", (int)c->feed_type);
    gpudsp_sample_type output_type;
    GD_TRY(gd_output_type_of(c->input_type, c->output_type, true, &output_type));
    ((gpudsp_feed_rotation*)s)->next =
        (gd_feed_arguments){ .is_circular = c->feed_type == GPUDSP_CIRCULAR_FEED,
                             .input_type = c->input_type,
                             .output_type = output_type };
    s->format = (gpudsp_internal_format){ { 2, c->input_type, 1 },
                                          { 2, output_type, 1 },
                                          .batch = 1 };
    return GPUDSP_OK;
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_feed_rotation* r = (gpudsp_feed_rotation*)s;
    gd_feed_arguments a = r->next;
    a.n = call->n_out;
    a.clipped = call->clipped;
    for (int i = 0; i < 2; i++) {
        a.in[i] = gd_job_address(s->queue, call->in[i]);
        a.out[i] = gd_job_address(s->queue, call->out[i]);
    }
    const size_t threads = GD_DIVIDE_UP(a.n, gd_feed_own_samples);
    const gd_job on_cpu = GD_PICK(s->in_double, gd_feed_rotate_on_cpu);
    GD_TRY(gd_launch_entry(s, 0, threads, on_cpu, &a, sizeof a));
    r->next.turn += a.n * a.turn_step;
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    ((gpudsp_feed_rotation*)s)->next.turn = ((gpudsp_feed_rotation*)s)->first_turn;
}

GD_OPERATION(feed_rotation,
             .may_be_retried = true,
             .works_in_place = true,
             .configure = configure,
             .path = "ops/feed_rotation/feed_rotation.cu",
             .entries = { "rotate", "matrices" },
             .threads = gd_feed_threads,
             .process = process,
             .reset = reset)
GD_OUTPUT_COUNT(feed_rotation)

gpudsp_status
gpudsp_feed_rotation_set_angle(gpudsp_feed_rotation* r, double angle_rad, double step_rad)
{
    GD_TRY(gd_check_object(what, r));
    if (!isfinite(angle_rad) || !isfinite(step_rad))
        return GD_REFUSE("%s: the angle is %g, in steps of %g; use finite radians",
                         what,
                         angle_rad,
                         step_rad);
    r->first_turn = r->next.turn = gd_fixed_turns(angle_rad / (2.0 * M_PI));
    r->next.turn_step = gd_fixed_turns(step_rad / (2.0 * M_PI));
    return GPUDSP_OK;
}

gpudsp_status gpudsp_feed_rotation_process(gpudsp_feed_rotation* r,
                                           const void* const* in,
                                           size_t n,
                                           double angle_rad,
                                           double step_rad,
                                           void* const* out)
{
    GD_TRY(gpudsp_feed_rotation_set_angle(r, angle_rad, step_rad));
    return gd_process(what, &r->stream, in, n, out, n, &(size_t){ 0 });
}

static void matrices_on_cpu(const void* arguments)
{
    const gd_feed_arguments* a = arguments;
    for (size_t n = 0; n < a->n; n++) {
        const double angle =
            a->in_double ? ((const double*)a->in[0])[n] : ((const float*)a->in[0])[n];
        const double c = cos(angle), s = sin(angle);
        const double parts[2][8] = { { c, 0, s, 0, -s, 0, c, 0 },
                                     { c, -s, 0, 0, 0, 0, c, s } };
        for (size_t i = 0; i < 8; i++)
            if (a->in_double)
                ((double*)a->out[0])[8 * n + i] = parts[a->is_circular][i];
            else
                ((float*)a->out[0])[8 * n + i] = (float)parts[a->is_circular][i];
    }
}

static gpudsp_status
matrices(gpudsp_feed_rotation* r, const void* angles, size_t bytes, size_t n, void* out)
{
    if (!r || n == 0)
        return r ? GPUDSP_OK : GD_REFUSE("the object is NULL");
    gpudsp_queue* queue = r->stream.queue;
    GD_TRY(gd_check_memory("angles_rad", angles, bytes));
    GD_TRY(gd_check_memory("out", out, queue->limits ? 2 * bytes : bytes));
    GD_TRY(gd_check_apart(angles, n * bytes, out, 8 * n * bytes));
    const gd_feed_arguments a = { .in = { gd_job_address(queue, angles) },
                                  .out = { gd_job_address(queue, out) },
                                  .n = n,
                                  .is_circular = r->next.is_circular,
                                  .in_double = bytes == sizeof(double) };
    return gd_launch_entry(&r->stream, 1, 4 * n, matrices_on_cpu, &a, sizeof a);
}

gpudsp_status gpudsp_feed_rotation_matrices_f32(gpudsp_feed_rotation* r,
                                                const float* angles_rad,
                                                size_t n,
                                                void* out)
{
    return gd_blame(what, matrices(r, angles_rad, sizeof *angles_rad, n, out));
}

gpudsp_status gpudsp_feed_rotation_matrices_f64(gpudsp_feed_rotation* r,
                                                const double* angles_rad,
                                                size_t n,
                                                void* out)
{
    return gd_blame(what, matrices(r, angles_rad, sizeof *angles_rad, n, out));
}
