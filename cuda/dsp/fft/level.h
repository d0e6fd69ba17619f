/* The host's half of level.cuh: a level's strips, and the turns between levels. */
#ifndef GD_FFT_LEVEL_H
#define GD_FFT_LEVEL_H

#include "dsp/fft/layout.h"

/* The size is a power of two, or three times one. The last level has one column. */
gd_fft_strip gd_fft_level_of(int size, bool is_last, bool in_double);

/* These two are quick, for a search. The first is of a level that is not the last. */
int gd_fft_level_columns(int size, bool in_double);
bool gd_fft_level_fits(int size, int columns, bool in_double, int shared_bytes);

/*
 * What each of a thread's points is turned by beyond its first, as [row][point]. Over the
 * level's length, row k makes first + k step turns.
 */
gpudsp_status gd_fft_upload_turns(gd_pool* pool,
                                  const gd_fft_layout* level,
                                  int rows,
                                  double first,
                                  double step,
                                  void** made);

#endif
