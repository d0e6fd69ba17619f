"""From a simulated sky, through the tracker and a correlator, to pyuvdata."""

import re
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from graphs import assert_close, data, run, source, time_tag
from graphs.observing import ARRAY, CYGNUS_A, START_S, read_as_effex, record, steady_tags
from operations.samples import noise

pytest.importorskip("erfa")
h5py = pytest.importorskip("h5py")

CENTER_HZ = 1420e6
CHANNELS = 16
OFF_CENTRE = {"ra_deg": 299.95, "dec_deg": 40.80}
# Noise 20 dB down, and 2048 frames, leave 0.13 degrees RMS; this is 8 times that.
PHASE_DEG = 1


def connect_sky(graph, sky, count, correlator):
    for port in range(sky.ninputs):
        graph.connect((sky, port), blocks.head(8, count), (correlator, port))


def observe(path, target, tracked, samp_rate, **shared):
    shared = {**ARRAY, "start_time": START_S, **shared}
    band = {"samp_rate": samp_rate, "center_freq": CENTER_HZ}
    graph = gr.top_block()
    sky = gpudsp.sky_source(**shared, **target, **band, noise_power=0.01)
    correlator = gpudsp.xcorr(sky.ninputs, CHANNELS, 2048, **band)
    sink = gpudsp.visibility_sink(
        path, sky.ninputs, CHANNELS, **shared, **(tracked or {})
    )
    connect_sky(graph, sky, 4 * 2048 * CHANNELS, correlator)
    graph.connect(correlator, sink)
    if tracked:
        graph.msg_connect(
            gpudsp.tracker(**shared, **tracked), "delays", correlator, "cmd"
        )
    run(graph)
    return path


def correlate_into(sink, correlator, inputs):
    graph = gr.top_block()
    for port, chain in enumerate(inputs):
        graph.connect(*chain, (correlator, port))
    graph.connect(correlator, sink)
    run(graph)
    (path,) = sink.paths()
    return path


def effex_taps(channels):
    sinc = np.sinc((np.arange(4 * channels) - (4 * channels - 1) / 2) / channels)
    return np.hamming(4 * channels + 1)[:-1] * sinc / sinc.sum()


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
    assert not file.flags.any()
    # White noise of unit power leaves a filter with the sum of its squared taps.
    power = np.sum(effex_taps(CHANNELS) ** 2)
    assert abs(file.data[:, :, 1:]).mean() == pytest.approx(power, rel=0.02)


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


@pytest.mark.parametrize("vector_output", [False, True])
def test_a_channel_is_filed_with_its_own_rate_frequency_and_time(
    tmp_path, judge, vector_output
):
    # A Julian date resolves 10 samples of a channel. So the pulse spans hundreds of
    # integrations, and its centroid averages their rounding away.
    t, pulse_s = np.arange(60_000) / 1e6, 0.030_123
    x = np.exp(-(((t - pulse_s) / 0.01) ** 2) - 2j * np.pi * 250e3 * t)
    tags = [(0, "rx_rate", 1e6), (0, "rx_freq", 100e6), time_tag(0, START_S, 0.25)]
    options = {"vector_output": True} if vector_output else {"channel_map": [3]}
    inputs = [
        (source(x.astype(np.complex64), tags), gpudsp.channelizer(4, **options))
        for _ in range(2)
    ]
    correlator = gpudsp.x_engine(2, 4, 25) if vector_output else gpudsp.xcorr(2, 5, 5)
    sink = gpudsp.visibility_sink(tmp_path / "a.uvh5", 2, correlator.bins())
    file = judge.read(correlate_into(sink, correlator, inputs))

    width_hz = 250e3 if vector_output else 250e3 / 5
    lowest_hz = 99.5e6 if vector_output else 99.75e6 - 2 * width_hz
    assert file.widths_hz.tolist() == [width_hz] * correlator.bins()
    assert file.freqs_hz.tolist() == [
        lowest_hz + k * width_hz for k in range(correlator.bins())
    ]
    np.testing.assert_allclose(file.durations_s[1:], 25 / 250e3)
    power = abs(file.data[:, file.pairs.index([0, 1]), :, 0])
    assert file.freqs_hz[power.sum(0).argmax()] == 99.75e6
    stamped_s = np.average(file.times_s - START_S - 0.25, weights=power.sum(1))
    assert stamped_s == pytest.approx(pulse_s, abs=1 / 250e3)


def effex_spectra(x, channels, averages, samp_rate, delay_s):
    """[chunk, ascending bin]. Unlike effex, it keeps its history between chunks, and
    leaves out the three frames that fill it at first."""
    h = effex_taps(channels)
    bank = h[:, None] * np.exp(
        2j * np.pi * np.outer(range(len(h)), range(channels)) / channels
    )
    first, second = (
        np.transpose([np.convolve(row, taps) for taps in bank.T])[
            channels - 1 : len(row) : channels
        ]
        for row in x
    )
    freqs_hz = CENTER_HZ + np.fft.fftfreq(channels, 1 / samp_rate)
    cross = first * second.conj() * np.exp(-2j * np.pi * freqs_hz * delay_s)
    cross[:3] = np.nan
    return np.fft.fftshift(np.nanmean(cross.reshape(-1, averages, channels), 1), -1)


@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize("mode", ["spectrum", "continuum"])
# effex never shifts the stream, so it agrees only for a delay under half a sample.
@pytest.mark.parametrize("delay_s", [0, 0.3 / 2.4e6])
def test_the_csv_holds_what_effex_would_write(tmp_path, mode, shift, delay_s):
    x = noise(2 * 3 * 4096).reshape(2, -1)
    x[1] += 1j * np.roll(x[0], 1) + x[0]
    band = {"samp_rate": 2.4e6, "center_freq": CENTER_HZ}
    correlator = gpudsp.xcorr(
        2, 64, 64, delay_s=[0, delay_s], mode=mode, shift=shift, **band
    )
    sink = gpudsp.visibility_sink(tmp_path / "a.csv", 2, correlator.bins())
    path = correlate_into(sink, correlator, [[source(row)] for row in x])

    fields, rows = read_as_effex(path)
    wanted = effex_spectra(x, 64, 64, 2.4e6, delay_s)
    if mode == "continuum":
        wanted = wanted.mean(1, keepdims=True) / 2.4e6
    else:
        freqs_hz = np.loadtxt(path, delimiter=",", skiprows=1, max_rows=1)
        assert freqs_hz.tolist() == [CENTER_HZ + k * 2.4e6 / 64 for k in range(-32, 32)]
    assert rows.shape == wanted.shape
    assert_close(rows, wanted, 1e-5)
    assert fields["mode"] == mode.upper()
    numbers = [
        float(fields[k]) for k in ("bandwidth", "num_samp", "resolution", "frequency")
    ]
    assert numbers == [2.4e6, 4096, 64, CENTER_HZ]


def test_an_overflow_is_flagged_in_the_file_and_the_rest_is_sound(tmp_path, judge):
    x, start = noise(53_000), time_tag(0, START_S, 0.0)
    lost = np.delete(x, range(25_000, 28_000))
    inputs = [
        [source(x, [start])],
        [source(lost, [start, time_tag(25_000, START_S, 0.28)])],
    ]
    correlator = gpudsp.xcorr(2, 10, 1000, normalize=True, samp_rate=1e5, center_freq=1e8)
    sink = gpudsp.visibility_sink(tmp_path / "a.uvh5", 2, 10)
    file = judge.read(correlate_into(sink, correlator, inputs))

    spoiled = np.arange(6) == 2
    assert (file.flags == spoiled[:, None, None, None]).all()
    np.testing.assert_allclose(file.data[~spoiled], 1, atol=1e-5)
    filling_s = np.array([1, 0, 0, 1, 0, 0]) * 30 / 1e5  # at the start, and after the gap
    durations_s = np.array([0.1, 0.1, 0.05, 0.1, 0.1, 0.05]) - filling_s
    np.testing.assert_allclose(file.durations_s, durations_s)
    # The filter is 15 samples late, and a Julian date resolves 40 microseconds.
    middles_s = (
        np.array([0.05, 0.15, 0.225, 0.33, 0.43, 0.505]) + filling_s / 2 - 15 / 1e5
    )
    np.testing.assert_allclose(file.times_s - START_S, middles_s, atol=40e-6)


def test_the_manuals_first_example(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/observing.md").read_text()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gr.top_block, "run", run)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    with h5py.File("cygnus.uvh5") as file:
        visibilities, header = file["Data/visdata"][:], file["Header"]
        cross = visibilities[header["ant_1_array"][:] != header["ant_2_array"][:]]
        assert not file["Data/flags"][:].any()
    assert cross.shape == (5, 1024, 1)
    assert abs(np.angle(cross.sum(), deg=True)) < PHASE_DEG
    assert abs(cross.mean()) == pytest.approx(np.sum(effex_taps(1024) ** 2), rel=0.02)


def simulator(**changes):
    usual = {"samp_rate": 250e3, "center_freq": CENTER_HZ, "start_time": START_S}
    return gpudsp.sky_source(**{**ARRAY, **CYGNUS_A, **usual, **changes})


def test_the_simulator_has_the_powers_asked_for():
    x = simulator(source_power=2, noise_power=0.5, input_antennas=[1, 1]).samples(200_000)
    np.testing.assert_allclose(np.cov(x), [[2.5, 2], [2, 2.5]], atol=0.03)


def test_the_simulators_block_gives_the_samples_of_its_seed():
    graph, block = gr.top_block(), simulator(seed=5)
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
