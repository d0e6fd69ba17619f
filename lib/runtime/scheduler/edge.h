#pragma once

#include "internal/splitter.h"
#include "runtime/ring.h"
#include "runtime/scheduler/backlog_limit.h"
#include "runtime/timeline.h"

#include <gnuradio/buffer_double_mapped.h>
#include <gnuradio/buffer_type.h>

#include <atomic>
#include <optional>
#include <vector>

namespace gr::gpudsp {

class block_runner;
class clip_watch;

// The zeros that lie before a reader's first item, for its set_history(). unlock() drops
// them. Call it from start().
int leading_zeros(const buffer_reader& reader, const gr::block& its_block);

// The buffer behind an output port of ours. GNU Radio takes it for a stock buffer, and so
// accepts any mix of readers. It has a ring on the device for readers on the writer's
// device, and a ring on the host only if there are others.
class edge : public gr::buffer
{
public:
    edge(int requested_items, size_t sizeof_item, const block_sptr& writer);
    ~edge() override;

    // Our blocks ignore the scheduler's pointers, so their threads need not wait for the
    // downloads behind those.
    static void skip_read_pointers_in_this_thread(bool skip);

    // For the writer. open() makes the rings, once the readers are known. Then it writes
    // where begin_write() says, and calls the next two.
    void open();
    void* begin_write(int n);
    virtual void end_write(int n);
    void publish(int n); // after the writer has marked its timeline
    const void* last_written() const;
    // Whether items reach the host's ring with no download.
    bool is_written_on_host() const { return d_host && !d_download; }
    // Readers are not told of items from there on. The position must not go back past
    // any that they have been told of.
    static constexpr int64_t nowhere = INT64_MAX;
    void withhold_from(int64_t position) { d_withheld_from = position; }

    // For our readers. Both addresses are safe to use: the first for work on the reader's
    // queue, and the second at once.
    bool shares_device_with(const block_runner& reader) const;
    const void* device_items(const core::queue& reader, int64_t position, int n) const;
    const void* host_items(int64_t position, int n) const;
    // What bufsize() is to a stock ring. Our bufsize() has to be given before the readers
    // are known, so it is the most that any might want.
    int length() const { return d_length; }

    // For the scheduler.
    int space_available() override;
    void* write_pointer() override { return nullptr; }
    const void* _read_pointer(unsigned int read_index) override;
    void post_work(int nitems) override {}
    // The stock one stalls a writer that made no output until every reader has left
    // work().
    void on_lock(gr::thread::scoped_lock& lock) override {}
    // Pure virtual after GNU Radio 3.10.12, and absent until then.
    buffer_type get_buffer_type() const; // NOLINT(modernize-use-override)

protected:
    unsigned index_add(unsigned a, unsigned b) override { return (a + b) % d_bufsize; }
    // The scheduler asks only how far a reader is behind the writer.
    unsigned index_sub(unsigned written, unsigned read) override
    {
        return distance(written, read) - n_withheld();
    }
    // Whether the writer's kernels write to a page-locked host ring themselves.
    virtual bool kernels_reach_host() const { return false; }

    core::queue d_queue;
    std::optional<ring> d_device, d_host;
    pin d_pin;

private:
    struct device_reader {
        std::shared_ptr<const timeline> consumed;
        int leading_zeros; // by which its numbers for items are ahead of ours
        bool wants_long_calls;
    };

    int64_t position() const { return static_cast<int64_t>(d_abs_write_offset); }
    // These three need the mutex.
    int distance(unsigned to, unsigned from) const
    {
        return static_cast<int>((to + d_bufsize - from) % d_bufsize);
    }
    int64_t told_position() const { return std::min(position(), d_withheld_from.load()); }
    int n_withheld() const { return static_cast<int>(position() - told_position()); }
    void close();
    void find_device_readers();
    void write_leading_zeros();
    void drop_old_tags(uint64_t slowest);
    void tag_clipping();

    const block_runner& d_writer; // used only while it runs
    std::shared_ptr<const timeline> d_written;
    const std::shared_ptr<clip_watch> d_clipping;
    std::vector<device_reader> d_device_readers;

    const int d_usual_length;
    int d_length;
    int d_items = 0; // what the rings hold, which may be less
    std::optional<backlog_limit> d_backlog;
    std::atomic<int64_t> d_withheld_from = nowhere;

    core::queue d_download;
    std::optional<timeline> d_landed;
};

// The edge of a block with many ports, where a copy and an event for each port would cost
// more than the block's work. One kernel writes to all the rings of all the ports, even
// those on the host.
class scattered_edge : public edge
{
public:
    using edge::edge;

    // Adds the places to which that kernel must write this port's items.
    void add_targets(uint32_t port,
                     std::vector<gpudsp_internal_splitter_target>& targets) const;
    void end_write(int n) override {} // both halves of a mirrored ring are targets

private:
    bool kernels_reach_host() const override { return true; }
};

template <class Edge>
struct edge_factory {
    static buffer_sptr make_buffer(int nitems,
                                   size_t sizeof_item,
                                   uint64_t,
                                   uint32_t,
                                   const block_sptr& writer,
                                   const block_sptr&)
    {
        return std::make_shared<Edge>(nitems, sizeof_item, writer);
    }
};

// For output signatures. It has the stock buffer's name, and our factory. A type with a
// name of its own breaks fan-out and history in every GNU Radio 3.10 so far.
template <class Edge>
buffer_type edge_type()
{
    static const buftype<buffer_double_mapped, edge_factory<Edge>> disguised;
    return disguised;
}

} // namespace gr::gpudsp
