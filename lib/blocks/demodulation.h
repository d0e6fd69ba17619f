#pragma once

#include "runtime/core.h"

namespace gr::gpudsp {

inline gpudsp_demodulation mode_named(const std::string& name)
{
    return core::named<gpudsp_demodulation>(
        "demodulator: mode", name, { "fm", "nfm", "wfm", "am", "usb", "lsb", "cw" });
}

} // namespace gr::gpudsp
