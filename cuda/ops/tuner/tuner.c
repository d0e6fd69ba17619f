/* The tuner as a stream: which frames are due, and under which tuning each is made. */
#include "internal/tuner.h"
#include "base/checks.h"
#include "base/integers.h"
#include "ops/tuner/mixer.h"
#include "ops/tuner/tunings.h"

#include <stdio.h>
#include <string.h>

struct gpudsp_tuner {
    gd_stream stream;
    gd_tuner_shape shape;
    gd_bank* banks; /* or the mixer, for given taps */
    gd_mixer mixer;
    gd_tunings tunings;
    uint64_t samples, frames; /* taken and given so far */
};

static const char what[] = "tuner";

/* The method "live" leaves the plan open, but gives whole arrays a live stream's windows.
 * A filter follows a Doppler table window by window, so longer ones would give other
 * frames. */
static bool asks_for_live_windows(const gd_stream* s)
{
    return s->options.method && strcmp(s->options.method, "live") == 0;
}

static gpudsp_status configure(gd_stream* s, const void* config)
{
    gd_tuner_shape* shape = &((gpudsp_tuner*)s)->shape;
    const bool is_live = !s->options.keeps_no_history;
    GD_TRY(gd_tuner_shape_make(
        &s->pool, config, is_live || asks_for_live_windows(s), shape));
    if (is_live && shape->history > 0)
        GD_TRY(
            gd_check_kept("batch", (size_t)shape->streams.batch, (size_t)shape->history));
    s->format = gd_format_of(shape->streams, shape->output_type);
    s->format.out.width = (size_t)shape->tuners;
    s->format.delay_samples = shape->n_taps ? (double)(shape->n_taps - 1) / 2 : 0.0;
    return GPUDSP_OK;
}

/* On the CPU too, with no program. */
static gpudsp_status plan(gd_stream* s, gd_program* program)
{
    gpudsp_tuner* t = (gpudsp_tuner*)s;
    const gd_tuner_shape* shape = &t->shape;
    const char* method = asks_for_live_windows(s) ? NULL : s->options.method;
    if (shape->n_taps) {
        if (method && strcmp(method, "mix") != 0)
            return GD_REFUSE("given taps cannot run by the method '%s'", method);
        snprintf(
            s->plan, sizeof s->plan, "mix: each tuner on its own, then the resampler");
        if (program)
            gd_mixer_program(&shape->streams, program);
        return GPUDSP_OK;
    }
    GD_POOL_NEW(&s->pool, t->banks, (size_t)shape->n_banks);
    for (int i = 0; i < shape->n_banks; i++) {
        t->banks[i] = (gd_bank){ .queue = s->queue,
                                 .whole = shape,
                                 .bands = shape->banks[i].bands };
        GD_TRY(gd_bank_choose_plan(&shape->banks[i],
                                   program ? s->options.limits : NULL,
                                   method,
                                   !s->options.keeps_no_history,
                                   &t->banks[i].plan));
    }
    gd_bank_describe(&t->banks->plan, shape->n_banks, s->plan, sizeof s->plan);
    if (program)
        gd_bank_program(&t->banks->plan, &shape->streams, program);
    return GPUDSP_OK;
}

static gpudsp_status
open_paths(gd_stream* s, const void* given, const gd_program* program)
{
    gpudsp_tuner* t = (gpudsp_tuner*)s;
    const gd_tuner_shape* shape = &t->shape;
    const gpudsp_tuner_config* config = given;
    GD_TRY(program ? GPUDSP_OK : plan(s, NULL));
    GD_TRY(shape->n_taps ? gd_mixer_open(s, shape, config, program, &t->mixer)
                         : GPUDSP_OK);
    for (int i = 0; i < shape->n_banks; i++)
        GD_TRY(gd_bank_open(&s->pool, &s->setup, &t->banks[i]));
    GD_TRY(gd_keep_history(s, shape->history));
    t->tunings = (gd_tunings){ .pool = &s->pool, .shape = shape, .banks = t->banks };
    return gd_tunings_open(&t->tunings, config->freqs_hz, !s->options.keeps_no_history);
}

/* Whole hops, counted from the latest retune. A short hop leads up to each retune. */
static size_t output_count(const gd_stream* s, const size_t* n_in)
{
    const gpudsp_tuner* t = (const gpudsp_tuner*)s;
    const uint64_t end = t->samples + GD_MIN(n_in[0], (size_t)1 << 40),
                   wait = (uint64_t)t->shape.wait;
    if (s->options.keeps_no_history)
        return gd_frames_before(&t->shape, end);
    const uint64_t ready = end > wait ? gd_frames_before(&t->shape, end - wait) : 0;
    uint64_t from = t->frames;
    for (const gd_tuning* next = t->tunings.oldest->next;
         next && next->first_frame <= ready;
         next = next->next)
        from = next->first_frame;
    return ready - (ready - from) % (uint64_t)t->shape.hop - t->frames;
}

static size_t flush_count(const gd_stream* s)
{
    const gpudsp_tuner* t = (const gpudsp_tuner*)s;
    return gd_frames_before(&t->shape, t->samples) - t->frames;
}

/* `a` has the input and the output. */
static gpudsp_status run_banks(const gpudsp_tuner* t, gd_bank_arguments* a, uint64_t end)
{
    uint64_t frame = t->frames;
    for (const gd_tuning* tuning = t->tunings.oldest; tuning && frame < end;
         tuning = tuning->next) {
        const uint64_t until =
            tuning->next ? GD_MIN(tuning->next->first_frame, end) : end;
        a->n_frames = (long long)(until - frame);
        a->oscillators = gd_oscillators_of(&t->tunings, tuning, t->samples);
        a->wanted = (const unsigned*)(a->oscillators.each + t->shape.tuners);
        const gd_oscillators travel = gd_travel_of(&t->tunings, tuning);
        for (int i = 0; a->n_frames > 0 && i < t->shape.n_banks; i++) {
            GD_TRY(gd_bank_process(&t->banks[i], a, &travel, frame, tuning->number));
            a->wanted += gd_bank_mask_words(&t->banks[i]);
        }
        a->out = gd_outputs_on(&t->shape, a->out, a->n_frames * a->frame_pitch);
        frame = until;
    }
    if (a->input.next_n_history == 0)
        return GPUDSP_OK;
    return t->banks->gpu ? gd_bank_gpu_keep_history(t->banks, &a->input)
                         : GD_PICK(t->stream.in_double,
                                   gd_bank_cpu_keep_history)(t->banks, &a->input);
}

static void reset(gd_stream* s)
{
    gpudsp_tuner* t = (gpudsp_tuner*)s;
    t->samples = t->frames = 0;
    gd_tunings_restart(&t->tunings);
    if (t->mixer.filter)
        gpudsp_internal_stream_reset(t->mixer.filter);
}

static gpudsp_status process(gd_stream* s, const gd_call* call)
{
    gpudsp_tuner* t = (gpudsp_tuner*)s;
    const long long tuners = t->shape.tuners;
    const bool interleaved = s->format.interleaved;
    gd_bank_arguments a = { .input = gd_input_for_job(s->queue, call->joined[0]),
                            .out = gd_job_address(s->queue, call->out[0]),
                            .clipped = call->clipped,
                            .frame_pitch =
                                tuners * (interleaved ? t->shape.streams.batch : 1),
                            .stream_pitch =
                                tuners * (interleaved ? 1 : (long long)call->capacity) };
    if (t->banks) {
        GD_TRY(run_banks(t, &a, t->frames + call->n_out));
    } else {
        const gd_mixer_arguments mixing = {
            .input = a.input,
            .oscillators = gd_oscillators_of(&t->tunings, t->tunings.oldest, t->samples),
            .out = a.out,
            .clipped = a.clipped,
            .frame_pitch = a.frame_pitch,
            .stream_pitch = a.stream_pitch,
            .tuners = (unsigned)tuners
        };
        GD_TRY(gd_mixer_process(s, &t->shape, &t->mixer, &mixing));
    }
    t->samples += call->n_in[0];
    t->frames += call->n_out;
    gd_tunings_advance(&t->tunings, t->frames);
    if (s->options.keeps_no_history)
        reset(s);
    return GPUDSP_OK;
}

GD_OPERATION(tuner,
             .configure = configure,
             .plan = plan,
             .open = open_paths,
             .output_count = output_count,
             .flush_count = flush_count,
             .process = process,
             .reset = reset)
GD_OUTPUT_COUNT(tuner)

gpudsp_status gpudsp_tuner_process(gpudsp_tuner* t,
                                   const void* in,
                                   size_t n_in,
                                   void* out,
                                   size_t out_capacity,
                                   size_t* n_out)
{
    return gd_process(what, (gd_stream*)t, &in, n_in, &out, out_capacity, n_out);
}

size_t gpudsp_internal_tuner_total_count(const gpudsp_tuner* t, size_t n_in)
{
    return gd_frames_before(&t->shape, GD_MIN(n_in, (size_t)1 << 40));
}

int gpudsp_internal_tuner_reach(const gpudsp_tuner* t)
{
    return GD_MAX(t->shape.history, (int)t->shape.n_taps);
}

gpudsp_status gpudsp_tuner_set_freqs_hz(gpudsp_tuner* t, const double* freqs_hz, size_t n)
{
    GD_TRY(gd_check_object(what, t));
    GD_TRY(gd_blame(what, gd_tuner_check_freqs(&t->shape, freqs_hz, n, true)));
    return gd_blame(what, gd_tunings_add(&t->tunings, t->samples, freqs_hz, NULL));
}

gpudsp_status gpudsp_tuner_set_time_s(gpudsp_tuner* t, double time_s)
{
    GD_TRY(gd_check_object(what, t));
    if (!isfinite(time_s))
        return GD_REFUSE("%s: time_s is %g; use a finite time", what, time_s);
    return gd_blame(what, gd_tunings_add(&t->tunings, t->samples, NULL, &time_s));
}

gpudsp_status gpudsp_tuner_set_doppler(gpudsp_tuner* t,
                                       const double* times_s,
                                       size_t n_times,
                                       const double* offsets_hz,
                                       size_t n_columns)
{
    GD_TRY(gd_check_object(what, t));
    if (n_times > 0 && t->banks && !t->shape.has_live_windows)
        return GD_REFUSE(
            "%s: whole arrays take a Doppler table only by the method 'live'", what);
    /* The mixer has already taken every sample so far. */
    const gd_time time =
        t->banks ? t->frames * t->shape.frame_time : (gd_time)t->samples << 64;
    return gd_blame(what,
                    gd_tunings_set_doppler(
                        &t->tunings, time, times_s, n_times, offsets_hz, n_columns));
}
