#include "blocks.h"

#include <gnuradio/gpudsp/lag_correlator.h>

namespace {

using config = lag_correlator_config;

const char* const help =
    R"(Each input's correlation with input 0, from -max_lag to max_lag.

An output item is complex, [ninputs - 1][2 * max_lag + 1], with the numbers of
scipy.signal.correlate. A late input peaks at a positive lag. Each item's peaks go out
on the "peak" port.

Args:
    ninputs: 2 to 64.
    length: samples of each input that give one item.
    max_lag: in samples, under length.
    band_hz: the two ends of the frequencies that count. None is all.
    whiten: keeps only each frequency's phase (GCC-PHAT), so a perfect match reads 1.
)";

const binding bound([](py::module& m) {
    block_class<lag_correlator, config>(m, "lag_correlator", help)
        .arguments(std::tuple{ required("ninputs", &config::ninputs),
                               required("length", &config::length),
                               required("max_lag", &config::max_lag) },
                   std::tuple{ defaulted("band_hz", &config::band_hz),
                               defaulted("whiten", &config::whiten) })
        .setter("band_hz",
                &lag_correlator::set_band_hz,
                "The two ends in Hz, or None for all.")
        .setter("whiten",
                &lag_correlator::set_whiten,
                "Whether only each frequency's phase is kept.");
});

} // namespace
