#pragma once

#include "blocks/correlator/input_events.h"
#include "runtime/scheduler/upstream.h"

namespace gr::gpudsp {

// Keeps a correlator's inputs in step through their gaps, or knows that it has not.
//
// The common time numbers items as they would have come with no gap, and had every input
// begun at once. An input is adrift once it has lost an unknown number of them.
class input_steps
{
public:
    // `sample_items` is how many items one of the radio's samples lasts, at most.
    input_steps(int ninputs, double sample_items, gr::logger_ptr logger);

    // From begin(). Unless `resumed`, it forgets all that it knew.
    void restart(bool resumed, const std::vector<upstream>& inputs);
    // Each input's events, in order, with the rate from the event on. Returns the items
    // that the input has lost there, as far as that is known.
    int64_t
    pass(int input, const input_events::event& event, std::optional<double> rate_hz);
    void set_rate(int64_t time, std::optional<double> rate_hz)
    {
        d_clock.set_rate(time, rate_hz);
    }

    // Whether the same common time is the same moment on every input.
    bool are_in_step() const;
    // Whether filters or mixers come before the inputs, so that a gap can leave them
    // apart by part of an item, or by a phase.
    bool are_converted() const;
    bool have_one_source() const;
    // It counts up whenever an input goes adrift.
    uint64_t slips() const { return d_slips; }
    // Something other than the tags has lined the inputs up, by whole items.
    void trust();
    // That has been done to the fraction and the phase too.
    void trust_exactly();
    // The inputs count as adrift until one of those two is called.
    void doubt();
    bool is_doubted() const { return d_is_doubted; }

    // What to add to an input's item, for its common time.
    int64_t missing(int input) const { return d_lanes[input].missing; }
    const stream_clock& clock() const { return d_clock; }

private:
    struct lane {
        upstream before;
        int64_t missing = 0;
        double excess = 0.0;       // the fraction of an item that it has lost besides
        double part_dropped = 0.0; // of that, what is exactly known
        double excess_trusted = 0.0;
        double lost = 0.0; // in gaps since it began, or was exactly trusted
        // Its latest rate, and one moment since then: by its clock, and as a common time.
        double rate_hz = 0.0;
        pmt::pmt_t rate_since = {};
        int64_t rate_since_time = 0;
        int64_t old_rate_until = 0; // as a common time, before any gap there

        // Of its gaps of unknown length: their number, the sum of their common times, and
        // its clock's reading after the last.
        int64_t gaps = 0, gap_times = 0;
        pmt::pmt_t time_after_gap = {};
        bool is_dated = false;   // it has had a time tag
        bool is_far_off = false; // its first time tag is far from the others'
    };

    std::optional<double> drift_before(int input, const input_events::event& event) const;
    std::optional<double> gap_before(int input,
                                     const input_events::event& event,
                                     std::optional<double> rate_hz);
    bool changes_rate_apart(int input, const input_events::event& event) const;
    bool is_askew(const lane& one) const;
    void forgive_shared_gaps(int64_t time);

    const double d_sample_items;
    const gr::logger_ptr d_logger;
    std::vector<lane> d_lanes;
    stream_clock d_clock;
    pmt::pmt_t d_first_time;      // on any input
    bool d_is_dated_late = false; // that tag followed a gap, so every input needs one
    bool d_is_doubted = false;
    uint64_t d_slips = 0;
};

} // namespace gr::gpudsp
