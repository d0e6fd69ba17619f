/*
 * A tuner's oscillators through its retunes. A tuning holds from one input sample on.
 * Frames come later than their samples, so the earlier tunings stay until theirs are
 * made.
 */
#ifndef GD_TUNER_TUNINGS_H
#define GD_TUNER_TUNINGS_H

#include "ops/tuner/bank.h"

typedef struct gd_tuning {
    struct gd_tuning* next;
    uint64_t number; /* no other has had it */
    uint64_t first_sample, first_frame;
    uint64_t timed_sample; /* the one that is at time_s */
    double time_s;
    bool use_first_turn;
    gd_oscillator *host, *device;    /* each is followed by every bank's mask */
    struct gd_upload_mark* uploaded; /* until it is reached, `host` must not change */
} gd_tuning;

typedef struct {
    gd_pool pool;
    double first_time_s;
    gd_oscillators host, device;   /* only the table's own fields */
    const gd_doppler_cell* travel; /* [rows], on the host */
} gd_doppler_table;

/* Start from zeros but for the first three. After a failure all is as it was. */
typedef struct {
    gd_pool* pool;
    const gd_tuner_shape* shape;
    const gd_bank* banks;
    gd_tuning *oldest, *spares; /* spares are used in the order that they were dropped */
    gd_doppler_table* table;
    uint64_t count; /* of all that there have been */
} gd_tunings;

/* A live stream gets spares, so that its retunes need not allocate. */
gpudsp_status gd_tunings_open(gd_tunings* t, const double* freqs_hz, bool is_live);

/* From that sample on. NULL keeps the frequencies, or the clock. */
gpudsp_status gd_tunings_add(gd_tunings* t,
                             uint64_t sample,
                             const double* freqs_hz,
                             const double* time_s);

/* The phases stay as they are at that time. */
gpudsp_status gd_tunings_set_doppler(gd_tunings* t,
                                     gd_time time,
                                     const double* times_s,
                                     size_t rows,
                                     const double* offsets_hz,
                                     size_t columns);

/* Drops the tunings that end by that frame. */
void gd_tunings_advance(gd_tunings* t, uint64_t frame);
void gd_tunings_restart(gd_tunings* t);

/* For a call that starts at that sample, with the addresses that a kernel or a job sees.
 */
gd_oscillators
gd_oscillators_of(const gd_tunings* t, const gd_tuning* tuning, uint64_t position);

/* The same on the host, but with one column that only rises. Between two times it rises
 * by as much as any of the table's columns moves. It counts from the tuning's first
 * sample, so that it rounds alike in every call. */
gd_oscillators gd_travel_of(const gd_tunings* t, const gd_tuning* tuning);

#endif
