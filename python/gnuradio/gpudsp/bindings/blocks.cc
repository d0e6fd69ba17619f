#include "blocks.h"

PYBIND11_MODULE(gpudsp_python, m)
{
    py::module::import("gnuradio.gr"); // for the base classes
    bind_bench(m);
    bind_channelizer(m);
    bind_feed_rotation(m);
    bind_lag_correlator(m);
    bind_pwelch(m);
    bind_python_blocks(m);
    bind_resampler(m);
    bind_signal_source(m);
    bind_x_engine(m);
    bind_xcorr(m);
}
