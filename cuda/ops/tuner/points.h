/* Complex numbers for the tuner's CPU paths. */
#ifndef GD_TUNER_POINTS_H
#define GD_TUNER_POINTS_H

#include "base/reals.h"

#include <complex.h>

#ifdef GD_IN_DOUBLE
typedef double complex point;
#else
typedef float complex point;
#endif

/* An oscillator that steps in double is set anew after so many, before its roundings
 * show. */
enum { gd_most_steps = sizeof(gd_real) == 8 ? 32 : 1 << 20 };

/* C's own product also mends infinities, which makes it several times slower. */
#define TIMES(a, b)                                                          \
    __builtin_complex(__real__(a) * __real__(b) - __imag__(a) * __imag__(b), \
                      __real__(a) * __imag__(b) + __imag__(a) * __real__(b))

#endif
