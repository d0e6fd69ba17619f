#include "tags/tag_mapper.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

// Inputs from one radio all say the same of their stream, and an output needs it once.
bool is_said_already(const tag_t& tag, const std::vector<tag_t>& said)
{
    return std::any_of(said.begin(), said.end(), [&](const tag_t& other) {
        return other.offset == tag.offset && other.key == tag.key &&
               pmt::equal(other.value, tag.value);
    });
}

} // namespace

tag_mapper::tag_mapper(const block_runner& block, resampled_tags::landing landing)
    : d_block(block), d_landing(landing)
{
    add_inputs(std::max(block.host().input_signature()->min_streams(), 1));
}

void tag_mapper::add_inputs(int count)
{
    const tuning stated{ d_block.options().samp_rate, d_block.options().center_freq };
    while (static_cast<int>(d_inputs.size()) < count)
        d_inputs.emplace_back(
            d_block.ratio().interpolation,
            d_block.ratio().decimation,
            d_landing,
            stream_tuning(stated, d_inputs.empty() ? d_block.logger() : nullptr));
}

void tag_mapper::restart(bool resumed)
{
    d_read_end = 0;
    add_inputs(d_block.n_inputs());
    for (int port = 0; !resumed && port < static_cast<int>(d_inputs.size()); port++)
        d_inputs[port].restart(port < d_block.n_inputs() &&
                               d_block.before(port).rate_is_misstated);
}

void tag_mapper::set_samp_rate(double samp_rate)
{
    for (resampled_tags& input : d_inputs)
        input.set_samp_rate(check_samp_rate(samp_rate));
}

void tag_mapper::set_center_freq(double center_freq)
{
    for (resampled_tags& input : d_inputs)
        input.set_center_freq(check_center_freq(center_freq));
}

int64_t tag_mapper::lookahead(double start_samples) const
{
    return d_inputs[0].lookahead(start_samples);
}

void tag_mapper::read_ahead(int n)
{
    if (d_block.n_inputs() == 0 || d_block.n_outputs() == 0)
        return;
    const uint64_t position = d_block.host().nitems_read(0);
    for (int port = 0; port < d_block.n_inputs(); port++)
        for (const tag_t& tag : d_block.input_tags(port, d_read_end, position + n))
            d_inputs[port].add(tag,
                               static_cast<int64_t>(tag.offset - position),
                               d_block.host().sample_delay(port));
    d_read_end = std::max(d_read_end, position + n);
}

void tag_mapper::end_after(int n)
{
    for (resampled_tags& input : d_inputs)
        input.end_after(n);
}

void tag_mapper::advance(int n_in,
                         int n_out,
                         double delay_samples,
                         gr::block::tag_propagation_policy_t policy)
{
    const bool to_all = policy == gr::block::TPP_ALL_TO_ALL;
    const bool passes = to_all || policy == gr::block::TPP_ONE_TO_ONE;
    std::vector<tag_t> said; // by the inputs before this one
    for (int from = 0; from < std::max(d_block.n_inputs(), 1); from++) {
        if (!d_announces)
            d_inputs[from].drop_announcements();
        const std::vector<tag_t> tags =
            d_inputs[from].advance(n_in, n_out, delay_samples);
        for (tag_t tag : tags) {
            const bool is_of_stream =
                stream_tuning::describes_tuning(tag) || tag.key == keys::rx_time;
            if (!passes || (is_of_stream && is_said_already(tag, said)))
                continue;
            if (is_of_stream && to_all && from + 1 < d_block.n_inputs())
                said.push_back(tag);
            tag.offset += d_block.n_outputs() > 0 ? d_block.host().nitems_written(0) : 0;
            for (int to = 0; to < d_block.n_outputs(); to++)
                if (to_all || to == from)
                    d_block.send_tag(to, tag);
        }
        if (passes && d_inputs[from].missed_rate() && !std::exchange(d_has_warned, true))
            d_block.logger()->warn("rx_time tags keep the input's values, since its rate "
                                   "is not known; give samp_rate");
    }
}

} // namespace gr::gpudsp
