#pragma once

#include "blocks/scanner/descriptor.h"
#include "blocks/scanner/scanner.h"

namespace gr::gpudsp {

// The folder of WAV files, and its log. A file is open only while it is added to, and is
// a whole WAV between those times. It never replaces another. Room for its row in the log
// is taken before it is made, so that on a full disk the two still agree.
class archive
{
public:
    struct file {
        std::string name; // empty until it has been made
        uint64_t samples = 0;
        bool is_broken = false; // a write has failed, so no more may follow
    };

    archive(const scanner_config& config, const std::string& folder, int log_descriptor);

    // These throw std::runtime_error, and leave the folder in order if they do.
    void append(file& to, const transmission& heard, const std::vector<int16_t>& audio);
    // Gives it its row, with the duration that the file has. Says whether there is one.
    bool finish(file& whole, transmission& heard);
    void close();

private:
    descriptor create(file& made, const transmission& heard);
    void remove(file& unwanted);
    const scanned_channel& channel_of(const transmission& heard) const;
    size_t longest_row(const transmission& heard) const;
    [[noreturn]] void fail(const std::string& name, int error) const;

    const scanner_config& d_config;
    const std::string d_folder_name;
    descriptor d_folder, d_log;
    size_t d_owed_bytes = 0; // the most that the rows of unfinished files will take
};

} // namespace gr::gpudsp
