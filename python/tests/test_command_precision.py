"""The command keeps the precision of doubles, and reads and writes halves."""

import struct
from pathlib import Path

import numpy as np
import pytest
from gnuradio.gpudsp.cli.formats import Format
from graphs import assert_close
from graphs.command import copied, metadata_of, save_sigmf, table, welch
from operations.samples import random_samples, stored_as
from operations.spec import TOLERANCE_IN_DOUBLE

RNG = np.random.default_rng
TINY = 1e-50 * random_samples(RNG(0), "cf64", (4096,))[1]  # which floats would make 0


def assert_same(got, wanted):
    assert_close(got, wanted, TOLERANCE_IN_DOUBLE)


def test_streams_of_big_endian_doubles_are_copied_exactly(command):
    save_sigmf("in", TINY.astype(">c16"), "cf64_be", num_channels=2)
    samples, metadata = copied(command, "in --pick 1", np.complex128)
    np.testing.assert_array_equal(samples, TINY[1::2])
    assert metadata["global"]["datatype"] == "cf64_le"


def test_so_is_a_wav_file_of_doubles(command):
    data = TINY.real.tobytes()
    chunks = struct.pack(
        "<4sIHHIIHH4sI", b"fmt ", 16, 3, 1, 8000, 64000, 8, 64, b"data", len(data)
    )
    heading = struct.pack("<4sI4s", b"RIFF", 4 + len(chunks + data), b"WAVE")
    Path("in.wav").write_bytes(heading + chunks + data)
    np.testing.assert_array_equal(copied(command, "in.wav", np.float64)[0], TINY.real)


def test_an_output_of_doubles_is_computed_in_double(command):
    raw, x = random_samples(RNG(0), "ci16", (4096,))
    raw.tofile("in_1M.ci16")
    x.tofile("in_1M.cf64")
    command("channelize --rate 1M in_1M.ci16 -n 4 --map 1,3 -o a_{channel}.cf64")
    command("channelize --rate 1M in_1M.cf64 -n 4 --map 1,3 -o b_{channel}")
    asked = np.fromfile("a_3.cf64", complex)
    assert_same(asked, np.fromfile("b_3.sigmf-data", complex))
    assert len(asked) == 1024
    assert (asked != asked.astype(np.complex64)).all()


def test_spectra_of_doubles(command):
    h5py = pytest.importorskip("h5py")
    save_sigmf("in", TINY.real.copy(), "rf64_le")
    command("psd in -n 64 -o p.h5 -o p.csv")
    _, wanted = welch(TINY.real, 1e6, 64)
    with h5py.File("p.h5") as file:
        assert_same(file["power"][0, 0], wanted)
    assert_close(10 ** (table("p.csv")["power_dbfs_per_hz"] / 10), wanted, 1e-12)


def test_visibilities_of_doubles_and_of_narrower_floats(command):
    h5py = pytest.importorskip("h5py")
    pytest.importorskip("erfa")
    raw, halves = random_samples(RNG(1), "cf16", TINY.shape)
    TINY.tofile("a_1M.cf64")
    raw.tofile("b_1M.cf16")
    halves.tofile("c_1M.cf64")
    files = []
    for other in ("b_1M.cf16", "c_1M.cf64"):
        command(f"correlate a_1M.cf64 {other} --rate 1M -R 16 -N 4096 -o {other[0]}.uvh5")
        with h5py.File(f"{other[0]}.uvh5") as file:
            files.append(file["Data/visdata"][:3, :, 0])
    assert files[0].dtype == complex
    assert 1e-103 < files[0][0].real.mean() < 1e-97
    for mixed, alike in zip(*files, strict=True):
        assert_same(mixed, alike)


@pytest.mark.parametrize("kind", ["cf16", "cbf16"])
def test_halves_go_out_and_come_back(command, kind):
    x = random_samples(RNG(0), "cf32", (3000,))[1].astype(np.complex64)
    x.tofile("in_1M.cf32")
    command(f"resample in_1M.cf32 --rate 1M --ratio 1 -o out.{kind}")
    assert Path(f"out.{kind}").read_bytes() == stored_as(x, kind)[0].tobytes()
    back, metadata = copied(command, f"out.{kind} --rate 1M")
    assert metadata["global"]["datatype"] == "cf32_le"
    assert_close(back, x, 2.0 ** (-11 if kind == "cf16" else -8))


def test_halves_that_clip_are_counted_and_recorded(command):
    np.array([1, 7e4, 2, -1e9], np.float32).tofile("in_1k.f32")
    done = command("resample in_1k.f32 --ratio 1 -o out.f16")
    assert "2 samples of 4 clipped" in done.stderr
    assert metadata_of("out.f16")["annotations"][0]["comment"] == "2 samples of 4 clipped"
    assert copied(command, "out.f16 --rate 1k", np.float32)[0].tolist() == [
        1,
        65504,
        2,
        -65504,
    ]
    command.fails(
        "resample in_1k.f32 --ratio 1 --out-format f16 -o out",
        "SigMF has no type for f16",
    )


@pytest.mark.parametrize("kind", ["cf32", "cf16", "cbf16", "ci16", "cu8"])
def test_doubles_are_rounded_once(kind):
    x = random_samples(RNG(0), "cf64", (9999,))[1] / 2
    wanted, clips = stored_as(x, kind)
    data, clipped = Format.named(kind).encode(x, 1)
    assert (data.tobytes(), clipped) == (wanted.tobytes(), clips.any(-1).sum())


@pytest.mark.parametrize("kind", ["f32", "f16", "bf16_be"])
def test_what_is_finite_stays_so(kind):
    stored = Format.named(kind)
    data, clipped = stored.encode(np.array([1e300, -1e300, np.inf, np.nan]), 1)
    parts = stored.decode(data, stored.for_blocks)
    if stored.is_bfloat:
        parts = (parts.view("u2").astype("u4") << 16).view("f4")
    else:
        parts = parts.view(stored.part)
    assert clipped == 2
    assert np.isfinite(parts).tolist() == [True, True, False, False]
    assert parts[0] == -parts[1] >= 65504
