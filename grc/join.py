"""Joins each blocks/NAME.yml with shared.yml, and writes gpudsp_NAME.block.yml here.

A block's file has GRC's own keys label, parameters, inputs, outputs, asserts, imports,
callbacks and documentation. The call to gpudsp.NAME follows from the parameters, and

    positional   how many of them are passed without their names
    after_make   Mako lines that follow the call
    commands     the keys that the cmd port takes, if not just the live parameters

A parameter has GRC's keys, where `hide: until_set` keeps it off the canvas while it is
0 or empty, and these:

    types        the sample types that it offers, of those in shared.yml
    use          takes it, or a list of them, from shared.yml; its other keys win
    asserts      Python conditions, each with "  # words" if the label is not enough
    live         true if the block has set_ID, which then follows the field
    fixed_if     a condition under which it does not follow after all
    value        the Mako for its argument, or false if it is no argument
    omitted_if   a condition under which the argument is left out
    unused_if    the same, and the field is also hidden and not checked

A parameter whose id has come before changes that one. A port with an id is a message
port. Other ports follow input_type and output_type, and an output's `dtype` says only
what kind of results it has: complex, real, or `complex if CONDITION`. In the
documentation, $name is a text of shared.yml, and $cmd lists the commands.
"""

import re
import sys
from itertools import groupby
from pathlib import Path
from string import Template
from typing import Any

import yaml

Node = dict[str, Any]

SHARED = yaml.safe_load(Path(__file__).with_name("shared.yml").read_text("utf-8"))
BLOCK_KEYS = {"label", "parameters", "inputs", "outputs", "asserts", "documentation"}
BLOCK_KEYS |= {"imports", "callbacks", "positional", "after_make", "commands"}
GRC_FIELD_KEYS = {"id", "label", "category", "dtype", "default", "hide"}
GRC_FIELD_KEYS |= {"options", "option_labels", "option_attributes"}
OWN_FIELD_KEYS = {"asserts", "live", "fixed_if", "value", "omitted_if", "unused_if"}
OWN_FIELD_KEYS |= {"types"}
TEXT_TYPES = ("enum", "string", "file_open", "file_save")
YES_OR_NO = {
    "default": "False",
    "options": ["False", "True"],
    "option_labels": ["No", "Yes"],
}


def check_keys(node: Node, known: set[str]) -> None:
    for key in node.keys() - known:
        raise ValueError(f"the key {key!r} is unknown; use {', '.join(sorted(known))}")


def expanded(entries: list[Node]) -> list[Node]:
    """The parameters, with each `use` replaced by what it names."""
    fields: dict[str, Node] = {}
    for entry in entries:
        own = {key: value for key, value in entry.items() if key != "use"}
        check_keys(own, GRC_FIELD_KEYS | OWN_FIELD_KEYS)
        for base in shared_fields(entry["use"]) if "use" in entry else [{}]:
            field = base | own
            field |= choice_of(own["types"]) if "types" in own else {}
            fields[field["id"]] = fields.get(field["id"], {}) | field
    return list(fields.values())


def choice_of(names: list[str]) -> Node:
    """Each has its port, and those of the results that "auto" would make of it."""
    labels, ports = zip(*(SHARED["sample_types"][name] for name in names), strict=True)
    attributes = {
        "port": list(ports),
        "complex_port": ["fc64" if "64" in name else "complex" for name in names],
        "real_port": ["f64" if "64" in name else "float" for name in names],
    }
    return {
        "options": names,
        "option_labels": list(labels),
        "option_attributes": attributes,
    }


def shared_fields(name: str) -> list[Node]:
    if name not in SHARED["parameters"]:
        raise ValueError(f"shared.yml has no parameter {name!r}")
    found = SHARED["parameters"][name]
    return expanded(found if isinstance(found, list) else [{"id": name} | found])


def is_list(field: Node) -> bool:
    return "_vector" in field["dtype"]


def parameter(field: Node) -> Node:
    made = {key: value for key, value in field.items() if key in GRC_FIELD_KEYS}
    if field["dtype"] == "bool":
        made |= {key: value for key, value in YES_OR_NO.items() if key not in made}
    if made.get("hide") == "until_set":
        is_set = f"len({field['id']})" if is_list(field) else field["id"]
        made["hide"] = f"${{ 'none' if {is_set} else 'part' }}"
    if "unused_if" in field:
        hide = made.get("hide", "none")
        otherwise = hide[2:-1].strip() if hide.startswith("${") else repr(hide)
        made["hide"] = f"${{ 'all' if {field['unused_if']} else {otherwise} }}"
    return made


def asserts(field: Node) -> list[str]:
    """GRC quotes an assertion that fails, so each ends with words for the user."""
    excuse = f"{field['unused_if']} or " if "unused_if" in field else ""
    label = field["label"].split(" (")[0]
    return [
        excuse + (text if "  # " in text else f"{text}  # {label}")
        for text in field.get("asserts", [])
    ]


def any_of(field: Node, keys: tuple[str, ...], fields: list[Node]) -> str:
    """Its conditions for Mako, where a field is source text until it is called."""
    condition = " or ".join(field[key] for key in keys if key in field)
    called = {each["id"] for each in fields if each["dtype"] not in TEXT_TYPES}
    return re.sub(r"(?<!['\w])\w+", lambda m: m[0] + "()" * (m[0] in called), condition)


def value(field: Node) -> str:
    """A list may be typed bare or left empty, so it stands in parentheses."""
    text = f"${{{field['id']}}}"
    if is_list(field) or field["dtype"] == "raw":
        text = f"({text})"
    return str(field.get("value", f'"{text}"' if field["dtype"] == "enum" else text))


def make(name: str, block: Node, fields: list[Node]) -> str:
    passed = [field for field in fields if field.get("value") is not False]
    positional = passed[: block.get("positional", 0)]
    lines = [f"gpudsp.{name}("]
    for omitted, group in groupby(
        passed, lambda field: any_of(field, ("unused_if", "omitted_if"), fields)
    ):
        arguments = [
            f"    {value(f)}," if f in positional else f"    {f['id']}={value(f)},"
            for f in group
        ]
        lines += (
            [f"% if not ({omitted}):", *arguments, "% endif"] if omitted else arguments
        )
    call = "\n".join(lines)
    call = call[:-1] + ")" if call.endswith(",") else call + "\n)"
    return "\n".join(filter(None, [call, block.get("after_make")]))


def callback(field: Node, fields: list[Node]) -> str:
    name = field["id"]
    call = f"set_{name}({value(field)})"
    if fixed := any_of(field, ("unused_if", "fixed_if"), fields):
        pattern = call.replace(f"${{{name}}}", "%s")
        return f"${{ '' if {fixed} else {pattern!r} % {name} }}"
    return call


def port(given: Node, dtype: str) -> Node:
    if "id" in given:
        return {"domain": "message", **given, "optional": True}
    return {"domain": "stream", "dtype": dtype} | given


def output_port(given: Node, fields: list[Node]) -> Node:
    ids = {field["id"] for field in fields}
    if "id" in given or "output_type" not in ids:
        return port(given, "complex")
    kind, _, condition = given.get("dtype", "complex").partition(" if ")
    automatic = f"input_type.{kind}_port" if "input_type" in ids else repr(kind)
    if condition:
        automatic = f"({automatic} if {condition} else input_type.real_port)"
    dtype = f"${{ {automatic} if output_type == 'auto' else output_type.port }}"
    return port(given | {"dtype": dtype}, dtype)


def in_words(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def joined(name: str, block: Node) -> Node:
    check_keys(block, BLOCK_KEYS)
    fields = expanded(block["parameters"])
    live = [field for field in fields if field.get("live")]
    commands = block.get("commands", [field["id"] for field in live])
    # A frequency is checked against the rate and the centre, so those are set first.
    live.sort(key=lambda field: field["id"] not in ("samp_rate", "center_freq"))
    inputs = block.get("inputs", []) + [{"id": "cmd"}] * bool(commands)
    checks = [text for field in fields for text in asserts(field)]
    cmd = f"cmd takes a dictionary with any of {in_words(commands)}."
    return {
        "id": f"gpudsp_{name}",
        "label": block["label"],
        "category": "[GPU DSP]",
        "flags": ["python"],
        "parameters": [parameter(field) for field in fields],
        "inputs": [port(each, "${ input_type.port }") for each in inputs],
        "outputs": [output_port(each, fields) for each in block.get("outputs", [])],
        "asserts": [f"${{ {text} }}" for text in checks + block.get("asserts", [])],
        "templates": {
            "imports": block.get("imports", "from gnuradio import gpudsp"),
            "make": make(name, block, fields),
            "callbacks": [callback(f, fields) for f in live] + block.get("callbacks", []),
        },
        "documentation": Template(block["documentation"]).substitute(
            SHARED["documentation"], cmd=cmd
        ),
        "file_format": 1,
    }


class Dumper(yaml.SafeDumper):
    """Writes a text of several lines as it reads."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> Any:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def main(sources: list[Path]) -> None:
    for source in sources:
        try:
            definition = joined(source.stem, yaml.safe_load(source.read_text("utf-8")))
        except KeyError as error:
            sys.exit(f"{source}: {error} is missing")
        except ValueError as error:
            sys.exit(f"{source}: {error}")
        text = yaml.dump(definition, Dumper=Dumper, sort_keys=False, width=1000)
        heading = f"# Made by the build from gr-gpudsp's grc/blocks/{source.name}.\n"
        Path(f"{definition['id']}.block.yml").write_text(heading + text, "utf-8")


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
