"""What every block promises on the canvas, and in the program that GRC writes for it."""

import inspect
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import yaml
from gnuradio import gpudsp
from graphs import run
from graphs.companion import RATE_HZ, Canvas, grcc, library, load, save
from manual.signatures import parameters_of

BLOCKS = sorted(name for name in gpudsp.__all__ if inspect.isclass(getattr(gpudsp, name)))
OBSERVING = ("sky_source", "tracker", "visibility_sink")
REQUIRED = inspect.Parameter.empty

# The fields that are no arguments.
EXTRA_FIELDS = {
    "channelizer": ["sample_delay"],
    "visibility_sink": ["observation"],
    "xcorr": ["load_path", "save_path"],
}

every_block = pytest.mark.parametrize("kind", BLOCKS)


def description(kind):
    path = Path(__file__).parents[1] / f"gpudsp_{kind}.block.yml"
    return yaml.safe_load(path.read_text())


def fields_of(kind):
    return {field["id"]: field for field in description(kind)["parameters"]}


def label_of(kind, field):
    """Without the units."""
    return fields_of(kind)[field]["label"].split(" (")[0]


def arguments_of(kind):
    """{name: default}, in Python's order."""
    return {name: default for name, _, default in parameters_of(kind)}


def setters_of(kind):
    """Each is named for its argument."""
    names = [name for name in vars(getattr(gpudsp, kind)) if name.startswith("set_")]
    return [name.removeprefix("set_") for name in names]


def alone(folder, kind, fields):
    return Canvas(folder, {"block": (f"gpudsp_{kind}", fields)})


def spied_on(canvas, kind):
    """The top block, with a mock for ours, and the arguments that the mock was given."""
    names = list(arguments_of(kind))
    with mock.patch.object(gpudsp, kind) as spy, mock.patch("atexit.register"):
        graph = load(canvas.generate())
    given = spy.call_args
    return graph, dict(zip(names, given.args, strict=False)) | given.kwargs


def skip_without_packages(kind):
    if kind in OBSERVING:
        pytest.importorskip("erfa")
        pytest.importorskip("h5py")


def test_every_block_is_installed_under_one_category():
    ours = {k: b.category for k, b in library().blocks.items() if k.startswith("gpudsp")}
    assert ours == {f"gpudsp_{kind}": ["GPU DSP"] for kind in BLOCKS}


@every_block
def test_the_fields_are_pythons_arguments_in_order(kind):
    fields = [name for name in fields_of(kind) if name not in EXTRA_FIELDS.get(kind, ())]
    assert fields == list(arguments_of(kind))


@every_block
def test_the_defaults_are_pythons(tmp_path, kind):
    _, given = spied_on(alone(tmp_path, kind, {}), kind)
    # Python has no flowgraph's rate to take, and nothing to show for a new block.
    wanted = arguments_of(kind) | {"samp_rate": RATE_HZ}
    if kind == "signal_source":
        wanted |= {"freqs_hz": [1000], "amplitudes": [1]}
    if kind in ("sky_source", "tracker"):
        wanted |= {"ra_deg": 299.868, "dec_deg": 40.734}
    for name, value in given.items():
        if wanted[name] is not REQUIRED:
            assert (None if value == [] else value) == wanted[name], name


@pytest.mark.parametrize("field", ["device", "input_type", "buffer_bytes"])
def test_a_shared_field_is_the_same_everywhere(field):
    found = [fields_of(kind)[field] for kind in BLOCKS if field in fields_of(kind)]
    for each in found:
        each.get("option_attributes", {}).pop("filtered", None)  # the resampler's output
        assert each == found[0]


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
    help_text = description(kind)["documentation"]
    shown = [name for name, f in fields_of(kind).items() if f.get("hide") != "all"]
    assert [name for name in shown if label_of(kind, name) not in help_text] == []
    commands = help_text.partition("cmd takes")[2]
    keys = set(setters_of(kind)) & set(arguments_of(kind))
    assert [key for key in keys if key not in commands] == []


def with_its_defaults(folder, kind):
    """Each stream input gets ones, and each output is kept."""
    block = alone(folder, kind, {})["block"]
    blocks, connections = {"block": (block.key, {})}, []
    inputs = [port for port in block.sinks if port.domain == "stream"]
    outputs = [port for port in block.sources if port.domain == "stream"]
    for i, port in enumerate(inputs):
        ones = {"vector": "[1] * 3 * 2**14", "vlen": port.vlen, "repeat": False}
        blocks[f"in{i}"] = ("blocks_vector_source_x", ones)
        connections.append((f"in{i}", 0, "block", i))
    for i, port in enumerate(outputs):
        items = {"type": port.dtype, "vlen": port.vlen}
        blocks[f"head{i}"] = ("blocks_head", {**items, "num_items": 1000})
        blocks[f"out{i}"] = ("blocks_vector_sink_x", items)
        connections += [("block", i, f"head{i}", 0), (f"head{i}", 0, f"out{i}", 0)]
    if kind == "tracker":
        blocks["debug"] = ("blocks_message_debug", {})
        connections.append(("block", "delays", "debug", "store"))
    return save(folder / f"new_{kind}.grc", blocks, connections)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("defaults")
    grcc(folder, *[with_its_defaults(folder, kind) for kind in BLOCKS])
    return folder


# The greatest magnitude that comes out. A filter overshoots the step at the start.
PEAKS = {
    "channelizer": pytest.approx(1, abs=0.15),
    "resampler": pytest.approx(1, abs=0.15),
    "pwelch": pytest.approx(1024 / 1.5 / RATE_HZ),  # Hann is 1.5 bins wide
    "signal_source": pytest.approx(1),
    "xcorr": pytest.approx(1, abs=0.3),
    "x_engine": pytest.approx(1),
    "lag_correlator": pytest.approx(3 * 2**14, rel=1e-4),
    "feed_rotation": pytest.approx(1),
    "sky_source": pytest.approx(4, abs=1),  # of 1000 samples of noise with a power of 2
}


@every_block
def test_compiles_and_runs_with_its_defaults(compiled, tmp_path, monkeypatch, kind):
    skip_without_packages(kind)
    monkeypatch.chdir(tmp_path)
    graph = load(compiled / f"new_{kind}.py")
    run(graph)
    if kind == "tracker":
        assert "delay_track" in str(graph.debug.get_message(0))
    elif kind == "visibility_sink":
        with pytest.importorskip("h5py").File("visibilities.uvh5") as file:
            assert file["Data/visdata"].shape == (3 * 16, 1024, 1)
    else:
        assert abs(np.array(graph.out0.data())).max() == PEAKS[kind]


# Good values that are not the defaults, with no two alike in one block.
OTHER = {
    "numchans": 12,
    "taps": [1, 2, 3],
    "oversample_rate": 2,
    "atten": 60,
    "channel_map": [3, 1],
    "channel_freqs_hz": [2e3],
    "interpolation": 3,
    "decimation": 7,
    "fractional_bw": 0.3,
    "vlen": 5,
    "nperseg": 512,
    "averages": 17,
    "noverlap": 100,
    "nfft": 2048,
    "window": ("kaiser", 8),
    "alpha": 0.25,
    "freqs_hz": [3e3],
    "amplitudes": [0.5],
    "noise_power": 0.125,
    "source_power": 4,
    "seed": 9,
    "n_samples": 77,
    "device": "cuda:1",
    "samp_rate": 2e6,
    "center_freq": 1e4,
    "buffer_bytes": 65536,
    "taps_per_channel": 8,
    "offset_samples": [0, 7],
    "delay_s": [0, 1e-7],
    "delay_rate": [0, 1e-9],
    "phase_rad": [0, 1],
    "phase_rate_rad_s": [3, 0],
    "gain": [1, 2],
    "band_hz": [-1e3, 1e3],
    "calibration_samples": 4096,
    "calibration_period_s": 30,
    "max_lag": 50,
    "false_alarm": 1e-3,
    "max_skew_samples": 1000,
    "ninputs": 3,
    "length": 8192,
    "angle_rad": 0.5,
    "receptor_angle_rad": -0.25,
    "latitude_deg": -30,
    "longitude_deg": 21,
    "antennas_enu_m": [(0, 0, 0), (1, 2, 3)],
    "height_m": 1000,
    "input_antennas": [1, 0],
    "input_feeds": "rl",
    "ra_deg": 83,
    "dec_deg": 22,
    "start_time": "2024-11-10",
    "dut1_s": 0.2,
    "duration_s": 600,
    "path": "a.csv",
    "bins": 16,
    "telescope_name": "dish",
}
# These bring out the fields that a new block hides.
SHOWING = {
    "pwelch": {"mode": "exponential"},
    "visibility_sink": {"observation": "tracked"},
}


def other_value(kind, name):
    field = fields_of(kind)[name]
    if field["dtype"] == "bool":
        return True
    return OTHER[name] if name in OTHER else field["options"][1]


def showing(kind, name):
    return {"mode": "continuum"} if name == "band_hz" else SHOWING.get(kind, {})


@every_block
def test_each_field_reaches_its_argument_and_no_other(tmp_path, kind):
    for name in arguments_of(kind):
        value, rest = other_value(kind, name), showing(kind, name)
        _, before = spied_on(alone(tmp_path, kind, rest), kind)
        _, after = spied_on(alone(tmp_path, kind, rest | {name: value}), kind)
        changed = {key for key in after if after[key] != before.get(key, [])}
        assert after[name] == value
        assert changed <= {name}


@pytest.mark.parametrize("kind", [kind for kind in BLOCKS if kind not in OBSERVING])
def test_each_setter_follows_its_variable(tmp_path, kind):
    for name in setters_of(kind):
        value = other_value(kind, name)
        fields = showing(kind, name) | {name: f"{value!r} if knob else {value!r}"}
        graph, _ = spied_on(alone(tmp_path, kind, fields), kind)
        graph.set_knob(1)
        getattr(graph.block, f"set_{name}").assert_called_once_with(value)


TEXTS = [
    'Jo\'s "dish" ${1} % \\n',
    "2+2",
    "samp_rate",
    "print('x')",
    "# a, b) or (c",
    "é",
]


@every_block
def test_text_stays_text(tmp_path, kind):
    fields = fields_of(kind)
    for name in arguments_of(kind):
        if fields[name]["dtype"] in ("string", "file_open", "file_save"):
            for text in TEXTS:
                assert (
                    spied_on(alone(tmp_path, kind, {name: text}), kind)[1][name] == text
                )


def cases(table):
    rows = [(kind, *row) for kind in table for row in table[kind]]
    return [pytest.param(*row, id=f"{row[0]} {row[1]}"[:70]) for row in rows]


# The last field of each is the one at fault.
BAD_ANYWHERE = {"device": "gpu", "samp_rate": 0, "buffer_bytes": 2**30}
BAD_SKY = [
    {"latitude_deg": 91},
    {"longitude_deg": -200},
    {"antennas_enu_m": [(0, 0), (1, 0)]},
    {"height_m": 1e5},
    {"input_antennas": [0, 2]},
    {"ra_deg": -1},
    {"dec_deg": 100},
    {"start_time": "noon"},
    {"dut1_s": 37},
]
BAD_SIZES = [{"ninputs": 1}, {"ninputs": 64, "numchans": 2**16}, {"averages": 0}]
BAD = {
    "channelizer": [
        {"numchans": 0},
        {"oversample_rate": 1.5},
        {"oversample_rate": 0},
        {"atten": 150},
        {"channel_map": [4]},
        {"channel_freqs_hz": [1e6]},
        {"channel_map": [0], "channel_freqs_hz": [0]},
    ],
    "resampler": [
        {"interpolation": 0},
        {"decimation": 0},
        {"fractional_bw": 0.5},
        {"vlen": 0},
    ],
    "pwelch": [
        {"nperseg": 0},
        {"averages": 0},
        {"noverlap": 1024},
        {"nfft": 512},
        {"window": '"han"'},
        {"window": [1, 2, 1]},
        {"mode": "median"},
        {"mode": "exponential", "alpha": 0},
        {"vlen": 0},
    ],
    "signal_source": [
        {"freqs_hz": [0] * 129},
        {"center_freq": 1e8, "freqs_hz": [1000]},
        {"amplitudes": [1, 2]},
        {"noise_power": -1},
        {"seed": -1},
        {"n_samples": -1},
    ],
    "xcorr": [
        *BAD_SIZES,
        {"numchans": 1, "taps": [1] * 1025},
        {"taps_per_channel": 0},
        {"offset_samples": 7},
        {"delay_s": 1e-9},
        {"delay_rate": [0, 1]},
        {"phase_rad": [0, 1, 2]},
        {"phase_rate_rad_s": 1},
        {"gain": [1, 0]},
        {"mode": "continuum", "band_hz": "2, 1"},
        {"calibration_samples": 100},
        {"calibration_period_s": -1},
        {"max_lag": 2**18},
        {"false_alarm": 1},
        {"max_skew_samples": 2**29},
    ],
    "x_engine": BAD_SIZES,
    "lag_correlator": [
        {"ninputs": 10**6},
        {"length": 2**28},
        {"max_lag": 65536},
        {"band_hz": 1},
    ],
    "feed_rotation": [],
    "tracker": [*BAD_SKY, {"duration_s": 0}],
    "sky_source": [
        *BAD_SKY,
        {"center_freq": -1},
        {"source_power": -1},
        {"noise_power": -1},
        {"seed": -1},
    ],
    "visibility_sink": [
        *({"observation": "tracked", **fields} for fields in BAD_SKY),
        {"path": "a.txt"},
        {"ninputs": 3, "path": "a.csv"},
        {"ninputs": 0},
        {"bins": 0},
        {"observation": "drift", "antennas_enu_m": [(1, 0, 0), (1, 0, 0)]},
        {"observation": "drift", "antennas_enu_m": [(0, 0, 0)]},
        {"ninputs": 3, "input_antennas": [0, 0, 0]},
        {"input_feeds": "xr"},
        {"telescope_name": ""},
    ],
}
BAD_ONLY_IN_GRC = {
    "channelizer": [{"numchans": 10**5, "vector_output": False}, {"sample_delay": -1}]
}


def bad_fields(kind):
    shared = [{k: v} for k, v in BAD_ANYWHERE.items() if k in fields_of(kind)]
    return BAD[kind] + shared + BAD_ONLY_IN_GRC.get(kind, [])


@every_block
def test_a_bad_field_is_refused_by_name_as_python_would(tmp_path, kind):
    skip_without_packages(kind)
    heard = ""
    for fields in bad_fields(kind):
        canvas = alone(tmp_path, kind, fields)
        complaints = "\n".join(canvas.complaints())
        label = label_of(kind, list(fields)[-1])
        assert re.search(rf'# .*{label}.*" failed', complaints), fields
        heard += complaints
        if fields not in BAD_ONLY_IN_GRC.get(kind, []):
            with pytest.raises((ValueError, TypeError)):
                load(canvas.generate())
    untried = [a for a in library().blocks[f"gpudsp_{kind}"].asserts if a not in heard]
    assert untried == []


@every_block
def test_a_good_field_is_accepted(tmp_path, kind):
    for name in arguments_of(kind):
        fields = showing(kind, name) | {name: other_value(kind, name)}
        if (kind, name) == ("visibility_sink", "ninputs"):
            fields["input_antennas"] = [0, 0, 1]
        assert alone(tmp_path, kind, fields).complaints() == [], fields


POSITION = {"ra_deg": -1, "dec_deg": 100}
SITE = {
    "latitude_deg": 91,
    "longitude_deg": -200,
    "antennas_enu_m": [(0, 0)],
    "height_m": 1e5,
    "dut1_s": 37,
}
# For each choice, all that it hides, with values that would otherwise matter.
HIDDEN = {
    "channelizer": [
        ({}, {}),
        ({"taps": [1, 1]}, {"atten": 999}),
        ({"channel_map": [1]}, {"channel_freqs_hz": []}),
        ({"channel_freqs_hz": [0]}, {"channel_map": []}),
    ],
    "resampler": [({}, {}), ({"taps": [1, 1]}, {"fractional_bw": 9})],
    "pwelch": [
        ({}, {"alpha": 0.1}),
        ({"mode": "exponential"}, {}),
        ({"mode": "exponential", "input_type": "i16"}, {"shift": True}),
    ],
    "signal_source": [({}, {}), ({"freqs_hz": ""}, {"amplitudes": [1, 2]})],
    "xcorr": [
        ({}, {"band_hz": [2, 1]}),
        ({"mode": "continuum"}, {"shift": True}),
        (
            {"input_type": "f32", "taps": [1, 1], "calibration_period_s": 9},
            {"band_hz": 1, "shift": True, "taps_per_channel": 0, "calibrate": True},
        ),
    ],
    "x_engine": [({}, {})],
    "lag_correlator": [({}, {})],
    "feed_rotation": [({}, {"center_freq": 0})],
    "tracker": [({}, {}), ({"body": "sun"}, POSITION)],
    "sky_source": [({}, {}), ({"body": "sun"}, POSITION)],
    "visibility_sink": [
        ({}, {**SITE, **POSITION, "body": "sun"}),
        ({"observation": "drift"}, {**POSITION, "body": "sun"}),
        ({"observation": "tracked"}, {}),
        ({"observation": "tracked", "body": "sun"}, POSITION),
    ],
}


@pytest.mark.parametrize(("kind", "choice", "hidden"), cases(HIDDEN))
def test_what_does_not_apply_is_hidden_and_has_no_say(tmp_path, kind, choice, hidden):
    canvas = alone(tmp_path, kind, choice | hidden)
    fields = canvas["block"].params
    assert {name for name in fields_of(kind) if fields[name].hide == "all"} == set(hidden)
    assert canvas.complaints() == []
    program = canvas.generate().read_text()
    assert program == alone(tmp_path, kind, choice).generate().read_text()
