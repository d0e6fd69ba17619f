#include "blocks/scanner/channel_bank.h"

#include "blocks/demodulation.h"

#include <algorithm>
#include <cmath>

extern "C" const gpudsp_internal_operation gpudsp_internal_tuner_operation;

namespace gr::gpudsp {

namespace {

// Just enough for the tuner's filter. But the demodulator is fastest on a whole multiple
// of the audio's rate, so that is taken if it is near.
double channel_rate_hz(const scanner_config& config, const channel_group& group)
{
    const double least_hz = std::max(1.25 * group.bandwidth_hz, 2000.0);
    const double whole_hz =
        std::ceil(least_hz / config.audio_rate_hz) * config.audio_rate_hz;
    return std::min(whole_hz <= 2 * least_hz ? whole_hz : least_hz, *config.samp_rate);
}

core::stream make_tuner(const core::queue& queue,
                        const scanner_config& config,
                        const channel_group& group)
{
    const std::vector<double> zeros(group.channels.size());
    gpudsp_tuner_config core = GPUDSP_TUNER_CONFIG_INIT;
    core.freqs_hz = zeros.data();
    core.n_freqs_hz = zeros.size();
    core.samp_rate = *config.samp_rate;
    core.out_rate_hz = channel_rate_hz(config, group);
    core.bandwidth_hz = &group.bandwidth_hz;
    core.n_bandwidth_hz = 1;
    core.input_type = core::sample_type(config.input_type);
    return { queue, gpudsp_internal_tuner_operation, &core };
}

core::stream make_demodulator(const core::queue& queue,
                              const scanner_config& config,
                              const channel_group& group)
{
    gpudsp_demodulator_config core = GPUDSP_DEMODULATOR_CONFIG_INIT;
    core.mode = mode_named(group.mode);
    core.samp_rate = channel_rate_hz(config, group);
    core.audio_rate_hz = config.audio_rate_hz;
    core.deviation_hz = group.deviation_hz;
    if (group.deemphasis_s >= 0.0) // the core takes 0 for its default, and -1 for none
        core.deemphasis_s = group.deemphasis_s > 0.0 ? group.deemphasis_s : -1.0;
    core.batch = group.channels.size();
    core.layout = GPUDSP_INTERLEAVED;
    return { queue, gpudsp_internal_demodulator_operation, &core };
}

void* scratch(frame_queue& memory, size_t n)
{
    memory.clear();
    return memory.push(n);
}

} // namespace

channel_bank::channel_bank(const core::queue& queue,
                           const scanner_config& config,
                           const channel_group& group)
    : d_queue(queue),
      d_channels(group.channels.size()),
      d_bytes_per_s(static_cast<double>(d_channels) *
                    (channel_rate_hz(config, group) * sizeof(gr_complex) +
                     config.audio_rate_hz * sizeof(float))),
      d_tuner(make_tuner(queue, config, group)),
      d_demodulator(make_demodulator(queue, config, group)),
      d_frame_size(static_cast<int>(gpudsp_internal_demodulator_frame_size(
          d_demodulator.as<gpudsp_demodulator>()))),
      d_picker(core::make(queue,
                          gpudsp_internal_audio_picker_create,
                          gpudsp_internal_audio_picker_destroy,
                          static_cast<uint32_t>(d_channels),
                          static_cast<uint32_t>(d_frame_size))),
      d_audio(queue, d_channels * d_frame_size * sizeof(float)),
      d_tuned(queue, d_channels * sizeof(gr_complex)),
      d_new_records(queue, d_channels * sizeof d_records[0]),
      d_device_picks(queue, sizeof d_picks[0]),
      d_device_picked(queue, d_frame_size * sizeof(int16_t))
{
}

void channel_bank::restart(const std::vector<double>& offsets_hz)
{
    auto* const tuner = d_tuner.as<gpudsp_tuner>();
    core::check(gpudsp_tuner_reset(tuner));
    core::check(gpudsp_tuner_set_freqs_hz(tuner, offsets_hz.data(), offsets_hz.size()));
    core::check(gpudsp_demodulator_reset(d_demodulator.as<gpudsp_demodulator>()));
    d_audio.clear();
    d_records.clear();
    d_picks.clear();
    d_first_frame = d_audio_samples = 0;
}

template <class Call>
void channel_bank::demodulate(size_t n_out, Call call)
{
    auto* const demodulator = d_demodulator.as<gpudsp_demodulator>();
    const size_t n_frames = (n_out + d_frame_size - 1) / d_frame_size;
    void* const records = scratch(d_new_records, n_frames);
    gpudsp_internal_demodulator_set_records(
        demodulator, static_cast<gpudsp_internal_squelch_record*>(records), n_frames);
    core::check(call(demodulator, d_audio.push(n_frames), n_out, &n_out));
    d_audio_samples += static_cast<int64_t>(n_out);

    const size_t known = d_records.size(), fresh = n_frames * d_channels;
    d_records.resize(known + fresh);
    if (fresh > 0)
        core::check(gpudsp_queue_download(
            d_queue.get(), &d_records[known], records, fresh * sizeof d_records[0]));
}

void channel_bank::demodulate_tuned(const void* tuned, size_t n)
{
    if (n > 0)
        demodulate(
            gpudsp_demodulator_output_count(d_demodulator.as<gpudsp_demodulator>(), n),
            [&](gpudsp_demodulator* demodulator, auto... output) {
                return gpudsp_demodulator_process(demodulator, tuned, n, output...);
            });
}

void channel_bank::process(const void* samples, size_t n)
{
    auto* const tuner = d_tuner.as<gpudsp_tuner>();
    size_t n_tuned = gpudsp_tuner_output_count(tuner, n);
    void* const tuned = scratch(d_tuned, n_tuned);
    core::check(gpudsp_tuner_process(tuner, samples, n, tuned, n_tuned, &n_tuned));
    demodulate_tuned(tuned, n_tuned);
}

void channel_bank::flush()
{
    auto* const tuner = d_tuner.as<gpudsp_tuner>();
    size_t n_tuned = gpudsp_tuner_flush_count(tuner);
    void* const tuned = scratch(d_tuned, n_tuned);
    core::check(gpudsp_tuner_flush(tuner, tuned, n_tuned, &n_tuned));
    demodulate_tuned(tuned, n_tuned);
    core::check(gpudsp_queue_wait(d_queue.get())); // d_records is about to move
    demodulate(gpudsp_demodulator_flush_count(d_demodulator.as<gpudsp_demodulator>()),
               gpudsp_demodulator_flush);
}

size_t channel_bank::pick(int64_t frame, size_t channel)
{
    d_picks.push_back(
        { static_cast<uint32_t>(frame - d_first_frame), static_cast<uint32_t>(channel) });
    return d_picks.size() - 1;
}

void channel_bank::fetch()
{
    const size_t n = d_picks.size();
    if (n == 0)
        return;
    void* const picks = scratch(d_device_picks, n);
    void* const picked = scratch(d_device_picked, n);
    d_picked.resize(std::max(d_picked.size(), n * d_frame_size));
    core::check(
        gpudsp_queue_upload(d_queue.get(), picks, d_picks.data(), n * sizeof d_picks[0]));
    core::check(gpudsp_internal_audio_picker_run(
        d_picker.get(), d_audio.front(), picks, n, picked));
    core::check(gpudsp_queue_download(
        d_queue.get(), d_picked.data(), picked, n * d_frame_size * sizeof(int16_t)));
}

void channel_bank::forget_before(int64_t frame)
{
    const int64_t n = std::max<int64_t>(frame - d_first_frame, 0);
    d_audio.pop(n);
    d_records.erase(d_records.begin(),
                    d_records.begin() + n * static_cast<int64_t>(d_channels));
    d_first_frame += n;
    d_picks.clear();
}

} // namespace gr::gpudsp
