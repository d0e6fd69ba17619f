#include "blocks/squelch_tags.h"

#include "tags/tuning.h"

#include <utility>

namespace gr::gpudsp {

void squelch_tags::restart()
{
    d_is_open.clear();
    d_held.clear();
    d_made = d_sent = d_expected_frames = 0;
}

void squelch_tags::expect(const core::stream& demodulator, size_t n_out)
{
    d_first_expected = std::exchange(d_made, d_made + n_out);
    if (!d_watches)
        return;
    auto* object = demodulator.as<gpudsp_demodulator>();
    const size_t size = gpudsp_internal_demodulator_frame_size(object);
    d_expected_frames = (n_out + size - 1) / size;
    if (d_expected_frames > d_capacity) {
        const size_t count = 2 * d_expected_frames * demodulator.format().batch;
        d_device_records =
            core::allocate(demodulator.queue(), count * sizeof d_records[0]);
        d_capacity = 2 * d_expected_frames;
    }
    gpudsp_internal_demodulator_set_records(
        object,
        static_cast<gpudsp_internal_squelch_record*>(d_device_records.get()),
        d_capacity);
}

void squelch_tags::read_records(const core::stream& demodulator)
{
    static const pmt::pmt_t opens = pmt::mp("squelch_sob"),
                            closes = pmt::mp("squelch_eob");
    const size_t streams = demodulator.format().batch;
    const size_t size =
        gpudsp_internal_demodulator_frame_size(demodulator.as<gpudsp_demodulator>());
    d_is_open.resize(streams);
    d_records.resize(std::exchange(d_expected_frames, 0) * streams);
    core::check(gpudsp_queue_download(demodulator.queue().get(),
                                      d_records.data(),
                                      d_device_records.get(),
                                      d_records.size() * sizeof d_records[0]));
    core::check(gpudsp_queue_wait(demodulator.queue().get()));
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
