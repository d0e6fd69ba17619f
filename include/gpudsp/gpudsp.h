/* libgpudsp: streaming signal processing on a GPU, or on the CPU where there is none. */
#ifndef GPUDSP_GPUDSP_H
#define GPUDSP_GPUDSP_H

#include <gpudsp/arb_resampler.h>
#include <gpudsp/channelizer.h>
#include <gpudsp/delay_estimator.h>
#include <gpudsp/demodulator.h>
#include <gpudsp/feed_rotation.h>
#include <gpudsp/iir.h>
#include <gpudsp/istft.h>
#include <gpudsp/lag_correlator.h>
#include <gpudsp/queue.h>
#include <gpudsp/resampler.h>
#include <gpudsp/stft.h>
#include <gpudsp/synthesizer.h>
#include <gpudsp/tuner.h>
#include <gpudsp/types.h>
#include <gpudsp/welch.h>
#include <gpudsp/xcorr.h>

#endif
