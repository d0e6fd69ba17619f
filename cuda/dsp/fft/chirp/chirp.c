/* Makes a plan's tables, and launches its kernels. */
#include "dsp/fft/chirp/chirp.h"

#include "base/integers.h"
#include "dsp/fft/chirp/arguments.h"

/* So much takes each kernel many times as long as its launch. */
enum { work_bytes = 128 << 20 };

/* One direction of one level. */
typedef struct {
    gd_kernel kernel;
    void *twiddles, *turns;
    unsigned strips; /* of a transform */
} step;

struct gd_chirp {
    gpudsp_queue* queue;
    int levels;
    step there[gd_chirp_most_levels], back[gd_chirp_most_levels];
    gd_kernel convolve;
    gd_chirp_arguments rows;
    size_t point_bytes, at_a_time;
};

/* For a thread that has so many points of a column, evenly spaced. */
static gpudsp_status
upload_turns(gd_pool* pool, const gd_chirp_level* level, int points, void** made)
{
    const gd_fft_layout outer = { .size = points * level->span,
                                  .passes = 2,
                                  .radix = { points, level->span },
                                  .in_double = level->strip.fft.in_double };
    return gd_fft_upload_twiddles(pool, &outer, made);
}

static gpudsp_status launch_step(const gd_chirp* c, const step* s, gd_chirp_arguments a)
{
    a.twiddles = s->twiddles;
    a.turns = s->turns;
    a.parts = s->strips;
    return gd_kernel_launch(c->queue, &s->kernel, (size_t)a.count * a.parts, &a);
}

/* Also takes the filter through this level. */
static gpudsp_status
open_level(gd_pool* pool, gd_chirp* c, const gd_chirp_plan* plan, int i)
{
    const gd_chirp_level* level = &plan->level[i];
    const gd_fft_strip* strip = &level->strip;
    const int first = strip->fft.radix[0], last = strip->fft.radix[strip->fft.passes - 1];
    step s = {
        .kernel = { .threads = strip->threads, .shared_bytes = strip->shared_bytes },
        .strips = (unsigned)(plan->length / strip->fft.size / strip->columns),
    };
    if (strip->fft.passes > 1)
        GD_TRY(gd_fft_upload_twiddles(pool, &strip->fft, &s.twiddles));
    GD_TRY(upload_turns(pool, level, last, &s.turns));
    c->there[i] = c->back[i] = s;
    if (first != last)
        GD_TRY(upload_turns(pool, level, first, &c->back[i].turns));

    const gd_program program = gd_chirp_column_program(plan, i);
    GD_TRY(
        gd_kernel_load(c->queue, &program, i ? "descend" : "begin", &c->there[i].kernel));
    GD_TRY(gd_kernel_load(c->queue, &program, i ? "ascend" : "end", &c->back[i].kernel));
    GD_TRY(gd_kernel_load(c->queue, &program, "descend", &s.kernel));
    gd_chirp_arguments filter = c->rows;
    filter.work = filter.spectrum;
    filter.count = 1;
    return launch_step(c, &s, filter);
}

static gpudsp_status open_rows(gd_pool* pool, gd_chirp* c, const gd_chirp_plan* plan)
{
    void* twiddles;
    GD_TRY(gd_fft_upload_twiddles(pool, &plan->row, &twiddles));
    c->rows.twiddles = twiddles;
    const gd_program program = gd_chirp_row_program(plan);
    gd_kernel keep = { .threads = plan->threads, .shared_bytes = plan->shared_bytes };
    c->convolve = keep;
    GD_TRY(gd_kernel_load(c->queue, &program, "convolve", &c->convolve));
    GD_TRY(gd_kernel_load(c->queue, &program, "keep", &keep));
    const size_t slots = (size_t)c->convolve.resident_blocks * 2 * (size_t)plan->spilled;
    if (slots)
        GD_TRY(
            gd_alloc(pool, slots * (size_t)gd_chirp_square_bytes(plan), &c->rows.spill));
    return gd_kernel_launch(c->queue, &keep, c->rows.parts, &c->rows);
}

static gpudsp_status make_tables(gd_pool* pool, gd_chirp* c)
{
    gd_chirp_arguments* a = &c->rows;
    GD_TRY(gd_alloc(pool, c->point_bytes * a->length / 2, &a->chirp));
    GD_TRY(gd_alloc(pool, c->point_bytes * a->length, &a->spectrum));
    const gd_program program = { .path = "dsp/fft/chirp/tables.cu" };
    gd_kernel kernel = { .threads = gd_chirp_table_threads };
    GD_TRY(gd_kernel_load(c->queue, &program, "make_tables", &kernel));
    return gd_launch_threads(c->queue, &kernel, a->length, a);
}

gpudsp_status
gd_chirp_create(gd_pool* pool, const gd_chirp_plan* plan, int batch, gd_chirp** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_chirp* c = *made;
    c->queue = pool->queue;
    c->levels = plan->levels;
    c->point_bytes = (size_t)gd_fft_point_bytes(&plan->row);
    const size_t bytes = c->point_bytes * (size_t)plan->length;
    c->rows = (gd_chirp_arguments){
        .size = (unsigned)plan->size,
        .length = (unsigned)plan->length,
        .parts = (unsigned)(plan->length / plan->row.size),
        .goes_across = bytes > (size_t)c->queue->limits->l2_bytes / 16,
        .in_double = plan->row.in_double,
    };
    GD_TRY(make_tables(pool, c));
    for (int i = 0; i < plan->levels; i++)
        GD_TRY(open_level(pool, c, plan, i));
    GD_TRY(open_rows(pool, c, plan));
    c->at_a_time = 1 << 30;
    if (plan->levels == 0)
        return GPUDSP_OK;
    /* Two long transforms read their tables only once between them. */
    const size_t most = GD_MAX(work_bytes / bytes, bytes <= work_bytes ? 2 : 1);
    c->at_a_time = GD_DIVIDE_UP((size_t)batch, GD_DIVIDE_UP((size_t)batch, most));
    return gd_alloc(pool, c->at_a_time * bytes, &c->rows.work);
}

static gpudsp_status run_piece(const gd_chirp* c, gd_chirp_arguments a)
{
    for (int i = 0; i < c->levels; i++)
        GD_TRY(launch_step(c, &c->there[i], a));
    const size_t rows = (size_t)a.count * a.parts;
    const size_t resident = (size_t)c->convolve.resident_blocks;
    a.backwards = 1;
    GD_TRY(gd_kernel_launch(c->queue, &c->convolve, GD_MIN(rows, resident), &a));
    a.backwards = 0;
    for (int i = c->levels - 1; i >= 0; i--)
        GD_TRY(launch_step(c, &c->back[i], a));
    return GPUDSP_OK;
}

gpudsp_status gd_chirp_forward(const gd_chirp* c, size_t count, const void* in, void* out)
{
    gd_chirp_arguments a = c->rows;
    for (size_t done = 0; done < count; done += c->at_a_time) {
        const size_t offset = done * a.size * c->point_bytes;
        a.in = (const char*)in + offset;
        a.out = (char*)out + offset;
        a.count = (unsigned)GD_MIN(count - done, c->at_a_time);
        GD_TRY(run_piece(c, a));
    }
    return GPUDSP_OK;
}
