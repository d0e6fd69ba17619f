/* A checked configuration, and the two forms in which the paths compute its sections. */
#ifndef GD_IIR_CASCADE_H
#define GD_IIR_CASCADE_H

#include "ops/iir/arguments.h"
#include "stream/stream.h"

#include <gpudsp/iir.h>

#include <complex.h>

/* Tables are worked out in more precision than any path has. */
typedef long double complex gd_exact;

typedef struct {
    gd_exact b[3], a[3]; /* a[0] is 1 */
} gd_section;

typedef struct {
    int n_sections, decimation;
    bool complex_taps;
    bool is_complex; /* the samples are, or the taps make them so */
    gd_streams streams;
    gpudsp_sample_type working_type, output_type;
    gd_section sections[gd_iir_max_sections];
} gd_cascade;

/* The tables of gd_iir_pass, for one form. */
typedef struct {
    gd_exact sections[gd_iir_max_sections][gd_iir_section_terms];
    gd_exact settled[2 * gd_iir_max_sections];
} gd_cascade_form;

gpudsp_status gd_cascade_make(const gpudsp_iir_config* config, gd_cascade* cascade);

/* Whether no pole lies outside the unit circle, to within rounding. */
bool gd_cascade_is_bounded(const gd_cascade* cascade);

/* Whether a constant input has a constant answer, which it has not with a pole at 1. */
bool gd_cascade_settles(const gd_cascade* cascade);

/*
 * The transposed direct form, which SciPy uses too. It needs double precision. Its terms
 * are b0, b1, b2, 1, a1 and a2:
 *
 *     y = u + b0 x        u' = v + b1 x - a1 y        v' = b2 x - a2 y
 */
void gd_direct_form(const gd_cascade* cascade, gd_cascade_form* form);

/*
 * A form that stays accurate in float with poles near 1, where a1 and a2 would round to
 * -2 and 1. Its terms hold the poles' distances from there, and its states do not cancel:
 *
 *     y = t0 x + t1 u + t2 v        u' = u + (x + t3 u + t4 v)        v' = v + (u + t5 v)
 */
void gd_delta_form(const gd_cascade* cascade, gd_cascade_form* form);

/* gd_iir_scan's powers for that form. It has gd_iir_powers matrices of n by n values. */
void gd_delta_powers(const gd_cascade_form* form, int n, gd_exact* powers);

/* Rounds `count` of a table's values, which are real unless the cascade's taps are not.
 */
void gd_round_table(const gd_cascade* cascade,
                    const void* exact,
                    size_t count,
                    gd_reals to);

/* The same, into device memory. */
gpudsp_status gd_upload_rounded(gd_stream* s,
                                const gd_cascade* cascade,
                                const void* exact,
                                size_t count,
                                bool in_double,
                                const void** made);

#endif
