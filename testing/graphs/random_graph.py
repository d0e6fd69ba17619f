"""Draws a flowgraph from a seed, as plain data, with the streams that it should carry."""

import contextlib
from dataclasses import dataclass, field

import numpy as np
from operations.samples import FORMATS, random_samples

from graphs import stream_model, tag_model
from graphs.stream_model import Stream
from graphs.upstream_model import joined

# Every entry is a kernel, so that a GPU compiles few however many graphs it runs. Each
# starts with its input's type and vlen.
SHAPES = {
    "channelizer": [  # numchans, decimation, taps
        ("cf32", 1, 4, 4, 13),
        ("cf32", 1, 8, 4, 40),
        ("cf32", 1, 6, 4, 25),
        ("cf32", 1, 16, 16, 256),
        ("cf32", 1, 16, 2, 33),
        ("cf32", 1, 3, 3, 7),
        ("f32", 1, 8, 8, 31),
        ("ci16", 1, 4, 2, 16),
        ("cu8", 1, 8, 8, 64),
    ],
    "tuner": [  # tuners, out_rate_hz, and taps, or 0 for the designed filter
        ("cf32", 1, 3, 24e3, 21),
        ("cf32", 1, 4, 2205, 0),
        ("f32", 1, 1, 12e3, 0),
        ("ci16", 1, 3, 32e3, 10),
    ],
    "synthesizer": [  # numchans, interpolation, taps
        ("cf32", 1, 4, 2, 13),
        ("cf32", 3, 6, 4, 25),
        ("cf32", 4, 4, 4, 30),
        ("ci16", 1, 4, 2, 13),
    ],
    "resampler": [  # interpolation, decimation, taps, tap_type
        ("cf32", 1, 1, 1, 9, "real"),
        ("cf32", 1, 4, 5, 61, "real"),
        ("cf32", 1, 6, 4, 36, "real"),
        ("cf32", 1, 3, 1, 10, "complex"),
        ("cf32", 1, 1, 16, 7, "real"),
        ("cf32", 1, 1, 2, 1201, "real"),
        ("cf32", 3, 1, 3, 12, "real"),
        ("cf32", 4, 2, 3, 15, "real"),
        ("f32", 1, 5, 4, 43, "real"),
        ("f32", 16, 1, 2, 5, "real"),
        ("i16", 1, 1, 4, 21, "complex"),
        ("ci8", 1, 2, 1, 8, "real"),
    ],
    "arb_resampler": [  # taps, or 0 for the designed filter
        ("cf32", 1, 0),
        ("cf32", 1, 45),
        ("cf32", 4, 0),
        ("f32", 1, 0),
        ("ci16", 1, 45),
    ],
    "pwelch": [  # nperseg, noverlap, nfft, mode
        ("cf32", 1, 16, 8, 16, "mean"),
        ("cf32", 1, 64, 0, 64, "max"),
        ("cf32", 1, 100, 75, 256, "mean"),
        ("cf32", 4, 32, 16, 32, "mean"),
        ("f32", 1, 30, 10, 30, "mean"),
        ("i8", 1, 256, 128, 256, "mean"),
    ],
    "xcorr": [  # ninputs, numchans, taps, mode
        ("cf32", 1, 2, 16, 48, "spectrum"),
        ("cf32", 1, 3, 8, 13, "spectrum"),
        ("cf32", 1, 2, 4, 4, "continuum"),
        ("f32", 1, 2, 32, 64, "spectrum"),
        ("ci8", 1, 2, 64, 256, "spectrum"),
    ],
    "x_engine": [("cf32", 4, 2, "spectrum"), ("cf32", 3, 3, "continuum")],  # ninputs
    "lag_correlator": [  # ninputs, length, max_lag
        ("cf32", 1, 2, 500, 1),
        ("ci16", 1, 3, 5000, 20),
    ],
} | {  # ninputs, and a shape of the block's spec
    kind: [(s.input_type, 1, s.request().format().out.count, s) for s in shapes]
    for kind, shapes in stream_model.FROM_SPECS.items()
}
FORMS = sorted({shape[:2] for shapes in SHAPES.values() for shape in shapes})
JOINS = ("xcorr", "x_engine", "lag_correlator", *stream_model.FROM_SPECS)
FAVOURED = ("channelizer", "resampler", "xcorr")
RATE, CENTER = 96e3, 1e8
MOST_CALLS = 24  # that bursts cut a stream into; each may cost a GPU a millisecond


@dataclass
class Node:
    kind: str
    inputs: list
    arguments: dict
    outputs: list = field(default_factory=list)


class RandomGraph:
    """A block that ends marks its inputs as ended, for their other readers too. So where
    streams meet, any that may not yet be whole at that moment has no other reader."""

    def __init__(self, seed, devices):
        """Each block takes one of the devices, and the first block the first."""
        self.seed, self.devices = seed, devices
        self.rng = np.random.default_rng(seed)
        self.nodes, self.private, self.whole_at_its_end = [], set(), set()
        self.mirrored = self.chance(0.4)  # a GPU's other rings have 2 MiB or more
        self.length = self.draw_length()
        self.source(self.pick(*FORMS, *[("cf32", 1)] * len(FORMS)), self.length)
        steps = self.pick(2, 3) if self.length > 100_000 else self.rng.integers(2, 9)
        while steps > 0 or not self.has_one_of_ours():
            size, private = len(self.nodes), set(self.private)
            with contextlib.suppress(tag_model.Undecided):
                self.grow()
                steps, size, private = steps - 1, len(self.nodes), self.private
            self.nodes, self.private = self.nodes[:size], private
        read = {x for node in self.nodes for x in node.inputs}
        for x in self.open_streams():
            if x not in read or self.chance(0.3):
                self.add("sink", [x], [], bursts=self.bursts(x), stock=self.chance(0.3))

    def __str__(self):
        names = {x: f"s{n}" for n, x in enumerate(self.streams())}
        lines = [
            f"seed {self.seed}, on {' '.join(self.devices)}, mirrored={self.mirrored}"
        ]
        for node in self.nodes:
            shown = [names[x] for x in node.inputs] + [
                f"{name}={value.shape if isinstance(value, np.ndarray) else value}"
                for name, value in node.arguments.items()
            ]
            made = [f"{names[x]}{list(x.values.shape)}" for x in node.outputs]
            lines.append(f"{' '.join(made) or '-'} = {node.kind}({', '.join(shown)})")
        return "\n".join(lines)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def between(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def draw_length(self):
        if self.chance(0.02):
            return self.between(270_000, 400_000)
        return self.between(*self.pick((0, 40), (40, 3000), *[(9000, 40_000)] * 4))

    def has_one_of_ours(self):
        return any(node.kind in SHAPES for node in self.nodes)

    def streams(self):
        return [x for node in self.nodes for x in node.outputs]

    def open_streams(self):
        return [x for x in self.streams() if x not in self.private]

    def bursts(self, x):
        """Sizes, from 1 up, that take x in a bounded number of calls."""
        mean = len(x) // self.between(1, MOST_CALLS) + 1
        sizes = [1, 7, *self.rng.integers(1, 3 * mean, 4).tolist()]
        return [*(self.pick(*sizes) for _ in range(4)), mean]

    def taps(self, count, tap_type="real"):
        kind = "f32" if tap_type == "real" else "cf32"
        taps = random_samples(self.rng, kind, (count,))[1]
        taps /= np.linalg.norm(taps)
        return (
            taps.real.astype(np.float32) if kind == "f32" else taps.astype(np.complex64)
        )

    def add(self, kind, inputs, outputs, **arguments):
        if any(len(y) and y.error > 1e-3 * y.peak for y in outputs):
            raise tag_model.Undecided  # such as x - x, where any result would pass
        self.nodes.append(Node(kind, inputs, arguments, outputs))
        if all(x in self.whole_at_its_end for x in inputs) and kind not in SHAPES:
            self.whole_at_its_end.update(
                y for y in outputs if all(len(y) == len(x) for x in inputs)
            )
        return outputs

    # Sources

    def radio_tags(self, n, rate):
        """As from a radio, with or without a clock, that retunes and overflows."""
        has_clock, tells_rate = self.chance(0.6), self.chance(0.8)
        center, time, before, tags = CENTER, 0.0, 0, []
        starts_late = has_clock and self.chance(0.15)
        places = self.rng.integers(n, size=self.pick(0, 1, 2, 4))
        for at in sorted({0, *(int(p - p % self.pick(1, 192)) for p in places)}):
            time, before = time + (at - before) / rate, at
            event = self.pick("retune", "retune", "gap", "gap", "rate", "time") * (at > 0)
            center += (event == "retune") * self.pick(-20e3, 7e3, 300e3)
            time += (event == "gap") * 240 * self.between(1, 4) / rate
            rate *= self.pick(0.5, 2) if event == "rate" and tells_rate else 1
            told = {
                "rx_time": time if has_clock and (at or not starts_late) else None,
                "rx_rate": rate if tells_rate else None,
                "rx_freq": center if event != "time" else None,
            }
            tags += self.pick(list, reversed)(tag_model.known(at, told))
        return tags

    def source(self, form, n, rate=None):
        if form == ("cf32", 1) and self.chance(0.25):
            tones = self.between(1, 4)
            rate = rate or RATE
            options = self.options() | {"samp_rate": rate, "center_freq": CENTER}
            options["freqs_hz"] = (
                CENTER + rate * (self.rng.random(tones) - 0.5)
            ).tolist()
            options["amplitudes"] = self.rng.uniform(0.3, 1, tones).round(2).tolist()
            made = stream_model.signal_source(n_samples=n, **options)
            return self.add("signal_source", [], made, n_samples=n, **options)[0]
        raw, values = random_samples(self.rng, form[0], (n, form[1]))
        tags = self.radio_tags(n, rate or RATE) if n and self.chance(0.7) else []
        for _ in range(self.pick(0, 3, 12) if n else 0):
            at = self.pick(0, n - 1, *self.rng.integers(n, size=6).tolist())
            note = (f"note{self.between(0, 999)}", at)
            tags.append((at, *(("flagged", True) if self.chance(0.05) else note)))
        values = values if FORMATS[form[0]][1] == 2 else values.real
        x = Stream(values, tag_model.by_offset(tags), 0.0, form[0])
        stock = 0 < n < 50_000 and not tags  # the stock one cannot cut a tagged stream
        how = {"bursts": self.bursts(x), "stock": stock, "tags": x.tags}
        return self.add("source", [], [x], raw=raw.reshape(n, raw[:1].size or 1), **how)[
            0
        ]

    # Blocks

    def grow(self):
        streams = self.open_streams()
        x = self.pick(self.pick(*streams), self.pick(*streams[-2:]), streams[-1])
        fits = {
            kind: [shape for shape in shapes if shape[:2] == x.form]
            for kind, shapes in SHAPES.items()
        }
        kinds = [kind for kind in fits if fits[kind]]
        if not kinds or self.chance(0.25):
            return self.stock(x)
        kind = self.pick(*kinds, *(kind for kind in kinds if kind in FAVOURED))
        return self.ours(kind, x, self.pick(*fits[kind]))

    def options(self):
        options = {"device": self.pick(*self.devices)}
        if self.chance(0.4):
            options["samp_rate"] = RATE
        if self.chance(0.3):
            options["center_freq"] = CENTER
        if self.chance(0.6):
            size = self.pick(8000, 20_011, 2**16, 300_000)
            options["buffer_bytes"] = size * (1 + self.length // 50_000)
        return options

    def ours(self, kind, x, shape):
        inputs = self.partners(x, shape[2]) if kind in JOINS else [x]
        options = self.options()
        if not self.has_one_of_ours():
            options["device"] = self.devices[0]
        if kind in stream_model.FROM_SPECS:
            options |= shape[3].block_arguments()
        else:
            options |= getattr(self, f"draw_{kind}")(x, options, *shape[2:])
        if x.sample_type != "cf32":
            options["input_type"] = x.sample_type
        made = stream_model.outputs_of(kind, inputs, options, shape[-1])
        if sum(y.values.size for y in made) > 3 * max(self.length, 40_000):
            raise tag_model.Undecided
        return self.add(kind, inputs, made, **options)

    def partners(self, x, count):
        """Streams to meet x: its kin, new ones, and ones that outlast it."""
        rate = tag_model.Tuning(x.tags, (None, 0.0)).at(0, "rx_rate")
        alike = [y for y in self.open_streams() if (y.form, len(y)) == (x.form, len(x))]
        inputs = [x]
        for _ in range(count - 1):
            extra = self.pick(None, None, None, 0, self.between(1, 30_000))
            if extra is None:
                inputs.append(self.pick(*alike))
            else:
                inputs.append(self.source(x.form, len(x) + extra, rate))
                self.private.update(inputs[-1:] if extra else ())
        read = [y for node in self.nodes for y in node.inputs] + inputs
        for i, y in enumerate(inputs):
            if y not in self.whole_at_its_end:
                inputs[i] = self.copy(y)[0] if read.count(y) > 1 else y
                self.private.add(inputs[i])
        return [inputs[i] for i in self.rng.permutation(count)]

    def averages(self, frames):
        return frames // self.between(1, 40) + self.between(1, 3)

    def draw_channelizer(self, _x, options, numchans, decimation, n_taps):
        drawn = {
            "numchans": numchans,
            "taps": self.taps(n_taps),
            "oversample_rate": numchans / decimation,
            "vector_output": self.chance(0.4),
        }
        count = self.pick(1, 3, 4, 4) if drawn["vector_output"] else self.between(1, 4)
        if "samp_rate" in options and "center_freq" in options and self.chance(0.7):
            freqs_hz = CENTER + RATE * (self.rng.random(count) - 0.5)
            drawn["channel_freqs_hz"] = freqs_hz.tolist()
        elif (numchans > 4 and not drawn["vector_output"]) or self.chance(0.7):
            drawn["channel_map"] = self.rng.integers(numchans, size=count).tolist()
        return drawn

    def draw_tuner(self, _x, _options, tuners, out_rate_hz, n_taps):
        return {
            "freqs_hz": (CENTER + RATE * (self.rng.random(tuners) - 0.5)).tolist(),
            "samp_rate": RATE,
            "center_freq": CENTER,
            "out_rate_hz": out_rate_hz,
            "vector_output": self.chance(0.4),
        } | ({"taps": self.taps(n_taps)} if n_taps else {})

    def draw_synthesizer(self, x, _options, numchans, interpolation, n_taps):
        channels = self.rng.integers(numchans, size=x.form[1]).tolist()
        return {
            "numchans": numchans,
            "taps": self.taps(n_taps),
            "oversample_rate": numchans / interpolation,
            "channel_map": self.pick(channels, list(range(x.form[1]))),
            "vector_input": x.form[1] > 1 or self.chance(0.3),
        }

    def draw_resampler(self, x, _options, up, down, n_taps, tap_type):
        # In other terms than the lowest, the alignment would choose the kernel.
        aligns = ("stock", "causal", "centered")[: 3 if np.gcd(up, down) == 1 else 2]
        return {
            "interpolation": up,
            "decimation": down,
            "taps": self.taps(n_taps, tap_type),
            "tap_type": tap_type,
            "align": self.pick(*aligns),
            "vlen": x.form[1],
        }

    def draw_arb_resampler(self, x, _options, n_taps):
        drawn = {"rate": self.pick(0.03, 0.37, 0.75, 1.0, 1.0884, 2.6), "vlen": x.form[1]}
        return drawn | ({"taps": self.taps(n_taps), "flt_size": 8} if n_taps else {})

    def draw_pwelch(self, x, _options, nperseg, noverlap, nfft, mode):
        return {
            "nperseg": nperseg,
            "averages": self.averages(len(x) // (nperseg - noverlap)),
            "noverlap": noverlap,
            "nfft": nfft,
            "window": self.pick("hann", "hamming", "boxcar"),
            "mode": mode,
            "scaling": self.pick("density", "raw"),
            "vlen": x.form[1],
        }

    def draw_xcorr(self, x, _options, ninputs, numchans, n_taps, mode):
        return {
            "ninputs": ninputs,
            "numchans": numchans,
            "averages": self.averages(len(x) // numchans),
            "taps": self.taps(n_taps),
            "mode": mode,
            "offset_samples": [
                self.pick(0, self.between(-300, 300)) for _ in range(ninputs)
            ],
            "phase_rad": [self.pick(0.0, 0.5, -2.0) for _ in range(ninputs)],
            "calibration_samples": 1024,
            "max_skew_samples": self.between(8000, 12_000),
        }

    def draw_x_engine(self, x, _options, ninputs, mode):
        drawn = {"ninputs": ninputs, "numchans": x.form[1], "mode": mode}
        return drawn | {"averages": self.averages(len(x))}

    def draw_lag_correlator(self, x, _options, ninputs, length, max_lag):
        if len(x) > 100 * length:
            raise tag_model.Undecided
        return {"ninputs": ninputs, "length": length, "max_lag": max_lag}

    # Stock blocks

    def copy(self, x):
        y = Stream(x.values, x.tags, x.error, x.sample_type, x.upstream)
        return self.add("copy", [x], [y], most=max(self.bursts(x)))

    def stock(self, x):
        (sample_type, vlen), n = x.form, len(x)
        notes = [tag for tag in x.tags if tag[1].startswith("note")]
        kinds = ["copy"] + ["vector_to_stream"] * (vlen > 1)
        if x.form == ("cf32", 1):
            kinds += ["fir_filter", "stream_to_vector", "complex_to_real", "sub"]
        kind, inputs, arguments = self.pick(*kinds), [x], {}
        # Stock blocks move a radio's tags in their own ways, so those stop there.
        tags = notes if notes == x.tags else []
        if kind == "copy":
            return self.copy(x)
        if kind == "fir_filter":
            taps = arguments["taps"] = self.taps(self.between(1, 40))
            y = np.convolve(np.append(x.values, 0), taps)[:n, None]
            y = stream_model.filtered(x, y, taps, x.tags)
        elif kind == "complex_to_real":
            y = Stream(x.values.real, x.tags, x.error)
        elif kind == "vector_to_stream":
            moved = [(at * vlen, *rest) for at, *rest in tags]
            y = Stream(x.values.reshape(-1, 1), moved, x.error, sample_type)
        elif kind == "stream_to_vector":
            vlen = self.pick(3, 4)
            moved = [(tag_model.nearest(at, vlen), *rest) for at, *rest in tags]
            if any(tag[0] >= n // vlen for tag in moved):
                raise tag_model.Undecided  # a filter of ours may find it past the end
            y = Stream(x.values[: n - n % vlen].reshape(-1, vlen), moved, x.error)
        else:
            a, b = inputs = self.partners(x, 2)
            tags = tag_model.by_offset([tag for tag in a.tags + b.tags if tag[0] < n])
            tags = tags if all(tag[1].startswith("note") for tag in tags) else []
            y = Stream(a.values[:n] - b.values[:n], tags, a.rounded + b.rounded)
        spread = len(arguments.get("taps", [0])) - 1
        y.upstream = joined(inputs).through_stock(x.form[1] / y.form[1], spread)
        return self.add(kind, inputs, [y], passes_tags=bool(y.tags), **arguments)
