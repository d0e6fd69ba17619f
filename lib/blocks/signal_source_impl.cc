#include "internal/generator.h"
#include "runtime/precision.h"
#include "runtime/scheduler/runners.h"
#include "tags/tuning.h"

#include <gnuradio/gpudsp/signal_source.h>

#include <utility>

namespace gr::gpudsp {

namespace {

class signal_source_impl : public signal_source, public lockstep_block
{
public:
    signal_source_impl(const signal_source_config& config, gpudsp_sample_type type)
        : gr::block("gpudsp_signal_source",
                    io_signature::make(0, 0, 0),
                    device_outputs(1, 1, gpudsp_internal_sample_bytes(type))),
          lockstep_block(config, {}),
          d_generator(core::make(queue(),
                                 gpudsp_internal_generator_create,
                                 gpudsp_internal_generator_destroy,
                                 config.seed,
                                 type))
    {
        watch_clipping(type);
        check_tones(config);
        apply(config);
        on_command("samp_rate", &signal_source::set_samp_rate);
        on_command("center_freq", &signal_source::set_center_freq);
        on_command("freqs_hz", &signal_source::set_freqs_hz);
        on_command("amplitudes", &signal_source::set_amplitudes);
        on_command("noise_power", &signal_source::set_noise_power);
    }

    void set_freqs_hz(const std::vector<double>& freqs_hz) final
    {
        for (const double freq_hz : freqs_hz)
            if (!std::isfinite(freq_hz))
                refuse("signal_source: freqs_hz has {}; use finite ones", freq_hz);
        change([&](auto& config) { config.freqs_hz = freqs_hz; });
    }
    void set_amplitudes(const std::vector<double>& amplitudes) final
    {
        change([&](auto& config) { config.amplitudes = amplitudes; });
    }
    void set_noise_power(double noise_power) final
    {
        change([&](auto& config) { config.noise_power = noise_power; });
    }
    void set_samp_rate(double samp_rate) final
    {
        change([&](auto& config) { config.samp_rate = check_samp_rate(samp_rate); });
    }
    void set_center_freq(double center_freq) final
    {
        change(
            [&](auto& config) { config.center_freq = check_center_freq(center_freq); });
    }

private:
    static void check_tones(const signal_source_config& config)
    {
        const tuning band{ config.samp_rate, config.center_freq };
        for (size_t i = 0; i < config.freqs_hz.size(); i++)
            band.check_covers("signal_source: freqs_hz", i, config.freqs_hz[i]);
    }

    template <class Edit>
    void change(Edit edit)
    {
        const std::lock_guard lock(d_mutex);
        signal_source_config config = d_config;
        edit(config);
        apply(config);
    }

    void apply(const signal_source_config& config)
    {
        const size_t n_tones = config.freqs_hz.size(),
                     n_amplitudes = config.amplitudes.size();
        if (n_amplitudes != 1 && n_amplitudes != n_tones)
            refuse("signal_source: there are {} amplitudes for {} tones; use one for "
                   "each, or one for all",
                   n_amplitudes,
                   n_tones);

        const tuning band{ config.samp_rate, config.center_freq };
        std::vector<double> cycles_per_sample(n_tones), amplitudes(n_tones);
        for (size_t i = 0; i < n_tones; i++) {
            if (band.covers(config.freqs_hz[i])) {
                cycles_per_sample[i] =
                    (config.freqs_hz[i] - band.center_hz) / *band.rate_hz;
                amplitudes[i] = config.amplitudes[i % n_amplitudes];
            }
        }
        core::check(gpudsp_internal_generator_set(d_generator.get(),
                                                  cycles_per_sample.data(),
                                                  amplitudes.data(),
                                                  n_tones,
                                                  config.noise_power));
        d_send_tuning |= config.samp_rate != d_config.samp_rate ||
                         config.center_freq != d_config.center_freq;
        d_config = config;
    }

    void begin(bool resumed) override
    {
        d_send_tuning = true;
        if (resumed)
            return;
        gpudsp_internal_generator_reset(d_generator.get());
        d_left = d_config.n_samples.value_or(INT64_MAX);
    }

    progress process(int available, int room) override
    {
        const auto n = static_cast<int>(std::min<int64_t>(room, d_left));
        if (std::exchange(d_send_tuning, false)) {
            add_item_tag(0,
                         nitems_written(0),
                         keys::rx_rate,
                         pmt::from_double(*d_config.samp_rate),
                         alias_pmt());
            add_item_tag(0,
                         nitems_written(0),
                         keys::rx_freq,
                         pmt::from_double(d_config.center_freq),
                         alias_pmt());
        }
        core::check(gpudsp_internal_generator_process(
            d_generator.get(), write(0, n), n, clip_counts()));
        d_left -= n;
        return { 0, n, d_left == 0 ? next::end : next::input };
    }

    const std::shared_ptr<gpudsp_internal_generator> d_generator;
    signal_source_config d_config;
    bool d_send_tuning = true;
    int64_t d_left = 0;
};

} // namespace

signal_source::sptr signal_source::make(const signal_source_config& config)
{
    if (!config.samp_rate)
        refuse("signal_source: samp_rate is not given; use a positive rate in Hz");
    if (config.n_samples && *config.n_samples < 0)
        refuse(
            "signal_source: n_samples is {}; use 0 or more, or leave it out for no end",
            *config.n_samples);
    return gnuradio::make_block_sptr<signal_source_impl>(
        config, core::complex_type(GPUDSP_CF32, core::output_type(config.output_type)));
}

} // namespace gr::gpudsp
