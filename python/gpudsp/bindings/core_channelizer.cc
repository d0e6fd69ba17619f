#include "core.h"

#include "internal/channelizer.h"

using namespace py::literals;

namespace {

// Owns what the C structs point to.
struct request {
    gpudsp_channelizer_config config = GPUDSP_CHANNELIZER_CONFIG_INIT;
    std::optional<floats> taps;
    std::string method;

    const char* forced_method() const
    {
        return method.empty() ? nullptr : method.c_str();
    }
};

std::unique_ptr<request> make_request(uint32_t numchans,
                                      uint32_t decimation,
                                      std::optional<floats> taps,
                                      bool complex_taps,
                                      double atten,
                                      const std::string& input_type,
                                      size_t batch,
                                      bool interleaved,
                                      std::string method)
{
    auto r = std::make_unique<request>();
    r->taps = std::move(taps);
    r->method = std::move(method);
    r->config.numchans = numchans;
    r->config.decimation = decimation;
    r->config.atten = atten;
    set_taps_and_streams(
        r->config, r->taps, complex_taps, input_type, batch, interleaved);
    return r;
}

template <bool Compile>
std::string plan(const request& r, const gpudsp_internal_limits& limits)
{
    char text[200];
    core::check(gpudsp_internal_channelizer_plan(
        &r.config, r.forced_method(), &limits, Compile, text, sizeof text));
    return text;
}

class channelizer
{
public:
    channelizer(const queue_handle& q, const request& r, const optional_limits& limits)
        : d_queue(q.queue)
    {
        const py::gil_scoped_release others_may_run;
        d_object = core::make(d_queue,
                              gpudsp_internal_channelizer_create,
                              gpudsp_channelizer_destroy,
                              &r.config,
                              r.forced_method(),
                              limits ? &*limits : nullptr);
    }

    gpudsp_channelizer* get() const { return d_object.get(); }

    size_t process(uintptr_t in, size_t n_in, uintptr_t out, size_t out_capacity) const
    {
        size_t n_out = 0;
        core::check(gpudsp_channelizer_process(
            get(), pointer(in), n_in, pointer(out), out_capacity, &n_out));
        return n_out;
    }

    py::array_t<float> real_taps() const
    {
        size_t n_taps = 0;
        const float* taps = gpudsp_channelizer_taps(get(), &n_taps);
        return py::array_t<float>(static_cast<py::ssize_t>(n_taps), taps);
    }

    double
    time(const buffer_pairs& buffers, size_t n_in, size_t capacity, int groups) const
    {
        return time_process(
            d_queue, gpudsp_channelizer_process, get(), buffers, n_in, capacity, groups);
    }

private:
    core::queue d_queue;
    std::shared_ptr<gpudsp_channelizer> d_object;
};

} // namespace

void bind_core_channelizer(py::module& m)
{
    py::class_<request>(m, "ChannelizerRequest")
        .def(py::init(&make_request),
             "numchans"_a,
             "decimation"_a = 0,
             "taps"_a = py::none(),
             "complex_taps"_a = false,
             "atten"_a = 0.0,
             "input_type"_a = "cf32",
             "batch"_a = 1,
             "interleaved"_a = false,
             "method"_a = "")
        .def("plan", &plan<false>)
        .def("compile", &plan<true>, without_gil());

    py::class_<channelizer>(m, "Channelizer")
        .def(py::init<const queue_handle&, const request&, const optional_limits&>(),
             "queue"_a,
             "request"_a,
             "limits"_a = py::none())
        .def("process", &channelizer::process, without_gil())
        .def("time", &channelizer::time, without_gil())
        .def("real_taps", &channelizer::real_taps)
        .def("output_count",
             [](const channelizer& c, size_t n_in) {
                 return gpudsp_channelizer_output_count(c.get(), n_in);
             })
        .def("reset",
             [](const channelizer& c) { core::check(gpudsp_channelizer_reset(c.get())); })
        .def("take_over",
             [](const channelizer& c, const channelizer& previous) {
                 core::check(gpudsp_channelizer_take_over(c.get(), previous.get()));
             })
        .def_property_readonly("plan", [](const channelizer& c) {
            return gpudsp_channelizer_plan(c.get());
        });
}
