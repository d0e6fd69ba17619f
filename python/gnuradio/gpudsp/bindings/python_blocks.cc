// What our Python blocks and the command need from C++. None of it is public.
#include "runtime/scheduler/python_blocks.h"
#include "blocks.h"
#include "runtime/failure.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/logger.h>
#include <pybind11/functional.h>
#include <spdlog/sinks/base_sink.h>

#include <algorithm>

namespace {

// Tells one run of a flowgraph from the next. unlock() does not begin a new one.
class run_watch
{
public:
    bool is_resumed(const gr::basic_block_sptr& block)
    {
        const gr::block_detail_sptr run = gr::cast_to_block_sptr(block)->detail();
        return std::exchange(d_last, run).lock() == run;
    }

private:
    std::weak_ptr<gr::block_detail> d_last;
};

// The warnings and errors that blocks log, as (is an error, message). A lost radio logs
// as fast as it can, so repeats are dropped, and so is what does not fit.
class log_records : public spdlog::sinks::base_sink<std::mutex>
{
public:
    using record = std::pair<bool, std::string>;

    static std::shared_ptr<log_records> start()
    {
        auto made = std::make_shared<log_records>();
        made->set_level(spdlog::level::warn);
        gr::logging::singleton().add_default_sink(made);
        return made;
    }

    std::vector<record> take()
    {
        const std::lock_guard lock(mutex_);
        return std::exchange(d_records, {});
    }

private:
    void sink_it_(const spdlog::details::log_msg& logged) override
    {
        const record made{ logged.level > spdlog::level::warn,
                           { logged.payload.data(), logged.payload.size() } };
        if (d_records.size() < 256 &&
            std::find(d_records.begin(), d_records.end(), made) == d_records.end())
            d_records.push_back(made);
    }
    void flush_() override {}

    std::vector<record> d_records;
};

py::list as_pairs(const std::vector<failure::report>& reports)
{
    py::list pairs;
    for (const failure::report& one : reports)
        pairs.append(py::make_tuple(one.block, one.cause));
    return pairs;
}

py::list list_unread(const gr::basic_block_sptr& sink, bool are_doubles)
{
    const auto all =
        call_without_gil([&] { return unread_integrations(sink, are_doubles); });
    py::list pairs;
    for (const integration& one : all) {
        py::dict tags;
        for (const gr::tag_t& tag : one.tags)
            tags[pmt::write_string(tag.key).c_str()] = tag.value;
        if (one.is_flagged)
            tags["flagged"] = pmt::PMT_T;
        pairs.append(py::make_tuple(
            py::array_t<gr_complexd>(static_cast<py::ssize_t>(one.values.size()),
                                     one.values.data()),
            tags));
    }
    return pairs;
}

const binding bound([](py::module& m) {
    py::class_<failure>(m, "_Failure")
        .def(py::init())
        .def("keep",
             [](failure& own,
                const std::string& block,
                const std::string& cause,
                bool start) { return own.keep({ block, cause, start }); })
        .def("forget", &failure::forget)
        .def("has_happened", &failure::has_happened)
        .def("tell", &failure::tell)
        .def_static("tell_all", [] { return as_pairs(failure::tell_all()); })
        .def_static("tell_failed_starts", [](const std::string& edge_list) {
            return as_pairs(failure::tell_failed_starts(edge_list));
        });

    py::class_<message_readers>(m, "_MessageReaders")
        .def(py::init<const gr::basic_block_sptr&>())
        .def("take_over", &message_readers::take_over)
        .def("are_running", &message_readers::are_running)
        .def("send", &message_readers::send);

    py::class_<run_watch>(m, "_RunWatch")
        .def(py::init())
        .def("is_resumed", &run_watch::is_resumed);

    py::class_<log_records, std::shared_ptr<log_records>>(m, "_LogRecords")
        .def(py::init(&log_records::start))
        .def("take", [](log_records& records) {
            py::list all;
            for (const auto& [is_error, message] : records.take())
                all.append(py::make_tuple(is_error, py::bytes(message)));
            return all;
        });

    m.def("_unread_integrations", &list_unread);
    // Python's own handle is one holder, and this call's is another.
    m.def("_is_held_by_cpp",
          [](const gr::basic_block_sptr& block) { return block.use_count() > 2; });
});

} // namespace
