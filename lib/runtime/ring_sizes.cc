#include "runtime/ring_sizes.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace gr::gpudsp {

namespace {

constexpr int64_t mebibyte = 1 << 20;
// A file through three blocks took an H200's host 3.5 cores with 1 MiB, and 2 with 4.
constexpr int64_t long_calls_bytes = 4 * mebibyte;
// Between two kernels: long enough that a launch is small beside its work.
constexpr int64_t device_ring_bytes = 16 * mebibyte;
// A call in CuPy takes tens of microseconds, and a GPU needs millions of items for that.
constexpr int64_t long_device_ring_bytes = 64 * mebibyte;
// So many blocks get those in full, and more share what they would have.
constexpr int64_t blocks_in_full = 4;
constexpr int64_t shortest_share_bytes = mebibyte / 4;

std::shared_ptr<const void> token_of(const std::string& device)
{
    static std::mutex mutex;
    static std::map<std::string, std::weak_ptr<const void>> tokens;
    const std::lock_guard lock(mutex);
    std::shared_ptr<const void> token = tokens[device].lock();
    if (!token)
        tokens[device] = token = std::make_shared<char>();
    return token;
}

} // namespace

ring_sizes::ring_sizes(const block_options& options,
                       const core::queue& queue,
                       int64_t item_bytes,
                       double ratio,
                       bool is_source)
    : d_options(options),
      d_on_cpu(core::is_cpu(queue)),
      d_is_source(is_source),
      d_item_bytes(item_bytes),
      d_ratio(ratio),
      d_device(token_of(core::device_name(queue)))
{
}

void ring_sizes::settle(int connected_outputs)
{
    d_outputs = std::max(connected_outputs, 1);
    d_blocks = d_on_cpu ? 1 : d_device.use_count();
}

bool ring_sizes::is_crowded() const { return d_blocks > 4 * blocks_in_full; }

int64_t ring_sizes::share_of(int64_t bytes) const
{
    return std::max(bytes * blocks_in_full / std::max(d_blocks, blocks_in_full),
                    shortest_share_bytes);
}

int64_t ring_sizes::least_input_items() const
{
    return std::max<int64_t>(d_options.buffer_bytes.value_or(0) / d_item_bytes,
                             4 * (d_lookahead + 1LL));
}

// Without a rate, each port's reader should still get a thousand items when it is woken.
int64_t ring_sizes::timely_input_items() const
{
    if (d_options.buffer_bytes)
        return least_input_items();
    const int64_t most = 64 * mebibyte / d_item_bytes;
    const int64_t usual =
        d_blocks <= blocks_in_full
            ? 1 << 17
            : std::min<int64_t>(share_of(long_calls_bytes) / d_item_bytes, 1 << 17);
    const double wanted =
        d_options.samp_rate
            ? latency_s * *d_options.samp_rate
            : static_cast<double>(std::max<int64_t>(usual, 2048LL * d_outputs));
    return std::max(static_cast<int64_t>(std::min(wanted, static_cast<double>(most))),
                    least_input_items());
}

// A recording outruns its samp_rate, and a GPU keeps up with it only in long calls.
int64_t ring_sizes::input_items() const
{
    const bool needs_long_calls = !d_on_cpu && !d_options.buffer_bytes;
    return std::max(timely_input_items(),
                    needs_long_calls ? share_of(long_calls_bytes) / d_item_bytes : 0);
}

// Room for the results of two input rings, or of one where many blocks share the device.
int ring_sizes::host_items(size_t item_bytes) const
{
    const double rings = d_is_source || d_blocks > blocks_in_full ? 1.0 : 2.0;
    const auto results = [&](int64_t inputs, int64_t most_bytes) {
        const int64_t most = most_bytes / d_outputs / static_cast<int64_t>(item_bytes);
        return std::min(rings * static_cast<double>(inputs) * d_ratio,
                        static_cast<double>(most));
    };
    return static_cast<int>(
        std::max({ results(timely_input_items(), 256 * mebibyte),
                   results(input_items(), 2 * share_of(long_calls_bytes)),
                   4.0 }));
}

int ring_sizes::device_items(size_t item_bytes) const
{
    const int64_t bytes =
        std::max(share_of(device_ring_bytes) / d_outputs, shortest_share_bytes);
    return std::max(static_cast<int>(bytes / static_cast<int64_t>(item_bytes)),
                    host_items(item_bytes));
}

int ring_sizes::long_device_items(size_t item_bytes) const
{
    const int64_t bytes = d_on_cpu ? 0 : share_of(long_device_ring_bytes) / d_outputs;
    return std::max(static_cast<int>(bytes / static_cast<int64_t>(item_bytes)),
                    device_items(item_bytes));
}

} // namespace gr::gpudsp
