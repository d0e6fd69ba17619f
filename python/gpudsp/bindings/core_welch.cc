#include "core.h"

#include "internal/welch.h"

using namespace py::literals;

namespace {

// Owns what the C struct points to.
struct request {
    gpudsp_welch_config config = GPUDSP_WELCH_CONFIG_INIT;
    std::optional<floats> window;
    std::string method;

    const char* forced_method() const
    {
        return method.empty() ? nullptr : method.c_str();
    }
};

std::unique_ptr<request> make_request(uint32_t nperseg,
                                      uint64_t averages,
                                      uint32_t noverlap,
                                      uint32_t nfft,
                                      std::optional<floats> window,
                                      const std::string& scaling,
                                      double samp_rate,
                                      const std::string& mode,
                                      double alpha,
                                      const std::string& result,
                                      bool detrend,
                                      bool db,
                                      bool shift,
                                      bool two_sided,
                                      const std::string& input_type,
                                      size_t batch,
                                      bool interleaved,
                                      std::string method)
{
    auto r = std::make_unique<request>();
    r->window = std::move(window);
    r->method = std::move(method);
    r->config = {
        sizeof r->config,
        nperseg,
        noverlap,
        nfft,
        averages,
        r->window ? r->window->data() : nullptr,
        r->window ? static_cast<size_t>(r->window->size()) : 0,
        core::scaling(scaling),
        samp_rate,
        core::averaging(mode),
        alpha,
        core::named<gpudsp_welch_result>(
            "result", result, { "power", "cross", "coherence" }),
        detrend,
        db,
        shift,
        two_sided,
        core::sample_type(input_type),
        batch,
        interleaved ? GPUDSP_INTERLEAVED : GPUDSP_SEQUENTIAL,
    };
    return r;
}

template <bool Compile>
std::string plan(const request& r, const gpudsp_internal_limits& limits)
{
    char text[200];
    core::check(gpudsp_internal_welch_plan(
        &r.config, r.forced_method(), &limits, Compile, text, sizeof text));
    return text;
}

gpudsp_status whole(gpudsp_welch* w,
                    const void* in,
                    size_t n_in,
                    void* out,
                    size_t capacity,
                    size_t* n_out)
{
    gpudsp_welch_reset(w);
    return gpudsp_welch_process(w, in, n_in, out, capacity, n_out);
}

class welch
{
public:
    welch(const queue_handle& q, const request& r, const optional_limits& limits)
        : d_queue(q.queue)
    {
        const py::gil_scoped_release others_may_run;
        d_object = core::make(d_queue,
                              gpudsp_internal_welch_create,
                              gpudsp_welch_destroy,
                              &r.config,
                              r.forced_method(),
                              limits ? &*limits : nullptr);
    }

    gpudsp_welch* get() const { return d_object.get(); }

    size_t process(const std::vector<uintptr_t>& in,
                   size_t n_in,
                   uintptr_t out,
                   size_t capacity) const
    {
        size_t n_out = 0;
        const void* x = pointer(in.at(0));
        core::check(
            in.size() == 1
                ? gpudsp_welch_process(get(), x, n_in, pointer(out), capacity, &n_out)
                : gpudsp_welch_process_pair(
                      get(), x, pointer(in[1]), n_in, pointer(out), capacity, &n_out));
        return n_out;
    }

    size_t flush(uintptr_t out, size_t capacity) const
    {
        size_t n_out = 0;
        core::check(gpudsp_welch_flush(get(), pointer(out), capacity, &n_out));
        return n_out;
    }

    // Each call is a stream of its own.
    double
    time(const buffer_pairs& buffers, size_t n_in, size_t capacity, int groups) const
    {
        return time_process(d_queue, whole, get(), buffers, n_in, capacity, groups);
    }

private:
    core::queue d_queue;
    std::shared_ptr<gpudsp_welch> d_object;
};

template <auto Query>
auto ask(const welch& w)
{
    return Query(w.get());
}

} // namespace

void bind_core_welch(py::module& m)
{
    py::class_<request>(m, "WelchRequest")
        .def(py::init(&make_request),
             "nperseg"_a,
             "averages"_a,
             "noverlap"_a = 0,
             "nfft"_a = 0,
             "window"_a = py::none(),
             "scaling"_a = "density",
             "samp_rate"_a = 0.0,
             "mode"_a = "mean",
             "alpha"_a = 0.0,
             "result"_a = "power",
             "detrend"_a = false,
             "db"_a = false,
             "shift"_a = false,
             "two_sided"_a = false,
             "input_type"_a = "cf32",
             "batch"_a = 1,
             "interleaved"_a = false,
             "method"_a = "")
        .def("plan", &plan<false>)
        .def("compile", &plan<true>, without_gil());

    py::class_<welch>(m, "Welch")
        .def(py::init<const queue_handle&, const request&, const optional_limits&>(),
             "queue"_a,
             "request"_a,
             "limits"_a = py::none())
        .def("process", &welch::process, without_gil())
        .def("set_samp_rate",
             [](const welch& w, double rate) {
                 core::check(gpudsp_welch_set_samp_rate(w.get(), rate));
             })
        .def("flush", &welch::flush, without_gil())
        .def("time", &welch::time, without_gil())
        .def("output_count",
             [](const welch& w, size_t n_in) {
                 return gpudsp_welch_output_count(w.get(), n_in);
             })
        .def("reset", [](const welch& w) { core::check(gpudsp_welch_reset(w.get())); })
        .def_property_readonly("bins", &ask<gpudsp_welch_bins>)
        .def_property_readonly("pending_segments", &ask<gpudsp_welch_pending_segments>)
        .def_property_readonly("scratch_bytes", &ask<gpudsp_internal_welch_scratch_bytes>)
        .def_property_readonly("plan", &ask<gpudsp_welch_plan>);
}
