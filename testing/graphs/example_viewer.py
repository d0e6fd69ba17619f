"""Runs a compiled QT example by its own main(), and saves what flows into its plots.

    example_viewer.py FLOWGRAPH.grc PLAN

PLAN is JSON: {"plots": {name: [items to pass over, items to keep]}, "steps": [...]}. A
step is {variable: value}, as a user would set them. Passing over lets the samples that
were in flight drain. The results go to seen.npz, as "STEP NAME". A vector sink also has
its horizontal axis, "STEP NAME x", and the pixels of its curve, "STEP NAME drawn".
"""

import json
import os
import runpy
import signal
import sys
from pathlib import Path

import numpy as np
import yaml
from gnuradio import blocks
from PyQt5 import Qt


def blue_pixels(widget):
    Qt.QApplication.sendPostedEvents(widget)
    image = widget.grab().toImage().convertToFormat(Qt.QImage.Format_RGBA8888)
    pixels = np.frombuffer(image.bits().asstring(image.byteCount()), np.uint8)
    red, green, blue, _ = np.moveaxis(pixels.reshape(image.height(), -1, 4), 2, 0)
    return (red < 100) & (green < 100) & (blue > 200)


class Viewer:
    def __init__(self, graph, flowgraph, plan):
        self.graph, self.plan, self.seen, self.sinks = graph, plan, {}, {}
        self.fields = {b["name"]: b["parameters"] for b in flowgraph["blocks"]}
        feeders = {to: source for source, _, to, _ in flowgraph["connections"]}
        self.feeders = {}
        for name in plan["plots"]:
            feeder = feeders.get(f"{name}_twice", feeders[name])  # before any Repeat
            self.feeders[name] = getattr(graph, feeder)
            is_complex = self.fields[name].get("type") == "complex"
            make = blocks.vector_sink_c if is_complex else blocks.vector_sink_f
            self.sinks[name] = make(self.field(name, "vlen", "1"))
            graph.connect(self.feeders[name], self.sinks[name])
        self.steps = self.follow_the_plan()
        self.timer = Qt.QTimer()
        self.timer.timeout.connect(lambda: next(self.steps, None))
        self.timer.start(20)

    def field(self, name, key, default=None):
        return eval(self.fields[name].get(key, default), dict(vars(self.graph)))

    def follow_the_plan(self):
        """Yields whenever it has to wait."""
        assert Qt.QApplication.platformName() == "xcb"
        assert self.graph.isVisible()
        scrolled = self.graph.top_scroll
        assert (
            scrolled.widget().size() == scrolled.viewport().size()
        ), "it needs scrolling"
        for step, settings in enumerate(self.plan["steps"]):
            for variable, value in settings.items():
                getattr(self.graph, f"set_{variable}")(value)
            starts = {name: self.feeders[name].nitems_written(0) for name in self.sinks}
            for name, (passed, kept) in self.plan["plots"].items():
                first = starts[name] + passed
                readers = self.sinks[name], getattr(self.graph, name)
                while min(reader.nitems_read(0) for reader in readers) < first + kept:
                    yield
                self.keep(f"{step} {name}", name, slice(first, first + kept))
        np.savez("seen.npz", **self.seen)
        os.kill(os.getpid(), signal.SIGTERM)  # as GRC's stop button does

    def keep(self, key, name, items):
        vlen = self.field(name, "vlen", "1")
        self.seen[key] = np.reshape(self.sinks[name].data(), (-1, vlen))[items]
        if "x_start" in self.fields[name]:
            start, step = (self.field(name, part) for part in ("x_start", "x_step"))
            self.seen[f"{key} x"] = start + step * np.arange(vlen)
            self.seen[f"{key} drawn"] = blue_pixels(getattr(self.graph, f"_{name}_win"))


def main():
    path, plan = Path(sys.argv[1]), json.loads(sys.argv[2])
    del sys.argv[1:]
    program = runpy.run_path(str(path.with_suffix(".py")))

    def watched():
        graph = program[path.stem]()
        graph.viewer = Viewer(graph, yaml.safe_load(path.read_text()), plan)
        return graph

    program["main"](watched)


if __name__ == "__main__":
    main()
