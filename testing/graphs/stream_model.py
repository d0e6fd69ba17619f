"""What each block makes of whole streams, in float64.

A function here takes its block's input streams and arguments, and gives its outputs.
"""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import pairwise
from math import ceil

import numpy as np
import scipy.signal
from gnuradio.gpudsp.bench import arb_reference, reference
from numpy.lib.stride_tricks import sliding_window_view
from operations.spec import TOLERANCE, every
from operations.specs.arb_resampler import exact, times_of
from operations.specs.resampler import by_scipy, start_of

from graphs import tag_model, tuner_model
from graphs.tag_model import known
from graphs.upstream_model import Upstream, joined

FROM_SPECS = {}  # the shapes of each block that needs no function here
for each in every("DRAWN"):
    FROM_SPECS.setdefault(each.as_stream()[1], []).append(each)


@dataclass(eq=False)
class Stream:
    values: np.ndarray  # [time, vlen]
    tags: list = field(default_factory=list)
    # The most that float32 may have moved a value. Each block passes its input's on, and
    # adds TOLERANCE of its peak: some thirty roundings.
    error: float = 0.0
    sample_type: str = ""
    upstream: Upstream = field(default_factory=lambda: Upstream(object()))

    def __post_init__(self):
        self.sample_type = self.sample_type or (
            "cf32" if np.iscomplexobj(self.values) else "f32"
        )

    def __len__(self):
        return len(self.values)

    @property
    def form(self):
        return self.sample_type, self.values.shape[1]

    @property
    def peak(self):
        return peak(self.values)

    @property
    def rounded(self):
        return self.error + TOLERANCE * self.peak


def peak(values):
    return np.abs(values).max(initial=0.0)


def filtered(x, y, taps, tags):
    return Stream(y, tags, np.linalg.norm(taps) * x.rounded + TOLERANCE * peak(y))


def squared(error, y, tags, run):
    """y is a mean of products of values that are each out by up to `error`. They are
    summed in float32 in runs, in which a steady tone may always round the same way."""
    root = np.sqrt(peak(y))
    own = (TOLERANCE + run * 2**-24) * root**2
    return Stream(y, tags, (root + error) ** 2 - root**2 + own)


def given(x, options):
    samp_rate = options.get("samp_rate")
    is_void = x.upstream.misstates(samp_rate)
    return None if is_void else samp_rate, options.get("center_freq", 0.0)


def outputs_of(kind, inputs, options, shape):
    """Of the block of ours that has this name. The shape counts only in FROM_SPECS."""
    true = [
        replace(x, tags=list(tag_model.made_true(x.tags, given(x, options))))
        for x in inputs
    ]
    if kind == "synthesizer":  # which is told the centre of its output, not of its input
        true = inputs
    made = (
        by_spec(shape, true) if kind in FROM_SPECS else globals()[kind](*true, **options)
    )
    ratio, *spread = rate_and_spread(kind, **options)
    upstream = joined(inputs).through_ours(options.get("samp_rate"), ratio, *spread)
    if kind in ("channelizer", "synthesizer", "resampler", "arb_resampler", *FROM_SPECS):
        upstream = upstream.filtered(ratio, options.get("oversample_rate", 1) != 1)
    elif kind == "tuner":
        upstream = upstream.filtered(ratio, True)
    else:
        upstream = replace(upstream, sample_items=1.0, is_mixed=False)
    for y in made:
        y.upstream = upstream
    return made


def rate_and_spread(kind, *, taps=(), **o):
    """Outputs for an input, and the inputs that its filter spreads a break over."""
    if kind == "channelizer":
        decimation = round(o["numchans"] / o["oversample_rate"])
        return 1 / decimation, 0, max(len(taps) - decimation, 0)
    if kind == "tuner":
        ratio = o["out_rate_hz"] / o["samp_rate"]
        reach = 0 if len(taps) else 8 * np.log(10) / np.pi / 0.2 / ratio
        return ratio, reach, reach + max(len(taps) - 1, 0)
    if kind == "synthesizer":
        hop = round(o["numchans"] / o["oversample_rate"])
        return hop, 0, (len(taps) - 1) // hop
    if kind == "resampler":
        up = o["interpolation"]
        start = start_of(o["align"], len(taps), up)
        return up / o["decimation"], start / up, (len(taps) - 1 - start) / up
    if kind == "arb_resampler" and len(taps):
        before = len(taps) // 2 % o["flt_size"] / o["flt_size"]
        return o["rate"], before, (len(taps) - 1) / o["flt_size"] - before
    if kind == "arb_resampler":
        reach = arb_reference.designed_filter()[1] / min(o["rate"], 1)
        return o["rate"], reach, reach
    if kind in FROM_SPECS:
        return (1.0,)
    inputs = {
        "pwelch": lambda: o["averages"] * (o["nperseg"] - o["noverlap"]),
        "xcorr": lambda: o["averages"] * o["numchans"],
        "x_engine": lambda: o["averages"],
        "lag_correlator": lambda: o["length"],
    }
    return (1 / inputs[kind](),)


def carry_last_tags(items, tags, late):
    """The last item goes out again for tags that came after it."""
    if late and items:
        late = [("averages", 0), ("flagged", True), *late]
        tags += [(len(items), *tag) for tag in late]
        items.append(items[-1])


def windows(x, width, hop):
    """[frame, width]: a frame ends with each whole hop of x, and zeros come before x."""
    padded = np.pad(x, (width, 0))
    return sliding_window_view(padded, width)[hop::hop]


def channelize(x, taps, numchans, decimation):
    """reference.channelize for all frames at once."""
    if len(x) < decimation:
        return np.zeros((0, numchans), complex)
    width = -(-len(taps) // numchans) * numchans
    bins = reference.spectra(windows(x, width, decimation), taps, numchans)
    turns = np.outer((np.arange(len(bins)) + 2) * decimation, range(numchans)) % numchans
    return bins * np.exp(-2j * np.pi * np.arange(numchans) / numchans)[turns]


def signal_source(*, samp_rate, freqs_hz, amplitudes, n_samples, center_freq, **_):
    cycles = (np.array(freqs_hz) - center_freq) / samp_rate
    tones = np.exp(2j * np.pi * np.outer(range(n_samples), cycles)) @ amplitudes
    tags = known(0, {"rx_rate": samp_rate, "rx_freq": center_freq}) if n_samples else []
    upstream = Upstream(object(), stated_rate=samp_rate)
    return [Stream(tones[:, None], tags, TOLERANCE * sum(amplitudes), "", upstream)]


def channelizer(x, *, numchans, taps, oversample_rate, vector_output, **options):
    decimation = round(numchans / oversample_rate)
    freqs_hz = options.get("channel_freqs_hz", [])
    channels = list(options.get("channel_map") or range(len(freqs_hz) or numchans))
    model = tag_model.Channelizer(
        numchans, decimation, len(taps), channels, freqs_hz, vector_output
    )
    samples = x.values[:, 0]
    if model.needs_one_more(x.tags, len(x) // decimation):
        zero = (1 + 1j) / 256 if x.sample_type == "cu8" else 0  # the nearest that it has
        samples = np.append(samples, [zero] * (-len(x) % decimation))
    frames = channelize(samples, taps, numchans, decimation)
    maps, tags = model.follow(x.tags, given(x, options), len(frames))
    y = np.empty((len(frames), len(channels)), complex)
    for first, chosen in maps.items():
        y[first:] = frames[first:, [k or 0 for k in chosen]] * [
            k is not None for k in chosen
        ]
    ports = np.hsplit(y, len(tags))
    return [filtered(x, port, taps, own) for port, own in zip(ports, tags, strict=True)]


def tuner(x, *, freqs_hz, out_rate_hz, vector_output, taps=(), **options):
    period = Fraction(options["samp_rate"]) / Fraction(out_rate_hz)
    if len(x) > (50_000 if len(taps) else 1000) * period:
        raise tag_model.Undecided  # its sum is slow, frame by frame
    y, tags = tuner_model.tune(
        x.values[:, 0], x.tags, given(x, options), freqs_hz, period, taps, vector_output
    )
    ports = zip(np.hsplit(y, len(tags)), tags, strict=True)
    return [filtered(x, port, taps if len(taps) else [1], own) for port, own in ports]


def synthesizer(
    x, *, numchans, taps, oversample_rate, channel_map, vector_input, **options
):
    hop = round(numchans / oversample_rate)
    n = np.arange(len(x) * hop)
    y = np.zeros(len(n), complex)
    for column, k in zip(x.values.T, channel_map, strict=True):
        faster = scipy.signal.upfirdn(taps.astype(float), np.append(column, 0), hop)[n]
        y += faster * np.exp(2j * np.pi * (k * (n + 2 * hop) % numchans) / numchans)
    steps = np.rint(np.fft.fftfreq(numchans) * numchans)[channel_map]
    tags = tag_model.synthesizer(
        x.tags, given(x, options), hop, steps / numchans, len(taps), vector_input
    )
    gain = taps * len(channel_map)
    return [filtered(x, y[:, None], gain, tags if len(x) else [])]


def resampler(x, *, interpolation, decimation, taps, align, **options):
    up, down = interpolation, decimation
    y = by_scipy(x.values.T, taps, up, down, align).T if len(x) else x.values * taps[0]
    delay = ((len(taps) - 1) / 2 - start_of(align, len(taps), up)) / up
    tags = tag_model.resampler(x.tags, given(x, options), up, down, delay, len(y))
    return [filtered(x, y, taps, tags)]


def arb_resampler(x, *, rate, taps=None, flt_size=32, **options):
    if len(x) * max(rate, 1) * x.form[1] > 50_000:
        raise tag_model.Undecided  # its sum is slow, term by term
    times = times_of(len(x), rate)
    if taps is None:
        y, delay, taps = arb_reference.by_design(x.values.T, times, rate).T, 0, [1.0]
    else:
        y = arb_reference.by_taps(x.values.T, times, taps, flt_size).T
        delay = ((len(taps) - 1) / 2 - len(taps) // 2 % flt_size) / flt_size
    up, down = exact(rate).as_integer_ratio()
    tags = tag_model.resampler(x.tags, given(x, options), up, down, delay, len(y))
    # In a short stream, an output may be far smaller than the samples that it sums.
    own = TOLERANCE * max(peak(y), x.peak * min(rate, 1))
    return [Stream(y, tags, np.linalg.norm(taps) * x.rounded + own)]


def by_spec(shape, inputs):
    n, error = min(map(len, inputs)), sum(x.rounded for x in inputs)
    rows = shape.answer(np.array([x.values[:n, 0] for x in inputs]))
    return [
        Stream(y[:, None].astype(complex), [tag for tag in x.tags if tag[0] < n], error)
        for y, x in zip(rows, inputs, strict=True)
    ]


def powers(x, window, step, nfft):
    """[segment, stream, bin] of |X|^2, one-sided if x is real."""
    segments = sliding_window_view(x, len(window), 0)[::step] * window
    if np.iscomplexobj(x):
        return abs(np.fft.fft(segments, nfft)) ** 2
    one_sided = abs(np.fft.rfft(segments, nfft)) ** 2
    one_sided[..., 1 : (nfft + 1) // 2] *= 2
    return one_sided


def pwelch(x, *, nperseg, averages, noverlap, nfft, window, mode, scaling, **options):
    window, step = scipy.signal.get_window(window, nperseg), nperseg - noverlap
    told, holds = tag_model.Averages(x, given(x, options)), mode != "mean"
    # What is held is spared each gap, and all that a filter spreads a break over.
    gaps = {*told.gaps, *told.flags} - told.restarts if holds else set()
    smear = ceil(x.upstream.after) if holds else 0
    cuts = sorted({0, *told.restarts, *gaps, len(x)})
    spectra, tags, most_scale, held, is_owed_a_flag = [], [], 0.0, 0.0, False
    for cut, stop in pairwise(cuts):
        start = cut + smear + (cut in gaps)
        held = held if cut in gaps and x.upstream.before == 0 else 0.0
        is_owed_a_flag |= cut == 0 and cut in gaps
        rate = told.tuning.at(cut, "rx_rate") or 1.0
        scale = 1 / (rate * (window**2).sum() if scaling == "density" else 1)
        each = []
        if stop - start >= nperseg:
            most_scale = max(most_scale, scale)
            each = scale * powers(x.values[start:stop], window, step, nfft)
        for first in range(0, len(each), averages):
            count = min(averages, len(each) - first)
            begin = start + first * step
            end = begin + (count - 1) * step + nperseg
            closed_at = end if count == averages else stop
            flag = is_owed_a_flag or (count < averages and stop in gaps)
            tags += told.describe(
                len(spectra), begin, end, closed_at, count, averages * step, nfft, flag
            )
            held = np.maximum(held, each[first : first + count].max(0))
            spectra.append(held if holds else each[first : first + count].mean(0))
            is_owed_a_flag = False
        is_owed_a_flag |= stop in gaps and len(each) % averages == 0
    carry_last_tags(spectra, tags, [tag[1:] for tag in told.others])
    bins = nfft if np.iscomplexobj(x.values) else nfft // 2 + 1
    y = np.reshape(spectra, (len(spectra), x.form[1] * bins))
    error = np.sqrt(2 * most_scale) * np.linalg.norm(window) * x.rounded
    return [squared(error, y, tags, 64)]


def check_level(inputs, told):
    """The model of the lag correlator is of inputs that it need not shift or doubt."""
    one_source = joined(inputs).source
    timed = [own.times for own in told if own.times]
    is_mixed = any(x.upstream.is_mixed for x in inputs)
    for own in told:
        lost = [n for n in own.gaps if n not in own.times]
        lacks_start = own.times and (
            0 not in own.times or not own.tuning.at(0, "rx_rate")
        )
        if (
            (own.times and own.times != timed[0])
            or set(own.gaps) != set(told[0].gaps)
            or own.tuning.values["rx_rate"][-1] != told[0].tuning.values["rx_rate"][-1]
            or ((lost or lacks_start or (is_mixed and own.gaps)) and not one_source)
        ):
            raise tag_model.Undecided


def lag_correlator(*inputs, length, max_lag, **options):
    n = min(map(len, inputs))
    told = [tag_model.Averages(x, given(x, options)) for x in inputs]
    check_level(inputs, told)
    items, tags = [], []
    for first in range(0, n, length):
        end = min(first + length, n)
        first_input, *others = (x.values[first:end, 0] for x in inputs)
        padding = (0, length - len(first_input))
        lags = [
            reference.lags(np.pad(x, padding), np.pad(first_input, padding), max_lag)
            for x in others
        ]
        each = [
            t.describe(len(items), first, end, end, end - first, length) for t in told
        ]
        made = each[0] + [
            tag for own in each[1:] for tag in own if tag[1] not in tag_model.OF_STREAM
        ]
        flags = [tag for tag in made if tag[1] == "flagged"]
        tagged = [t.tuning.tagged_center(end - 1) for t in told]
        apart = [hz - tagged[0] for hz in tagged if None not in (hz, tagged[0])]
        if any(abs(hz) >= 100 for hz in apart):
            flags.append((len(items), "flagged", True))
        tags += [tag for tag in made if tag[1] != "flagged"] + flags[:1]
        items.append(lags)
    y = np.reshape(items, (len(items), (len(inputs) - 1) * (2 * max_lag + 1)))
    error = max(x.rounded for x in inputs) * max(x.peak for x in inputs)
    error = 2 * np.sqrt(min(length, n)) * error + TOLERANCE * peak(y)
    return [Stream(y.astype(complex), tags, error)]


def integrate(inputs, cutter, averages, frames_of, bins_of, lag, first_tags):
    """Visibilities as [item, baseline, bin], and their tags."""
    hop, rate, lengths = cutter.hop, cutter.rate, [len(x) for x in inputs]
    made, tags, is_owed_a_flag = [], [], False
    runs = list(cutter.runs(lengths))
    length = cutter.length(lengths)
    for run in runs:
        time, items, left_out, n_frames, are_in_step, ends_in_gap = run
        pieces = [
            x.values[n - cutter.overlap : n + n_frames * hop]
            for x, n in zip(inputs, items, strict=True)
        ]
        frames = frames_of(np.array(pieces))
        center = cutter.tuned_to(items, "rx_freq")
        freqs, width = bins_of(center, cutter.tuned_to(items, "channel_freqs_hz"))
        # Integrations count from the frames that were left out.
        cuts = sorted({0, *range(-left_out % averages, n_frames, averages), n_frames})
        ends_whole = (left_out + n_frames) % averages == 0
        for first, end in pairwise(cuts):
            count, is_cut = end - first, end == n_frames and not ends_whole
            told = {"averages": count, "rx_freq": center, "channel_freqs_hz": freqs}
            if cutter.start_s is not None:
                told["rx_time"] = cutter.start_s + (time + first * hop - lag) / rate
            if rate:
                told["rx_rate"] = rate / (averages * hop)
                told |= {"integration_s": count * hop / rate, "bin_width_hz": width}
            ends = [n + end * hop for n in items]
            if is_cut and run is runs[-1]:
                if cutter.ends_in_event:
                    raise tag_model.Undecided  # an event or the end may close it
                ends = [max(n, length) for n in ends]
            others, is_flagged = cutter.others_before(
                [n + first * hop for n in items], ends
            )
            is_flagged |= (
                (is_owed_a_flag and first == 0)
                or (ends_in_gap and is_cut)
                or not (are_in_step and cutter.are_tuned_alike(items))
            )
            tags += known(len(made), told | ({} if made else first_tags))
            tags += [(len(made), *tag) for tag in others]
            tags += [(len(made), "flagged", True)] * is_flagged
            made.append(reference.visibilities(frames[:, first:end]))
        is_owed_a_flag = ends_in_gap and ends_whole
    carry_last_tags(made, tags, cutter.others_before(lengths, [length] * len(inputs))[0])
    return made, tags


def visibilities(made, tags, inputs, bins, gain, mode):
    baselines = len(inputs) * (len(inputs) + 1) // 2
    v = np.reshape(made, (len(made), baselines, bins)).astype(complex)
    summed = bins if mode == "continuum" else 1
    y = v.reshape(len(v), baselines * bins // summed, summed).sum(-1)
    error = gain * np.sqrt(summed) * max(x.rounded for x in inputs)
    return [squared(error, y, tags, 256)]


def xcorr(*inputs, numchans, averages, taps, offset_samples, phase_rad, mode, **options):
    width = -(-len(taps) // numchans) * numchans
    stated = [given(x, options) for x in inputs]
    cutter = tag_model.Correlator(
        inputs, stated, offset_samples, numchans, width - numchans, 0.5
    )
    is_complex = np.iscomplexobj(inputs[0].values)
    cycles = (np.fft.fftfreq if is_complex else np.fft.rfftfreq)(numchans)

    def frames_of(pieces):
        each = sliding_window_view(pieces[..., 0], width, 1)[:, ::numchans]
        bins = reference.spectra(each, taps, numchans)[..., : len(cycles)]
        return bins * np.exp(-1j * np.array(phase_rad))[:, None, None]

    def bins_of(center, _):
        if not cutter.rate:
            return None, None
        freqs, width_hz = center + cycles * cutter.rate, cutter.rate / numchans
        if mode == "continuum":
            return [freqs.mean()], width_hz * len(freqs)
        return list(freqs), width_hz

    lag = (len(taps) - numchans) / 2
    zeros = [0.0] * len(inputs)
    removed = dict.fromkeys(("delay_s", "delay_rate", "phase_rate_rad_s"), zeros)
    removed |= {"offset_samples": offset_samples, "phase_rad": phase_rad}
    first = {"tracked": False, "corrections": removed | {"gain": [1.0] * len(inputs)}}
    made, tags = integrate(inputs, cutter, averages, frames_of, bins_of, lag, first)
    return visibilities(made, tags, inputs, len(cycles), np.linalg.norm(taps), mode)


def x_engine(*inputs, numchans, averages, mode, **options):
    stated, offsets = [given(x, options) for x in inputs], [0] * len(inputs)
    cutter = tag_model.Correlator(inputs, stated, offsets, 1, 0, 0.5 / numchans)

    def bins_of(_, freqs):
        if mode == "continuum":
            return freqs and [np.mean(freqs)], cutter.rate and cutter.rate * numchans
        return freqs, cutter.rate

    first = {"tracked": False}
    made, tags = integrate(inputs, cutter, averages, lambda x: x, bins_of, 0, first)
    return visibilities(made, tags, inputs, numchans, 1.0, mode)
