#pragma once

#include "blocks/scanner/archive.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace gr::gpudsp {

// Gathers each transmission's audio into long pieces, and has a thread of its own put
// them in the archive, so that a slow disk does not hold up a radio. It keeps at most
// 32 MiB in unfinished pieces, and as much again waiting for the disk.
class recorder
{
public:
    // `activity` grows with each write.
    recorder(const scanner_config& config, std::atomic<uint64_t>& activity);
    ~recorder() { close(); }

    // Without this, it only tells the news.
    void record_in(const std::string& folder, int log_descriptor)
    {
        d_archive.emplace(d_config, folder, log_descriptor);
    }

    // A channel's place counts through all groups.
    void begin(size_t place, const transmission& heard);
    // `first` counts from the transmission's start. What is skipped is silence.
    void add(size_t place, int64_t first, const int16_t* audio, size_t n);
    void end(size_t place, double snr_db, bool is_cut);
    // So that no file is much more than a second behind.
    void write_if_due();
    // Waits until all is written.
    void close();

    // Any thread may call these. The first throws the first error that a write has met.
    void check() const;
    std::vector<transmission> take_news();
    uint64_t count_ended() const { return d_ended; }

private:
    struct piece {
        std::shared_ptr<archive::file> file;
        transmission heard;
        std::vector<int16_t> audio;
        bool is_last = false;
    };
    struct unfinished {
        piece next;
        int64_t samples = 0; // of the transmission, with those of earlier pieces
    };

    void hand_over(piece& next, bool is_last);
    void work();
    void write(piece& next);
    template <class Step>
    void attempt(Step step);

    const scanner_config& d_config;
    std::atomic<uint64_t>& d_activity;
    std::optional<archive> d_archive;
    std::vector<unfinished> d_channels;
    size_t d_piece_samples = 0;
    std::chrono::steady_clock::time_point d_due;

    mutable std::mutex d_mutex; // for the rest
    std::condition_variable d_changed;
    std::deque<piece> d_waiting;
    size_t d_waiting_bytes = 0;
    bool d_is_closing = false;
    std::string d_error;
    std::vector<transmission> d_news;
    std::atomic<uint64_t> d_ended = 0;
    std::thread d_writer;
};

} // namespace gr::gpudsp
