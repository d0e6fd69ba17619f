/* Eight floats at once on the CPU, in whatever registers it has. */
#ifndef GD_COMMON_VECTORS_H
#define GD_COMMON_VECTORS_H

enum { gd_lanes = 8 };

typedef float gd_vector __attribute__((
    vector_size(gd_lanes * sizeof(float)), aligned(sizeof(float)), may_alias));

/* By feature. An "arch=" version would run only on that very model of CPU.
 * The loader chooses a version before ThreadSanitizer has started, and crashes it. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define GD_WIDEST_VECTORS __attribute__((target_clones("fma", "default")))
#else
#define GD_WIDEST_VECTORS
#endif

#endif
