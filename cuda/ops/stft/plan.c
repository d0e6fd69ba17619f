#include "ops/stft/plan.h"

#include "base/integers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    warp = 32,
    block_bytes = 16 << 10, /* of points, unless one transform has more */
    thread_points = 16,
    most_in_a_block = 128,
    reserved_bytes = 10 << 10, /* of shared memory, for the segments and their trends */
    trend_stretch = 2048,      /* the samples that a warp sums, before cuFFT */
    most_hops = 1 << 26 /* samples in a block or a batch, so that an int holds them */
};

static int point_bytes(const gd_stft_shape* shape)
{
    return 2 * gd_real_bytes(shape->streams.in_double);
}

static bool plan_fused(const gd_stft_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_stft_plan* plan)
{
    const int size = shape->size, bytes = point_bytes(shape);
    /* The inverse keeps two copies of the sums that are not yet finished. */
    const int carried =
        shape->is_inverse * gd_stft_overlap(shape) * (2 - shape->one_sided);
    const int room = (limits->shared_bytes_per_block - reserved_bytes) / bytes - carried;
    if (!gd_fft_factor_any(size, shape->streams.in_double, &plan->fft) ||
        gd_fft_least_pitch(&plan->fft) > room)
        return false;
    const int padded = gd_fft_points(&plan->fft);
    gd_fft_pad(&plan->fft, 1, GD_MIN(padded + padded / 4 + 1, room));

    /* Interleaved streams need several in a block, to use each sector that they read. */
    const bool across = shape->streams.interleaved && !shape->is_inverse;
    /* The inverse gains from more frames between its barriers: on 2^24 real samples in
     * frames of 4096, an H200 took 177 us with two, and 241 with one. */
    const int points = (shape->is_inverse ? 2 : 1) * block_bytes / bytes;
    const int wanted = GD_MAX(points / size, across ? 8 : 1);
    const int most = GD_MIN(GD_MIN(most_in_a_block, most_hops / shape->hop),
                            GD_MIN(room, 4 * block_bytes / bytes + 1024) /
                                (plan->fft.pitch + thread_points));
    plan->count = GD_MAX(GD_MIN(wanted, most), 1);
    if (across && plan->count > 1)
        gd_fft_stagger(&plan->fft, plan->count);
    const int radix = GD_MIN(gd_fft_first_radix(&plan->fft), thread_points);
    plan->threads = GD_MIN(GD_ROUND_UP(GD_DIVIDE_UP(plan->count * size, radix), warp),
                           shape->streams.in_double ? 256 : 512);
    plan->shared_bytes = bytes * (plan->count * plan->fft.pitch + carried);

    plan->trend_lanes = 1;
    while (plan->trend_lanes < warp &&
           2 * plan->trend_lanes * plan->count <= plan->threads)
        plan->trend_lanes *= 2;
    plan->trend_teams = GD_MAX(plan->threads / warp / plan->count, 1);
    plan->is_fused = true;
    return true;
}

/* cuFFT transforms its whole batch even for a short call, and the batch stays in L2. The
 * chirp transform does neither, and wants few launches. */
static void plan_cufft(const gd_stft_shape* shape,
                       const gpudsp_internal_limits* limits,
                       gd_stft_plan* plan)
{
    const int bytes = gd_gpu_fft_chirps(shape->size)
                          ? 64 << 20
                          : (int)GD_MIN(limits->l2_bytes / 3, 16 << 20);
    const int most = GD_MIN(1 << 15, most_hops / shape->hop);
    *plan = (gd_stft_plan){
        .count = GD_MAX(GD_MIN(bytes / point_bytes(shape) / shape->size, most), 1),
        .trend_teams = GD_MIN(GD_DIVIDE_UP(shape->nperseg, trend_stretch), 512),
        .trend_lanes = warp,
        .stage_points = GD_MIN(GD_DIVIDE_UP(shape->size, warp), 4),
    };
}

static void
write_program(const gd_stft_shape* shape, const gd_stft_plan* plan, gd_program* program)
{
    static const char* const paths[2][2] = {
        { "ops/stft/around_cufft.cu", "ops/stft/fused.cu" },
        { "ops/istft/around_cufft.cu", "ops/istft/fused.cu" },
    };
    const gd_constant constants[] = {
        { "NPERSEG", shape->nperseg },
        { "HOP", shape->hop },
        { "NFFT", shape->nfft },
        { "BINS", shape->bins },
        { "SIZE", shape->size },
        { "IS_REAL", shape->is_real },
        { "ONE_SIDED", shape->one_sided },
        { "HALVED", shape->halved },
        { "WINDOW_PARTS", shape->window_parts },
        { "DETREND", (int)shape->detrend },
        { "MODE_NUMBER", (int)shape->mode },
        { "PLAIN_SUM", shape->plain_sum },
        { "PLAIN_THREADS", gd_stft_plain_threads },
        { "TREND_TEAMS", plan->trend_teams },
        { "TREND_LANES", plan->trend_lanes },
    };
    *program = (gd_program){ .path = paths[shape->is_inverse][plan->is_fused] };
    gd_define_all(program, constants, GD_COUNT(constants));
    gd_define_streams(program, &shape->streams);
    if (!plan->is_fused) {
        gd_define(program, "STAGE_POINTS", "%d", plan->stage_points);
        return;
    }
    const int resident_threads = shape->streams.in_double ? 256 : 512;
    gd_define(program, "COUNT", "%d", plan->count);
    gd_define(program, "THREADS", "%d", plan->threads);
    gd_define(program, "MIN_BLOCKS", "%d", GD_MAX(resident_threads / plan->threads, 1));
    gd_define(program, "STORES_DIRECTLY", "%d", gd_fft_stores_directly(&plan->fft));
    gd_fft_define(program, &plan->fft);
}

gpudsp_status gd_stft_choose_plan(gd_stream* s,
                                  const gd_stft_shape* shape,
                                  gd_stft_plan* plan,
                                  gd_program* program)
{
    const char* forced = s->options.method;
    if ((!forced || strcmp(forced, "fused") == 0) &&
        plan_fused(shape, s->options.limits, plan)) {
        snprintf(s->plan,
                 sizeof s->plan,
                 "fused: %d x %d points, %d threads, %d KiB shared",
                 plan->count,
                 shape->size,
                 plan->threads,
                 GD_DIVIDE_UP(plan->shared_bytes, 1024));
    } else if (!forced || strcmp(forced, "cufft") == 0) {
        plan_cufft(shape, s->options.limits, plan);
        snprintf(s->plan, sizeof s->plan, "cufft: %d transforms at a time", plan->count);
    } else {
        return GD_REFUSE("this card cannot run this shape by the method '%s'", forced);
    }
    write_program(shape, plan, program);
    return GPUDSP_OK;
}

static gpudsp_status upload_turns(gd_stream* s, const gd_stft_shape* shape, void** made)
{
    const size_t count = (size_t)shape->size;
    gd_reals turns;
    GD_TRY(gd_new_reals(&s->setup, 2 * count, s->in_double, &turns));
    for (size_t k = 0; k < count; k++) {
        const double angle = -2.0 * M_PI * (double)k / shape->nfft;
        gd_set_real(turns, 2 * k, cos(angle));
        gd_set_real(turns, 2 * k + 1, sin(angle));
    }
    return gd_upload_reals(&s->pool, turns, 2 * count, made);
}

gpudsp_status gd_stft_open_transforms(gd_stream* s,
                                      const gd_stft_shape* shape,
                                      const gd_stft_plan* plan,
                                      gd_stft_tables* tables,
                                      gd_gpu_fft** fft)
{
    if (shape->halved)
        GD_TRY(upload_turns(s, shape, &tables->turns));
    if (plan->is_fused)
        return gd_fft_upload_twiddles(&s->pool, &plan->fft, &tables->twiddles);
    const size_t points = (size_t)plan->count * (size_t)shape->size;
    GD_TRY(
        gd_alloc_zeros(&s->pool, points * (size_t)point_bytes(shape), &tables->scratch));
    return gd_gpu_fft_create(&s->pool, shape->size, plan->count, s->in_double, fft);
}

gpudsp_status gd_stft_load_kernel(gd_stream* s,
                                  const gd_stft_plan* plan,
                                  const gd_program* program,
                                  const char* entry,
                                  gd_kernel* kernel)
{
    const bool is_fused = strcmp(entry, "fused") == 0;
    kernel->threads = is_fused ? plan->threads : gd_stft_plain_threads;
    kernel->shared_bytes = is_fused ? plan->shared_bytes : 0;
    return gd_kernel_load(s->queue, program, entry, kernel);
}
