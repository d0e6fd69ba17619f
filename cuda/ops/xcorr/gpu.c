/* Cuts a span into pieces whose partial sums fit, and turns each into launches. */
#include "ops/xcorr/gpu.h"

#include "base/error.h"
#include "base/integers.h"

enum {
    warp = 32,
    max_held_pieces = 32 /* each is one more addition in float */
};

/* Of `least` units or more in each group, as many as finish soonest. Blocks run in waves
 * of as many as the card holds, and a wave that is half full takes as long as any. */
static int64_t best_units(
    const gd_xcorr_summer* s, int64_t frames, int64_t groups, int64_t least, int64_t most)
{
    const int64_t blocks = groups * s->unit_blocks, wave = s->kernel.resident_blocks;
    const int64_t fewest = GD_DIVIDE_UP(least * blocks, wave);
    most = GD_MAX(GD_MIN(most, GD_DIVIDE_UP(frames, s->tile_frames)), least);
    int64_t best = least, best_time = INT64_MAX;
    for (int64_t waves = fewest; waves < fewest + 8; waves++) {
        const int64_t units = GD_MIN(waves * wave / blocks, most);
        const int64_t time = waves * (GD_DIVIDE_UP(frames, units) + s->unit_cost);
        if (time < best_time - best_time / 16) {
            best = units;
            best_time = time;
        }
    }
    return best;
}

/* Sets a piece's groups and units, for up to `left` frames. */
static const gd_xcorr_summer*
cut_piece(const gd_xcorr_gpu* gpu, int64_t left, gd_xcorr_arguments* a)
{
    /* Pieces are about equal, and whole tiles if they can be. */
    const int64_t most = GD_MIN(left, gpu->plan.piece_frames),
                  tile = GD_MAX(gpu->plan.run * gpu->plan.groups, 1);
    left = GD_MIN(GD_ROUND_UP(GD_DIVIDE_UP(left, GD_DIVIDE_UP(left, most)), tile), most);
    const int64_t averages = a->averages, due = averages - a->pending;
    const int64_t longest =
        left <= due ? left : GD_MAX(due, GD_MIN(left - due, averages));
    const gd_xcorr_summer* s = &gpu->summer;
    if (2 * left <= (int64_t)s->tile_frames * s->kernel.resident_blocks ||
        longest < s->tile_frames)
        s = &gpu->short_summer;

    const int64_t least = GD_MIN(GD_DIVIDE_UP(longest, s->max_frames), gpu->max_units);
    int64_t groups = 1 + (left > due ? GD_DIVIDE_UP(left - due, averages) : 0);
    groups = GD_MIN(groups, gpu->max_units / least);
    const int64_t units = best_units(s, longest, groups, least, gpu->max_units / groups);

    a->head = GD_MIN(GD_MIN(left, due), units * s->max_frames);
    a->n_frames = GD_MIN(left, a->head + (groups - 1) * averages);
    a->units = (unsigned)units;
    a->n_groups = (unsigned)groups;
    a->n_closed = (unsigned)((a->pending + a->n_frames) / averages);
    return s;
}

static gpudsp_status prepare(const gd_xcorr_gpu* gpu, const gd_xcorr_arguments* a)
{
    const gd_xcorr_shape* shape = &gpu->shape;
    const size_t inputs = (size_t)shape->inputs, frames = (size_t)a->n_frames;
    if (shape->remove_dc) {
        const size_t rows = inputs * (frames + (size_t)shape->branch_taps - 1);
        GD_TRY(gd_launch_threads(gpu->queue, &gpu->sum_rows, rows * warp, a));
        GD_TRY(gd_launch_threads(gpu->queue, &gpu->find_means, rows, a));
    }
    if (!gpu->spectra)
        return GPUDSP_OK;
    const size_t tiles =
        inputs * GD_DIVIDE_UP(frames, (size_t)gpu->plan.run * (size_t)gpu->plan.groups);
    if (!gpu->cufft)
        return gd_kernel_launch(gpu->queue, &gpu->make_spectra, tiles, a);
    GD_TRY(gd_launch_threads(
        gpu->queue, &gpu->make_spectra, tiles * (size_t)shape->channels, a));
    return gd_gpu_fft_forward_first(
        gpu->cufft, inputs * frames, gpu->spectra, gpu->spectra);
}

static gpudsp_status finish(const gd_xcorr_gpu* gpu, gd_xcorr_arguments* a)
{
    const gd_xcorr_shape* shape = &gpu->shape;
    const size_t values = gd_xcorr_products(shape), groups = GD_MAX(a->n_closed, 1);
    const size_t card = (size_t)gpu->finish.resident_blocks * gd_xcorr_plain_threads;
    a->unit_lanes = 1;
    while (a->unit_lanes < gd_xcorr_plain_threads && 8 * a->unit_lanes < a->units &&
           2 * values * groups * a->unit_lanes <= card)
        a->unit_lanes *= 2;
    const size_t blocks = GD_DIVIDE_UP(values * a->unit_lanes, gd_xcorr_plain_threads);
    GD_TRY(gd_kernel_launch(gpu->queue, &gpu->finish, groups * blocks, a));
    if (!gpu->reduce.function || a->n_closed == 0)
        return GPUDSP_OK;
    const size_t each = shape->continuum ? (size_t)shape->baselines * warp : values;
    return gd_launch_threads(gpu->queue, &gpu->reduce, a->n_closed * each, a);
}

/* Adds the held units to the state, or if n_closed is 1, makes the output of both.
 * a->pending counts their frames. */
static gpudsp_status
finish_held(gd_xcorr_gpu* gpu, gd_xcorr_arguments a, unsigned n_closed)
{
    a.pending -= gpu->held.frames;
    a.head = gpu->held.frames;
    a.units = gpu->held.units;
    a.n_groups = 1;
    a.n_closed = n_closed;
    gpu->held = (gd_xcorr_held){ 0 };
    return finish(gpu, &a);
}

static gpudsp_status
sum_piece(gd_xcorr_gpu* gpu, const gd_xcorr_summer* summer, gd_xcorr_arguments* a)
{
    gd_xcorr_held* held = &gpu->held;
    if (held->pieces == max_held_pieces || (held->pieces > 0 && a->n_groups > 1))
        GD_TRY(finish_held(gpu, *a, 0));
    a->held_units = held->units;
    GD_TRY(prepare(gpu, a));
    const size_t blocks = (size_t)a->n_groups * a->units * (size_t)summer->unit_blocks;
    GD_TRY(gd_kernel_launch(gpu->queue, &summer->kernel, blocks, a));
    if (a->n_groups > 1)
        return finish(gpu, a);
    *held = (gd_xcorr_held){ held->frames + a->n_frames,
                             GD_MAX(held->units, a->units),
                             held->pieces + 1 };
    a->pending += a->n_frames;
    return a->n_closed ? finish_held(gpu, *a, 1) : GPUDSP_OK;
}

static void narrow(const gd_xcorr_shape* shape, gd_xcorr_arguments* a)
{
    for (gd_xcorr_input* input = a->inputs; input < a->inputs + shape->inputs; input++) {
        input->fraction.narrow = (float)input->fraction.wide;
        input->fraction_step.narrow = (float)input->fraction_step.wide;
        input->scale.narrow = (float)input->scale.wide;
    }
}

static void move_on(const gd_xcorr_shape* shape, gd_xcorr_arguments* a)
{
    const int64_t n = a->n_frames;
    for (int i = 0; i < shape->inputs; i++) {
        gd_xcorr_input* input = &a->inputs[i];
        if (shape->channelized)
            input->in = (const char*)input->in + (size_t)n * gd_xcorr_item_bytes(shape);
        input->first += n * shape->channels;
        input->turn += (uint64_t)n * input->turn_step;
        input->fraction.wide += (double)n * input->fraction_step.wide;
    }
    a->pending = (a->pending + n) % a->averages;
    if (a->n_closed > 0)
        a->out = (char*)a->out + a->n_closed * gd_xcorr_output_bytes(shape);
}

gpudsp_status gd_xcorr_gpu_sum(gd_xcorr_gpu* gpu, gd_xcorr_arguments* span)
{
    span->taps = gpu->taps;
    span->twiddles = gpu->twiddles;
    span->row_sums = gpu->row_sums;
    span->means = gpu->means;
    span->spectra = gpu->spectra;
    span->partials = gpu->partials;
    span->state = gpu->state;
    span->blocks_ahead = gd_blocks_ahead(&gpu->make_spectra);
    span->residue_twiddles = gpu->residue_twiddles;
    if (span->pending == 0) /* what was held before a reset is dropped */
        gpu->held = (gd_xcorr_held){ 0 };
    if (span->n_frames == 0)
        return finish_held(gpu, *span, 1);
    for (int64_t left = span->n_frames; left > 0; left -= span->n_frames) {
        const gd_xcorr_summer* summer = cut_piece(gpu, left, span);
        gd_xcorr_arguments piece = *span;
        if (!gpu->shape.in_double)
            narrow(&gpu->shape, &piece);
        GD_TRY(sum_piece(gpu, summer, &piece));
        move_on(&gpu->shape, span);
    }
    return GPUDSP_OK;
}

gpudsp_status gd_xcorr_gpu_keep(gd_xcorr_gpu* gpu, gd_xcorr_keep_arguments* a)
{
    int most = 0;
    for (int i = 0; i < gpu->shape.inputs; i++)
        most = GD_MAX(most, a->inputs[i].count);
    a->blocks_per_input = (unsigned)GD_DIVIDE_UP(most, 4 * gd_xcorr_plain_threads);
    return most == 0 ? GPUDSP_OK
                     : gd_kernel_launch(gpu->queue,
                                        &gpu->keep,
                                        (size_t)gpu->shape.inputs * a->blocks_per_input,
                                        a);
}
