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
    const int64_t at_once = gd_welch_at_once(&gpu->plan);
    a->run = (int)GD_ROUND_UP(GD_MAX(GD_DIVIDE_UP(length, rows), 1), at_once);
    a->rows_per_group = (unsigned)GD_DIVIDE_UP(length, a->run);
    a->n_groups = (unsigned)groups;
    a->n_closed =
        a->n_segments < due ? 0 : (unsigned)(1 + (a->n_segments - due) / averages);
}

/* Long runs read the least, but all must end at about the same time. */
static int choose_stage_run(const gd_welch_gpu* gpu, int64_t strips, int slice)
{
    int best = slice;
    int64_t least = INT64_MAX;
    for (int run = slice; run > 0; run--) {
        const int64_t waves =
            GD_DIVIDE_UP(strips * GD_DIVIDE_UP(slice, run), gpu->stage.resident_blocks);
        const int64_t cost = waves * (3 * run + 2); /* starting costs 2/3 of a segment */
        if (cost < least) {
            least = cost;
            best = run;
        }
    }
    return best;
}

static gpudsp_status sum_split_slice(const gd_welch_gpu* gpu, gd_welch_arguments* a)
{
    const gd_welch_plan* plan = &gpu->plan;
    const int64_t strips = (int64_t)a->n_units * gd_welch_inputs(&gpu->shape) *
                           GD_DIVIDE_UP(plan->size, plan->strip.columns);
    const int slice = GD_MIN(a->slice, a->run - a->first_segment);
    a->stage_run = choose_stage_run(gpu, strips, slice);
    GD_TRY(gd_kernel_launch(gpu->queue,
                            &gpu->stage,
                            (size_t)(strips * GD_DIVIDE_UP(slice, a->stage_run)),
                            a));
    return gd_kernel_launch(
        gpu->queue, &gpu->sum_units, (size_t)a->n_units * (size_t)plan->kept_residues, a);
}

static gpudsp_status sum_cufft_slice(const gd_welch_gpu* gpu, const gd_welch_arguments* a)
{
    const int nfft = gpu->shape.nfft, each = a->slice / gd_welch_at_once(&gpu->plan);
    const size_t transforms = a->n_units * (size_t)(each * gd_welch_inputs(&gpu->shape));
    const int lanes = GD_ROUND_UP(GD_DIVIDE_UP(nfft, gpu->plan.stage_points), warp);
    GD_TRY(gd_launch_threads(gpu->queue, &gpu->stage, transforms * (size_t)lanes, a));
    GD_TRY(gd_gpu_fft_forward_first(gpu->cufft, transforms, a->scratch, a->scratch));
    return gd_launch_threads(gpu->queue, &gpu->sum_units, a->n_units * (size_t)nfft, a);
}

/* Sums n_units units, from first_unit on. */
static gpudsp_status sum_some_units(const gd_welch_gpu* gpu, gd_welch_arguments* a)
{
    const gd_welch_plan* plan = &gpu->plan;
    const size_t warps =
        (size_t)a->n_units * (size_t)(a->run * gd_welch_inputs(&gpu->shape)) * warp;
    if (plan->trend_parts)
        GD_TRY(gd_launch_threads(
            gpu->queue, &gpu->sum_trends, warps * (size_t)plan->trend_parts, a));
    if (plan->joins_trends)
        GD_TRY(gd_launch_threads(gpu->queue, &gpu->join_trends, warps, a));
    if (plan->staged) {
        for (a->first_segment = 0; a->first_segment < a->run;
             a->first_segment += a->slice)
            GD_TRY(gpu->cufft ? sum_cufft_slice(gpu, a) : sum_split_slice(gpu, a));
    } else {
        const unsigned transforms = a->n_units * (unsigned)plan->residues;
        GD_TRY(gd_kernel_launch(gpu->queue,
                                &gpu->sum_units,
                                a->x.movers +
                                    GD_DIVIDE_UP(transforms, (unsigned)plan->count),
                                a));
    }
    return plan->lobe_bins ? gd_kernel_launch(gpu->queue, &gpu->mend_lobes, a->n_units, a)
                           : GPUDSP_OK;
}

static gpudsp_status sum_units(const gd_welch_gpu* gpu, gd_welch_arguments* a)
{
    const gd_welch_plan* plan = &gpu->plan;
    const unsigned units = a->n_groups * a->rows_per_group * a->x.n_streams;
    unsigned at_a_time = units;
    if (plan->staged) {
        const int at_once = gd_welch_at_once(plan);
        const int slices = GD_DIVIDE_UP(a->run, plan->max_slice);
        const int each = GD_DIVIDE_UP(a->run / at_once, slices);
        a->slice = each * at_once;
        at_a_time = (unsigned)(plan->staged / gd_welch_inputs(&gpu->shape) / each);
    }
    for (a->first_unit = 0; a->first_unit < units; a->first_unit += at_a_time) {
        a->n_units = GD_MIN(at_a_time, units - a->first_unit);
        GD_TRY(sum_some_units(gpu, a));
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

/* Has the fused kernel finish as well, if one block would be quick over that. */
static bool
finishes_in_one_launch(const gd_welch_gpu* gpu, bool moves_history, gd_welch_arguments* a)
{
    /* Trips to L2, one after another. Eight rows share one, and a spectrum takes two. A
     * few take as long as a launch. */
    enum { most_trips = 8 };
    const size_t columns = (size_t)a->x.n_streams * (size_t)gpu->shape.bins;
    const size_t blocks = GD_DIVIDE_UP(columns, (size_t)gpu->sum_units.threads);
    if (gpu->plan.method != gd_welch_fused || a->n_segments == 0 ||
        blocks * a->n_groups * (GD_DIVIDE_UP(a->rows_per_group, 8) + 2) > most_trips)
        return false;
    a->row_lanes = 1;
    a->finish_blocks = (unsigned)blocks * (gd_welch_holds(&gpu->shape) ? 1 : a->n_groups);
    a->x.movers = a->y.movers =
        moves_history ? gd_input_movers(&a->x, &gpu->sum_units) : 0;
    return true;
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
    a.pending = call->pending + segments - (int64_t)spectra * a.averages;
    a.has_state =
        gd_welch_holds(&gpu->shape) ? call->has_state || segments > 0 : a.pending > 0;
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
        const bool is_last = done == call->n_segments;
        const bool is_short = finishes_in_one_launch(gpu, is_last, &a);
        if (a.n_segments > 0)
            GD_TRY(sum_units(gpu, &a));
        if (!is_short)
            GD_TRY(finish(gpu, is_last, &a));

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
    const size_t columns =
        (size_t)a->n_closed * a->x.n_streams * (size_t)gd_welch_values(shape) *
        (size_t)(gpu->plan.residues > 1 ? gpu->plan.kept_residues * gpu->plan.size
                                        : shape->bins);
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
