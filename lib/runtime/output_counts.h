// How much input a stream of one port needs for its outputs, where those come in bursts.
#pragma once

#include "runtime/stream.h"

namespace gr::gpudsp::core {

inline size_t output_count(const stream& of, size_t n_in)
{
    return gpudsp_internal_stream_output_count(of.get(), &n_in);
}

// The fewest samples, up to `limit`, that would give more than so many outputs.
inline size_t samples_beyond(const stream& of, size_t outputs, size_t limit)
{
    size_t too_few = 0;
    while (limit - too_few > 1) {
        const size_t middle = too_few + (limit - too_few) / 2;
        (output_count(of, middle) <= outputs ? too_few : limit) = middle;
    }
    return limit;
}

// For a stream at its start. Its outputs never lag further than just before the first.
inline size_t most_lag_samples(const stream& of)
{
    return samples_beyond(of, 0, size_t{ 1 } << 40);
}

} // namespace gr::gpudsp::core
