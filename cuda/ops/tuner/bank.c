#include "ops/tuner/bank.h"

#include "base/integers.h"
#include "dsp/window.h"

/* The main lobe of a window's response ends at beta / (pi gd_kaiser_taps) cycles a point,
 * which is where the first image of the band that it must pass begins. */
static const double grid_beta = M_PI * gd_kaiser_taps * 0.66;
static const double zoom_beta = M_PI * gd_kaiser_taps * 0.75;

/* The response of I0(beta sqrt(1 - x^2)), spread over gd_kaiser_taps points. */
static double kaiser_response(double beta, double cycles)
{
    const double square = beta * beta - pow(M_PI * gd_kaiser_taps * cycles, 2);
    const double root = sqrt(fabs(square));
    return gd_kaiser_taps *
           (root < 1e-6 ? 1.0 : (square > 0 ? sinh(root) : sin(root)) / root);
}

/* Each tap is the polynomial through its values at Chebyshev's nodes. */
static void fit_interpolator(float polynomials[][8], double scale)
{
    enum { n = 8 };
    const gd_window window = gd_kaiser(grid_beta);
    const double half = gd_kaiser_taps / 2.0;
    for (int tap = 0; tap < gd_kaiser_taps / 2; tap++) {
        double x[n], c[n];
        for (int i = 0; i < n; i++) {
            x[i] = cos(M_PI * (i + 0.5) / n) / 2;
            c[i] = scale * gd_window_at(&window, (x[i] + half - 0.5 - tap) / half);
        }
        for (int order = 1; order < n; order++) /* Newton's divided differences */
            for (int i = n - 1; i >= order; i--)
                c[i] = (c[i] - c[i - 1]) / (x[i] - x[i - order]);
        for (int node = n - 2; node >= 0; node--) /* multiplied out */
            for (int i = node; i < n - 1; i++)
                c[i] -= x[node] * c[i + 1];
        for (int i = 0; i < n; i++)
            polynomials[tap][i] = (float)c[i];
    }
}

static gpudsp_status
upload(gd_pool* pool, const float* table, int count, const float** made)
{
    return gd_upload_table(pool, table, sizeof *table * (size_t)count, (void**)made);
}

static gpudsp_status make_gains(gd_pool* pool, gd_pool* setup, gd_bank_arguments* a)
{
    const gd_bank_shape* b = &a->shape;
    float* table;
    GD_POOL_NEW(setup,
                table,
                (size_t)(b->grid + (b->zoom_bins ? b->zoom_bins + b->spectrum : 0)));
    const double grid_peak = kaiser_response(grid_beta, 0),
                 zoom_peak = kaiser_response(zoom_beta, 0);
    fit_interpolator(a->polynomials, 1 / grid_peak);
    for (int i = 0; i < b->grid; i++)
        table[i] =
            (float)(grid_peak / b->spectrum /
                    kaiser_response(grid_beta, (double)GD_MIN(i, b->grid - i) / b->grid));
    GD_TRY(upload(pool, table, b->grid, &a->grid_gains));
    if (!b->zoom_bins)
        return GPUDSP_OK;
    for (int i = 0; i <= b->zoom_bins; i++)
        table[i] = (float)(kaiser_response(zoom_beta, (double)i / b->zoom_bins) /
                           zoom_peak / gd_zoom_size);
    GD_TRY(upload(pool, table, b->zoom_bins + 1, &a->zoom_gains));
    for (int i = 0; i <= b->spectrum / 2; i++)
        table[i] =
            (float)(zoom_peak / kaiser_response(zoom_beta, (double)i / b->spectrum));
    return upload(pool, table, b->spectrum / 2 + 1, &a->lift);
}

gpudsp_status gd_bank_open(gd_pool* pool, gd_pool* setup, gd_bank* bank)
{
    gd_bank_arguments* a = &bank->fixed;
    const gd_bank_shape* b = &a->shape;
    a->shape = bank->plan.shape;
    const size_t tuners = (size_t)b->tuners,
                 aims = tuners * (size_t)bank->plan.most_windows;
    GD_TRY(make_gains(pool, setup, a));
    GD_TRY(gd_upload_table(
        pool, bank->responses, tuners * sizeof *a->responses, (void**)&a->responses));
    GD_TRY(gd_alloc(pool, aims * sizeof *a->aims, (void**)&a->aims));
    const size_t weights = tuners * (size_t)bank->plan.most_weighed * (size_t)b->grid;
    GD_TRY(gd_alloc(pool, weights * sizeof *a->weights, (void**)&a->weights));
    if (b->zoom_bins)
        GD_TRY(gd_alloc(pool,
                        aims * (size_t)(b->spectrum + b->zoom_bins) * 2 * sizeof(float),
                        &a->zoomed));
    return bank->queue->limits ? gd_bank_gpu_open(pool, bank)
                               : gd_bank_cpu_open(pool, bank);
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
        const gd_response* r = &bank->responses[i];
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
    a->n_windows = (unsigned)GD_DIVIDE_UP(a->n_frames, b->hop);
    if (b->zoom_bins) {
        const int points =
            gd_window_start(a, a->n_windows - 1) / (gd_zoom_size / b->zoom_bins) +
            b->spectrum;
        a->zoom_steps = (unsigned)GD_DIVIDE_UP(points, b->zoom_bins - gd_kaiser_taps);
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
 * `done` frames of the call come before it. */
static void keep_up(const gd_bank* bank,
                    const gd_oscillators* travel,
                    uint64_t first_frame,
                    int64_t done,
                    gd_bank_arguments* a)
{
    const int whole = bank->plan.shape.hop;
    int hop = whole - (int)(done % whole);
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
            a.out = (float*)call->out +
                    2 * (a.first_stream * a.stream_pitch + done * a.frame_pitch);
            a.n_weighed = has_doppler ? a.n_windows : bank->weighed_for != tuning;
            bank->weighed_for = 0;
            GD_TRY(bank->gpu ? gd_bank_gpu_piece(bank, &a) : gd_bank_cpu_piece(bank, &a));
            bank->weighed_for = tuning;
        }
    }
    return GPUDSP_OK;
}
