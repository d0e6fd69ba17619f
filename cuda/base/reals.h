/*
 * Numbers in a stream's precision, which is float or double.
 *
 * Most host code is compiled once, and is told the precision at run time. A file named
 * *.real.c is compiled twice, with gd_real as float and as double.
 */
#ifndef GD_BASE_REALS_H
#define GD_BASE_REALS_H

#include <stdbool.h>
#include <stddef.h>

/* GD_REAL(name) is the name of a function in the build that is being compiled. */
#ifdef GD_IN_DOUBLE
typedef double gd_real;
#define GD_REAL(name) name##_in_double
#else
typedef float gd_real;
#define GD_REAL(name) name
#endif

/* For code that is compiled once: declares a function's other build, and picks one. */
#define GD_IN_DOUBLE_TOO(name) extern __typeof__(name) name##_in_double
#define GD_PICK(in_double, name) ((in_double) ? name##_in_double : (name))

static inline int gd_real_bytes(bool in_double) { return in_double ? 8 : 4; }

/* An array of floats or of doubles in host memory. */
typedef struct {
    void* data;
    bool in_double;
} gd_reals;

/* Whichever of a config's two arrays is not NULL. It must only be read. */
static inline gd_reals gd_given(const float* floats, const double* doubles)
{
    return doubles ? (gd_reals){ (void*)doubles, true }
                   : (gd_reals){ (void*)floats, false };
}

static inline double gd_real_at(gd_reals array, size_t i)
{
    return array.in_double ? ((const double*)array.data)[i]
                           : ((const float*)array.data)[i];
}

static inline void gd_set_real(gd_reals array, size_t i, double value)
{
    if (array.in_double)
        ((double*)array.data)[i] = value;
    else
        ((float*)array.data)[i] = (float)value;
}

#endif
