// For the command alone. lib/blocks/scanner/scanner.h says what the fields mean.
#include "blocks/scanner/scanner.h"

#include "blocks.h"

namespace {

void bind_config(py::module& m)
{
    py::class_<scanned_channel>(m, "_ScannedChannel")
        .def(py::init<double, double, std::string, std::string, bool>());
    py::class_<channel_group>(m, "_ChannelGroup")
        .def(py::init<std::string,
                      double,
                      double,
                      double,
                      double,
                      std::vector<scanned_channel>>());
    py::class_<audio_outlet>(m, "_AudioOutlet").def(py::init<int, std::string, bool>());
    py::class_<scanner_config>(m, "_ScannerConfig")
        .def(py::init())
        .def_readwrite("device", &scanner_config::device)
        .def_readwrite("samp_rate", &scanner_config::samp_rate)
        .def_readwrite("center_freq", &scanner_config::center_freq)
        .def_readwrite("buffer_bytes", &scanner_config::buffer_bytes)
        .def_readwrite("input_type", &scanner_config::input_type)
        .def_readwrite("groups", &scanner_config::groups)
        .def_readwrite("freqs_are_offsets", &scanner_config::freqs_are_offsets)
        .def_readwrite("audio_rate_hz", &scanner_config::audio_rate_hz)
        .def_readwrite("squelch_snr_db", &scanner_config::squelch_snr_db)
        .def_readwrite("squelch_dbfs", &scanner_config::squelch_dbfs)
        .def_readwrite("longest_s", &scanner_config::longest_s)
        .def_readwrite("is_dated", &scanner_config::is_dated)
        .def_readwrite("outlets", &scanner_config::outlets);
}

const binding bound([](py::module& m) {
    bind_config(m);
    py::class_<transmission>(m, "_Transmission")
        .def_readonly("start_s", &transmission::start_s)
        .def_readonly("duration_s", &transmission::duration_s)
        .def_readonly("freq_hz", &transmission::freq_hz)
        .def_readonly("snr_db", &transmission::snr_db)
        .def_readonly("unix_time_s", &transmission::unix_time_s)
        .def_readonly("group", &transmission::group)
        .def_readonly("channel", &transmission::channel);
    py::class_<scanner, gr::block, gr::basic_block, scanner::sptr>(m, "_Scanner")
        .def(py::init([](const scanner_config& config) {
            return call_without_gil([&] { return scanner::make(config); });
        }))
        .def("record_in", &scanner::record_in)
        .def("take_news", &scanner::take_news)
        .def("count_ended", &scanner::count_ended)
        .def("count_open", &scanner::count_open)
        .def("activity", &scanner::activity)
        .def("abandon_outlet", &scanner::abandon_outlet)
        .def("finish_files", &scanner::finish_files, without_gil());
});

} // namespace
