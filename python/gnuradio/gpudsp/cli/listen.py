"""gpudsp listen: a scanner that hears every channel at once."""

import math
import os
import re
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections import defaultdict
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

from ..gpudsp_python import (
    _AudioOutlet,
    _ChannelGroup,
    _ScannedChannel,
    _Scanner,
    _ScannerConfig,
)
from . import channel_list, inputs, log_folder, quantities
from .channel_list import Channel
from .job import Job
from .names import freq_word
from .quantities import counted, with_unit
from .source import Source
from .speaker import open_speaker

SUMMARY = "record every transmission on many channels at once"
OUTPUTS = (
    "a folder, for a WAV file of each transmission and log.csv; or - or a named pipe, "
    "for raw 16-bit audio. With none, transmissions are only listed"
)
PLOT = None
_FM_MODES = ("nfm", "wfm", "fm")
_LEAST_AUDIO_HZ, _MOST_AUDIO_HZ = 4000, 192000
_MOST_WAV_SAMPLES = 1 << 29  # with the longest pause, still under 2 GiB
_MOST_HANG_S = 600


def _squelch(text: str) -> tuple[float, bool]:
    """A level in dB, and whether that is of full scale."""
    word = text.strip().lower()
    if word == "off":
        return -math.inf, True
    try:
        level_db = quantities.decibels(word.removesuffix("fs"))
    except ArgumentTypeError:
        level_db = math.nan
    is_absolute = word.endswith("dbfs") or level_db < 0
    if not abs(level_db) <= 200:
        raise ArgumentTypeError(f"{text!r} is not a level, such as 10, -60dBFS or off")
    return level_db, is_absolute


def _audio_rate(text: str) -> int:
    rate_hz = quantities.rate(text)
    if rate_hz % 1 or not _LEAST_AUDIO_HZ <= rate_hz <= _MOST_AUDIO_HZ:
        raise ArgumentTypeError(
            f"{text!r} is not a whole rate from {_LEAST_AUDIO_HZ} to {_MOST_AUDIO_HZ}"
        )
    return int(rate_hz)


def _time_or_zero(text: str) -> Fraction:
    is_zero = re.fullmatch(r"\s*0+\.?0*\s*[mu]?s?\s*", text)
    return Fraction(0) if is_zero else quantities.duration(text)


def _add_channel_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("channels", "Give one of the first three.")
    one_of = group.add_mutually_exclusive_group(required=True).add_argument
    one_of(
        "--select",
        type=quantities.list_of(quantities.frequency),
        metavar="HZ,HZ",
        help="these frequencies, which are offsets if the centre is not known",
    )
    one_of(
        "--spacing",
        type=quantities.spacing,
        metavar="HZ",
        help="the whole band in such steps from its centre, as in 12.5k",
    )
    one_of("--chirp", type=Path, metavar="FILE.csv", help="the memories of a CHIRP file")
    add = group.add_argument
    add(
        "--anchor",
        type=quantities.frequency,
        metavar="HZ",
        help="count --spacing from this frequency, and not from the centre",
    )
    add(
        "--include-skipped",
        action="store_true",
        help="also hear the memories that are marked to be skipped",
    )
    add(
        "--mode",
        type=str.lower,
        choices=channel_list.WIDTHS_HZ,
        help="fm is the bare discriminator, for decoders. A memory's own mode wins (nfm)",
    )
    add(
        "--bandwidth",
        type=quantities.rate,
        metavar="HZ",
        help="that a signal may fill (the mode's, or less to fit the spacing)",
    )


def add_options(parser: ArgumentParser) -> None:
    _add_channel_options(parser)
    add = parser.add_argument_group("squelch").add_argument
    add(
        "--squelch",
        type=_squelch,
        default=(6.0, False),
        metavar="DB",
        help="the signal-to-noise ratio that opens it (6); a fixed level, as in -60dBFS; "
        "or off",
    )
    add(
        "--hang",
        type=_time_or_zero,
        metavar="TIME",
        help="a longer pause ends a transmission (0.3 s; usb, lsb and cw 1.5 s)",
    )
    add = parser.add_argument_group("audio").add_argument
    add(
        "--audio-rate",
        type=_audio_rate,
        metavar="HZ",
        help="samples a second (16k; with wfm, 48k). multimon-ng takes 22050",
    )
    add(
        "--deviation",
        type=quantities.rate,
        metavar="HZ",
        help="of FM, that gives full volume (nfm 5k, wfm 75k, fm the channel's edge)",
    )
    add(
        "--deemphasis",
        type=_time_or_zero,
        metavar="TIME",
        help="of FM, or 0. Broadcasts outside the Americas need 50us (75us; fm none)",
    )
    add(
        "--split",
        type=quantities.duration,
        default=Fraction(3600),
        metavar="TIME",
        help="a longer transmission goes on in a new file (1h)",
    )
    add("--append", action="store_true", help="add to the log of an earlier run")
    add("--play", action="store_true", help="play one transmission at a time")
    add("--audio-device", metavar="NAME", help="play on this one, as in pulse or hw:1")
    add(
        "--monitor",
        type=quantities.list_of(quantities.frequency),
        metavar="HZ,HZ",
        help="play or pipe only these channels, and still record all",
    )
    inputs.add_options(parser)
    parser.set_defaults(needs_doubles=False)  # for audio of 16 bits


def _is_stream(name: str) -> bool:
    path = Path(name)
    return name == "-" or path.is_fifo() or path.is_char_device()


def _check_options(options: Any) -> None:
    folders = [name for name in options.output if not _is_stream(name)]
    is_heard = options.play or len(folders) < len(options.output)
    for flag, is_given, needed, has_it in (
        ("--anchor", options.anchor is not None, "--spacing", options.spacing),
        ("--include-skipped", options.include_skipped, "--chirp", options.chirp),
        ("--monitor", options.monitor, "--play or -o -", is_heard),
        ("--append", options.append, "-o FOLDER", folders),
    ):
        if is_given and not has_it:
            raise ValueError(f"{flag} needs {needed}")
    if len(folders) > 1:
        raise ValueError(f"-o names the folders {' and '.join(folders)}; give only one")
    for name in folders:
        is_like_file = Path(name).suffix.lower() in (".wav", ".csv", ".raw")
        if not os.path.isdir(name) and (
            os.path.lexists(name) or is_like_file or not name
        ):
            raise ValueError(
                f"-o {name} is not a folder; name one, or give - for raw audio"
            )
    if (options.hang or 0) > _MOST_HANG_S:
        raise ValueError(
            f"--hang is {float(options.hang):g} s; use 0 to {_MOST_HANG_S} s"
        )
    if options.split < 1:
        raise ValueError(f"--split is {float(options.split):g} s; use 1 s or more")


def _monitored(job: Job, channels: list[Channel], origin_hz: float) -> set[float]:
    """Their frequencies. An air band channel's name is up to 4 Hz from its own."""
    freqs_hz = {channel.freq_hz for channel in channels}
    found = set()
    for wanted_hz in job.options.monitor or []:
        _, nearest_hz = min((abs(origin_hz + hz - wanted_hz), hz) for hz in freqs_hz)
        if abs(origin_hz + nearest_hz - wanted_hz) > 50:
            raise ValueError(
                f"--monitor {freq_word(wanted_hz)} is not one of the channels; the "
                f"nearest is {freq_word(round(origin_hz + nearest_hz))}"
            )
        found.add(nearest_hz)
    return found or freqs_hz


def _group(options: Any, alike: list[Channel], monitored: set[float]) -> Any:
    mode, width_hz = alike[0].mode, alike[0].tuner_width_hz
    is_fm = mode in _FM_MODES
    # Nothing within the channel then clips the bare discriminator.
    deviation_hz = options.deviation or (0.75 * width_hz if mode == "fm" else 0)
    usual_hang_s = 1.5 if mode in ("usb", "lsb", "cw") else 0.3
    return _ChannelGroup(
        mode,
        width_hz,
        deviation_hz if is_fm else 0,
        float(options.deemphasis) if is_fm and options.deemphasis is not None else -1,
        float(usual_hang_s if options.hang is None else options.hang),
        [
            _ScannedChannel(
                each.freq_hz,
                each.reach_hz,
                log_folder.file_label(each.name),
                log_folder.log_cell(each.name),
                each.freq_hz in monitored,
            )
            for each in alike
        ],
    )


def _config(job: Job, source: Source, groups: list[list[Channel]]) -> Any:
    options, config = job.options, _ScannerConfig()
    for name, value in source.block_arguments().items():
        setattr(config, name, value)
    modes = {alike[0].mode for alike in groups}
    is_for_fm = options.deviation or options.deemphasis is not None
    if is_for_fm and modes.isdisjoint(_FM_MODES):
        flag = "--deviation" if options.deviation else "--deemphasis"
        raise ValueError(f"{flag} needs a --mode of nfm, wfm or fm")
    config.freqs_are_offsets = bool(options.spacing) and options.anchor is None
    monitored = _monitored(
        job,
        [channel for alike in groups for channel in alike],
        config.center_freq * config.freqs_are_offsets,
    )
    config.groups = [_group(options, alike, monitored) for alike in groups]
    config.audio_rate_hz = options.audio_rate or (48000 if "wfm" in modes else 16000)
    level_db, is_absolute = options.squelch
    setattr(config, "squelch_dbfs" if is_absolute else "squelch_snr_db", level_db)
    config.longest_s = min(float(options.split), _MOST_WAV_SAMPLES / config.audio_rate_hz)
    config.is_dated = source.facts.start_s is not None
    return config


def _outlets(job: Job, source: Source, rate_hz: int, opened: ExitStack) -> list[Any]:
    """The speaker is the first, if there is one."""
    options, outlets = job.options, []
    if options.play:
        pipe = open_speaker(job, options.audio_device or "", rate_hz)
        opened.callback(os.close, pipe)
        # A sound card's clock may be slower than a radio's, which cannot wait for it.
        outlets.append(_AudioOutlet(pipe, "to the sound device", not source.can_wait))
    for name in filter(_is_stream, options.output):
        if name == "-":
            pipe, name = job.claim_stdout(), "standard output"
            if os.isatty(pipe):
                raise ValueError("standard output is a terminal; pipe it, or give --play")
        else:
            pipe = job.create(job.claim(Path(name)))
            opened.callback(os.close, pipe)
        outlets.append(_AudioOutlet(pipe, os.fsencode(name), False))
    return outlets


class _Reporter:
    """Tells of each transmission as it ends, and tells the job that work goes on."""

    def __init__(
        self, job: Job, scanner: Any, groups: list[list[Channel]], folder: str | None
    ) -> None:
        self._job, self._scanner, self._groups, self._folder = (
            job,
            scanner,
            groups,
            folder,
        )
        self._activity = self._told = 0
        job.polls.append(self._poll)
        job.finishers += [scanner.finish_files, self._sum_up]

    def _poll(self) -> None:
        job, scanner = self._job, self._scanner
        if job.is_stopping and job.options.play:  # what is still to play may be minutes
            scanner.abandon_outlet(0)
        if (activity := scanner.activity()) != self._activity:
            self._activity, job.output_moved_s = activity, time.monotonic()
        job.remark = f"{scanner.count_open()} open, {scanner.count_ended()} heard"
        self._tell_news()

    def _tell_news(self) -> None:
        for heard in self._scanner.take_news():
            self._told += 1
            name = log_folder.printable(self._groups[heard.group][heard.channel].name)
            when = f"{heard.start_s:9.2f} s"
            if heard.unix_time_s is not None:
                when = quantities.iso_time(Fraction(heard.unix_time_s))[:19] + "Z"
            self._job.console.say(
                f"{when}{with_unit(round(heard.freq_hz), 'Hz'):>17}"
                f"{heard.duration_s:9.2f} s{heard.snr_db:7.1f} dB  {name}".rstrip()
            )

    def _sum_up(self) -> None:
        self._tell_news()
        ended = self._scanner.count_ended()
        channels = counted(sum(map(len, self._groups)), "channel")
        words = f"{counted(ended, 'transmission')} on {channels}"
        if ended > self._told:
            words += f", of which {ended - self._told:,} came too fast to show here"
        if self._folder:
            words = f"{Path(self._folder, log_folder.LOG)}: {words}"
        self._job.console.say(words)


def build(job: Job) -> None:
    options = job.options
    options.play = options.play or options.audio_device is not None
    _check_options(options)
    source = inputs.open_input(job, options.input)
    if source.streams > 1:
        raise ValueError(
            f"{source.facts.name} has {source.streams} streams; choose one with --pick"
        )
    by_kind = defaultdict(list)
    for channel in channel_list.chosen(job, source):
        by_kind[channel.mode, channel.width_hz].append(channel)
    groups = list(by_kind.values())
    config = _config(job, source, groups)
    folder = next((name for name in options.output if not _is_stream(name)), None)
    with ExitStack() as opened:  # the scanner keeps copies of these descriptors
        config.outlets = _outlets(job, source, int(config.audio_rate_hz), opened)
        scanner = _Scanner(config)
        if folder:  # last, so that nothing is touched if the rest is refused
            log = log_folder.open_log(job, Path(folder))
            opened.callback(os.close, log)
            scanner.record_in(os.fsencode(folder), log)
    job.graph.connect(source, scanner)
    _Reporter(job, scanner, groups, folder)
