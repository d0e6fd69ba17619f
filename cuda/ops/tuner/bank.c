#include "ops/tuner/bank.h"

#include "base/integers.h"

static gd_exact_time exact_time(gd_time time, int64_t origin)
{
    return (gd_exact_time){ (uint64_t)(time >> 64) - (uint64_t)origin, (uint64_t)time };
}

gpudsp_status gd_bank_open(gd_pool* pool, gd_pool* setup, gd_bank* bank)
{
    const bool in_double = bank->plan.shape.in_double;
    bank->fixed.shape = bank->plan.shape;
    bank->fixed.exact_frame_samples = exact_time(bank->whole->frame_time, 0);
    GD_TRY(GD_PICK(in_double, gd_bank_make_tables)(pool, setup, bank));
    return bank->queue->limits ? gd_bank_gpu_open(pool, bank)
                               : GD_PICK(in_double, gd_bank_cpu_open)(pool, bank);
}

size_t gd_bank_mask_words(const gd_bank* bank)
{
    const gd_fft_layout* rows = &bank->plan.rows.fft;
    if (!bank->gpu)
        return 0;
    return (size_t)(bank->plan.shape.spectrum / rows->radix[rows->passes - 1] /
                    gd_mask_bins);
}

void gd_bank_mark_bins(const gd_bank* bank, const gd_oscillator* each, unsigned* mask)
{
    const gd_bank_shape* b = &bank->plan.shape;
    const size_t words = gd_bank_mask_words(bank),
                 groups = (size_t)b->spectrum / gd_mask_bins;
    for (size_t i = 0; i < words; i++)
        mask[i] = 0;
    for (int i = 0; words > 0 && i < b->tuners; i++) {
        const gd_band* r = &bank->bands[i];
        /* A zoomed tuner is within half a bin of the zoom from the centre. */
        const double reach =
            r->edge + 1 + (b->zoom_bins ? 0.5 * b->spectrum / b->zoom_bins : 0);
        const double centre =
            2.0 * b->spectrum +
            (b->zoom_bins ? 0 : ldexp((double)each[r->tuner].step, b->size_bits - 64));
        const size_t last = (size_t)(centre + reach) / gd_mask_bins;
        for (size_t group = (size_t)(centre - reach) / gd_mask_bins; group <= last;
             group++)
            mask[group % words] |= 1u << (group % groups / words);
    }
}

static void place_piece(const gd_bank* bank, uint64_t first_frame, gd_bank_arguments* a)
{
    const gd_bank_shape* b = &a->shape;
    const int64_t position = (int64_t)a->oscillators.position;
    const int64_t sample =
        (int64_t)(first_frame * bank->whole->frame_time >> 64) - position;
    a->origin = (sample - b->reach) & -16; /* so that loads take whole cache lines */
    a->first_time = gd_frame_time(bank->whole, first_frame, position + a->origin);
    a->exact_first_time =
        exact_time(first_frame * bank->whole->frame_time, position + a->origin);
    a->n_windows = (unsigned)GD_DIVIDE_UP(a->n_frames, b->hop);
    if (b->zoom_bins) {
        const int points =
            gd_window_start(a, a->n_windows - 1) / gd_zoom_of(b) + b->spectrum;
        a->zoom_steps =
            (unsigned)GD_DIVIDE_UP(points, b->zoom_bins - GD_KAISER_TAPS(b->in_double));
    }
}

/* A window's filter stands still, where the Doppler table is in the middle of its frames.
 * Over those the table may stray by about the softness of the filter's edge, which is a
 * twentieth of the bandwidth or less. */
static bool
stays_aimed(const gd_bank* bank, const gd_oscillators* travel, uint64_t frame, int count)
{
    const gd_bank_shape* b = &bank->plan.shape;
    const double first = gd_frame_time(bank->whole, frame, (int64_t)travel->position),
                 half = 0.5 * (count - 1) * b->frame_samples;
    const double middle_hz = gd_doppler_at(travel, 0, first + half).hz;
    const double stray_hz =
        fmax(middle_hz - gd_doppler_at(travel, 0, first).hz,
             gd_doppler_at(travel, 0, first + 2 * half).hz - middle_hz);
    return stray_hz * travel->sample_s * b->reach <= 1;
}

/* Ends a piece where the table moves too fast for whole hops, and takes those in parts.
 * `done` frames of the call come before it.
 *
 * Where a window lies decides where its filter stands, so that must not depend on where
 * calls begin. Any burst may begin one, so hops count from the start of each burst. That
 * costs a piece for each burst, in a bank whose hop does not divide it. */
static void keep_up(const gd_bank* bank,
                    const gd_oscillators* travel,
                    uint64_t first_frame,
                    int64_t done,
                    gd_bank_arguments* a)
{
    const int whole = bank->plan.shape.hop, burst = bank->whole->hop;
    const int into_burst = (int)(done % burst);
    if (burst % whole != 0)
        a->n_frames = GD_MIN(a->n_frames, burst - into_burst);
    int hop = whole - into_burst % whole;
    while (hop > 1 && !stays_aimed(bank, travel, first_frame, hop))
        hop = GD_DIVIDE_UP(hop, 2);
    int64_t frames = hop;
    while (hop == whole && frames < a->n_frames &&
           stays_aimed(bank, travel, first_frame + (uint64_t)frames, hop))
        frames += hop;
    a->shape.hop = hop;
    a->n_frames = GD_MIN(a->n_frames, frames);
}

gpudsp_status gd_bank_process(gd_bank* bank,
                              const gd_bank_arguments* call,
                              const gd_oscillators* travel,
                              uint64_t first_frame,
                              uint64_t tuning)
{
    gd_bank_arguments a = bank->fixed;
    const bool has_doppler = call->oscillators.rows > 0;
    a.input = call->input;
    a.oscillators = call->oscillators;
    a.wanted = has_doppler && !a.shape.zoom_bins ? NULL : call->wanted;
    a.clipped = call->clipped;
    a.frame_pitch = call->frame_pitch;
    a.stream_pitch = call->stream_pitch;

    const int64_t most = has_doppler ? bank->plan.most_weighed : bank->plan.most_windows;
    const int64_t all = GD_DIVIDE_UP(call->n_frames, a.shape.hop);
    const int64_t windows = GD_DIVIDE_UP(all, GD_DIVIDE_UP(all, most));
    const unsigned batch = a.input.n_streams,
                   together = (unsigned)(bank->plan.most_windows / windows);
    for (int64_t done = 0; done < call->n_frames; done += a.n_frames) {
        a.n_frames = GD_MIN(windows * bank->plan.shape.hop, call->n_frames - done);
        if (has_doppler)
            keep_up(bank, travel, first_frame + (uint64_t)done, done, &a);
        place_piece(bank, first_frame + (uint64_t)done, &a);
        for (a.first_stream = 0; a.first_stream < batch; a.first_stream += together) {
            a.n_streams = GD_MIN(together, batch - a.first_stream);
            a.out = gd_outputs_on(bank->whole,
                                  call->out,
                                  a.first_stream * a.stream_pitch + done * a.frame_pitch);
            a.n_weighed = has_doppler ? a.n_windows : bank->weighed_for != tuning;
            bank->weighed_for = 0;
            GD_TRY(bank->gpu ? gd_bank_gpu_piece(bank, &a)
                             : GD_PICK(a.shape.in_double, gd_bank_cpu_piece)(bank, &a));
            bank->weighed_for = tuning;
        }
    }
    return GPUDSP_OK;
}
