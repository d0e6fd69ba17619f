/* Cuts a call into pieces whose partial sums fit, and turns each into launches. */
#include "ops/welch/gpu.h"

#include "base/error.h"
#include "base/integers.h"

enum { warp = 32 };

/*
 * Chooses how many of the `left` segments the next piece takes, and cuts them into groups
 * and rows. The current average needs `due` more segments.
 */
static void
cut_piece(const gd_welch_gpu* gpu, int64_t left, int64_t due, gd_welch_arguments* a)
{
    const int64_t averages = a->averages, max_run = gpu->plan.max_run;
    const int64_t longest =
        left <= due ? left : GD_MAX(due, GD_MIN(left - due, averages));
    const int64_t least_rows = GD_MAX(GD_DIVIDE_UP(longest, max_run), 1);
    int64_t groups = 1 + (left > due ? GD_DIVIDE_UP(left - due, averages) : 0);
    groups = GD_MAX(GD_MIN(groups, gpu->max_rows / least_rows), 1);

    /* If there is room, round the units up to a multiple of what the card runs at
     * once. */
    const int64_t wave_rows = GD_MAX(gpu->wave_units / a->x.n_streams, 1);
    const int64_t most =
        gpu->max_rows >= wave_rows ? gpu->max_rows / wave_rows * wave_rows : 1;
    int64_t rows = GD_MIN(GD_ROUND_UP(groups * least_rows, wave_rows), most) / groups;
    rows = groups > 1 ? GD_MAX(rows, least_rows) : rows;
    a->head = GD_MIN(GD_MIN(left, due), rows * max_run);
    a->n_segments = GD_MIN(left, a->head + (groups - 1) * averages);

    const int64_t length = groups > 1 ? longest : a->head;
    const int64_t at_once = gpu->plan.paired ? 2 : 1;
    a->run = (int)GD_ROUND_UP(GD_MAX(GD_DIVIDE_UP(length, rows), 1), at_once);
    a->rows_per_group = (unsigned)GD_DIVIDE_UP(length, a->run);
    a->n_groups = (unsigned)groups;
    a->n_closed =
        a->n_segments < due ? 0 : (unsigned)(1 + (a->n_segments - due) / averages);
}

/* The threads that the kernel `stage` needs for one segment. */
static size_t stage_threads(const gd_welch_gpu* gpu)
{
    const gd_welch_plan* plan = &gpu->plan;
    const int lanes = GD_DIVIDE_UP(gpu->shape.nfft, plan->stage_points);
    return (size_t)(plan->strip.columns > 0
                        ? plan->size / plan->strip.columns * plan->strip.threads
                        : GD_ROUND_UP(lanes, warp));
}

static gpudsp_status sum_staged_units(const gd_welch_gpu* gpu,
                                      const gd_welch_arguments* a)
{
    const gd_welch_shape* shape = &gpu->shape;
    const size_t slots = (size_t)a->n_units * (size_t)(a->run * gd_welch_inputs(shape));
    const size_t mean_parts = (size_t)GD_DIVIDE_UP(shape->nperseg, gd_welch_mean_stretch);
    if (shape->detrend)
        GD_TRY(gd_launch_threads(
            gpu->queue, &gpu->find_means, slots * mean_parts * warp, a));
    GD_TRY(gd_launch_threads(gpu->queue, &gpu->stage, slots * stage_threads(gpu), a));
    if (!gpu->cufft)
        return gd_kernel_launch(gpu->queue,
                                &gpu->sum_units,
                                (size_t)a->n_units * (size_t)gpu->plan.residues,
                                a);
    GD_TRY(gd_gpu_fft_forward(gpu->cufft, a->scratch, a->scratch));
    return gd_launch_threads(
        gpu->queue, &gpu->sum_units, (size_t)a->n_units * (size_t)shape->nfft, a);
}

static gpudsp_status sum_units(const gd_welch_gpu* gpu, gd_welch_arguments* a)
{
    const unsigned units = a->n_groups * a->rows_per_group * a->x.n_streams;
    if (!gpu->plan.staged)
        return gd_kernel_launch(
            gpu->queue,
            &gpu->sum_units,
            GD_DIVIDE_UP(units * (unsigned)gpu->plan.residues, (unsigned)gpu->plan.count),
            a);
    const unsigned at_a_time =
        (unsigned)(gpu->plan.staged / gd_welch_inputs(&gpu->shape) / a->run);
    for (a->first_unit = 0; a->first_unit < units; a->first_unit += at_a_time) {
        a->n_units = GD_MIN(at_a_time, units - a->first_unit);
        GD_TRY(sum_staged_units(gpu, a));
    }
    return GPUDSP_OK;
}

static gpudsp_status
finish(const gd_welch_gpu* gpu, bool moves_history, gd_welch_arguments* a)
{
    const gd_welch_shape* shape = &gpu->shape;
    const size_t columns = (size_t)a->x.n_streams * (size_t)gd_welch_summed_bins(gpu);
    const size_t spread = shape->mode == GPUDSP_AVERAGE_MEAN ? a->n_groups : 1;
    const size_t card = (size_t)gpu->finish.resident_blocks * gd_welch_finish_threads;
    a->row_lanes = 1;
    while (a->row_lanes < gd_welch_finish_threads / 4 &&
           4 * a->row_lanes < a->rows_per_group && columns * spread * a->row_lanes < card)
        a->row_lanes *= 2;

    a->x.movers = a->y.movers = moves_history ? gd_input_movers(&a->x, &gpu->finish) : 0;
    const size_t blocks = GD_DIVIDE_UP(columns * a->row_lanes, gd_welch_finish_threads);
    GD_TRY(gd_kernel_launch(gpu->queue, &gpu->finish, a->x.movers + blocks * spread, a));
    if (gpu->plan.method != gd_welch_lag || a->n_closed == 0)
        return GPUDSP_OK;
    const int threads = shape->nfft / gpu->plan.chains;
    const size_t spectra = (size_t)a->n_closed * a->x.n_streams;
    return gd_kernel_launch(gpu->queue,
                            &gpu->widen,
                            spectra * (size_t)GD_DIVIDE_UP(threads, gpu->widen.threads),
                            a);
}

gpudsp_status gd_welch_gpu_process(gd_welch_gpu* gpu, const gd_welch_call* call)
{
    int64_t done = 0, due = call->due;
    size_t spectra = 0;
    do {
        gd_welch_arguments a = gpu->fixed;
        a.scale = call->scale;
        a.x = call->x;
        a.y = call->y;
        a.out =
            call->out ? call->out + spectra * gd_welch_output_step(&gpu->shape) : NULL;
        a.out_pitch = (long long)call->out_pitch;
        a.first_sample = call->first_sample + done * gpu->shape.step;
        a.has_state = call->has_state || done > 0;
        cut_piece(gpu, call->n_segments - done, due, &a);
        done += a.n_segments;
        if (a.n_segments > 0)
            GD_TRY(sum_units(gpu, &a));
        GD_TRY(finish(gpu, done == call->n_segments, &a));

        gpu->fixed.state = a.next_state;
        gpu->fixed.next_state = a.state;
        spectra += a.n_closed;
        due += a.n_closed * a.averages - a.n_segments;
    } while (done < call->n_segments);
    return GPUDSP_OK;
}
