#include "tags/channel_labels.h"

#include <algorithm>

namespace gr::gpudsp {

void channel_labels::restart()
{
    d_sent = {};
    d_sent_spoiled.assign(d_block.n_outputs(), false);
    d_repeats_rate = d_repeats_freq = false;
}

void channel_labels::repeat(const pmt::pmt_t& key)
{
    (key == keys::rx_rate ? d_repeats_rate : d_repeats_freq) = true;
}

void channel_labels::send(const channel_tuning& now, uint64_t item)
{
    const pmt::pmt_t sender = d_block.host().alias_pmt();
    const auto tell = [&](int port, const pmt::pmt_t& key, const pmt::pmt_t& value) {
        tag_t tag = make_tag(key, value, item);
        tag.srcid = sender;
        d_block.send_tag(port, tag);
    };
    const bool tells_rate =
        now.rate_hz && (d_repeats_rate || now.rate_hz != d_sent.rate_hz);
    const bool tells_all_freqs =
        d_repeats_freq || now.freqs_hz.size() != d_sent.freqs_hz.size();
    const bool is_one_channel = !d_is_vector && now.rate_hz;
    const bool any_is_silent =
        std::count(now.is_silent.begin(), now.is_silent.end(), true) > 0;

    for (int port = 0; port < d_block.n_outputs(); port++) {
        if (tells_rate)
            tell(port, keys::rx_rate, pmt::from_double(*now.rate_hz));
        const bool is_spoiled =
            now.is_spoiled || (d_is_vector ? any_is_silent : now.is_silent[port]);
        if (is_spoiled != d_sent_spoiled[port])
            tell(port, keys::spoiled, pmt::from_bool(is_spoiled));
        d_sent_spoiled[port] = is_spoiled;
        const bool tells_freq =
            tells_all_freqs ||
            (is_one_channel ? now.freqs_hz[port] != d_sent.freqs_hz[port]
                            : now.rate_hz && (now.freqs_hz != d_sent.freqs_hz ||
                                              now.center_hz != d_sent.center_hz));
        if (!tells_freq)
            continue;
        tell(port,
             keys::rx_freq,
             pmt::from_double(is_one_channel ? now.freqs_hz[port] : now.center_hz));
        if (d_is_vector && now.rate_hz)
            tell(port, keys::channel_freqs_hz, from_numbers(now.freqs_hz));
    }
    d_sent = now;
    d_repeats_rate = d_repeats_freq = false;
}

} // namespace gr::gpudsp
