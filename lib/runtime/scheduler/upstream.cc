#include "runtime/scheduler/upstream.h"

#include "runtime/scheduler/block_runner.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

#include <cstring>
#include <map>

namespace gr::gpudsp {

namespace {

using known_rings = std::map<const buffer*, upstream>;

// Whether a source loses nothing while the flowgraph is locked: ours, stock ones that
// play stored samples, and those in Python.
bool pauses(block& source)
{
    const std::string name = source.name();
    return block_runner::of(source) || name == "file_source" || name == "vector_source" ||
           name == "wavfile_source" ||
           std::strstr(typeid(source).name(), "block_gateway");
}

bool mixes(const block& stock)
{
    const std::string name = stock.name();
    return name.find("xlating") != std::string::npos || name == "rotator_cc" ||
           (name.rfind("multiply", 0) == 0 && stock.detail()->ninputs() > 1);
}

// False for a block that only packs samples into other items.
bool resamples(const block& stock)
{
    return stock.detail()->ninputs() > 0 && stock.relative_rate() != 1.0 &&
           stock.input_signature()->sizeof_stream_item(0) ==
               stock.output_signature()->sizeof_stream_item(0);
}

upstream describe(const buffer_sptr& ring, known_rings& known)
{
    if (const auto found = known.find(ring.get()); found != known.end())
        return found->second;
    const block_sptr writer = ring->link();
    const block_detail_sptr ports = writer->detail();
    upstream made{
        writer.get(), writer.get(), 0, ports->ninputs() > 0 || pauses(*writer), {}
    };
    while (ports->output(made.source_port) != ring)
        made.source_port++;
    for (int port = 0; port < ports->ninputs(); port++) {
        const upstream earlier = describe(ports->input(port)->buffer(), known);
        const bool is_same =
            earlier.source == made.source && earlier.source_port == made.source_port;
        made.source = port == 0 || is_same ? earlier.source : nullptr;
        made.source_port = earlier.source_port;
        made.spread = { std::max(made.spread.before, earlier.spread.before),
                        std::max(made.spread.after, earlier.spread.after) };
        made.source_pauses &= earlier.source_pauses;
        made.is_throttled |= earlier.is_throttled;
        made.sample_items = port == 0 ? earlier.sample_items : made.sample_items;
        made.has_exact_times &= earlier.has_exact_times;
        made.is_mixed |= earlier.is_mixed;
    }
    const block_runner* ours = block_runner::of(*writer);
    const double ratio = ours ? ours->outputs_per_input() : writer->relative_rate();
    const smear own = ours ? ours->filter_smear() : smear{ 0.0, writer->history() - 1.0 };
    made.spread = { (made.spread.before + own.before) * ratio,
                    (made.spread.after + own.after) * ratio };
    made.sample_items *= ours || resamples(*writer) ? ratio : 1.0;
    made.has_exact_times &= ours || ratio == 1.0;
    made.is_mixed |= ours ? ours->mixes() : mixes(*writer);
    if (ours && ours->gives_averages()) { // which are a new stream of samples
        made.sample_items = 1.0;
        made.is_mixed = false;
    }
    made.is_throttled |= writer->name() == "throttle";
    return known[ring.get()] = made;
}

bool misstates_rate(const block_runner& reader, int port)
{
    const auto stated = reader.options().samp_rate;
    double ratio = 1.0, ratio_since_stated = 1.0; // by the first block that states it
    block_sptr writer = reader.host().detail()->input(port)->buffer()->link();
    for (; stated; writer = writer->detail()->input(0)->buffer()->link()) {
        const block_runner* ours = block_runner::of(*writer);
        ratio *= ours ? ours->outputs_per_input() : 1.0;
        if (ours && ours->options().samp_rate == stated)
            ratio_since_stated = ratio;
        // A rate that is stated otherwise, or changed by a stock block, may be anything.
        const bool ends_search =
            ours ? ours->options().samp_rate && ours->options().samp_rate != stated
                 : writer->relative_rate() != 1.0;
        if (ends_search || writer->detail()->ninputs() == 0)
            break;
    }
    return std::abs(ratio_since_stated - 1.0) > 1e-9;
}

} // namespace

std::optional<double> upstream::items_on_the_way(const buffer_reader_sptr& reader)
{
    block_sptr writer;
    try {
        writer = reader ? reader->buffer()->link() : nullptr;
    } catch (const std::bad_weak_ptr&) { // it has been freed since it last ran
        return std::nullopt;
    }
    if (!writer || !writer->detail() || writer->detail()->ninputs() > 1)
        return std::nullopt;
    const double waiting = reader->items_available();
    if (writer->detail()->ninputs() == 0)
        return waiting;
    const auto earlier = items_on_the_way(writer->detail()->input(0));
    if (!earlier)
        return std::nullopt;
    const block_runner* ours = block_runner::of(*writer);
    return waiting +
           (ours ? (*earlier + ours->inputs_lost_at_unlock()) * ours->outputs_per_input()
                 : *earlier * writer->relative_rate());
}

std::vector<upstream> upstream::of_inputs(const block_runner& reader)
{
    known_rings known;
    std::vector<upstream> all;
    for (int port = 0; port < reader.host().detail()->ninputs(); port++) {
        all.push_back(describe(reader.host().detail()->input(port)->buffer(), known));
        all.back().rate_is_misstated = misstates_rate(reader, port);
    }
    return all;
}

} // namespace gr::gpudsp
