"""What the visibility sink writes, as pyuvdata and effex read it."""

import errno
import gc
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from gnuradio import gpudsp, gr
from graphs import TIMEOUT_S, post, run
from graphs.observing import (
    ARRAY,
    CYGNUS_A,
    START_S,
    item_source,
    item_tags,
    read_as_effex,
    record,
    steady_tags,
)

pytest.importorskip("erfa")
pytest.importorskip("h5py")

FREQS_HZ = 100e6 + np.fft.fftfreq(4, 1 / 1e6)
JULIAN_DATE_S = 4e-5  # what a double resolves


def noise(count, ninputs=2, bins=4):
    first, second = np.triu_indices(ninputs)
    x = np.random.default_rng(0).normal(size=(count, ninputs, bins, 2)) @ [1, 1j]
    return (x[:, first] * x[:, second].conj()).astype(np.complex64)


def cross(file):
    """The correlator's V[0, 1], in FFT order."""
    return np.fft.ifftshift(file.data[:, 1, :, 0].conj(), axes=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.uvh5"


def test_three_arguments_give_true_frequencies_times_and_flags(path, judge):
    items = noise(3)
    items[0, 1, 3] = np.nan
    tags = [
        *item_tags(0, FREQS_HZ, start_s=START_S + 0.25),
        *item_tags(1, FREQS_HZ, start_s=START_S + 2.25, flagged=True),
        *item_tags(2, FREQS_HZ, start_s=START_S + 9, duration_s=0.5, averages=125_000),
    ]
    assert record(gpudsp.visibility_sink(path, 2, 4), items, tags) == [str(path)]
    assert list(path.parent.iterdir()) == [path]
    file = judge.read(path)
    assert file.freqs_hz.tolist() == [99.5e6, 99.75e6, 100e6, 100.25e6]
    assert file.widths_hz.tolist() == [250e3] * 4
    assert file.durations_s.tolist() == [2, 2, 0.5]
    assert file.times_s - START_S == pytest.approx([1.25, 3.25, 9.25], abs=JULIAN_DATE_S)
    assert (file.pairs, file.products) == ([[0, 0], [0, 1], [1, 1]], ["xx"])
    np.testing.assert_array_equal(cross(file), items[:, 1])
    assert file.flags.sum(axis=(1, 2, 3)).tolist() == [1, 12, 0]
    assert file.flags[0, 1, 1, 0]
    assert (file.nsamples == 1).all()
    assert file.centre == "unprojected"
    assert "placeholders: site, antenna positions." in file.history


@pytest.mark.parametrize(
    ("antennas", "feeds", "products"),
    [
        ([0, 0], None, ["xx", "yy", "xy", "yx"]),
        ([2, 0, 0, 2], "yxyx", ["xx", "yy", "xy", "yx"]),
        ([1, 0, 1, 0], "LRRL", ["rr", "ll", "rl", "lr"]),
        ([1, 1, 0], ["y", "x", "y"], ["xx", "yy", "xy", "yx"]),
        ([2, 1, 0], "lll", ["ll"]),
    ],
)
def test_each_product_has_its_place_and_conjugation(
    path, judge, antennas, feeds, products
):
    x = np.random.default_rng(1).normal(size=(len(antennas), 3, 2)) @ [1, 1j]
    item = [x[i] * x[j].conj() for i in range(len(x)) for j in range(i, len(x))]
    sink = gpudsp.visibility_sink(
        path, len(x), 3, **ARRAY, input_antennas=antennas, input_feeds=feeds
    )
    file = judge.read(*record(sink, [item], item_tags(0, [3e8, 1e8, 2e8])))
    assert file.products == products
    names = zip(antennas, "".join(feeds or "xy").lower(), strict=True)
    voltages = dict(zip(names, x[:, [1, 2, 0]], strict=True))
    for row, (a, b) in enumerate(file.pairs):
        for column, (p, q) in enumerate(products):
            exists = (a, p) in voltages and (b, q) in voltages
            wanted = voltages[a, p].conj() * voltages[b, q] if exists else 0
            np.testing.assert_allclose(file.data[0, row, :, column], wanted, rtol=1e-6)
            assert (file.flags[0, row, :, column] != exists).all()
            assert (file.nsamples[0, row, :, column] == exists).all()


@pytest.mark.parametrize("clock_s", [None, 12.5])
@pytest.mark.parametrize("start_time", [None, "2024-03-01T12:00"])
def test_with_no_utc_clock_times_count_from_the_start(
    path, judge, monkeypatch, clock_s, start_time
):
    sink = gpudsp.visibility_sink(path, 2, 4, start_time=start_time)
    tags = steady_tags(2, FREQS_HZ, clock_s)
    tags += item_tags(2, FREQS_HZ, start_s=clock_s and clock_s + 10)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: START_S + 100.0)
        record(sink, noise(3), tags)
    since_s = judge.read(path).times_s - START_S - (0 if start_time else 100)
    assert since_s == pytest.approx([1, 3, 11 if clock_s else 5], abs=JULIAN_DATE_S)


def test_integrations_shorter_than_a_julian_date_resolves_are_all_kept(path, judge):
    tags = steady_tags(30, FREQS_HZ, duration_s=1e-5)
    record(gpudsp.visibility_sink(path, 2, 4), noise(30), tags, at_a_time=7)
    np.testing.assert_array_equal(cross(judge.read(path)), noise(30)[:, 1])


def test_with_no_rate_the_data_are_kept_and_the_labels_are_owned_up_to(path, judge, log):
    sink = gpudsp.visibility_sink(path, 2, 4, start_time=START_S)
    record(sink, noise(3), [(n, "averages", 10) for n in range(3)])
    file = judge.read(path)
    np.testing.assert_array_equal(file.data[:, 1, :, 0].conj(), noise(3)[:, 1])
    assert "frequencies, times." in file.history
    assert "give the correlator samp_rate" in str(log)


@pytest.mark.parametrize(
    ("freqs_hz", "start_s", "why"),
    [
        (FREQS_HZ + 1e6, START_S + 4, "band changed"),
        (FREQS_HZ, START_S, "clock went back"),
    ],
)
def test_what_a_file_cannot_hold_starts_another(path, judge, log, freqs_hz, start_s, why):
    tags = steady_tags(2, FREQS_HZ) + steady_tags(3, freqs_hz, start_s, first=2)
    paths = record(gpudsp.visibility_sink(path, 2, 4), noise(5), tags)
    assert paths == [str(path), str(path.with_name("a-1.uvh5"))]
    before, after = map(judge.read, paths)
    np.testing.assert_array_equal(cross(before), noise(5)[:2, 1])
    np.testing.assert_array_equal(cross(after), noise(5)[2:, 1])
    np.testing.assert_array_equal(after.freqs_hz, np.sort(freqs_hz))
    assert why in str(log)


def test_a_new_source_starts_another_file(path, judge, log):
    class Turning(gpudsp.visibility_sink):
        def work(self, inputs, outputs):
            if self.nitems_read(0) == 1:
                post(self, {"ra_deg": 400})
                post(self, {"body": "sun"})
            return super().work(inputs, outputs)

    sink = Turning(path, 3, 4, **ARRAY, **CYGNUS_A)
    paths = record(sink, noise(4, 3), steady_tags(4, FREQS_HZ), at_a_time=1)
    before, after = map(judge.read, paths)
    assert (before.centre, after.centre) == ("sidereal", "ephem")
    assert after.flags.all(axis=(1, 2, 3)).tolist() == [True, False]
    assert "ra_deg is 400" in str(log)


def test_no_file_is_replaced_by_a_first_run_or_a_second(path, judge, log):
    path.write_text("mine")
    graph, sink = gr.top_block(), gpudsp.visibility_sink(path, 2, 4)
    items = item_source(noise(2), steady_tags(2, FREQS_HZ))
    graph.connect(items, sink)
    for _ in range(2):
        items.rewind()
        run(graph)
    assert path.read_text() == "mine"
    assert sink.paths() == [str(path.with_name(f"a-{n}.uvh5")) for n in (1, 2)]
    assert [len(judge.read(written).data) for written in sink.paths()] == [2, 2]
    assert f"writing {sink.paths()[0]}" in str(log)


def test_a_sink_needs_no_name(path):
    graph = gr.top_block()
    items = item_source(noise(1), item_tags(0, FREQS_HZ))
    graph.connect(items, gpudsp.visibility_sink(path, 2, 4))
    gc.collect()
    run(graph)
    assert path.exists()


def test_a_full_disk_is_used_to_the_end_and_leaves_a_whole_file(
    path, judge, log, monkeypatch
):
    room, allocate = 2_000_000, os.posix_fallocate

    def on_a_small_disk(file, offset, length):
        if sum(p.stat().st_size for p in path.parent.iterdir()) + length > room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        allocate(file, offset, length)

    monkeypatch.setattr(os, "posix_fallocate", on_a_small_disk)
    items, freqs_hz = noise(100, bins=1024), 1e8 + np.fft.fftfreq(1024, 1e-6)
    sink = gpudsp.visibility_sink(path, 2, 1024)
    record(sink, items, steady_tags(100, freqs_hz), at_a_time=1)
    assert 0.95 * room < path.stat().st_size <= room
    assert list(path.parent.iterdir()) == [path]
    kept = cross(judge.read(path))
    np.testing.assert_array_equal(kept, items[: len(kept), 1])
    assert "without its spare copy" in str(log)
    assert "the recording ends: No space left" in sink.error()


def test_a_disk_with_no_hard_links_still_gets_the_file(path, judge, log, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))

    monkeypatch.setattr(os, "link", refuse)
    record(gpudsp.visibility_sink(path, 2, 4), noise(5), steady_tags(5, FREQS_HZ), 1)
    np.testing.assert_array_equal(cross(judge.read(path)), noise(5)[:, 1])
    assert "a kill during a write may now damage it" in str(log)


def test_a_folder_that_has_gone_ends_the_flowgraph(path):
    sink = gpudsp.visibility_sink(path, 2, 4)
    path.parent.rmdir()
    assert record(sink, noise(2), steady_tags(2, FREQS_HZ)) == []
    assert f"cannot write {path}" in sink.error()


def test_a_spectrum_in_csv_reads_as_that_of_effex(tmp_path):
    sink = gpudsp.visibility_sink(tmp_path / "a.csv", 2, 4)
    tags = [*steady_tags(3, FREQS_HZ), (1, "flagged", True)]
    (path,) = record(sink, noise(3), tags, at_a_time=2)
    fields, rows = read_as_effex(path)
    assert float(fields.pop("run_time")) == 6
    assert list(fields.items()) == [
        ("bandwidth", "1000000.0"),
        ("frequency", "100000000.0"),
        ("num_samp", "2000000"),
        ("resolution", "4"),
        ("gain", "nan"),
        ("mode", "SPECTRUM"),
    ]
    freqs_hz = np.loadtxt(path, delimiter=",", skiprows=1, max_rows=1)
    np.testing.assert_array_equal(freqs_hz, np.sort(FREQS_HZ))
    assert np.isnan(rows[1]).all()
    (comment,) = [line for line in Path(path).read_text().splitlines() if line[0] == "#"]
    rows[1] = np.loadtxt([comment.removeprefix("# flagged:")], complex, delimiter=",")
    np.testing.assert_array_equal(rows, np.fft.fftshift(noise(3)[:, 1], axes=1))


def test_a_continuum_in_csv_is_the_mean_of_the_channels_over_the_rate(tmp_path):
    sink = gpudsp.visibility_sink(tmp_path / "a.csv", 2, 1)
    tags = steady_tags(3, [100e6], width_hz=1e6)
    fields, rows = read_as_effex(*record(sink, noise(3).sum(axis=2), tags))
    assert (fields["mode"], fields["resolution"]) == ("CONTINUUM", "4")
    np.testing.assert_allclose(rows[:, 0], noise(3)[:, 1].mean(axis=1) / 1e6, rtol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"path": "a.ms"}, "path is 'a.ms'; use a name that ends in .uvh5 or .csv"),
        ({"path": "no/such/a.uvh5"}, "use a folder that exists"),
        ({"path": "a.csv", "ninputs": 3}, "ninputs is 3; a .csv holds 2"),
        ({"ninputs": 0}, "ninputs is 0"),
        ({"bins": 1.5}, "bins is 1.5"),
        ({"latitude_deg": 5}, "longitude_deg is None"),
        (ARRAY, "antennas_enu_m has 3 entries and ninputs is 2"),
        ({"input_antennas": [0]}, "input_antennas has 1 entries"),
        ({"antennas_enu_m": [(1, 2, 3)] * 2}, "antennas 0 and 1 in one place"),
        ({"ninputs": 3, "input_antennas": [0, 0, 0]}, "give an antenna 1 or 2 inputs"),
        ({"input_feeds": "xr"}, "input_feeds is 'xr'; use 2 letters"),
        ({"input_antennas": [0, 0], "input_feeds": "xx"}, "none twice on one antenna"),
        (CYGNUS_A, "a source is given without the site"),
        ({"start_time": "soon"}, "start_time is 'soon'"),
        ({"telescope_name": ""}, "telescope_name is ''"),
    ],
)
def test_a_bad_argument_is_named(path, changes, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.visibility_sink(**{"path": path, "ninputs": 2, "bins": 4, **changes})


WITHOUT_PACKAGES = """
import sys
sys.modules["erfa"] = sys.modules["h5py"] = None
from gnuradio import gpudsp

gpudsp.visibility_sink("a.csv", 2, 4)
for make in (
    lambda: gpudsp.visibility_sink("a.uvh5", 2, 4),
    lambda: gpudsp.tracker(0, 0, [(0, 0, 0)], body="sun"),
):
    try:
        make()
    except ImportError as error:
        print(str(error).split()[-1])
"""


def test_the_module_imports_without_h5py_and_erfa(tmp_path):
    said = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_PACKAGES], cwd=tmp_path, timeout=TIMEOUT_S
    )
    assert said.split() == [b"python3-h5py", b"python3-erfa"]
