// Keeps a source that fills each request from being asked for too much at once.
#pragma once

namespace gr::gpudsp {

class device_block;

// The most of a live stream that a source may hold back.
constexpr double latency_s = 0.02;

// Limits each stock source behind this input, until the input is disconnected: to
// latency_s of its stream, or to the block's buffer_bytes. A stock block just before the
// input also gets a backlog_limit. Call it from start(), and from one block's at a time.
void limit_requests(const device_block& block, int port);

} // namespace gr::gpudsp
