#pragma once

#include "blocks/correlator/held_integrations.h"

#include <array>
#include <complex>
#include <optional>

namespace gr::gpudsp {

// Watches one input's coherence with input 0 in a correlator's output, for the fall that
// shows lost samples. Integrations that may lie after one are kept back as undecided.
//
// It has two measures. The sum over the band sees a narrow signal, and the mean of the
// bins' own coherences sees past a tone or a DC offset that both inputs share. With no
// signal to watch, it only waits for the power of one.
class lock_watch
{
public:
    struct signal {
        double coherence;                        // as the delay estimator found it, or 0
        std::vector<std::complex<double>> turns; // for each bin, that undo its delay
        int64_t samples;                         // in which it was found
        bool is_new; // the corrections have just been set by it
    };

    // It decides on no more than `most_items` at once.
    lock_watch(int input, int ninputs, int numchans, size_t most_items);

    // Learns its level from the integrations of those samples, and then watches it.
    void expect(signal found);
    void stop();
    bool is_on() const { return d_phase != phase::off; }
    bool sees_signal() const { return is_on() && d_signal.coherence > 0.0; }

    // Give it every integration, in order. It learns nothing from a flagged one.
    void add(held_integrations& held, int64_t serial);
    // Decides on all that are undecided, however few, and flags those that it suspects.
    void conclude(held_integrations& held);

    // Samples may have been lost, or the signal is no longer as it was last measured.
    bool wants_look() const { return d_phase == phase::suspecting; }
    // Whether a signal that is now so coherent has come back from any fall.
    bool has_recovered(double coherence) const;
    // Whether the signal's phase has moved since expect().
    bool has_turned() const { return d_has_turned; }
    // A serial number, or INT64_MAX if all are decided.
    int64_t first_undecided() const;

private:
    // One measure over some integrations.
    struct sum {
        std::complex<double> weighted;
        double variance = 0.0, weight = 0.0;

        void add(const sum& more);
        double coherence() const
        {
            return weight > 0.0 ? std::abs(weighted) / weight : 0.0;
        }
        double deviation() const; // of the coherence
    };
    struct span {
        std::array<sum, 2> measures{};
        int64_t first = 0, samples = 0;
        size_t count = 0;
        std::array<double, 2> energies{}; // of input 0, and of this one

        void add(const span& more);
        double best() const;
    };

    span measure(const integration& made, int64_t serial) const;
    span window_from(size_t index, int64_t samples) const;
    int64_t window_samples(double coherence) const;
    bool has_fallen(const span& window) const;
    bool has_changed(const span& window) const;
    void let_go(size_t count);
    void learn(held_integrations& held);
    void judge(bool concludes);

    const size_t d_input, d_ninputs;
    const int64_t d_numchans;
    const size_t d_most_items;

    enum class phase { off, learning, watching, suspecting } d_phase = phase::off;
    signal d_signal{};
    span d_level;
    double d_level_per_coherence = 1.0; // the estimator weighs the band in its own way
    // Integrations that have been passed as good are summed here, to show slow changes.
    span d_stretch;
    std::optional<span> d_first_stretch;
    bool d_has_turned = false;
    std::deque<span> d_undecided; // an integration each
    int64_t d_undecided_samples = 0;
};

} // namespace gr::gpudsp
