"""What each field of each block does, on the canvas and in the generated program."""

import re

import pytest
from graphs.companion import load
from graphs.grc_fields import (
    BAD,
    BAD_ONLY_IN_GRC,
    BLOCKS,
    alone,
    arguments_of,
    bad_fields,
    choices,
    definition,
    every_block,
    fields_of,
    hidden,
    label_of,
    other_value,
    settable,
    showing,
    skip_without_packages,
    spied_on,
)


@every_block
def test_each_field_reaches_its_argument_and_no_other(tmp_path, kind):
    for name in arguments_of(kind):
        value, rest = other_value(kind, name), showing(tmp_path, kind, name)
        _, before = spied_on(alone(tmp_path, kind, rest), kind)
        _, after = spied_on(alone(tmp_path, kind, rest | {name: value}), kind)
        changed = {key for key in after if after[key] != before.get(key, [])}
        assert after[name] == value
        assert changed <= {name}


@pytest.mark.parametrize("kind", [kind for kind in BLOCKS if settable(kind)])
def test_each_setter_follows_its_variable(tmp_path, kind):
    for name in settable(kind):
        value = other_value(kind, name)
        fields = showing(tmp_path, kind, name) | {
            name: f"{value!r} if knob else {value!r}"
        }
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


@every_block
def test_a_bad_field_is_refused_by_name_as_python_would(tmp_path, kind):
    skip_without_packages(kind)
    heard = ""
    for fields in bad_fields(kind):
        at_fault = list(fields)[-1]
        canvas = alone(tmp_path, kind, showing(tmp_path, kind, at_fault) | fields)
        complaints = "\n".join(canvas.complaints())
        assert re.search(rf'# .*{label_of(kind, at_fault)}.*" failed', complaints), fields
        heard += complaints
        if fields not in BAD_ONLY_IN_GRC:
            with pytest.raises((ValueError, TypeError)):
                load(canvas.generate())
    untried = [text for text in definition(kind).asserts if text not in heard]
    assert untried == [], "add a value to BAD"


@every_block
def test_a_good_field_is_accepted(tmp_path, kind):
    for name in arguments_of(kind):
        fields = showing(tmp_path, kind, name) | {name: other_value(kind, name)}
        if name == "ninputs" and "input_antennas" in fields_of(kind):
            fields["input_antennas"] = [0, 0, 1]
        assert alone(tmp_path, kind, fields).complaints() == [], fields


# These are passed while hidden: the mode can change while running, and a list is hidden
# only while it is empty.
ALWAYS_PASSED = {"alpha", "channel_map", "channel_freqs_hz"}


def can_hide(kind):
    hides = {name: field.get("hide", "") for name, field in fields_of(kind).items()}
    return {name for name in hides if "'all'" in hides[name]} - ALWAYS_PASSED


@pytest.mark.parametrize("kind", [kind for kind in BLOCKS if can_hide(kind)])
def test_a_field_is_hidden_just_when_it_has_no_say(tmp_path, kind):
    ever_hidden = set()
    for choice in choices(kind):
        canvas = alone(tmp_path, kind, choice)
        program = canvas.generate().read_text()
        ever_hidden |= hidden(canvas)
        for name in can_hide(kind) - choice.keys():
            value = BAD[name][0] if name in BAD else other_value(kind, name)
            changed = alone(tmp_path, kind, choice | {name: value})
            is_ignored = changed.generate().read_text() == program
            assert is_ignored == (name in hidden(canvas)), (choice, name)
            if is_ignored:
                assert changed.complaints() == canvas.complaints(), (choice, name)
    assert can_hide(kind) <= ever_hidden


@pytest.mark.parametrize(
    ("kind", "choice", "wanted"),
    [
        ("pwelch", {}, {"alpha"}),
        ("pwelch", {"mode": "exponential"}, set()),
        ("channelizer", {}, set()),
        ("channelizer", {"channel_map": [1]}, {"channel_freqs_hz"}),
        ("channelizer", {"channel_freqs_hz": [0]}, {"channel_map"}),
    ],
)
def test_a_field_that_is_always_passed_shows_when_it_matters(
    tmp_path, kind, choice, wanted
):
    assert hidden(alone(tmp_path, kind, choice)) & ALWAYS_PASSED == wanted
