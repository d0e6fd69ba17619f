// The ends of a benchmark's flowgraph. In Python they would cost more than its blocks.
#include "blocks.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/sync_block.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <numeric>
#include <thread>

namespace {

using steady = std::chrono::steady_clock; // Python's time.monotonic()

double seconds(steady::time_point time)
{
    return std::chrono::duration<double>(time.time_since_epoch()).count();
}

// Repeats a pattern of items.
class pattern_source : public gr::sync_block
{
protected:
    pattern_source(const char* name, const py::array& pattern)
        : gr::sync_block(name,
                         gr::io_signature::make(0, 0, 0),
                         gr::io_signature::make(1, 1, item_bytes(pattern))),
          d_item_bytes(item_bytes(pattern)),
          d_pattern(static_cast<const char*>(pattern.data()),
                    static_cast<const char*>(pattern.data()) + pattern.nbytes())
    {
    }

    void fill(void* out, size_t n)
    {
        const size_t bytes = n * d_item_bytes;
        size_t from = nitems_written(0) * d_item_bytes % d_pattern.size();
        for (size_t done = 0, piece = 0; done < bytes; done += piece, from = 0) {
            piece = std::min(bytes - done, d_pattern.size() - from);
            std::memcpy(static_cast<char*>(out) + done, &d_pattern[from], piece);
        }
    }

private:
    static int item_bytes(const py::array& pattern)
    {
        return static_cast<int>(pattern.strides(0));
    }

    size_t d_item_bytes;
    std::vector<char> d_pattern;
};

// Fills its ring once, and then hands it over again and again, as if by DMA.
class dma_source : public pattern_source
{
public:
    explicit dma_source(const py::array& pattern) : pattern_source("dma_source", pattern)
    {
    }

    uint64_t ring_items() const { return detail()->output(0)->bufsize(); }

    int work(int n, gr_vector_const_void_star&, gr_vector_void_star& out) override
    {
        if (nitems_written(0) < ring_items())
            fill(out[0], std::min<uint64_t>(n, ring_items() - nitems_written(0)));
        return n;
    }
};

// Hands each packet over when the clock says that its last sample has come.
class live_source : public pattern_source
{
public:
    live_source(const py::array& pattern, double rate_hz, int packet_items)
        : pattern_source("live_source", pattern), d_rate_hz(rate_hz)
    {
        set_output_multiple(packet_items);
    }

    double started_s() const { return seconds(d_started); }

    int work(int, gr_vector_const_void_star&, gr_vector_void_star& out) override
    {
        if (nitems_written(0) == 0)
            d_started = steady::now();
        const auto end = static_cast<double>(nitems_written(0) + output_multiple());
        std::this_thread::sleep_until(d_started +
                                      std::chrono::duration<double>(end / d_rate_hz));
        fill(out[0], output_multiple());
        return output_multiple();
    }

private:
    double d_rate_hz;
    steady::time_point d_started;
};

// Reads straight through its input, as any block does. It keeps the last items, and notes
// when each call came.
class probe_sink : public gr::sync_block
{
public:
    probe_sink(int item_bytes, size_t kept_items)
        : gr::sync_block("probe_sink",
                         gr::io_signature::make(1, 1, item_bytes),
                         gr::io_signature::make(0, 0, 0)),
          d_item_words(item_bytes / sizeof(uint32_t)),
          d_last(kept_items * d_item_words)
    {
    }

    // These are for a flowgraph that has stopped.
    py::bytes last_items() const
    {
        return { reinterpret_cast<const char*>(d_last.data()),
                 d_last.size() * sizeof(uint32_t) };
    }
    auto calls() const { return d_calls; }

    int work(int n, gr_vector_const_void_star& in, gr_vector_void_star&) override
    {
        d_calls.emplace_back(nitems_read(0) + n, seconds(steady::now()));
        const auto* first = static_cast<const uint32_t*>(in[0]);
        const auto* end = first + n * d_item_words;
        d_sum = std::accumulate(first, end, d_sum);
        const auto fresh = std::min(end - first, d_last.end() - d_last.begin());
        std::copy(end - fresh,
                  end,
                  std::move(d_last.begin() + fresh, d_last.end(), d_last.begin()));
        return n;
    }

private:
    size_t d_item_words;
    std::vector<uint32_t> d_last;
    uint32_t d_sum = 0;
    std::vector<std::pair<uint64_t, double>> d_calls; // the items so far, and the time
};

template <class Block, class... Arguments>
auto bind_block(py::module& m, const char* name)
{
    return py::
        class_<Block, gr::sync_block, gr::block, gr::basic_block, std::shared_ptr<Block>>(
               m, name)
            .def(py::init([](Arguments... arguments) {
                // NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the graph owns it
                return gnuradio::make_block_sptr<Block>(arguments...);
                // NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)
            }));
}

const binding bound([](py::module& m) {
    bind_block<dma_source, const py::array&>(m, "_dma_source")
        .def("ring_items", &dma_source::ring_items);
    bind_block<live_source, const py::array&, double, int>(m, "_live_source")
        .def("started_s", &live_source::started_s);
    bind_block<probe_sink, int, size_t>(m, "_probe_sink")
        .def("last_items", &probe_sink::last_items)
        .def("calls", &probe_sink::calls);
});

} // namespace
