#include "blocks/scanner/audio_pipe.h"
#include "blocks/scanner/recorder.h"
#include "blocks/scanner/squelch.h"
#include "runtime/scheduler/runners.h"
#include "tags/tuning.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <algorithm>

namespace gr::gpudsp {

namespace {

// A call takes no more input than fills this much of the device, or lasts this long.
constexpr double most_call_bytes = 64 << 20, longest_call_s = 0.5;

std::vector<channel_bank> make_banks(const core::queue& queue,
                                     const scanner_config& config)
{
    std::vector<channel_bank> banks;
    banks.reserve(config.groups.size());
    for (const channel_group& group : config.groups)
        if (banks.emplace_back(queue, config, group).frame_size() !=
            banks[0].frame_size())
            throw std::logic_error("scanner: the modes' frames differ in length");
    return banks;
}

int most_input(const std::vector<channel_bank>& banks, double rate_hz)
{
    double bytes_per_s = 0.0;
    for (const channel_bank& bank : banks)
        bytes_per_s += bank.bytes_per_s();
    const double call_s = std::min(most_call_bytes / bytes_per_s, longest_call_s);
    return static_cast<int>(std::clamp(call_s * rate_hz, 1.0, 1e9));
}

int sample_bytes(const scanner_config& config)
{
    return static_cast<int>(
        gpudsp_internal_sample_bytes(core::sample_type(config.input_type)));
}

bool is_break(const tag_t& tag)
{
    return tag.key == keys::flagged || (tag.key == keys::rx_freq && is_retune(tag)) ||
           (tag.key == keys::rx_time && is_time(tag.value));
}

// The input is taken in stretches, from one gap or retune to the next. Each is a stream
// of its own, so no file spans a break, and each has one true time and frequency.
//
// The host must see a call's powers to know which audio to fetch, so results come in two
// steps. While more input is waiting, each call takes one step for the calls before it,
// and the device works on meanwhile. Otherwise it waits, so that live audio is not late.
class scanner_impl : public scanner, public lockstep_block
{
public:
    explicit scanner_impl(const scanner_config& config)
        : gr::block("gpudsp_scanner",
                    io_signature::make(1, 1, sample_bytes(config)),
                    io_signature::make(0, 0, 0)),
          lockstep_block(config, {}),
          d_config(config),
          d_banks(make_banks(queue(), d_config)),
          d_survey(queue(), d_config),
          d_squelch(d_config, d_banks, d_survey),
          d_recorder(d_config, d_activity),
          d_pipe(d_config.outlets, d_activity),
          d_done(queue()),
          d_center_hz(config.center_freq)
    {
        for (const channel_group& group : config.groups)
            d_first_frames.resize(d_first_frames.size() + group.channels.size());
    }

    // Downloads may still be on their way to the members' memory.
    ~scanner_impl() override { gpudsp_queue_wait(queue().get()); }

    void record_in(const std::string& folder, int log_descriptor) override
    {
        d_recorder.record_in(folder, log_descriptor);
    }

    std::vector<transmission> take_news() override { return d_recorder.take_news(); }
    uint64_t count_ended() const override { return d_recorder.count_ended(); }
    size_t count_open() const override { return d_open; }
    uint64_t activity() const override { return d_activity; }
    void abandon_outlet(size_t place) override { d_pipe.abandon(place); }

    void finish_files() override
    {
        for (size_t place = 0; place < d_pipe.count_outlets(); place++)
            d_pipe.abandon(place);
        const std::lock_guard lock(d_mutex);
        closed();
    }

private:
    void begin(bool) override
    {
        d_most_input =
            std::min(most_input(d_banks, *d_config.samp_rate), largest_read(0));
        d_survey.reserve(d_most_input);
        const double call_s = d_most_input / *d_config.samp_rate;
        double lag_s = d_survey.lag_s();
        for (const channel_bank& bank : d_banks)
            lag_s = std::max(lag_s, bank.lag_s());
        for (channel_bank& bank : d_banks)
            bank.reserve(call_s, 2 * call_s + lag_s + d_squelch.lookback_s());
    }

    progress process(int available, int) override
    {
        if (d_is_closed)
            return { 0, 0, next::end };
        if (available == 0)
            return {};
        const int n = follow_tags(std::min(available, d_most_input));
        const void* const samples = read(0, n);
        for (channel_bank& bank : d_banks)
            bank.process(samples, n);
        d_survey.process(samples, n);
        d_samples += n;
        step(false);
        if (!has_input_after(n))
            catch_up(false);
        d_recorder.write_if_due();
        d_recorder.check();
        d_activity++;
        return { n };
    }

    bool has_input_after(int n) const
    {
        const buffer_reader_sptr reader = detail()->input(0);
        const gr::thread::scoped_lock lock(*reader->mutex());
        return reader->items_available() > n;
    }

    // Gives how many of the next n samples come before a break.
    int follow_tags(int n)
    {
        const uint64_t first = nitems_read(0);
        std::vector<tag_t> here;
        for (const tag_t& tag : input_tags(0, first, first + n))
            if (is_break(tag) && tag.offset == first)
                here.push_back(tag);
            else if (is_break(tag))
                n = std::min(n, static_cast<int>(tag.offset - first));
        if (first > 0 && here.empty())
            return n;
        if (first > 0)
            end_stretch(true);
        begin_stretch(here);
        d_follows_break = first > 0;
        return n;
    }

    void begin_stretch(const std::vector<tag_t>& tags)
    {
        d_start_s +=
            static_cast<double>(std::exchange(d_samples, 0)) / *d_config.samp_rate;
        for (const tag_t& tag : tags)
            if (tag.key == keys::rx_freq) {
                d_center_hz = pmt::to_double(tag.value);
            } else if (tag.key == keys::rx_time) {
                d_origin = d_origin ? d_origin : later(tag.value, -d_start_s);
                d_start_s = seconds_between(d_origin, tag.value);
                d_is_untimed = false;
            }
        for (const tag_t& tag : tags) // a time that comes with it is only a guess
            d_is_untimed |= tag.key == keys::flagged;

        std::vector<double> offsets_hz;
        for (size_t group = 0; group < d_banks.size(); group++) {
            const size_t first = offsets_hz.size();
            for (const scanned_channel& channel : d_config.groups[group].channels) {
                const double hz = freq_hz(channel) - d_center_hz;
                offsets_hz.push_back(std::abs(hz) <= *d_config.samp_rate / 2 ? hz : NAN);
            }
            d_banks[group].restart(offsets_hz.data() + first);
        }
        d_survey.restart(offsets_hz);
        d_pipe.restart();
    }

    void end_stretch(bool is_break)
    {
        for (channel_bank& bank : d_banks)
            bank.flush();
        d_survey.flush();
        step(false);
        catch_up(true);
        end_transmissions(is_break);
    }

    // After a failure, events may be left whose audio never came. The transmissions that
    // they end must still get their rows.
    void end_transmissions(bool is_break)
    {
        for (const squelch_event& event : std::exchange(d_events, {}))
            if (event.what == squelch_event::ends)
                d_recorder.end(event.place, event.snr_db, true);
        std::vector<squelch_event> endings;
        d_squelch.end_all(endings);
        for (const squelch_event& event : endings)
            d_recorder.end(event.place, event.snr_db, is_break && event.is_cut);
        d_open = 0;
    }

    double freq_hz(const scanned_channel& channel) const
    {
        return channel.freq_hz + (d_config.freqs_are_offsets ? d_center_hz : 0.0);
    }

    // Decides by the powers and spectra that the step before asked for, and asks for that
    // audio, and for the results of the work that has been queued since.
    void step(bool is_last)
    {
        pass_audio_on();
        d_survey.judge();
        d_survey.download();
        for (channel_bank& bank : d_banks) {
            bank.take_powers();
            bank.download();
        }
        d_squelch.advance(is_last, d_events);
        d_open = d_squelch.count_open();
        for (channel_bank& bank : d_banks) {
            bank.fetch();
            bank.forget_before(d_squelch.settled_frames());
        }
        d_pipe_end = is_last ? audio_samples()
                             : d_squelch.settled_frames() * d_banks[0].frame_size();
        d_done.mark(++d_steps);
    }

    // Waits for what the latest step asked for.
    void pass_audio_on()
    {
        d_done.wait(d_steps);
        for (const squelch_event& event : d_events)
            act_on(event);
        d_events.clear();
        if (const auto end = std::exchange(d_pipe_end, std::nullopt))
            d_pipe.send_until(*end);
    }

    // After a step, so that nothing is left on its way.
    void catch_up(bool is_last)
    {
        step(is_last);
        pass_audio_on();
    }

    // That stand for the stretch so far. The banks' own counts are each rounded up twice.
    int64_t audio_samples() const
    {
        return std::llround(static_cast<double>(d_samples) * d_config.audio_rate_hz /
                            *d_config.samp_rate);
    }

    void act_on(const squelch_event& event)
    {
        const channel_bank& bank = d_banks[event.group];
        const scanned_channel& channel =
            d_config.groups[event.group].channels[event.channel];
        const int64_t first = event.frame * bank.frame_size();
        if (event.what == squelch_event::begins) {
            d_first_frames[event.place] = event.frame;
            d_recorder.begin(event.place, transmission_at(event, channel, first));
        } else if (event.what == squelch_event::ends) {
            d_recorder.end(event.place, event.snr_db, false);
            d_pipe.release(event.place);
        } else {
            const int64_t end = std::min(bank.audio_samples(), audio_samples());
            const auto n = static_cast<size_t>(
                std::clamp<int64_t>(end - first, 0, bank.frame_size()));
            const int64_t start = d_first_frames[event.place] * bank.frame_size();
            d_recorder.add(event.place, first - start, bank.picked(event.pick), n);
            if (channel.is_piped && n > 0)
                d_pipe.offer(event.place, first, bank.picked(event.pick), n);
        }
    }

    transmission transmission_at(const squelch_event& event,
                                 const scanned_channel& channel,
                                 int64_t audio_sample) const
    {
        transmission heard;
        heard.start_s =
            d_start_s + static_cast<double>(audio_sample) / d_config.audio_rate_hz;
        heard.freq_hz = freq_hz(channel);
        if (d_config.is_dated && d_origin) {
            const pmt::pmt_t epoch =
                pmt::make_tuple(pmt::from_uint64(0), pmt::from_double(0));
            heard.unix_time_s = seconds_between(epoch, d_origin) + heard.start_s;
        }
        heard.group = event.group;
        heard.channel = event.channel;
        heard.is_cut = event.is_cut && d_follows_break;
        heard.is_untimed = d_is_untimed;
        heard.is_backdated = event.is_backdated;
        return heard;
    }

    // The scheduler never tells a sink that its input has ended, but only stops it.
    // Whatever fails here, the files are finished.
    void closed() override
    {
        if (std::exchange(d_is_closed, true))
            return;
        std::exception_ptr error;
        try {
            if (!has_failed() && d_samples > 0)
                end_stretch(false);
        } catch (const std::exception&) {
            error = std::current_exception();
        }
        end_transmissions(true);
        d_pipe.close();
        d_recorder.close();
        if (error)
            std::rethrow_exception(error);
        d_recorder.check();
    }

    const scanner_config d_config;
    std::atomic<uint64_t> d_activity = 0;
    std::atomic<size_t> d_open = 0;
    std::vector<channel_bank> d_banks;
    band_survey d_survey;
    squelch d_squelch;
    recorder d_recorder;
    audio_pipe d_pipe;
    int d_most_input = 0;
    timeline d_done; // counts steps
    int64_t d_steps = 0;
    std::vector<squelch_event> d_events; // of the latest step, until its audio has come
    std::optional<int64_t> d_pipe_end;   // and how far the pipe may then go
    std::vector<int64_t> d_first_frames; // of each channel's transmission
    pmt::pmt_t d_origin;                 // the time of the input's first sample
    bool d_is_closed = false;

    // Of the stretch.
    double d_center_hz, d_start_s = 0.0;
    int64_t d_samples = 0;
    bool d_follows_break = false, d_is_untimed = false;
};

} // namespace

scanner::sptr scanner::make(const scanner_config& config)
{
    // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the runtime takes it over
    return gnuradio::make_block_sptr<scanner_impl>(config);
    // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
}

} // namespace gr::gpudsp
