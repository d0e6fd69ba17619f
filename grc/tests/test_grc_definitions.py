"""What every block's definition says: its fields, their labels, and its help."""

import inspect
import re
import subprocess
import sys

import pytest
from gnuradio import gpudsp
from graphs.companion import library
from graphs.grc_fields import (
    BLOCKS,
    GRC,
    arguments_of,
    every_block,
    fields_of,
    help_of,
    label_of,
    settable,
)

NO_ARGUMENTS = {"sample_delay", "observation", "load_path", "save_path"}


def test_every_block_is_installed_under_one_category():
    classes = [name for name in gpudsp.__all__ if inspect.isclass(getattr(gpudsp, name))]
    # A class that is named so is a base for the user's own blocks.
    assert sorted(name for name in classes if not name.endswith("_block")) == BLOCKS
    ours = {k: b.category for k, b in library().blocks.items() if k.startswith("gpudsp")}
    assert ours == {f"gpudsp_{kind}": ["GPU DSP"] for kind in [*BLOCKS, "raw_bytes"]}


@every_block
def test_the_fields_are_pythons_arguments_in_order(kind):
    fields = [name for name in fields_of(kind) if name not in NO_ARGUMENTS]
    assert fields == list(arguments_of(kind))


UNITS = {
    r".*_hz|center_freq|samp_rate": "Hz",
    r".*_rad_s": "rad/s",
    r".*_rad": "rad",
    r".*(?<!_rad)_s": "s",
    r".*_deg": "deg",
    r".*_m": "m",
    r".*_bytes": "bytes",
    r".+(?<!^n)_samples|max_lag|length|nperseg|noverlap": "samples",
    r"atten": "dB",
}


@every_block
def test_a_label_gives_its_units(kind):
    for name, field in fields_of(kind).items():
        for pattern, unit in UNITS.items():
            if re.fullmatch(pattern, name):
                assert re.search(rf"\({unit}\b", field["label"]), name


@every_block
def test_a_label_leaves_room_for_its_number(kind):
    # On the canvas, GRC cuts a value short where it and its label pass 27 characters.
    for name, field in fields_of(kind).items():
        if field["dtype"] in ("int", "real") and field.get("hide") != "part":
            assert len(field["label"]) <= 20, name


@every_block
def test_the_help_names_every_field_and_command(kind):
    shown = [name for name, f in fields_of(kind).items() if f.get("hide") != "all"]
    assert [name for name in shown if label_of(kind, name) not in help_of(kind)] == []
    commands = help_of(kind).partition("cmd takes")[2]
    assert [key for key in settable(kind) if key not in commands] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lable: A", "the key 'lable' is unknown; use after_make, "),
        ("parameters: [{use: taps, alive: true}]", "the key 'alive' is unknown"),
        ("parameters: [use: tap]", "shared.yml has no parameter 'tap'"),
        ("{label: A, parameters: [], documentation: $devise}", "'devise' is missing"),
    ],
)
def test_a_mistake_in_a_blocks_file_stops_the_build(tmp_path, text, message):
    (tmp_path / "new.yml").write_text(text)
    words = [sys.executable, GRC / "join.py", "new.yml"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"new.yml: {message}")
