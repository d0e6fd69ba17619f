"""Our blocks' fields as GRC has them installed, and values to try in each.

Values are listed by field and not by block, so a new block is tried with those of every
field that it shares.
"""

import functools
import itertools
import re
from pathlib import Path
from unittest import mock

import pytest
from gnuradio import gpudsp
from manual.signatures import parameters_of

from graphs.companion import Canvas, library, load

GRC = Path(__file__).parents[2] / "grc"
BLOCKS = sorted(path.stem for path in GRC.glob("blocks/*.yml"))
every_block = pytest.mark.parametrize("kind", BLOCKS)

# Good values that are not the defaults, where other_value cannot make one up.
GOOD = {
    "detrend": True,
    "audio_rate_hz": 8e3,
    "deemphasis_s": 50e-6,
    "squelch_db": [-40],
    "agc": False,
    "taps": [1, 2, 3],
    "oversample_rate": 2,
    "passband": 0.3,
    "channel_map": [3, 1],
    "channel_freqs_hz": [2e3],
    "nfft": 2048,
    "out_rate_hz": 128e3,
    "bandwidth_hz": [12e3],
    "doppler": "pass.txt",
    "window": ("kaiser", 8),
    "freqs_hz": [3e3],
    "amplitudes": [0.5],
    "device": "cuda:1",
    "samp_rate": 2e6,
    "offset_samples": [0, 7],
    "delay_s": [0, 1e-7],
    "delay_rate": [0, 1e-9],
    "phase_rad": [0, 1],
    "phase_rate_rad_s": [3, 0],
    "gain": [1, 2],
    "band_hz": [-1e3, 1e3],
    "antennas_enu_m": [(0, 0, 0), (1, 2, 3)],
    "input_antennas": [1, 0],
    "input_feeds": "rl",
    "start_time": "2024-11-10",
    "dut1_s": 0.2,
    "path": "a.csv",
    "telescope_name": "dish",
}

# Values that are bad in every block that has the field.
BAD = {
    "audio_rate_hz": [1],
    "deviation_hz": [-1],
    "deemphasis_s": [75],
    "squelch_db": [[-40, -50]],
    "squelch_hysteresis_db": [-1],
    "squelch_hang_s": [-1],
    "audio_bandwidth_hz": [-1],
    "device": ["gpu"],
    "samp_rate": [0],
    "buffer_bytes": [2**30],
    "vlen": [0],
    "numchans": [0],
    "oversample_rate": [1.5, 0],
    "atten": [150],
    "passband": [0, 0.5],
    "channel_map": [[4]],
    "channel_freqs_hz": [[1e9]],
    "interpolation": [0],
    "decimation": [0],
    "fractional_bw": [0.5],
    "rate": [0, 2e6],
    "flt_size": [0],
    "nperseg": [0],
    "averages": [0],
    "noverlap": [1024],
    "nfft": [512],
    "window": ['"hanning"', [1, 2, 1]],
    "detrend": ['"cubic"'],
    "alpha": [0],
    "amplitudes": [[1, 2]],
    "noise_power": [-1],
    "out_rate_hz": [0, 1e7],
    "bandwidth_hz": [[1e7], [1e3, 2e3]],
    "source_power": [-1],
    "seed": [-1],
    "n_samples": [-1],
    "ninputs": [0, 10**6],
    "taps_per_channel": [0],
    "offset_samples": [7],
    "delay_s": [1e-9],
    "delay_rate": [[0, 1]],
    "phase_rad": [[0, 1, 2]],
    "phase_rate_rad_s": [1],
    "gain": [[1, 0]],
    "band_hz": ["2, 1", 1],
    "calibration_samples": [100],
    "calibration_period_s": [-1],
    "false_alarm": [1],
    "max_skew_samples": [2**29],
    "length": [2**28],
    "max_lag": [2**18],
    "latitude_deg": [91],
    "longitude_deg": [-200],
    "antennas_enu_m": [[(0, 0), (1, 0)]],
    "height_m": [1e5],
    "input_antennas": [[0, 2]],
    "input_feeds": ["xr"],
    "ra_deg": [-1],
    "dec_deg": [100],
    "start_time": ["noon"],
    "dut1_s": [37],
    "duration_s": [0],
    "path": ["a.txt"],
    "bins": [0],
    "telescope_name": [""],
}
# Each is tried in the blocks that have all of its fields. The last is the one at fault.
BAD_TOGETHER = [
    {"squelch_hang_s": 1, "mode": "ssb"},
    {"channel_map": [0], "channel_freqs_hz": [0]},
    {"tap_type": "complex", "input_type": "f64", "output_type": "f64"},
    {"flt_size": 32, "input_type": "f16", "output_type": "cf16"},
    {"vector_input": False, "oversample_rate": 2, "passband": 0.3},
    {"alpha": 0.1, "mode": "peak"},
    {"alpha": 0.1, "mode": "kurtosis", "db": True},
    {"alpha": 0.1, "mode": "kurtosis", "averages": 1},
    {"center_freq": 1e8, "freqs_hz": [1000]},
    {"amplitudes": [1], "freqs_hz": [0] * 129},
    {"out_rate_hz": 1e3, "freqs_hz": []},
    {"out_rate_hz": 3e3, "taps": [1, 1]},
    {"source_power": 1, "center_freq": -1},
    {"numchans": 4, "ninputs": 1},
    {"ninputs": 64, "numchans": 2**16},
    {"taps_per_channel": 4, "numchans": 1, "taps": [1] * 1025},
    {"length": 4096, "max_lag": 4096},
    {"ninputs": 3, "path": "a.csv"},
    {"observation": "drift", "antennas_enu_m": [(1, 0, 0), (1, 0, 0)]},
    {"observation": "drift", "antennas_enu_m": [(0, 0, 0)]},
    {"observation": "unknown", "ninputs": 3, "input_antennas": [0, 0, 0]},
]
BAD_ONLY_IN_GRC = [
    {"numchans": 10**5, "vector_input": False},
    {"numchans": 10**5, "vector_output": False},
    {"freqs_hz": [0] * 1025, "vector_output": False},
    {"sample_delay": -1},
]


def definition(kind):
    return library().blocks[f"gpudsp_{kind}"]


def fields_of(kind):
    """Without those that GRC adds to every block."""
    added = {"id", "alias", "affinity", "minoutbuf", "maxoutbuf", "comment"}
    return {f["id"]: f for f in definition(kind).parameters_data if f["id"] not in added}


def help_of(kind):
    return definition(kind).documentation[""]


def label_of(kind, field):
    """Without the units."""
    return fields_of(kind)[field]["label"].split(" (")[0]


def arguments_of(kind):
    """{name: default}, in Python's order."""
    return {name: default for name, _, default in parameters_of(kind)}


def settable(kind):
    """The arguments that have a setter, and a field that can be seen."""
    block, fields = getattr(gpudsp, kind), fields_of(kind)
    names = [name for name in arguments_of(kind) if hasattr(block, f"set_{name}")]
    return [name for name in names if fields[name].get("hide") != "all"]


def skip_without_packages(kind):
    if needs := re.search(r"needs the Python packages? (.*)\.", help_of(kind)):
        for package in needs[1].split(" and "):
            pytest.importorskip(package)


def other_value(kind, name):
    field = fields_of(kind)[name]
    if name in GOOD:
        return GOOD[name]
    if field["dtype"] == "bool":
        return True
    if field["dtype"] == "int":
        return int(field["default"]) + 1
    if field["dtype"] == "real":
        return float(field["default"]) / 2 or 0.25
    assert "options" in field, f"add a value for {name} to GOOD"
    return field["options"][1]


def bad_fields(kind):
    alone = [{name: value} for name in BAD for value in BAD[name]]
    cases = alone + BAD_TOGETHER + BAD_ONLY_IN_GRC
    return [case for case in cases if case.keys() <= fields_of(kind).keys()]


def alone(folder, kind, fields):
    return Canvas(folder, {"block": (f"gpudsp_{kind}", fields)})


def hidden(canvas):
    return {name for name, field in canvas["block"].params.items() if field.hide == "all"}


def spied_on(canvas, kind):
    """The top block, with a mock for ours, and the arguments that the mock was given."""
    names = list(arguments_of(kind))
    with mock.patch.object(gpudsp, kind) as spy, mock.patch("atexit.register"):
        graph = load(canvas.generate())
    given = spy.call_args
    return graph, dict(zip(names, given.args, strict=False)) | given.kwargs


def choices(kind):
    """Every combination of the fields that hide others. The first is the defaults."""
    fields, values = fields_of(kind), {}
    for name, field in fields.items():
        if "'all'" in field.get("hide", ""):
            for word in set(re.findall(r"\w+", field["hide"])) & fields.keys() - {name}:
                others = fields[word].get("options", [])[1:3]
                if "vector" in fields[word]["dtype"] and fields[word]["default"] != "[]":
                    others = [""]
                values[word] = [None, *(others or [other_value(kind, word)])]
    names = sorted(values)
    return [
        {name: v for name, v in zip(names, each, strict=True) if v is not None}
        for each in itertools.product(*(values[name] for name in names))
    ]


@functools.cache
def _hidden_by_choice(folder, kind):
    return [(choice, hidden(alone(folder, kind, choice))) for choice in choices(kind)]


def showing(folder, kind, name):
    """The choice that shows this field, and as many others as can be."""
    found = _hidden_by_choice(folder, kind)
    return min(found, key=lambda each: (name in each[1], len(each[1]), len(each[0])))[0]
