/* Arithmetic on counts. */
#ifndef GD_BASE_INTEGERS_H
#define GD_BASE_INTEGERS_H

#include <stdint.h>

#define GD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GD_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GD_DIVIDE_UP(a, b) (((a) + (b) - 1) / (b))
#define GD_ROUND_UP(a, b) (GD_DIVIDE_UP(a, b) * (b))
#define GD_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t gd_gcd(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
