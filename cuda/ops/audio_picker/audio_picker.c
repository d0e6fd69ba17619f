#include "internal/audio_picker.h"

#include "base/error.h"
#include "base/integers.h"
#include "device/kernel.h"
#include "ops/audio_picker/arguments.h"

#include <stdlib.h>

_Static_assert(sizeof(gd_audio_pick) == sizeof(gpudsp_internal_audio_pick),
               "the kernel reads the one as the other");

struct gpudsp_internal_audio_picker {
    gpudsp_queue* queue;
    gd_kernel kernel;
    uint32_t streams, frame_size;
};

static void cpu_pick(const void* arguments)
{
    const gd_picker_arguments* a = arguments;
    short* out = a->out;
    for (size_t pick = 0; pick < a->n_picks; pick++)
        for (unsigned sample = 0; sample < a->frame_size; sample++)
            *out++ = gd_picked_sample(a, a->picks[pick], sample);
}

gpudsp_status gpudsp_internal_audio_picker_create(gpudsp_queue* queue,
                                                  uint32_t streams,
                                                  uint32_t frame_size,
                                                  gpudsp_internal_audio_picker** made)
{
    const gd_program program = { .path = "ops/audio_picker/audio_picker.cu" };
    gd_kernel kernel = { .threads = gd_picker_threads };
    if (queue->limits)
        GD_TRY(gd_kernel_load(queue, &program, "pick_audio", &kernel));
    gpudsp_internal_audio_picker* p;
    GD_NEW(p, 1);
    *p = (gpudsp_internal_audio_picker){ queue, kernel, streams, frame_size };
    *made = p;
    return GPUDSP_OK;
}

gpudsp_status gpudsp_internal_audio_picker_run(gpudsp_internal_audio_picker* p,
                                               const void* audio,
                                               const void* picks,
                                               size_t n_picks,
                                               void* out)
{
    const gd_picker_arguments a = { .audio = gd_job_address(p->queue, audio),
                                    .picks = gd_job_address(p->queue, picks),
                                    .out = gd_job_address(p->queue, out),
                                    .n_picks = n_picks,
                                    .streams = p->streams,
                                    .frame_size = p->frame_size };
    const size_t blocks = GD_DIVIDE_UP(n_picks * p->frame_size, gd_picker_threads);
    return gd_launch_or_run(p->queue, &p->kernel, blocks, cpu_pick, &a, sizeof a);
}

void gpudsp_internal_audio_picker_destroy(gpudsp_internal_audio_picker* p) { free(p); }
