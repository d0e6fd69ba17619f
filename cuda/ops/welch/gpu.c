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
    if (shape->detrend)
        GD_TRY(gd_launch_threads(gpu->queue,
                                 &gpu->sum_trends,
                                 slots * (size_t)gpu->plan.trend_parts * warp,
                                 a));
    if (gpu->plan.joins_trends)
        GD_TRY(gd_launch_threads(gpu->queue, &gpu->join_trends, slots * warp, a));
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
    const size_t spread = gd_welch_holds(shape) ? 1 : a->n_groups;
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

/* For a piece that starts after so many of the call's segments and spectra. */
static gd_welch_arguments piece_after(const gd_welch_gpu* gpu,
                                      const gd_welch_call* call,
                                      int64_t segments,
                                      size_t spectra)
{
    gd_welch_arguments a = gpu->fixed;
    const size_t written = spectra * gd_welch_output_step(&gpu->shape);
    a.scale = call->scale;
    a.independent = call->independent;
    a.x = call->x;
    a.y = call->y;
    a.out = call->out ? (char*)call->out + written : NULL;
    a.out_pitch = (long long)call->out_pitch;
    a.first_sample = call->first_sample + segments * gpu->shape.step;
    a.has_state = a.state && (call->has_state || segments > 0);
    return a;
}

static gpudsp_status process_sums(gd_welch_gpu* gpu, const gd_welch_call* call)
{
    int64_t done = 0, due = call->due;
    size_t spectra = 0;
    do {
        gd_welch_arguments a = piece_after(gpu, call, done, spectra);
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

/* A thread takes some 16 rows, so that a block's columns stay in L1 from digit to digit.
 * But a block keeps a whole sector of each row, unless there are too few blocks. */
static gpudsp_status
find_medians(const gd_welch_gpu* gpu, bool moves_history, gd_welch_arguments* a)
{
    const gd_welch_shape* shape = &gpu->shape;
    const size_t columns = (size_t)a->n_closed * a->x.n_streams *
                           (size_t)gd_welch_values(shape) *
                           (size_t)(gpu->plan.residues > 1 ? shape->nfft : shape->bins);
    const size_t card = (size_t)gpu->finish.resident_blocks * gd_welch_finish_threads;
    a->row_lanes = 1;
    while (16 * a->row_lanes < a->rows_per_group &&
           a->row_lanes <
               gd_welch_finish_threads / (columns * a->row_lanes < card / 4 ? 2 : 8))
        a->row_lanes *= 2;

    a->x.movers = a->y.movers = moves_history ? gd_input_movers(&a->x, &gpu->finish) : 0;
    const size_t blocks =
        a->x.movers + GD_DIVIDE_UP(columns * a->row_lanes, gd_welch_finish_threads);
    return blocks > 0 ? gd_kernel_launch(gpu->queue, &gpu->finish, blocks, a) : GPUDSP_OK;
}

/* Each segment is a row, and stays where it is until its average closes. There is room
 * for a whole number of averages, so none wraps round. */
static gpudsp_status process_medians(gd_welch_gpu* gpu, const gd_welch_call* call)
{
    enum { most_units = 1 << 24 };
    char* const rows = gpu->fixed.partials;
    const int64_t length = call->pending + call->due; /* of each average */
    int64_t done = 0, pending = call->pending;
    size_t spectra = 0;
    do {
        gpu->open_row = pending > 0 ? gpu->open_row : 0;
        const int64_t next_row = gpu->open_row + pending;
        gd_welch_arguments a = piece_after(gpu, call, done, spectra);
        a.head = a.n_segments =
            GD_MIN(GD_MIN(call->n_segments - done, gpu->max_rows - next_row),
                   most_units / a.x.n_streams);
        a.rows_per_group = (unsigned)a.n_segments;
        a.n_groups = 1;
        a.run = 1;
        a.partials = rows + (size_t)next_row * gpu->row_bytes;
        if (a.n_segments > 0)
            GD_TRY(sum_units(gpu, &a));
        done += a.n_segments;
        pending += a.n_segments;

        a.rows_per_group = (unsigned)length;
        a.n_closed = (unsigned)(pending / length);
        a.partials = rows + (size_t)gpu->open_row * gpu->row_bytes;
        GD_TRY(find_medians(gpu, done == call->n_segments, &a));
        spectra += a.n_closed;
        gpu->open_row += a.n_closed * length;
        pending %= length;
    } while (done < call->n_segments);
    return GPUDSP_OK;
}

gpudsp_status gd_welch_gpu_process(gd_welch_gpu* gpu, const gd_welch_call* call)
{
    return gpu->shape.mode == GPUDSP_AVERAGE_MEDIAN ? process_medians(gpu, call)
                                                    : process_sums(gpu, call);
}
