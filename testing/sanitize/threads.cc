// Flowgraphs on the fake device, for ThreadSanitizer. Their blocks pass a ramp on
// unchanged, so every sample is checked too. With any argument, it races on purpose.
#include "internal/faults.h"

#include <gnuradio/gpudsp/channelizer.h>
#include <gnuradio/gpudsp/resampler.h>
#include <gnuradio/gpudsp/x_engine.h>
#include <gnuradio/sync_block.h>
#include <gnuradio/top_block.h>
#include <gpudsp/resampler.h>

#include <atomic>
#include <iostream>
#include <thread>

namespace {

using namespace gr;
using gnuradio::make_block_sptr;
using namespace std::chrono_literals;

constexpr int period = 4093;

io_signature::sptr ports(int count, int vlen = 1)
{
    return io_signature::make(count, count, vlen * static_cast<int>(sizeof(gr_complex)));
}

// Requests of every length, and now and then a tag for the request limit to read.
class ramp : public sync_block
{
public:
    ramp() : sync_block("ramp", ports(0), ports(1)) {}

    int work(int room, gr_vector_const_void_star&, gr_vector_void_star& out) override
    {
        const uint64_t first = nitems_written(0);
        const int n = std::min(room, 1 + static_cast<int>(++d_calls * 7919 % 3000));
        for (int i = 0; i < n; i++)
            static_cast<gr_complex*>(out[0])[i] =
                static_cast<float>((first + i) % period);
        if (d_calls % 16 == 0)
            add_item_tag(0, first, pmt::mp("rx_rate"), pmt::from_double(1e6));
        return n;
    }

private:
    uint64_t d_calls = 0;
};

// Expects the ramp to some power in the first value of each item.
class judge : public sync_block
{
public:
    judge(int vlen, int power)
        : sync_block("judge", ports(1, vlen), ports(0)), d_vlen(vlen), d_power(power)
    {
    }

    int work(int n, gr_vector_const_void_star& in, gr_vector_void_star&) override
    {
        for (int i = 0; i < n; i++) {
            const double wanted = std::pow((nitems_read(0) + i) % period, d_power);
            const gr_complex got = static_cast<const gr_complex*>(in[0])[i * d_vlen];
            wrong += !(std::abs(got.real() - wanted) <= 1e-6 * wanted);
        }
        seen.fetch_add(n, std::memory_order_relaxed);
        return n;
    }

    void wait_for(int64_t items) const
    {
        const int64_t end = seen.load(std::memory_order_relaxed) + items;
        while (seen.load(std::memory_order_relaxed) < end)
            std::this_thread::sleep_for(1ms);
    }

    std::atomic<int64_t> seen = 0, wrong = 0;

private:
    const int d_vlen, d_power;
};

template <class Config>
Config on(const char* device, bool has_small_rings)
{
    Config config;
    config.device = device;
    config.samp_rate = 1e6;
    if (has_small_rings)
        config.buffer_bytes = 1 << 15;
    return config;
}

gpudsp::resampler::sptr wire(const char* device, bool has_small_rings)
{
    auto config = on<gpudsp::resampler_config>(device, has_small_rings);
    config.interpolation = config.decimation = 1;
    config.taps = std::vector{ 1.0f };
    return gpudsp::resampler::make(config);
}

// Every kind of edge: uploads that share a pin, device and host readers of one ring, a
// hop through the CPU, a scatter, and inputs at their own paces.
struct rig {
    explicit rig(bool has_small_rings) : first(wire("fake", has_small_rings))
    {
        auto split = on<gpudsp::channelizer_config>("fake", has_small_rings);
        split.numchans = 1;
        split.taps = { 1.0f };
        split.channel_map = { 0, 0 };
        scatter = gpudsp::channelizer::make(split);
        auto cross = on<gpudsp::x_engine_config>("fake", has_small_rings);
        cross.ninputs = 2;
        cross.numchans = 1;
        cross.averages = 1;
        const auto engine = gpudsp::x_engine::make(cross);
        const auto source = make_block_sptr<ramp>();
        const auto on_cpu = wire("cpu", has_small_rings),
                   back = wire("fake", has_small_rings);

        graph->connect(source, 0, first, 0);
        graph->connect(source, 0, engine, 0);
        graph->connect(first, 0, scatter, 0);
        graph->connect(first, 0, on_cpu, 0);
        graph->connect(on_cpu, 0, back, 0);
        graph->connect(scatter, 1, engine, 1);
        watch(source, 0);
        watch(first, 0);
        watch(first, 0);
        watch(back, 0);
        watch(scatter, 0);
        watch(scatter, 1);
        watch(engine, 0, 3, 2);
    }

    void watch(const block_sptr& block, int port, int vlen = 1, int power = 1)
    {
        judges.push_back(make_block_sptr<judge>(vlen, power));
        graph->connect(block, port, judges.back(), 0);
    }

    void pass(int64_t items) const
    {
        for (const auto& one : judges)
            one->wait_for(items / static_cast<int64_t>(judges.size()));
    }

    const top_block_sptr graph = make_top_block("rig");
    gpudsp::resampler::sptr first;
    gpudsp::channelizer::sptr scatter;
    std::vector<std::shared_ptr<judge>> judges;
};

int64_t wrong_samples(bool has_small_rings)
{
    const rig r(has_small_rings);
    for (int run = 0; run < 2; run++) {
        r.graph->start();
        for (int turn = 0; turn < 8; turn++) {
            r.first->set_taps(std::vector{ 1.0f });
            r.scatter->set_channel_map({ 0, 0 });
            r.scatter->_post(pmt::mp("cmd"),
                             pmt::dict_add(pmt::make_dict(),
                                           pmt::mp("center_freq"),
                                           pmt::from_double(turn)));
            r.pass(30'000);
        }
        r.graph->stop();
        r.graph->wait();
    }
    int64_t wrong = 0;
    for (const auto& one : r.judges)
        wrong += one->wrong;
    return wrong;
}

// A reader comes and goes beside a running one.
void rewire()
{
    const auto graph = make_top_block("rewired");
    const auto source = make_block_sptr<ramp>();
    const auto first = wire("fake", false), second = wire("fake", false);
    const auto sink = make_block_sptr<judge>(1, 1), other = make_block_sptr<judge>(1, 1);
    graph->connect(source, 0, first, 0);
    graph->connect(first, 0, sink, 0);
    graph->start();
    for (int turn = 0; turn < 8; turn++) {
        sink->wait_for(60'000);
        const block_sptr from = turn % 4 < 2 ? block_sptr(first) : source;
        graph->lock();
        if (turn % 2 == 0) {
            graph->connect(from, 0, second, 0);
            graph->connect(second, 0, other, 0);
        } else {
            graph->disconnect(from, 0, second, 0);
            graph->disconnect(second, 0, other, 0);
        }
        graph->unlock();
    }
    graph->stop();
    graph->wait();
}

// Blocks end one after another, while their neighbours still use their rings.
// Returns the number of runs whose failure no block kept for error().
int unseen_failures()
{
    const auto graph = make_top_block("failing");
    const auto first = wire("fake", true), second = wire("fake", true);
    graph->connect(make_block_sptr<ramp>(), 0, first, 0);
    graph->connect(first, 0, second, 0);
    graph->connect(first, 0, make_block_sptr<judge>(1, 1), 0);
    graph->connect(second, 0, make_block_sptr<judge>(1, 1), 0);
    int unseen = 0;
    for (long calls = 0; calls < 400; calls += 23) {
        gpudsp_internal_fake_fail_after(calls);
        graph->run();
        const auto of_first = first->error(), of_second = second->error();
        unseen += !of_first && !of_second;
    }
    gpudsp_internal_fake_fail_after(-1);
    return unseen;
}

// Two threads use one core object, which serves one at a time.
void race()
{
    gpudsp_queue* queue = nullptr;
    gpudsp_resampler* resampler = nullptr;
    gpudsp_resampler_config config = GPUDSP_RESAMPLER_CONFIG_INIT;
    config.interpolation = config.decimation = 1;
    gpudsp_queue_create("cpu", &queue);
    gpudsp_resampler_create(queue, &config, &resampler);
    std::thread other(gpudsp_resampler_reset, resampler);
    gpudsp_resampler_reset(resampler);
    other.join();
}

} // namespace

int main(int argc, char** argv)
{
    if (argc > 1) {
        race();
        return 0;
    }
    int64_t wrong = wrong_samples(true) + wrong_samples(false);
    rewire();
    const int unseen = unseen_failures();
    gpudsp_internal_force_mirrored_rings(true);
    wrong += wrong_samples(true);
    const long leaked = gpudsp_internal_fake_live_objects();
    std::cout << wrong << " wrong samples, " << unseen << " unseen failures, and "
              << leaked << " leaked objects\n";
    return wrong == 0 && unseen == 0 && leaked == 0 ? 0 : 1;
}
