"""All of libgpudsp's functions, structs and enums, as its own headers declare them.

The build puts the headers' text in the library that this loads. So a new C function or
config field needs no binding. Names here lack the prefix gpudsp_ or gpudsp_internal_.
"""

import ctypes
import functools
import re
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_name("libgpudsp-python.so")
_INVALID_ARGUMENT = 1
_PLAIN: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "long": ctypes.c_long,
    "unsigned": ctypes.c_uint,
    "uint8_t": ctypes.c_uint8,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}

library = ctypes.CDLL(str(PATH))
# By thread, the recorders that are told of each call that changes an object.
watchers: dict[int, Any] = {}


def _declarations() -> str:
    """The headers on one line, with no comments, and our one macro expanded."""
    text = (ctypes.c_char_p.in_dll(library, "gpudsp_headers").value or b"").decode()
    text = re.sub(r"(?s)/\*.*?\*/", "", text.replace("\\\n", ""))
    (calls,) = re.findall(r"#define GPUDSP_STREAM_CALLS\(NAME\)(.*)", text)
    text = re.sub(
        r"(?m)^GPUDSP_STREAM_CALLS\((\w+)\)",
        lambda use: calls.replace("NAME", use[1]).replace("##", ""),
        text,
    )
    return " ".join(re.sub(r"(?m)^#.*", "", text).split())


def _short(name: str) -> str:
    return name.removeprefix("gpudsp_").removeprefix("internal_")


def _bodies(kind: str) -> dict[str, str]:
    found = re.findall(rf"typedef {kind} {{([^}}]*)}} (\w+);", _TEXT)
    return {_short(name): body for body, name in found}


_TEXT = _declarations()
_STRUCTS, _ENUMS = _bodies("struct"), _bodies("enum")
_FUNCTIONS = {
    _short(symbol): (symbol, result, parameters)
    for result, symbol, parameters in re.findall(
        r"GPUDSP_EXPORT ([^;(]*?) (\w+)\(([^)]*)\);", _TEXT
    )
}


def _ctype(declared: str) -> Any:
    if "*" in declared:
        return ctypes.c_char_p if declared == "const char*" else ctypes.c_void_p
    name = _short(declared)
    if name in _ENUMS:
        return ctypes.c_int
    return struct(name) if name in _STRUCTS else _PLAIN[name]


def _variables(declarations: list[str]) -> dict[str, str]:
    """The type of each name, in declarations such as `double low, high`."""
    found: dict[str, str] = {}
    for declaration in filter(None, map(str.strip, declarations)):
        if declaration == "unsigned : 32":  # padding, which C need not name
            declaration = f"unsigned _padding_{len(found)}"
        kind, *names = declaration.replace(", ", ",").rsplit(" ", 1)
        for name in names[0].split(",") if names else ():
            found[name.partition("[")[0]] = kind + "*" * ("[" in name)
    return found


@functools.cache
def fields(name: str) -> dict[str, str]:
    """A struct's fields, and their types as C spells them."""
    return _variables(_STRUCTS[name].split(";"))


def parameters(name: str) -> dict[str, str]:
    """The same, for a function."""
    return _variables(_FUNCTIONS[name][2].split(","))


@functools.cache
def struct(name: str) -> Any:
    layout = [(field, _ctype(kind)) for field, kind in fields(name).items()]
    return type(name, (ctypes.Structure,), {"_fields_": layout})


@functools.cache
def enum(declared: str) -> dict[str, int]:
    """Its values, by the words that tell them apart: GPUDSP_ALIGN_STOCK is "stock".

    It is empty for any other type.
    """
    found = re.findall(r"(\w+) = (\d+)", _ENUMS.get(_short(declared), ""))
    names = [name.lower().split("_") for name, _ in found]
    return {
        "_".join(word for word in words if not all(word in n for n in names)): int(value)
        for words, (_, value) in zip(names, found, strict=True)
    }


def raise_failure(status: int) -> None:
    kind = ValueError if status == _INVALID_ARGUMENT else RuntimeError
    raise kind(function("last_error")())


def _changes_an_object(name: str) -> bool:
    """Whether it takes one that is not const, and neither makes nor frees any."""
    kinds = list(parameters(name).values())
    takes_one = bool(kinds) and re.fullmatch(r"gpudsp_\w+\*", kinds[0]) is not None
    makes_one = any("**" in kind for kind in kinds)
    return takes_one and not makes_one and not name.endswith(("_destroy", "_free"))


def _after_call(name: str, gives_status: bool) -> Callable[..., Any]:
    is_watched = _changes_an_object(name)

    def check(result: Any, _: object, arguments: tuple[Any, ...]) -> Any:
        if gives_status and result:
            raise_failure(result)
        if watchers and is_watched and (watcher := watchers.get(threading.get_ident())):
            watcher.note_call(name, arguments)
        return None if gives_status else result

    return check


def _as_text(value: bytes | None, *_: object) -> str | None:
    return None if value is None else value.decode(errors="backslashreplace")


def functions() -> Collection[str]:
    return _FUNCTIONS.keys()


@functools.cache
def function(name: str) -> Callable[..., Any]:
    """It takes addresses for pointers, and raises where C would return a failure."""
    symbol, result, _ = _FUNCTIONS[name]
    call: Any = library[symbol]
    call.argtypes = [_ctype(kind) for kind in parameters(name).values()]
    call.restype = _ctype(result)
    if result == "const char*":
        call.errcheck = _as_text
    elif result == "gpudsp_status" or _changes_an_object(name):
        call.errcheck = _after_call(name, result == "gpudsp_status")
    return call  # type: ignore[no-any-return]


@functools.cache
def unchecked(name: str) -> Callable[..., int | None]:
    """The same in a third of the time, for arguments that are already of ctypes' types.
    It returns its status, or None."""
    symbol, result, _ = _FUNCTIONS[name]
    call = library[symbol]
    call.restype = ctypes.c_int if result == "gpudsp_status" else None
    return call


@functools.cache
def brief(name: str) -> Callable[..., Any]:
    """As function(), for a call that does not wait. It keeps Python's global lock, which
    a busy thread would take for 5 ms."""
    usual: Any = function(name)
    call: Any = ctypes.PyDLL(str(PATH))[_FUNCTIONS[name][0]]
    call.argtypes, call.restype = usual.argtypes, usual.restype
    if usual.errcheck:
        call.errcheck = usual.errcheck
    return call  # type: ignore[no-any-return]


def operation(name: str) -> int:
    """The address of a stream's gd_operation."""
    symbol = f"gpudsp_internal_{name}_operation"
    return ctypes.addressof(ctypes.c_char.in_dll(library, symbol))
