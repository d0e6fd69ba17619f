#include "blocks/scanner/channel_bank.h"

#include "blocks/demodulation.h"
#include "runtime/output_counts.h"

#include <algorithm>
#include <cmath>
#include <utility>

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

} // namespace

channel_bank::channel_bank(const core::queue& queue,
                           const scanner_config& config,
                           const channel_group& group)
    : d_queue(queue),
      d_channels(group.channels.size()),
      d_channel_rate_hz(channel_rate_hz(config, group)),
      d_bytes_per_s(static_cast<double>(d_channels) *
                    (d_channel_rate_hz * sizeof(gr_complex) +
                     config.audio_rate_hz * sizeof(float))),
      d_tuner(make_tuner(queue, config, group)),
      d_demodulator(make_demodulator(queue, config, group)),
      d_frame_size(static_cast<int>(gpudsp_internal_demodulator_frame_size(
          d_demodulator.as<gpudsp_demodulator>()))),
      d_frame_s(d_frame_size / config.audio_rate_hz),
      d_lag_s(static_cast<double>(core::most_lag_samples(d_tuner)) / *config.samp_rate +
              static_cast<double>(core::most_lag_samples(d_demodulator)) /
                  d_channel_rate_hz),
      d_picker(core::make(queue,
                          gpudsp_internal_audio_picker_create,
                          gpudsp_internal_audio_picker_destroy,
                          static_cast<uint32_t>(d_channels),
                          static_cast<uint32_t>(d_frame_size))),
      d_audio(queue, d_channels * d_frame_size * sizeof(float)),
      d_device_records(queue, d_channels * sizeof d_records[0])
{
}

// Each count is rounded up at both of its ends.
void channel_bank::reserve(double call_s, double held_s)
{
    d_most_tuned = static_cast<size_t>((call_s + d_lag_s) * d_channel_rate_hz) + 2;
    d_tuned = core::allocate(d_queue, d_most_tuned * d_channels * sizeof(gr_complex));
    const size_t of_call = static_cast<size_t>((call_s + d_lag_s) / d_frame_s) + 2;
    d_device_records.reserve(of_call);
    d_new_records = { d_queue, of_call * d_channels };

    const size_t held = static_cast<size_t>(held_s / d_frame_s) + 2;
    d_audio.reserve(2 * held); // so that they can always move to its start
    d_records.reserve(held * d_channels);
    d_picks = { d_queue, held * d_channels };
    d_picked = { d_queue, d_picks.capacity() * d_frame_size };
    d_device_picks = core::allocate(d_queue, d_picks.capacity() * sizeof *d_picks.data());
    d_device_picked = core::allocate(d_queue, d_picked.capacity() * sizeof(int16_t));
}

void channel_bank::restart(const double* offsets_hz)
{
    auto* const tuner = d_tuner.as<gpudsp_tuner>();
    core::check(gpudsp_tuner_reset(tuner));
    core::check(gpudsp_tuner_set_freqs_hz(tuner, offsets_hz, d_channels));
    core::check(gpudsp_demodulator_reset(d_demodulator.as<gpudsp_demodulator>()));
    d_audio.clear();
    d_records.clear();
    d_first_frame = d_audio_samples = 0;
}

template <class Call>
void channel_bank::demodulate(size_t n_out, Call call)
{
    auto* const demodulator = d_demodulator.as<gpudsp_demodulator>();
    const size_t n_frames = (n_out + d_frame_size - 1) / d_frame_size;
    gpudsp_internal_demodulator_set_records(
        demodulator,
        static_cast<gpudsp_internal_squelch_record*>(d_device_records.push(n_frames)),
        n_frames);
    core::check(call(demodulator, d_audio.push(n_frames), n_out, &n_out));
    d_audio_samples += static_cast<int64_t>(n_out);
}

void channel_bank::demodulate_tuned(size_t n)
{
    if (n > 0)
        demodulate(core::output_count(d_demodulator, n),
                   [&](gpudsp_demodulator* demodulator, auto... output) {
                       return gpudsp_demodulator_process(
                           demodulator, d_tuned.get(), n, output...);
                   });
}

void channel_bank::process(const void* samples, size_t n)
{
    size_t n_tuned = 0;
    core::check(gpudsp_tuner_process(
        d_tuner.as<gpudsp_tuner>(), samples, n, d_tuned.get(), d_most_tuned, &n_tuned));
    demodulate_tuned(n_tuned);
}

void channel_bank::flush()
{
    size_t n_tuned = 0;
    core::check(gpudsp_tuner_flush(
        d_tuner.as<gpudsp_tuner>(), d_tuned.get(), d_most_tuned, &n_tuned));
    demodulate_tuned(n_tuned);
    demodulate(gpudsp_demodulator_flush_count(d_demodulator.as<gpudsp_demodulator>()),
               gpudsp_demodulator_flush);
}

void channel_bank::download()
{
    d_n_new_records = d_device_records.size() * d_channels;
    d_new_records.download(d_device_records.front(), d_n_new_records);
    d_device_records.clear();
}

void channel_bank::take_powers()
{
    d_records.insert(d_records.end(),
                     d_new_records.data(),
                     d_new_records.data() + std::exchange(d_n_new_records, 0));
}

size_t channel_bank::pick(int64_t frame, size_t channel)
{
    if (d_n_picks == d_picks.capacity())
        throw std::logic_error("scanner: more audio is picked than there is room for");
    d_picks.data()[d_n_picks] = { static_cast<uint32_t>(frame - d_first_frame),
                                  static_cast<uint32_t>(channel) };
    return d_n_picks++;
}

void channel_bank::fetch()
{
    const size_t n = std::exchange(d_n_picks, 0);
    if (n == 0)
        return;
    core::check(gpudsp_queue_upload(
        d_queue.get(), d_device_picks.get(), d_picks.data(), n * sizeof *d_picks.data()));
    core::check(gpudsp_internal_audio_picker_run(
        d_picker.get(), d_audio.front(), d_device_picks.get(), n, d_device_picked.get()));
    d_picked.download(d_device_picked.get(), n * d_frame_size);
}

void channel_bank::forget_before(int64_t frame)
{
    const int64_t n = std::max<int64_t>(frame - d_first_frame, 0);
    d_audio.pop(n);
    d_records.erase(d_records.begin(),
                    d_records.begin() + n * static_cast<int64_t>(d_channels));
    d_first_frame += n;
}

} // namespace gr::gpudsp
