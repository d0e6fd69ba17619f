// The C++ half of cupy_block and torch_block. own_blocks.py has the other.
#include "blocks.h"

#include <gnuradio/gpudsp/device_block.h>

namespace {

class python_block : public device_block
{
public:
    // The Python half owns this one, and keeps itself alive while a flowgraph holds it.
    python_block(py::handle other_half,
                 const std::string& name,
                 const gr::io_signature::sptr& inputs,
                 const gr::io_signature::sptr& outputs,
                 const device_block_config& config)
        : device_block(name, inputs, outputs, config), d_other_half(other_half)
    {
    }

    using gr::block::add_item_tag;
    gr::logger_ptr logger() const { return d_logger; }

    std::vector<gr::tag_t> tags_in(unsigned port,
                                   uint64_t first,
                                   uint64_t end,
                                   const std::optional<pmt::pmt_t>& key)
    {
        std::vector<gr::tag_t> tags;
        if (key)
            get_tags_in_range(tags, port, first, end, *key);
        else
            get_tags_in_range(tags, port, first, end);
        return tags;
    }

    void forward_messages(const pmt::pmt_t& port)
    {
        set_msg_handler(port, [this, port](const pmt::pmt_t& message) {
            const py::gil_scoped_acquire interpreter;
            call("_handle", port, message);
        });
    }

private:
    bool check_topology(int ninputs, int noutputs) override
    {
        d_ninputs = ninputs;
        d_noutputs = noutputs;
        return device_block::check_topology(ninputs, noutputs);
    }

    // With the GIL held. A Python exception becomes a C++ one, whose text is its
    // traceback.
    template <class... Arguments>
    py::object call(const char* method, const Arguments&... arguments) const
    {
        try {
            return d_other_half.attr(method)(arguments...);
        } catch (const py::error_already_set& error) {
            const py::object trace = error.trace() ? error.trace() : py::none();
            const py::object lines =
                py::module::import("traceback")
                    .attr("format_exception")(error.type(), error.value(), trace);
            const py::object text = py::str("").attr("join")(lines).attr("rstrip")();
            throw std::runtime_error(
                text.attr("encode")("utf-8", "replace").cast<std::string>());
        }
    }

    // Python forgets a foreign thread whenever that gives up the GIL, and with it the
    // thread's current CUDA stream. The extra reference prevents that until on_stop().
    void on_start() override
    {
        py::gil_scoped_acquire interpreter;
        interpreter.inc_ref();
        call("_begin", d_ninputs, d_noutputs);
    }

    void on_stop() override
    {
        py::gil_scoped_acquire interpreter;
        interpreter.dec_ref();
        call("_end");
    }

    template <class Address>
    static py::tuple as_integers(const std::vector<Address>& addresses)
    {
        py::tuple integers(addresses.size());
        for (size_t i = 0; i < addresses.size(); i++)
            integers[i] = reinterpret_cast<uintptr_t>(addresses[i]);
        return integers;
    }

    int work(int n_out, gr_vector_const_void_star& in, gr_vector_void_star& out) override
    {
        const py::gil_scoped_acquire interpreter;
        const auto made = call("_work", as_integers(in), as_integers(out), n_out);
        return narrow("the result of work()", made.cast<int64_t>());
    }

    const py::handle d_other_half;
    int d_ninputs = 0, d_noutputs = 0; // that are connected
};

std::shared_ptr<python_block> make(py::handle other_half,
                                   const std::string& name,
                                   const gr::io_signature::sptr& inputs,
                                   const gr::io_signature::sptr& outputs,
                                   int64_t decimation,
                                   int64_t interpolation,
                                   const std::string& device,
                                   std::optional<double> samp_rate,
                                   double center_freq,
                                   std::optional<int64_t> buffer_bytes)
{
    const device_block_config config{ { device, samp_rate, center_freq, buffer_bytes },
                                      narrow("interpolation", interpolation),
                                      narrow("decimation", decimation) };
    const py::gil_scoped_release others_may_run;
    return std::make_shared<python_block>(other_half, name, inputs, outputs, config);
}

const binding bound([](py::module& m) {
    using namespace py::literals;
    // Other modules' bindings may name this as their base class too.
    py::class_<device_block, gr::block, gr::basic_block, std::shared_ptr<device_block>>(
        m, "_DeviceBlock")
        .def("error", &device_block::error, "Why the block's latest run failed, or None.")
        .def("cuda_device", &device_block::cuda_device, "The GPU's number, or -1.")
        .def(
            "cuda_stream",
            [](const device_block& block) {
                return reinterpret_cast<uintptr_t>(block.cuda_stream());
            },
            "The block's cudaStream_t, or 0.");

    py::class_<python_block, device_block, std::shared_ptr<python_block>>(m,
                                                                          "_PythonBlock")
        .def(py::init(&make))
        .def_property_readonly("logger", &python_block::logger)
        .def("forward_messages", &python_block::forward_messages)
        .def("add_item_tag",
             [](python_block& block, unsigned port, const gr::tag_t& tag) {
                 block.add_item_tag(port, tag);
             })
        .def("get_tags_in_range",
             &python_block::tags_in,
             "which_input"_a,
             "abs_start"_a,
             "abs_end"_a,
             "key"_a = py::none());
});

} // namespace
