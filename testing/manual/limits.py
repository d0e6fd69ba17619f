"""Tries each size of docs/limits.md at its limit, just past it and far past it.

As a program, it writes what each try came to in a JSON file. A try has its own process,
with almost no memory to spare, so a refusal that comes after an allocation never comes.
"""

import json
import os
import re
import resource
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from gnuradio import gpudsp
from gnuradio.gpudsp import cli, signal
from gnuradio.gpudsp.cli import flags
from gnuradio.gpudsp.cli.job import Job
from gpudsp import _c, _core

PAGE = Path(__file__).parents[2] / "docs/limits.md"
SPARE_BYTES = 16 << 20
CPU = _core.Queue("cpu")
X = np.ones(8, np.complex64)
SKY = {"latitude_deg": 50, "longitude_deg": 7, "body": "sun"}
UINT32 = 2**32 - 1


def documented():
    """{"Of: Size": limit}"""
    limits, owner = {}, ""
    row = r"(?m)^\|([^|]*)\| ([^|]+) \| (\d+)(?:\^(\d+))? \|$"
    for of, size, base, power in re.findall(row, PAGE.read_text()):
        owner = of.strip() or owner
        limits[f"{owner}: {size}".replace("`", "").replace("\u00d7", "x")] = int(
            base
        ) ** int(power or 1)
    return limits


class Probe(NamedTuple):
    name: str  # that the refusal must start a word with
    attempt: Callable
    far: int = 2**40
    other_factor: int = 1  # of a product


def many(*shape, kind=np.float32):
    """An array that takes no memory until it is copied."""
    return np.broadcast_to(np.zeros((), kind), shape)


_ZEROS = np.zeros(2**27 + 1, np.float32)  # for C, and never written


def zeros(n):
    return _ZEROS[:n]


def c(name, *values, **fields):
    """The values are for the config's first fields."""
    first = zip(list(_c.fields(f"{name}_config"))[1:], values, strict=False)
    return _core.Stream(CPU, _core.Request(name, **dict(first), **fields))


def tuners(n, **fields):
    return c("tuner", freqs_hz=np.zeros(n), samp_rate=1, out_rate_hz=1, **fields)


def echo(n):
    """What a dlti of that order has."""
    return SimpleNamespace(dt=True, num=[1], den=[1, *[0] * (n - 1), 0.5])


def long_call(name, *values, **fields):
    """With no room for the output, so that a count that passes is not worked through."""

    def attempt(n):
        try:
            c(name, *values, **fields).process(X.ctypes.data, n, 0, 0)
        except ValueError as error:
            if "out_capacity" not in str(error):
                raise

    return attempt


def command(line):
    """Makes the flowgraph, for a short recording, and does not run it."""
    job, *others = line.split()
    given = ["in.cf32"] * (2 if job == "correlate" else 1) + ["--rate", "1"]
    options = cli.parser().parse_args([job, *given, *others])
    try:
        getattr(cli, job).build(Job(options))
    except ValueError as error:
        raise ValueError(flags.reworded(str(error))) from None


def in_a_row(n):
    return many(n, 3) if n > 10**4 else np.arange(3.0 * n).reshape(n, 3)


def sink(ninputs, bins, **options):
    return gpudsp.visibility_sink("out.uvh5", ninputs, bins, **options)


PROBES = {
    "Channelizer: numchans": [
        Probe("numchans", lambda n: gpudsp.channelizer(n)),
        Probe("numchans", lambda n: signal.channelize_poly(X, None, n)),
        Probe("numchans", lambda n: c("channelizer", n), UINT32),
        Probe("--channels", lambda n: command(f"channelize -n {n}"), 2**30),
        Probe("--channels", lambda n: command(f"channelize -n {n} --format f32"), 2**30),
        Probe("--spacing", lambda n: command(f"channelize --spacing {1 / n}")),
    ],
    "Channelizer: Taps": [
        Probe("taps", lambda n: gpudsp.channelizer(8, many(n))),
        Probe("taps", lambda n: gpudsp.channelizer(8).set_taps(many(n))),
        Probe("taps", lambda n: signal.channelize_poly(X, many(n), 8)),
        Probe("taps", lambda n: c("channelizer", 8, taps=zeros(n))),
    ],
    "Channelizer: atten, in dB": [
        Probe("atten", lambda n: gpudsp.channelizer(8, atten=n)),
        Probe("atten", lambda n: c("channelizer", 8, atten=n)),
        Probe("--atten", lambda n: command(f"channelize -n 8 --atten {n}")),
    ],
    "Channelizer: Outputs: the length of channel_map or channel_freqs_hz": [
        Probe(
            "channel_map", lambda n: gpudsp.channelizer(8, channel_map=many(n, kind="i"))
        ),
        Probe(
            "channel_freqs_hz",
            lambda n: gpudsp.channelizer(8, channel_freqs_hz=many(n), samp_rate=1),
        ),
    ],
    "Channelizer: Streams": [
        Probe("streams", lambda n: signal.channelize_poly(many(n, 8), [1], 8)),
        Probe("batch", lambda n: c("channelizer", 8, batch=n)),
    ],
    "Channelizer: Streams x taps, in whole frames": [
        Probe(
            "streams",
            lambda n: signal.channelize_poly(many(n, 2**15), None, 2**15),
            2**20,
            2**20,
        ),
        Probe(
            "streams",
            lambda n: signal.channelize_poly(many(n, 2**12), many(2**12 + 1), 2**12),
            2**20,
            2**13,
        ),
        Probe("batch", lambda n: c("channelizer", 2**20, batch=n), 2**20, 2**25),
    ],
    "Synthesizer: numchans": [
        Probe("numchans", lambda n: gpudsp.synthesizer(n)),
        Probe("numchans", lambda n: signal.synthesize_poly(many(1, n), None)),
        Probe("numchans", lambda n: c("synthesizer", n), UINT32),
    ],
    "Synthesizer: Taps": [
        Probe("taps", lambda n: gpudsp.synthesizer(8, many(n))),
        Probe("taps", lambda n: gpudsp.synthesizer(8).set_taps(many(n))),
        Probe("taps", lambda n: signal.synthesize_poly(X[None], many(n))),
        Probe("taps", lambda n: c("synthesizer", 8, taps=zeros(n))),
    ],
    "Synthesizer: atten, in dB": [
        Probe("atten", lambda n: gpudsp.synthesizer(8, None, 2, n)),
        Probe("atten", lambda n: c("synthesizer", 8, atten=n)),
    ],
    "Synthesizer: Inputs: the length of channel_map or channel_freqs_hz": [
        Probe(
            "channel_map", lambda n: gpudsp.synthesizer(8, channel_map=many(n, kind="i"))
        ),
        Probe(
            "channel_freqs_hz",
            lambda n: gpudsp.synthesizer(8, channel_freqs_hz=many(n), samp_rate=1),
        ),
    ],
    "Synthesizer: Streams": [
        Probe("streams", lambda n: signal.synthesize_poly(many(n, 1, 8), [1])),
        Probe("batch", lambda n: c("synthesizer", 8, batch=n)),
    ],
    "Synthesizer: numchans x taps / interpolation, in whole frames": [
        Probe("taps", lambda n: gpudsp.synthesizer(2**16, zeros(n), 2**16), 2**17, 2**16),
        Probe(
            "taps",
            lambda n: signal.synthesize_poly(many(1, 2**16), zeros(n), 1),
            2**17,
            2**16,
        ),
        Probe("taps", lambda n: c("synthesizer", 2**16, 1, zeros(n)), 2**27, 2**16),
    ],
    "Synthesizer: Streams x that": [
        Probe(
            "batch",
            lambda n: signal.synthesize_poly(many(n, 1, 2**12), zeros(2**8), 1),
            2**20,
            2**20,
        ),
        Probe(
            "batch",
            lambda n: c("synthesizer", 2**12, 1, zeros(2**8), batch=n),
            2**20,
            2**20,
        ),
    ],
    "Tuner: Tuners": [
        Probe("freqs_hz", lambda n: gpudsp.tuner(many(n), 1, 1)),
        Probe("freqs_hz", lambda n: signal.tune(X, many(n), 1, 1)),
        Probe("freqs_hz", lambda n: tuners(n), 2**18),
    ],
    "Tuner: Taps": [
        Probe("taps", lambda n: gpudsp.tuner([0], 1, 1, taps=many(n))),
        Probe("taps", lambda n: signal.tune(X, [0], 1, 1, taps=many(n))),
        Probe("taps", lambda n: tuners(1, taps=zeros(n))),
    ],
    "Tuner: Streams x tuners x taps": [
        Probe(
            "tuners",
            lambda n: gpudsp.tuner(many(n), 1, 1, taps=many(2**16)),
            2**16,
            2**16,
        ),
    ],
    "Tuner: samp_rate / out_rate_hz, with taps": [
        Probe("out_rate_hz", lambda n: gpudsp.tuner([0], n, 1, taps=[1])),
    ],
    "Tuner: atten, in dB": [Probe("atten", lambda n: gpudsp.tuner([0], 1, 1, atten=n))],
    "Tuner: Offsets in the Doppler table": [
        Probe("doppler", lambda n: gpudsp.tuner([0], 1, 1, doppler=many(n, 2))),
        Probe(
            "doppler",
            lambda n: signal.tune(X, [0], 1, 1, doppler=many(2, n + 1)),
            2**30,
            2,
        ),
    ],
    "Tuner: Streams": [
        Probe("streams", lambda n: signal.tune(many(n, 8), [0], 1, 1)),
        Probe("batch", lambda n: tuners(1, batch=n)),
    ],
    "Tuner: Streams x tuners": [
        Probe("streams", lambda n: signal.tune(many(n, 8), many(256), 1, 1), 2**20, 256),
        Probe("batch", lambda n: tuners(256, batch=n), 2**20, 256),
    ],
    "Resampler: Interpolation and decimation, in lowest terms": [
        Probe("interpolation", lambda n: gpudsp.resampler(n, 1, [1])),
        Probe("decimation", lambda n: gpudsp.resampler(1, n, [1])),
        Probe("up", lambda n: signal.upfirdn([1], X, up=n)),
        Probe("down", lambda n: signal.resample_poly(X, 1, n, window=[1])),
        Probe("interpolation", lambda n: c("resampler", n, 1, zeros(1)), UINT32),
        Probe("decimation", lambda n: c("resampler", 1, n, zeros(1)), UINT32),
    ],
    "Resampler: Taps, given or designed": [
        Probe("taps", lambda n: gpudsp.resampler(1, 1, many(n))),
        Probe("taps", lambda n: gpudsp.resampler(1, 1).set_taps(many(n))),
        Probe("h", lambda n: signal.upfirdn(many(n), X)),
        Probe("window", lambda n: signal.resample_poly(X, 1, 2, window=many(n))),
        Probe("taps", lambda n: signal.resample_poly(X, 1, n), 2**24, 20),
        Probe("taps", lambda n: c("resampler", 1, 1, zeros(n))),
        # At this bandwidth, the design has a hundred taps for each step of the ratio.
        Probe(
            "taps",
            lambda n: gpudsp.resampler(1, n, None, 0.5 - (7 / 0.1102 + 8.7) / 2200),
            2**24,
            100,
        ),
    ],
    "Resampler: Streams": [
        Probe("streams", lambda n: signal.upfirdn([1], many(n, 8))),
        Probe("batch", lambda n: c("resampler", 1, 1, zeros(1), batch=n)),
    ],
    "Resampler: Streams of the block": [
        Probe("vlen", lambda n: gpudsp.resampler(1, 2, vlen=n)),
    ],
    "Resampler: Streams x taps / interpolation, but for arrays": [
        Probe(
            "vlen", lambda n: gpudsp.resampler(2, 1, many(2**13), vlen=n), 2**20, 2**12
        ),
        Probe(
            "batch", lambda n: c("resampler", 1, 1, zeros(2**24), batch=n), 2**30, 2**24
        ),
        Probe("vlen", lambda n: gpudsp.resampler(1, 500_000, vlen=n), 2**20, 16_414_000),
    ],
    "Recursive filter: Decimation": [
        Probe("q", lambda n: signal.decimate(X, n, zero_phase=False)),
        Probe("decimation", lambda n: c("iir", sos=np.ones(6), decimation=n), UINT32),
    ],
    "Recursive filter: Order": [
        Probe("n", lambda n: signal.decimate(X, 2, n, zero_phase=False)),
        Probe("order", lambda n: signal.decimate(X, 2, None, echo(n), -1, False), 1000),
        Probe("n_sos", lambda n: c("iir", sos=np.ones((-(-n // 2), 6))), 1000),
    ],
    "Recursive filter: Streams": [
        Probe("streams", lambda n: signal.decimate(many(n, 80), 2)),
    ],
    "Recursive filter: Streams x order, but for arrays": [
        Probe("batch", lambda n: c("iir", sos=np.ones((4, 6)), batch=n), 2**30, 8),
    ],
    "Arbitrary resampler: rate, and 1 / rate": [
        Probe("rate", lambda n: gpudsp.arb_resampler(n)),
        Probe("rate", lambda n: gpudsp.arb_resampler(1 / n)),
        Probe("rate", lambda n: gpudsp.arb_resampler(1).set_rate(n)),
        Probe("rate", lambda n: signal.resample_arbitrary(X, n)),
        Probe("rate", lambda n: signal.resample_arbitrary(X, 1 / n)),
        Probe("rate", lambda n: c("arb_resampler", n)),
    ],
    "Arbitrary resampler: Taps": [
        Probe("taps", lambda n: gpudsp.arb_resampler(1, many(n))),
        Probe("taps", lambda n: gpudsp.arb_resampler(1).set_taps(many(n))),
        Probe("taps", lambda n: signal.resample_arbitrary(X, 1, many(n))),
        Probe("taps", lambda n: c("arb_resampler", 1, zeros(n)), 2**27),
    ],
    "Arbitrary resampler: flt_size": [
        Probe("flt_size", lambda n: gpudsp.arb_resampler(1, [1], n)),
        Probe("flt_size", lambda n: signal.resample_arbitrary(X, 1, [1], n)),
        Probe("flt_size", lambda n: c("arb_resampler", 1, zeros(1), flt_size=n), UINT32),
    ],
    "Arbitrary resampler: atten, in dB": [
        Probe("atten", lambda n: gpudsp.arb_resampler(1, atten=n)),
        Probe("atten", lambda n: signal.resample_arbitrary(X, 1, atten=n)),
        Probe("atten", lambda n: c("arb_resampler", 1, atten=n)),
    ],
    "Arbitrary resampler: atten in double, in dB": [
        Probe("atten", lambda n: signal.resample_arbitrary(np.ones(8), 1, atten=n)),
        Probe("atten", lambda n: c("arb_resampler", 1, atten=n, input_type="f64")),
    ],
    "Arbitrary resampler: Streams": [
        Probe("streams", lambda n: signal.resample_arbitrary(many(n, 8), 1)),
        Probe("batch", lambda n: c("arb_resampler", 1, keeps_no_history=True, batch=n)),
    ],
    "Arbitrary resampler: Streams of the block": [
        Probe("vlen", lambda n: gpudsp.arb_resampler(1, vlen=n)),
    ],
    "Arbitrary resampler: Streams x samples kept, but for arrays": [
        Probe("vlen", lambda n: gpudsp.arb_resampler(0.001, vlen=n), 2**20, 75_004),
        Probe("batch", lambda n: c("arb_resampler", 0.001, batch=n), 2**30, 75_004),
    ],
    "Demodulator: Streams": [
        Probe("vlen", lambda n: gpudsp.demodulator("fm", 1, vlen=n)),
        Probe("streams", lambda n: signal.demodulate(many(n, 8, kind="c8"), "fm", 1)),
        Probe("batch", lambda n: c("demodulator", "fm", samp_rate=1, batch=n)),
    ],
    "Demodulator: samp_rate / audio_rate_hz": [
        Probe("audio_rate_hz", lambda n: gpudsp.demodulator("fm", n, 1), 2**30),
        Probe("audio_rate_hz", lambda n: signal.demodulate(X, "fm", n, 1), 2**30),
    ],
    "Demodulator: audio_rate_hz / samp_rate": [
        Probe("audio_rate_hz", lambda n: gpudsp.demodulator("fm", 1, n)),
        Probe("audio_rate_hz", lambda n: signal.demodulate(X, "fm", 1, n)),
    ],
    "Welch: nperseg and nfft": [
        Probe("nperseg", lambda n: gpudsp.pwelch(n, 1)),
        Probe("nfft", lambda n: gpudsp.pwelch(8, 1, nfft=n)),
        Probe("--bins", lambda n: command(f"psd -n {n}"), 2**30),
    ],
    "Welch: The same in C and for arrays, and the samples of a periodogram": [
        Probe("samples", lambda n: signal.periodogram(many(n))),
        Probe("nperseg", lambda n: signal.welch(many(n), nperseg=n)),
        Probe("window", lambda n: signal.welch(many(n), window=many(n))),
        Probe("nfft", lambda n: signal.csd(X, X, nperseg=8, nfft=n)),
        Probe("nperseg", lambda n: c("welch", n, averages=1), UINT32),
        Probe("nfft", lambda n: c("welch", 8, averages=1, nfft=n), UINT32),
    ],
    "Welch: Streams": [
        Probe("streams", lambda n: signal.welch(many(n, 8), nperseg=8)),
        Probe("batch", lambda n: c("welch", 8, averages=1, batch=n)),
    ],
    "Welch: Streams x nfft": [
        Probe(
            "streams",
            lambda n: signal.welch(many(n, 8), nperseg=8, nfft=2**24),
            2**24,
            2**24,
        ),
        Probe("batch", lambda n: c("welch", 2**24, averages=1, batch=n), 2**24, 2**24),
    ],
    "Welch: Streams of the block": [Probe("vlen", lambda n: gpudsp.pwelch(8, 1, vlen=n))],
    "Welch: Streams x bins of the block": [
        Probe("vlen", lambda n: gpudsp.pwelch(8, 1, nfft=2**24, vlen=n), 2**20, 2**24),
        Probe("--streams", lambda n: command(f"psd -n 2^16 --streams {n}"), 4096, 2**16),
    ],
    "Welch: Segments of a median": [
        Probe("averages", lambda n: gpudsp.pwelch(1, n, mode="median"), 2**38),
        Probe("segments", lambda n: signal.welch(many(n), nperseg=1, average="median")),
    ],
    "Welch: Streams x nfft x segments of a median": [
        Probe("averages", lambda n: gpudsp.pwelch(64, n, mode="median"), 2**38, 64),
        Probe(
            "segments",
            lambda n: signal.welch(many(n), nperseg=1, nfft=64, average="median"),
            other_factor=64,
        ),
    ],
    "Welch: Segments of a kurtosis that share a sample": [
        Probe(
            "noverlap",
            lambda n: gpudsp.pwelch(n, 2, noverlap=n - 1, mode="kurtosis"),
            2**12,
        ),
    ],
    "stft, istft, spectrogram: nperseg and nfft": [
        Probe("nperseg", lambda n: signal.stft(many(n), nperseg=n)),
        Probe("window", lambda n: signal.spectrogram(many(n), window=many(n))),
        Probe("nfft", lambda n: signal.istft(many(5, 1), nfft=n)),
        Probe("nperseg", lambda n: c("stft", n), UINT32),
        Probe("nfft", lambda n: c("istft", 8, nfft=n), UINT32),
    ],
    "stft, istft, spectrogram: Streams": [
        Probe("streams", lambda n: signal.stft(many(n, 8), nperseg=8)),
        Probe("streams", lambda n: signal.istft(many(n, 5, 1))),
        Probe("batch", lambda n: c("stft", 8, batch=n)),
    ],
    "stft, istft, spectrogram: Streams x nperseg": [
        Probe(
            "streams", lambda n: signal.stft(many(n, 2**24), nperseg=2**24), 2**24, 2**24
        ),
        Probe("batch", lambda n: c("istft", 2**24, batch=n), 2**24, 2**24),
    ],
    "Correlators: ninputs": [
        Probe("ninputs", lambda n: gpudsp.xcorr(n, 8, 1)),
        Probe("ninputs", lambda n: gpudsp.x_engine(n, 8, 1)),
        Probe("ninputs", lambda n: gpudsp.lag_correlator(n, 8, 1)),
        Probe("inputs", lambda n: signal.fx_correlate(many(n, 32), 8)),
        Probe("ninputs", lambda n: c("xcorr", n, 8, 1), UINT32),
        Probe("ninputs", lambda n: c("lag_correlator", n, 8, 1), UINT32),
        Probe("inputs", lambda n: command(f"correlate --streams {n}"), 4096, 2),
    ],
    "xcorr, x_engine: numchans": [
        Probe("numchans", lambda n: gpudsp.xcorr(2, n, 1)),
        Probe("numchans", lambda n: gpudsp.x_engine(2, n, 1)),
        Probe(
            "numchans", lambda n: signal.fx_correlate(many(2, n), n, taps_per_channel=1)
        ),
        Probe("numchans", lambda n: c("xcorr", 2, n, 1), UINT32),
        Probe("--resolution", lambda n: command(f"correlate -R {n} -N {n}"), 2**30),
    ],
    "xcorr, x_engine: Baselines x numchans": [
        Probe("numchans", lambda n: gpudsp.xcorr(64, n, 1), 2**20, 2080),
        Probe("numchans", lambda n: gpudsp.x_engine(64, n, 1), 2**20, 2080),
        Probe(
            "numchans",
            lambda n: signal.fx_correlate(many(64, n), n, taps_per_channel=1),
            2**20,
            2080,
        ),
        Probe("numchans", lambda n: c("xcorr", 64, n, 1), 2**20, 2080),
    ],
    "xcorr: Taps for each channel": [
        Probe("taps_per_channel", lambda n: gpudsp.xcorr(2, 8, 1, taps_per_channel=n)),
        Probe("taps", lambda n: gpudsp.xcorr(2, 8, 1, taps=many(8 * n))),
        Probe(
            "taps_per_channel",
            lambda n: signal.fx_correlate(many(2, 8192), 8, taps_per_channel=n),
        ),
        Probe("taps", lambda n: signal.fx_correlate(many(2, 8192), 8, taps=many(8 * n))),
        Probe("taps", lambda n: c("xcorr", 2, 8, 1, zeros(8 * n))),
    ],
    "xcorr: Taps": [
        Probe("taps", lambda n: gpudsp.xcorr(2, 2**17, 1, taps=many(n))),
        Probe("taps", lambda n: signal.fx_correlate(many(2, 8), 2**17, taps=many(n))),
        Probe("taps", lambda n: c("xcorr", 2, 2**17, 1, zeros(n))),
        Probe(
            "taps_per_channel",
            lambda n: gpudsp.xcorr(2, 2**20, 1, taps_per_channel=n),
            1024,
            2**20,
        ),
    ],
    "xcorr: max_skew_samples": [
        Probe("max_skew_samples", lambda n: gpudsp.xcorr(2, 8, 1, max_skew_samples=n)),
    ],
    "xcorr: max_skew in C, in samples": [
        Probe("max_skew", lambda n: c("xcorr", 2, 8, 1, max_skew=n)),
        Probe(
            "max_skew",
            lambda n: c("xcorr", 2, 8, 1, channelized=True, max_skew=n),
            other_factor=8,
        ),
    ],
    "xcorr: calibration_samples, which max_lag must be under": [
        Probe(
            "calibration_samples",
            lambda n: gpudsp.xcorr(2, 8, 1, calibrate=True, calibration_samples=n),
        ),
        Probe(
            "max_lag",
            lambda n: gpudsp.xcorr(2, 8, 1, calibration_samples=2**26, max_lag=n - 1),
        ),
    ],
    "xcorr: calibration_period_s": [
        Probe(
            "calibration_period_s",
            lambda n: gpudsp.xcorr(2, 8, 1, calibration_period_s=n),
        ),
    ],
    "Welch, xcorr, x_engine: averages": [
        Probe("averages", lambda n: gpudsp.pwelch(8, n), 2**62),
        Probe("averages", lambda n: gpudsp.pwelch(8, 1).set_averages(n), 2**62),
        Probe("averages", lambda n: gpudsp.xcorr(2, 8, n), 2**62),
        Probe("averages", lambda n: gpudsp.x_engine(2, 8, n), 2**62),
        Probe("--interval", lambda n: command(f"psd -n 2 --interval {n}"), 10**30),
        Probe(
            "--interval", lambda n: command(f"correlate -R 2 --interval {2 * n}"), 10**30
        ),
    ],
    "Welch, xcorr, x_engine: averages in C": [
        Probe("averages", lambda n: c("welch", 8, averages=n), 2**63),
        Probe("averages", lambda n: c("xcorr", 2, 8, n), 2**63),
    ],
    "Lag correlator: ninputs x length, which max_lag must be under": [
        Probe("length", lambda n: gpudsp.lag_correlator(2, n, 1), other_factor=2),
        Probe("length", lambda n: c("lag_correlator", 64, n, 1), UINT32, 64),
        Probe("max_lag", lambda n: c("lag_correlator", 2, 2**27, n - 1), UINT32, 2),
    ],
    "Lag correlator: (ninputs - 1) x max_lag of the block": [
        Probe("max_lag", lambda n: gpudsp.lag_correlator(4, 2**26, n), other_factor=3),
    ],
    "Convolutions: Samples along the convolved axes, with their padding": [
        Probe("in1", lambda n: signal.correlate(many(n - 7), X)),
        Probe(
            "in1",
            lambda n: signal.fftconvolve(many(n - 1, 3), many(2, 2)),
            other_factor=4,
        ),
    ],
    "Convolutions: Rows along the other axes": [
        Probe("in1", lambda n: signal.oaconvolve(many(n, 2), many(1, 2))),
    ],
    "Convolutions: Convolved axes": [
        Probe("in1", lambda n: signal.convolve(many(*[2] * n), many(*[2] * n)), 30),
    ],
    "Convolutions: Runs of other axes that are broadcast alike": [
        Probe(
            "in1",
            lambda n: signal.fftconvolve(
                many(*[2] * n, 2), many(*([1, 2] * n)[:n], 2), axes=-1
            ),
            30,
        ),
    ],
    "hilbert: Samples of the result": [
        Probe("N", lambda n: signal.hilbert(X.real, n)),
        Probe("x", lambda n: signal.hilbert(many(n, 8)), other_factor=8),
    ],
    "estimate_delay: Samples": [
        Probe("x", lambda n: signal.estimate_delay(many(1024), many(n))),
        Probe(
            "length",
            lambda n: _core.Handle(
                "delay_estimator",
                CPU,
                _core.config("delay_estimator", length=n, max_lag=1),
            ),
            UINT32,
        ),
    ],
    "Signal source: Tones": [
        Probe("(tones|freqs_hz)", lambda n: gpudsp.signal_source(1, many(n))),
    ],
    "Observing: Antennas, and input_antennas": [
        Probe(
            "antennas_enu_m", lambda n: gpudsp.tracker(antennas_enu_m=in_a_row(n), **SKY)
        ),
        Probe(
            "antennas_enu_m",
            lambda n: sink(2, 8, antennas_enu_m=in_a_row(n), input_antennas=[0, 1]),
        ),
        Probe(
            "input_antennas",
            lambda n: gpudsp.sky_source(
                antennas_enu_m=in_a_row(1),
                input_antennas=many(n),
                samp_rate=1,
                center_freq=1,
                **SKY,
            ),
        ),
    ],
    "Observing: The tracker's duration_s, in days": [
        Probe(
            "duration_s",
            lambda n: gpudsp.tracker(
                antennas_enu_m=in_a_row(2), duration_s=86400 * n, **SKY
            ),
            10**400,
        ),
    ],
    "Observing: The sink's ninputs": [Probe("ninputs", lambda n: sink(n, 8), 10**400)],
    "Observing: The sink's baselines x bins": [
        Probe("bins", lambda n: sink(64, n), 2**24, 2080),
    ],
    "Blocks: buffer_bytes": [
        Probe("buffer_bytes", lambda n: gpudsp.resampler(1, 1, buffer_bytes=n)),
    ],
    "C: Samples in a call": [
        Probe("n_in", long_call("channelizer", 8), 2**63),
        Probe("n_in", long_call("synthesizer", 8), 2**63),
        Probe("n_in", long_call("resampler", 1, 2), 2**63),
        Probe("n_in", long_call("iir", sos=np.ones(6)), 2**63),
        Probe("n_in", long_call("welch", 8, averages=1), 2**63),
        Probe("n_in", long_call("xcorr", 2, 8, 1, max_skew=1), 2**63),
        Probe("n_in", long_call("lag_correlator", 2, 8, 1), 2**63),
    ],
    "Command: Streams, and those of --pick": [
        Probe("streams", lambda n: command(f"psd -n 8 --streams {n}"), 2**30),
        Probe("--pick", lambda n: command(f"psd -n 8 --pick 0{',0' * (n - 1)}"), 60_000),
    ],
    "Command: Streams x --channels": [
        Probe(
            "--channels", lambda n: command(f"channelize --streams 8 -n {n}"), 2**20, 8
        ),
    ],
    "Command: --ratio, either way": [
        Probe("rate", lambda n: command(f"resample --ratio {n} -o out.cf32")),
        Probe("rate", lambda n: command(f"resample --ratio 1/{n} -o out.cf32")),
    ],
    "Command: --max-lag": [
        Probe("--max-lag", lambda n: command(f"correlate --max-lag {n}"), 2**30),
    ],
    "Command: Channels of listen": [
        Probe(
            "--spacing",
            lambda n: command(f"listen --spacing 1k --format f32 --rate {2 * n + 2}k"),
        ),
    ],
}


def _try(attempt, size):
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    most = pages * resource.getpagesize() + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    try:
        attempt(size)
    except BaseException as error:
        return "".join(traceback.format_exception_only(error)).strip()
    return "made"


def outcome(attempt, size):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writer, _try(attempt, size).encode()[:1000])
        finally:
            os._exit(0)
    os.close(writer)
    status = os.waitpid(child, 0)[1]
    with open(reader) as told:
        return told.read() or f"died with the status {status}"


def main():
    """Writes in the current folder."""
    np.zeros(1 << 16, np.complex64).tofile("in.cf32")
    sink(2, 8)  # loads the packages that it needs, while there is room for them
    outcomes = {}
    for row, limit in documented().items():
        for probe in PROBES.get(row, ()):
            most = limit // probe.other_factor
            tries = [outcome(probe.attempt, n) for n in (most, most + 1, probe.far)]
            outcomes.setdefault(row, []).append(tries)
    Path(sys.argv[1]).write_text(json.dumps(outcomes, indent=1))


if __name__ == "__main__":
    main()
