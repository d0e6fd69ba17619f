/*
 * Where a correlator stands in each of its inputs, and which frames come next. It is
 * plain arithmetic, so a call can be tried on a copy. internal/xcorr.h has the terms.
 */
#ifndef GD_XCORR_ALIGNMENT_H
#define GD_XCORR_ALIGNMENT_H

#include "internal/xcorr.h"
#include "ops/xcorr/shape.h"

/* At the common time 0, and what each sample adds. */
typedef struct {
    double delay, delay_step; /* samples */
    double turn, turn_step;   /* that undo the input's phase */
    double scale;
} gd_steering;

typedef struct {
    gd_steering steering;
    int64_t taken;
    int64_t oldest;   /* item that can still be read */
    int64_t missing;  /* items lost in gaps */
    int64_t resumed;  /* the first item after the latest break */
    int64_t settling; /* items from there on that a filter before us has spoiled */
} gd_lane;

typedef struct {
    const gd_xcorr_shape* shape;
    bool has_begun;
    bool is_starting; /* no frame has been made since `start` */
    int64_t time;     /* of the next frame's first new item */
    /* From this time on every input has samples, and integrations are counted from it.
     * The first frames after it are left out, since their windows are not full. So the
     * first integration is short, and is closed at `cut`. */
    int64_t start, cut;
    gpudsp_internal_integration open;
    gpudsp_internal_integration closed; /* if it has frames, it is the next output */
    gd_lane lanes[gd_xcorr_max_inputs];
} gd_alignment;

gpudsp_status gd_steering_of(const gpudsp_correction* correction,
                             double samp_rate,
                             double center_freq,
                             gd_steering* steering);

/* Keeps the steering and the settling. */
void gd_alignment_reset(gd_alignment* a);

/* After any change to a lane: starts again where every input has samples, if one lacks
 * them. */
void gd_alignment_settle(gd_alignment* a);

void gd_alignment_close(gd_alignment* a, bool flagged);
void gd_alignment_skip(
    gd_alignment* a, int input, int64_t item, int64_t missing, bool flagged);

/* The next frame's first new item, and the first item that is worth keeping. */
int64_t gd_alignment_item(const gd_alignment* a, int input);
int64_t gd_alignment_keep_from(const gd_alignment* a, int input);

/* The frames of the next span, given the item at which each input must stop. */
int64_t gd_alignment_span(const gd_alignment* a, const int64_t* ends);

/* Fills in all that a span's inputs have but their addresses. */
void gd_alignment_describe(const gd_alignment* a, gd_xcorr_arguments* span);

/* Returns the integrations that the frames finish, and describes them unless NULL. */
size_t gd_alignment_advance(gd_alignment* a,
                            int64_t n_frames,
                            gpudsp_internal_integration* described);

#endif
