"""Measures as `gpudsp bench latency` does, but behind GNU Radio's Soapy source."""

import argparse
import os
import sys
from pathlib import Path

from doubles.radio import open_radio, plugin_environment, why_no_radio
from gnuradio.gpudsp.bench import latency, table
from gpudsp import _core

STREAM_TYPES = {"cf32": "fc32", "ci16": "sc16", "ci8": "sc8"}
SHAPES = [
    shape._replace(input_type=shape.input_type.replace("cu8", "ci8"))
    for shape in latency.SHAPES
]


def measure(shape, device):
    stream_type = STREAM_TYPES[shape.input_type]
    source = open_radio(shape.samp_rate, stream_type=stream_type, noise=0.1)
    rig = latency.Rig(shape, device, lambda _: source)
    rig.graph.start()
    try:
        row = rig.watch(source.read_setting("started_s"), lambda _: None)
    finally:
        rig.graph.stop()
        rig.graph.wait()
    request_s = source.read_setting("largest_request") / shape.samp_rate
    return {**row, "request_ms": round(1e3 * request_s, 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="auto")
    parser.add_argument("filters", nargs="*", metavar="COLUMN=VALUES")
    parser.add_argument("--csv", type=Path)
    given = parser.parse_args()
    if missing := why_no_radio():
        sys.exit(f"This needs {missing}.")
    os.environ.update(plugin_environment())
    queue = _core.Queue(given.device)
    rows = (measure(shape, queue.device) for shape in table.select(SHAPES, given.filters))
    table.show(queue.card, rows, given.csv)


if __name__ == "__main__":
    main()
