/* The recursive filter as a stream: its state, and the passes that a call makes. */
#include "base/checks.h"
#include "base/samples.h"
#include "ops/iir/paths.h"
#include "stream/stream.h"

#include <stdio.h>

struct gpudsp_iir {
    gd_stream stream;
    gd_cascade cascade;
    gd_iir_plan plan;
    gd_iir_scanner* scanner; /* for that plan */
    gd_kernel serial;
    const void *sections, *settled;

    void *state, *next_state; /* a call reads one, and writes the other */
    bool has_begun;           /* until then, the stream is at rest */
    int64_t skipped;          /* samples before the next that gives an output */
};

/* The details of a call of filter_both_ways. */
typedef struct {
    size_t pad;
    void* between;
} both_ways;

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gd_cascade* c = &((gpudsp_iir*)s)->cascade;
    GD_TRY(gd_cascade_make(config, c));
    if (!s->options.keeps_no_history)
        GD_TRY(
            gd_check_kept("batch", (size_t)c->streams.batch, 2 * (size_t)c->n_sections));
    s->format = gd_format_of(c->streams, c->output_type);
    return GPUDSP_OK;
}

static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_iir* f = (gpudsp_iir*)s;
    GD_TRY(gd_iir_choose_plan(&f->cascade, s->options.method, &f->plan, program));
    snprintf(s->plan,
             sizeof s->plan,
             "%s: %d threads",
             f->plan.is_scan ? "scan" : "serial",
             f->plan.threads);
    return GPUDSP_OK;
}

static gpudsp_status
open_path(gd_stream* s, const void* config, const gd_program* program)
{
    gpudsp_iir* f = (gpudsp_iir*)s;
    const gd_cascade* c = &f->cascade;
    const size_t n = (size_t)c->n_sections;
    const bool in_double = s->in_double || !f->plan.is_scan;
    gd_cascade_form form;
    (f->plan.is_scan ? gd_delta_form : gd_direct_form)(c, &form);
    GD_TRY(gd_upload_rounded(s, c, form.settled, 2 * n, in_double, &f->settled));
    if (!s->options.keeps_no_history) {
        const gpudsp_sample_type type = gd_working_type(c->is_complex, in_double);
        const size_t bytes = s->format.batch * 2 * n * gpudsp_internal_sample_bytes(type);
        GD_TRY(gd_alloc(&s->pool, bytes, &f->state));
        GD_TRY(gd_alloc(&s->pool, bytes, &f->next_state));
    }
    if (f->plan.is_scan)
        return gd_iir_scanner_create(s, c, &form, &f->plan, program, &f->scanner);
    GD_TRY(gd_upload_rounded(
        s, c, form.sections, n * gd_iir_section_terms, true, &f->sections));
    f->serial.threads = f->plan.threads;
    return program ? gd_kernel_load(s->queue, program, "filter", &f->serial) : GPUDSP_OK;
}

static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    const gpudsp_iir* f = (const gpudsp_iir*)s;
    const size_t skipped = (size_t)f->skipped;
    return n_in[0] > skipped ? (n_in[0] - skipped - 1) / (size_t)f->cascade.decimation + 1
                             : 0;
}

static gpudsp_status run_pass(gpudsp_iir* f, gd_iir_pass pass)
{
    gpudsp_queue* queue = f->stream.queue;
    pass.n_streams = f->cascade.streams.batch;
    pass.is_interleaved = f->cascade.streams.interleaved;
    pass.n_sections = f->cascade.n_sections;
    pass.sections = f->sections;
    pass.settled = f->settled;
    if (f->scanner)
        return gd_iir_scanner_run(f->scanner, &pass);
    if (queue->limits)
        return gd_launch_threads(queue, &f->serial, (size_t)pass.n_streams, &pass);
    return gd_iir_cpu_run(queue, &f->cascade, pass);
}

static gpudsp_status admit(const gd_stream* s, const gd_call* call)
{
    const both_ways* details = call->details;
    if (!details)
        return GPUDSP_OK;
    const gd_cascade* c = &((const gpudsp_iir*)s)->cascade;
    const size_t n_in = call->n_in[0], batch = s->format.batch;
    if (details->pad >= n_in)
        return GD_REFUSE(
            "n_in is %zu; use more than pad, which is %zu", n_in, details->pad);
    if (!gd_cascade_settles(c))
        return GD_REFUSE(
            "a pole is at 1, so the filter has no steady state to start from; "
            "filter only forwards");
    GD_TRY(gd_check_samples(s->queue, "between", details->between, 1, c->working_type));
    const size_t bytes =
        batch * (n_in + details->pad) * gpudsp_internal_sample_bytes(c->working_type);
    const size_t in_bytes = batch * n_in * gpudsp_internal_sample_bytes(c->streams.type);
    const size_t out_bytes =
        batch * call->n_out * gpudsp_internal_sample_bytes(c->output_type);
    if (gd_check_apart(call->in[0], in_bytes, details->between, bytes) ||
        gd_check_apart(details->between, bytes, call->out[0], out_bytes))
        return GD_REFUSE("between overlaps in or out; give it memory of its own");
    return GPUDSP_OK;
}

/* The backward pass ends at the signal's start, so it needs nothing of the first pad. */
static gpudsp_status
filter_both_ways(gpudsp_iir* f, const gd_call* call, const both_ways* details)
{
    const long long n_in = (long long)call->n_in[0], n_out = (long long)call->n_out;
    const long long pad = (long long)details->pad, kept = n_in + pad;
    const int decimation = f->cascade.decimation;
    GD_TRY(run_pass(f,
                    (gd_iir_pass){ .in = call->in[0],
                                   .out = details->between,
                                   .n_in = n_in,
                                   .pad = pad,
                                   .first_kept = pad,
                                   .n_out = kept,
                                   .out_pitch = kept,
                                   .decimation = 1,
                                   .writes_scratch = true,
                                   .settles = true }));
    return run_pass(f,
                    (gd_iir_pass){ .in = details->between,
                                   .out = call->out[0],
                                   .clipped = call->clipped,
                                   .n_in = kept,
                                   .first_kept = kept - 1 - (n_out - 1) * decimation,
                                   .n_out = n_out,
                                   .out_pitch = n_out,
                                   .decimation = decimation,
                                   .is_backward = true,
                                   .reads_scratch = true,
                                   .settles = true });
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_iir* f = (gpudsp_iir*)s;
    if (call->details)
        return filter_both_ways(f, call, call->details);
    const gd_iir_pass pass = { .in = call->in[0],
                               .out = call->out[0],
                               .clipped = call->clipped,
                               .n_in = (long long)call->n_in[0],
                               .first_kept = f->skipped,
                               .n_out = (long long)call->n_out,
                               .out_pitch = (long long)call->capacity,
                               .decimation = f->cascade.decimation,
                               .state = f->has_begun ? f->state : NULL,
                               .next_state = f->next_state };
    GD_TRY(run_pass(f, pass));
    f->next_state = f->state;
    f->state = pass.next_state;
    f->has_begun = true;
    f->skipped += pass.n_out * pass.decimation - pass.n_in;
    return GPUDSP_OK;
}

static void reset(gd_stream* s)
{
    gpudsp_iir* f = (gpudsp_iir*)s;
    f->has_begun = false;
    f->skipped = 0;
}

GD_OPERATION(iir,
             .may_be_retried = true,
             .configure = configure,
             .plan = plan,
             .open = open_path,
             .output_count = output_count,
             .admit = admit,
             .process = process,
             .reset = reset)
GD_OUTPUT_COUNT(iir)

gpudsp_status gpudsp_iir_process(gpudsp_iir* f,
                                 const void* in,
                                 size_t n_in,
                                 void* out,
                                 size_t out_capacity,
                                 size_t* n_out)
{
    return gd_process("iir", (gd_stream*)f, &in, n_in, &out, out_capacity, n_out);
}

gpudsp_status gpudsp_iir_filter_both_ways(
    gpudsp_iir* f, const void* in, size_t n_in, size_t pad, void* between, void* out)
{
    GD_TRY(gd_check_object("iir", f));
    const size_t n_out = n_in ? (n_in - 1) / (size_t)f->cascade.decimation + 1 : 0;
    gd_call call = { .in = &in,
                     .n_in = &n_in,
                     .out = &out,
                     .capacity = n_out,
                     .n_out = n_out,
                     .details = &(both_ways){ pad, between } };
    return gd_run(&f->stream, &call);
}
