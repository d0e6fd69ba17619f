"""The tags that the manual promises of each block, worked out for a whole stream at once.

A tag is (offset, key, value), and an rx_time is a number of seconds. `given` is a block's
(samp_rate, center_freq).
"""

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import ceil, floor

import numpy as np

TUNING = ("rx_rate", "rx_freq", "channel_freqs_hz")
OF_STREAM = (*TUNING, "rx_time", "averages", "bin_width_hz")
FLAGS = ("flagged", "spoiled")


class Undecided(Exception):
    """The manual allows more than one result here, or the model does not go so far."""


def nearest(numerator, denominator):
    return floor(Fraction(numerator, denominator) + Fraction(1, 2))


def by_offset(tags):
    return sorted(tags, key=lambda tag: tag[0])


def known(offset, values):
    return [(offset, key, value) for key, value in values.items() if value is not None]


def made_true(tags, given):
    """What is stated wins over the first tag, and later tags only move it."""
    stated, first, shift_hz = dict(zip(TUNING[:2], given, strict=True)), {}, 0.0
    for offset, key, value in tags:
        if key in TUNING[:2] and stated[key]:
            origin = first.setdefault(key, value)
            if key == "rx_rate":
                value = stated[key] * value / origin
            else:
                shift_hz = stated[key] - origin
                value += shift_hz
        if key == "channel_freqs_hz":
            value = [hz + shift_hz for hz in value]
        yield offset, key, value


def on_the_last(landed, count):
    """Tags that land past the end go on the last item, but for those of the stream."""
    return [
        (min(at, count - 1), n, key, value)
        for at, n, key, value in landed
        if at < count or (count and key not in (*TUNING, "rx_time"))
    ]


class Tuning:
    """What a stream's tags have said, by each of its items."""

    def __init__(self, tags, given):
        self.values = {"rx_rate": [given[0]], "rx_freq": [given[1]]}
        self.values["channel_freqs_hz"] = [None]
        self.offsets = {key: [-1] for key in TUNING}
        self.changes = set()
        for offset, key, value in tags:
            if key in TUNING:
                if value != self.values[key][-1]:
                    self.changes.add(offset)
                self.offsets[key].append(offset)
                self.values[key].append(value)

    def at(self, item, key):
        return self.values[key][bisect_right(self.offsets[key], item) - 1]

    def tagged_center(self, item):
        is_tagged = any(0 <= n <= item for n in self.offsets["rx_freq"])
        return self.at(item, "rx_freq") if is_tagged else None

    def seconds(self, first, end):
        """From one item to another, through any changes of rate."""
        if end < first:
            return -self.seconds(end, first)
        cuts = [first, *(n for n in self.offsets["rx_rate"] if first < n < end), end]
        return sum((b - a) / self.at(a, "rx_rate") for a, b in pairwise(cuts))


def gaps(tags, tuning, least):
    """{offset: the items lost before it}. None: a radio with no clock has overflowed."""
    found, stamp, has_clock, latest, repeats = {}, None, False, {}, set()
    for offset, key, value in tags:
        has_clock |= key in ("rx_time", "averages")
        if key in TUNING[:2] and not has_clock:
            is_repeat = latest.get(key) == value
            (repeats.add if is_repeat else repeats.discard)((offset, key))
            latest[key] = value
            if offset and repeats >= {(offset, "rx_rate"), (offset, "rx_freq")}:
                found[offset] = None
        if key == "rx_time" and (rate := tuning.at(offset, "rx_rate")):
            if stamp:
                lost = (value - stamp[1] - tuning.seconds(stamp[0], offset)) * rate
                # At a new rate, a small jump may be measured in items of either.
                is_small = offset in tuning.changes and 1e-4 < abs(lost) < 10 * least
                if is_small or abs(abs(lost) - least) < 1e-4:
                    raise Undecided
                if abs(lost) > least:
                    found[offset] = found.get(offset, 0) + lost
            stamp = offset, value
    return found


@dataclass
class Channelizer:
    """Which channel each port has from each frame on, and the tags that go with it. A
    silent port has None."""

    numchans: int
    decimation: int
    n_taps: int
    channels: list
    freqs_hz: list
    is_vector: bool

    def land(self, tags):
        m, d = self.numchans, self.decimation
        return [(nearest(m * nearest(tag[0], m), d), *tag) for tag in tags]

    def needs_one_more(self, tags, n_frames):
        """Whether the samples after the last whole frame have a tag that lands there."""
        return any(
            min(frame, n // self.decimation) >= n_frames
            and key not in (*TUNING, "rx_time")
            for frame, n, key, _ in self.land(tags)
        )

    def follow(self, tags, given, n_frames):
        d, landed = self.decimation, self.land(tags)
        landed = on_the_last([tag for tag in landed if tag[2] != TUNING[2]], n_frames)
        retunes = [(f, k, v) for f, _, k, v in landed if k in TUNING[:2]]
        tuning = Tuning(retunes, given)
        ports = [[] for _ in range(1 if self.is_vector else len(self.channels))]
        maps, before = {}, [None] * len(ports)
        was_silent = [False] * len(ports)
        for frame in sorted({0, *(tag[0] for tag in retunes)}) if n_frames else ():
            rate, center = (tuning.at(frame, key) for key in TUNING[:2])
            keys = {key for f, key, _ in retunes if f == frame}
            keys |= set(TUNING if frame == 0 and given[0] else ())
            maps[frame] = self.select(rate, center)
            for port, (where, told) in enumerate(self.describe(rate, center)):
                is_silent = None in (
                    self.channels if self.is_vector else [self.channels[port]]
                )
                if is_silent != was_silent[port]:
                    ports[port].append((frame, "spoiled", is_silent))
                was_silent[port] = is_silent
                if "rx_rate" in keys:
                    ports[port].append((frame, "rx_rate", rate / d))
                if "rx_freq" in keys or where != before[port]:
                    ports[port] += known(frame, told)
                before[port] = where
        others = []
        for frame, n, key, value in landed:
            if key == "rx_time" and (rate := tuning.at(frame, "rx_rate")):
                value += (frame * d + d - 1 - (self.n_taps - 1) / 2 - n) / rate
            others += [] if key in TUNING[:2] else [(frame, key, value)]
        return maps, [by_offset(port + others) for port in ports]

    def select(self, rate, center):
        for port, hz in enumerate(self.freqs_hz):
            steps = round((hz - center) / rate * self.numchans)
            is_inside = abs(hz - center) <= rate / 2
            self.channels[port] = steps % self.numchans if is_inside else None
        return list(self.channels)

    def describe(self, rate, center):
        """For each port: where its channels lie, and the tags that say so."""
        if not rate:
            ports = 1 if self.is_vector else len(self.channels)
            return [(None, {"rx_freq": center})] * ports
        steps = np.rint(np.fft.fftfreq(self.numchans) * self.numchans)
        centers = [
            self.freqs_hz[port] if k is None else center + steps[k] * rate / self.numchans
            for port, k in enumerate(self.channels)
        ]
        if self.is_vector:
            return [(centers, {"rx_freq": center, "channel_freqs_hz": centers})]
        return [(hz, {"rx_freq": hz}) for hz in centers]


def synthesizer(tags, given, hop, cycles, n_taps, is_vector):
    """Of one port. `cycles` has each channel's offset, as a share of the band's rate."""
    tags = list(made_true(tags, (given[0], 0.0)))
    tuning, middle = Tuning(tags, given), np.argmin(abs(cycles))
    lists = {n: hz for n, key, hz in tags if key == TUNING[2] and len(hz) == len(cycles)}
    lists = lists if is_vector else {}
    centers = [(n, hz[middle], cycles[middle]) for n, hz in lists.items()]
    centers += [
        (n, hz, 0 if is_vector else cycles[0])
        for n, key, hz in tags
        if key == "rx_freq" and n not in lists
    ]
    centers = [
        (n, "rx_freq", hz - share * hop * (tuning.at(n, "rx_rate") or 0))
        for n, hz, share in by_offset(centers)
    ]
    stated = known(0, {"rx_rate": given[0], "rx_freq": given[1] or None})
    retunes = [tag for tag in tags if tag[1] == "rx_rate"]
    retunes += made_true(centers, (None, given[1]))
    latest = {(n, key): value for n, key, value in stated + retunes}
    made = [(n, k, v * hop if k == "rx_rate" else v) for (n, k), v in latest.items()]
    for n, key, value in tags:
        if key == "rx_time" and (rate := tuning.at(n, "rx_rate")):
            value -= (n_taps - 1) / 2 / hop / rate
        made += [] if key in TUNING else [(n, key, value)]
    return by_offset([(n * hop, key, value) for n, key, value in made])


def resampler(tags, given, up, down, delay_samples, n_out):
    landed = [(nearest(n * up, down), n, key, value) for n, key, value in tags]
    landed = on_the_last(landed, n_out)
    tuning = Tuning([(m, key, value) for m, _, key, value in landed], given)
    at_start = {key for m, _, key, _ in landed if m == 0}
    own = {"rx_rate": given[0], "rx_freq": given[1] or None}
    own = [(0, 0, key, value) for _, key, value in known(0, own) if key not in at_start]
    made = []
    for m, n, key, value in own + landed:
        if key == "rx_rate":
            value = value * up / down
        if key == "rx_time" and (rate := tuning.at(m, "rx_rate")):
            value += (m * down / up - delay_samples - n) / rate
        made.append((m, key, value))
    return [tag for tag in made if tag[0] < n_out]


class Averages:
    """Describes one average of a stream after another, as pwelch does."""

    def __init__(self, x, given):
        tags = x.tags
        self.tuning = Tuning(tags, given)
        self.spoiled = [(0, False)]
        for n, key, value in tags:
            if key == "spoiled" and value != self.spoiled[-1][1]:
                self.spoiled.append((n, value))
        self.restarts = self.tuning.changes | {n for n, _ in self.spoiled[1:]}
        self.gaps = gaps(tags, self.tuning, x.upstream.least_gap).keys()
        self.breaks = self.restarts | self.gaps
        self.flags = [n for n, key, _ in tags if key == "flagged"]
        self.times = {n: value for n, key, value in tags if key == "rx_time"}
        self.others = [tag for tag in tags if tag[1] not in (*OF_STREAM, *FLAGS)]

    def describe(self, item, first, end, closed_at, count, apart, nfft=None, flag=False):
        values = {key: self.tuning.at(end - 1, key) for key in TUNING}
        rate, stamps = values.pop("rx_rate"), [n for n in self.times if n < end]
        values = {"averages": count, **values}
        if rate and stamps:
            stamp = max((n for n in stamps if n <= first), default=stamps[0])
            values["rx_time"] = self.times[stamp] + self.tuning.seconds(stamp, first)
        if rate:
            values |= {"rx_rate": rate / apart, "bin_width_hz": nfft and rate / nfft}
        made = known(item, values)
        made += [] if rate else [(item, "rx_time", self.times.pop(n)) for n in stamps]
        flag |= [value for n, value in self.spoiled if n < end][-1]
        flag |= any(first < n < end for n in self.breaks)
        if flag or any(first <= n < end for n in self.flags):
            made.append((item, "flagged", True))
        while self.others and self.others[0][0] < closed_at:
            made.append((item, *self.others.pop(0)[1:]))
        return made


def whole(items):
    if abs(items - round(items)) > 1e-5:
        raise Undecided
    return round(items)


class Lane:
    """An input of a correlator. Its item n stands at the common time n + shift."""

    def __init__(self, x, given, offset, least_gap):
        tags, self.source = x.tags, x.upstream.source
        self.tuning, self.shift = Tuning(tags, given), -offset
        self.settled = self.settling = ceil(x.upstream.after - 1e-9)
        self.slips, self.is_spoiled = 0, False
        self.rate = self.tuning.at(0, "rx_rate")
        times = [(n, value) for n, key, value in tags if key == "rx_time"]
        self.start_s = times[0][1] if times else None
        rates = {value for _, key, value in tags if key == "rx_rate"}
        if rates - {self.rate} or (times and (times[0][0] or not self.rate)):
            raise Undecided
        lost = gaps(tags, self.tuning, min(least_gap, x.upstream.least_gap))
        self.untimed = {n for n, items in lost.items() if items is None}
        self.gaps = {n: whole(items or 0) for n, items in lost.items()}
        if 0 in self.gaps or any(items < 0 for items in self.gaps.values()):
            raise Undecided
        self.events = sorted((self.tuning.changes | self.gaps.keys()) - {0})
        self.centers = [value for _, key, value in tags if key == "rx_freq"]
        if self.centers and self.tuning.offsets["rx_freq"][1] > 0:
            raise Undecided
        skipped = (*OF_STREAM, "integration_s")
        self.others = [tag for tag in tags if tag[1] not in skipped]


class Correlator:
    """Cuts the inputs into runs of frames, at every gap and retune, and tags them."""

    def __init__(self, inputs, given, offsets, hop, overlap, least_gap):
        self.lanes = [
            Lane(x, own, offset, least_gap)
            for x, own, offset in zip(inputs, given, offsets, strict=True)
        ]
        self.overlap = overlap  # items of a frame's window that come before its hop
        self.hop, self.rate = hop, self.lanes[0].rate
        if any(x.upstream.is_mixed for x in inputs) and any(
            lane.gaps != self.lanes[0].gaps for lane in self.lanes
        ):
            raise Undecided
        timed = [lane for lane in self.lanes if lane.start_s is not None]
        if {lane.rate for lane in self.lanes} - {self.rate, None}:
            raise Undecided
        self.start_s = timed[0].start_s if timed else None
        for lane in timed:
            lane.shift += whole((lane.start_s - self.start_s) * self.rate)
        if any(abs(lane.shift) > 1000 for lane in self.lanes):
            raise Undecided

    def first_frame(self, start):
        """The time of the first whose window is full, and clear of any filter's start."""
        lack = max(0, *(lane.settled + lane.shift - start for lane in self.lanes))
        return start + self.overlap + -(-lack // self.hop) * self.hop

    def pass_events(self, start, time):
        """Where the inputs start again, and whether each event on the way was a gap."""
        faults = []
        while due := [
            lane
            for lane in self.lanes
            if lane.events and lane.events[0] + lane.shift < time + self.hop
        ]:
            lane = min(due, key=lambda lane: lane.events[0] + lane.shift)
            item = lane.events.pop(0)
            faults.append(item in lane.gaps)
            lane.shift += lane.gaps.get(item, 0)
            lane.slips += item in lane.untimed
            lane.settled = item + lane.settling
            start = max(start, item + lane.shift)
            time = self.first_frame(start)
        return start, faults

    def are_in_step(self):
        first = self.lanes[0]
        if first.source and all(lane.source is first.source for lane in self.lanes):
            return all(lane.slips == first.slips for lane in self.lanes)
        return not any(lane.slips for lane in self.lanes)

    def runs(self, lengths):
        """Each is (its first frame's time, each input's item there, the frames left out
        before it, its frames, whether they are in step, whether a gap ends it)."""
        start = max(0, *(lane.shift for lane in self.lanes))
        start, _ = self.pass_events(start, self.first_frame(start))
        after_gap = False
        while True:
            time, shifts = self.first_frame(start), [lane.shift for lane in self.lanes]
            ends = [
                min([n, *lane.events[:1]]) + lane.shift
                for lane, n in zip(self.lanes, lengths, strict=True)
            ]
            frames, are_in_step = (min(ends) - time) // self.hop, self.are_in_step()
            if frames <= 0:
                if after_gap:  # the block may end before that gap's tag has come
                    raise Undecided
                return
            end = time + frames * self.hop
            later, faults = self.pass_events(end, end)
            if len(set(faults)) > 1:  # whichever tag comes first closes the integration
                raise Undecided
            items = [time - shift for shift in shifts]
            left_out = (time - start) // self.hop
            yield time, items, left_out, frames, are_in_step, any(faults)
            self.ends_in_event = bool(faults)
            if not faults:
                return
            start, after_gap = later, any(faults)

    def tuned_to(self, items, key):
        return self.lanes[0].tuning.at(items[0], key)

    def are_tuned_alike(self, items):
        tuned = [
            lane.tuning.at(item, "rx_freq")
            for lane, item in zip(self.lanes, items, strict=True)
            if lane.centers and self.lanes[0].centers
        ]
        return all(abs(hz - tuned[0]) < 100 for hz in tuned)

    def others_before(self, firsts, ends):
        """The tags that an integration of those items takes, and whether they flag it."""
        taken, is_flagged = [], False
        for lane, first, end in zip(self.lanes, firsts, ends, strict=True):
            while lane.others and lane.others[0][0] < end:
                n, key, value = lane.others.pop(0)
                is_flagged |= key == "flagged" or (
                    key == "spoiled" and lane.is_spoiled and n > first
                )
                lane.is_spoiled = value if key == "spoiled" else lane.is_spoiled
                taken += [] if key in FLAGS else [(key, value)]
            is_flagged |= lane.is_spoiled
        return taken, is_flagged

    def length(self, lengths):
        """The items of the input that ends the stream, whose tags all go out."""
        ends = [n + lane.shift for lane, n in zip(self.lanes, lengths, strict=True)]
        reach = self.first_frame(0) + self.hop  # within which any may be the first to end
        close = [
            n for n, end in zip(lengths, ends, strict=True) if end <= min(ends) + reach
        ]
        for lane in self.lanes:
            if any(min(close) <= tag[0] < max(close) for tag in lane.others):
                raise Undecided
        return min(close)
