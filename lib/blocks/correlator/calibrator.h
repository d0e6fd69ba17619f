#pragma once

#include "blocks/correlator/corrections.h"
#include "blocks/correlator/input_gauge.h"
#include "blocks/correlator/input_steps.h"
#include "blocks/correlator/lock_watch.h"

namespace gr::gpudsp {

// Decides when a correlator's inputs are measured against input 0, which is called a
// look. After each look it changes their corrections, and flags or releases the
// integrations that were held meanwhile. Times are in input_steps' common time.
//
// Each input has an input_lock, which says what a measurement means, and a lock_watch,
// which asks for one when the output's coherence falls.
class calibrator
{
public:
    // What a look at the inputs has found. Input 0 is always locked.
    struct report {
        std::vector<sighting> sightings;
        std::vector<bool> lost;   // the inputs that have lost their lock in this look
        std::vector<bool> locked; // by a calibration made or confirmed, or still held
        bool is_news = false;     // false for a retry that has changed nothing
        bool are_in_step = true;  // this look has shown that for every input
        bool has_moved = false;   // the corrections moved enough to spoil an integration
        bool has_calibrated = false;
        std::vector<int> shortened = {}; // the inputs that have lost samples
    };

    // The largest delay, in samples, that a real source could have.
    static double widest_sky(const tuning& band);
    static void check(const xcorr_config& config);
    calibrator(const core::queue& queue, const xcorr_config& config, int most_held);

    int64_t samples() const { return d_config.calibration_samples; }
    int64_t due() const { return d_due; }
    bool has_measured() const { return d_has_measured; }
    // Whether anything has been asked of it in this run.
    bool is_in_use() const { return d_is_in_use; }
    bool is_calibrated() const;
    bool all_locked() const;
    bool watches() const;
    // Whether a calibration will be made as soon as there is a signal for it.
    bool awaits_signal() const;

    // For a new run. A request that has not been served stands.
    void restart();
    void request();
    // Takes the present corrections as a calibration, since the user has loaded them.
    void assume(held_integrations& held);
    void retune(bool rate_has_changed, held_integrations& held);
    void look_now() { d_due = INT64_MIN; }
    void postpone(int64_t time) { d_due = time; }

    // Measures the next n items of each input, which wait in the core. `present` are the
    // corrections that apply in the middle of those items.
    report look(const gpudsp_xcorr* correlator,
                int64_t n,
                const std::vector<gpudsp_correction>& present,
                const tuning& band,
                const input_steps& steps,
                corrections& values,
                held_integrations& held);
    // Sets the time of the next look. A period of 0 means no periodic ones. With
    // `are_in_step` false, it keeps looking.
    void schedule(int64_t time, int64_t period, bool are_in_step);

    // The held integrations from this serial number on are new.
    void inspect(held_integrations& held, int64_t first);
    void conclude(held_integrations& held);

private:
    struct input {
        input_lock lock;
        lock_watch watch;
    };

    void release(held_integrations& held) const;
    std::vector<std::complex<double>> turns_for(double delay_samples) const;

    const xcorr_config d_config;
    input_gauge d_gauge;
    std::vector<input> d_inputs; // from input 1 on
    int64_t d_due = INT64_MAX, d_next_period = INT64_MAX;
    bool d_is_in_use = false, d_has_measured = false, d_is_requested = false;
    bool d_is_retuned = false; // since the latest look
    int d_retries = 0;
};

} // namespace gr::gpudsp
