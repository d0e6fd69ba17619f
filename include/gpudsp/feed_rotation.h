/*
 * The rotation of a dual-polarisation feed by an angle a, as africanus defines it:
 *
 *     linear    [[cos a, sin a], [-sin a, cos a]]
 *     circular  [[exp(-j a), 0], [0, exp(j a)]]
 *
 * The inverse is the same for -a. All data is memory of the queue's device, aligned to
 * one value, and all work is queued.
 */
#ifndef GPUDSP_FEED_ROTATION_H
#define GPUDSP_FEED_ROTATION_H

#include <gpudsp/stream.h>

typedef enum { GPUDSP_LINEAR_FEED = 0, GPUDSP_CIRCULAR_FEED = 1 } gpudsp_feed_type;

typedef struct {
    size_t struct_size; /* set by GPUDSP_FEED_ROTATION_CONFIG_INIT */
    gpudsp_feed_type feed_type;
    gpudsp_sample_type input_type;
    gpudsp_output_type output_type;
    uint32_t unused; /* in place of padding, which C would leave unset */
} gpudsp_feed_rotation_config;

#define GPUDSP_FEED_ROTATION_CONFIG_INIT   \
    { sizeof(gpudsp_feed_rotation_config), \
      GPUDSP_LINEAR_FEED,                  \
      GPUDSP_CF32,                         \
      GPUDSP_OUT_AUTO,                     \
      0 }

GPUDSP_STREAM_CALLS(feed_rotation);
GPUDSP_EXPORT size_t gpudsp_feed_rotation_output_count(const gpudsp_feed_rotation* r,
                                                       size_t n_in);

/* process's angles, for the blocks' generic calls. reset returns to them. */
GPUDSP_EXPORT gpudsp_status gpudsp_feed_rotation_set_angle(gpudsp_feed_rotation* r,
                                                           double angle_rad,
                                                           double step_rad);

/*
 * Multiplies each pair (in[0][i], in[1][i]) by the matrix for angle_rad + i step_rad, for
 * i < n. in and out are host arrays of two addresses. The outputs are of output_type.
 * One may be the very address of a GPUDSP_CF32 input. Any other overlap is refused.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_feed_rotation_process(gpudsp_feed_rotation* r,
                                                         const void* const* in,
                                                         size_t n,
                                                         double angle_rad,
                                                         double step_rad,
                                                         void* const* out);

/* The matrices themselves: out is complex, [n][2][2], in the angles' precision. */
GPUDSP_EXPORT gpudsp_status gpudsp_feed_rotation_matrices_f32(gpudsp_feed_rotation* r,
                                                              const float* angles_rad,
                                                              size_t n,
                                                              void* out);
GPUDSP_EXPORT gpudsp_status gpudsp_feed_rotation_matrices_f64(gpudsp_feed_rotation* r,
                                                              const double* angles_rad,
                                                              size_t n,
                                                              void* out);

#endif
