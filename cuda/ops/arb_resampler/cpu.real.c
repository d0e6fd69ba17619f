/* The CPU path: cuts a run into pieces that stay in the cache, for each stream in turn.
 */
#include "base/integers.h"
#include "ops/arb_resampler/cpu_methods.h"
#include "ops/arb_resampler/paths.h"

struct gd_arb_cpu {
    gpudsp_queue* queue;
    const gd_arb_filter* filter;
    gd_arb_two_stage* two_stage; /* one of these two */
    gd_arb_polyphase* polyphase;
    gd_real* outputs; /* of one piece */
};

typedef struct {
    const gd_arb_cpu* cpu;
    gd_arb_arguments a;
    bool continues;
} job;

gpudsp_status GD_REAL(gd_arb_cpu_create)(gd_pool* pool,
                                         const gd_arb_filter* filter,
                                         gd_reals given,
                                         gd_arb_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_arb_cpu* cpu = *made;
    *cpu = (gd_arb_cpu){ .queue = pool->queue, .filter = filter };
    GD_POOL_NEW(pool, cpu->outputs, 2 * (size_t)(gd_arb_piece_outputs + gd_arb_at_once));
    return given.data ? gd_arb_polyphase_create(pool, filter, given, &cpu->polyphase)
                      : gd_arb_two_stage_create(pool, filter, &cpu->two_stage);
}

static void
store(const job* j, size_t stream, int64_t first, int count, const gd_real* outputs)
{
    const gd_arb_filter* f = j->cpu->filter;
    const size_t stride = f->streams.interleaved ? (size_t)f->streams.batch : 1;
    const size_t place = stream * (size_t)j->a.out_pitch + (size_t)first * stride;
    char* to = (char*)j->a.out + place * gpudsp_internal_sample_bytes(f->output_type);
    gd_samples_from_real(
        f->output_type, outputs, (size_t)count, to, stride, j->a.clipped);
}

static void run_job(const void* arguments)
{
    const job* j = arguments;
    const gd_arb_cpu* cpu = j->cpu;
    const gd_arb_arguments* a = &j->a;
    gd_arb_piece piece = { .input = &a->input,
                           .step = gd_arb_joined(a->step),
                           .rate = (gd_real)a->rate };
    const gd_ticks span = (gd_ticks)gd_arb_piece_samples(cpu->filter) << 64;
    const int most = (int)GD_MIN(span / piece.step + 1, gd_arb_piece_outputs);
    for (int64_t first = 0; first < a->n_out; first += most) {
        piece.origin = gd_arb_joined(a->origin) + first * piece.step -
                       ((gd_ticks)first * a->step_excess >> 64);
        piece.n_out = (int)GD_MIN(most, a->n_out - first);
        for (piece.stream = 0; piece.stream < a->input.n_streams; piece.stream++) {
            if (cpu->polyphase)
                gd_arb_polyphase_run(cpu->polyphase, &piece, cpu->outputs);
            else if (gd_arb_decimates(a))
                gd_arb_decimate(
                    cpu->two_stage, &piece, j->continues || first > 0, cpu->outputs);
            else
                gd_arb_interpolate(cpu->two_stage, &piece, cpu->outputs);
            store(j, piece.stream, first, piece.n_out, cpu->outputs);
        }
    }
    gd_input_move_history(&cpu->filter->streams, &a->input);
}

gpudsp_status
GD_REAL(gd_arb_cpu_process)(gd_arb_cpu* cpu, gd_arb_arguments* a, bool continues)
{
    job j = { cpu, *a, continues };
    j.a.input = gd_input_for_job(cpu->queue, a->input);
    j.a.out = gd_job_address(cpu->queue, a->out);
    return cpu->queue->backend->run(cpu->queue, run_job, &j, sizeof j);
}
