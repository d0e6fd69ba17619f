"""gpudsp info and gpudsp bench: what this machine has, and how fast it is."""

import argparse
import importlib
import platform
import sys
from functools import partial
from pathlib import Path
from typing import Any

from gnuradio import gr

from gpudsp import _core

# Modules of ..bench. Only the one that runs is imported, so other commands start sooner.
_BENCHMARKS = """channelize synthesize resample arbitrary tune demodulate welch xcorr
functions sweep precision flowgraph latency""".split()


def _info(_arguments: argparse.Namespace) -> None:
    print(f"gr-gpudsp: {_core.version()}")
    print(f"GNU Radio: {gr.version()}")
    print(f"Python: {platform.python_version()} ({sys.executable})")
    print(_core.describe(), end="")
    if why := _core.why_no_gpu():
        print(f"No GPU: {why}")
    queue = _core.Queue("auto")
    print(f'device="auto" means: {queue.device} ({queue.card})')


def _bench(arguments: argparse.Namespace) -> None:
    if arguments.block and arguments.operation != "channelize":
        raise ValueError("--block is for channelize only; leave it out")
    name = "channelizer_block" if arguments.block else arguments.operation
    run = importlib.import_module(f"..bench.{name}", __package__).run
    if arguments.seed is not None:
        if arguments.operation != "sweep":
            raise ValueError("--seed is for sweep only; leave it out")
        run = partial(run, seed=arguments.seed)
    run(
        _core.Queue(arguments.device),
        arguments.filter,
        arguments.csv,
        not arguments.no_cupy,
    )


def add_commands(commands: Any) -> None:
    info = commands.add_parser("info", help="show the devices and versions found")
    info.set_defaults(run=_info)

    bench = commands.add_parser(
        "bench",
        help="time an operation",
        description="Times an operation and checks its results: on a GPU against the "
        "card's limits and CuPy, and on the CPU against the stock block if there is one. "
        "functions times gpudsp.signal against CuPy, or on the CPU against SciPy. "
        "sweep times gpudsp.signal at random shapes, and needs a GPU and CuPy. "
        "precision times the channelizer on halves, integers and doubles. "
        "flowgraph times whole flowgraphs against the bus and the stock blocks. "
        "latency measures how far each block's output is behind a live pipe.",
    )
    bench.add_argument("operation", choices=_BENCHMARKS)
    bench.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="COLUMN=VALUES",
        help="only these shapes, as in channels=8,64, or for sweep group=welch,fx; "
        "each further one narrows the choice",
    )
    bench.add_argument(
        "--csv", type=Path, metavar="FILE", help="also write the table here"
    )
    bench.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    bench.add_argument("--no-cupy", action="store_true", help="do not time CuPy")
    bench.add_argument(
        "--block",
        action="store_true",
        help="time the channelizer block instead: its creation, and many ports",
    )
    bench.add_argument("--seed", type=int, help="of sweep's shapes (a new one each time)")
    bench.set_defaults(run=_bench)
