"""Compares a signature, as the manual shows it, with the real one."""

import ast
import functools
import inspect
import re

from gnuradio import gpudsp

# Every block ends with these, so a page may leave them all out.
SHARED = ["device", "input_type", "samp_rate", "center_freq", "buffer_bytes"]
SHARED += ["output_type"]


def _parameters(function):
    return [
        (parameter.name, parameter.kind.name, parameter.default)
        for parameter in inspect.signature(function).parameters.values()
    ]


def _parse(heading):
    (definition,) = ast.parse(f"def {heading}: pass").body
    for argument in (*definition.args.args, *definition.args.kwonlyargs):
        argument.annotation = None
    return _parameters(eval(f"lambda {ast.unparse(definition.args)}: None"))


def parameters_of(name):
    found = functools.reduce(getattr, name.split("."), gpudsp)
    if not isinstance(found, type) or inspect.isfunction(found.__init__):
        return _parameters(found)
    # pybind11 gives its signature only as the first line of the docstring.
    return _parse(found.__init__.__doc__.splitlines()[0])[1:]


def check(text):
    """The text is one or more of `gpudsp.NAME(PARAMETERS)`."""
    for call in re.split(r"^gpudsp\.", text, flags=re.MULTILINE)[1:]:
        name, _, parameters = call.strip().partition("(")
        shown, real = _parse(f"shown({parameters}"), parameters_of(name)
        if [parameter[0] for parameter in real[len(shown) :]] == SHARED:
            real = real[: len(shown)]
        assert shown == real, f"the signature of {name} is {real}, not {shown}"
