/* Picks a few frames out of many streams of audio, and makes them 16-bit. */
#ifndef GPUDSP_INTERNAL_AUDIO_PICKER_H
#define GPUDSP_INTERNAL_AUDIO_PICKER_H

#include "internal/device.h"

typedef struct gpudsp_internal_audio_picker gpudsp_internal_audio_picker;

typedef struct {
    uint32_t frame, stream;
} gpudsp_internal_audio_pick;

GPUDSP_EXPORT gpudsp_status
gpudsp_internal_audio_picker_create(gpudsp_queue* queue,
                                    uint32_t streams,
                                    uint32_t frame_size,
                                    gpudsp_internal_audio_picker** made);

/*
 * out[p][i] = 32767 audio[picks[p].frame * frame_size + i][picks[p].stream], rounded and
 * clipped. audio is float and out is int16. All three are the device's memory.
 */
GPUDSP_EXPORT gpudsp_status
gpudsp_internal_audio_picker_run(gpudsp_internal_audio_picker* p,
                                 const void* audio,
                                 const void* picks,
                                 size_t n_picks,
                                 void* out);

GPUDSP_EXPORT void gpudsp_internal_audio_picker_destroy(gpudsp_internal_audio_picker* p);

#endif
