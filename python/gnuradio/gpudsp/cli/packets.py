"""Recognises recordings that have a header on each frame or packet, but no signature.

One such header proves nothing, since any bytes can be read as one. What gives them away
is that each one's length leads to another like it, with a count that has moved on. Weak
noise repeats its few values often enough to do that by chance, so the word that holds
the length must also be rare among the samples.
"""

import struct
from itertools import pairwise

import numpy as np

_MOST_HEADERS = 32  # that are looked at
_LEAST_VITA_WORDS = 8  # in a packet of samples


def has_sync_word(head: bytes, word: bytes) -> bool:
    """Whether it comes at even steps, however the first frame was cut."""
    first = head.find(word)
    second = head.find(word, first + 1)
    step = second - first
    return second > 0 and step >= 64 and head.startswith(word, second + step)


def _stands_out(head: bytes, order: str, mask: int, places: list[int]) -> bool:
    """Whether the word at each of `places`, in bytes, is rare up to the last of them."""
    words = np.frombuffer(head, f"{order}u4", places[-1] // 4 + 1) & np.uint32(mask)
    return np.count_nonzero(words == words[places[0] // 4]) < 2 * len(places)


def _vdif_follows(before: tuple[int, ...], after: tuple[int, ...]) -> bool:
    """Whether these headers are a few frames apart, or of two threads at one time."""
    seconds = (after[0] & 0x3FFFFFFF) - (before[0] & 0x3FFFFFFF)
    frame, frame_before = after[1] & 0xFFFFFF, before[1] & 0xFFFFFF
    frames = frame if seconds else abs(frame - frame_before)  # each second counts from 0
    return (
        before != after
        and seconds in (0, 1)
        and frames <= _MOST_HEADERS
        and before[1] >> 24 == after[1] >> 24  # the epoch
        and not (before[3] ^ after[3]) & 0xFC00FFFF  # the samples' type, and the station
    )


def _is_vdif_from(head: bytes, start: int) -> bool:
    """`start` bytes come before each header."""
    if len(head) < start + 16:
        return False
    (length_word,) = struct.unpack_from("<I", head, start + 8)
    frame_bytes = 8 * (length_word & 0xFFFFFF)
    if frame_bytes <= 32:
        return False
    places = range(start, len(head) - 15, start + frame_bytes)[:_MOST_HEADERS]
    every = {at: struct.unpack_from("<4I", head, at) for at in places}
    headers = {at: words for at, words in every.items() if words[2] == length_word}
    steps = sum(_vdif_follows(*pair) for pair in pairwise(headers.values()))
    return steps >= max(len(places) // 2, 1) and _stands_out(
        head, "<", 0xFFFFFFFF, [at + 8 for at in headers]
    )


def is_vdif(head: bytes) -> bool:
    """From a network, each frame may have a serial number of 8 bytes before it."""
    sync = struct.pack("<I", 0xACABFEED)  # which only some extended headers have
    return (
        head.startswith(sync, 20)
        or has_sync_word(head, sync)
        or any(_is_vdif_from(head, start) for start in (0, 8))
    )


def _is_vita49_in(head: bytes, order: str) -> bool:
    """Most packets must be like an earlier one, with the next count of 4 bits."""
    uncounted = 0xFFF0FFFF
    alike: dict[tuple[int, int], list[int]] = {}  # places, by first word and stream
    counts: dict[int, int] = {}  # by place
    at = 0
    while at + 8 <= len(head) and len(counts) < 2 * _MOST_HEADERS:
        word, stream = struct.unpack_from(f"{order}2I", head, at)
        kind, length = word >> 28, word & 0xFFFF
        if kind > 7 or length < (_LEAST_VITA_WORDS if kind < 4 else 2):
            break
        alike.setdefault((word & uncounted, 0 if kind in (0, 2) else stream), []).append(
            at
        )
        counts[at] = word >> 16 & 15
        at += 4 * length
    steps = 0
    for (word, _), places in alike.items():
        of_any_stream = sorted(at for key in alike if key[0] == word for at in alike[key])
        if len(places) > 1 and _stands_out(head, order, uncounted, of_any_stream):
            steps += sum((counts[b] - counts[a]) % 16 == 1 for a, b in pairwise(places))
    is_whole = at == len(head)  # a short file makes up for its few packets by that
    return steps >= max(len(counts) * 0.4, 2 if is_whole else 4)


def is_vita49(head: bytes) -> bool:
    """The standard is big-endian, but some radios are not."""
    is_linked = head.startswith(b"VRLP") and b"VEND" in head  # around a link's frame
    is_difi = head.startswith(b"\0\x6a\x62\x1e", 8)  # its number in the class field
    return is_linked or is_difi or _is_vita49_in(head, ">") or _is_vita49_in(head, "<")
