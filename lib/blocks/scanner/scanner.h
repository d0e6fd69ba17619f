// The block behind `gpudsp listen`. It is not installed, and only the command makes one.
//
//   channel_bank   tunes and demodulates every channel, and keeps its audio on the device
//   band_survey    has the core find each channel's noise, and whether it has a signal
//   squelch        joins that with each frame's power, to find transmissions
//   recorder       writes their files and the log, and audio_pipe sends one on
#pragma once

#include <gnuradio/gpudsp/fallible_block.h>

#include <vector>

namespace gr::gpudsp {

struct scanned_channel {
    double freq_hz = 0.0;
    double reach_hz = 0.0;  // a signal that is centred further off is not this channel's
    std::string file_label; // safe as the end of a file's name
    std::string log_label;  // safe as a cell of the log
    bool is_piped = false;  // it may be the one that goes to the audio pipes
};

// Channels of one mode and width.
struct channel_group {
    std::string mode;
    double bandwidth_hz = 0.0; // the tuner's, on both sides of a channel's frequency
    double deviation_hz = 0.0, deemphasis_s = -1.0; // these two ask for the mode's
    double hang_s = 0.0; // a pause that is longer ends a transmission
    std::vector<scanned_channel> channels;
};

struct audio_outlet {
    int descriptor = -1; // the scanner writes to a copy of it, and closes that at the end
    std::string name;
    bool may_drop = false; // audio that does not fit, in place of waiting
};

struct scanner_config : block_options {
    std::string input_type = "cf32";
    std::vector<channel_group> groups;
    bool freqs_are_offsets = false; // so that they move with a retune
    double audio_rate_hz = 0.0;
    double squelch_snr_db = 0.0;
    std::optional<double> squelch_dbfs; // in place of that
    double longest_s = 0.0;             // of one file
    bool is_dated = false;              // rx_time tags are UTC
    std::vector<audio_outlet> outlets;
};

struct transmission {
    double start_s = 0.0, duration_s = 0.0, freq_hz = 0.0, snr_db = 0.0;
    std::optional<double> unix_time_s;
    size_t group = 0, channel = 0; // places in the config
    bool is_cut = false;           // by a gap or a retune
    bool is_untimed = false;       // it follows a gap of unknown length
    bool is_backdated = false;     // it was found so late that its start is silent
};

class GPUDSP_BLOCK_API scanner : virtual public fallible_block
{
public:
    using sptr = std::shared_ptr<scanner>;
    static sptr make(const scanner_config& config);

    // Before it starts, or else nothing is recorded. The log is the folder's log.csv,
    // with its heading. The scanner writes to a copy of that descriptor.
    virtual void record_in(const std::string& folder, int log_descriptor) = 0;

    // Any thread may call the rest.

    // Those that have ended since the last call, but no more than some thousands.
    virtual std::vector<transmission> take_news() = 0;
    virtual uint64_t count_ended() const = 0;
    virtual size_t count_open() const = 0;
    // It grows for as long as work gets done.
    virtual uint64_t activity() const = 0;
    // The outlet gets no more, even if a write to it is waiting.
    virtual void abandon_outlet(size_t place) = 0;
    // For a flowgraph that does not end: abandons the outlets, and finishes the files.
    virtual void finish_files() = 0;
};

} // namespace gr::gpudsp
