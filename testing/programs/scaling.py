"""Times each size at n and at 10 n, and fails if one looks quadratic.

./dev run python3 testing/programs/scaling.py DEVICE [WORDS OF A ROW ...]

Each row's work is ten times as much, so about 10 is right, or less where a fixed cost
hides it, and 100 is quadratic. The CPU is timed by its own clock, and a GPU by the
wall's, with its kernels already compiled.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pmt
from gnuradio import blocks, gpudsp, gr
from gnuradio.gpudsp import signal
from gpudsp import _core
from graphs import run
from graphs.command import Command
from operations.samples import noise, random_taps
from operations.spec import CARDS, every

# An FFT that leaves the cache takes some 25 times as long.
MOST_GROWTH = 40
TOO_SHORT_TO_JUDGE_S = 0.02
PACKET = 4096
SIDE_BY_SIDE = {"layout": "interleaved"}
SKY = {"latitude_deg": 50, "longitude_deg": 7, "body": "sun", "start_time": 1.7e9}


# Each of these makes an object, and gives the function that puts it to work.


def _stream(device, name, samples, **config):
    """In a radio's packets, so that what a call costs beyond its samples shows."""
    queue = _core.Queue(device)
    made, streams = (
        _core.Stream(queue, _core.Request(name, **config)),
        config.get("batch", 1),
    )

    def work():
        source, out = queue.alloc(8 * PACKET * streams), queue.alloc(8 << 22)
        queue.fill_with_noise(source.address, PACKET * streams, 0)
        size = min(samples, PACKET)
        for _ in range(samples // size):
            made.process(source.address, size, out.address, 1 << 40)
        last = np.empty(1)
        queue.download(last.ctypes.data, out.address, last.nbytes)  # waits

    return work


def channelizer(device, numchans=64, depth=0, streams=1, frames=64, atten=0):
    taps = random_taps(numchans * depth) if depth else None
    config = {"numchans": numchans, "taps": taps, "atten": atten, "batch": streams}
    return _stream(device, "channelizer", frames * numchans, **config, **SIDE_BY_SIDE)


def resampler(device, up=1, down=1, n_taps=0, streams=1, samples=1 << 18):
    taps = random_taps(n_taps) if n_taps else None
    config = {"interpolation": up, "decimation": down, "taps": taps, "batch": streams}
    return _stream(device, "resampler", samples, align="causal", **config, **SIDE_BY_SIDE)


def welch(device, nperseg=256, nfft=0, averages=4, streams=1):
    config = {"nperseg": nperseg, "averages": averages, "nfft": nfft, "batch": streams}
    return _stream(device, "welch", averages * nperseg, **config, **SIDE_BY_SIDE)


def xcorr(device, ninputs=2, numchans=256, averages=1024, **options):
    config = {"ninputs": ninputs, "numchans": numchans, "averages": averages}
    return _stream(device, "xcorr", averages * numchans, **config, **options)


def lags(device, ninputs=2, length=1 << 15, max_lag=100):
    config = {"ninputs": ninputs, "length": length, "max_lag": max_lag}
    return _stream(device, "lag_correlator", 4 * length, **config)


def on_arrays(device, function, n):
    """Its first call makes the plan."""
    x = noise(n)
    work = partial(function, x, x, device=device)
    work()
    return work


def _flowgraph(block, samples, tags=(), ports=1):
    """The tags are (key, values), spread evenly over the samples of each input."""
    graph, takes = gr.top_block(), block.input_signature()
    gives_bytes = block.output_signature().sizeof_stream_item(0)
    inputs = takes.min_streams()
    if inputs:
        key, values = tags or ("", ())
        listed = [
            gr.python_to_tag(
                (
                    i * samples // len(values),
                    pmt.intern(key),
                    pmt.to_pmt((value, 0.0) if key == "rx_time" else float(value)),
                    pmt.PMT_F,
                )
            )
            for i, value in enumerate(values)
        ]
        width = takes.sizeof_stream_item(0) // 8
        source = blocks.vector_source_c([1j] * samples * width, False, width, listed)
    for port in range(inputs):
        graph.connect(source, (block, port))
    for port in range(ports):
        graph.connect((block, port), blocks.null_sink(gives_bytes))
    return partial(run, graph)


def outputs(device, n, vector_output):
    block = gpudsp.channelizer(
        64, channel_map=[1] * n, vector_output=vector_output, samp_rate=1e6, device=device
    )
    return _flowgraph(block, 1 << 14, ports=1 if vector_output else n)


def tones(device, n):
    source = gpudsp.signal_source(1e3, range(n), n_samples=1 << 18, device=device)
    return _flowgraph(source, 0)


def tagged(make, key):
    """The whole stream fits in the ring, so every tag is there for the first call."""

    def case(device, n):
        block = make(device=device, samp_rate=1e6, buffer_bytes=16 << 20)
        ports = block.output_signature().max_streams()
        return _flowgraph(block, 128 * n, (key, range(n)), ports)

    return case


def antennas(n):
    return np.arange(3.0 * n).reshape(n, 3)


def tracker(_device, inputs=2, days=1):
    graph, listener = gr.top_block(), blocks.message_debug()
    block = gpudsp.tracker(
        antennas_enu_m=antennas(inputs), duration_s=86400 * days, **SKY
    )
    graph.msg_connect(block, "delays", listener, "store")
    return partial(run, graph)


def sky(device, inputs):
    source = gpudsp.sky_source(
        antennas_enu_m=antennas(inputs), samp_rate=1e6, center_freq=1e9, **SKY
    )
    return partial(source.samples, 1 << 15)


def recording(_device, ninputs=2, bins=64, integrations=4):
    sink = gpudsp.visibility_sink("out.uvh5", ninputs, bins)
    graph, item_bytes = gr.top_block(), sink.input_signature().sizeof_stream_item(0)
    head = blocks.head(item_bytes, integrations)
    graph.connect(blocks.null_source(item_bytes), head, sink)
    return partial(run, graph)


def command(_device, line):
    noise(1 << 18).tofile("in.cf32")
    job, options = line.split(maxsplit=1)
    return partial(Command(), f"{job} in.cf32 --rate 1M --device cpu -f {options}")


def planner(request_of):
    def case(_device, n):
        request = request_of(n)
        return lambda: [request.plan(card) for card in CARDS.values()]

    return case


ONE_TAP = np.ones(1, np.float32)
CHANNELIZER = partial(_core.Request, "channelizer", numchans=64)
RESAMPLER = partial(_core.Request, "resampler", interpolation=3, decimation=2)
PLANNED = {
    "channelizer: numchans": (800, lambda n: CHANNELIZER(numchans=n)),
    "channelizer: taps": (10**6, lambda n: CHANNELIZER(taps=random_taps(n))),
    "resampler: decimation": (
        10**6,
        lambda n: RESAMPLER(interpolation=1, decimation=n, taps=ONE_TAP),
    ),
    "resampler: both terms": (
        1000,
        lambda n: RESAMPLER(interpolation=n, decimation=n + 1),
    ),
    "resampler: taps": (10**4, lambda n: RESAMPLER(taps=random_taps(n))),
    "Welch: nperseg": (8192, lambda n: _core.Request("welch", nperseg=n, averages=100)),
    "xcorr: numchans": (
        800,
        lambda n: _core.Request("xcorr", ninputs=4, numchans=n, averages=100),
    ),
    "lags: length": (
        10**6,
        lambda n: _core.Request("lag_correlator", ninputs=2, length=n, max_lag=100),
    ),
}
# The name, n, and the case at a size.
ON_DEVICE = [
    ("channelizer: numchans", 4096, lambda d, n: channelizer(d, n)),
    ("channelizer: taps a channel", 100, lambda d, n: channelizer(d, 64, n, frames=4096)),
    ("channelizer: atten", 14, lambda d, n: channelizer(d, 4096, atten=n)),
    ("channelizer: streams", 64, lambda d, n: channelizer(d, streams=n)),
    ("channelizer: channel_map", 2048, lambda d, n: outputs(d, n, True)),
    ("channelizer: ports", 50, lambda d, n: outputs(d, n, False)),
    ("resampler: interpolation", 1000, lambda d, n: resampler(d, n, samples=256)),
    ("resampler: decimation", 4000, lambda d, n: resampler(d, 1, n, samples=64 * n)),
    ("resampler: both terms", 4000, lambda d, n: resampler(d, n, n + 1, samples=64 * n)),
    ("resampler: taps", 10_000, lambda d, n: resampler(d, n_taps=n)),
    ("resampler: streams", 64, lambda d, n: resampler(d, 4, 5, 0, n, PACKET)),
    ("Welch: nperseg", 1 << 17, lambda d, n: welch(d, n)),
    ("Welch: nfft", 1 << 17, lambda d, n: welch(d, nfft=n)),
    ("Welch: averages", 4096, lambda d, n: welch(d, averages=n)),
    ("Welch: streams", 100, lambda d, n: welch(d, averages=64, streams=n)),
    ("xcorr: numchans", 1 << 15, lambda d, n: xcorr(d, 2, n, 16)),
    ("xcorr: taps_per_channel", 100, lambda d, n: xcorr(d, taps_per_channel=n)),
    ("xcorr: baselines", 21, lambda d, n: xcorr(d, int(np.sqrt(2 * n)), max_skew=PACKET)),
    ("xcorr: averages", 4096, lambda d, n: xcorr(d, averages=n)),
    ("xcorr: max_skew", 1 << 22, lambda d, n: xcorr(d, max_skew=n)),
    ("lags: length", 100_000, lambda d, n: lags(d, length=n)),
    ("lags: max_lag", 30_000, lambda d, n: lags(d, length=1 << 19, max_lag=n)),
    ("lags: ninputs", 6, lambda d, n: lags(d, n)),
    ("correlate: samples", 100_000, lambda d, n: on_arrays(d, signal.correlate, n)),
    (
        "estimate_delay: samples",
        100_000,
        lambda d, n: on_arrays(d, signal.estimate_delay, n),
    ),
    ("signal_source: tones", 12, tones),
    *[
        (f"{block}: {key} tags", 1000, tagged(block, key))
        for block in every("BLOCKS")
        for key in ("note", "rx_freq", "rx_time")
    ],
]
ON_HOST = [
    *[(f"plan of {name}", n, planner(of)) for name, (n, of) in PLANNED.items()],
    ("tracker: days", 3, lambda d, n: tracker(d, days=n)),
    ("tracker: antennas", 100, lambda d, n: tracker(d, n)),
    ("sky_source: antennas", 10, sky),
    ("visibility_sink: bins", 1 << 15, lambda d, n: recording(d, bins=n)),
    ("visibility_sink: baselines", 210, lambda d, n: recording(d, int(np.sqrt(2 * n)))),
    ("visibility_sink: integrations", 50, lambda d, n: recording(d, integrations=n)),
    ("command: files", 100, lambda d, n: command(d, f"channelize -n {n} -o out.cf32")),
    ("command: streams", 20, lambda d, n: command(d, f"channelize -n 8 --streams {n}")),
    ("command: bins", 1 << 14, lambda d, n: command(d, f"psd -n {n} -o out.csv")),
]


def cpu_s():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(case, device, n):
    """To make it, and to work it."""
    clock = cpu_s if device == "cpu" else time.perf_counter
    began = clock()
    work = case(device, n)
    made = clock()
    work()
    return np.array([made - began, clock() - made])


def compile_row(device, index):
    _, n, case = ON_DEVICE[index]
    for size in (n, 10 * n):
        case(device, size)


def main(device, *words):
    def is_wanted(row):
        return all(word in row[0] for word in words)

    rows = list(filter(is_wanted, ON_DEVICE + ON_HOST * (device == "cpu")))
    if device != "cpu":
        with ProcessPoolExecutor(
            min(os.cpu_count(), 12), multiprocessing.get_context("spawn")
        ) as pool:
            list(pool.map(partial(compile_row, device), map(ON_DEVICE.index, rows)))
    print(f"{_core.Queue(device).card}: ms at n, and growth at 10 n")
    print(f"{'':32}{'n':>9}{'make':>16}{'work':>16}")
    failed = False
    for name, n, case in rows:
        seconds(case, device, n)  # loads whatever is loaded only once
        small, large = seconds(case, device, n), seconds(case, device, 10 * n)
        is_bad = any((large > MOST_GROWTH * small) & (large > TOO_SHORT_TO_JUDGE_S))
        cells = (
            f"{1e3 * a:9.1f} x{b / a:5.1f}" for a, b in zip(small, large, strict=True)
        )
        print(f"{name:32}{n:9}{''.join(cells)}{'  TOO STEEP' * is_bad}", flush=True)
        failed |= is_bad
    return failed


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main(*sys.argv[1:]))
