"""The channels that gpudsp channelize is asked for, and the blocks that make them."""

import math
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

from ..gpudsp_python import channelizer, tuner
from . import names
from .quantities import with_unit
from .source import Source

_MOST_CHANNELS = 1 << 20
_PASSBAND = 0.4


@dataclass(frozen=True)
class Channels:
    blocks: list[Any]  # one for each stream, with a vector of all the channels
    freqs_hz: list[float]
    spacing_hz: float
    rate_hz: float
    # Of the grid that numbers them. With none, they are numbered in their own order.
    grid_count: int | None
    delay_frames: int = 0

    def number(self, place: int, offset_hz: float) -> int:
        if self.grid_count is None:
            return place
        return round(offset_hz / self.spacing_hz) % self.grid_count


def make(options: Namespace, source: Source, output_type: str) -> Channels:
    if not options.select:
        return _on_the_grid(options, source, output_type)
    _require_in_band(options, source)
    try:
        return _tuned(options, source, output_type)
    except ValueError:
        # The channelizer has deeper stop bands, and narrower channels, than the tuner.
        if options.bandwidth or not _is_on_the_grid(options, source):
            raise
        return _on_the_grid(options, source, output_type)


def _require_in_band(options: Namespace, source: Source) -> None:
    rate_hz, center_hz = source.facts.rate_hz, source.facts.center_hz or 0.0
    for freq_hz in options.select:
        if abs(freq_hz - center_hz) > rate_hz / 2:
            low, high = (
                names.freq_word(center_hz + side * rate_hz / 2) for side in (-1, 1)
            )
            raise ValueError(
                f"a frequency of --select is {freq_hz:.15g}; use {low} to {high}"
            )


def _spacing_hz(options: Namespace, source: Source) -> float:
    if options.channels:
        return float(source.facts.rate_hz / options.channels)
    if options.spacing:
        return float(options.spacing)
    if options.select and options.bandwidth:
        return float(min(max(options.bandwidth) / 2 / _PASSBAND, source.facts.rate_hz))
    raise ValueError("give --channels or --spacing, or else --select and --bandwidth")


def _is_on_the_grid(options: Namespace, source: Source) -> bool:
    spacing_hz, center_hz = _spacing_hz(options, source), source.facts.center_hz or 0.0
    doubt_hz = min(spacing_hz / 1000, 25.0)  # of a number as typed, or a radio's tuning
    return all(
        abs(math.remainder(freq_hz - center_hz, spacing_hz)) <= doubt_hz
        for freq_hz in options.select
    )


def _require_room(options: Namespace, spacing_hz: float, most_hz: float) -> None:
    if options.bandwidth and max(options.bandwidth) > most_hz * (1 + 1e-12):
        raise ValueError(
            f"--bandwidth is {with_unit(max(options.bandwidth), 'Hz')}; use up to "
            f"{with_unit(most_hz, 'Hz')} for channels {with_unit(spacing_hz, 'Hz')} "
            "apart, or raise --oversample"
        )


def _tuned(options: Namespace, source: Source, output_type: str) -> Channels:
    facts, spacing_hz = source.facts, _spacing_hz(options, source)
    rate_hz = spacing_hz * options.oversample
    if not spacing_hz <= rate_hz <= facts.rate_hz * (1 + 1e-12):
        raise ValueError(
            f"--oversample {options.oversample} and a spacing of "
            f"{with_unit(spacing_hz, 'Hz')} give {with_unit(rate_hz, 'S/s')}; use from "
            f"the spacing up to the input's {with_unit(facts.rate_hz, 'S/s')}"
        )
    rate_hz = min(rate_hz, facts.rate_hz)
    _require_room(options, spacing_hz, rate_hz)
    passband = _PASSBAND if options.passband is None else options.passband
    if not 0 < passband <= options.oversample / 2:
        raise ValueError(
            f"--passband is {passband:g}; use up to {float(options.oversample / 2):g}, "
            "or raise --oversample"
        )
    widths_hz = options.bandwidth or [2 * passband * spacing_hz]
    if len(widths_hz) not in (1, len(options.select)):
        raise ValueError(
            f"--bandwidth has {len(widths_hz)} values; give one, or one for each of the "
            f"{len(options.select)} of --select"
        )
    blocks = [
        tuner(
            options.select,
            out_rate_hz=rate_hz,
            bandwidth_hz=[min(width_hz, rate_hz) for width_hz in widths_hz],
            atten=options.atten,
            vector_output=True,
            output_type=output_type,
            **source.block_arguments(one_stream=True),
        )
        for _ in range(source.streams)
    ]
    count = max(round(facts.rate_hz / spacing_hz), 1)
    offsets_hz = {freq_hz - (facts.center_hz or 0.0) for freq_hz in options.select}
    nearest = {round(offset_hz / spacing_hz) % count for offset_hz in offsets_hz}
    has_grid = (options.channels or options.spacing) and len(nearest) == len(offsets_hz)
    return Channels(
        blocks, options.select, spacing_hz, rate_hz, count if has_grid else None
    )


def _channel_count(options: Namespace, source: Source) -> int:
    rate_hz = source.facts.rate_hz
    count: int = options.channels or max(round(rate_hz / _spacing_hz(options, source)), 1)
    # Each stream has a channelizer of its own.
    if count > (most := min(_MOST_CHANNELS, (1 << 22) // source.streams)):
        given = (
            "--channels is" if options.channels else "the channels of --spacing number"
        )
        streams = f", with {source.streams} streams" if most < _MOST_CHANNELS else ""
        raise ValueError(f"{given} {count}; use 1 to {most}{streams}")
    if options.spacing and abs(count * options.spacing / rate_hz - 1) > 1e-6:
        # Another spacing would put all but the middle channel beside its signal.
        fitting_hz = round(math.ceil(rate_hz / options.spacing) * options.spacing, 3)
        raise ValueError(
            f"--spacing {with_unit(options.spacing, 'Hz')} does not divide the rate, "
            f"{with_unit(rate_hz, 'S/s')}; name the channels with --select, record at "
            f"{names.rate_word(fitting_hz)}, or first run gpudsp resample --to "
            f"{names.rate_word(fitting_hz)}"
        )
    return count


def _on_the_grid(options: Namespace, source: Source, output_type: str) -> Channels:
    facts, count = source.facts, _channel_count(options, source)
    if count % options.oversample or options.oversample < 1:
        raise ValueError(
            f"--oversample is {options.oversample}; use {count}/D for a whole D "
            f"up to {count}"
        )
    decimation, spacing_hz = int(count / options.oversample), facts.rate_hz / count
    passband = _PASSBAND if options.passband is None else options.passband
    if options.bandwidth:
        if len(options.bandwidth) > 1:
            raise ValueError("--bandwidth has several values; give one, or use --select")
        _require_room(options, spacing_hz, (options.oversample - 0.2) * spacing_hz)
        passband = options.bandwidth[0] / 2 / spacing_hz
    chosen = options.map
    if not (chosen or options.select or facts.format.is_complex):
        chosen = list(range((count + 1) // 2))  # the rest are their mirror images
    blocks = [
        channelizer(
            count,
            None,
            float(options.oversample),
            options.atten,
            passband=passband,
            channel_map=chosen,
            channel_freqs_hz=options.select,
            vector_output=True,
            output_type=output_type,
            **source.block_arguments(one_stream=True),
        )
        for _ in range(source.streams)
    ]
    # The filter's delay is taken out, so that the output spans what the input does.
    delay_frames = round(blocks[0].delay_samples() / decimation)
    source.padding_frames = delay_frames * decimation
    freqs_hz, rate_hz = blocks[0].channel_freqs_hz(), facts.rate_hz / decimation
    return Channels(blocks, freqs_hz, spacing_hz, rate_hz, count, delay_frames)
