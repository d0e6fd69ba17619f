#include "runtime/scheduler/python_blocks.h"

#include "blocks/correlator/correlator_block.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/block_registry.h>
#include <gnuradio/buffer_reader.h>

#include <thread>

namespace gr::gpudsp {

namespace {

// Null for a user's device_block too, which could not renew a timetable.
const block_runner* own_runner(const gr::block& block)
{
    return dynamic_cast<const block_runner*>(&block);
}

} // namespace

message_readers::message_readers(const basic_block_sptr& sender) : d_sender(sender)
{
    const pmt::pmt_t ports = sender->message_ports_out();
    for (size_t i = 0; i < pmt::length(ports); i++) {
        const pmt::pmt_t port = pmt::vector_ref(ports, i);
        for (pmt::pmt_t list = sender->message_subscribers(port); pmt::is_pair(list);
             list = pmt::cdr(list)) {
            const block_sptr block =
                cast_to_block_sptr(global_block_registry.block_lookup(pmt::caar(list)));
            d_readers.push_back({ port, pmt::car(list), block, block->detail(), {} });
        }
    }
}

void message_readers::take_over()
{
    for (reader& one : d_readers) {
        d_sender.lock()->message_port_unsub(one.from_port, one.subscription);
        const block_sptr block = one.block.lock();
        if (const block_runner* ours = block ? own_runner(*block) : nullptr)
            one.running_as = ours->running_as();
    }
}

block_sptr message_readers::if_in_run(const reader& one)
{
    block_sptr block = one.block.lock();
    if (block && one.running_as) {
        const uint64_t now = own_runner(*block)->running_as();
        return now != 0 && now == *one.running_as ? block : nullptr;
    }
    return one.run.expired() ? nullptr : block;
}

bool message_readers::are_running() const
{
    return std::any_of(d_readers.begin(), d_readers.end(), [](const reader& one) {
        const block_detail_sptr run = one.run.lock();
        return if_in_run(one) && run && run->ninputs() + run->noutputs() > 0 &&
               !run->done();
    });
}

void message_readers::send(const std::string& port,
                           const std::string& key,
                           const pmt::pmt_t& timetable,
                           const track::renewal& renew) const
{
    for (const reader& one : d_readers) {
        const block_sptr block = if_in_run(one);
        if (!block || one.from_port != pmt::mp(port))
            continue;
        const bool is_ours = own_runner(*block);
        block->post(pmt::cdr(one.subscription),
                    dictionary({ { key.c_str(),
                                   is_ours ? track::with_renewal(timetable, renew)
                                           : timetable } }));
    }
}

std::vector<integration> unread_integrations(const basic_block_sptr& sink,
                                             bool are_doubles)
{
    using namespace std::chrono_literals;
    const buffer_reader_sptr reader = cast_to_block_sptr(sink)->detail()->input(0);
    const auto writer =
        std::dynamic_pointer_cast<correlator_block>(reader->buffer()->link());
    // Blocks stop all at once, each in its own thread.
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (writer && writer->running_as() && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(1ms);

    gr::thread::scoped_lock counting(*reader->mutex());
    std::vector<integration> all(reader->items_available());
    counting.unlock();
    const size_t count = reader->get_sizeof_item() /
                         (are_doubles ? sizeof(gr_complexd) : sizeof(gr_complex));
    const void* items = all.empty() ? nullptr : reader->read_pointer();
    for (size_t i = 0; i < all.size(); i++) {
        const uint64_t item = reader->nitems_read() + i;
        const auto take = [&](const auto* values) {
            all[i].values.assign(values + i * count, values + (i + 1) * count);
        };
        if (are_doubles)
            take(static_cast<const gr_complexd*>(items));
        else
            take(static_cast<const gr_complex*>(items));
        reader->get_tags_in_range(all[i].tags, item, item + 1, sink->unique_id());
    }
    if (writer)
        for (integration& made : writer->unsent())
            all.push_back(std::move(made));
    return all;
}

} // namespace gr::gpudsp
