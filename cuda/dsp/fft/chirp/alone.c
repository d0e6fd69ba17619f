#include "internal/chirp.h"

#include "dsp/fft/chirp/chirp.h"

struct gpudsp_internal_chirp {
    gd_pool pool;
    gd_chirp* chirp;
};

static gpudsp_status choose(const gpudsp_internal_limits* limits,
                            int size,
                            bool in_double,
                            gd_chirp_plan* plan)
{
    return gd_chirp_choose_plan(size, in_double, limits, plan)
               ? GPUDSP_OK
               : GD_REFUSE("this card has no plan for %d points", size);
}

gpudsp_status gpudsp_internal_chirp_preview(const gpudsp_internal_limits* limits,
                                            int size,
                                            bool in_double,
                                            int level,
                                            char* text,
                                            size_t capacity)
{
    gd_chirp_plan plan;
    GD_TRY(choose(limits, size, in_double, &plan));
    gd_chirp_describe(&plan, text, capacity);
    if (level < 0)
        return GPUDSP_OK;
    const gd_program program = level < plan.levels ? gd_chirp_column_program(&plan, level)
                                                   : gd_chirp_row_program(&plan);
    return gd_program_compile(&program, limits->arch);
}

gpudsp_status gpudsp_internal_chirp_create(gpudsp_queue* queue,
                                           const gpudsp_internal_limits* limits,
                                           int size,
                                           bool in_double,
                                           int batch,
                                           gpudsp_internal_chirp** made)
{
    gd_chirp_plan plan;
    GD_TRY(choose(limits, size, in_double, &plan));
    gpudsp_internal_chirp* c;
    GD_NEW(c, 1);
    c->pool.queue = queue;
    const gpudsp_status status = gd_chirp_create(&c->pool, &plan, batch, &c->chirp);
    if (status == GPUDSP_OK)
        *made = c;
    else
        gpudsp_internal_chirp_destroy(c);
    return status;
}

gpudsp_status gpudsp_internal_chirp_forward(gpudsp_internal_chirp* c,
                                            size_t count,
                                            const void* in,
                                            void* out)
{
    return gd_chirp_forward(c->chirp, count, in, out);
}

void gpudsp_internal_chirp_destroy(gpudsp_internal_chirp* c)
{
    if (c)
        gd_pool_free(&c->pool);
    free(c);
}
