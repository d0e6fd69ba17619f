/* Eight numbers at once on the CPU, in whatever registers it has. */
#ifndef GD_BASE_VECTORS_H
#define GD_BASE_VECTORS_H

#include "base/reals.h"

enum { gd_lanes = 8 };

typedef gd_real gd_vector __attribute__((
    vector_size(gd_lanes * sizeof(gd_real)), aligned(sizeof(gd_real)), may_alias));

/* As many as one register holds. GCC compares longer vectors a number at a time. */
enum { gd_register_lanes = 32 / sizeof(gd_real) };

typedef gd_real gd_register
    __attribute__((vector_size(32), aligned(sizeof(gd_real)), may_alias));
typedef int gd_lane_mask
    __attribute__((vector_size(32), aligned(sizeof(int)), may_alias));

/* Keeps 0 to all of a register's first lanes. Unlike a weight of 0, it also stops NaN. */
static inline const gd_lane_mask* gd_first_lanes(size_t count)
{
    static const int edge[16] = { -1, -1, -1, -1, -1, -1, -1, -1 };
    return (const gd_lane_mask*)(edge + 8 - count * (8 / gd_register_lanes));
}

#define GD_MASKED(values, mask) ((gd_register)((gd_lane_mask)(values) & (mask)))

/*
 * Compiles a function for several instruction sets, of which the loader picks one. They
 * are named by feature, since an "arch=" version runs only on that very model of CPU. The
 * loader picks before ThreadSanitizer has started, which crashes it, so that build has
 * one version.
 */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define GD_WIDEST_VECTORS __attribute__((target_clones("fma", "default")))
#else
#define GD_WIDEST_VECTORS
#endif

#endif
