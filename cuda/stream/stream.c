/* The life cycle of every operation, and the checks on each of its calls. */
#include "stream/stream.h"

#include "base/checks.h"
#include "base/integers.h"
#include "base/samples.h"
#include "internal/conveyor.h"
#include "stream/config.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

/* As a call's n_out. They are counted once the input is known to be of a sane length. */
static const size_t all_that_are_due = SIZE_MAX;

gpudsp_internal_format gd_format_of(gd_streams streams, gpudsp_sample_type output_type)
{
    return (gpudsp_internal_format){ .in = { 1, streams.type, 1 },
                                     .out = { 1, output_type, 1 },
                                     .batch = (size_t)streams.batch,
                                     .interleaved = streams.interleaved };
}

gpudsp_status gd_keep_history(gd_stream* s, int samples)
{
    const gpudsp_internal_format* f = &s->format;
    for (uint32_t i = 0; i < f->in.count; i++) {
        s->history[i] = (gd_history){
            .queue = s->queue,
            .streams = { f->in.type, (int)f->batch, f->interleaved, s->in_double }
        };
        if (!s->options.keeps_no_history)
            GD_TRY(gd_history_resize(&s->history[i], samples));
    }
    return GPUDSP_OK;
}

static gpudsp_status plan_only_method(gd_stream* s, gd_program* program)
{
    snprintf(s->plan, sizeof s->plan, "direct");
    *program = (gd_program){ .path = s->operation->path };
    gd_define(program, "INPUT_FORMAT", "format::%s", gd_sample_name(s->format.in.type));
    return GPUDSP_OK;
}

static gpudsp_status write_program(gd_stream* s, gd_program* program)
{
    GD_TRY((s->operation->plan ? s->operation->plan : plan_only_method)(s, program));
    gd_define_output(program, s->format.out.type, s->in_double);
    return GPUDSP_OK;
}

static gpudsp_status load_entries(gd_stream* s, const gd_program* program)
{
    for (int i = 0; i < gd_max_kernels && s->operation->entries[i]; i++) {
        s->kernels[i].threads = s->operation->threads;
        GD_TRY(
            gd_kernel_load(s->queue, program, s->operation->entries[i], &s->kernels[i]));
    }
    return GPUDSP_OK;
}

gpudsp_status gd_launch_entry(gd_stream* s,
                              int entry,
                              size_t threads,
                              gd_job job,
                              const void* arguments,
                              size_t bytes)
{
    const size_t blocks = GD_DIVIDE_UP(threads, (size_t)s->operation->threads);
    return gd_launch_or_run(s->queue, &s->kernels[entry], blocks, job, arguments, bytes);
}

/* With no queue, it stops at the plan. After a failure, destroy what was made. */
static gpudsp_status set_up(gpudsp_queue* queue,
                            const gd_operation* operation,
                            const void* given,
                            const gpudsp_internal_options* options,
                            gd_program* program,
                            gd_stream** made)
{
    alignas(max_align_t) char config[gd_most_config_bytes];
    GD_TRY(gd_read_config(operation->name, given, config, operation->config_size));
    gd_stream* s = *made = gd_calloc(1, operation->object_size);
    if (!s)
        return GPUDSP_OUT_OF_MEMORY;
    *s = (gd_stream){
        .operation = operation, .queue = queue, .pool.queue = queue, .plan = "cpu"
    };
    if (options)
        s->options = *options;
    if (queue && !s->options.limits)
        s->options.limits = queue->limits;
    GD_TRY(operation->configure(s, config));
    s->in_double = gd_in_double(s->format.in.type, s->format.out.type);
    const bool is_for_gpu = queue ? queue->limits != NULL : s->options.limits != NULL;
    if (is_for_gpu)
        GD_TRY(write_program(s, program));
    if (!queue)
        return GPUDSP_OK;
    if (gd_sample_part(s->format.out.type) >= gd_i16)
        GD_TRY(gd_alloc_zeros(&s->pool, sizeof *s->clipped, (void**)&s->clipped));
    GD_TRY(is_for_gpu ? load_entries(s, program) : GPUDSP_OK);
    return operation->open ? operation->open(s, config, is_for_gpu ? program : NULL)
                           : GPUDSP_OK;
}

gpudsp_status gpudsp_internal_stream_create(gpudsp_queue* queue,
                                            const gd_operation* operation,
                                            const void* config,
                                            const gpudsp_internal_options* options,
                                            gd_stream** made)
{
    if (!queue || !made)
        return GD_REFUSE("%s: %s is NULL", operation->name, queue ? "made" : "queue");
    *made = NULL;
    gd_program program;
    const gpudsp_status status = gd_blame(
        operation->name, set_up(queue, operation, config, options, &program, made));
    if (status != GPUDSP_OK) {
        gpudsp_internal_stream_destroy(*made);
        *made = NULL;
        return status;
    }
    gd_pool_free(&(*made)->setup);
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_stream_preview(const gd_operation* operation,
                                             const void* config,
                                             const gpudsp_internal_options* options,
                                             bool compile,
                                             gpudsp_internal_format* format,
                                             char* text,
                                             size_t capacity)
{
    gd_stream* s = NULL;
    gd_program program;
    const gpudsp_status status = set_up(NULL, operation, config, options, &program, &s);
    if (status == GPUDSP_OK) {
        *format = s->format;
        snprintf(text, capacity, "%s", s->plan);
    }
    gpudsp_internal_stream_destroy(s);
    GD_TRY(gd_blame(operation->name, status));
    return compile ? gd_program_compile(&program, options->limits->arch) : GPUDSP_OK;
}

void gpudsp_internal_stream_destroy(gd_stream* s)
{
    if (!s)
        return;
    for (int i = 0; i < gd_max_histories; i++)
        gd_history_free(&s->history[i]);
    gd_pool_free(&s->pool);
    gd_pool_free(&s->setup);
    free(s);
}

static size_t item_bytes(const gpudsp_internal_ports* ports)
{
    return ports->width * gpudsp_internal_sample_bytes(ports->type);
}

static gpudsp_status check_inputs(const gd_stream* s, const gd_call* call)
{
    const gpudsp_internal_ports* in = &s->format.in;
    for (uint32_t i = 0; i < in->count; i++)
        GD_TRY(gd_check_samples(s->queue,
                                in->count > 1 ? "an input" : "in",
                                call->in[i],
                                call->n_in[i],
                                in->type));
    return GPUDSP_OK;
}

static gpudsp_status check_outputs(const gd_stream* s, const gd_call* call)
{
    const gpudsp_internal_ports* out = &s->format.out;
    if (call->n_out > call->capacity)
        return GD_REFUSE(
            "out_capacity is %zu; this call needs %zu", call->capacity, call->n_out);
    for (uint32_t i = 0; call->n_out > 0 && i < out->count; i++)
        GD_TRY(gd_check_samples(
            s->queue, out->count > 1 ? "an output" : "out", call->out[i], 1, out->type));
    return GPUDSP_OK;
}

static gpudsp_status check_overlaps(const gd_stream* s, const gd_call* call)
{
    const gpudsp_internal_format* f = &s->format;
    if (call->n_out == 0)
        return GPUDSP_OK;
    /* From the first stream's first output to the last stream's last. */
    const size_t pitch = f->interleaved ? call->n_out : call->capacity;
    const size_t out_bytes = ((f->batch - 1) * pitch + call->n_out) * item_bytes(&f->out);
    const bool may_coincide = s->operation->works_in_place && f->in.type == f->out.type;
    for (uint32_t j = 0; j < f->out.count; j++) {
        for (uint32_t i = 0; i < f->in.count; i++)
            if (!may_coincide || call->in[i] != call->out[j])
                GD_TRY(gd_check_apart(call->in[i],
                                      f->batch * call->n_in[i] * item_bytes(&f->in),
                                      call->out[j],
                                      out_bytes));
        for (uint32_t i = 0; i < j; i++)
            if (gd_check_apart(call->out[i], out_bytes, call->out[j], out_bytes))
                return GD_REFUSE("two outputs overlap; give each memory of its own");
    }
    return GPUDSP_OK;
}

static gpudsp_status run(gd_stream* s, gd_call* call)
{
    const gd_operation* operation = s->operation;
    if (s->is_broken)
        return GD_FAIL(GPUDSP_DEVICE_ERROR,
                       "an earlier call failed midway; reset the stream");
    GD_TRY(check_inputs(s, call));
    if (call->n_out == all_that_are_due)
        call->n_out = gpudsp_internal_stream_output_count(s, call->n_in);
    GD_TRY(check_outputs(s, call));
    GD_TRY(check_overlaps(s, call));
    if (operation->admit)
        GD_TRY(operation->admit(s, call));

    /* Inputs at their own paces wait on the device, so a call with none may use them. */
    const bool may_have_work = operation->has_own_paces && !call->flushes;
    if (call->n_in[0] == 0 && call->n_out == 0 && !may_have_work)
        return GPUDSP_OK;

    int histories = 0;
    for (; histories < gd_max_histories && s->history[histories].queue; histories++) {
        const gd_history* h = &s->history[histories];
        const size_t n_in = call->n_in[histories];
        const int left =
            operation->history_left ? operation->history_left(s, n_in) : h->pitch;
        call->joined[histories] = gd_history_join(h, call->in[histories], n_in, left);
    }
    call->clipped = gd_job_address(s->queue, s->clipped);
    s->is_broken = !operation->may_be_retried;
    GD_TRY(operation->process(s, call));
    s->is_broken = false;
    for (int i = 0; i < histories; i++)
        gd_history_advance(&s->history[i], &call->joined[i]);
    return GPUDSP_OK;
}

gpudsp_status gd_run(gd_stream* s, gd_call* call)
{
    static const void* const no_inputs[gd_max_ports];
    static const size_t no_counts[gd_max_ports];
    if (call->flushes) {
        call->in = no_inputs;
        call->n_in = no_counts;
    }
    return gd_blame(s->operation->name, run(s, call));
}

size_t gpudsp_internal_stream_output_count(const gd_stream* s, const size_t* n_in)
{
    return s->operation->output_count ? s->operation->output_count(s, n_in) : n_in[0];
}

size_t gpudsp_internal_stream_flush_count(const gd_stream* s)
{
    return s->operation->flush_count ? s->operation->flush_count(s) : 0;
}

gpudsp_status gpudsp_internal_stream_process(gd_stream* s,
                                             const void* const* in,
                                             const size_t* n_in,
                                             void* const* out,
                                             size_t out_capacity,
                                             size_t* n_out)
{
    *n_out = 0;
    const char* missing = !in ? "in" : !n_in ? "n_in" : !out ? "out" : NULL;
    if (missing)
        return GD_REFUSE("%s: %s is NULL", s->operation->name, missing);
    gd_call call = { .in = in,
                     .n_in = n_in,
                     .out = out,
                     .capacity = out_capacity,
                     .n_out = all_that_are_due };
    GD_TRY(gd_run(s, &call));
    *n_out = call.n_out;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_stream_flush(gd_stream* s,
                                           void* const* out,
                                           size_t out_capacity,
                                           size_t* n_out)
{
    *n_out = 0;
    gd_call call = { .out = out,
                     .capacity = out_capacity,
                     .n_out = gpudsp_internal_stream_flush_count(s),
                     .flushes = true };
    GD_TRY(gd_run(s, &call));
    *n_out = call.n_out;
    return gpudsp_internal_stream_reset(s);
}

gpudsp_status gpudsp_internal_stream_reset(gd_stream* s)
{
    for (int i = 0; i < gd_max_histories; i++)
        s->history[i].count = 0;
    s->is_broken = false;
    if (s->operation->reset)
        s->operation->reset(s);
    return GPUDSP_OK;
}

void gpudsp_internal_stream_abandon(gd_stream* s) { s->is_broken = true; }

static gpudsp_status take_over(gd_stream* s, const gd_stream* previous)
{
    if (!s->operation->take_over)
        return GD_REFUSE("this operation cannot take over a stream");
    if (!previous || previous == s || previous->operation != s->operation)
        return GD_REFUSE("take_over needs two objects");
    if (s->queue != previous->queue || s->format.batch != previous->format.batch ||
        s->format.in.type != previous->format.in.type)
        return GD_REFUSE("take_over needs the same queue, batch and input_type");
    if (s->in_double != previous->in_double)
        return GD_REFUSE("take_over needs both objects in float, or both in double");
    GD_TRY(s->operation->take_over(s, previous));
    s->is_broken = previous->is_broken;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_stream_take_over(gd_stream* s, const gd_stream* previous)
{
    return gd_blame(s->operation->name, take_over(s, previous));
}

const gpudsp_internal_format* gpudsp_internal_stream_format(const gd_stream* s)
{
    return &s->format;
}

const char* gpudsp_internal_stream_plan(const gd_stream* s) { return s->plan; }

gpudsp_status gpudsp_internal_stream_clipped_count(gd_stream* s, uint64_t* count)
{
    const char* name = s->operation->name;
    if (!count)
        return GD_REFUSE("%s: count is NULL", name);
    *count = 0;
    if (!s->clipped)
        return GPUDSP_OK;
    GD_TRY(gd_blame(name,
                    gpudsp_queue_download(s->queue, count, s->clipped, sizeof *count)));
    return gd_blame(name, gpudsp_queue_wait(s->queue));
}

void gpudsp_internal_stream_count_clipped_in(gd_stream* s, uint64_t* count)
{
    if (s->clipped)
        s->clipped = (unsigned long long*)count;
}

const void* gd_taps_in(const gd_stream* s, bool in_double, size_t* n_taps)
{
    *n_taps = s->n_taps;
    return s->in_double == in_double ? s->taps.data : NULL;
}

gpudsp_status gd_check_object(const char* name, const void* object)
{
    return object ? GPUDSP_OK : GD_REFUSE("%s: the object is NULL", name);
}

gpudsp_status gd_begin_call(const char* name, const void* object, size_t* n_out)
{
    GD_TRY(gd_check_object(name, object));
    if (!n_out)
        return GD_REFUSE("%s: n_out is NULL", name);
    *n_out = 0;
    return GPUDSP_OK;
}

static const size_t* for_each_input(const gd_stream* s, size_t n_in, size_t* counts)
{
    for (uint32_t i = 0; i < s->format.in.count; i++)
        counts[i] = n_in;
    return counts;
}

size_t gd_output_count(const gd_stream* s, size_t n_in)
{
    size_t counts[gd_max_ports] = { 0 };
    return gpudsp_internal_stream_output_count(s, for_each_input(s, n_in, counts));
}

gpudsp_status gd_process(const char* name,
                         gd_stream* s,
                         const void* const* in,
                         size_t n_in,
                         void* const* out,
                         size_t out_capacity,
                         size_t* n_out)
{
    GD_TRY(gd_begin_call(name, s, n_out));
    size_t counts[gd_max_ports] = { 0 };
    return gpudsp_internal_stream_process(
        s, in, for_each_input(s, n_in, counts), out, out_capacity, n_out);
}
