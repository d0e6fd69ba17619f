"""Every block in double, and with halves and integers in and out."""

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp.bench import reference
from gpudsp import _core, stream
from graphs import assert_close, post, run, running, tags_of, until
from graphs.typed import clipped_runs, sinks_after, source_of, values_in, wired
from operations.delays import delayed_noise
from operations.samples import random_samples, stored_as, values_of
from operations.spec import TOLERANCE_IN_DOUBLE, every
from scipy import signal

BLOCKS = every("BLOCKS")
MEASURING = {"pwelch", "xcorr", "x_engine", "lag_correlator"}
NARROWING = [make for make in BLOCKS if make.name not in MEASURING]
REAL_RESULTS = {"pwelch", "demodulator"}
TAPS = np.random.default_rng(5).standard_normal(29) / 5  # which no float holds
N = 1280


def inputs_for(block, input_type, n=N):
    """Raw, and the values that they stand for."""
    shape = block.input_signature().max_streams(), n
    return random_samples(np.random.default_rng(0), input_type, shape)


def result_type(make, part):
    return "c" * (make.name not in REAL_RESULTS) + part


def results(make, device, raw, input_type, part, **options):
    block = make(device=device, input_type=input_type, **options)
    return values_in(sinks_after(block, raw), result_type(make, part))


def assert_same(got, wanted):
    assert_close(got, wanted, TOLERANCE_IN_DOUBLE)


@pytest.mark.parametrize("make", BLOCKS, ids=str)
def test_doubles_give_doubles_that_agree_with_floats(device, make):
    """The specs judge the floats. The tests below judge the digits that those lack."""
    raw, x = inputs_for(make(device="cpu"), "cf32")
    floats = results(make, device, raw, "cf32", "f32")
    doubles = results(make, device, x, "cf64", "f64")
    assert_close(floats, doubles, 2e-5)
    assert (doubles != doubles.astype(np.complex64)).mean() > 0.5
    asked = results(
        make, device, raw, "cf32", "f64", output_type=result_type(make, "f64")
    )
    assert_same(asked, doubles)
    rounded = results(
        make, device, x, "cf64", "f32", output_type=result_type(make, "f32")
    )
    assert_close(rounded, doubles, 2**-24)


def from_class(kind, x, *sizes, **keywords):
    made = getattr(stream, kind)(*sizes, **keywords, device="cpu")
    return np.concatenate([made(x), made.flush()]).ravel()


def fx(x):
    spectra = [reference.channelize(row, TAPS[:8], 8, 8) for row in x]
    pairs = [(0, 0), (0, 1), (1, 1)]
    products = np.stack([spectra[i] * spectra[j].conj() for i, j in pairs], 1)
    return products.reshape(-1, 10, 3, 8).mean(1)


def tuned(x):
    low = x[0] * np.exp(-2j * np.pi * ((np.arange(N) + len(TAPS) // 2) % 8) / 8)
    return signal.upfirdn(TAPS, low, 1, 4)[: N // 4]


# The arguments, with taps or a window of doubles, and the float64 answer.
WITH_TAPS = {
    "channelizer": (
        {"numchans": 4, "taps": TAPS, "channel_map": [3, 1]},
        lambda x: reference.channelize(x[0], TAPS, 4, 4)[:, [3, 1]].T,
    ),
    "synthesizer": (
        {"numchans": 3, "taps": TAPS, "channel_map": [2, 0, 1]},
        lambda x: reference.synthesize(x[[1, 2, 0]].T, TAPS, 3),
    ),
    "resampler": (
        {
            "interpolation": 3,
            "decimation": 2,
            "taps": TAPS * (1 + 1j / 3),
            "align": "causal",
            "tap_type": "complex",
        },
        lambda x: signal.upfirdn(TAPS * (1 + 1j / 3), x[0], 3, 2)[: N * 3 // 2],
    ),
    "arb_resampler": (
        {"rate": 0.7, "taps": TAPS, "flt_size": 4},
        lambda x: from_class("ArbResampler", x[0], 0.7, TAPS, 4),
    ),
    "tuner": (
        {"freqs_hz": [1], "samp_rate": 8, "out_rate_hz": 2, "taps": TAPS},
        tuned,
    ),
    "pwelch": (
        {"nperseg": 16, "averages": 80, "noverlap": 0, "window": TAPS[:16]},
        lambda x: signal.welch(x[0], 1, TAPS[:16], 16, 0, None, False, False)[1],
    ),
    "xcorr": ({"ninputs": 2, "numchans": 8, "averages": 10, "taps": TAPS[:8]}, fx),
}


def check_with_taps(name, block):
    raw, x = inputs_for(block, "cf64")
    got = values_in(sinks_after(block, raw), "f64" if name == "pwelch" else "cf64")
    assert_same(got.ravel(), WITH_TAPS[name][1](x).ravel())


def in_double(name, device, **changes):
    arguments = WITH_TAPS[name][0] | changes
    return getattr(gpudsp, name)(**arguments, device=device, input_type="cf64")


@pytest.mark.parametrize("name", WITH_TAPS)
def test_taps_keep_every_digit(device, name):
    check_with_taps(name, in_double(name, device))


@pytest.mark.parametrize("by_message", [False, True])
@pytest.mark.parametrize("name", sorted(WITH_TAPS.keys() - {"tuner", "xcorr"}))
def test_so_do_those_that_are_set(name, by_message):
    key = "window" if name == "pwelch" else "taps"
    taps = WITH_TAPS[name][0][key]
    block = in_double(name, "cpu", **{key: np.ones(len(taps))})
    if by_message:  # which the block takes before its first sample
        vector = pmt.init_c64vector if np.iscomplexobj(taps) else pmt.init_f64vector
        post(block, pmt.cons(pmt.intern(key), vector(len(taps), taps.tolist())))
    else:
        getattr(block, f"set_{key}")(taps)
    check_with_taps(name, block)
    if key == "taps":
        np.testing.assert_array_equal(
            np.transpose(block.taps()).ravel()[: len(taps)], taps
        )


def test_a_named_window_keeps_them_too():
    block = gpudsp.pwelch(16, 80, noverlap=0, window=np.ones(16), input_type="f64")
    post(block, {"window": "blackman"})
    raw, x = inputs_for(block, "f64")
    wanted = signal.welch(x, 1, "blackman", 16, 0, None, False)[1]
    assert_same(values_in(sinks_after(block, raw), "f64"), wanted)


@pytest.mark.parametrize("name", WITH_TAPS)
def test_in_float_they_are_rounded_first(name):
    arguments, key = WITH_TAPS[name][0], "window" if name == "pwelch" else "taps"
    taps = arguments[key]

    def output(given):
        block = getattr(gpudsp, name)(**arguments | {key: given}, device="cpu")
        sinks = sinks_after(block, inputs_for(block, "cf32", 640)[0])
        assert sinks[0].data()
        return [sink.data() for sink in sinks]

    # The last bits may also depend on where the scheduler cuts, which seldom varies.
    rounded = taps.astype("c8" if np.iscomplexobj(taps) else "f4")
    assert any(output(taps) == output(rounded) for _ in range(30))


@pytest.mark.parametrize("input_type", ["cf16", "cbf16"])
@pytest.mark.parametrize("make", BLOCKS, ids=str)
def test_halves_in(device, make, input_type):
    raw, x = inputs_for(make(device="cpu"), input_type)
    wanted = results(make, "cpu", x.astype(np.complex64), "cf32", "f32")
    assert_close(results(make, device, raw, input_type, "f32"), wanted, 2e-5)


@pytest.mark.parametrize("vector_input", [False, True])
@pytest.mark.parametrize("input_type", ["f64", "cf64", "bf16", "cf16", "ci8"])
def test_the_synthesizer_merges_any_type_in_double(device, input_type, vector_input):
    block = gpudsp.synthesizer(
        3,
        TAPS,
        channel_map=[2, 2],
        vector_input=vector_input,
        device=device,
        input_type=input_type,
        output_type="cf64",
    )
    raw, x = random_samples(np.random.default_rng(0), input_type, (2, 300))
    sinks = sinks_after(block, [raw.swapaxes(0, 1)] if vector_input else raw)
    wanted = reference.synthesize(np.outer(x.sum(0), [0, 0, 1]), TAPS, 3)
    assert_same(values_in(sinks, "cf64")[0], wanted)


def check_narrowed(block, sinks, wide, kind):
    """Two programs may round the floats differently, and so differ by a step."""
    got = values_in(sinks, kind)
    slack = 1e-5 * abs(wide).max() * (1 + 1j * (kind[0] == "c"))
    (low, clips_low), (high, clips_high) = (
        stored_as(wide + side * slack, kind) for side in (-1, 1)
    )
    for take in (np.real, np.imag):
        assert (take(values_of(low, kind)) <= take(got)).all()
        assert (take(got) <= take(values_of(high, kind))).all()
    surely, maybe = (clips_low & clips_high).any(-1), (clips_low | clips_high).any(-1)
    assert surely.sum() <= block.clipped_count() <= maybe.sum()
    return surely


def check_tags(sink, clips):
    """Each item that clipped lies in a tagged run, which starts with a flag."""
    is_covered = np.zeros(sink.nitems_read(0), bool)
    for first, items, _ in clipped_runs(sink):
        is_covered[first : first + items] = True
        assert (first, True) in tags_of(sink, "flagged")
    assert is_covered[clips.reshape(len(is_covered), -1).any(1)].all()


@pytest.mark.parametrize("part", ["f16", "bf16", "i16", "i8"])
@pytest.mark.parametrize("make", NARROWING, ids=str)
def test_halves_and_integers_out(device, make, part):
    raw = 3 * inputs_for(make(device="cpu"), "cf32")[0]
    kind, wide = result_type(make, part), results(make, device, raw, "cf32", "f32")
    block = make(device=device, output_type=kind)
    sinks = sinks_after(block, raw)
    clips = check_narrowed(block, sinks, wide, kind)
    assert clips.any() == (part[0] == "i")
    for sink, row in zip(sinks, clips, strict=True):
        check_tags(sink, row)


def two_tones(n=4000):
    """In channels 1 and 2 of 4. Only the second is beyond full scale."""
    return np.exp(2j * np.pi * np.outer(range(n), [1 / 4, 2 / 4])) @ [0.3, 2]


BANKS = {
    "channelizer": lambda picks, **o: gpudsp.channelizer(4, channel_map=picks, **o),
    "tuner": lambda picks, **o: gpudsp.tuner(picks, 4, 0.5, **o),
}


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize(("input_type", "kind"), [("cf32", "cu8"), ("cf64", "ci16")])
@pytest.mark.parametrize("name", BANKS)
def test_only_the_port_that_clips_is_tagged(device, name, input_type, kind, mirrored):
    """It is counted once, though it goes to the host and to the device."""
    _core.force_mirrored_rings(mirrored)
    options = {"device": device, "input_type": input_type}
    raw = [stored_as(two_tones(), input_type)[0]]
    wide = values_in(sinks_after(BANKS[name]([1, 2], **options), raw), input_type)
    block = BANKS[name]([1, 2], output_type=kind, **options)
    graph, sinks = wired(block, raw)
    reader = gpudsp.resampler(1, 1, [1], device=device, input_type=kind)
    after = blocks.vector_sink_c()
    graph.connect((block, 1), reader, after)
    run(graph)
    clips = check_narrowed(block, sinks, wide, kind)
    assert not tags_of(sinks[0], "clipped") + tags_of(sinks[0], "flagged")
    assert sum(run[2] for run in clipped_runs(sinks[1])) == block.clipped_count() > 400
    check_tags(sinks[1], clips[1])
    assert clipped_runs(after) == clipped_runs(sinks[1])


@pytest.mark.parametrize("vector_output", [False, True])
def test_a_channel_that_does_not_go_out_cannot_clip(device, vector_output, log):
    block = BANKS["channelizer"](
        [1], vector_output=vector_output, device=device, output_type="ci8"
    )
    sinks = sinks_after(block, [two_tones().astype(np.complex64)])
    assert abs(values_in(sinks, "ci8")[0, 100:]) == pytest.approx(0.3, abs=0.01)
    assert block.clipped_count() == 0
    assert "clipped" not in str(log)


@pytest.mark.parametrize("kind", ["cf64", "cf16", "cu8"])
def test_a_silent_channel_is_zeros_in_any_type(device, kind):
    block = gpudsp.channelizer(
        4, channel_freqs_hz=[1], samp_rate=4, device=device, output_type=kind
    )
    block.set_channel_freqs_hz([9])
    got = values_in(sinks_after(block, [two_tones().astype(np.complex64)]), kind)
    assert abs(got).max() <= (kind == "cu8") / 128


def test_tags_are_on_the_calls_that_clipped_and_the_log_is_short(device, log):
    x = np.zeros(20_000, np.float32)
    x[500::1000] = 2
    block = gpudsp.resampler(
        1, 1, [1], device=device, input_type="f32", output_type="i16"
    )
    block.set_max_noutput_items(50)
    (sink,) = sinks_after(block, [x])
    runs = clipped_runs(sink)
    assert len(runs) == block.clipped_count() == 20
    for (first, items, count), at in zip(runs, np.flatnonzero(x), strict=True):
        assert (first <= at < first + items <= first + 50, count) == (True, 1)
    assert str(log).count("have clipped") <= 2
    assert "20 output samples have clipped" in str(log)


def test_a_tag_covers_outputs_that_had_to_wait_for_room(device):
    taps = np.arange(200) // 150 * 2
    block = gpudsp.resampler(
        200, 1, taps, align="causal", device=device, input_type="f32", output_type="i8"
    )
    block.set_max_noutput_items(30)
    (sink,) = sinks_after(block, [np.array([0, 1, 0], np.float32)])
    assert block.clipped_count() == 50
    check_tags(sink, np.outer([0, 1, 0], taps).ravel() > 1)


@pytest.mark.parametrize("name", ["resampler", "arb_resampler"])
def test_the_count_goes_on_through_new_taps_and_runs(device, name):
    sizes = (1, 1, [1]) if name == "resampler" else (1, [1], 1)
    block = getattr(gpudsp, name)(
        *sizes, device=device, input_type="f32", output_type="i8"
    )
    counts = []
    for gain in (4, 1, 8):
        block.set_taps([gain])
        sinks_after(block, [np.full(100, 0.5, np.float32)])
        counts.append(block.clipped_count())
    assert counts == [100, 100, 200]


def test_the_count_can_be_read_while_running(device):
    block = gpudsp.signal_source(1e6, [0], 2, device=device, output_type="ci8")
    graph = gr.top_block()
    graph.connect(block, blocks.null_sink(2))
    with running(graph):
        until(lambda: block.clipped_count() > 0)


@pytest.mark.parametrize("make", BLOCKS, ids=str)
def test_a_type_that_does_not_suit_is_refused(make):
    with pytest.raises(ValueError, match="output_type is 'float'; use auto, cf32"):
        make(output_type="float")
    wrong = "ci16" if make.name in REAL_RESULTS else "i16"
    with pytest.raises(ValueError, match=f"output_type is {wrong}, but the results are"):
        make(output_type=wrong)
    if make.name in MEASURING:
        with pytest.raises(ValueError, match="cannot hold a power's range"):
            make(output_type=result_type(make, "f16"))


def test_the_signal_source_in_double(device):
    def made(kind, *sound):
        block = gpudsp.signal_source(
            2**20, *sound, n_samples=5000, device=device, output_type=kind
        )
        return values_in(sinks_after(block), kind)[0]

    turns = np.outer(range(5000), [12345, -400001]) % 2**20 / 2**20
    wanted = np.exp(2j * np.pi * turns) @ [1e-50 / 3, 1e-50]
    assert_same(made("cf64", [12345, -400001], [1e-50 / 3, 1e-50]), wanted)
    assert_close(made("cf64", None, 1, 0.1), made("cf32", None, 1, 0.1))
    with pytest.raises(
        ValueError, match="output_type is f64, but the results are complex"
    ):
        made("f64")


@pytest.mark.parametrize("kind", ["cf16", "cbf16", "ci16", "cu8"])
def test_the_signal_source_narrows(device, kind):
    wide, block = (
        gpudsp.signal_source(
            1e6, [1234], 0.5, 0.2, n_samples=9000, device=device, output_type=k
        )
        for k in ("cf32", kind)
    )
    sinks = sinks_after(block)
    clips = check_narrowed(block, sinks, values_in(sinks_after(wide), "cf32"), kind)
    assert clips.any() == ("f" not in kind)
    check_tags(sinks[0], clips[0])


def test_a_calibration_in_double_holds_and_releases_integrations(device):
    """They are far too small for floats. A slip then flags what follows it."""
    n, slip = 2**16, 3 * 2**14
    x = 1e-30 * delayed_noise(n + 9, [0, 5]).astype(complex)
    x = np.array([x[0, :n], np.delete(x[1], range(slip, slip + 9))])
    block = gpudsp.xcorr(
        2,
        16,
        256,
        calibrate=True,
        calibration_samples=4096,
        max_lag=99,
        device=device,
        input_type="cf64",
    )
    (sink,) = sinks_after(block, x)
    first, cross, second = values_in([sink], "cf64").reshape(-1, 3, 16).sum(2).T
    is_flagged = np.isin(range(len(first)), [at for at, _ in tags_of(sink, "flagged")])
    coherence = abs(cross) / np.sqrt(abs(first)) / np.sqrt(abs(second))
    assert is_flagged.any()
    assert (~is_flagged).sum() >= 8
    assert coherence[~is_flagged].min() > 0.9
    assert 1e-63 < abs(first[~is_flagged]).min() < 1e-57


@pytest.mark.parametrize("is_stopped", [False, True])
def test_the_visibility_sink_keeps_doubles(device, tmp_path, is_stopped):
    """After stop(), it fetches the open integration from the correlator."""
    h5py = pytest.importorskip("h5py")
    pytest.importorskip("erfa")
    block = gpudsp.x_engine(2, 1, 10**6, device=device, input_type="cf64")
    sink = gpudsp.visibility_sink(tmp_path / "v.uvh5", 2, 1, input_type="cf64")
    x, graph = np.array([1e-30 / 3, 1e-30j / 7]), gr.top_block()
    for port, value in enumerate(x):
        source = source_of(np.full(100, value), 16)
        source.set_repeat(is_stopped)
        graph.connect(source, blocks.throttle(16, 1e5), (block, port))
    graph.connect(block, sink)
    if is_stopped:
        with running(graph):
            until(lambda: min(block.nitems_read(0), block.nitems_read(1)) > 0)
    else:
        run(graph)
    with h5py.File(tmp_path / "v.uvh5") as file:
        got = file["Data/visdata"][:].ravel()
    assert_same(got, (x.conj()[:, None] * x)[np.triu_indices(2)])
    with pytest.raises(ValueError, match="input_type is 'f64'; use cf32 or cf64"):
        gpudsp.visibility_sink(tmp_path / "w.uvh5", 2, 1, input_type="f64")


def check_own_block(base, given, kind, seen, width=1):
    class copy(base):
        def work(self, input_items, output_items):
            x, y = input_items[0], output_items[0]
            self.seen = str(x.dtype), tuple(x.shape[1:])
            y[:] = x
            return len(y)

    block = copy("copy", [given], [given])
    raw, x = random_samples(np.random.default_rng(0), kind, (1, 300 * width))
    np.testing.assert_array_equal(values_in(sinks_after(block, raw), kind), x)
    assert block.seen == seen


@pytest.mark.parametrize(
    ("given", "kind", "seen", "width"),
    [
        (np.complex128, "cf64", ("complex128", ()), 1),
        (np.float16, "f16", ("float16", ()), 1),
        ("cf16", "cf16", ("float16", (2,)), 1),
        (("cbf16", 3), "cbf16", ("uint16", (3, 2)), 3),
    ],
)
def test_an_own_block_takes_doubles_and_halves(given, kind, seen, width):
    check_own_block(gpudsp.cupy_block, given, kind, seen, width)


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_a_torch_block_has_its_own_types():
    torch = pytest.importorskip("torch")
    for given, kind, seen in [
        (torch.float64, "f64", ("torch.float64", ())),
        (torch.complex32, "cf16", ("torch.complex32", ())),
        (torch.bfloat16, "bf16", ("torch.bfloat16", ())),
        ("cbf16", "cbf16", ("torch.bfloat16", (2,))),
    ]:
        check_own_block(gpudsp.torch_block, given, kind, seen)
