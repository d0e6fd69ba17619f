#include "core.h"

#include "internal/xcorr.h"

using namespace py::literals;

namespace {

// Owns what the C structs point to.
struct request {
    gpudsp_xcorr_config config = GPUDSP_XCORR_CONFIG_INIT;
    std::optional<floats> taps;
    std::string method;
    bool keeps_no_history = false;

    gpudsp_internal_xcorr_options options(const gpudsp_internal_limits* limits) const
    {
        return { or_null(method), limits, keeps_no_history };
    }
};

std::unique_ptr<request> make_request(uint32_t ninputs,
                                      uint32_t numchans,
                                      uint64_t averages,
                                      std::optional<floats> taps,
                                      uint32_t taps_per_channel,
                                      bool channelized,
                                      bool remove_dc,
                                      bool continuum,
                                      bool normalize,
                                      bool shift,
                                      const std::string& input_type,
                                      size_t max_skew,
                                      bool keeps_no_history,
                                      std::string method)
{
    auto r = std::make_unique<request>();
    r->taps = std::move(taps);
    r->method = std::move(method);
    r->keeps_no_history = keeps_no_history;
    r->config = { sizeof r->config,
                  ninputs,
                  numchans,
                  averages,
                  r->taps ? r->taps->data() : nullptr,
                  r->taps ? static_cast<size_t>(r->taps->size()) : 0,
                  taps_per_channel,
                  channelized,
                  remove_dc,
                  continuum,
                  normalize,
                  shift,
                  core::sample_type(input_type),
                  max_skew };
    return r;
}

template <bool Compile>
std::string plan(const request& r, const gpudsp_internal_limits& limits)
{
    char text[200];
    const auto options = r.options(&limits);
    core::check(
        gpudsp_internal_xcorr_plan(&r.config, &options, Compile, text, sizeof text));
    return text;
}

class xcorr
{
public:
    xcorr(const queue_handle& q, const request& r, const optional_limits& limits)
        : d_queue(q.queue), d_inputs(r.config.ninputs)
    {
        const py::gil_scoped_release others_may_run;
        const auto options = r.options(limits ? &*limits : nullptr);
        d_object = core::make(d_queue,
                              gpudsp_internal_xcorr_create,
                              gpudsp_xcorr_destroy,
                              &r.config,
                              &options);
    }

    gpudsp_xcorr* get() const { return d_object.get(); }

    // A row is the fields of a gpudsp_correction, in their order.
    void set_corrections(const std::vector<std::array<double, 6>>& rows,
                         double samp_rate,
                         double center_freq) const
    {
        std::vector<gpudsp_correction> each;
        for (const auto& r : one_each(rows, d_inputs))
            each.push_back({ r[0], r[1], r[2], r[3], r[4], r[5] });
        core::check(
            gpudsp_xcorr_set_corrections(get(), each.data(), samp_rate, center_freq));
    }

    size_t output_count(const std::vector<size_t>& n_in) const
    {
        return gpudsp_xcorr_output_count(get(), one_each(n_in, d_inputs).data());
    }

    size_t process(const std::vector<uintptr_t>& in,
                   const std::vector<size_t>& n_in,
                   uintptr_t out,
                   size_t capacity) const
    {
        size_t n_out = 0;
        core::check(gpudsp_xcorr_process(get(),
                                         pointers(one_each(in, d_inputs)).data(),
                                         one_each(n_in, d_inputs).data(),
                                         pointer(out),
                                         capacity,
                                         &n_out));
        return n_out;
    }

    size_t flush(uintptr_t out, size_t capacity) const
    {
        size_t n_out = 0;
        core::check(gpudsp_xcorr_flush(get(), pointer(out), capacity, &n_out));
        return n_out;
    }

    // Each call is a stream of its own, whose inputs lie so many bytes apart.
    double time(const buffer_pairs& buffers,
                size_t pitch,
                size_t n_in,
                size_t capacity,
                int groups) const
    {
        const std::vector<size_t> counts(d_inputs, n_in);
        std::vector<const void*> rows(d_inputs);
        const auto whole = [&](gpudsp_xcorr* x,
                               const void* in,
                               size_t,
                               void* out,
                               size_t room,
                               size_t* n_out) {
            point_at_rows(rows, in, pitch);
            gpudsp_xcorr_reset(x);
            return gpudsp_xcorr_process(x, rows.data(), counts.data(), out, room, n_out);
        };
        return time_process(d_queue, whole, get(), buffers, n_in, capacity, groups);
    }

private:
    core::queue d_queue;
    size_t d_inputs;
    std::shared_ptr<gpudsp_xcorr> d_object;
};

template <auto Query>
auto ask(const xcorr& x)
{
    return Query(x.get());
}

} // namespace

void bind_core_xcorr(py::module& m)
{
    py::class_<request>(m, "XcorrRequest")
        .def(py::init(&make_request),
             "ninputs"_a,
             "numchans"_a,
             "averages"_a,
             "taps"_a = py::none(),
             "taps_per_channel"_a = 0,
             "channelized"_a = false,
             "remove_dc"_a = false,
             "continuum"_a = false,
             "normalize"_a = false,
             "shift"_a = false,
             "input_type"_a = "cf32",
             "max_skew"_a = 0,
             "keeps_no_history"_a = false,
             "method"_a = "")
        .def("plan", &plan<false>)
        .def("compile", &plan<true>, without_gil());

    py::class_<xcorr>(m, "Xcorr")
        .def(py::init<const queue_handle&, const request&, const optional_limits&>(),
             "queue"_a,
             "request"_a,
             "limits"_a = py::none())
        .def("set_corrections", &xcorr::set_corrections)
        .def("set_band",
             [](const xcorr& x, double low, double high) {
                 core::check(gpudsp_xcorr_set_band(x.get(), low, high));
             })
        .def("output_count", &xcorr::output_count)
        .def("process", &xcorr::process, without_gil())
        .def("flush", &xcorr::flush, without_gil())
        .def("time", &xcorr::time, without_gil())
        .def("reset", [](const xcorr& x) { core::check(gpudsp_xcorr_reset(x.get())); })
        .def_property_readonly("bins", &ask<gpudsp_xcorr_bins>)
        .def_property_readonly("pending_frames", &ask<gpudsp_xcorr_pending_frames>)
        .def_property_readonly("plan", &ask<gpudsp_xcorr_plan>);
}
