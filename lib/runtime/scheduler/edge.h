#pragma once

#include "internal/splitter.h"
#include "runtime/ring.h"
#include "runtime/scheduler/backlog_limit.h"
#include "runtime/timeline.h"

#include <gnuradio/buffer.h>
#include <gnuradio/buffer_type.h>

#include <optional>
#include <vector>

namespace gr::gpudsp {

class device_block;

// The buffer behind an output port of ours. The runtime takes it for a stock buffer, and
// so accepts any mix of readers. It has a device ring for readers on the writer's device,
// and a host ring only if there are others.
class edge : public gr::buffer
{
public:
    // For output signatures. It carries the stock buffer's name, and our factory.
    static buffer_type type();
    static buffer_sptr make_buffer(int nitems,
                                   size_t sizeof_item,
                                   uint64_t downstream_lcm_nitems,
                                   uint32_t downstream_max_out_mult,
                                   const block_sptr& link,
                                   const block_sptr& owner);

    edge(int requested_items, size_t sizeof_item, const block_sptr& link);
    ~edge() override;

    // Our blocks ignore the scheduler's pointers, so their threads need not wait for
    // them.
    static void skip_read_pointers_in_this_thread(bool skip);

    // For the writer. It writes at the address that it is given and then publishes, or,
    // when it `scatters`, writes to the targets itself, and waits for that if the host
    // ring is among them.
    void open(bool scatters);
    void* begin_write(int n);
    void end_write(int n);
    const void* last_written() const;
    void publish(int n); // once the writer has marked its timeline
    void add_targets(uint32_t port,
                     std::vector<gpudsp_internal_splitter_target>& targets) const;
    bool is_written_on_host() const { return d_host && !d_download; }

    // For our readers.
    bool shares_device_with(const device_block& reader) const;
    const void* device_items(const core::queue& reader, int64_t position, int n) const;
    const void* host_items(int64_t position, int n) const;

    // For the scheduler.
    int space_available() override;
    void* write_pointer() override { return nullptr; }
    const void* _read_pointer(unsigned int read_index) override;
    void post_work(int nitems) override {}
    // The stock one stalls a writer that made no output until every reader has left
    // work().
    void on_lock(gr::thread::scoped_lock& lock) override {}
    // Pure virtual after GNU Radio 3.10.12.
    buffer_type get_buffer_type() const
    {
        return type();
    } // NOLINT(modernize-use-override)

protected:
    unsigned index_add(unsigned a, unsigned b) override { return (a + b) % d_bufsize; }
    unsigned index_sub(unsigned a, unsigned b) override
    {
        return (a + d_bufsize - b) % d_bufsize;
    }

private:
    int64_t position() const { return static_cast<int64_t>(d_abs_write_offset); }
    void close();
    void drop_old_tags(uint64_t slowest);

    core::queue d_queue;
    std::shared_ptr<const timeline> d_written;
    std::vector<std::shared_ptr<const timeline>> d_consumed; // by each device reader

    // What the rings hold. Until open() has seen the readers, bufsize() is the most.
    int d_items = 0;
    std::optional<backlog_limit> d_backlog;

    std::optional<ring> d_device, d_host;
    pin d_pin;
    bool d_scatters = false;
    core::queue d_download;
    std::optional<timeline> d_landed;
};

} // namespace gr::gpudsp
