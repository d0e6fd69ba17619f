"""Measures the blocks as on a bench: a stepped tone or noise goes in, and theory judges.

Each measurement takes a device, and gives its figures and the curve that they come from.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gnuradio import blocks, gpudsp, gr
from graphs import frames, run, source, through
from graphs.correlating import Rig
from operations.delays import delayed_noise

PAGE = Path(__file__).resolve().parents[2] / "docs/quality.md"
RATE_HZ, CENTER_HZ = 2.4e6, 1420.4e6
STEPS = 400  # of a sweep, in a channel: a dozen on each side lobe
# Float32 may lose 1e-5 radians in an FFT and a sum. No radio would notice this much.
ROUNDING_DEG = 0.01


class Figure(NamedTuple):
    name: str
    value: float
    limit: float
    unit: str
    is_signed: bool = False  # the limit is then either way

    @property
    def passes(self):
        return (abs(self.value) if self.is_signed else self.value) <= self.limit

    @property
    def stated_limit(self):
        return f"{'±' * self.is_signed}{self.limit:g} {self.unit}"


class Result(NamedTuple):
    figures: list[Figure]
    freqs_hz: np.ndarray
    values: np.ndarray


def decibels(gain):
    return 20 * np.log10(np.maximum(abs(gain), 1e-12))


def turned(cycles):
    return np.exp(2j * np.pi * cycles)


def worst_degrees(values):
    return abs(np.degrees(np.angle(values))).max()


def stepped_tone(cycles, dwell, gains=1):
    """Each frequency in turn, starting from the phase of its gain."""
    tones = turned(np.outer(cycles, np.arange(dwell))) * np.reshape(gains, (-1, 1))
    return tones.astype(np.complex64).ravel()


def _response(widths, gains, width_hz, pass_edge, ripple_db, stop_edge, stop_db, leak):
    """`gains` are over those of an ideal delay, at so many widths from the centre."""
    order = np.argsort(widths, axis=None)
    widths, gains = widths.ravel()[order], gains.ravel()[order]
    passed = gains[abs(widths) <= pass_edge + 1e-9]
    stopped = gains[abs(widths) >= stop_edge - 1e-9]
    figures = [
        Figure(f"Ripple to {pass_edge}", abs(decibels(passed)).max(), ripple_db, "dB"),
        Figure("Phase error", worst_degrees(passed), ROUNDING_DEG, "degrees"),
        Figure(f"{leak} from {stop_edge}", decibels(stopped).max(), stop_db, "dB"),
    ]
    return Result(figures, widths * width_hz, decibels(gains))


def channelizer(device, numchans, oversample_rate, atten):
    """Every channel's answer to each tone is a point of the one response."""
    block = gpudsp.channelizer(
        numchans, None, oversample_rate, atten, vector_output=True, device=device
    )
    hop, delay = round(numchans / oversample_rate), block.delay_samples()
    dwell = int(2 * delay / hop + 1) * hop
    # The tone also hops, so that every channel has its turn.
    steps, channels = np.arange(STEPS), np.arange(numchans)
    cycles = (steps % numchans + steps / STEPS) / numchans
    out = frames(through(source(stepped_tone(cycles, dwell)), block))
    settled = out.reshape(STEPS, -1, numchans)[:, -1]

    apart = (cycles[:, None] - channels / numchans + 0.5) % 1 - 0.5
    ends = (steps[:, None] + 1) * dwell - 1
    mixed = cycles[:, None] * (dwell - 1) - channels * (ends + 1 + hop) / numchans
    gains = settled / turned(mixed - apart * delay)
    spacing_hz = RATE_HZ / numchans
    return _response(
        apart * numchans, gains, spacing_hz, 0.4, 0.1, 0.6, -atten, "Leakage"
    )


def resampler(device, up, down):
    """A tone and its up - 1 images are the bins of an FFT of `up` outputs."""
    block = gpudsp.resampler(up, down, device=device)
    lower = min(up / down, 1)  # rate, over the input's
    margin = -(-len(block.taps()) // (up * down))  # periods that the filter spans
    n_tones = round(STEPS / lower)
    cycles = np.arange(n_tones) / n_tones - 0.5
    out = frames(through(source(stepped_tone(cycles, (margin + 1) * down)), block))
    # The stock alignment looks ahead, so a tone's first outputs have seen only that tone.
    settled = out.reshape(n_tones, -1)[:, :up]

    times = np.arange(up) * down / up - block.delay_samples()
    lines = np.fft.fft(settled / turned(np.outer(cycles, times))) / up
    images = np.arange(up)
    widths = ((cycles[:, None] + images + up / 2) % up - up / 2) / lower
    gains = lines[:, images * down % up]
    # Kaiser's formulas for a beta of 7 and this length: 72 dB, from 0.38 to 0.52.
    result = _response(
        widths, gains, lower * RATE_HZ, 0.38, 0.003, 0.52, -70, "Images and aliases"
    )

    def worst(low, high):
        return decibels(gains[(abs(widths) > low - 1e-9) & (abs(widths) < high + 1e-9)])

    # The edges that fractional_bw names lie on the slope. These are the manual's figures.
    result.figures.extend(
        [
            Figure("Ripple to 0.4", abs(worst(0, 0.4)).max(), 0.2, "dB"),
            Figure("Images and aliases from 0.5", worst(0.5, np.inf).max(), -34, "dB"),
        ]
    )
    return result


NOISE_POWER, NOISE_SAMPLES, BINS = 1e-4, 1 << 22, 1024


def _spectrum(*chain):
    """The first item of the last block, a pwelch."""
    floats = chain[-1].output_signature().sizeof_stream_item(0) // 4
    graph, sink = gr.top_block(), blocks.vector_sink_f(floats)
    graph.connect(*chain, sink)
    run(graph)
    return np.array(sink.data()[:floats])


def _noise(device):
    return gpudsp.signal_source(
        RATE_HZ, noise_power=NOISE_POWER, n_samples=NOISE_SAMPLES, device=device
    )


def _pwelch(device, nperseg=BINS, **options):
    return gpudsp.pwelch(nperseg, NOISE_SAMPLES, noverlap=0, device=device, **options)


def _floor(name, ratios, limit_db=0.02):
    """The limit is at least four standard deviations of the mean."""
    return Figure(name, 10 * np.log10(ratios.mean()), limit_db, "dB", True)


def noise_floor(device):
    """White noise of a known power reads that power over the rate, by any route."""
    density = NOISE_POWER / RATE_HZ

    def read(*before, **options):
        return _spectrum(_noise(device), *before, _pwelch(device, **options))

    hann = read() / density
    scatter = hann.std() * np.sqrt(NOISE_SAMPLES / BINS)  # the radiometer equation: 1
    # Half of the power, in half of the band.
    real = read(blocks.complex_to_real(), input_type="f32", samp_rate=RATE_HZ)[1:-1]
    chain = read(
        gpudsp.channelizer(64, vector_output=True, device=device),
        gpudsp.resampler(4, 5, vlen=64, device=device),
        nperseg=64,
        vlen=64,
    ).reshape(64, 64)[:, abs(np.fft.fftfreq(64)) < 0.35]
    hann_bins = 1.5  # its noise bandwidth
    figures = [
        _floor("Density, Hann window", hann),
        _floor("Density, flat-top window", read(window="flattop") / density),
        _floor(
            'Power in a bin, `scaling="spectrum"`',
            read(scaling="spectrum") / (hann_bins * NOISE_POWER / BINS),
        ),
        _floor("Density of real input", real / density),
        _floor("Density after 64 channels and 4/5", chain / density),
        Figure("Scatter of the bins", 100 * (scatter - 1), 10, "%", True),
    ]
    freqs_hz = np.fft.fftfreq(BINS, 1 / RATE_HZ)
    return Result(figures, *np.fft.fftshift([freqs_hz, 10 * np.log10(hann * density)], 1))


# Each part of a sample is rounded to a step of 2^-15, which adds a twelfth of its square.
ADC_DENSITY = 2 * 2.0**-30 / 12 / RATE_HZ


def adc_floor(device):
    """Beside a tone at full scale, the floor is that of the 16 bits, and none of ours."""
    n, cycles = 1 << 19, 0.1 * np.sqrt(2)
    tone = 32767 * turned(cycles * np.arange(n))
    raw = np.round([tone.real, tone.imag]).T.astype(np.int16)
    options = {"input_type": "ci16", "samp_rate": RATE_HZ, "window": ("kaiser", 20)}
    density = _spectrum(source(raw), _pwelch(device, shift=True, **options))
    freqs_hz = (np.arange(BINS) / BINS - 0.5) * RATE_HZ
    is_floor = abs(freqs_hz / RATE_HZ - cycles) > 10 / BINS
    power = (32767 / 32768) ** 2
    figures = [
        _floor("Floor of the rounding", density[is_floor] / ADC_DENSITY, 0.1),
        _floor("Power of the tone", density.sum() * RATE_HZ / BINS / power, 0.001),
    ]
    return Result(figures, freqs_hz, 10 * np.log10(density))


CHANNELS = 128
DELAYS_S = np.array([0, 154.3e-9, -2.3456e-6])  # 0.37 and -5.63 samples


def _cross(device, inputs, averages, **options):
    """[integration, baseline, bin], for the baselines (0,1), (0,2) and (1,2)."""
    band = {"samp_rate": RATE_HZ, "center_freq": CENTER_HZ, "device": device}
    block = gpudsp.xcorr(3, CHANNELS, averages, shift=True, **band, **options)
    return Rig(block, inputs).run().items(6)[:, [1, 2, 4]]


def correlator(device):
    """Three unlike cables. Nyquist's bin is left out: it is two frequencies."""
    bins = np.arange(1, CHANNELS)
    freqs_hz = (bins / CHANNELS - 0.5) * RATE_HZ
    cables = turned(-np.outer(DELAYS_S, CENTER_HZ + freqs_hz))
    tones = [stepped_tone(freqs_hz / RATE_HZ, 12 * CHANNELS, gains) for gains in cables]
    # The second of a tone's three integrations has seen only that tone.
    bare, corrected = (
        _cross(device, tones, 4, **options)[3 * bins - 2, :, bins].T
        for options in ({}, {"delay_s": DELAYS_S})
    )
    errors = bare / (cables[[0, 0, 1]] * cables[[1, 2, 2]].conj())

    averages, integrations, coherence = 256, 8, 0.5
    n = (averages * integrations + 1) * CHANNELS
    noisy = delayed_noise(n, DELAYS_S * RATE_HZ, noise_power=1 / coherence - 1)
    noisy *= turned(-DELAYS_S * CENTER_HZ)[:, None]
    found = _cross(device, noisy, averages, delay_s=DELAYS_S, normalize=True)
    found = found[:integrations, :, 1:]
    theory_rad = np.sqrt((1 - coherence**2) / (2 * averages)) / coherence
    scatter = np.sqrt(np.mean(np.angle(found) ** 2)) / theory_rad
    figures = [
        Figure("Phase of a delay", worst_degrees(errors), ROUNDING_DEG, "degrees"),
        Figure("Phase once corrected", worst_degrees(corrected), ROUNDING_DEG, "degrees"),
        Figure("Phase scatter in noise", 100 * (scatter - 1), 7, "%", True),
        Figure(
            "Coherence in noise", 100 * (found.real.mean() / coherence - 1), 1, "%", True
        ),
    ]
    phases = np.degrees(np.angle([bare[0], bare[1], *errors, *corrected]))
    return Result(figures, freqs_hz, phases)


MEASUREMENTS = {
    "64 channels": partial(channelizer, numchans=64, oversample_rate=1, atten=100),
    "20 channels at 4/3, `atten=60`": partial(
        channelizer, numchans=20, oversample_rate=4 / 3, atten=60
    ),
    "32 channels, `atten=130`": partial(
        channelizer, numchans=32, oversample_rate=1, atten=130
    ),
    "160/147": partial(resampler, up=160, down=147),
    "4/5": partial(resampler, up=4, down=5),
    "1/8": partial(resampler, up=1, down=8),
    "White noise": noise_floor,
    "A 16-bit tone": adc_floor,
    "Three inputs": correlator,
}
