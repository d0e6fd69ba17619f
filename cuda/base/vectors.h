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
