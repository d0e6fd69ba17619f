/* libgpudsp: streaming signal processing on a GPU, or on the CPU where there is none. */
#ifndef GPUDSP_GPUDSP_H
#define GPUDSP_GPUDSP_H

#include <gpudsp/channelizer.h>
#include <gpudsp/queue.h>
#include <gpudsp/resampler.h>
#include <gpudsp/types.h>
#include <gpudsp/welch.h>

#endif
