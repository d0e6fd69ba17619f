/* Chooses the filter's kernels, and cuts a pass of the scan into runs and tiles. */
#include "base/error.h"
#include "base/integers.h"
#include "base/samples.h"
#include "ops/iir/paths.h"

#include <string.h>

enum { shared_state_bytes = 32 << 10, least_log_run = 5 };

/* scan.cu's arguments. Its sections are as long as their count and type make them. */
typedef struct {
    gd_iir_scan scan;
    _Alignas(16) double sections[gd_iir_max_sections * gd_iir_section_terms * 2];
} arguments;

struct gd_iir_scanner {
    gpudsp_queue* queue;
    gd_iir_plan plan;
    gd_kernel sum_up, filter;
    arguments arguments;
};

static size_t state_bytes(const gd_cascade* c)
{
    return 2 * (size_t)c->n_sections * gpudsp_internal_sample_bytes(c->working_type);
}

static int log_above(long long n)
{
    int log = 0;
    while (1LL << log < n)
        log++;
    return log;
}

gpudsp_status gd_iir_choose_plan(const gd_cascade* c,
                                 const char* forced_method,
                                 gd_iir_plan* plan,
                                 gd_program* program)
{
    const bool may_scan = gd_cascade_is_bounded(c);
    const bool is_serial = forced_method && strcmp(forced_method, "serial") == 0;
    if (forced_method && !is_serial && !(may_scan && strcmp(forced_method, "scan") == 0))
        return GD_REFUSE("this card cannot run this shape by the method '%s'",
                         forced_method);
    *plan = (gd_iir_plan){ may_scan && !is_serial, gd_iir_serial_threads, 1 };
    *program =
        (gd_program){ .path = plan->is_scan ? "ops/iir/scan.cu" : "ops/iir/serial.cu" };
    gd_define(program, "INPUT_FORMAT", "format::%s", gd_sample_name(c->streams.type));
    gd_define(program, "VALUE_FORMAT", c->is_complex ? "complex" : "real");
    if (!plan->is_scan) {
        gd_define(program, "TERM_FORMAT", c->complex_taps ? "double2" : "double");
        gd_define(program, "WIDE_FORMAT", c->is_complex ? "double2" : "double");
        return GPUDSP_OK;
    }
    plan->threads = 256;
    while ((size_t)plan->threads * state_bytes(c) > shared_state_bytes)
        plan->threads /= 2;
    /* More lanes load longer pieces of memory, but leave a tile fewer runs of each
     * stream. That only pays if the streams are so many that each has few tiles. */
    if (c->streams.interleaved)
        plan->lanes = GD_MIN(1 << log_above(c->streams.batch),
                             plan->threads / (c->streams.batch >= 256 ? 8 : 32));
    gd_define(program, "TERM_FORMAT", c->complex_taps ? "complex" : "real");
    /* With three blocks, a larger state spills its registers. On an H200, 2^24 doubles
     * through four sections then took 582 us both ways, and with two blocks 514. */
    const gd_constant constants[] = {
        { "SECTIONS", c->n_sections },
        { "THREADS", plan->threads },
        { "LANES", plan->lanes },
        { "MIN_BLOCKS",
          state_bytes(c) <= 32    ? 3
          : state_bytes(c) <= 128 ? 2
                                  : 1 },
    };
    gd_define_all(program, constants, GD_COUNT(constants));
    return GPUDSP_OK;
}

gpudsp_status gd_iir_scanner_create(gd_stream* stream,
                                    const gd_cascade* c,
                                    const gd_cascade_form* form,
                                    const gd_iir_plan* plan,
                                    const gd_program* program,
                                    gd_iir_scanner** made)
{
    gd_pool* pool = &stream->pool;
    GD_POOL_NEW(pool, *made, 1);
    gd_iir_scanner* s = *made;
    s->queue = pool->queue;
    s->plan = *plan;
    s->sum_up.threads = s->filter.threads = plan->threads;
    GD_TRY(gd_kernel_load(s->queue, program, "sum_up", &s->sum_up));
    GD_TRY(gd_kernel_load(s->queue, program, "filter", &s->filter));

    const size_t sections = (size_t)c->n_sections, n = 2 * sections;
    gd_round_table(c,
                   form->sections,
                   sections * gd_iir_section_terms,
                   (gd_reals){ s->arguments.sections, stream->in_double });
    gd_exact* powers;
    GD_POOL_NEW(&stream->setup, powers, gd_iir_powers * n * n);
    gd_delta_powers(form, (int)n, powers);
    gd_iir_scan* scan = &s->arguments.scan;
    GD_TRY(gd_upload_rounded(
        stream, c, powers, gd_iir_powers * n * n, stream->in_double, &scan->powers));
    const size_t bytes = (size_t)s->filter.resident_blocks * state_bytes(c);
    GD_TRY(gd_alloc(pool, bytes * (size_t)plan->threads, &scan->run_ends));
    return gd_alloc(pool, bytes * (size_t)plan->lanes, &scan->tile_ends);
}

/* Returns the blocks that runs of the scan's length need. */
static size_t cut_into_tiles(const gd_iir_plan* plan, gd_iir_scan* scan)
{
    const gd_iir_pass* p = &scan->pass;
    const long long runs = GD_DIVIDE_UP(p->n_in + 2 * p->pad, 1LL << scan->log_run);
    scan->log_tile = log_above(GD_MIN(runs, plan->threads / plan->lanes));
    scan->n_tiles = (unsigned)GD_DIVIDE_UP(runs, 1LL << scan->log_tile);
    scan->n_groups =
        (unsigned)GD_DIVIDE_UP(p->n_streams, plan->threads >> scan->log_tile);
    return (size_t)scan->n_tiles * scan->n_groups;
}

gpudsp_status gd_iir_scanner_run(gd_iir_scanner* s, const gd_iir_pass* pass)
{
    gd_iir_scan* scan = &s->arguments.scan;
    scan->pass = *pass;
    /* Take the shortest runs whose blocks all run at once, and so fit the scratch. With
     * more streams than that, each is one run, and needs no scratch. */
    scan->log_run = least_log_run;
    size_t blocks = cut_into_tiles(&s->plan, scan);
    while (blocks > (size_t)s->filter.resident_blocks &&
           (scan->log_tile > 0 || scan->n_tiles > 1)) {
        scan->log_run++;
        blocks = cut_into_tiles(&s->plan, scan);
    }
    if (scan->log_tile > 0 || scan->n_tiles > 1)
        GD_TRY(gd_kernel_launch(s->queue, &s->sum_up, blocks, &s->arguments));
    return gd_kernel_launch(s->queue, &s->filter, blocks, &s->arguments);
}
