#pragma once

namespace gr::gpudsp {

class block_runner;

// Keeps the stock blocks behind this input from being asked for too much at once, until
// the input is disconnected. A source is asked for at most latency_s of a live stream, or
// for the block's buffer_bytes. The block just before the input gets a backlog_limit.
// Call it from start(), and from one block's at a time.
void limit_requests(const block_runner& block, int port);

} // namespace gr::gpudsp
