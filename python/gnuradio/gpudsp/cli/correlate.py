"""gpudsp correlate: the visibilities of two or more inputs."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import pmt
from gnuradio import blocks

from ..gpudsp_python import resampler, xcorr
from ..observing.tracker import tracker
from . import inputs, keys, quantities
from .formats import Format
from .job import Job
from .quantities import counted, with_unit
from .source import Source
from .tap import Tap
from .visibilities import BandSum, Overview, Sink

SUMMARY = "correlate two or more inputs"
OUTPUTS = "NAME.uvh5, or NAME.csv in the format of effex"
PLOT = "amplitude and phase against frequency and time, and the lag peak"
_EFFEX_NAMES = {
    "--rate": ["--bandwidth", "-B"],
    "--freq": ["--frequency", "-F"],
    "--time": ["-T"],
    "--gain": ["-G"],
}
_EFFEX_RADIO = {"rate": 2.4e6, "freq": 1420.4e6, "gain": 49.6}
_SHORTEST_CALIBRATION = 1024
_TAPS_PER_CHANNEL = 4


def _numbers(wanted: str, *counts: int) -> Any:
    def parse(text: str) -> list[float]:
        if text.count(",") + 1 not in counts:
            raise ArgumentTypeError(f"{text!r} is not {wanted}")
        return quantities.list_of(quantities.real)(text)

    return parse


def _target(text: str) -> dict[str, Any]:
    if text.lower() == "sun":
        return {"body": "sun"}
    ra_deg, dec_deg = _numbers("RA,DEC in degrees, or sun", 2)(text)
    return {"ra_deg": ra_deg, "dec_deg": dec_deg}


def add_options(parser: ArgumentParser) -> None:
    inputs.add_options(parser, _EFFEX_NAMES, several=True)
    parser.set_defaults(radio_defaults=_EFFEX_RADIO)
    add = parser.add_argument
    add(
        "-R",
        "--resolution",
        type=quantities.count,
        default=4096,
        metavar="N",
        help="channels (4096)",
    )
    one_of = parser.add_mutually_exclusive_group().add_argument
    one_of(
        "-N",
        "--num_samp",
        "--num-samp",
        type=quantities.count,
        default=1 << 18,
        metavar="N",
        help="samples in an integration (2^18)",
    )
    one_of("--interval", type=quantities.duration, metavar="TIME", help="or its length")
    add(
        "-M",
        "--mode",
        type=str.lower,
        choices=("spectrum", "continuum", "test"),
        default="spectrum",
        help="every channel (spectrum), their sum, or their sum under a sweeping delay",
    )
    add("--remove-dc", action="store_true", help="take out each input's mean")

    group = parser.add_argument_group(
        "calibration",
        "It takes out the delay, phase and gain of each input against the first, as they "
        "are in a signal that all share. The c key makes one at any time.",
    )
    one_of = group.add_mutually_exclusive_group().add_argument
    one_of("--calibrate", action="store_true", help="at the start; USB radios need it")
    one_of(
        "--no-calibrate",
        action="store_true",
        help="or not, even for separate radios, whose own clocks then line them up",
    )
    one_of("--calibration", type=Path, metavar="FILE", help="or use these corrections")
    add = group.add_argument
    add(
        "--save-calibration",
        type=Path,
        metavar="FILE",
        help="calibrate, and keep the result",
    )
    add(
        "--max-lag",
        type=quantities.count,
        metavar="N",
        help="how many samples apart they may be (2^17, or 2^19 for separate radios)",
    )

    add = parser.add_argument_group(
        "observing", "For UVH5 files and tracking."
    ).add_argument
    add(
        "--site",
        type=_numbers("LAT,LON or LAT,LON,HEIGHT", 2, 3),
        metavar="LAT,LON,HEIGHT",
        help="in degrees north and east, and metres",
    )
    add(
        "--antenna",
        type=_numbers("EAST,NORTH,UP", 3),
        action="append",
        metavar="E,N,U",
        help="an input's place in metres from the site; once for each input",
    )
    add("--feeds", metavar="LETTERS", help="each input's polarisation, as in xyxy")
    add("--track", type=_target, metavar="RA,DEC", help="follow this, in degrees, or sun")


def _shared_format(sources: list[Source]) -> Format:
    """Floats of different widths are all brought to the widest."""
    first = sources[0]
    formats = {source.format for source in sources}
    if len(formats) == 1:
        return first.format
    if {(f.part.kind, f.is_complex) for f in formats} == {("f", first.format.is_complex)}:
        return Format.floats(first.format.is_complex, any(f.is_double for f in formats))
    other = next(source for source in sources if source.format != first.format)
    raise ValueError(
        f"the formats differ: {first.facts.name} has {first.format.name}, "
        f"and {other.facts.name} {other.format.name}"
    )


def _port_as(job: Job, source: Source, port: Any, wanted: Format) -> Any:
    if source.format == wanted:
        return port
    widen = resampler(
        1, 1, [1.0], output_type=wanted.name, **source.block_arguments(one_stream=True)
    )
    job.graph.connect(port, widen)
    return widen


def _check_alike(sources: list[Source]) -> None:
    first = sources[0].facts
    for other in (source.facts for source in sources[1:]):
        for what, ours, theirs in (
            ("rates", *(with_unit(f.rate_hz, "S/s", 12) for f in (first, other))),
            ("frequencies", *(with_unit(f.center_hz or 0, "Hz") for f in (first, other))),
        ):
            if ours != theirs:
                raise ValueError(
                    f"the {what} differ: {first.name} has {ours}, "
                    f"and {other.name} {theirs}"
                )


def _check_radios(job: Job) -> None:
    options = job.options
    is_told = options.calibrate or options.no_calibrate or options.calibration
    radios = [name for name in options.input if name.startswith("soapy:")]
    if radios and len(options.input) > 1 and not (is_told or options.save_calibration):
        raise ValueError(
            "separate radios start at an unknown offset; give --calibrate to find it, or "
            "--no-calibrate if their own clocks are set alike"
        )


def _warn_of_placeholders(job: Job, name: str, sky: dict[str, Any]) -> None:
    needs = {
        "latitude_deg": ("site", "--site"),
        "antennas_enu_m": ("antenna positions", "--antenna"),
        "start_time": ("date", "--start-time"),
    }
    missing = [need for key, need in needs.items() if key not in sky]
    if missing and not job.has_failed:
        facts, flags = (", ".join(each) for each in zip(*missing, strict=True))
        job.console.warn(
            f"{name} has placeholders, as its history says, for: {facts}; give {flags}"
        )


def _sky(job: Job, source: Source, ninputs: int) -> dict[str, Any]:
    """The arguments that the tracker and the sink share."""
    options, start_s = job.options, source.facts.start_s
    sky: dict[str, Any] = {} if start_s is None else {"start_time": float(start_s)}
    if options.site:
        sky |= zip(
            ("latitude_deg", "longitude_deg", "height_m"), options.site, strict=False
        )
    if options.antenna:
        if len(options.antenna) != ninputs:
            raise ValueError(f"there are {ninputs} inputs; give --antenna once for each")
        # Inputs in one place are the feeds of one antenna.
        places = list(dict.fromkeys(map(tuple, options.antenna)))
        sky["antennas_enu_m"] = places
        sky["input_antennas"] = [places.index(tuple(place)) for place in options.antenna]
    if options.track:
        if not options.site or not options.antenna:
            raise ValueError("--track needs --site, and --antenna for each input")
        if start_s is None or not source.facts.center_hz:
            missing = "--start-time" if start_s is None else "--freq"
            raise ValueError(f"--track needs {missing}, which the input does not give")
        sky |= options.track
    return sky


class _Calibrations:
    """Tells of each, and saves the last. The block itself warns if there is no lock."""

    def __init__(self, job: Job, correlator: Any, is_expected: bool) -> None:
        self._job, self._correlator = job, correlator
        self._store = blocks.message_debug()
        self._told, self._is_awaited = 0, is_expected
        job.graph.msg_connect(correlator, "calibration", self._store, "store")
        job.polls.append(self._poll)
        if job.options.save_calibration:
            self._path = job.claim(job.options.save_calibration)
            job.finishers.append(self._save)

    def _poll(self) -> None:
        while self._told < self._store.num_messages():
            result = pmt.to_python(self._store.get_message(self._told))
            self._told += 1
            self._job.remark = result["status"]
            self._is_awaited &= not result["locked"]
            for port, offset in list(enumerate(result["offset_samples"]))[1:]:
                if not math.isnan(offset):
                    self._job.console.say(
                        f"Input {port} is {offset:.2f} samples late, turned by "
                        f"{math.degrees(result['phase_rad'][port]):.1f} degrees"
                    )

    def _save(self) -> None:
        if self._is_awaited and not self._correlator.locked():
            raise RuntimeError(f"there was no lock, so {self._path} is not written")
        self._correlator.save_calibration(self._path)


def _warn_of_dates(job: Job, sources: list[Source], max_lag: int) -> None:
    dates = [(s.facts.start_s, s.facts.name) for s in sources if s.facts.start_s]
    if dates and not sources[0].facts.is_live:
        (first_s, first), (last_s, last) = min(dates), max(dates)
        if (last_s - first_s) * sources[0].facts.rate_hz > max_lag:
            job.console.warn(
                f"{last} is dated {float(last_s - first_s):g} s after {first}, and "
                "inputs are lined up by date; if they began together, give --start-time"
            )


def _correlator(job: Job, sources: list[Source], ninputs: int, given: Format) -> Any:
    options, facts = job.options, sources[0].facts
    samples = options.interval * facts.rate_hz if options.interval else options.num_samp
    if samples < options.resolution or options.resolution < 2:
        raise ValueError(
            f"--resolution is {options.resolution}; use from 2 to the {samples:.0f} "
            "samples of an integration"
        )
    averages = round(samples / options.resolution)
    if options.interval:
        frame_s = options.resolution / Fraction(facts.rate_hz)
        averages = quantities.averages_in(options.interval, frame_s)
    # Separate radios are lined up by the computer's clock first, but only roughly.
    max_lag = options.max_lag or (
        1 << 19 if len(sources) > 1 and facts.is_live else 1 << 17
    )
    if max_lag > 1 << 25:
        raise ValueError(f"--max-lag is {max_lag}; the most is 2^25")
    _warn_of_dates(job, sources, max_lag)
    window = min(max(2 * max_lag, 1 << 18), *(s.total_frames or 1 << 26 for s in sources))
    window = max(window, _SHORTEST_CALIBRATION)
    is_declined = options.no_calibrate or options.calibration
    calibrates = bool(options.calibrate or (options.save_calibration and not is_declined))
    correlator = xcorr(
        ninputs,
        options.resolution,
        averages,
        taps_per_channel=_TAPS_PER_CHANNEL,
        calibrate=calibrates,
        calibration_samples=window,
        max_lag=min(max_lag, window // 2),
        shift=facts.format.is_complex,
        remove_dc=options.remove_dc,
        **sources[0].block_arguments(one_stream=True) | {"input_type": given.name},
    )
    if options.calibration:
        job.protect(options.calibration)
        correlator.load_calibration(options.calibration)
    _Calibrations(job, correlator, calibrates)
    return correlator


def build(job: Job) -> None:
    options = job.options
    if options.input.count("-") > 1:
        raise ValueError(
            "standard input is named twice; interleave it, and give --streams"
        )
    _check_radios(job)
    sources = [inputs.open_input(job, name) for name in options.input]
    ninputs = sum(source.streams for source in sources)
    if not 2 <= ninputs <= 64:
        raise ValueError(
            f"that makes {counted(ninputs, 'input')}; give 2 to 64, as separate ones "
            "or with --streams"
        )
    given = _shared_format(sources)
    results = Format.floats(True, given.is_double)
    _check_alike(sources)
    if options.mode == "test" and (ninputs != 2 or not sources[0].facts.center_hz):
        raise ValueError("--mode test needs just 2 inputs, and their --freq")
    sky = _sky(job, sources[0], ninputs)
    correlator = _correlator(job, sources, ninputs, given)
    ports = [(source, port) for source in sources for port in source.ports()]
    for place, (source, port) in enumerate(ports):
        job.graph.connect(_port_as(job, source, port, given), (correlator, place))
    if options.track:
        job.graph.msg_connect(tracker(**sky), "delays", correlator, "cmd")
    window = _TAPS_PER_CHANNEL * options.resolution
    too_short = f"the inputs share fewer than the {window} samples of one frame's window"
    Tap(job, [correlator], results.dtype, [Overview(job, sources, correlator)], too_short)

    last, bins = correlator, correlator.bins()
    if options.output and options.mode != "spectrum":
        last = BandSum(
            job, math.comb(ninputs + 1, 2), bins, options.mode == "test", results.dtype
        )
        job.graph.connect(correlator, last)
        bins = 1
    for name in options.output:
        if Path(name).suffix.lower() not in (".uvh5", ".csv"):
            raise ValueError(f"cannot write visibilities to {name}; use {OUTPUTS}")
        sink = Sink(
            job,
            name,
            ninputs,
            bins,
            input_feeds=options.feeds,
            input_type=results.name,
            **sky,
        )
        job.graph.connect(last, sink)
        if Path(name).suffix.lower() == ".uvh5":
            job.finishers.append(partial(_warn_of_placeholders, job, name, sky))
    keys.on_key(job, b"c", correlator.calibrate)
