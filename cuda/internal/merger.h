/*
 * Makes the synthesizer's frames, on the queue's device: from separate inputs, and from
 * inputs that fill only some channels. Its results are complex floats or doubles.
 */
#ifndef GPUDSP_INTERNAL_MERGER_H
#define GPUDSP_INTERNAL_MERGER_H

#include "internal/device.h"

typedef struct gpudsp_internal_merger gpudsp_internal_merger;

/* Frames go out `width` wide. There are up to max_inputs inputs. They are joined if they
 * come apart, and else they come as vectors. output_type is cf32 or cf64. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_merger_create(gpudsp_queue* queue,
                                                          uint32_t width,
                                                          uint32_t max_inputs,
                                                          bool come_apart,
                                                          gpudsp_sample_type input_type,
                                                          gpudsp_sample_type output_type,
                                                          gpudsp_internal_merger** made);

/*
 * Sets the number of inputs, and the channel of each. One with a channel of `width` or
 * more is left out. Copies the table, waits for the queue, and acts on calls made after
 * it.
 */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_merger_set_channels(gpudsp_internal_merger* m,
                                                                const uint32_t* channels,
                                                                uint32_t n_inputs);

/* out[n][input] = in[input][first + n]. The list of addresses is in host memory. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_merger_join(gpudsp_internal_merger* m,
                                                        const void* const* in,

                                                        size_t first,
                                                        size_t n_frames,
                                                        void* out);

/* out[n][k] = the sum of in[n][input] over the inputs of channel k. The vectors are those
 * that came, or that join made. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_merger_spread(gpudsp_internal_merger* m,
                                                          const void* in,

                                                          size_t n_frames,
                                                          void* out);

GPUDSP_EXPORT void gpudsp_internal_merger_destroy(gpudsp_internal_merger* m);

#endif
