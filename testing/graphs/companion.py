"""Flowgraphs as GNU Radio Companion checks them and turns them into Python."""

import functools
import inspect
import os
import runpy
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import yaml
from gnuradio import gr
from gnuradio.grc.core.platform import Cache, Platform

from graphs import TIMEOUT_S

RATE_HZ = 1024e3

# Reading the whole library takes several seconds, and these are all that a Canvas needs.
_NEEDED = (
    *("gpudsp_", "options.", "variable.", "stream.domain", "message.domain"),
    *("blocks_file_", "blocks_vector_s", "blocks_head", "blocks_message_debug"),
)


@functools.cache
def _home():
    """Shared, so that only the first grcc has to fill its cache."""
    return tempfile.TemporaryDirectory()


def command(*words, cwd, **environment):
    """Runs a program that must succeed, away from the user's settings."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("XDG_")}
    done = subprocess.run(
        list(map(str, words)),
        cwd=cwd,
        env={**inherited, "HOME": _home().name, **environment},
        capture_output=True,
        text=True,
        timeout=4 * TIMEOUT_S,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def grcc(folder, *paths):
    return command("grcc", "-o", ".", *paths, cwd=folder)


@functools.cache
def library():
    """GRC's own model, with our blocks as they are installed."""
    parts = gr.major_version(), gr.api_version(), gr.minor_version()
    settings = {"version": gr.version(), "version_parts": parts, "prefs": gr.prefs()}
    if "install_prefix" in inspect.signature(Platform.Config).parameters:  # later 3.10s
        settings["install_prefix"] = gr.prefix()
    platform = Platform(**settings)
    folders = map(Path, platform.config.block_paths)
    # The first folder to have a file wins.
    found = {
        path.name: str(path)
        for folder in reversed(list(folders))
        for path in folder.glob("*.yml")
        if path.name.startswith(_NEEDED)
    }
    cache = Cache(f"{_home().name}/library.json", version=gr.version())  # not the user's
    with mock.patch("gnuradio.grc.core.platform.Cache", return_value=cache):
        platform.build_library(list(found.values()))
    return platform


def save(path, blocks, connections=()):
    """blocks is {name: (id, fields)}. Fields that are left out keep their defaults.

    A connection is (from, port, to, port). There are two variables: samp_rate and knob.
    """
    blocks = {
        "samp_rate": ("variable", {"value": RATE_HZ}),
        "knob": ("variable", {"value": 0}),
        **blocks,
    }
    states = {"coordinate": [0, 0], "rotation": 0, "state": "enabled"}
    options = {"id": path.stem, "generate_options": "no_gui", "run_options": "run"}
    graph = {
        "options": {"parameters": options, "states": states},
        "blocks": [
            {
                "name": name,
                "id": kind,
                "parameters": {key: str(value) for key, value in fields.items()},
                "states": states,
            }
            for name, (kind, fields) in blocks.items()
        ],
        "connections": [list(map(str, ends)) for ends in connections],
        "metadata": {"file_format": 1},
    }
    path.write_text(yaml.safe_dump(graph))
    return path


def load(program):
    """The top block of a generated program."""
    return runpy.run_path(str(program))[program.stem]()


class Canvas:
    """A flowgraph that is open in GRC. It takes the arguments of `save`."""

    def __init__(self, folder, blocks, connections=()):
        self.folder = folder
        path = save(folder / "graph.grc", blocks, connections)
        self.graph = library().make_flow_graph()
        self.graph.import_data(library().parse_flow_graph(str(path)))
        self.graph.rewrite()
        self.graph.validate()
        assert len(self.graph.connections) == len(connections), "a port is missing"

    def __getitem__(self, name):
        return self.graph.get_block(name)

    def complaints(self):
        """What GRC shows in red, but for ports that are not connected."""
        found = [message for _, message in self.graph.iter_error_messages()]
        return [message for message in found if "not connected" not in message]

    def generate(self):
        """Writes the program, whether or not GRC would allow it."""
        library().Generator(self.graph, str(self.folder)).write()
        return self.folder / "graph.py"

    def build(self):
        """The top block. GRC refuses a port that is open or does not match."""
        assert self.graph.is_valid(), self.graph.get_error_messages()
        return load(self.generate())


def between_files(
    folder, kind, fields, x, ports=1, vlen=1, output="complex", message=None
):
    """One of our blocks, named `block`, with a row of x for each input.

    A row with two axes is of vectors. Output n goes to the vector sink `out{n}`, and the
    port named by `message` to the Message Debug `debug`.
    """
    blocks, connections = {"block": (f"gpudsp_{kind}", fields)}, []
    for i, row in enumerate(x):
        row.tofile(folder / f"in{i}")
        reader = {
            "file": folder / f"in{i}",
            "type": "complex" if row.dtype.kind == "c" else "float",
            "vlen": row.shape[1] if row.ndim == 2 else 1,
            "repeat": False,
        }
        blocks[f"in{i}"] = ("blocks_file_source", reader)
        connections.append((f"in{i}", 0, "block", i))
    for i in range(ports):
        blocks[f"out{i}"] = ("blocks_vector_sink_x", {"type": output, "vlen": vlen})
        connections.append(("block", i, f"out{i}", 0))
    if message:
        blocks["debug"] = ("blocks_message_debug", {})
        connections.append(("block", message, "debug", "store"))
    return Canvas(folder, blocks, connections)
