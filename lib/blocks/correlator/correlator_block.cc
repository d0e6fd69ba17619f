#include "blocks/correlator/correlator_block.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

constexpr int max_inputs = 64, max_outputs_in_a_call = 4096;

int64_t hop_of(const gpudsp_xcorr_config& config)
{
    return config.channelized ? 1 : config.numchans;
}

uint32_t items_apart(const gpudsp_xcorr_config& config)
{
    return static_cast<uint32_t>(
        std::min<uint64_t>(config.averages * hop_of(config), INT32_MAX));
}

} // namespace

gpudsp_xcorr_config correlator_block::core_config(const char* name,
                                                  int ninputs,
                                                  int numchans,
                                                  int64_t averages,
                                                  const std::string& mode,
                                                  const typed_options& types)
{
    if (ninputs < 2 || ninputs > max_inputs)
        refuse("{}: ninputs is {}; use 2 to {}", name, ninputs, max_inputs);
    const int most = std::min((1 << 27) / (ninputs * (ninputs + 1)), 1 << 20);
    if (numchans < 1 || numchans > most)
        refuse("{}: numchans is {}; with {} inputs, use 1 to {}",
               name,
               numchans,
               ninputs,
               most);
    if (averages < 1 || averages > int64_t{ 1 } << 38)
        refuse("{}: averages is {}; use 1 to 2^38", name, averages);
    gpudsp_xcorr_config config = GPUDSP_XCORR_CONFIG_INIT;
    config.ninputs = ninputs;
    config.numchans = numchans;
    config.averages = averages;
    config.continuum = core::named<int>("mode", mode, { "spectrum", "continuum" }) == 1;
    core::set_types(config, types);
    return config;
}

io_signature::sptr correlator_block::inputs_of(const gpudsp_xcorr_config& config)
{
    const size_t samples = config.channelized ? config.numchans : 1;
    const auto n = static_cast<int>(config.ninputs);
    return io_signature::make(
        n,
        n,
        static_cast<int>(samples * gpudsp_internal_sample_bytes(config.input_type)));
}

io_signature::sptr correlator_block::outputs_of(const gpudsp_xcorr_config& config)
{
    const bool has_two_sides =
        config.channelized || gpudsp_internal_sample_is_complex(config.input_type);
    const size_t bins = config.continuum ? 1
                        : has_two_sides  ? config.numchans
                                         : config.numchans / 2 + 1;
    const size_t bytes = gpudsp_internal_sample_bytes(
        core::complex_type(config.input_type, config.output_type));
    return device_outputs(1, 1, bins * config.ninputs * (config.ninputs + 1) / 2 * bytes);
}

correlator_block::correlator_block(const block_options& options,
                                   const gpudsp_xcorr_config& config)
    : paced_block(options, { 1, items_apart(config) }),
      d_averages(static_cast<int64_t>(config.averages)),
      d_hop(hop_of(config)),
      d_output_type(core::complex_type(config.input_type, config.output_type)),
      d_sample_items(config.channelized ? 1.0 / config.numchans : 1.0),
      d_core(core::make(queue(), gpudsp_xcorr_create, gpudsp_xcorr_destroy, &config)),
      d_steps(static_cast<int>(config.ninputs), d_sample_items, d_logger)
{
    const tuning stated{ options.samp_rate, options.center_freq };
    for (uint32_t i = 0; i < config.ninputs; i++)
        d_inputs.push_back({ input_events(stated, d_sample_items),
                             stream_tuning(stated, i == 0 ? d_logger : nullptr) });
    on_command("samp_rate", [this](const auto& value) { retune(to_number(value), {}); });
    on_command("center_freq",
               [this](const auto& value) { retune({}, to_number(value)); });
    take_flushes();
}

void correlator_block::retune(std::optional<double> rate_hz,
                              std::optional<double> center_hz)
{
    const std::lock_guard lock(d_mutex);
    if (rate_hz)
        d_retunings.push_back({ check_samp_rate(*rate_hz), {} });
    if (center_hz)
        d_retunings.push_back({ {}, check_center_freq(*center_hz) });
}

bool correlator_block::are_tuned_alike() const
{
    return std::all_of(d_inputs.begin(), d_inputs.end(), [&](const input& own) {
        return own.tuned.is_tuned_like(d_inputs[0].tuned);
    });
}

gpudsp_internal_xcorr_place correlator_block::place(int input) const
{
    return gpudsp_internal_xcorr_place_of(correlator(), input);
}

void correlator_block::spoil_open_integration()
{
    d_is_spoiled |= gpudsp_xcorr_pending_frames(correlator()) > 0;
}

// The stream goes on through unlock(), with all that waits in the core.
void correlator_block::begin(bool resumed)
{
    if (!resumed) {
        core::check(gpudsp_xcorr_reset(correlator()));
        d_is_closing = d_has_flagged = d_has_warned = d_is_spoiled = false;
    }
    d_steps.restart(resumed, before());
    for (int i = 0; i < ninputs(); i++) {
        input& own = d_inputs[i];
        own.tags_read = items_taken(i);
        if (resumed) {
            own.ahead.resume(items_taken(i), lost_at_unlock(i), before(i));
        } else {
            own.ahead.restart(before(i));
            own.tuned.restart(before(i).rate_is_misstated);
            own.is_spoiled = false;
        }
        gpudsp_internal_xcorr_set_settling(
            correlator(), i, std::llround(std::ceil(before(i).spread.after - 1e-9)));
    }
    if (std::exchange(d_is_fetched, false) || !resumed)
        d_held = {};
    d_sent = pmt::make_dict();
    d_length = 0;
    d_has_ended = false;
    if (resumed)
        return;
    d_steps.set_rate(0, band().rate_hz);
    act_on_setters();
    on_change(false);
}

// An input that is ahead waits in the core, so that its radio need not. But when it is
// the output that is short of room, samples wait upstream, where they cause no lag.
std::vector<int> correlator_block::accept(const std::vector<offer>& offers, int room)
{
    std::vector<int64_t> counts, enough;
    bool all_have_enough = true;
    for (int i = 0; i < ninputs(); i++) {
        const auto at = place(i);
        const int64_t waiting = items_taken(i) - at.item;
        counts.push_back(std::min<int64_t>(offers[i].available, at.room));
        enough.push_back(std::min<int64_t>(integration_items(), INT32_MAX) * room +
                         wanted_backlog() - waiting);
        all_have_enough &= counts[i] >= enough[i];
    }
    std::vector<int> taken;
    for (int i = 0; i < ninputs(); i++) {
        taken.push_back(static_cast<int>(all_have_enough ? std::max<int64_t>(enough[i], 0)
                                                         : counts[i]));
        const auto end = items_taken(i) + offers[i].available;
        if (end <= d_inputs[i].tags_read)
            continue;
        d_inputs[i].ahead.read(
            tags_between(i, std::exchange(d_inputs[i].tags_read, end), end));
    }
    return taken;
}

std::vector<correlator_block::backlog>
correlator_block::backlogs(const std::vector<offer>& offers)
{
    std::vector<backlog> all;
    for (int i = 0; i < ninputs(); i++) {
        const auto at = place(i);
        const auto taken = items_taken(i);
        const int64_t stop = d_inputs[i].ahead.next_item();
        const bool has_ended = offers[i].is_last && offers[i].available == 0;
        all.push_back({ std::max<int64_t>(std::min(taken, stop) - at.item, 0),
                        taken < stop && !has_ended && at.room > 0,
                        has_ended && taken <= stop });
    }
    return all;
}

// Whether there is an open integration, which then goes out first, under the old tags.
bool correlator_block::closes_first(bool is_fault)
{
    if (gpudsp_xcorr_pending_frames(correlator()) == 0)
        return false;
    gpudsp_internal_xcorr_close(correlator(), is_fault);
    d_has_flagged = is_fault;
    return d_is_closing = true;
}

bool correlator_block::act_on_setters()
{
    if (d_retunings.empty())
        return false;
    const auto state = [&](stream_tuning& tuned) {
        for (const retuning& one : d_retunings) {
            if (one.rate_hz)
                tuned.state_rate(*one.rate_hz);
            if (one.center_hz)
                tuned.state_center(*one.center_hz);
        }
    };
    stream_tuning trial = d_inputs[0].tuned;
    state(trial);
    const bool matters = trial.now().rate_hz != band().rate_hz ||
                         trial.now().center_hz != band().center_hz;
    if (matters && closes_first(false))
        return true;
    for (input& own : d_inputs) {
        state(own.tuned);
        for (const retuning& one : d_retunings)
            if (one.rate_hz)
                own.ahead.state_rate(*one.rate_hz, own.tags_read);
    }
    d_retunings.clear();
    d_steps.set_rate(d_inputs[0].tags_read > 0 ? place(0).time : 0, band().rate_hz);
    on_change(matters);
    return true;
}

void correlator_block::act_on(int index, const input_events::event& event)
{
    input& own = d_inputs[index];
    for (const tag_t& tag : event.tuning)
        own.tuned.follow(tag);
    const auto rate_hz = own.tuned.now().rate_hz;
    const int64_t missing =
        d_steps.pass(index, event, rate_hz ? rate_hz : band().rate_hz);
    gpudsp_internal_xcorr_skip(
        correlator(), index, event.item, missing, event.is_fault() && !d_has_flagged);
    d_has_flagged |= event.is_fault();
    on_change(event.is_retune);
}

// Acts on one event that the next frame has come to, if there is one: the earliest.
bool correlator_block::act_on_events()
{
    int first = 0;
    const auto distance = [&](int i) {
        const int64_t item = d_inputs[i].ahead.next_item();
        return item == INT64_MAX ? item : item - place(i).item;
    };
    for (int i = 1; i < ninputs(); i++)
        first = distance(i) < distance(first) ? i : first;
    // The event of an unlock() is made before its item has come, with its own tags.
    if (distance(first) >= d_hop ||
        d_inputs[first].ahead.next_item() >= d_inputs[first].tags_read)
        return false;
    auto& events = d_inputs[first].ahead.events;
    if (!closes_first(events.front().is_fault())) {
        act_on(first, events.front());
        events.pop_front();
    }
    return true;
}

// Returns the outputs that it wrote to the ring, rather than held.
int correlator_block::advance(const std::vector<int>& counts,
                              const bounds& next,
                              int room)
{
    std::vector<const void*> in;
    std::vector<int64_t> ends;
    const std::vector<size_t> n_in(counts.begin(), counts.end());
    const int64_t start = place(0).time;
    for (int i = 0; i < ninputs(); i++) {
        in.push_back(counts[i] > 0 ? read(i, counts[i]) : nullptr);
        ends.push_back(d_inputs[i].ahead.next_item());
    }
    if (next.time != INT64_MAX)
        ends[0] = std::min(
            ends[0], place(0).item + std::max(next.time, start) - start + d_hop - 1);

    const bool holds = inspects() || !d_held.is_empty() || !running_as();
    size_t n_out =
        std::min<size_t>(gpudsp_xcorr_output_count(correlator(), n_in.data()) + 1,
                         holds ? std::min(room, most_held()) : room);
    std::vector<gpudsp_internal_integration> described(n_out);
    void* out = write(0, static_cast<int>(n_out));
    core::check(gpudsp_internal_xcorr_advance(correlator(),
                                              in.data(),
                                              n_in.data(),
                                              ends.data(),
                                              out,
                                              n_out,
                                              &n_out,
                                              described.data()));

    const bool has_moved = place(0).time != start, is_adrift = !d_steps.are_in_step();
    d_has_flagged &= !has_moved;
    const bool is_spoiled =
        has_moved && (next.is_spoiled || is_adrift || !are_tuned_alike());
    if (has_moved && !std::exchange(d_has_warned, is_adrift) && is_adrift)
        d_logger->warn("the inputs may be out of step, so all is flagged until a "
                       "calibration or offset_samples of xcorr lines them up");
    d_is_spoiled |= is_spoiled;
    std::vector<integration> made;
    made.reserve(n_out);
    for (size_t i = 0; i < n_out; i++)
        made.push_back(summarize(described[i], std::exchange(d_is_spoiled, is_spoiled)));
    if (n_out > 0 && gpudsp_xcorr_pending_frames(correlator()) == 0)
        d_is_spoiled = false; // the next has no frame yet
    if (holds) {
        hold(std::move(made), out);
        return 0;
    }
    for (size_t i = 0; i < n_out; i++)
        send_tags(static_cast<int>(i), made[i]);
    return static_cast<int>(n_out);
}

// A block's end is also the end of its inputs for their other readers. So inputs of one
// length are all read through, though the last of one may be in no frame.
bool correlator_block::awaits_items(const std::vector<offer>& offers, int64_t length)
{
    for (int i = 0; i < ninputs(); i++)
        if (offers[i].available == 0 && !offers[i].is_last && items_taken(i) < length)
            return true;
    return false;
}

correlator_block::progress correlator_block::correlate(const std::vector<offer>& offers,
                                                       int room)
{
    const int64_t start = place(0).time;
    std::vector<int> counts = accept(offers, room);
    const bool all_have_begun =
        std::all_of(d_inputs.begin(), d_inputs.end(), std::mem_fn(&input::tags_read));
    bool acted = d_is_closing;
    while (all_have_begun && !d_is_closing && (act_on_setters() || act_on_events()))
        acted = true;

    bounds next;
    if (all_have_begun && !d_is_closing)
        acted |= prepare(backlogs(offers), next);
    if (!all_have_begun || std::exchange(d_is_closing, false))
        next.time = INT64_MIN;
    // A new delay may have moved an input's place, and so its room.
    for (int i = 0; i < ninputs(); i++)
        counts[i] = static_cast<int>(std::min<int64_t>(counts[i], place(i).room));
    const int64_t held_before = d_held.end();
    const int n_out = advance(counts, next, std::min(room, next.outputs));
    const bool took =
        std::any_of(counts.begin(), counts.end(), [](int n) { return n > 0; });
    if (acted || took || n_out > 0 || place(0).time != start ||
        d_held.end() != held_before)
        return { 0, n_out, next::more, counts };

    for (int i = 0; i < ninputs(); i++) {
        const bool lacks_a_frame = items_taken(i) < place(i).item + d_hop;
        if (offers[i].is_last && offers[i].available == 0 && lacks_a_frame &&
            !awaits_items(offers, items_taken(i)))
            return end_stream(i, room);
    }
    return {};
}

correlator_block::progress correlator_block::end_stream(int shortest, int room)
{
    d_has_ended = true;
    d_length = items_taken(shortest);
    gpudsp_internal_xcorr_close(correlator(), false);
    const int n_out = advance(std::vector<int>(ninputs()), { INT64_MIN }, room);
    conclude();
    return { 0, n_out, next::more };
}

correlator_block::progress
correlator_block::process_each(const std::vector<offer>& offers, int room)
{
    room = std::min(room, max_outputs_in_a_call);
    if (d_held.released() > 0)
        return { 0, send_released(room), next::more };
    if (!d_has_ended)
        return correlate(offers, room);
    integration late;
    pass_tags(late, 0, INT64_MIN);
    return { 0, carry_last_tags(late.tags), next::end };
}

correlator_block::progress correlator_block::close_early(int room)
{
    gpudsp_internal_xcorr_close(correlator(), false);
    const int n_out = advance(std::vector<int>(ninputs()), { INT64_MIN }, 1);
    conclude();
    return { 0, n_out > 0 ? n_out : send_released(room), next::more };
}

// The ring always has room for one item, so integrations are made there one at a time.
std::vector<integration> correlator_block::unsent()
{
    const std::lock_guard lock(d_mutex);
    std::vector<integration> all;
    if (running_as() || has_failed())
        return all;
    try {
        const std::vector<offer> nothing_more(d_inputs.size(), { 0, true });
        const int64_t most = d_held.end() + most_held();
        while (!d_has_ended)
            if (d_held.end() >= most || correlate(nothing_more, 1).then == next::input)
                end_stream(0, 1);
    } catch (const std::exception& error) {
        fail(error);
    }
    for (int64_t serial = d_held.first(); serial < d_held.first() + d_held.released();
         serial++)
        all.push_back(d_held.at(serial));
    d_is_fetched = true;
    return all;
}

} // namespace gr::gpudsp
