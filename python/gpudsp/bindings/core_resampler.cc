#include "core.h"

#include "internal/resampler.h"

using namespace py::literals;

namespace {

// Owns what the C structs point to.
struct request {
    gpudsp_resampler_config config = GPUDSP_RESAMPLER_CONFIG_INIT;
    std::optional<floats> taps;
    std::string method;
    bool whole_arrays = false;

    gpudsp_internal_resampler_options options(const gpudsp_internal_limits* limits) const
    {
        return { method.empty() ? nullptr : method.c_str(), limits, whole_arrays, 0 };
    }
};

std::unique_ptr<request> make_request(uint32_t interpolation,
                                      uint32_t decimation,
                                      std::optional<floats> taps,
                                      bool complex_taps,
                                      const std::string& align,
                                      const std::string& input_type,
                                      size_t batch,
                                      bool interleaved,
                                      double fractional_bw,
                                      std::string method,
                                      bool whole_arrays)
{
    auto r = std::make_unique<request>();
    r->taps = std::move(taps);
    r->method = std::move(method);
    r->whole_arrays = whole_arrays;
    r->config.interpolation = interpolation;
    r->config.decimation = decimation;
    set_taps_and_streams(
        r->config, r->taps, complex_taps, input_type, batch, interleaved);
    r->config.align = core::alignment(align);
    r->config.fractional_bw = fractional_bw;
    return r;
}

template <bool Compile>
std::string plan(const request& r, const gpudsp_internal_limits& limits)
{
    char text[200];
    const auto options = r.options(&limits);
    core::check(
        gpudsp_internal_resampler_plan(&r.config, &options, Compile, text, sizeof text));
    return text;
}

class resampler
{
public:
    resampler(const queue_handle& q, const request& r, const optional_limits& limits)
        : d_queue(q.queue), d_tap_floats(r.config.tap_type == GPUDSP_COMPLEX_TAPS ? 2 : 1)
    {
        const py::gil_scoped_release others_may_run;
        const auto options = r.options(limits ? &*limits : nullptr);
        d_object = core::make(d_queue,
                              gpudsp_internal_resampler_create,
                              gpudsp_resampler_destroy,
                              &r.config,
                              &options);
    }

    gpudsp_resampler* get() const { return d_object.get(); }

    size_t process(uintptr_t in, size_t n_in, uintptr_t out, size_t out_capacity) const
    {
        size_t n_out = 0;
        core::check(gpudsp_resampler_process(
            get(), pointer(in), n_in, pointer(out), out_capacity, &n_out));
        return n_out;
    }

    size_t flush(uintptr_t out, size_t out_capacity) const
    {
        size_t n_out = 0;
        core::check(gpudsp_resampler_flush(get(), pointer(out), out_capacity, &n_out));
        return n_out;
    }

    // The first n_out outputs of a new stream that is 0 after its n_in samples.
    void whole(uintptr_t in, size_t n_in, uintptr_t out, size_t n_out) const
    {
        core::check(gpudsp_resampler_reset(get()));
        core::check(gpudsp_internal_resampler_advance(
            get(), pointer(in), n_in, pointer(out), n_out));
    }

    floats taps() const
    {
        size_t n_taps = 0;
        const float* taps = gpudsp_resampler_taps(get(), &n_taps);
        return floats(static_cast<py::ssize_t>(n_taps * d_tap_floats), taps);
    }

    double
    time(const buffer_pairs& buffers, size_t n_in, size_t capacity, int groups) const
    {
        return time_process(
            d_queue, gpudsp_resampler_process, get(), buffers, n_in, capacity, groups);
    }

private:
    core::queue d_queue;
    size_t d_tap_floats;
    std::shared_ptr<gpudsp_resampler> d_object;
};

template <auto Query>
auto ask(const resampler& r)
{
    return Query(r.get());
}

} // namespace

void bind_core_resampler(py::module& m)
{
    py::class_<request>(m, "ResamplerRequest")
        .def(py::init(&make_request),
             "interpolation"_a,
             "decimation"_a,
             "taps"_a = py::none(),
             "complex_taps"_a = false,
             "align"_a = "stock",
             "input_type"_a = "cf32",
             "batch"_a = 1,
             "interleaved"_a = false,
             "fractional_bw"_a = 0.0,
             "method"_a = "",
             "whole_arrays"_a = false)
        .def("plan", &plan<false>)
        .def("compile", &plan<true>, without_gil());

    py::class_<resampler>(m, "Resampler")
        .def(py::init<const queue_handle&, const request&, const optional_limits&>(),
             "queue"_a,
             "request"_a,
             "limits"_a = py::none())
        .def("process", &resampler::process, without_gil())
        .def("flush", &resampler::flush, without_gil())
        .def("whole", &resampler::whole, without_gil())
        .def("time", &resampler::time, without_gil())
        .def("taps", &resampler::taps)
        .def("output_count",
             [](const resampler& r, size_t n_in) {
                 return gpudsp_resampler_output_count(r.get(), n_in);
             })
        .def("flush_count", &ask<gpudsp_resampler_flush_count>)
        .def("reset",
             [](const resampler& r) { core::check(gpudsp_resampler_reset(r.get())); })
        .def("take_over",
             [](const resampler& r, const resampler& previous) {
                 core::check(gpudsp_resampler_take_over(r.get(), previous.get()));
             })
        .def_property_readonly("interpolation", &ask<gpudsp_resampler_interpolation>)
        .def_property_readonly("decimation", &ask<gpudsp_resampler_decimation>)
        .def_property_readonly("delay_samples", &ask<gpudsp_resampler_delay_samples>)
        .def_property_readonly("plan", &ask<gpudsp_resampler_plan>);
}
