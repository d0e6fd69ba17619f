/* What blocks, arrays and tests need beyond the public demodulator. */
#ifndef GPUDSP_INTERNAL_DEMODULATOR_H
#define GPUDSP_INTERNAL_DEMODULATOR_H

#include "internal/stream.h"

#include <gpudsp/demodulator.h>

extern const gpudsp_internal_operation gpudsp_internal_demodulator_operation;

/* One frame of one stream. */
typedef struct {
    float power;      /* the mean |x|^2 of the input that the frame stands for */
    uint32_t is_open; /* 1 or 0. The audio of a closed frame is all zeros. */
} gpudsp_internal_squelch_record;

/* The outputs in a frame. Every call gives whole frames, but for the last of a flush. */
GPUDSP_EXPORT size_t gpudsp_internal_demodulator_frame_size(const gpudsp_demodulator* d);

/*
 * From now on each call, flush included, writes records[frames][batch] for the audio that
 * it gives, from the start of this memory, which is the device's. A call that would give
 * more than capacity_frames is refused. NULL ends this. It costs nothing, so it may be
 * called before every call. Power is measured even with no squelch.
 */
GPUDSP_EXPORT void
gpudsp_internal_demodulator_set_records(gpudsp_demodulator* d,
                                        gpudsp_internal_squelch_record* records,
                                        size_t capacity_frames);

/* Gives a stereo stream's left and right a port each. Its format changes to say so, and
 * only the calls of internal/stream.h can then drive it. */
GPUDSP_EXPORT void gpudsp_internal_demodulator_split_channels(gpudsp_demodulator* d);

/* The input samples on either side of an output that the filters read. */
GPUDSP_EXPORT int gpudsp_internal_demodulator_reach(const gpudsp_demodulator* d);

/* All the outputs of a stream of n_in samples. */
GPUDSP_EXPORT size_t gpudsp_internal_demodulator_total_count(const gpudsp_demodulator* d,
                                                             size_t n_in);

/* process and flush in one call. out has room for just the outputs of both. */
GPUDSP_EXPORT gpudsp_status gpudsp_internal_demodulator_process_last(
    gpudsp_demodulator* d, const void* in, size_t n_in, void* out);

#endif
