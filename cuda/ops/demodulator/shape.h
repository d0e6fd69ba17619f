/* A demodulator's config, checked, and all that follows from it. */
#ifndef GD_DEMOD_SHAPE_H
#define GD_DEMOD_SHAPE_H

#include "base/samples.h"
#include "ops/demodulator/arguments.h"
#include "stream/history.h"

#include <gpudsp/demodulator.h>

/* A place in the input, in 2^-64 samples. */
__extension__ typedef unsigned __int128 gd_place;

typedef struct {
    gd_streams streams;
    gpudsp_sample_type output_type;
    gd_detector detector;
    int rows;     /* real signals that the detector gives the filter */
    int channels; /* of audio */
    bool has_deemphasis, has_high_pass, has_agc;
    int frame_size;
    gd_place step; /* from one output to the next */
    unsigned long long turn_step;
    gpudsp_demodulator_config config; /* with the mode's defaults, and no squelch_db */
    double high_pass_hz;

    /*
     * An output at n + f, for a whole n, reads the samples n - before to n + after. Each
     * tap is a polynomial in f - 1/2, of one term if the step is whole.
     */
    int before, after, terms;
    int tap_pitch; /* their count, with zeros up to a whole number of vectors */
    double cutoff_cycles, centre_cycles, filter_gain, deemphasis_samples;

    int pilot_hop; /* samples between measurements of the stereo pilot; 0 for mono */
    double pilot_cycles;
} gd_demod_shape;

gpudsp_status gd_demod_shape_of(const gpudsp_demodulator_config* c, gd_demod_shape* made);

gpudsp_status gd_demod_check_squelch(const double* squelch_db, size_t n, size_t batch);

static inline int gd_demod_n_taps(const gd_demod_shape* s)
{
    return s->before + 1 + s->after;
}

/* The samples that the detector reads on either side of those that it gives. */
static inline int gd_demod_margin(const gd_demod_shape* s) { return 2 * s->pilot_hop; }

/* The most samples that so many consecutive outputs lie over, with all of tap_pitch. */
static inline int gd_demod_span(const gd_demod_shape* s, int outputs)
{
    return (int)(s->step * (gd_place)outputs >> 64) + 1 + s->tap_pitch;
}

/* Whether unfinished audio needs a scratch. */
static inline bool gd_demod_narrows(const gd_demod_shape* s)
{
    return s->output_type != gd_working_type(false, s->streams.in_double);
}

/* Sets a's settings, and uploads its filters. Leaves a copy of a->taps in `setup`. */
gpudsp_status gd_demod_design(const gd_demod_shape* s,
                              gd_pool* pool,
                              gd_pool* setup,
                              gd_demod_arguments* a,
                              const void** host_taps);
GD_IN_DOUBLE_TOO(gd_demod_design);

#endif
