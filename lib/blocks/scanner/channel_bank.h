#pragma once

#include "blocks/scanner/scanner.h"
#include "blocks/tuner/frame_queue.h"
#include "internal/audio_picker.h"
#include "internal/demodulator.h"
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

    // Starts a new stream, whose frames count from 0. A channel at NaN is silent.
    void restart(const std::vector<double>& offsets_hz);
    // These two queue their work. Wait for the queue before the next call, or power().
    void process(const void* samples, size_t n);
    void flush();

    size_t channels() const { return d_channels; }
    int frame_size() const { return d_frame_size; }
    // Bytes of the device that a second of input fills.
    double bytes_per_s() const { return d_bytes_per_s; }
    int64_t audio_samples() const { return d_audio_samples; }
    int64_t frames() const { return (d_audio_samples + d_frame_size - 1) / d_frame_size; }
    float power(int64_t frame, size_t channel) const
    {
        return d_records[(frame - d_first_frame) * d_channels + channel].power;
    }

    // Asks for a frame of audio, and gives the place in picked() that it will have.
    size_t pick(int64_t frame, size_t channel);
    // Queues the download of all that has been asked for since the last forget_before().
    void fetch();
    const int16_t* picked(size_t place) const { return &d_picked[place * d_frame_size]; }
    void forget_before(int64_t frame);

private:
    template <class Call>
    void demodulate(size_t n_out, Call call);
    void demodulate_tuned(const void* tuned, size_t n);

    const core::queue d_queue;
    const size_t d_channels;
    const double d_bytes_per_s;
    const core::stream d_tuner, d_demodulator;
    const int d_frame_size;
    const std::shared_ptr<gpudsp_internal_audio_picker> d_picker;

    frame_queue d_audio; // from d_first_frame on, as d_records is
    frame_queue d_tuned, d_new_records, d_device_picks, d_device_picked; // scratch
    std::vector<gpudsp_internal_squelch_record> d_records;
    std::vector<gpudsp_internal_audio_pick> d_picks;
    std::vector<int16_t> d_picked;
    int64_t d_first_frame = 0, d_audio_samples = 0;
};

} // namespace gr::gpudsp
