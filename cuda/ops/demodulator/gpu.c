/* The demodulator's plans, and its launches. filter.cuh describes the two methods. */
#include "base/integers.h"
#include "ops/demodulator/paths.h"

#include <stdio.h>
#include <string.h>

/* How a block of `filter` is laid out. Sizes in shared memory are in reals. */
typedef struct {
    int real_bytes;
    int streams, threads; /* the threads are of each stream */
    int decimation;       /* 0 for the general method */
    int round, team;
    int held_rows; /* that are in shared memory at once */
    int row_pitch, audio_at, stream_pitch;
} tiling;

static int shared_bytes(const tiling* t)
{
    return t->streams * t->stream_pitch * t->real_bytes;
}

static int unrolled_bytes(const gd_demod_shape* s)
{
    return s->tap_pitch * (s->detector == gd_detect_sideband ? 2 : 1) *
           gd_real_bytes(s->streams.in_double);
}

static void lay_out(const gd_demod_shape* s, tiling* t)
{
    const int packet = 16 / t->real_bytes, banks = 128 / t->real_bytes;
    const int period = gd_demod_own * t->decimation, outputs = gd_demod_own * t->threads;
    const int margin = gd_demod_margin(s), span = gd_demod_span(s, t->round);
    const int samples =
        (period ? GD_ROUND_UP(margin, period) : margin) + span + margin + t->threads;
    const int pilots = s->pilot_hop ? 2 * (span / s->pilot_hop + 3) : 0;
    t->row_pitch =
        GD_ROUND_UP(samples + (period ? samples / period * packet : 0), packet);
    t->audio_at = t->held_rows * t->row_pitch + GD_ROUND_UP(pilots, packet);
    const int reals = t->audio_at + (period ? 0 : s->rows * outputs);
    /* A warp writes a few samples of every stream, and these go to different banks. */
    t->stream_pitch = GD_ROUND_UP(reals, banks) + banks / t->streams % banks;
}

/* The first that fits, of fewer and fewer streams, and then of shorter and shorter tiles.
 */
static bool find_tiling(const gd_demod_shape* s, bool is_unrolled, int room, tiling* t)
{
    const int step = (int)GD_DIVIDE_UP(s->step, (gd_place)1 << 64);
    if (is_unrolled && (s->terms > 1 || unrolled_bytes(s) > gd_demod_unrolled_bytes))
        return false;
    *t = (tiling){ .real_bytes = gd_real_bytes(s->streams.in_double),
                   .streams = 1,
                   .decimation = is_unrolled ? step : 0,
                   .team = 1,
                   .held_rows = s->rows };
    while (s->streams.interleaved && t->streams < GD_MIN(s->streams.batch, 8))
        t->streams *= 2;
    /* Then a warp's teams read one run of samples, and so from different banks. */
    while (!is_unrolled && t->team < GD_MIN(step, 32))
        t->team *= 2;
    for (; t->streams > 0; t->streams /= 2) {
        const int threads = GD_MAX(128 / t->streams, 32),
                  outputs = gd_demod_own * threads;
        const int least = is_unrolled      ? 32 * gd_demod_own
                          : t->streams > 1 ? outputs / t->team
                                           : GD_MAX(threads / t->team, gd_demod_own);
        for (t->round = outputs; t->round >= least; t->round /= 2) {
            t->threads = is_unrolled ? t->round / gd_demod_own : threads;
            lay_out(s, t);
            if (shared_bytes(t) <= room)
                return true;
        }
    }
    return false;
}

/* In double, two rows for the longest filters overflow 64 KiB. So they take turns. This
 * goes on from the general method's smallest tiling. */
static bool hold_one_row(const gd_demod_shape* s, int room, tiling* t)
{
    t->streams = t->held_rows = 1;
    for (t->threads = 128; t->threads >= 32; t->threads /= 2)
        for (t->round = gd_demod_own * t->threads;
             t->round >= GD_MAX(t->threads / t->team, gd_demod_own);
             t->round /= 2) {
            lay_out(s, t);
            if (shared_bytes(t) <= room)
                return true;
        }
    return false;
}

/* If it can, it leaves room for several blocks on an SM, so that some load while others
 * filter. Short tiles and part sectors cost more than that gains, up to 64 KiB. */
static bool choose_tiling(const gd_demod_shape* s, const gd_stream* stream, tiling* t)
{
    const char* method = stream->options.method;
    const int most = stream->options.limits->shared_bytes_per_block;
    const int room = GD_MIN(most, 64 << 10 << s->streams.in_double);
    for (int is_unrolled = 1; is_unrolled >= 0; is_unrolled--) {
        const int wanted = is_unrolled || s->streams.interleaved ? 64 << 10 : 32 << 10;
        if ((!method || !strcmp(method, is_unrolled ? "unrolled" : "general")) &&
            (find_tiling(s, is_unrolled, GD_MIN(most / 2, wanted), t) ||
             find_tiling(s, is_unrolled, room, t) ||
             (!is_unrolled && hold_one_row(s, room, t))))
            return true;
    }
    return false;
}

/* The blocks that an SM is to have registers for. On an H200, 1280 threads were 2 to 3%
 * faster than 1024 where a thread loads few samples, and 1536 were 4% faster for AM.
 * Doubles take twice the registers. */
static int least_blocks(const gd_demod_shape* s, const tiling* t, int arch)
{
    const int threads = s->streams.in_double                ? 512
                        : arch < 80 || !t->decimation       ? 1024
                        : s->detector == gd_detect_envelope ? 1536
                        : t->decimation == 1                ? 1280
                                                            : 1024;
    return GD_MIN(threads / (t->streams * t->threads), 16);
}

gpudsp_status gd_demod_gpu_plan(gd_demod_gpu* gpu,
                                const gd_demod_shape* s,
                                gd_stream* stream,
                                gd_program* program)
{
    tiling t;
    if (!choose_tiling(s, stream, &t))
        return GD_REFUSE("the method '%s' cannot run this shape on this card",
                         stream->options.method ? stream->options.method : "general");
    *gpu = (gd_demod_gpu){
        .is_unrolled = t.decimation > 0,
        .tile_streams = t.streams,
        .tile_outputs = gd_demod_own * t.threads,
        .filter = { .threads = t.streams * t.threads, .shared_bytes = shared_bytes(&t) },
        .total.threads = gd_demod_threads,
        .track.threads = gd_demod_threads,
        .finish.threads = gd_demod_threads,
    };
    snprintf(stream->plan,
             sizeof stream->plan,
             "%s: %d taps of %d terms, tiles of %d by %d",
             gpu->is_unrolled ? "unrolled" : "general",
             gd_demod_n_taps(s),
             s->terms,
             t.streams,
             gpu->tile_outputs);
    const gd_constant constants[] = {
        { "DETECTOR", (int)s->detector },
        { "ROWS", s->rows },
        { "HELD_ROWS", t.held_rows },
        { "CHANNELS", s->channels },
        { "HAS_DEEMPHASIS", s->has_deemphasis },
        { "HAS_HIGH_PASS", s->has_high_pass },
        { "HAS_AGC", s->has_agc },
        { "FRAME_SIZE", s->frame_size },
        { "BEFORE", s->before },
        { "N_TAPS", gd_demod_n_taps(s) },
        { "TAP_PITCH", s->tap_pitch },
        { "TERMS", s->terms },
        { "PILOT_HOP", s->pilot_hop },
        { "TILE_STREAMS", t.streams },
        { "TILE_THREADS", t.threads },
        { "DECIMATION", t.decimation },
        { "ROUND", t.round },
        { "TEAM", t.team },
        { "ROW_PITCH", t.row_pitch },
        { "AUDIO_AT", t.audio_at },
        { "STREAM_PITCH", t.stream_pitch },
        { "LEAST_BLOCKS", least_blocks(s, &t, stream->options.limits->arch) },
    };
    *program = (gd_program){ .path = "ops/demodulator/demodulator.cu" };
    gd_define_streams(program, &s->streams);
    gd_define_all(program, constants, GD_COUNT(constants));
    return GPUDSP_OK;
}

gpudsp_status gd_demod_gpu_open(gd_demod_gpu* gpu,
                                const gd_demod_shape* s,
                                gpudsp_queue* queue,
                                const gd_program* program,
                                const void* host_taps)
{
    if (gpu->is_unrolled)
        memcpy(gpu->arguments.taps, host_taps, (size_t)unrolled_bytes(s));
    GD_TRY(gd_kernel_load(queue, program, "filter", &gpu->filter));
    GD_TRY(gd_kernel_load(queue, program, "total", &gpu->total));
    GD_TRY(gd_kernel_load(queue, program, "track", &gpu->track));
    return gd_kernel_load(queue, program, "finish", &gpu->finish);
}

static gpudsp_status
track(const gd_demod_gpu* gpu, gpudsp_queue* queue, gd_demod_arguments a)
{
    a.tiles = GD_DIVIDE_UP(a.n_frames, gd_demod_chunk);
    const size_t blocks = (size_t)a.tiles * a.input.n_streams;
    if (a.tiles > 1)
        GD_TRY(gd_kernel_launch(queue, &gpu->total, blocks, &a));
    /* A live receiver's call has a few frames of each of many streams. */
    gd_kernel kernel = gpu->track;
    const int needed = GD_DIVIDE_UP(a.n_frames, gd_demod_own_frames);
    kernel.threads = GD_MIN(GD_ROUND_UP(needed, 32), kernel.threads);
    return gd_kernel_launch(queue, &kernel, blocks, &a);
}

gpudsp_status gd_demod_gpu_run(gd_demod_gpu* gpu,
                               const gd_demod_shape* s,
                               gpudsp_queue* queue,
                               gd_demod_arguments a)
{
    const size_t streams = a.input.n_streams;
    const int outputs = a.n_frames ? (a.n_frames + a.tracks) * s->frame_size : 0;
    const size_t movers = gd_input_movers(&a.input, &gpu->filter);
    a.tiles = GD_DIVIDE_UP(outputs, gpu->tile_outputs);
    gpu->arguments.a = a;
    const size_t groups = GD_DIVIDE_UP(streams, (size_t)gpu->tile_streams);
    GD_TRY(gd_kernel_launch(
        queue, &gpu->filter, movers + groups * (size_t)a.tiles, &gpu->arguments));
    if (a.n_frames == 0 || !a.tracks)
        return GPUDSP_OK;
    GD_TRY(track(gpu, queue, a));

    const int threads = GD_DIVIDE_UP(a.n_out, gd_demod_own);
    a.tiles = GD_DIVIDE_UP(threads, 32);
    const int each = s->streams.interleaved ? threads : a.tiles * 32;
    return gd_launch_threads(queue, &gpu->finish, streams * (size_t)each, &a);
}
