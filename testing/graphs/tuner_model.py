"""The tuner block's samples and tags for a whole stream, through its input's retunes."""

from fractions import Fraction
from itertools import pairwise
from math import ceil, floor

import numpy as np
from gnuradio.gpudsp.bench.reference import tuner_filter

from graphs.tag_model import TUNING, Tuning, Undecided, by_offset, known


def _samples(x, bends, offsets_of, period, taps):
    """[frame, tuner] for a run at one rate. offsets_of(n) is in cycles; NaN is off."""
    n = np.arange(len(x))
    times = np.arange(ceil(len(x) / period)) * float(period)
    turns = np.nan_to_num(offsets_of(0)) * max(len(taps) - 1, 0) / 2
    mixed = np.zeros((len(turns), len(x)), complex)
    y = np.zeros((len(times), len(turns)), complex)
    for first, end in pairwise([*bends, len(x)]):
        is_on, cycles = ~np.isnan(offsets_of(first)), np.nan_to_num(offsets_of(first))
        # The designed filter sees all the samples as if this tuning had always held.
        seen = slice(first, end) if len(taps) else slice(None)
        phases = turns[:, None] + np.outer(cycles, n[seen] - first)
        mixed[:, seen] = is_on[:, None] * x[seen] * np.exp(-2j * np.pi * phases)
        turns = turns + cycles * (end - first)
        if not len(taps):
            own = slice(ceil(first / period), ceil(end / period))
            y[own] = tuner_filter(
                mixed, times[own], 0.8 / float(period), 1 / float(period)
            )
    if len(taps):
        y[:] = np.transpose([np.convolve(row, taps)[times.astype(int)] for row in mixed])
    return y


def _landed(tags, tuning, starts, period, delay):
    """(frame, n, key, value), with true times. `starts` has each run's first frame."""
    landed, stamp, spoiled_until = [], None, 0
    times = {n for n, key, _ in tags if key == "rx_time"}
    breaks = [(n, "flagged", True) for n in starts if n]
    for tag in by_offset(breaks + tags):
        n, key, value = tag
        start = max(first for first in starts if first <= n)
        exact = starts[start] + (n - start) / period
        is_late = key in (*TUNING, "rx_time") or (key, value) == ("spoiled", False)
        frame = ceil(exact) if is_late else floor(exact + Fraction(1, 2))
        late_s = (float((frame - exact) * period) - delay) / tuning.at(n, "rx_rate")
        if key == "rx_time":
            stamp, value = (n, value), value + late_s
        if key == "spoiled":
            frame = max(frame, spoiled_until)
            spoiled_until = frame + value
        if stamp and n not in times and any(tag is each for each in breaks):
            time = stamp[1] + tuning.seconds(stamp[0], n) + late_s
            landed.append((frame, n, "rx_time", time))
        landed.append((frame, n, key, value))
    return landed


def tune(x, tags, given, freqs_hz, period, taps, is_vector):
    """The frames, and each port's tags. `period` is a Fraction, in samples a frame."""
    tags = [tag for tag in tags if tag[1] != "channel_freqs_hz"]
    tuning, freqs = Tuning(tags, given), np.array(freqs_hz)
    rates = {n: tuning.at(n, "rx_rate") for n in sorted({0, *tuning.changes})}
    cuts = [0] + [b for a, b in pairwise(rates) if rates[a] != rates[b]]
    if given[0] is None or (len(cuts) > 1 and not len(taps)):
        raise Undecided  # each rate would have kernels of its own

    def offsets_at(n):
        cycles = (freqs - tuning.at(n, "rx_freq")) / tuning.at(n, "rx_rate")
        return np.where(abs(cycles) <= 0.5, cycles, np.nan)

    y, starts = np.empty((0, len(freqs)), complex), {}
    for first, end in pairwise([*cuts, len(x)] if len(x) else []):
        starts[first] = len(y)
        bends = [n - first for n in rates if first <= n < end]
        run = _samples(
            x[first:end], bends, lambda n, a=first: offsets_at(a + n), period, taps
        )
        y = np.concatenate([y, run])

    landed = [
        (min(frame, len(y) - 1), n, key, value)
        for frame, n, key, value in _landed(
            tags, tuning, starts, period, max(len(taps) - 1, 0) / 2
        )
        if frame < len(y)
        or (key not in (*TUNING, "rx_time") and (key, value) != ("spoiled", False))
    ]
    of_state = [tag for tag in landed if tag[2] in (*TUNING, "spoiled")]
    others = [(m, *rest) for m, _, *rest in landed if rest[0] not in (*TUNING, "spoiled")]
    ports = [list(others) for _ in range(1 if is_vector else len(freqs))]
    n, is_spoiled, was_spoiled = 0, False, [False] * len(ports)
    for frame in sorted({0, *(tag[0] for tag in of_state)}) if len(y) else ():
        keys = set(TUNING[:2] if frame == 0 else ())
        for _, at, key, value in (tag for tag in of_state if tag[0] == frame):
            keys.add(key)
            is_spoiled, n = (value, n) if key == "spoiled" else (is_spoiled, at)
        for port, own in enumerate(ports):
            is_silent = np.isnan(offsets_at(n))
            now = is_spoiled or bool(is_silent.any() if is_vector else is_silent[port])
            told = {"spoiled": now if now != was_spoiled[port] else None}
            was_spoiled[port] = now
            if "rx_rate" in keys:
                told["rx_rate"] = tuning.at(n, "rx_rate") / float(period)
            if "rx_freq" in keys and is_vector:
                told |= {"rx_freq": tuning.at(n, "rx_freq"), TUNING[2]: freqs_hz}
            elif "rx_freq" in keys:
                told["rx_freq"] = freqs_hz[port]
            own += known(frame, told)
    return y, [by_offset(own) for own in ports]
