"""From a simulated sky, through the tracker and a correlator, to pyuvdata."""

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp._simulator import DriftingSource, DriftingSourceBlock
from graphs import data, run
from observing import ARRAY, CYGNUS_A, START_S, first_track, record, steady_tags

pytest.importorskip("erfa")
pytest.importorskip("h5py")

CENTER_HZ = 1420e6
CHANNELS = 16
OFF_CENTRE = {"ra_deg": 299.95, "dec_deg": 40.80}
# Noise 20 dB down, and 2048 frames, leave 0.13 degrees RMS; this is 8 times that.
PHASE_DEG = 1


def correlate_into(sink, x, samp_rate, averages, tracker=None):
    """An FX correlator that obeys the tracker. x is [input, sample]."""
    if tracker:
        track = first_track(tracker, "delays")
        delays_s = track.at(np.arange(x.shape[1]) / samp_rate).T
        x = x * np.exp(2j * np.pi * CENTER_HZ * delays_s)
        # The envelope's delay hardly moves in a test, so it is undone once for all.
        slope = np.fft.fftfreq(x.shape[1], 1 / samp_rate) * delays_s.mean(1)[:, None]
        x = np.fft.ifft(np.fft.fft(x) * np.exp(2j * np.pi * slope))
    spectra = np.fft.fft(x.reshape(len(x), -1, averages, CHANNELS))
    first, second = np.triu_indices(len(x))
    items = (spectra[first] * spectra[second].conj()).mean(axis=2).transpose(1, 0, 2)
    tags = steady_tags(
        len(items),
        CENTER_HZ + np.fft.fftfreq(CHANNELS, 1 / samp_rate),
        duration_s=averages * CHANNELS / samp_rate,
        width_hz=samp_rate / CHANNELS,
        averages=averages,
    )
    record(sink, items, tags)


def observe(path, source, tracked, samp_rate, **shared):
    shared = {**ARRAY, "start_time": START_S, **shared}
    sky = DriftingSource(
        **shared, **source, samp_rate=samp_rate, center_freq=CENTER_HZ, noise_power=0.01
    )
    sink = gpudsp.visibility_sink(
        path, sky.ninputs, CHANNELS, **shared, **(tracked or {})
    )
    tracker = tracked and gpudsp.tracker(**shared, **tracked)
    correlate_into(sink, sky.samples(4 * 2048 * CHANNELS), samp_rate, 2048, tracker)
    return path


def worst_phases_deg(file):
    """Of each pair of antennas. The Nyquist channel holds both edges of the band."""
    crosses = [a != b for a, b in file.pairs]
    return abs(np.angle(file.data[:, crosses, 1:], deg=True)).max(axis=(0, 2, 3))


# At the low rate the fringes turn many times; at the high one delays are whole samples.
@pytest.mark.parametrize("samp_rate", [500, 20e6])
@pytest.mark.parametrize("source", [CYGNUS_A, {"body": "sun"}])
def test_a_tracked_source_has_zero_phase(tmp_path, judge, source, samp_rate):
    path = observe(
        tmp_path / "a.uvh5", source, source, samp_rate, input_antennas=[1, 0, 2, 0, 1, 2]
    )
    file = judge.read(path)
    assert file.centre == ("ephem" if "body" in source else "sidereal")
    assert file.data.shape == (4, 6, CHANNELS, 4)
    assert worst_phases_deg(file).max() < PHASE_DEG
    assert abs(file.data).mean() == pytest.approx(CHANNELS, rel=0.02)


@pytest.mark.parametrize(
    ("tracked", "samp_rate"), [(CYGNUS_A, 2e3), (CYGNUS_A, 2e6), (None, 25e3)]
)
def test_an_off_centre_source_has_zero_phase_once_pyuvdata_rephases_to_it(
    tmp_path, judge, tracked, samp_rate
):
    # Untracked, the band is narrow: what leaks between channels keeps its own phase.
    path = observe(
        tmp_path / "a.uvh5",
        OFF_CENTRE,
        tracked,
        samp_rate,
        input_antennas=[2, 0, 1],
        dut1_s=-0.0034,
    )
    assert worst_phases_deg(judge.read(path)).min() > 10
    rephased = judge.read(path, rephase_deg=list(OFF_CENTRE.values()))
    assert worst_phases_deg(rephased).max() < PHASE_DEG


@pytest.mark.parametrize("source", [CYGNUS_A, {"body": "sun"}, {}])
@pytest.mark.parametrize("knows_ut1", [True, False])
def test_the_geometry_is_pyuvdatas_own(tmp_path, judge, source, knows_ut1):
    start_s = 1_560_000_000  # June 2019, when UT1 was 0.17 s behind
    _, dut1_s = judge.ask("sky", 0, 0, 0, None, [start_s])
    sink = gpudsp.visibility_sink(
        tmp_path / "a.uvh5", 3, 1, **ARRAY, **source, dut1_s=dut1_s if knows_ut1 else None
    )
    tags = steady_tags(24, [CENTER_HZ], start_s, 3600.0)
    file = judge.read(*record(sink, np.ones((24, 6, 1)), tags, at_a_time=5))
    np.testing.assert_allclose(file.enu_m, ARRAY["antennas_enu_m"], atol=1e-6)
    # Over 180 m, polar motion is 0.4 mm and that much UT1 is 2.3 mm.
    assert abs(file.uvw_m - file.own_uvw_m).max() < (1e-3 if knows_ut1 else 3e-3)
    assert abs(file.apparent_errors_rad).max() < 5e-6


def simulator(**changes):
    usual = {"samp_rate": 250e3, "center_freq": CENTER_HZ, "start_time": START_S}
    return DriftingSource(**{**ARRAY, **CYGNUS_A, **usual, **changes})


def test_the_simulator_has_the_powers_asked_for():
    x = simulator(source_power=2, noise_power=0.5, input_antennas=[1, 1]).samples(200_000)
    np.testing.assert_allclose(np.cov(x), [[2.5, 2], [2, 2.5]], atol=0.03)


def test_the_simulators_block_gives_the_samples_of_its_seed():
    graph, block = gr.top_block(), DriftingSourceBlock(simulator(seed=5))
    sinks = [blocks.vector_sink_c() for _ in range(3)]
    for port, sink in enumerate(sinks):
        graph.connect((block, port), blocks.head(8, 40_000), sink)
    run(graph)
    got = np.array([data(sink) for sink in sinks])
    np.testing.assert_array_equal(got, simulator(seed=5).samples(40_000))
    assert (
        abs(np.vdot(got, simulator(seed=6).samples(40_000)))
        < 0.02 * np.vdot(got, got).real
    )
