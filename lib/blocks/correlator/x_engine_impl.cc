#include "blocks/correlator/correlator_block.h"

#include <gnuradio/gpudsp/x_engine.h>

#include <numeric>

namespace gr::gpudsp {

namespace {

class x_engine_impl : public x_engine, public correlator_block
{
public:
    static gpudsp_xcorr_config core_of(const x_engine_config& c)
    {
        gpudsp_xcorr_config core =
            core_config("x_engine", c.ninputs, c.numchans, c.averages, c.mode, c);
        core.channelized = true;
        core.normalize = c.normalize;
        return core;
    }

    x_engine_impl(const x_engine_config& config, const gpudsp_xcorr_config& core)
        : gr::block("gpudsp_x_engine", inputs_of(core), outputs_of(core)),
          correlator_block(config, core),
          d_summed(core.continuum ? config.numchans : 1)
    {
    }

    void set_samp_rate(double samp_rate) override { retune(samp_rate, {}); }
    void set_center_freq(double center_freq) override { retune({}, center_freq); }
    void flush() override { flush_and_wait(); }
    int bins() const override { return n_bins(); }
    std::string plan() const override
    {
        return on_device(gpudsp_xcorr_plan(correlator()));
    }

private:
    void describe(integration& made) override
    {
        if (const pmt::pmt_t freqs = bin_freqs())
            made.tags.push_back(make_tag(keys::channel_freqs_hz, freqs));
        if (const auto rate_hz = band().rate_hz)
            made.tags.push_back(
                make_tag(keys::bin_width_hz, pmt::from_double(*rate_hz * d_summed)));
        tag_change(made, keys::tracked, pmt::PMT_F);
    }

    pmt::pmt_t bin_freqs() const
    {
        pmt::pmt_t given = input_channel_freqs();
        if (d_summed == 1 || !given)
            return given;
        const std::vector<double> freqs = to_numbers(given);
        return from_numbers({ std::accumulate(freqs.begin(), freqs.end(), 0.0) /
                              static_cast<double>(freqs.size()) });
    }

    const int d_summed; // channels in a bin
};

} // namespace

x_engine::sptr x_engine::make(const x_engine_config& config)
{
    // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the runtime takes it over
    return gnuradio::make_block_sptr<x_engine_impl>(config,
                                                    x_engine_impl::core_of(config));
    // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
}

} // namespace gr::gpudsp
