"""SigMF recordings as inputs."""

import json
import math
import os
import re
import tarfile
import zlib
from argparse import ArgumentTypeError
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from . import containers
from .formats import Format
from .job import Job
from .quantities import moment
from .recording import FileSource, Segment
from .source import Facts, Source

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"
MISSING = "samples missing"  # the label of an annotation, where a gap's length is unknown
# Metadata beside a raw file has these, since other programs may write over that file.
CHECKED_BYTES = 4096
CHECKSUM, FORMAT = "gpudsp:head_crc32", "gpudsp:format"
Json = dict[str, Any]
_JITTER_S = Fraction(1, 10)  # of a computer's clock, beside a count of the samples


def base_name(name: str) -> str:
    for ending in (META, DATA, ARCHIVE, ".sigmf-"):  # a shell's Tab stops at the last
        if name.endswith(ending):
            return name.removesuffix(ending)
    return name


def _number(fields: Json, key: str, least: float = -math.inf) -> float | None:
    value = fields.get(f"core:{key}")
    if value is None or (type(value) in (int, float) and least < value < math.inf):
        return value
    wanted = f"a number above {least:g}" if math.isfinite(least) else "a number"
    raise ValueError(f"core:{key} is {json.dumps(value):.40}, where it needs {wanted}")


def _whole(fields: Json, key: str, default: int, least: int = 0) -> int:
    value = _number(fields, key)
    if value is not None and (value % 1 or value < least):
        raise ValueError(
            f"core:{key} is {value}, where it needs a whole number from {least}"
        )
    return default if value is None else int(value)


def _time(capture: Json) -> Fraction | None:
    text = capture.get("core:datetime")
    try:
        return None if text is None else moment(str(text))
    except ArgumentTypeError as error:
        raise ValueError(f"core:datetime {error}") from None


def _objects(metadata: Json, key: str) -> list[Json]:
    found = metadata.get(key, [])
    if not isinstance(found, list) or not all(isinstance(x, dict) for x in found):
        raise ValueError(f'"{key}" is not a list of objects')
    return found


def _parse(text: bytes) -> Json:
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise ValueError('it has no "global" object')
    return metadata


def _first_index(metadata: Json, captures: list[Json]) -> int:
    """Indexes count from core:offset, but some writers count them from 0."""
    offset = _whole(metadata["global"], "offset", 0)
    return offset if _whole(captures[0], "sample_start", 0) >= offset else 0


def _captures(metadata: Json) -> dict[int, Json]:
    """By their first sample in the file, in order. There is always one at 0."""
    listed = _objects(metadata, "captures") or [{}]
    origin = _first_index(metadata, listed)
    found: dict[int, Json] = {0: {}}
    for capture in listed:
        start = max(_whole(capture, "sample_start", 0) - origin, 0)
        found[start] = found.get(start, {}) | capture
    return dict(sorted(found.items()))


def _doubt_s(capture: Json) -> Fraction:
    """How far out its time may be, with no samples lost."""
    decimals = re.search(r"\.(\d+)", str(capture["core:datetime"]))
    last_digit_s = Fraction(1, 10 ** len(decimals[1] if decimals else ""))
    return max(last_digit_s, _JITTER_S if "core:global_index" in capture else Fraction(0))


def _timeline(
    captures: dict[int, Json], rate_hz: float
) -> tuple[Fraction | None, list[Fraction]]:
    """The time of the first sample, and by how much the clock jumps at each capture."""
    period_s, jumps_s = 1 / Fraction(rate_hz), []
    start_s: Fraction | None = None
    skipped: int | None = None
    late_s = doubt_s = Fraction(0)
    for start, capture in captures.items():
        index = _whole(capture, "global_index", start + (skipped or 0))
        jump_s = period_s * (0 if skipped is None else index - start - skipped)
        skipped = index - start if capture else None
        if (time_s := _time(capture)) is not None:
            implied_s = time_s - start * period_s - late_s - jump_s
            if start_s is None:
                start_s, doubt_s = implied_s, _doubt_s(capture)
            elif abs(implied_s - start_s) >= max(
                doubt_s, _doubt_s(capture), period_s / 2
            ):
                jump_s += implied_s - start_s
        jumps_s.append(jump_s)
        late_s += jump_s
    return start_s, jumps_s


def _tunings(job: Job, captures: dict[int, Json]) -> list[float | None]:
    """--freq moves every capture's frequency by as much as the first."""
    stated = [_number(capture, "frequency") for capture in captures.values()]
    first_hz = next((freq_hz for freq_hz in stated if freq_hz is not None), None)
    if job.options.freq is None:
        return [first_hz, *stated[1:]]
    shift_hz = job.options.freq - (first_hz or 0.0)
    return [job.options.freq, *(None if f is None else f + shift_hz for f in stated[1:])]


def _segments(
    job: Job,
    captures: dict[int, Json],
    jumps_s: list[Fraction],
    span: range,
    frame_bytes: int,
    losses: set[int],
) -> list[Segment]:
    """`span` is the bytes of the dataset. `losses` are the samples that follow one."""
    segments: list[Segment] = []
    headers = 0
    for (start, capture), center_hz, jump_s in zip(
        captures.items(), _tunings(job, captures), jumps_s, strict=True
    ):
        header_byte = span.start + headers + start * frame_bytes
        headers += _whole(capture, "header_bytes", 0)
        first_byte = span.start + headers + start * frame_bytes
        if segments and first_byte > span.stop:
            job.console.warn(f"the samples end before the capture at sample {start}")
            break
        if segments:
            segments[-1] = replace(segments[-1], end_byte=header_byte)
        end_byte = max(span.stop, first_byte)
        segments.append(Segment(first_byte, end_byte, center_hz, jump_s, start in losses))
    return segments


def _annotations(metadata: Json) -> list[Json]:
    """With their starts counted from the first sample of the file."""
    origin = _first_index(metadata, _objects(metadata, "captures") or [{}])
    found = []
    for note in _objects(metadata, "annotations"):
        _whole(note, "sample_count", 0)
        _number(note, "freq_lower_edge")
        _number(note, "freq_upper_edge")
        start = max(_whole(note, "sample_start", 0) - origin, 0)
        found.append({**note, "core:sample_start": start})
    return found


def _from_archive(path: Path) -> tuple[bytes, range]:
    try:
        with tarfile.open(path, "r:") as archive:
            members = {m.name: m for m in archive if m.isreg() and not m.issparse()}
            bases = [n.removesuffix(META) for n in members if n.endswith(META)]
            if len(bases) != 1 or bases[0] + DATA not in members:
                raise ValueError(f"{path} does not hold just one recording; unpack it")
    except tarfile.TarError as error:
        with path.open("rb") as file:
            found = containers.recognise(file.read(containers.HEAD_BYTES))
        if found and "tar" not in found.kind:
            raise found.refusal(str(path)) from None
        raise ValueError(f"{path} is not a whole tar archive: {error}") from None
    meta, data = members[bases[0] + META], members[bases[0] + DATA]
    with path.open("rb") as file:
        text = os.pread(file.fileno(), meta.size, meta.offset_data)
    return text, range(data.offset_data, data.offset_data + data.size)


def _stored_format(job: Job, shared: Json) -> Format:
    stated = Format.find(str(shared.get(FORMAT, shared.get("core:datatype"))))
    if not (stored := job.options.format or stated):
        raise ValueError(
            f"core:datatype is {json.dumps(shared.get('core:datatype')):.40}, "
            "which is not a known format; mend it, or give --format"
        )
    is_sdrangels = any(key.startswith("sdrangel:") for key in shared) or (
        "sdrangel" in str(shared.get("core:recorder")).lower()
    )
    # It fills only 24 bits of a word of 32.
    return stored.as_filled_in("ci32q23" if is_sdrangels else stated)


def _rate_of(capture: Json) -> float | None:
    """SigMF has one rate for a recording, but some programs give each capture its own."""
    rates_hz = (v for k, v in capture.items() if k.endswith(":sample_rate"))
    return next(
        (r for r in rates_hz if type(r) in (int, float) and 0 < r < math.inf), None
    )


def _require_one_rate(
    data_path: Path, stored: Format, streams: int, parts: list[tuple[Json, Segment]]
) -> None:
    runs: list[containers.Samples] = []
    rate_hz = None
    for capture, segment in parts:
        rate_hz = _rate_of(capture) or rate_hz
        if rate_hz and segment.end_byte > segment.first_byte:
            first, end, center_hz = (
                segment.first_byte,
                segment.end_byte,
                segment.center_hz,
            )
            runs.append(
                containers.Samples(first, end, stored, rate_hz, center_hz, streams)
            )
    if other := next((run for run in runs if run.rate_hz != runs[0].rate_hz), None):
        raise ValueError(
            f"its captures differ in their sample rate; read one at a time from "
            f"{data_path}, as with {runs[0].flags}, and then {other.flags}"
        )


def marks_breaks_in(name: str, head: bytes) -> bool:
    """Whether we wrote this raw file, and metadata for its gaps and retunes."""
    try:
        metadata = _parse(Path(name + META).read_bytes())
        is_ours = metadata["global"].get(CHECKSUM) == zlib.crc32(head[:CHECKED_BYTES])
        return is_ours and len(_objects(metadata, "captures")) > 1
    except (OSError, ValueError):
        return False


def open_sigmf(job: Job, name: str, raw: Path | None = None) -> Source:
    """`raw` is the dataset, whatever the metadata calls it."""
    options, base = job.options, base_name(name)
    is_archive = name.endswith(ARCHIVE) and os.path.exists(name)
    meta_path = Path(name if is_archive else base + META)
    text, span = (
        _from_archive(meta_path) if is_archive else (meta_path.read_bytes(), None)
    )
    job.protect(meta_path)
    try:
        metadata = _parse(text)
        shared = metadata["global"]
        if shared.get("core:metadata_only") is True:
            raise ValueError("it is marked core:metadata_only, and has no samples")
        stored, captures = _stored_format(job, shared), _captures(metadata)
        own_hz = next(filter(None, map(_rate_of, captures.values())), None)
        rate_hz = options.rate or own_hz or _number(shared, "sample_rate", 0)
        if not rate_hz:
            raise ValueError("it has no core:sample_rate; give --rate")
        streams = options.streams or _whole(shared, "num_channels", 1, 1)
        data_path = meta_path
        if span is None:
            dataset = Path(str(shared.get("core:dataset", base + DATA)))
            data_path = raw or meta_path.with_name(dataset.name)
            span = range(data_path.stat().st_size)
        span = range(span.start, span.stop - _whole(shared, "trailing_bytes", 0))
        # Its times were reckoned at the rate that it states, even if that is wrong.
        stated_hz: Any = own_hz or shared.get("core:sample_rate")
        is_sound = isinstance(stated_hz, int | float) and 0 < stated_hz < math.inf
        start_s, jumps_s = _timeline(captures, stated_hz if is_sound else rate_hz)
        marks = _annotations(metadata)
        losses = {n["core:sample_start"] for n in marks if n.get("core:label") == MISSING}
        segments = _segments(job, captures, jumps_s, span, stored.size * streams, losses)
        parts = list(zip(captures.values(), segments, strict=False))
        _require_one_rate(data_path, stored, streams, parts)
    except ValueError as error:
        raise ValueError(f"{meta_path}: {error}") from None
    job.protect(data_path)
    file, first = os.open(data_path, os.O_RDONLY), segments[0]
    head_bytes = min(first.end_byte - first.first_byte, containers.HEAD_BYTES)
    if found := containers.recognise(
        os.pread(file, max(head_bytes, 0), first.first_byte)
    ):
        raise found.moved_by(first.first_byte, span.stop).refusal(str(data_path))
    facts = Facts(
        str(data_path),
        stored,
        rate_hz,
        segments[0].center_hz,
        options.start_time or start_s,
        streams,
        sigmf={"global": shared, "annotations": marks},
    )
    return FileSource(job, facts, file, segments)
