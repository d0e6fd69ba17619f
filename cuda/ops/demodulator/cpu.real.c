/* The demodulator's CPU path. arguments.h describes its three steps. */
#include "base/integers.h"
#include "base/turns.h"
#include "base/vectors.h"
#include "ops/demodulator/paths.h"
#include "ops/demodulator/rules.cuh"

#include <complex.h>
#include <volk/volk.h>

enum { lanes = gd_register_lanes, in_double = sizeof(gd_real) == 8 };

struct gd_demod_cpu {
    gd_demod_shape shape;
    int run_frames; /* that are detected and filtered at once */
    size_t row_pitch;
    gd_real *samples, *rows, *audio;
    gd_real treble_left[32 * gd_demod_own], drift_left[32 * gd_demod_own];
};

typedef struct {
    const gd_demod_cpu* cpu;
    gd_demod_arguments a;
} job;

/* Consecutive frames of one stream, and the input that is held for them. */
typedef struct {
    size_t stream;
    int first_frame, frames;
    int64_t start; /* the sample that the rows begin with */
    int count;
} run;

typedef __typeof__((gd_register){ 0 } < 0) mask;

#define VECTOR_AT(floats) (*(gd_register*)(floats))
#define EITHER(is_first, first, second) \
    ((gd_register)(((is_first) & (mask)(first)) | (~(is_first) & (mask)(second))))
#define SIZE_OF(v) ((gd_register)((mask)(v) & ~(mask)(-(gd_register){ 0 })))

gpudsp_status GD_REAL(gd_demod_cpu_open)(const gd_demod_shape* s,
                                         const gd_demod_arguments* lasting,
                                         gd_pool* pool,
                                         gd_demod_cpu** made)
{
    GD_POOL_NEW(pool, *made, 1);
    gd_demod_cpu* cpu = *made;
    const int wanted = 2048; /* samples, which stay in the cache from step to step */
    const int frame_samples = gd_demod_span(s, s->frame_size) - s->tap_pitch;
    cpu->shape = *s;
    cpu->run_frames = GD_MIN(GD_DIVIDE_UP(wanted, frame_samples), 4096 / s->frame_size);
    const int outputs = cpu->run_frames * s->frame_size;
    cpu->row_pitch = (size_t)GD_ROUND_UP(
        gd_demod_span(s, outputs) + 2 * gd_demod_margin(s) + 2 * lanes, lanes);
    GD_POOL_NEW(pool, cpu->samples, 2 * cpu->row_pitch);
    GD_POOL_NEW(pool, cpu->rows, 4 * cpu->row_pitch);
    GD_POOL_NEW(pool, cpu->audio, 2 * (size_t)outputs);
    for (int i = 0; i < s->frame_size; i++) {
        const gd_demod_settings* t = &lasting->settings;
        const gd_real treble =
            s->has_deemphasis ? gd_decayed(1, t->treble_decay, i + 1) : 0;
        cpu->treble_left[i] = treble < (gd_real)(in_double ? 1e-20 : 1e-10) ? 0 : treble;
        cpu->drift_left[i] = s->has_high_pass ? gd_decayed(1, t->drift_decay, i + 1) : 0;
    }
    return GPUDSP_OK;
}

/* Rows 0 and 1 are the detector's. I and Q, from one sample earlier, are 2 and 3. */
static gd_real* row_of(const gd_demod_cpu* cpu, int row)
{
    return cpu->rows + (size_t)row * cpu->row_pitch;
}

/* Of output m, from the sample at which output 0 is. */
static gd_place place_of(const job* j, int m)
{
    return j->a.first_fraction + (gd_place)m * j->cpu->shape.step;
}

/* Where in the rows the sample is that output m stands at, or just after. */
static int64_t index_of(const job* j, const run* r, int m)
{
    return j->a.first + (int64_t)(place_of(j, m) >> 64) - r->start;
}

GD_WIDEST_VECTORS static void split(const gd_real* restrict x,
                                    size_t n,
                                    gd_real most_power,
                                    gd_real* restrict re,
                                    gd_real* restrict im)
{
    for (size_t i = 0; i < n; i++) {
        re[i] = x[2 * i];
        im[i] = x[2 * i + 1];
    }
    for (size_t i = 0; i < n; i += lanes) {
        const gd_register a = VECTOR_AT(re + i), b = VECTOR_AT(im + i);
        const mask is_sane = a * a + b * b < most_power;
        VECTOR_AT(re + i) = (gd_register)(is_sane & (mask)a);
        VECTOR_AT(im + i) = (gd_register)(is_sane & (mask)b);
    }
}

GD_WIDEST_VECTORS static void
angles(const gd_real* re, const gd_real* im, int n, gd_real* to)
{
    for (int i = 0; i < n; i += lanes) {
        const gd_register a = VECTOR_AT(re + i), b = VECTOR_AT(im + i);
        const gd_register c = VECTOR_AT(re + i + 1), d = VECTOR_AT(im + i + 1);
        const gd_register x = c * a + d * b, y = d * a - c * b;
        const mask is_steep = SIZE_OF(y) > SIZE_OF(x);
        const gd_register larger = EITHER(is_steep, SIZE_OF(y), SIZE_OF(x));
        const gd_register t = EITHER(is_steep, SIZE_OF(x), SIZE_OF(y)) / larger,
                          s = t * t;
        gd_register angle = t * GD_ARCTANGENT(s);
        angle = EITHER(is_steep, (gd_real)M_PI_2 - angle, angle);
        angle = EITHER(x < 0, (gd_real)M_PI - angle, angle);
        angle = EITHER(y < 0, -angle, angle);
        VECTOR_AT(to + i) = (gd_register)((larger > GD_LEAST_PRODUCT) & (mask)angle);
    }
}

static void magnitudes(const gd_real* x, size_t n, gd_real* to)
{
#ifdef GD_IN_DOUBLE
    for (size_t i = 0; i < n; i++)
        to[i] = sqrt(x[2 * i] * x[2 * i] + x[2 * i + 1] * x[2 * i + 1]);
#else
    volk_32fc_magnitude_32f(to, (const lv_32fc_t*)x, (unsigned)n);
#endif
}

GD_WIDEST_VECTORS static void scale(const gd_real* x, gd_real gain, int n, gd_real* to)
{
    for (int i = 0; i < n; i += lanes)
        VECTOR_AT(to + i) = VECTOR_AT(x + i) * gain;
}

GD_WIDEST_VECTORS static gd_real dot(const gd_real* a, const gd_real* b, int n)
{
    gd_register sums = { 0 };
    gd_real sum = 0;
    int i = 0;
    for (; i + lanes <= n; i += lanes)
        sums += VECTOR_AT(a + i) * VECTOR_AT(b + i);
    for (; i < n; i++)
        sum += a[i] * b[i];
    for (i = 0; i < lanes; i++)
        sum += sums[i];
    return sum;
}

/* Turns row 0 into left and row 1 into right, but for the margins. */
GD_WIDEST_VECTORS static void decode_stereo(const job* j, const run* r)
{
    const int hop = j->cpu->shape.pilot_hop, margin = 2 * hop;
    const gd_real *re = j->a.pilot_taps, *im = re + margin;
    gd_real *left = row_of(j->cpu, 0), *right = row_of(j->cpu, 1);
    /* The pilot is measured at multiples of the hop, counted from the stream's start. */
    const int first = margin - (int)(((j->a.n_before + r->start) % hop + hop) % hop);
    gd_real a = dot(left + first - hop, re, margin),
            b = -dot(left + first - hop, im, margin);
    for (int at = first; at < r->count - margin; at += hop) {
        const gd_real c = dot(left + at, re, margin), d = -dot(left + at, im, margin);
        for (int i = 0; i < hop; i++) {
            const gd_real x = a * re[hop + i] - b * im[hop + i] + c * re[i] - d * im[i];
            const gd_real y = a * im[hop + i] + b * re[hop + i] + c * im[i] + d * re[i];
            const gd_real difference = left[at + i] * gd_subcarrier(&j->a.settings, x, y);
            right[at + i] = left[at + i] - difference;
            left[at + i] += difference;
        }
        a = c;
        b = d;
    }
}

/* Sets where the filter is to read each row. */
static void detect(const job* j, const run* r, const gd_real** rows)
{
    const gd_demod_cpu* cpu = j->cpu;
    const gd_detector detector = cpu->shape.detector;
    gd_real *re = row_of(cpu, 2), *im = row_of(cpu, 3), *detected = row_of(cpu, 0);
    gd_input_gather(&cpu->shape.streams,
                    &j->a.input,
                    r->stream,
                    r->start - 1,
                    r->count + 1,
                    cpu->samples);
    split(cpu->samples, (size_t)r->count + 1, gd_most_power(detector), re, im);
    const bool is_linear = detector == gd_detect_sideband || detector == gd_detect_tone;
    rows[0] = is_linear ? re + 1 : detected;
    rows[1] = is_linear ? im + 1 : row_of(cpu, 1);
    if (detector == gd_detect_envelope)
        magnitudes(cpu->samples + 2, (size_t)r->count, detected);
    else if (!is_linear)
        angles(re, im, r->count, detected);
    for (int i = 0; detector == gd_detect_envelope && i < r->count; i++)
        detected[i] =
            detected[i] * detected[i] < gd_most_power(detector) ? detected[i] : 0;
    if (detector == gd_detect_stereo)
        decode_stereo(j, r);
}

/* Four outputs at a time share each load of the taps. */
GD_WIDEST_VECTORS static void filter_row(
    const job* j, const run* r, const gd_real* row, const gd_real* taps, gd_real* to)
{
    enum { together = 4 };
    const gd_demod_shape* s = &j->cpu->shape;
    const int first = r->first_frame * s->frame_size, pitch = s->tap_pitch;
    const gd_real* origin =
        row + (j->a.first - r->start - s->before + (int64_t)(place_of(j, first) >> 64));
    gd_place place = (uint64_t)place_of(j, first);
    for (int m = 0; m < r->frames * s->frame_size; m += together) {
        const gd_real* from[together];
        gd_real fraction[together];
        gd_register sums[together] = { 0 };
        for (int i = 0; i < together; i++, place += s->step) {
            from[i] = origin + (int64_t)(place >> 64);
            fraction[i] = gd_from_halfway((uint64_t)place);
        }
        for (int term = s->terms - 1; term >= 0; term--) {
            const gd_real* these = taps + (size_t)term * (size_t)pitch;
            for (int i = 0; i < together; i++)
                sums[i] *= fraction[i];
            for (int k = 0; k < pitch; k += lanes)
                for (int i = 0; i < together; i++)
                    sums[i] += VECTOR_AT(these + k) * VECTOR_AT(from[i] + k);
        }
        for (int i = 0; i < together; i++) {
            const gd_register v = sums[i];
            gd_real sum = (gd_real)-0.0; /* which changes nothing that is added to it */
            for (int k = 0, half = lanes / 2; k < half; k += 2)
                sum += (v[k] + v[half + k]) + (v[k + 1] + v[half + k + 1]);
            to[m + i] = sum;
        }
    }
}

/* Each step of the tone rounds, so in double it is often set anew. */
static void move_to_tone(const job* j, int first, int n, gd_real* const* audio)
{
    const int stretch = in_double ? 32 : n;
    const double complex step = cexp(I * gd_radians(j->a.turn_step));
    for (int m = 0; m < n;) {
        double complex turn =
            cexp(I * gd_radians(j->a.turn + (uint64_t)(first + m) * j->a.turn_step));
        for (const int end = GD_MIN(m + stretch, n); m < end; m++, turn *= step)
            audio[0][m] =
                (gd_real)(audio[0][m] * creal(turn) - audio[1][m] * cimag(turn));
    }
}

/* Leaves each channel's filtered audio in `audio`. */
static void
filter(const job* j, const run* r, const gd_real* const* rows, gd_real* const* audio)
{
    const gd_demod_shape* s = &j->cpu->shape;
    const int first = r->first_frame * s->frame_size, n = r->frames * s->frame_size;
    if (gd_demod_n_taps(s) == 1)
        scale(rows[0], j->a.taps[0], n, audio[0]);
    else
        for (int row = 0; row < s->rows && row < 2; row++)
            filter_row(j,
                       r,
                       rows[row],
                       j->a.taps + (ptrdiff_t)row * s->terms * s->tap_pitch,
                       audio[row]);
    for (int m = 0; s->detector == gd_detect_sideband && m < n; m += lanes)
        VECTOR_AT(audio[0] + m) += VECTOR_AT(audio[1] + m);
    if (s->detector == gd_detect_tone)
        move_to_tone(j, first, n, audio);
}

GD_WIDEST_VECTORS static gd_real level_of_frame(const job* j, const gd_real* u)
{
    const gd_demod_shape* s = &j->cpu->shape;
    gd_register peaks = { 0 }, means = { 0 };
    for (int i = 0; i < s->frame_size; i += lanes) {
        const gd_register v = VECTOR_AT(u + i);
        peaks = EITHER(SIZE_OF(v) > peaks, SIZE_OF(v), peaks);
        gd_register weighted = VECTOR_AT(j->a.hann + i) * v;
        if (s->detector != gd_detect_envelope)
            weighted *= v;
        means += weighted;
    }
    gd_real peak = 0, mean = 0;
    for (int i = 0; i < lanes; i++) {
        peak = GD_MAX(peak, peaks[i]);
        mean += means[i];
    }
    return gd_level_of(s->detector, peak, mean);
}

/* Runs the poles over one frame, from rest and in place. */
GD_WIDEST_VECTORS static gd_frame_sums sum_frame(const job* j, gd_real* u)
{
    const gd_demod_shape* s = &j->cpu->shape;
    gd_frame_sums sums = { .level = s->has_agc ? level_of_frame(j, u) : 0 };
    const gd_real p = j->a.settings.treble_pole, q = j->a.settings.drift_pole;
    for (int i = 0; (s->has_deemphasis || s->has_high_pass) && i < s->frame_size; i++) {
        sums.treble = (1 - p) * u[i] + p * sums.treble;
        sums.drift = (1 - q) * u[i] + q * sums.drift;
        u[i] = sums.treble - sums.drift;
    }
    return sums;
}

static gd_real power_of(const job* j, const run* r, int frame)
{
    const int size = j->cpu->shape.frame_size;
    const int64_t first = index_of(j, r, frame * size);
    const int n = (int)(index_of(j, r, (frame + 1) * size) - first);
    const gd_real *re = row_of(j->cpu, 2) + 1 + first,
                  *im = row_of(j->cpu, 3) + 1 + first;
    return (dot(re, re, n) + dot(im, im, n)) / (gd_real)n;
}

static size_t first_sums(const job* j, size_t stream)
{
    return stream * (size_t)(j->a.n_frames + 1) * (size_t)j->cpu->shape.channels;
}

static gd_real* unfinished_at(const job* j, int channel, size_t stream, int m)
{
    const gd_audio* audio = &j->a.unfinished;
    return (gd_real*)audio->first[channel] + (long long)stream * audio->stream_stride +
           m * audio->time_stride;
}

static void filter_run(const job* j, size_t stream, int first_frame, int frames)
{
    const gd_demod_cpu* cpu = j->cpu;
    const gd_demod_shape* s = &cpu->shape;
    const int size = s->frame_size, first = first_frame * size,
              margin = gd_demod_margin(s);
    const run r = { stream,
                    first_frame,
                    frames,
                    j->a.first + (int64_t)(place_of(j, first) >> 64) - s->before - margin,
                    gd_demod_span(s, frames * size) + 2 * margin };
    const gd_real* rows[2];
    gd_real* const audio[2] = { cpu->audio,
                                cpu->audio + (ptrdiff_t)cpu->run_frames * size };
    detect(j, &r, rows);
    filter(j, &r, rows, audio);
    for (int c = 0; c < s->channels && c < 2; c++) {
        for (int f = 0; j->a.tracks && f < frames; f++) {
            gd_frame_sums sums = sum_frame(j, audio[c] + (ptrdiff_t)f * size);
            sums.power = j->a.measures_power ? power_of(j, &r, first_frame + f) : 0;
            j->a.sums[first_sums(j, stream) +
                      (size_t)((first_frame + f) * s->channels + c)] = sums;
        }
        const int n = GD_MIN(frames * size, j->a.n_out - first);
        gd_real* out = n > 0 ? unfinished_at(j, c, stream, first) : NULL;
        for (int m = 0; m < n; m++)
            out[m * j->a.unfinished.time_stride] = audio[c][m];
    }
}

GD_WIDEST_VECTORS static void finish_frame(
    const gd_demod_cpu* cpu, gd_frame_mix mix, gd_real* out, long long stride, int n)
{
    const gd_real most = cpu->shape.has_agc ? 1 : INFINITY;
    for (int i = 0; i < n; i++) {
        const gd_real y = (out[i * stride] + mix.treble * cpu->treble_left[i] -
                           mix.drift * cpu->drift_left[i]) *
                          (mix.gain + mix.slope * (gd_real)i);
        const gd_real under = y < most ? y : most;
        out[i * stride] = under > -most ? under : -most;
    }
}

static void track_and_finish(const job* j, size_t stream)
{
    const gd_demod_arguments* a = &j->a;
    const gd_demod_shape* s = &j->cpu->shape;
    const gd_demod_settings* t = &a->settings;
    const gd_frame_sums* sums = a->sums + first_sums(j, stream);
    const int size = s->frame_size;
    const gd_real threshold = a->thresholds[stream];
    gd_legacy before = a->earlier ? a->earlier[stream] : gd_legacy_at_start();
    gd_legacy now =
        gd_joined(t, size, before, gd_legacy_of(t, sums, s->channels, threshold));
    for (int f = 0; f < a->n_frames; f++, sums += s->channels) {
        const gd_legacy next = gd_joined(
            t, size, now, gd_legacy_of(t, sums + s->channels, s->channels, threshold));
        const gd_real gain = gd_gain_of(t, s->has_agc, now);
        const gd_real slope = (gd_gain_of(t, s->has_agc, next) - gain) / (gd_real)size;
        for (int c = 0; c < s->channels && c < 2; c++)
            finish_frame(j->cpu,
                         (gd_frame_mix){ before.treble[c], before.drift[c], gain, slope },
                         unfinished_at(j, c, stream, f * size),
                         a->unfinished.time_stride,
                         GD_MIN(size, a->n_out - f * size));
        if (a->records)
            a->records[(size_t)f * a->input.n_streams + stream] =
                (gd_squelch_record){ (float)sums->power, gain > 0 || slope > 0 };
        before = now;
        now = next;
    }
    before.frames = 0;
    a->later[stream] = before;
}

static void store_from_scratch(const job* j, size_t stream)
{
    const gd_demod_shape* s = &j->cpu->shape;
    const gd_audio* out = &j->a.out;
    const size_t offset = stream * (size_t)out->stream_stride *
                          gpudsp_internal_sample_bytes(s->output_type);
    for (int c = 0; c < s->channels && c < 2; c++)
        gd_samples_from_real(s->output_type,
                             unfinished_at(j, c, stream, 0),
                             (size_t)j->a.n_out,
                             (char*)out->first[c] + offset,
                             (size_t)out->time_stride,
                             j->a.clipped);
}

static void run_piece(const void* arguments)
{
    const job* j = arguments;
    const int frames = j->a.n_frames ? j->a.n_frames + j->a.tracks : 0;
    for (size_t stream = 0; frames > 0 && stream < j->a.input.n_streams; stream++) {
        for (int f = 0; f < frames; f += j->cpu->run_frames)
            filter_run(j, stream, f, GD_MIN(j->cpu->run_frames, frames - f));
        if (j->a.tracks)
            track_and_finish(j, stream);
        if (gd_demod_narrows(&j->cpu->shape))
            store_from_scratch(j, stream);
    }
    gd_input_move_history(&j->cpu->shape.streams, &j->a.input);
}

gpudsp_status GD_REAL(gd_demod_cpu_run)(const gd_demod_cpu* cpu,
                                        gpudsp_queue* queue,
                                        const gd_demod_arguments* piece)
{
    gd_demod_arguments a = *piece;
    a.input = gd_input_for_job(queue, a.input);
    a.taps = gd_job_address(queue, a.taps);
    a.pilot_taps = gd_job_address(queue, a.pilot_taps);
    a.hann = gd_job_address(queue, a.hann);
    a.thresholds = gd_job_address(queue, a.thresholds);
    for (int c = 0; c < 2; c++) {
        a.out.first[c] = gd_job_address(queue, a.out.first[c]);
        a.unfinished.first[c] = gd_job_address(queue, a.unfinished.first[c]);
    }
    a.sums = gd_job_address(queue, a.sums);
    a.earlier = gd_job_address(queue, a.earlier);
    a.later = gd_job_address(queue, a.later);
    a.records = gd_job_address(queue, a.records);
    return queue->backend->run(queue, run_piece, &(job){ cpu, a }, sizeof(job));
}
