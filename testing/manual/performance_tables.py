"""Rewrites the tables of docs/performance.md from the CSV files of docs/measurements.

./dev run python3 -m manual.performance_tables

The table after a line `<!-- table: NAME -->` is made by the function NAME here, which
gives its heading and then its rows.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean
from types import SimpleNamespace as Row

from gnuradio.gpudsp.bench.flowgraph import KEEPS_UP

from manual.performance_data import FOLDER, OPERATIONS, Rows, results

Table = Iterator[Sequence[object]]

PAGE = FOLDER.parent / "performance.md"
TABLES: dict[str, Callable[[], Table]] = {}
LONG, COMPLEX, REAL = 2**26, "complex64", "float32"
LAYOUTS = ("sequential", "interleaved")
TIE = 1.05  # of our cores, up to which a stock flowgraph is as good


def table(function: Callable[[], Table]) -> Callable[[], Table]:
    TABLES[function.__name__] = function
    return function


def whole(value: float) -> str:
    return f"{value:,.0f}" if value >= 9999.5 else f"{value:.0f}"


def rough(value: float) -> str:
    """Two figures, or all that are before the point."""
    return whole(value) if value >= 9.95 else f"{value:.{1 if value >= 0.995 else 2}f}"


def time(us: float | None) -> str:
    return "" if us is None else f"{us:.1f}" if us < 50 else whole(us)


def power_of_two(count: int) -> str:
    return f"2^{count.bit_length() - 1}"


def plan(row: Row) -> str:
    return str(row.plan.partition(":")[0])


def timed(row: Row) -> list[str]:
    return [time(row.us), f"{row.x_floor:.2f}"]


def best_peer(row: Row) -> list[str]:
    """Its name and time, and our speed-up on it."""
    if not row.peers:
        return ["", ""]
    us, name = min((us, name) for name, us in row.peers.items())
    return [f"{name}, {time(us)}", rough(us / row.us)]


def summary(groups: dict[str, Rows]) -> Table:
    def speed_up(rows: Rows, peers: tuple[str, ...]) -> str:
        times = [([r.peers[p] for p in peers if p in r.peers], r.us) for r in rows]
        ratios = [min(theirs) / ours for theirs, ours in times if theirs]
        if not ratios:
            return ""
        some = f", on {len(ratios)} shapes" if len(ratios) < len(rows) else ""
        return f"{rough(geometric_mean(ratios))} ({rough(min(ratios))}){some}"

    speed_ups = ["Speed-up on the best peer (least)", "On CuPy (least)"]
    yield "Input", "Shapes", "Time / floor (range)", *speed_ups
    for name, rows in groups.items():
        x = rows.column("x_floor")
        floors = f"{geometric_mean(x):.2f} ({min(x):.2f} to {max(x):.2f})"
        peers = speed_up(rows, ("MatX", "CuPy")), speed_up(rows, ("CuPy",))
        yield name, len(rows), floors, *peers


@table
def card() -> Table:
    """The rates are found again from the floors of two shapes that they limit."""
    rows = Rows(row for name in OPERATIONS for row in results(name))
    (name,) = {row.card for row in rows}
    filters = results("resample").where(up=1, down=1, dtype=COMPLEX)
    short, long = filters.one(filter_len=16), filters.one(filter_len=4096)
    yield "Card", "Copy, GB/s", "Peak, TFLOP/s", "Launch, µs", "Largest relative error"
    yield (
        name,
        whole(2 * 8 * LONG / short.floor_us / 1e3),
        f"{long.gflops * long.us / long.floor_us / 1e3:.1f}",
        f"{min(rows.column('floor_us')):.1f}",
        f"{max(rows.column('error')):.1e}".replace("e-0", "e-"),
    )


@table
def defaults() -> Table:
    def cells(row: Row, samples: int) -> list[str]:
        return [time(row.us), whole(samples / row.us / 1e3), *best_peer(row)]

    yield (
        "Operation",
        "Shape",
        "Time, µs",
        "Billion samples a second",
        "Best peer, µs",
        "Speed-up",
    )
    rows = results("channelize").where(channels=64, decimation=64, input_len=LONG)
    row = Row(**vars(rows.one(taps_per_channel=32)))
    row.peers = rows.one(taps_per_channel=16).peers
    *ours, peer, speed_up = cells(row, LONG)
    shape = "2^26 samples into 64 channels, 32 taps each"
    yield (
        "Channelizer",
        shape,
        *ours,
        f"{peer}, with only 16 taps each",
        f"{speed_up} or more",
    )
    row = results("resample").one(up=4, down=5, input_len=10**8, dtype=COMPLEX)
    yield "`resample_poly`", "10^8 samples by 4/5, 101 taps", *cells(row, 10**8)
    row = results("welch").one(nfft=4096, noverlap=2048)
    yield "Welch", "2^26 samples into 4096 bins, half overlap", *cells(row, LONG)
    row = results("xcorr").one(case="fx", samples_per_input=LONG)
    yield "FX", "2 inputs of 2^26 into 4096 channels, 4 taps each", *cells(row, LONG)
    row = results("xcorr").one(case="lag", samples_per_input=2**22)
    yield "Lags", "2 inputs of 2^22, every lag", *cells(row, 2**22)


SWEPT = {
    "channelize": "Channelizer: 4 to 2^18 channels of 4 to 32 taps, some oversampled",
    "resample": "Resampler: filters, decimators, interpolators and large coprime ratios",
    "welch": "Welch with SciPy's defaults: 64 to 2^23 points",
    "fx": "FX: 2 to 64 inputs, 64 to 16,384 channels",
    "short": "Everyday calls on 2^14 samples",
    "numpy": "The same on 2^26 samples in a NumPy array",
}


@table
def sweep() -> Table:
    yield "Calls", "Shapes", "Time / floor", "At worst", "Least speed-up on CuPy"
    for group, name in SWEPT.items():
        rows = results("sweep").where(group=group)
        x = rows.column("x_floor")
        ahead = [row.cupy_us / row.us for row in rows if row.cupy_us]
        least = f"{rough(min(ahead))}, on {len(ahead)} shapes" if ahead else ""
        yield name, len(rows), f"{geometric_mean(x):.2f}", f"{max(x):.2f}", least


GRAPHS = {
    "welch": "Welch, 1024 points",
    "channelize4": "Channelizer, 4 of 64 channels",
    "resample": "Resampler, 1/16",
    "xcorr": "Correlator, 2 inputs, 1024 channels",
    "channelize64": "Channelizer, all 64 read by CPU blocks",
    "chain": "The chain",
}


def rate(hz: float) -> str:
    size, prefix = next(
        (n, p) for n, p in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if hz >= n
    )
    return f"{hz / size:g} {prefix}S/s"


@table
def from_memory() -> Table:
    types = ("cf32", "ci16", "ci8")
    yield "Block", *(f"`{each}`" for each in types), "Best stock, `cf32`"
    for graph, name in GRAPHS.items():
        if rows := results("flowgraph").where(source="dma", graph=graph):
            ours = {r.input_type: f"{whole(r.MS_per_s)} ({r.of_limit:.0%})" for r in rows}
            row = rows.one(input_type="cf32")
            stock = f"{whole(row.stock_MS_per_s)}, by `{row.stock_block}`"
            yield name, *(ours.get(each, "") for each in types), stock


@table
def chain() -> Table:
    yield "Source", "`samp_rate`", "Ours, MS/s", "Against the source alone", "Stock, MS/s"
    for r in results("flowgraph").where(graph="chain"):
        if r.source != "live":
            source = r.source.replace("signal_source", "gpudsp.signal_source")
            alone = rough(r.of_limit) if r.of_limit else ""
            yield (
                f"`{source}`",
                rate(r.samp_rate),
                whole(r.MS_per_s),
                alone,
                whole(r.stock_MS_per_s),
            )


@table
def live() -> Table:
    def keeps_up(row: Row) -> bool:
        return bool(row.stock_MS_per_s > KEEPS_UP * row.samp_rate / 1e6)

    def cores(row: Row) -> str:
        stock = rough(row.stock_cores) if keeps_up(row) else "falls behind"
        return f"{rough(row.cores)}, {stock}"

    every = results("flowgraph").where(source="live", graph=tuple(GRAPHS))
    rates = sorted(set(every.column("samp_rate")))
    yield "Flowgraph", *map(rate, rates), "Choose stock at", "Our latency, ms"
    for graph, name in GRAPHS.items():
        if rows := every.where(graph=graph):
            wins = [r for r in rows if keeps_up(r) and r.stock_cores <= TIE * r.cores]
            middle = rows.one(samp_rate=10**7)
            yield (
                name,
                *(cores(rows.one(samp_rate=hz)) for hz in rates),
                ", ".join(rate(r.samp_rate) for r in wins) or "none of these",
                f"{middle.median_ms:.2f}, {middle.p99_ms:.2f}",
            )


@table
def channelizer() -> Table:
    rows = results("channelize")
    long = Rows(row for row in rows if row.input_len > 2**20)
    usual = long.where(dtype=COMPLEX, taps_per_channel=(4, 8, 16))
    return summary(
        {
            "Long, critically sampled": Rows(
                r for r in usual if r.decimation == r.channels
            ),
            "Long, 2x oversampled": Rows(r for r in usual if r.decimation < r.channels),
            "Long, real": long.where(dtype=REAL),
            "Long, the default 32 taps per channel": long.where(taps_per_channel=32),
            "2^20 samples": rows.where(input_len=2**20),
        }
    )


@table
def channelizer_shapes() -> Table:
    rows = results("channelize").where(input_len=LONG, dtype=COMPLEX)
    yield (
        "Channels",
        "Taps per channel",
        "Decimation",
        "Time",
        "Time / floor",
        "MatX",
        "CuPy",
    )
    shapes = [(8, 8, 8), (64, 8, 64), (64, 8, 32), (1024, 8, 1024)]
    for m, taps, d in [*shapes, (4096, 16, 4096), (4096, 16, 2048)]:
        row = rows.one(channels=m, taps_per_channel=taps, decimation=d)
        yield (
            m,
            taps,
            d,
            *timed(row),
            time(row.peers.get("MatX")),
            time(row.peers.get("CuPy")),
        )


@table
def channelizer_default_taps() -> Table:
    rows = results("channelize").where(taps_per_channel=32)
    columns = [[row.channels, *timed(row)] for row in rows]
    return zip(["Channels", "Time, µs", "Time / floor"], *columns, strict=True)


@table
def channelizer_ports() -> Table:
    rows = [row for row in results("channelizer_block") if row.MS_per_s]
    columns = [[row.channels, f"{row.start_s:.2f}", whole(row.MS_per_s)] for row in rows]
    names = ["Ports", "Starting the flowgraph, s", "Input rate, MS/s"]
    return zip(names, *columns, strict=True)


@table
def resampler() -> Table:
    rows = results("resample")
    return summary(
        {
            "10^8 samples": rows.where(input_len=10**8),
            "42 streams of 256,000": rows.where(batch=42),
            "256,000 samples": rows.where(batch=1, input_len=256_000),
            "256 to 31,000 samples": rows.where(input_len=(256, 3000, 31_000)),
            "64 interleaved streams of 2^20, at 4/5 and 1/4": rows.where(batch=64),
        }
    )


@table
def resampler_shapes() -> Table:
    rows = results("resample").where(input_len=10**8, dtype=COMPLEX)
    yield "Ratio", "Taps", "Time", "Time / floor", "GFLOPS", "MatX", "CuPy"
    for up, down in [(4, 5), (1, 8), (1, 192), (16, 1), (384, 3125)]:
        row = rows.one(up=up, down=down)
        peers = time(row.peers.get("MatX")), time(row.peers.get("CuPy"))
        gflops = whole(round(row.gflops, -2))
        yield f"{up}/{down}", whole(row.filter_len), *timed(row), gflops, *peers


@table
def plain_filters() -> Table:
    rows = results("resample").where(up=1, down=1, dtype=COMPLEX)
    columns = [[whole(row.filter_len), plan(row), time(row.us)] for row in rows]
    return zip(["Taps", "Plan", "Time, µs"], *columns, strict=True)


def usual_welch() -> Rows:
    sizes = (256, 1024, 4096, 16384, 65536)
    return results("welch").where(input_len=LONG, nfft=sizes, dtype=COMPLEX)


@table
def welch_shapes() -> Table:
    rows, peer = usual_welch(), ["Best peer", "Speed-up"]
    yield "Points", "Plan", "Scratch, MB", "No overlap", *peer, "Half overlap", *peer
    for row in rows.where(noverlap=0):
        half = rows.one(nfft=row.nfft, noverlap=row.nfft // 2)
        times = time(row.us), *best_peer(row), time(half.us), *best_peer(half)
        yield whole(row.nfft), plan(row), whole(row.scratch_MB), *times


@table
def welch() -> Table:
    return summary({"2^26 samples": usual_welch()})


@table
def other_welch_shapes() -> Table:
    one = results("welch").one
    yield (
        "Other shapes",
        "Plan",
        "Time, µs",
        "Time / floor",
        "Scratch, MB",
        "Best peer",
        "Speed-up",
    )
    padded = "164,750 samples in segments of 500 with half overlap, padded to 65,536"
    for name, row in {
        padded: one(input_len=164_750),
        "64 interleaved streams of 2^20, 1024 points": one(streams=64),
        "2^26 real samples, 1024 points": one(dtype=REAL),
        "2^26 samples, 1000 points": one(nfft=1000),
        "2^26 samples, 1009 points": one(nfft=1009),
        "2^26 samples, 2^20 points": one(nfft=2**20),
    }.items():
        yield name, plan(row), *timed(row), whole(row.scratch_MB), *best_peer(row)


@table
def correlator() -> Table:
    shape = ["Case", "Inputs", "Samples each", "Channels"]
    yield *shape, "Plan", "Time", "Time / floor", "Best peer", "Speed-up"
    for case, name in {"fx": "FX", "xengine": "X stage", "lag": "Lags"}.items():
        for row in results("xcorr").where(case=case):
            sizes = row.inputs, power_of_two(row.samples_per_input), row.channels or ""
            yield name, *sizes, plan(row), *timed(row), *best_peer(row)


@table
def receiver() -> Table:
    yield "Source", "Input rate, MS/s", "CPU cores", "Antenna to audio, ms"
    for row in results("receiver"):
        late = f"{row.median_ms:.0f}, {row.p99_ms:.0f}" if row.median_ms else ""
        source = "Live" if row.source == "live" else f"`{row.source}`"
        yield source, whole(row.MS_per_s), rough(row.cores), late


@table
def tuner() -> Table:
    yield "Tuners", "From", "To", "Plan", "Time, µs", "Time / floor"
    for r in sorted(results("tune"), key=lambda row: row.tuners):
        yield r.tuners, rate(r.samp_rate), rate(r.out_rate_hz), plan(r), *timed(r)


@table
def cpu_tuner() -> Table:
    yield (
        "Tuners",
        "From",
        "To",
        "Ours, MS/s",
        "On the FIR filter",
        "On the best stock form",
    )
    for r in results("tune_cpu"):
        rates = rate(r.samp_rate), rate(r.out_rate_hz)
        yield r.tuners, *rates, rough(r.MS_per_s), rough(r.x_fir), rough(r.x_stock)


def time_and_floors(rows: Rows) -> str:
    """One cell, for one row or none."""
    return "".join(f"{time(row.us)} ({row.x_floor:.1f})" for row in rows)


@table
def demodulator() -> Table:
    rows = results("demodulate")
    yield (
        "Mode",
        "From",
        "To",
        "One stream",
        "Many, one after another",
        "Many, interleaved",
    )
    for shape in dict.fromkeys(
        (r.mode, r.samp_rate, r.audio_rate_hz, r.extra) for r in rows
    ):
        mode, hz, audio_hz, extra = shape
        own = rows.where(mode=mode, samp_rate=hz, audio_rate_hz=audio_hz, extra=extra)
        many = Rows(row for row in own if row.streams > 1)
        cells = own.where(streams=1), *(many.where(layout=each) for each in LAYOUTS)
        name = f"`{mode}`" + ("" if extra == "none" else f", {extra}")
        yield name, rate(hz), rate(audio_hz), *map(time_and_floors, cells)


@table
def arb_resampler() -> Table:
    rows = results("arbitrary")
    designed = rows.where(filter_len=0)
    columns = {
        "Complex": designed.where(dtype=COMPLEX, batch=1),
        "Real": designed.where(dtype=REAL),
        "256 interleaved": designed.where(layout="interleaved"),
        "With stock's taps": Rows(row for row in rows if row.filter_len),
    }
    yield "Rate", *columns
    for each in columns["Complex"].column("rate"):
        yield each, *(time_and_floors(own.where(rate=each)) for own in columns.values())


@table
def synthesizer() -> Table:
    rows, counts = results("synthesize").where(input_len=LONG), (8, 64, 256, 1024, 4096)
    yield "Channels", *counts
    for name, taps, oversampling in [
        ("16 taps each", 16, 1),
        ("The default taps", 0, 1),
        ("The default taps, oversampled by 2", 0, 2),
    ]:
        own = rows.where(taps_per_channel=taps)
        cells = (own.where(channels=m, interpolation=m // oversampling) for m in counts)
        yield name, *map(time_and_floors, cells)


@table
def precision() -> Table:
    rows = results("precision")
    types = list(dict.fromkeys(rows.column("sample_type")))
    yield "Channels", "Taps each", *(f"`{each}`" for each in types)
    for channels, taps in dict.fromkeys((r.channels, r.taps_per_channel) for r in rows):
        own = rows.where(channels=channels, taps_per_channel=taps)
        yield channels, taps, *(f"{time(r.us)} ({r.x_cf32:.2f})" for r in own)


@table
def functions() -> Table:
    yield "Function", "Case", "Type", "µs", "CuPy, µs", "Speed-up"
    for r in results("functions"):
        times = time(r.us), time(r.cupy_us)
        yield f"`{r.function}`", r.case, r.dtype, *times, rough(r.speed_up)


def on_cpu(groups: dict[str, Rows]) -> Table:
    yield "Shapes", "Count", "Speed-up on the best stock form (range)"
    for name, rows in groups.items():
        x = rows.column("x_stock")
        yield (
            name,
            len(x),
            f"{rough(geometric_mean(x))} ({rough(min(x))} to {rough(max(x))})",
        )


def beside_stock(row: Row) -> list[str]:
    return [rough(row.MS_per_s), rough(row.stock_MS_per_s), f"`{row.stock_block}`"]


BESIDE_STOCK = ("Ours, MS/s", "Best stock, MS/s", "Which is")


@table
def cpu_channelizer() -> Table:
    rows = results("channelize_cpu")
    many = rows.where(channels=(8, 20, 64, 256))
    return on_cpu({"8 to 256 channels": many, "2 channels": rows.where(channels=2)})


@table
def cpu_channelizer_shapes() -> Table:
    yield "Channels", "Taps per channel", *BESIDE_STOCK
    for m, taps in [(2, 32), (8, 32), (64, 8), (64, 32), (256, 32)]:
        row = results("channelize_cpu").one(
            channels=m, taps_per_channel=taps, decimation=m
        )
        yield m, taps, *beside_stock(row)


@table
def cpu_resampler() -> Table:
    rows = results("resample_cpu")
    polyphase = Rows(row for row in rows if row.up > 1)
    return on_cpu(
        {"With interpolation": polyphase, "Plain or decimating filters": rows.where(up=1)}
    )


@table
def cpu_resampler_shapes() -> Table:
    yield "Ratio", "Taps", *BESIDE_STOCK
    lengths = (165, 5253, 263, 6303, 64, 1024)
    for row in results("resample_cpu").where(kind="ccf", filter_len=lengths):
        yield f"{row.up}/{row.down}", row.filter_len, *beside_stock(row)


@table
def latency() -> Table:
    sources = {"latency": "File Source on a pipe", "radio_latency": "Soapy source"}
    yield "Device", "Source", "Rate", "Median, ms", "Worst, ms"
    for path in sorted(FOLDER.glob("*latency_*.csv")):
        for hz in sorted(set(results(path.stem).column("samp_rate"))):
            rows = results(path.stem).where(samp_rate=hz)
            medians = rows.column("median_ms")
            yield (
                rows[0].card,
                sources[path.stem.rpartition("_")[0]],
                rate(hz),
                f"{min(medians):.1f} to {max(medians):.1f}",
                f"{max(rows.column('worst_ms')):.1f}",
            )


def markdown(name: str) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in TABLES[name]()]
    lines.insert(1, "|---" * (lines[0].count("|") - 1) + "|")
    return "".join(re.sub("  +", " ", line) + "\n" for line in lines)


def rewritten(page: str) -> str:
    marked = r"(?m)^(<!-- table: (\w+) -->\n)(?:\|.*\n)*"
    return re.sub(marked, lambda found: found[1] + markdown(found[2]), page)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text()))
