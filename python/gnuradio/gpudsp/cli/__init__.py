"""The gpudsp command. Its flags and files are promised; these modules are not."""

import argparse
import os
import re
import signal
import sys
from typing import Any, NoReturn

from gpudsp import _core

from . import channelize, correlate, destinations, listen, machine, psd, resample
from .job import Job, describe

_JOBS: dict[str, Any] = {
    "channelize": channelize,
    "resample": resample,
    "psd": psd,
    "correlate": correlate,
    "listen": listen,
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # A later flag would break a script that had shortened an earlier one.
        super().__init__(allow_abbrev=False, **settings)
        # Before Python 3.14, argparse takes -250k for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gpudsp: {message}; see {self.prog} --help\n")


def _add_job(commands: Any, name: str, module: Any) -> None:
    inputs = "INPUT ..." if module is correlate else "INPUT"
    command = commands.add_parser(
        name,
        help=module.SUMMARY,
        description=f"{module.SUMMARY.capitalize()}.",
        usage=f"gpudsp {name} {inputs} [-o OUTPUT] [OPTION ...]",
    )
    add = command.add_argument
    add(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="OUTPUT",
        help=f"{module.OUTPUTS}; may be repeated",
    )
    if module.PLOT:
        add("--plot", metavar="FILE.png", help=f"draw {module.PLOT}")
    module.add_options(command)
    add = command.add_argument_group("running").add_argument
    add("-f", "--force", action="store_true", help="overwrite outputs that exist")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("-q", "--quiet", action="store_true", help="show only warnings and failures")
    add(
        "-v", "--verbose", action="store_true", help="show what GNU Radio and drivers log"
    )

    def build(job: Job) -> None:
        destinations.check(job.options, module.OUTPUTS)
        module.build(job)

    command.set_defaults(run=lambda options: Job(options).perform(build))


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="gpudsp", description="GPU signal processing for GNU Radio.")
    top.add_argument("--version", action="version", version=_core.version())
    commands = top.add_subparsers(metavar="COMMAND", dest="command", required=True)
    for name, module in _JOBS.items():
        _add_job(commands, name, module)
    machine.add_commands(commands)
    return top


def main() -> int:
    options = parser().parse_args()
    try:
        status: int | None = options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `gpudsp info | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        print("gpudsp: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        print(f"gpudsp: {describe(error)}", file=sys.stderr)
        return 1
    return status or 0
