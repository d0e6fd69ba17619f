#include "blocks/squelch_tags.h"

#include "tags/tuning.h"

#include <algorithm>
#include <utility>

namespace gr::gpudsp {

namespace {

size_t frame_size(const core::stream& demodulator)
{
    return gpudsp_internal_demodulator_frame_size(demodulator.as<gpudsp_demodulator>());
}

size_t frames_of(const core::stream& demodulator, size_t n_out)
{
    return (n_out + frame_size(demodulator) - 1) / frame_size(demodulator);
}

} // namespace

void squelch_tags::restart()
{
    d_is_open.clear();
    d_held.clear();
    d_made = d_sent = d_expected_frames = 0;
}

void squelch_tags::set_has_squelch(bool has_squelch)
{
    d_has_squelch = has_squelch;
    d_has_had_squelch |= has_squelch;
}

bool squelch_tags::needs_records() const
{
    if (d_has_squelch || !d_has_had_squelch)
        return d_has_squelch;
    return d_is_open.empty() || std::count(d_is_open.begin(), d_is_open.end(), false) > 0;
}

void squelch_tags::reserve(const core::stream& demodulator, size_t n_out)
{
    const size_t count = frames_of(demodulator, n_out) * demodulator.format().batch;
    if (!needs_records() || count <= d_records.capacity())
        return;
    d_device_records =
        core::allocate(demodulator.queue(), count * sizeof *d_records.data());
    d_records = { demodulator.queue(), count };
}

void squelch_tags::expect(const core::stream& demodulator, size_t n_out)
{
    d_first_expected = std::exchange(d_made, d_made + n_out);
    reserve(demodulator, n_out);
    d_expected_frames = needs_records() ? frames_of(demodulator, n_out) : 0;
    gpudsp_internal_demodulator_set_records(
        demodulator.as<gpudsp_demodulator>(),
        needs_records()
            ? static_cast<gpudsp_internal_squelch_record*>(d_device_records.get())
            : nullptr,
        d_expected_frames);
}

void squelch_tags::read_records(const core::stream& demodulator)
{
    static const pmt::pmt_t opens = pmt::mp("squelch_sob"),
                            closes = pmt::mp("squelch_eob");
    const size_t streams = demodulator.format().batch;
    const size_t size = frame_size(demodulator);
    d_is_open.resize(streams);
    d_records.download(d_device_records.get(),
                       std::exchange(d_expected_frames, 0) * streams);
    d_downloaded.mark(++d_calls);
    d_downloaded.wait(d_calls);
    const gpudsp_internal_squelch_record* record = d_records.data();
    for (uint64_t first = d_first_expected; first < d_made; first += size)
        for (size_t stream = 0; stream < streams; stream++, record++) {
            const bool is_open = record->is_open;
            if (is_open == d_is_open[stream])
                continue;
            d_is_open[stream] = is_open;
            d_held.push_back(make_tag(is_open ? opens : closes,
                                      pmt::from_long(static_cast<long>(stream))));
            d_held.back().offset = first;
        }
}

std::vector<tag_t> squelch_tags::advance(const core::stream& demodulator, int n_sent)
{
    if (d_expected_frames > 0)
        read_records(demodulator);
    std::vector<tag_t> due;
    for (; !d_held.empty() && d_held.front().offset < d_sent + n_sent;
         d_held.pop_front()) {
        due.push_back(d_held.front());
        due.back().offset -= d_sent;
    }
    d_sent += n_sent;
    return due;
}

} // namespace gr::gpudsp
