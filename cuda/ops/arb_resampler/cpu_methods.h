/* The sums of arguments.h on the CPU, for one piece of one stream. */
#ifndef GD_ARB_RESAMPLER_CPU_METHODS_H
#define GD_ARB_RESAMPLER_CPU_METHODS_H

#include "base/vectors.h"
#include "ops/arb_resampler/clock.h"
#include "ops/arb_resampler/filter.h"

#define gd_arb_two_stage_create GD_REAL(gd_arb_two_stage_create)
#define gd_arb_interpolate GD_REAL(gd_arb_interpolate)
#define gd_arb_decimate GD_REAL(gd_arb_decimate)
#define gd_arb_polyphase_create GD_REAL(gd_arb_polyphase_create)
#define gd_arb_polyphase_run GD_REAL(gd_arb_polyphase_run)

enum {
    gd_arb_piece_outputs = 2048, /* at the most */
    gd_arb_at_once =
        4 * gd_register_lanes /* numbers, so a buffer needs that many to spare */
};

/* The furthest that a piece's last output is from its first. */
static inline int gd_arb_piece_samples(const gd_arb_filter* f)
{
    return f->taps > 1024 ? f->taps : 1024;
}

typedef struct {
    const gd_input* input;
    size_t stream;
    gd_ticks origin, step; /* in units of 2^-64 samples */
    gd_real rate;
    int n_out;
} gd_arb_piece;

/* A time's fraction, from 0 to 1. */
static inline gd_real gd_arb_fraction(gd_ticks time)
{
    return (gd_real)(int64_t)((uint64_t)time >> 11) * (gd_real)0x1p-53;
}

/* Adds up a vector that holds samples of so many parts. */
static inline void gd_arb_store_sum(const gd_register* v, int floats, gd_real* to)
{
#ifdef GD_IN_DOUBLE
    const gd_real even = (*v)[0] + (*v)[2], odd = (*v)[1] + (*v)[3];
#else
    const gd_real even = ((*v)[0] + (*v)[4]) + ((*v)[2] + (*v)[6]);
    const gd_real odd = ((*v)[1] + (*v)[5]) + ((*v)[3] + (*v)[7]);
#endif
    to[floats - 1] = odd;
    to[0] = floats == 2 ? even : even + odd;
}

typedef struct gd_arb_two_stage gd_arb_two_stage;
typedef struct gd_arb_polyphase gd_arb_polyphase;

gpudsp_status gd_arb_two_stage_create(gd_pool* pool,
                                      const gd_arb_filter* filter,
                                      gd_arb_two_stage** made);
void gd_arb_interpolate(const gd_arb_two_stage* s,
                        const gd_arb_piece* piece,
                        gd_real* out);
/* With `continues`, it goes on from the cells of the stream's piece before. */
void gd_arb_decimate(const gd_arb_two_stage* s,
                     const gd_arb_piece* piece,
                     bool continues,
                     gd_real* out);

gpudsp_status gd_arb_polyphase_create(gd_pool* pool,
                                      const gd_arb_filter* filter,
                                      gd_reals given,
                                      gd_arb_polyphase** made);
void gd_arb_polyphase_run(const gd_arb_polyphase* p,
                          const gd_arb_piece* piece,
                          gd_real* out);

#endif
