#include "blocks/correlator/input_steps.h"
#include "runtime/precision.h"
#include "runtime/scheduler/runners.h"
#include "tags/spectrum_tags.h"

#include <gnuradio/gpudsp/lag_correlator.h>

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

const pmt::pmt_t peak_port = pmt::mp("peak");

// It checks only the values that size the ports, or that the core's unsigned fields could
// not hold. The core checks the rest.
gpudsp_lag_correlator_config core_config(const lag_correlator_config& c)
{
    if (c.ninputs < 2 || c.ninputs > 64)
        refuse("lag_correlator: ninputs is {}; use 2 to 64", c.ninputs);
    if (c.length < 1)
        refuse("lag_correlator: length is {}; use 1 or more", c.length);
    const int most = std::min(c.length - 1, (1 << 24) / (c.ninputs - 1));
    if (c.max_lag < 0 || c.max_lag > most)
        refuse("lag_correlator: max_lag is {}; with this length, use 0 to {}",
               c.max_lag,
               most);
    return { sizeof(gpudsp_lag_correlator_config),
             static_cast<uint32_t>(c.ninputs),
             static_cast<uint32_t>(c.length),
             static_cast<uint32_t>(c.max_lag),
             core::sample_type(c.input_type),
             core::output_type(c.output_type),
             0 };
}

class lag_correlator_impl : public lag_correlator, public paced_block
{
public:
    lag_correlator_impl(const lag_correlator_config& c,
                        const gpudsp_lag_correlator_config& core)
        : gr::block("gpudsp_lag_correlator",
                    io_signature::make(
                        c.ninputs,
                        c.ninputs,
                        static_cast<int>(gpudsp_internal_sample_bytes(core.input_type))),
                    device_outputs(1,
                                   1,
                                   gpudsp_internal_sample_bytes(core::complex_type(c)) *
                                       (c.ninputs - 1) * (2 * c.max_lag + 1))),
          paced_block(c, { 1, core.length }),
          d_length(core.length),
          d_core(core::make(queue(),
                            gpudsp_lag_correlator_create,
                            gpudsp_lag_correlator_destroy,
                            &core)),
          d_band_hz(check_band(c.band_hz)),
          d_steps(c.ninputs, 1.0, d_logger)
    {
        const tuning stated{ c.samp_rate, c.center_freq };
        for (int i = 0; i < c.ninputs; i++)
            d_inputs.push_back(
                { input_events(stated, 1.0),
                  spectrum_tags({ stated, i == 0 ? d_logger : nullptr }) });
        lag_correlator_impl::set_whiten(c.whiten);
        message_port_register_out(peak_port);
        on_command("samp_rate", &lag_correlator::set_samp_rate);
        on_command("center_freq", &lag_correlator::set_center_freq);
        on_command("band_hz", &lag_correlator::set_band_hz);
        on_command("whiten", &lag_correlator::set_whiten);
        take_flushes();
    }

    void set_band_hz(const std::vector<double>& band_hz) override
    {
        const std::lock_guard lock(d_mutex);
        d_band_hz = check_band(band_hz);
    }

    void set_whiten(bool whiten) override
    {
        const std::lock_guard lock(d_mutex);
        core::check(gpudsp_lag_correlator_set_whiten(d_core.get(), whiten));
    }

    void set_samp_rate(double samp_rate) override
    {
        const std::lock_guard lock(d_mutex);
        check_samp_rate(samp_rate);
        for (input& own : d_inputs) {
            own.ahead.state_rate(samp_rate, own.tags_read);
            d_is_spoiled |= own.tags.set_samp_rate(samp_rate, own.first) && d_taken > 0;
        }
    }

    void set_center_freq(double center_freq) override
    {
        const std::lock_guard lock(d_mutex);
        check_center_freq(center_freq);
        for (input& own : d_inputs)
            d_is_spoiled |= own.tags.set_center_freq(center_freq) && d_taken > 0;
    }

    void flush() override { flush_and_wait(); }

    std::string plan() const override
    {
        return on_device(gpudsp_lag_correlator_plan(d_core.get()));
    }

private:
    struct input {
        input_events ahead;
        spectrum_tags tags;
        int64_t first = 0;    // item of the open stretch
        int64_t position = 0; // the next item to take
        int64_t tags_read = 0;
    };

    void begin(bool resumed) override;
    progress process_each(const std::vector<offer>& offers, int room) override;
    progress close_early(int room) override { return { 0, close_stretch(), next::more }; }

    void read_ahead(int index, int64_t end);
    std::vector<int> catch_up(const std::vector<offer>& offers);
    int64_t before_tags(int64_t n);
    void take(int index, int n);
    progress correlate(int n_in);
    int close_stretch();
    void announce(const void* out, size_t n_out, uint64_t samples);
    bool send_tags(uint64_t offset, uint64_t samples);
    int ninputs() const { return static_cast<int>(d_inputs.size()); }

    const int64_t d_length;
    const std::shared_ptr<gpudsp_lag_correlator> d_core;
    std::vector<double> d_band_hz;
    std::vector<input> d_inputs;
    input_steps d_steps;
    int64_t d_taken = 0;       // samples in the open stretch
    bool d_is_spoiled = false; // that stretch
    bool d_is_void = false;    // every stretch: the inputs differ, or no band is left
    bool d_has_warned = false;
};

void lag_correlator_impl::begin(bool resumed)
{
    d_steps.restart(resumed, before());
    for (int i = 0; i < ninputs(); i++) {
        input& own = d_inputs[i];
        own.position = own.tags_read = items_taken(i);
        own.tags.restart(resumed, before(i));
        if (resumed) {
            own.ahead.resume(own.position, lost_at_unlock(i), before(i));
        } else {
            own.ahead.restart(before(i));
            own.first = 0;
        }
    }
    d_is_spoiled = resumed && d_taken > 0;
    if (resumed)
        return;
    core::check(gpudsp_lag_correlator_reset(d_core.get()));
    d_steps.set_rate(0, d_inputs[0].tags.band().rate_hz);
    d_taken = 0;
    d_has_warned = false;
}

// Passes the gaps that the input has come to.
void lag_correlator_impl::read_ahead(int index, int64_t end)
{
    input& own = d_inputs[index];
    if (end > own.tags_read)
        own.ahead.read(tags_between(index, std::exchange(own.tags_read, end), end));
    own.ahead.others.clear();
    for (auto& events = own.ahead.events; own.ahead.next_item() <= own.position;
         events.pop_front()) {
        const auto rate_hz = events.front().rate_hz;
        d_steps.pass(index, events.front(), rate_hz ? rate_hz : own.tags.band().rate_hz);
    }
}

// The items that each input must skip now, since another lacks them. Empty if none lags.
std::vector<int> lag_correlator_impl::catch_up(const std::vector<offer>& offers)
{
    std::vector<int64_t> times(ninputs());
    for (int i = 0; i < ninputs(); i++)
        times[i] = d_inputs[i].position + d_steps.missing(i);
    const auto [earliest, latest] = std::minmax_element(times.begin(), times.end());
    std::vector<int> counts;
    for (int i = 0; *earliest < *latest && i < ninputs(); i++)
        counts.push_back(static_cast<int>(
            std::min({ *latest - times[i],
                       d_inputs[i].ahead.next_item() - d_inputs[i].position,
                       int64_t{ offers[i].available } })));
    return counts;
}

// Of n items, those before any later stretch that has a tag.
int64_t lag_correlator_impl::before_tags(int64_t n)
{
    // It looks ahead in growing steps, or each tagged stretch would read all later tags.
    for (int64_t step = d_length; step - d_taken < n; step *= 2) {
        for (int i = 0; i < ninputs(); i++) {
            const int64_t first = d_inputs[i].position - d_taken;
            const std::vector<tag_t> tags =
                tags_between(i, first + step, first + std::min(2 * step, n + d_taken));
            if (!tags.empty())
                n = (static_cast<int64_t>(tags[0].offset) - first) / d_length * d_length -
                    d_taken;
        }
    }
    return n;
}

void lag_correlator_impl::take(int index, int n)
{
    input& own = d_inputs[index];
    for (const tag_t& tag : tags_between(index, own.position, own.position + n))
        own.tags.add(tag);
    own.position += n;
}

lag_correlator_impl::progress
lag_correlator_impl::process_each(const std::vector<offer>& offers, int room)
{
    int64_t n = room * d_length - d_taken;
    bool has_ended = false, all_have_some = true;
    for (const offer& one : offers) {
        has_ended |= one.is_last && one.available == 0;
        all_have_some &= one.available > 0;
    }
    for (int i = 0; all_have_some && i < ninputs(); i++) {
        read_ahead(i, d_inputs[i].position + offers[i].available);
        n = std::min({ n,
                       d_inputs[i].ahead.next_item() - d_inputs[i].position,
                       int64_t{ offers[i].available } });
    }
    if (has_ended)
        return { 0, close_stretch(), next::end };
    if (!all_have_some)
        return {};
    const std::vector<int> skipped = catch_up(offers);
    if (skipped.empty())
        return correlate(static_cast<int>(before_tags(n)));
    for (int i = 0; i < ninputs(); i++) {
        take(i, skipped[i]);
        d_inputs[i].first += d_taken == 0 ? skipped[i] : 0;
    }
    d_is_spoiled |= d_taken > 0;
    return { 0, 0, next::more, skipped };
}

lag_correlator_impl::progress lag_correlator_impl::correlate(int n_in)
{
    std::vector<const void*> in;
    for (int i = 0; i < ninputs(); i++) {
        take(i, n_in);
        in.push_back(read(i, n_in));
    }
    const auto [low, high] = d_inputs[0].tags.band().cycles(d_band_hz);
    core::check(gpudsp_lag_correlator_set_band(d_core.get(), low, high));
    const bool is_adrift = !d_steps.are_in_step();
    if (is_adrift && !std::exchange(d_has_warned, true))
        d_logger->warn("the inputs may be out of step, so all is flagged");
    d_is_void = is_adrift || low > 0.5 || high < -0.5;
    for (const input& own : d_inputs)
        d_is_void |= !own.tags.tuned().is_tuned_like(d_inputs[0].tags.tuned());
    d_is_spoiled |= d_is_void;

    size_t n_out = gpudsp_lag_correlator_output_count(d_core.get(), n_in);
    void* out = write(0, static_cast<int>(n_out));
    core::check(
        gpudsp_lag_correlator_process(d_core.get(), in.data(), n_in, out, n_out, &n_out));
    d_taken += n_in;
    announce(out, n_out, d_length);
    return { n_in, static_cast<int>(n_out), next::more };
}

int lag_correlator_impl::close_stretch()
{
    size_t n_out = 0;
    void* out = write(0, 1);
    core::check(gpudsp_lag_correlator_flush(d_core.get(), out, 1, &n_out));
    announce(out, n_out, d_taken);
    return static_cast<int>(n_out);
}

// Finding peaks waits for the device, so it is done only if someone listens.
void lag_correlator_impl::announce(const void* out, size_t n_out, uint64_t samples)
{
    std::vector<bool> flags(n_out);
    for (size_t item = 0; item < n_out; item++)
        flags[item] = send_tags(nitems_written(0) + item, samples);
    if (n_out == 0 || pmt::is_null(message_subscribers(peak_port)))
        return;
    const size_t others = d_inputs.size() - 1;
    std::vector<gpudsp_lag_peak> peaks(n_out * others);
    core::check(gpudsp_lag_correlator_peaks(d_core.get(), out, n_out, peaks.data()));
    for (size_t item = 0; item < n_out; item++) {
        const auto column = [&](double gpudsp_lag_peak::*field) {
            std::vector<double> values(others);
            for (size_t i = 0; i < others; i++)
                values[i] = peaks[item * others + i].*field;
            return from_numbers(values);
        };
        message_port_pub(
            peak_port,
            dictionary({ { "item", pmt::from_uint64(nitems_written(0) + item) },
                         { "flagged", pmt::from_bool(flags[item]) },
                         { "lag_samples", column(&gpudsp_lag_peak::lag_samples) },
                         { "magnitude", column(&gpudsp_lag_peak::magnitude) },
                         { "phase_rad", column(&gpudsp_lag_peak::phase_rad) } }));
    }
}

// Input 0 says what the stream is. Any input can flag a stretch. Returns whether one has.
bool lag_correlator_impl::send_tags(uint64_t offset, uint64_t samples)
{
    bool is_flagged = std::exchange(d_is_spoiled, false) || d_is_void;
    d_taken -= static_cast<int64_t>(samples);
    for (int i = 0; i < ninputs(); i++) {
        input& own = d_inputs[i];
        const auto first = std::exchange(own.first, own.position - d_taken);
        for (const tag_t& tag : own.tags.describe({ static_cast<uint64_t>(first),
                                                    static_cast<uint64_t>(own.first),
                                                    0,
                                                    samples,
                                                    static_cast<double>(d_length),
                                                    1,
                                                    false })) {
            const bool is_of_stream =
                tag.key == keys::averages || tag.key == keys::rx_freq ||
                tag.key == keys::rx_rate || tag.key == keys::rx_time ||
                tag.key == keys::channel_freqs_hz;
            is_flagged |= tag.key == keys::flagged;
            if (tag.key != keys::flagged && tag.key != keys::bin_width_hz &&
                (i == 0 || !is_of_stream))
                add_item_tag(0, offset, tag.key, tag.value, tag.srcid);
        }
    }
    if (is_flagged)
        add_item_tag(0, offset, keys::flagged, pmt::PMT_T);
    return is_flagged;
}

} // namespace

lag_correlator::sptr lag_correlator::make(const lag_correlator_config& config)
{
    // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the runtime takes it over
    return gnuradio::make_block_sptr<lag_correlator_impl>(config, core_config(config));
    // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
}

} // namespace gr::gpudsp
