#pragma once

#include "blocks/scanner/scanner.h"
#include "blocks/tuner/frame_queue.h"
#include "internal/audio_picker.h"
#include "internal/demodulator.h"
#include "runtime/pinned.h"
#include "runtime/stream.h"

namespace gr::gpudsp {

// Tunes and demodulates a group of channels. The audio comes in frames of 5 to 10 ms, and
// stays on the device unless it is picked. Only each frame's power comes to the host.
class channel_bank
{
public:
    channel_bank(const core::queue& queue,
                 const scanner_config& config,
                 const channel_group& group);

    // The most input that it may have taken and not yet given as audio.
    double lag_s() const { return d_lag_s; }
    // Before streaming: for calls of up to so long, and to hold so much audio.
    void reserve(double call_s, double held_s);

    // Starts a new stream, whose frames count from 0. A channel at NaN is silent.
    void restart(const double* offsets_hz);
    // One of these two queues the work, and download() then queues its powers' copy.
    void process(const void* samples, size_t n);
    void flush();
    void download();
    // Once that copy is done, and before the next.
    void take_powers();

    size_t channels() const { return d_channels; }
    int frame_size() const { return d_frame_size; }
    // Bytes of the device that a second of input fills.
    double bytes_per_s() const { return d_bytes_per_s; }
    int64_t audio_samples() const { return d_audio_samples; }
    // Those whose powers have been taken.
    int64_t frames() const
    {
        return d_first_frame + static_cast<int64_t>(d_records.size() / d_channels);
    }
    float power(int64_t frame, size_t channel) const
    {
        return d_records[(frame - d_first_frame) * d_channels + channel].power;
    }

    // Asks for a frame of audio, and gives the place in picked() that it will have.
    size_t pick(int64_t frame, size_t channel);
    // Queues the download of all that has been asked for. It must be done before the next
    // pick().
    void fetch();
    const int16_t* picked(size_t place) const
    {
        return d_picked.data() + place * d_frame_size;
    }
    void forget_before(int64_t frame);

private:
    template <class Call>
    void demodulate(size_t n_out, Call call);
    void demodulate_tuned(size_t n);

    const core::queue d_queue;
    const size_t d_channels;
    const double d_channel_rate_hz, d_bytes_per_s;
    const core::stream d_tuner, d_demodulator;
    const int d_frame_size;
    const double d_frame_s, d_lag_s;
    const std::shared_ptr<gpudsp_internal_audio_picker> d_picker;

    frame_queue d_audio; // from d_first_frame on, as d_records is
    std::vector<gpudsp_internal_squelch_record> d_records;

    // The way of a call's results, and then that of the picked audio.
    size_t d_most_tuned = 0;
    core::memory d_tuned;
    frame_queue d_device_records;
    pinned<gpudsp_internal_squelch_record> d_new_records;
    size_t d_n_new_records = 0;
    pinned<gpudsp_internal_audio_pick> d_picks;
    size_t d_n_picks = 0;
    core::memory d_device_picks, d_device_picked;
    pinned<int16_t> d_picked;

    int64_t d_first_frame = 0, d_audio_samples = 0;
};

} // namespace gr::gpudsp
