#include "base/error.h"
#include "base/integers.h"
#include "ops/convolver/paths.h"

struct gpudsp_internal_convolver {
    gd_pool pool;
    gd_convolver_shape shape;
    gd_convolver_plan plan;
    gd_convolver_cpu* cpu;
    gd_convolver_gpu* gpu;
    char text[100];
};

/* An FFT's scratch holds this much for its flag, then the spectra, and then the work. */
enum { flag_bytes = 256 };

static gpudsp_status plan(gpudsp_internal_convolver* c,
                          const gpudsp_internal_convolver_config* config,
                          const gpudsp_internal_limits* limits)
{
    GD_TRY(gd_convolver_shape_of(config, &c->shape));
    return gd_convolver_choose_plan(&c->shape, limits, config->method, &c->plan);
}

gpudsp_status
gpudsp_internal_convolver_preview(const gpudsp_internal_convolver_config* config,
                                  const gpudsp_internal_limits* limits,
                                  bool compiles,
                                  char* text,
                                  size_t capacity)
{
    gpudsp_internal_convolver c = { 0 };
    GD_TRY(plan(&c, config, limits));
    gd_convolver_describe(&c.plan, text, capacity);
    if (!compiles || !limits)
        return GPUDSP_OK;
    gd_program program;
    gd_convolver_program(&c.shape, &c.plan, &program);
    return gd_program_compile(&program, limits->arch);
}

static gpudsp_status set_up(gpudsp_internal_convolver* c,
                            const gpudsp_internal_convolver_config* config,
                            const gpudsp_internal_limits* limits)
{
    const gpudsp_internal_limits* own = c->pool.queue->limits;
    GD_TRY(plan(c, config, own && limits ? limits : own));
    gd_convolver_describe(&c->plan, c->text, sizeof c->text);
    if (own)
        return gd_convolver_gpu_create(&c->pool, &c->shape, &c->plan, &c->gpu);
    if (!c->plan.levels)
        return GPUDSP_OK;
    return GD_PICK(gd_convolver_in_double(&c->shape),
                   gd_convolver_cpu_create)(&c->pool, &c->shape, &c->plan, &c->cpu);
}

gpudsp_status
gpudsp_internal_convolver_create(gpudsp_queue* queue,
                                 const gpudsp_internal_convolver_config* config,
                                 const gpudsp_internal_limits* limits,
                                 gpudsp_internal_convolver** made)
{
    gpudsp_internal_convolver* c;
    GD_NEW(c, 1);
    c->pool.queue = queue;
    const gpudsp_status status = set_up(c, config, limits);
    if (status == GPUDSP_OK)
        *made = c;
    else
        gpudsp_internal_convolver_destroy(c);
    return status;
}

void gpudsp_internal_convolver_destroy(gpudsp_internal_convolver* c)
{
    if (c) {
        gd_finish_jobs(c->pool.queue);
        gd_pool_free(&c->pool);
    }
    free(c);
}

const char* gpudsp_internal_convolver_plan(const gpudsp_internal_convolver* c)
{
    return c->text;
}

static size_t transform_bytes(const gpudsp_internal_convolver* c)
{
    return (size_t)c->plan.size * 2 *
           (size_t)gd_real_bytes(gd_convolver_in_double(&c->shape));
}

size_t gpudsp_internal_convolver_scratch_bytes(const gpudsp_internal_convolver* c)
{
    const gd_convolution* g = &c->shape.g;
    const gd_convolver_plan* p = &c->plan;
    if (!p->levels)
        return p->shares == 1 ? 0
                              : (size_t)p->shares * g->rows * (size_t)g->out.size *
                                    gd_convolver_sample_bytes(&c->shape);
    /* The CPU works on one segment at a time. */
    const size_t at_once = c->gpu ? g->rows * (size_t)p->segments : 1;
    return flag_bytes +
           (g->filter_rows + (p->levels > 1 ? at_once : 0)) * transform_bytes(c);
}

static gd_digit digit_of(gd_digits digits, int i)
{
    return (gd_digit){ i * digits.bits,
                       i == digits.count - 1 ? -1 : (1LL << digits.bits) - 1 };
}

/* Floats have one digit each. */
static gpudsp_status
transform_digits(gpudsp_internal_convolver* c, const gd_convolution* g, char* scratch)
{
    const gd_convolver_plan* p = &c->plan;
    gd_transform_arguments a = {
        .g = *g,
        .has_spoiled = c->shape.confines_nan ? (int*)scratch : NULL,
        .spectra = scratch + flag_bytes,
        .work = scratch + flag_bytes + g->filter_rows * transform_bytes(c),
        .segments = (unsigned)p->segments,
        .origin = p->origin,
        .hop = p->hop,
        .lead = p->lead,
    };
    for (int j = 0; j < p->filter_digits.count; j++) {
        for (int i = 0; i < p->signal_digits.count; i++) {
            a.signal_digit = digit_of(p->signal_digits, i);
            a.filter_digit = digit_of(p->filter_digits, j);
            if (a.signal_digit.shift + a.filter_digit.shift >= c->shape.out_bits)
                break;
            a.takes_filter = i == 0;
            a.adds = i > 0 || j > 0;
            GD_TRY(c->gpu ? gd_convolver_gpu_transform(c->gpu, &a)
                          : GD_PICK(gd_convolver_in_double(&c->shape),
                                    gd_convolver_cpu_transform)(c->cpu, &a));
        }
    }
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_convolver_run(
    gpudsp_internal_convolver* c, const void* a, const void* b, void* out, void* scratch)
{
    gpudsp_queue* queue = c->pool.queue;
    gd_convolution g = c->shape.g;
    g.signal.data = gd_job_address(queue, c->shape.is_swapped ? b : a);
    g.filter.data = gd_job_address(queue, c->shape.is_swapped ? a : b);
    g.out.data = gd_job_address(queue, out);
    if (c->plan.levels)
        return transform_digits(c, &g, gd_job_address(queue, scratch));
    if (c->gpu)
        return gd_convolver_gpu_direct(c->gpu, &g, scratch);
    return queue->backend->run(
        queue, gd_convolver_cpu_direct(c->shape.number), &g, sizeof g);
}
