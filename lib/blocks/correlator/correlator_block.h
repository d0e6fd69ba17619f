#pragma once

#include "blocks/correlator/held_integrations.h"
#include "blocks/correlator/input_steps.h"
#include "internal/xcorr.h"
#include "runtime/precision.h"
#include "runtime/scheduler/runners.h"

namespace gr::gpudsp {

// What xcorr and x_engine share: inputs at their own paces, gaps, retunes and tags. Times
// are the core's common time, in items.
class correlator_block : public paced_block
{
public:
    // GNU Radio's stop() leaves no time to send the open integration. So a sink may fetch
    // it, and any others that had not gone out, once this block has stopped.
    std::vector<integration> unsent();

protected:
    correlator_block(const block_options& options, const gpudsp_xcorr_config& config);

    // It checks only the values that size the ports, or that the core's unsigned fields
    // could not hold. The core checks the rest.
    static gpudsp_xcorr_config core_config(const char* name,
                                           int ninputs,
                                           int numchans,
                                           int64_t averages,
                                           const std::string& mode,
                                           const typed_options& types);
    static io_signature::sptr inputs_of(const gpudsp_xcorr_config& config);
    static io_signature::sptr outputs_of(const gpudsp_xcorr_config& config);

    void retune(std::optional<double> rate_hz, std::optional<double> center_hz);

    // The items of an input that wait in the core, up to its next gap or retune.
    struct backlog {
        int64_t items;
        bool can_grow;
        bool is_last; // of the stream
    };

    // How far a call may go.
    struct bounds {
        int64_t time = INT64_MAX; // no frame starts at it or later
        int outputs = INT_MAX;
        bool is_spoiled = false;
    };

    void begin(bool resumed) override;
    // Runs between calls, once every input has begun. Returns whether it did anything.
    virtual bool prepare(const std::vector<backlog>& waiting, bounds& next)
    {
        return false;
    }
    // The items that prepare() may want waiting, however little room the output has.
    virtual int64_t wanted_backlog() const { return 0; }
    // After any change of the band or the clock. `is_retuned`: a radio has a new tuning.
    virtual void on_change(bool is_retuned) {}

    // While this is true, integrations are held. inspect() is told of those from a serial
    // number on, and releases them when it has judged them. conclude() must do so at
    // once.
    virtual bool inspects() const { return false; }
    virtual void inspect(int64_t first) {}
    virtual void conclude() {}

    // Adds the tags that say what an integration's bins are, and anything else of its
    // own.
    virtual void describe(integration& made) = 0;
    virtual pmt::pmt_t time_of(double time) const { return clock().time_of(time); }
    // Adds the tag if the integration is the first to have this value.
    void tag_change(integration& made, const pmt::pmt_t& key, const pmt::pmt_t& value);

    gpudsp_xcorr* correlator() const { return d_core.get(); }
    gpudsp_internal_xcorr_place place(int input) const;
    // The common time of the last item that input 0 has shown.
    int64_t newest_time() const
    {
        return place(0).time + d_inputs[0].tags_read - place(0).item;
    }
    tuning band() const { return d_inputs[0].tuned.now(); }
    // False while some radios have been retuned and others have not.
    bool are_tuned_alike() const;
    const stream_clock& clock() const { return d_steps.clock(); }
    input_steps& steps() { return d_steps; }
    const input_steps& steps() const { return d_steps; }
    held_integrations& held() { return d_held; }
    void spoil_open_integration();
    pmt::pmt_t input_channel_freqs() const { return d_inputs[0].tuned.channel_freqs(); }
    int ninputs() const { return static_cast<int>(d_inputs.size()); }
    int n_bins() const { return static_cast<int>(gpudsp_xcorr_bins(correlator())); }
    int64_t integration_items() const { return d_averages * d_hop; }
    // The most integrations that are worth holding.
    int most_held() const;

private:
    struct input {
        input_events ahead;
        // As of the frames that are now being made.
        stream_tuning tuned;
        bool is_spoiled = false;
        int64_t tags_read = 0; // up to this item
    };

    progress process_each(const std::vector<offer>& offers, int room) final;
    progress close_early(int room) final;

    std::vector<int> accept(const std::vector<offer>& offers, int room);
    std::vector<backlog> backlogs(const std::vector<offer>& offers);
    bool closes_first(bool is_fault);
    bool act_on_setters();
    bool act_on_events();
    void act_on(int index, const input_events::event& event);
    progress correlate(const std::vector<offer>& offers, int room);
    progress end_stream(int shortest, int room);
    int advance(const std::vector<int>& counts, const bounds& next, int room);
    bool awaits_items(const std::vector<offer>& offers, int64_t length);
    integration summarize(const gpudsp_internal_integration& made, bool is_spoiled);
    void pass_tags(integration& made, int64_t first_time, int64_t end_time);
    void hold(std::vector<integration> made, const void* values);
    int send_released(int room);
    template <class Value>
    std::vector<Value> download(const void* from, size_t count);
    template <class Value>
    void upload(void* to, const std::vector<Value>& values);
    void send_tags(int index, const integration& made);

    const int64_t d_averages, d_hop;
    const gpudsp_sample_type d_output_type;
    const double d_sample_items; // how many items a radio's sample lasts, at most
    const std::shared_ptr<gpudsp_xcorr> d_core;

    std::vector<input> d_inputs;
    input_steps d_steps;
    // What setters have stated waits until the open integration is out.
    std::vector<retuning> d_retunings;
    held_integrations d_held;
    pmt::pmt_t d_sent; // a dictionary of the latest values that tag_change() has had
    bool d_is_closing = false;  // the open integration goes out before all else
    bool d_has_flagged = false; // a gap has been flagged, and no frame made since
    bool d_is_spoiled = false;  // the open integration will be flagged
    bool d_has_warned = false;  // that the inputs are out of step, as they now are
    bool d_has_ended = false;   // no more frames will be made
    uint64_t d_length = 0;      // of the shortest input, once it has ended
    bool d_is_fetched = false;  // by unsent()
};

} // namespace gr::gpudsp
