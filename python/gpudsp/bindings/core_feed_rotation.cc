#include "core.h"

namespace {

struct feed_rotation {
    std::shared_ptr<gpudsp_feed_rotation> object;

    feed_rotation(const queue_handle& q, const std::string& feed_type)
    {
        gpudsp_feed_rotation_config config = GPUDSP_FEED_ROTATION_CONFIG_INIT;
        config.feed_type = core::feed_type(feed_type);
        const py::gil_scoped_release others_may_run;
        object = core::make(
            q.queue, gpudsp_feed_rotation_create, gpudsp_feed_rotation_destroy, &config);
    }

    void matrices(uintptr_t angles, size_t n, bool in_double, uintptr_t out) const
    {
        core::check(
            in_double
                ? gpudsp_feed_rotation_matrices_f64(object.get(),
                                                    static_cast<double*>(pointer(angles)),
                                                    n,
                                                    pointer(out))
                : gpudsp_feed_rotation_matrices_f32(object.get(),
                                                    static_cast<float*>(pointer(angles)),
                                                    n,
                                                    pointer(out)));
    }
};

} // namespace

void bind_core_feed_rotation(py::module& m)
{
    py::class_<feed_rotation>(m, "FeedRotation")
        .def(py::init<const queue_handle&, const std::string&>())
        .def("matrices", &feed_rotation::matrices, without_gil());
}
