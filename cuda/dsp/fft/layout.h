/* The host's half of the FFT in block.cuh: its passes, layout and twiddles. */
#ifndef GD_FFT_LAYOUT_H
#define GD_FFT_LAYOUT_H

#include "device/kernel.h"

enum { gd_fft_max_passes = 10, gd_fft_largest_prime = 13 };

typedef struct {
    int size;
    int passes;
    int radix[gd_fft_max_passes];
    int stride[gd_fft_max_passes]; /* of each digit, in points */
    int pitch;                     /* from one transform to the next */
    bool in_double;
    /* Not 0 for Bluestein's method. The passes are then those of this larger size. */
    int padded;
} gd_fft_layout;

/* The product of the radices. */
static inline int gd_fft_points(const gd_fft_layout* layout)
{
    return layout->padded ? layout->padded : layout->size;
}

/* The inputs that a thread takes at once, as in block.cuh. */
static inline int gd_fft_first_radix(const gd_fft_layout* layout)
{
    const int step = gd_fft_points(layout) / layout->radix[0];
    return (layout->size + step - 1) / step;
}

static inline int gd_fft_point_bytes(const gd_fft_layout* layout)
{
    return 2 * gd_real_bytes(layout->in_double);
}

/*
 * Splits `size` into the fewest radices, the largest first, with no padding. False if it
 * has a prime factor above gd_fft_largest_prime.
 */
bool gd_fft_factor(int size, bool in_double, gd_fft_layout* layout);

/*
 * The same for any size that a card could hold: it also has butterflies of larger primes,
 * and Bluestein's method. The caller must allow for gd_fft_least_pitch and
 * gd_fft_extra_registers, and its kernel for has_input and has_bin.
 */
bool gd_fft_factor_any(int size, bool in_double, gd_fft_layout* layout);

/* The room that a transform needs. With less, Bluestein's passes use only one bank. */
int gd_fft_least_pitch(const gd_fft_layout* layout);

int gd_fft_largest_radix(const gd_fft_layout* layout);

/* What a thread needs beyond the registers for a layout of gd_fft_factor's. */
int gd_fft_extra_registers(const gd_fft_layout* layout);

/* Whether the last pass can store to global memory in whole 64-byte pieces. */
bool gd_fft_stores_directly(const gd_fft_layout* layout);

/*
 * Pads the layout for the fewest bank conflicts, keeping the pitch within max_pitch.
 * Threads write consecutive inputs, and go on writer_step transforms further after each.
 */
void gd_fft_pad(gd_fft_layout* layout, int writer_step, int max_pitch);

/* For neighbouring threads on neighbouring transforms: starts each in another bank. */
void gd_fft_stagger(gd_fft_layout* layout, int columns);

/*
 * Pads a layout of two passes or more for from_into on `count` transforms, with either
 * its inputs or its bins taken across them.
 */
void gd_fft_pad_across(gd_fft_layout* layout,
                       int count,
                       bool takes_across,
                       int max_pitch);

/* Neighbouring columns of a table, which one block transforms side by side. */
typedef struct {
    gd_fft_layout fft;
    int columns, threads, shared_bytes;
} gd_fft_strip;

/* Its columns are a power of two, up to max_columns. False if too few would fit. */
bool gd_fft_plan_strip(
    int height, bool in_double, int max_columns, int max_bytes, gd_fft_strip* strip);

/* Defines COLUMN_LAYOUT, COLUMNS and COLUMN_THREADS. */
void gd_fft_define_strip(gd_program* program, const gd_fft_strip* strip);

int gd_fft_twiddle_count(const gd_fft_layout* layout);
gpudsp_status
gd_fft_upload_twiddles(gd_pool* pool, const gd_fft_layout* layout, void** made);

/* Defines the fft::layout type. A program with only one calls it FFT_LAYOUT. */
void gd_fft_define_as(gd_program* program, const char* name, const gd_fft_layout* layout);

static inline void gd_fft_define(gd_program* program, const gd_fft_layout* layout)
{
    gd_fft_define_as(program, "FFT_LAYOUT", layout);
}

#endif
