/* The length of Bluestein's convolution, and how it is cut into columns and rows. */
#ifndef GD_FFT_CHIRP_PLAN_H
#define GD_FFT_CHIRP_PLAN_H

#include "dsp/fft/layout.h"

enum { gd_chirp_most_levels = 2 };

/* The columns of one table. */
typedef struct {
    gd_fft_strip strip;
    int span; /* the points of a row */
    int min_blocks;
} gd_chirp_level;

typedef struct {
    int size;
    int64_t length;
    int levels; /* 0 if all of it is on chip */
    gd_chirp_level level[gd_chirp_most_levels];
    gd_fft_layout row; /* its radices are the squares, and twice their side */
    int spilled;       /* squares that wait in L2 */
    int threads, min_blocks, shared_bytes;
} gd_chirp_plan;

static inline int gd_chirp_square_bytes(const gd_chirp_plan* plan)
{
    const int side = plan->row.radix[1];
    return gd_fft_point_bytes(&plan->row) * side * (side + 1);
}

/* False if the size is too large. */
bool gd_chirp_choose_plan(int size,
                          bool in_double,
                          const gpudsp_internal_limits* limits,
                          gd_chirp_plan* plan);

gd_program gd_chirp_row_program(const gd_chirp_plan* plan);
gd_program gd_chirp_column_program(const gd_chirp_plan* plan, int level);
void gd_chirp_describe(const gd_chirp_plan* plan, char* text, size_t capacity);

#endif
