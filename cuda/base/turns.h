/* A phase in 2^-64 turns, which wraps by itself and so cannot drift. */
#ifndef GD_BASE_TURNS_H
#define GD_BASE_TURNS_H

#include <math.h>

static inline unsigned long long gd_fixed_turns(double turns)
{
    return 2 * (unsigned long long)llround(ldexp(remainder(turns, 1.0), 63));
}

static inline double gd_radians(unsigned long long fixed_turns)
{
    return ldexp((double)(long long)fixed_turns, -63) * M_PI;
}

#endif
