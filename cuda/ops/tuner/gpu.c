/* A bank's kernels. */
#include "base/integers.h"
#include "ops/tuner/bank.h"

struct gd_bank_gpu {
    gd_kernel keep_history, take_aim, zoom, columns, rows, tune;
};

static gpudsp_status load(gd_pool* pool,
                          const gd_program* program,
                          const char* entry,
                          const gd_fft_strip* strip,
                          gd_kernel* kernel,
                          const void** twiddles)
{
    kernel->threads = strip->threads;
    kernel->shared_bytes += strip->shared_bytes;
    GD_TRY(gd_kernel_load(pool->queue, program, entry, kernel));
    return gd_fft_upload_twiddles(pool, &strip->fft, (void**)twiddles);
}

gpudsp_status gd_bank_gpu_open(gd_pool* pool, gd_bank* bank)
{
    const gd_bank_plan* plan = &bank->plan;
    gd_bank_arguments* a = &bank->fixed;
    gd_program program;
    gd_bank_program(plan, &bank->whole->streams, &program);
    gd_define_output(&program, bank->whole->output_type, a->shape.in_double);
    GD_POOL_NEW(pool, bank->gpu, 1);
    gd_bank_gpu* g = bank->gpu;
    g->keep_history.threads = g->take_aim.threads = gd_tuner_threads;
    GD_TRY(gd_kernel_load(bank->queue, &program, "keep_history", &g->keep_history));
    GD_TRY(gd_kernel_load(bank->queue, &program, "take_aim", &g->take_aim));
    if (a->shape.zoom_bins) {
        g->zoom.shared_bytes = plan->zoomed.shared_bytes;
        GD_TRY(load(pool, &program, "zoom", &plan->zoom, &g->zoom, &a->zoom_twiddles));
        GD_TRY(
            gd_fft_upload_twiddles(pool, &plan->zoomed.fft, (void**)&a->zoomed_twiddles));
    }
    const size_t bytes = (size_t)gd_fft_point_bytes(&plan->rows.fft) *
                         (size_t)plan->most_windows * (size_t)gd_spectra_each(&a->shape) *
                         (size_t)a->shape.spectrum;
    if (plan->columns.columns) {
        GD_TRY(load(pool,
                    &program,
                    "transform_columns",
                    &plan->columns,
                    &g->columns,
                    &a->column_twiddles));
        /* These are the twiddles between the columns' last pass and the rows. */
        const int radix = plan->columns.fft.radix[plan->columns.fft.passes - 1],
                  width = plan->rows.fft.size;
        const gd_fft_layout join = { .size = radix * width,
                                     .passes = 2,
                                     .radix = { radix, width },
                                     .in_double = a->shape.in_double };
        GD_TRY(gd_fft_upload_twiddles(pool, &join, (void**)&a->join_twiddles));
        GD_TRY(gd_alloc(pool, bytes, &a->tables));
    }
    GD_TRY(gd_alloc(pool, bytes, &a->spectra));
    GD_TRY(
        load(pool, &program, "transform_rows", &plan->rows, &g->rows, &a->row_twiddles));
    return load(pool, &program, "tune", &plan->grid, &g->tune, &a->grid_twiddles);
}

gpudsp_status gd_bank_gpu_piece(const gd_bank* bank, const gd_bank_arguments* a)
{
    const gd_bank_gpu* g = bank->gpu;
    const gd_bank_plan* plan = &bank->plan;
    const gd_bank_shape* b = &a->shape;
    const size_t windows = (size_t)a->n_streams * a->n_windows;
    const size_t spectra = windows * (size_t)gd_spectra_each(b);
    const size_t aimers = GD_ROUND_UP((size_t)b->tuners * a->n_windows, 32);
    GD_TRY(gd_launch_threads(
        bank->queue, &g->take_aim, aimers + 32 * (size_t)b->tuners * a->n_weighed, a));
    if (b->zoom_bins)
        GD_TRY(gd_kernel_launch(
            bank->queue, &g->zoom, (size_t)a->n_streams * a->zoom_steps, a));
    if (plan->columns.columns)
        GD_TRY(gd_kernel_launch(bank->queue,
                                &g->columns,
                                spectra *
                                    (size_t)(plan->rows.fft.size / plan->columns.columns),
                                a));
    const size_t rows = spectra * (size_t)(b->spectrum / plan->rows.fft.size);
    GD_TRY(gd_kernel_launch(
        bank->queue, &g->rows, GD_DIVIDE_UP(rows, (size_t)plan->rows.columns), a));
    const size_t tiles = (size_t)GD_DIVIDE_UP(b->tuners, plan->grid.columns);
    return gd_kernel_launch(bank->queue,
                            &g->tune,
                            windows * tiles *
                                (size_t)GD_DIVIDE_UP(b->hop, gd_slice_frames),
                            a);
}

gpudsp_status gd_bank_gpu_keep_history(const gd_bank* bank, const gd_input* input)
{
    gd_bank_arguments a = { .input = *input };
    const unsigned movers = gd_input_movers(&a.input, &bank->gpu->keep_history);
    return gd_kernel_launch(bank->queue, &bank->gpu->keep_history, movers, &a);
}
