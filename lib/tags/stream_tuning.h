#pragma once

#include "tags/tuning.h"

#include <gnuradio/logger.h>

#include <chrono>

namespace gr::gpudsp {

// A call of set_samp_rate() or set_center_freq().
struct retuning {
    std::optional<double> rate_hz, center_hz;
};

// The true rate and centre of a block's input, from what the user states and from tags.
//
// Stock blocks pass rx_rate and rx_freq on unchanged even when they decimate or shift. So
// what is stated wins over the first tag, and a later tag only moves it: the centre by
// the difference from the tag before, and the rate by the ratio. Tags supply what is not
// stated. A centre of 0 is not stated.
class stream_tuning
{
public:
    // It logs a first tag that it ignores, unless the logger is null.
    stream_tuning(const tuning& stated, gr::logger_ptr logger);

    tuning now() const { return { d_rate.now(), d_center.now().value_or(0.0) }; }
    bool knows_center() const { return d_center.now().has_value(); }
    // As the latest rx_freq tag has it.
    std::optional<double> tagged_center_hz() const { return d_center.tag(); }
    // False while one radio has been retuned and the other has not.
    bool is_tuned_like(const stream_tuning& other) const;
    // The latest channel_freqs_hz tag, moved as far as the centre is from its tag's. Null
    // if there has been none.
    pmt::pmt_t channel_freqs() const;

    // Whether it is one of those three tags, with a value that can be one.
    static bool describes_tuning(const tag_t& tag);
    // Whether the tag shows that the samples from it on are of another tuning.
    bool is_retuned_by(const tag_t& tag) const;
    // Takes any tag, and returns it with the true value.
    tag_t follow(tag_t tag);

    void state_rate(double rate_hz) { d_rate.state(rate_hz); }
    void state_center(double center_hz);

    // For a new run. With `rate_is_misstated`, only the tags say what the rate is.
    void restart(bool rate_is_misstated);

private:
    class quantity
    {
    public:
        quantity(std::optional<double> stated, bool moves_by_ratio);

        std::optional<double> now() const { return d_now; }
        std::optional<double> tag() const { return d_tag; }
        double first_tag() const { return d_first.tag; }
        bool is_moved_by(double tag) const { return d_tag ? tag != *d_tag : !d_now; }
        // Returns whether it is a first tag that disagrees, and so is ignored.
        bool follow(double tag);
        void state(std::optional<double> value);
        void restart(bool ignores_statements);

    private:
        // A true value, and what the tags read at it.
        struct anchor {
            double value, tag;
        };
        struct statement {
            double value;
            anchor before;
            std::chrono::steady_clock::time_point made;
        };

        double value_at(const anchor& from, double tag) const;
        void drop_old_statements();
        bool match_statement(double tag, const anchor& from, size_t first);
        void match_statements(double tag);

        bool d_moves_by_ratio;
        std::optional<double> d_stated, d_now, d_tag;
        anchor d_anchor{}, d_first{};      // now, and at the run's first tag
        std::vector<statement> d_untagged; // by setters, since the latest tag
        std::optional<anchor> d_last_run;  // as it ended
        bool d_ignores_statements = false;
    };

    quantity d_rate, d_center;
    pmt::pmt_t d_channel_freqs;
    gr::logger_ptr d_logger;
};

} // namespace gr::gpudsp
