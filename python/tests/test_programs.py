"""gpudsp info and gpudsp bench."""

import contextlib
import csv
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio import gpudsp, gr
from gnuradio.gpudsp import cli
from gnuradio.gpudsp.bench import feeds, flowgraph, random_shapes, reference, sweep, table
from gpudsp import _core
from graphs.command import LAUNCHER
from operations.samples import noise


def python(*words):
    return subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, timeout=150
    )


def bench(folder, operation, device, *filters):
    flags = [f"--filter={text}" for text in filters]
    done = python(
        LAUNCHER,
        "bench",
        operation,
        "--device",
        device,
        "--csv",
        folder / "a.csv",
        *flags,
    )
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader((folder / "a.csv").read_text().splitlines()))


def test_info():
    printed = python(LAUNCHER, "info").stdout
    assert f"gr-gpudsp: {gpudsp.__version__}\nGNU Radio: {gr.version()}" in printed
    why = _core.why_no_gpu()
    assert (f"No GPU: {why}" if why else f"cuda:0: {_core.Queue('cuda').card}") in printed


def test_bench_on_the_cpu(tmp_path):
    (row,) = bench(
        tmp_path,
        "channelize",
        "cpu",
        "channels=20",
        "taps_per_channel=8",
        "decimation=20",
    )
    assert (row["card"], row["channels"]) == ("CPU", "20")
    assert 0 < float(row["error"]) < 2e-6
    assert float(row["x_stock"]) == pytest.approx(
        float(row["MS_per_s"]) / float(row["stock_MS_per_s"]), rel=0.05
    )


@pytest.mark.gpu
def test_bench_on_a_gpu(tmp_path):
    rows = bench(
        tmp_path,
        "channelize",
        "cuda",
        "channels=64",
        "taps_per_channel=8",
        "input_len=1048576",
    )
    assert {(r["dtype"], r["decimation"]) for r in rows} == {
        (t, d) for t in ("complex64", "float32") for d in ("64", "32")
    }
    for row in rows:
        assert 0 < float(row["error"]) < 2e-6
        assert float(row["x_floor"]) == pytest.approx(
            float(row["us"]) / float(row["floor_us"]), rel=0.05
        )


@pytest.mark.parametrize("group", ["channelize", "resample", "welch", "fx", "short"])
def test_the_sweeps_checks_pass_a_right_result_and_fail_a_wrong_one(group):
    x = noise(2**18)
    calls = list(random_shapes.calls(group, 1, len(x)))
    for call in calls if group == "short" else calls[::5]:
        result = call.run(x)
        assert call.error(np, x, result) < reference.TOLERANCE, call.name
        assert call.error(np, x[::-1], result) > 1e-3, call.name


def test_a_seed_gives_the_same_shapes_again():
    def names(seed):
        return [call.name for call in random_shapes.calls("welch", seed, 2**26)]

    assert names(1) == names(1) != names(2)


@pytest.mark.parametrize("seed", [650, 2270])
def test_the_sweeps_largest_correlators_are_within_the_limits(seed):
    shapes = [call.name.split()[::3] for call in random_shapes.calls("fx", seed, 2**26)]
    inputs, channels = max((int(n), int(m)) for n, m in shapes)
    assert (inputs, channels // 1000) == (64, 16)
    request = _core.Request("xcorr", ninputs=inputs, numchans=channels, averages=1)
    assert request.format().out.width == 2080 * channels


@pytest.fixture
def sweep_on_fake(monkeypatch):
    """Runs its NumPy group on short arrays, with NumPy in CuPy's place."""
    samples = noise(2**14)
    there = SimpleNamespace(view=lambda _: samples.view(Gettable))

    class Gettable(np.ndarray):
        def get(self):
            return np.asarray(self)

    arrays = SimpleNamespace(**vars(np))
    draws = SimpleNamespace(standard_normal=lambda *_, dtype: there)
    arrays.random = SimpleNamespace(default_rng=lambda _: draws)
    arrays.get_default_memory_pool = lambda: SimpleNamespace(free_all_blocks=lambda: None)
    peer = SimpleNamespace(
        arrays=arrays, functions=None, context=contextlib.nullcontext(), wait=lambda: None
    )
    peaks = SimpleNamespace(upload_bytes_per_us=1e3)
    queue = SimpleNamespace(
        device="fake", card="Fake", limits=True, measure_peaks=lambda: peaks
    )
    monkeypatch.setattr(sweep.functions, "peer_on", lambda _: peer)
    monkeypatch.setattr(sweep, "SPAN_US", 0)
    return lambda: sweep.run(queue, ["group=numpy"], None, False, seed=7)


def test_the_sweep_gives_numpy_arrays_to_the_device_that_it_names(
    sweep_on_fake, monkeypatch, capsys
):
    monkeypatch.setenv("GPUDSP_DEVICE", "cpu")
    before = _core.traffic()[0]
    sweep_on_fake()
    shapes, calls = 5, 6
    assert _core.traffic()[0] - before >= shapes * calls * 8 * 2**14
    assert capsys.readouterr().out.splitlines()[-1].startswith("numpy: ")


def test_a_wrong_result_names_the_flags_that_repeat_it(sweep_on_fake, monkeypatch):
    monkeypatch.setattr(reference, "relative_error", lambda *_: 1.0)
    with pytest.raises(RuntimeError, match="wrong .* --seed 7 --filter group=numpy"):
        sweep_on_fake()


def test_a_filters_unknown_value_is_named(capsys):
    shapes = [sweep.Shape("welch"), sweep.Shape("fx")]
    assert table.select(shapes, ["group=welch,fxx"]) == shapes[:1]
    assert "no shape has group=fxx; use group=welch,fx" in capsys.readouterr().err
    with pytest.raises(ValueError, match="the filter is 'group'; use COLUMN=VALUES"):
        table.select(shapes, ["group"])


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (KeyboardInterrupt, 130, "gpudsp: interrupted\n"),
        (MemoryError, 1, "gpudsp: there is not enough memory\n"),
    ],
)
def test_a_benchmark_that_is_cut_short_says_why(monkeypatch, capsys, error, status, line):
    def run(*_):
        raise error

    monkeypatch.setattr(sweep, "run", run)
    monkeypatch.setattr(sys, "argv", ["gpudsp", "bench", "sweep", "--device", "cpu"])
    assert (cli.main(), capsys.readouterr().err) == (status, line)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sweep --seed -1", "--seed is -1; use a whole number from 0 up"),
        ("sweep --device cpu", "bench sweep needs a GPU, and the device is cpu"),
        ("welch --seed 1", "--seed is for sweep only"),
    ],
)
def test_bench_sweep_refuses(words, message):
    done = python(LAUNCHER, "bench", *words.split())
    assert done.returncode != 0
    assert message in done.stderr


@pytest.mark.gpu
def test_bench_sweep_on_a_gpu(tmp_path):
    pytest.importorskip("cupy")
    rows = bench(tmp_path, "sweep", "cuda", "group=short")
    assert len(rows) == 5
    assert all(0 < float(row["error"]) < 2e-6 for row in rows)


def test_bench_synthesize_on_the_cpu(tmp_path):
    (row,) = bench(tmp_path, "synthesize", "cpu", "channels=8", "taps_per_channel=8")
    assert (row["card"], row["stock_block"]) == ("CPU", "pfb_synthesizer_ccf")
    assert 0 < float(row["error"]) < 2e-6


@pytest.mark.gpu
def test_bench_synthesize_on_a_gpu(tmp_path):
    (row,) = bench(tmp_path, "synthesize", "cuda", "channels=64", "input_len=1048576")
    assert 0 < float(row["error"]) < 2e-6
    assert float(row["x_floor"]) == pytest.approx(
        float(row["us"]) / float(row["floor_us"]), rel=0.05
    )


def test_bench_demodulate_on_the_cpu(tmp_path):
    (row,) = bench(tmp_path, "demodulate", "cpu", "mode=fm")
    assert row["stock_block"] == "quadrature_demod_cf"
    assert 0 < float(row["error"]) < 2e-6


@pytest.mark.gpu
def test_bench_demodulate_on_a_gpu(tmp_path):
    rows = bench(tmp_path, "demodulate", "cuda", "mode=am", "streams=1000")
    assert [row["layout"] for row in rows] == ["sequential", "interleaved"]
    assert all(0 < float(row["error"]) < 2e-5 for row in rows)


def test_bench_resample_on_the_cpu(tmp_path):
    (row,) = bench(tmp_path, "resample", "cpu", "up=1", "down=4", "kind=fff")
    assert 0 < float(row["error"]) < 2e-6
    assert float(row["stock_MS_per_s"]) > 0


def test_bench_arbitrary_on_the_cpu(tmp_path):
    (row,) = bench(tmp_path, "arbitrary", "cpu", "rate=3.3")
    assert 0 < float(row["error"]) < 2e-6
    assert float(row["stock_MS_per_s"]) > 0


@pytest.mark.gpu
def test_bench_arbitrary_on_a_gpu(tmp_path):
    rows = bench(tmp_path, "arbitrary", "cuda", "rate=0.1", "dtype=complex64")
    assert [row["plan"][:9] for row in rows] == ["two-stage"] * 3 + ["polyphase"]
    assert all(0 < float(row["error"]) < 2e-6 for row in rows)


@pytest.mark.gpu
def test_bench_resample_on_a_gpu(tmp_path):
    rows = bench(tmp_path, "resample", "cuda", "up=4", "down=5", "batch=42,64")
    assert [row["layout"] for row in rows] == ["sequential", "interleaved"] * 2
    for row in rows:
        assert 0 < float(row["error"]) < 2e-6
        parts = 2 if row["dtype"] == "complex64" else 1
        flops = 2 * parts * int(row["batch"]) * int(row["input_len"]) * 101 / 5
        assert float(row["gflops"]) == pytest.approx(flops / float(row["us"]) / 1e3, 0.01)


@pytest.mark.gpu
def test_bench_welch_on_a_gpu(tmp_path):
    (row,) = bench(tmp_path, "welch", "cuda", "input_len=164750")
    assert 0 < float(row["error"]) < 2e-6
    assert float(row["scratch_MB"]) > 0


@pytest.mark.gpu
def test_bench_xcorr_on_a_gpu(tmp_path):
    rows = bench(tmp_path, "xcorr", "cuda", "samples_per_input=262144,4194304")
    assert [row["case"] for row in rows] == ["fx", "xengine", "lag", "lag"]
    assert all(0 < float(row["error"]) < 2e-6 for row in rows)


@pytest.mark.parametrize(
    ("source", "graph", "samp_rate"),
    [
        ("dma", "xcorr", 12_000_000_000),
        ("file_source", "chain", 2_400_000),
        ("signal_source", "chain", 30_000_000_000),
        ("live", "resample", 1_000_000),
    ],
)
def test_bench_flowgraph(tmp_path, real_device, source, graph, samp_rate):
    filters = [f"source={source}", f"graph={graph}", f"samp_rate={samp_rate}"]
    (row,) = bench(tmp_path, "flowgraph", real_device, *filters)
    assert 0 < float(row["error"]) < 2e-6
    assert bool(row["p99_ms"]) == (source == "live")
    if source == "live":
        assert 0 < float(row["median_ms"]) <= float(row["p99_ms"])


def test_bench_flowgraph_hears_every_station(tmp_path, real_device):
    filters = ["source=file_source", "graph=nfm1000"]
    (row,) = bench(tmp_path, "flowgraph", real_device, *filters)
    assert 0 < float(row["error"]) < 1e-2


def test_bench_functions(tmp_path, real_device):
    pytest.importorskip("scipy" if real_device == "cpu" else "cupy")
    (row,) = bench(tmp_path, "functions", real_device, "case=no overlap")
    assert row["function"] == "welch"
    assert float(row["speed_up"]) > 0
    assert float(row["error"]) < 1e-4


def test_bench_tune(tmp_path, real_device):
    (row,) = bench(tmp_path, "tune", real_device, "tuners=1")
    assert 0 < float(row["error"]) < 2e-6


def test_bench_flowgraph_notices_a_slip_of_one_sample(tmp_path, monkeypatch):
    right = feeds.Feed.samples
    monkeypatch.setattr(feeds.Feed, "samples", lambda f, a, b: right(f, a + 1, b + 1))
    shape = flowgraph.Shape("dma", "resample", "ci8", 1_000_000)
    assert flowgraph.Run(shape, "cpu", tmp_path).error > 0.01


def test_bench_latency(tmp_path, real_device):
    filters = ["operation=xcorr", "samp_rate=250000", "input_type=cu8"]
    (row,) = bench(tmp_path, "latency", real_device, *filters)
    assert [f"{key}={value}" for key, value in row.items()][1:4] == filters
    assert 0 < float(row["median_ms"]) <= float(row["worst_ms"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["--filter", "size=3"],
            "the filter is 'size=3'; use COLUMN=VALUES with one of channels",
        ),
        (["--filter", "channels=7"], "no shape has channels=7; use channels=2,"),
        (["--device", "cuda:63"], "no usable GPU"),
        (
            ["--device", "cpu", "--csv", "/no/such/folder/a.csv"],
            "No such file or directory",
        ),
    ],
)
def test_a_failure_is_one_line(flags, message):
    done = python(LAUNCHER, "bench", "channelize", *flags)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert message in line
