"""Tells an address from the name of a file, among what a command is to write."""

import os
import re
from argparse import Namespace

from .zeromq import SCHEME

# A colon in a time of day, as in pass-12:30.csv, starts no address.
_ADDRESS = re.compile(
    r"""[a-z][\w+.-]*://                    # udp://host
      | [a-z]+(?:_[a-z]+)*:                 # soapy:driver=x, localhost:1234
      | (?:[\w-]+\.)+[\w-]+:\d{3,5}$        # 192.168.1.2:1234
      | (?:\w+=[^,]*,)*driver=              # a radio's arguments, with no soapy:
    """,
    re.IGNORECASE | re.VERBOSE,
)


def _check(flag: str, name: str, kinds: str) -> None:
    if not _ADDRESS.match(name) or (name.startswith(SCHEME) and SCHEME in kinds):
        return
    is_radio = name.lower().startswith("soapy:") or "driver=" in name
    what = "a radio, and gpudsp does not transmit" if is_radio else "an address"
    raise ValueError(
        f"{flag} {name} is {what}; use {kinds}. For a file of that name, give "
        f"{os.path.abspath(name)}"
    )


def check(options: Namespace, kinds: str) -> None:
    """`kinds` says what the command's -o takes."""
    for name in options.output:
        _check("-o", name, kinds.partition(". ")[0])
    for flag in ("plot", "save_calibration"):
        if name := getattr(options, flag, None):
            _check(f"--{flag.replace('_', '-')}", str(name), "the name of a file")
