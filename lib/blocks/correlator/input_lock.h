#pragma once

#include <gpudsp/delay_estimator.h>

#include <array>
#include <cstdint>
#include <optional>

namespace gr::gpudsp {

// One measurement of the signal that an input shares with input 0.
struct sighting {
    gpudsp_delay found{}; // between the two inputs, before any correction
    // What the corrections of that moment leave of its delay and phase.
    double delay_left = 0.0, phase_left_rad = 0.0;
    std::array<double, 2> powers{}; // of input 0, and of this one
    int64_t samples = 0;
    bool holds_still = true; // its phase is steady enough for a calibration
    bool turns = false;      // its phase has been seen to move, however slowly
    bool is_torn = false;    // samples were lost among these very ones

    // Sets the last two. `expected_turn` is the corrections' own, in radians a sample.
    void
    compare_halves(const sighting& early, const sighting& late, double expected_turn);
};

// What else is known when an input is sighted.
struct circumstances {
    double widest_sky;   // the largest delay, in samples, that a real source could have
    bool is_adrift;      // tags have told of a gap, but not of its length
    bool is_converted;   // filtered or mixed, so a gap may shift delay and phase too
    bool watches_powers; // a change of power would have brought a look before now
};

// Whether one input's calibration holds, from one sighting to the next.
//
// A calibration is made only when it is asked for. After that a shared signal may move
// for two reasons. If it is the signal that was there before, a whole number of samples
// on, then samples were lost, and the offset moves by as many. If it is another, as when
// a noise source gives way to the sky, it is what the user is measuring, and nothing
// moves.
class input_lock
{
public:
    struct verdict {
        bool calibrates = false;
        int64_t slip = 0;          // samples, to add to the offset
        bool is_confirmed = false; // the inputs are in step, once that is done
        bool is_lost = false;      // they were in step, and have not been since some time
    };

    bool is_held() const { return d_is_calibrated && !d_is_lost; }
    bool is_calibrated() const { return d_is_calibrated; }
    // Whether a calibration is waiting for a signal.
    bool awaits_signal() const { return d_is_wanted || d_follows_retune; }
    bool sees_signal() const { return d_sees_signal; }

    void request() { d_is_wanted = true; }
    // The corrections are the user's own, and are taken to be right.
    void assume();
    // The corrections are now of an earlier tuning. They are made again unasked only if
    // the signal that they were made on is still there.
    void retune(bool rate_has_changed);

    // The latest signal's phase moves, so the signal cannot be recognised by its phase.
    void note_turning();

    verdict judge(const sighting& now, const circumstances& known);

private:
    verdict calibrate(const sighting& now);
    verdict check(const sighting& now, circumstances known);
    verdict keep(const sighting& now, int64_t slip, bool is_confirmed);
    verdict lose();
    bool is_own_signal(const sighting& now, double widest_sky) const;

    bool d_is_wanted = false, d_is_calibrated = false, d_is_lost = false;
    bool d_follows_retune = false, d_rate_has_changed = false;
    // The signal that the calibration was made on, and the latest with which the inputs
    // were in step.
    std::optional<sighting> d_own, d_seen;
    bool d_sees_signal = false, d_sees_own_signal = false; // at the latest look
};

} // namespace gr::gpudsp
