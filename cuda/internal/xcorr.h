/*
 * What blocks, arrays, tests and benchmarks need beyond the public correlator.
 *
 * An input's items are numbered as they came. The common time numbers them as they would
 * have come with no delay and no gap.
 */
#ifndef GPUDSP_INTERNAL_XCORR_H
#define GPUDSP_INTERNAL_XCORR_H

#include "internal/stream.h"

#include <gpudsp/xcorr.h>

extern const gpudsp_internal_operation gpudsp_internal_xcorr_operation;

typedef struct {
    int64_t first; /* the common time of its first frame's first new item */
    int64_t frames;
    bool flagged; /* a fault cut it short, or came just before it */
} gpudsp_internal_integration;

/*
 * As process, but it stops when out is full, and makes no frame that reaches item ends[i]
 * of input i. So each count must be within the input's room. It describes what it gave.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_xcorr_advance(gpudsp_xcorr* x,
                              const void* const* in,
                              const size_t* n_in,
                              const int64_t* ends,
                              void* out,
                              size_t out_capacity,
                              size_t* n_out,
                              gpudsp_internal_integration* described);

typedef struct {
    int64_t time; /* of the next frame's first new item */
    int64_t item; /* the same, as this input numbers it */
    int64_t whole_delay;
    int64_t room; /* items that it can surely take */
} gpudsp_internal_xcorr_place;

GPUDSP_EXPORT gpudsp_internal_xcorr_place
gpudsp_internal_xcorr_place_of(const gpudsp_xcorr* x, uint32_t input);

/* Ends the open integration. The next call gives it. */
GPUDSP_EXPORT void gpudsp_internal_xcorr_close(gpudsp_xcorr* x, bool flagged);

/* Frames leave out so many of the input's items after the start, and after each skip. */
GPUDSP_EXPORT void
gpudsp_internal_xcorr_set_settling(gpudsp_xcorr* x, uint32_t input, int64_t items);

/*
 * So many items were lost just before this one, which the next frame would reach. The
 * stream starts again after the gap.
 */
GPUDSP_EXPORT void gpudsp_internal_xcorr_skip(
    gpudsp_xcorr* x, uint32_t input, int64_t item, int64_t missing, bool flagged);

/* Copies out n items that wait, from the input's place on. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_xcorr_peek(const gpudsp_xcorr* x,
                                                       uint32_t input,
                                                       size_t n,
                                                       void* out);

#endif
