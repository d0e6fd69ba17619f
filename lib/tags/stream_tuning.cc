#include "tags/stream_tuning.h"

#include "runtime/commands.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

// A radio's tag comes after the setter that announced it by no more than this.
constexpr std::chrono::seconds longest_in_flight(2);

// A radio tags what it has made of a request, which is within this share of it.
constexpr double rate_rounding = 0.05, center_rounding = 1e-6;

std::optional<double> stated_center(double center_hz)
{
    return center_hz != 0.0 ? std::optional(center_hz) : std::nullopt;
}

} // namespace

stream_tuning::quantity::quantity(std::optional<double> stated, bool moves_by_ratio)
    : d_moves_by_ratio(moves_by_ratio), d_stated(stated), d_now(stated)
{
}

double stream_tuning::quantity::value_at(const anchor& from, double tag) const
{
    if (from.value == from.tag || tag == from.tag)
        return tag == from.tag ? from.value : tag;
    return d_moves_by_ratio ? from.value * tag / from.tag : from.value + (tag - from.tag);
}

// The first and the last stay. A radio that does not tag its retunes still tags its
// latest tuning after an overflow, however much later.
void stream_tuning::quantity::drop_old_statements()
{
    if (d_untagged.size() < 3)
        return;
    const auto oldest = std::chrono::steady_clock::now() - longest_in_flight;
    d_untagged.erase(d_untagged.begin() + 1,
                     std::find_if(d_untagged.begin() + 1,
                                  d_untagged.end() - 1,
                                  [&](const statement& s) { return s.made > oldest; }));
}

// Whether the tag leads from that anchor to a stated value, of those from `first` on.
bool stream_tuning::quantity::match_statement(double tag,
                                              const anchor& from,
                                              size_t first)
{
    const double rounding = d_moves_by_ratio ? rate_rounding : center_rounding;
    const double value = value_at(from, tag), was = value_at(from, *d_tag);
    const auto oldest = std::chrono::steady_clock::now() - longest_in_flight;
    const auto match = std::find_if(
        d_untagged.begin() + static_cast<long>(first), d_untagged.end(), [&](auto& s) {
            const double step = std::abs(s.value - was);
            return std::abs(value - s.value) <=
                   std::max(std::min(rounding * std::abs(s.value), step / 4),
                            s.made > oldest ? step / 10 : 0.0);
        });
    if (match == d_untagged.end())
        return false;
    d_anchor = from;
    d_untagged.erase(d_untagged.begin(), match + 1);
    for (statement& later : d_untagged)
        later.before = d_anchor;
    return true;
}

// A slider in GRC calls both the radio's setter and ours, and the radio's tag comes
// before or after that. It must not move the value a second time. So if the tag leads to
// a stated value from where things stood before, it is that same retune.
void stream_tuning::quantity::match_statements(double tag)
{
    drop_old_statements();
    if (match_statement(tag, d_first, 0))
        return;
    for (size_t i = 0; i < d_untagged.size(); i++)
        if (match_statement(tag, d_untagged[i].before, i))
            return;
    d_untagged.clear();
}

bool stream_tuning::quantity::follow(double tag)
{
    if (d_tag == tag)
        return false;
    const bool is_first = !d_tag;
    // A radio that is started again is where its last retune left it, and one whose tags
    // were true may have been retuned meanwhile.
    const bool carries_on =
        is_first && d_last_run &&
        (d_last_run->tag == tag || d_last_run->tag == d_last_run->value);
    if (is_first)
        d_first = d_anchor =
            carries_on ? *d_last_run : anchor{ d_now.value_or(tag), tag };
    else
        match_statements(tag);
    d_tag = tag;
    d_now = value_at(d_anchor, tag);
    return is_first && !carries_on && std::abs(*d_now - tag) > 1e-9 * std::abs(tag);
}

void stream_tuning::quantity::state(std::optional<double> value)
{
    d_stated = value;
    d_last_run.reset();
    if (d_ignores_statements)
        return;
    d_now = value ? value : d_tag;
    if (!d_tag)
        return;
    if (value) {
        d_untagged.push_back({ *value, d_anchor, std::chrono::steady_clock::now() });
        drop_old_statements();
    } else {
        d_untagged.clear();
    }
    d_anchor = { *d_now, *d_tag };
}

void stream_tuning::quantity::restart(bool ignores_statements)
{
    const bool is_as_tagged = d_tag && d_untagged.empty();
    d_last_run = is_as_tagged ? std::optional(anchor{ *d_now, *d_tag }) : std::nullopt;
    d_ignores_statements = ignores_statements;
    d_now = ignores_statements ? std::nullopt : d_stated;
    d_tag.reset();
    d_untagged.clear();
}

stream_tuning::stream_tuning(const tuning& stated, gr::logger_ptr logger)
    : d_rate(stated.rate_hz, true),
      d_center(stated_center(stated.center_hz), false),
      d_logger(std::move(logger))
{
}

// Where the centre is stated, the tags may also keep the distance at which they began, as
// behind unlike converters.
bool stream_tuning::is_tuned_like(const stream_tuning& other) const
{
    if (d_rate.now() && other.d_rate.now() &&
        !is_same_rate(*d_rate.now(), *other.d_rate.now()))
        return false;
    if (!d_center.tag() || !other.d_center.tag())
        return true;
    const double apart_hz = *d_center.tag() - *other.d_center.tag();
    return is_same_center(apart_hz, 0.0) ||
           (is_same_center(now().center_hz, other.now().center_hz) &&
            is_same_center(apart_hz, d_center.first_tag() - other.d_center.first_tag()));
}

pmt::pmt_t stream_tuning::channel_freqs() const
{
    if (!d_channel_freqs || !d_center.tag() || d_center.now() == d_center.tag())
        return d_channel_freqs;
    std::vector<double> freqs = to_numbers(d_channel_freqs);
    for (double& freq : freqs)
        freq += *d_center.now() - *d_center.tag();
    return from_numbers(freqs);
}

bool stream_tuning::describes_tuning(const tag_t& tag)
{
    return is_retune(tag) ||
           (tag.key == keys::channel_freqs_hz && pmt::is_f64vector(tag.value));
}

bool stream_tuning::is_retuned_by(const tag_t& tag) const
{
    if (!describes_tuning(tag))
        return false;
    if (tag.key == keys::channel_freqs_hz)
        return !d_channel_freqs || !pmt::equal(tag.value, d_channel_freqs);
    const double value = to_number(tag.value);
    if (tag.key == keys::rx_rate)
        return d_rate.is_moved_by(value);
    return d_center.is_moved_by(value) && (d_center.tag() || value != 0.0);
}

tag_t stream_tuning::follow(tag_t tag)
{
    if (!describes_tuning(tag))
        return tag;
    if (tag.key == keys::channel_freqs_hz) {
        d_channel_freqs = tag.value;
        tag.value = channel_freqs();
        return tag;
    }
    const bool is_rate = tag.key == keys::rx_rate;
    quantity& own = is_rate ? d_rate : d_center;
    if (own.follow(to_number(tag.value)) && d_logger && *own.tag() != 0.0)
        d_logger->warn("{} is {:.12g}, so the input's {} tag of {:.12g} is ignored",
                       is_rate ? "samp_rate" : "center_freq",
                       *own.now(),
                       is_rate ? "rx_rate" : "rx_freq",
                       *own.tag());
    tag.value = pmt::from_double(*own.now());
    return tag;
}

void stream_tuning::state_center(double center_hz)
{
    d_center.state(stated_center(center_hz));
}

void stream_tuning::restart(bool rate_is_misstated)
{
    d_rate.restart(rate_is_misstated);
    d_center.restart(false);
    d_channel_freqs = nullptr;
}

} // namespace gr::gpudsp
