#include "runtime/stream_block.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

stream_block::stream_block(const block_options& options,
                           const core::stream& stream,
                           rate_ratio ratio)
    : lockstep_block(options, ratio, stream.queue()),
      d_stream(stream),
      d_tag_mapper(*this, resampled_tags::landing::nearest),
      d_in(stream.format().in.count),
      d_n_in(d_in.size()),
      d_out(stream.format().out.count)
{
    watch_clipping(stream.format().out.type);
    count_clipping_of_stream();
    // Outputs that come several at once will sooner or later meet a ring that is nearly
    // full. Their spill is made now, unless it is large, and not while streaming.
    const size_t burst = output_count(most_input(1 << 30, 0));
    const size_t bytes = d_out.size() * burst * stream.item_bytes(stream.format().out);
    if (burst > 1 && bytes <= size_t{ 16 } << 20) {
        d_spill = core::allocate(queue(), bytes);
        d_spill_capacity = burst;
    }
}

io_signature::sptr stream_block::inputs_of(const core::stream& stream)
{
    const auto count = static_cast<int>(stream.format().in.count);
    return io_signature::make(count, count, stream.item_bytes(stream.format().in));
}

io_signature::sptr stream_block::outputs_of(const core::stream& stream)
{
    const auto count = static_cast<int>(stream.format().out.count);
    return device_outputs(count, count, stream.item_bytes(stream.format().out));
}

// The old stream ends up in `next`, so it is freed only after the lock is.
void stream_block::take_over_with(core::stream next)
{
    const std::lock_guard lock(d_mutex);
    swap_stream(next);
}

void stream_block::swap_stream(core::stream& next)
{
    const auto length = [this] { return filter_smear().before + filter_smear().after; };
    const double history = std::max<double>(length(), d_stream.least_history());
    core::check(gpudsp_internal_stream_take_over(next.get(), d_stream.get()));
    std::swap(d_stream, next);
    count_clipping_of_stream();
    follow_stream();
    d_lacks_history |= length() > history;
}

void stream_block::count_clipping_of_stream()
{
    gpudsp_internal_stream_count_clipped_in(d_stream.get(), clip_counts());
}

void stream_block::state_rate(double samp_rate)
{
    const std::lock_guard lock(d_mutex);
    d_tag_mapper.set_samp_rate(samp_rate);
}

void stream_block::state_center(double center_freq)
{
    const std::lock_guard lock(d_mutex);
    d_tag_mapper.set_center_freq(center_freq);
}

double stream_block::stream_delay_samples() const
{
    const std::lock_guard lock(d_mutex);
    return d_stream.format().delay_samples;
}

std::string stream_block::stream_plan() const
{
    const std::lock_guard lock(d_mutex);
    return on_device(gpudsp_internal_stream_plan(d_stream.get()));
}

void stream_block::start_afresh()
{
    core::check(gpudsp_internal_stream_reset(d_stream.get()));
    d_tag_mapper.restart(false);
    d_spilled = d_spill_sent = 0;
    d_has_flushed = d_lacks_history = false;
}

void stream_block::begin(bool resumed)
{
    d_is_spoiled = false;
    if (resumed && (!d_has_flushed || has_spill()))
        d_tag_mapper.restart(true);
    else
        start_afresh();
}

// It leaves that count in d_n_in.
size_t stream_block::output_count(int n_in)
{
    std::fill(d_n_in.begin(), d_n_in.end(), n_in);
    return gpudsp_internal_stream_output_count(d_stream.get(), d_n_in.data());
}

// The most items whose outputs fit in the room. But if those give no output at all, it is
// one more, and some outputs spill.
int stream_block::most_input(int available, int room)
{
    if (output_count(available) <= static_cast<size_t>(room))
        return available;
    int fits = 0, too_many = available;
    while (too_many - fits > 1) {
        const int middle = fits + (too_many - fits) / 2;
        (output_count(middle) <= static_cast<size_t>(room) ? fits : too_many) = middle;
    }
    return output_count(fits) > 0 ? fits : too_many;
}

stream_block::progress stream_block::process(int available, int room)
{
    if (d_has_flushed && !has_spill()) // unlock() has brought a new input
        start_afresh();
    d_tag_mapper.read_ahead(available + lookahead());
    if (items_left())
        d_tag_mapper.end_after(*items_left());
    if (has_spill())
        return send_spill(0, room);

    const int n_in = available > 0 ? steer(most_input(available, room), available) : 0;
    for (int port = 0; port < n_inputs(); port++)
        d_in[port] = n_in > 0 ? read(port, n_in) : nullptr;
    size_t n_out = output_count(n_in);
    core::check(gpudsp_internal_stream_process(d_stream.get(),
                                               d_in.data(),
                                               d_n_in.data(),
                                               places_for(n_out, room),
                                               n_out,
                                               &n_out));
    return send(n_in, n_out, room);
}

stream_block::progress stream_block::finish(int room)
{
    d_tag_mapper.end_after(0);
    if (has_spill())
        return { 0, send_spill(0, room).n_out, next::more };
    if (std::exchange(d_has_flushed, true))
        return { 0, 0, next::end };
    size_t n_out = gpudsp_internal_stream_flush_count(d_stream.get());
    core::check(gpudsp_internal_stream_flush(
        d_stream.get(), places_for(n_out, room), n_out, &n_out));
    const progress made = send(0, n_out, room);
    return { 0, made.n_out, made.then == next::more ? next::more : next::end };
}

// In the rings if the outputs fit there, and else in the spill.
void* const* stream_block::places_for(size_t n_out, int room)
{
    const bool fits = n_out <= static_cast<size_t>(room);
    if (!fits && n_out > d_spill_capacity) {
        d_spill = core::allocate(
            queue(), n_outputs() * n_out * d_stream.item_bytes(d_stream.format().out));
        d_spill_capacity = n_out;
    }
    for (int port = 0; port < n_outputs(); port++)
        d_out[port] = fits ? write(port, static_cast<int>(n_out)) : spill_at(port, 0);
    return d_out.data();
}

char* stream_block::spill_at(int port, size_t item) const
{
    return static_cast<char*>(d_spill.get()) +
           (port * d_spill_capacity + item) * d_stream.item_bytes(d_stream.format().out);
}

stream_block::progress stream_block::send(int n_in, size_t n_out, int room)
{
    if (n_out <= static_cast<size_t>(room)) {
        send_tags(n_in, static_cast<int>(n_out));
        return { n_in, static_cast<int>(n_out) };
    }
    d_spilled = n_out;
    d_spill_sent = 0;
    return send_spill(n_in, room);
}

stream_block::progress stream_block::send_spill(int n_in, int room)
{
    const size_t count = std::min<size_t>(d_spilled - d_spill_sent, room);
    const auto n_out = static_cast<int>(count);
    for (int port = 0; port < n_outputs(); port++)
        core::check(
            gpudsp_internal_copy(queue().get(),
                                 write(port, n_out),
                                 spill_at(port, d_spill_sent),
                                 count * d_stream.item_bytes(d_stream.format().out)));
    d_spill_sent += count;
    send_tags(n_in, n_out);
    return { n_in, n_out, has_spill() ? next::more : next::input };
}

void stream_block::send_tags(int n_in, int n_out)
{
    const auto policy = n_inputs() == 1 ? TPP_ALL_TO_ALL : TPP_ONE_TO_ONE;
    d_tag_mapper.advance(n_in, n_out, d_stream.format().delay_samples, policy);
    if (n_out > 0)
        flag_missing_history();
}

void stream_block::flag_missing_history()
{
    for (int port = 0; d_lacks_history && port < n_outputs(); port++)
        add_item_tag(port, nitems_written(0), keys::flagged, pmt::PMT_T);
    d_lacks_history = false;
}

void stream_block::set_spoiled(bool is_spoiled)
{
    for (int port = 0; is_spoiled != d_is_spoiled && port < n_outputs(); port++)
        add_item_tag(port, nitems_written(0), keys::spoiled, pmt::from_bool(is_spoiled));
    d_is_spoiled = is_spoiled;
}

} // namespace gr::gpudsp
