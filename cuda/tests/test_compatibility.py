"""A C program runs on a library that is older or newer than its headers."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gpudsp import _c, _core
from operations.building import need_to_build_the_core
from operations.spec import every

SOURCE = Path(__file__).parents[2]
RELEASED = SOURCE / "testing/operations/released/gpudsp.h"
PRESENT = SOURCE / "include/gpudsp/gpudsp.h"
INSTALLED = next(
    up for up in Path(_core.__file__).parents if (up / "libgpudsp.so").exists()
)
STRICT = ["-Wall", "-Wextra", "-Werror"]
# A config of each operation, whose taps or window are left to the library.
REQUESTS = {shape.name: shape.request() for _, shape, _ in every("SMALL")[::-1]}
LISTS = {"freqs_hz": [0], "sos": [1, 0, 0, 1, 0, 0]}  # arrays that have no default

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def output_of(*words, given=None, **variables):
    done = subprocess.run(
        words, input=given, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def using(header):
    return ["-I", header.parents[1], "-include", header]


def bodies(header, kind):
    """{type: the text between its braces}, for "struct" or "enum"."""
    text = output_of("cc", "-E", "-P", *using(header), "-xc", "-", given="")
    found = re.findall(rf"typedef {kind} {{([^}}]*)}} (gpudsp_\w+);", text)
    return {name: body for body, name in found}


def members(header, kind):
    """{type: the names of its fields or values}"""
    pattern = r"\b([a-z]\w*)[,;]" if kind == "struct" else r"GPUDSP_\w+"
    return {name: re.findall(pattern, b) for name, b in bodies(header, kind).items()}


def evaluate(header, expressions, folder):
    lines = "".join(f'printf("%ld ", (long)({each}));' for each in expressions)
    program = f"#include <stdio.h>\nint main(void) {{ {lines} }}"
    output_of("cc", *using(header), "-xc", "-", "-o", folder / "values", given=program)
    return list(map(int, output_of(folder / "values").split()))


def layouts(header, folder):
    """{struct: (its size, {field: the range of its bytes})}"""
    structs, asked = members(header, "struct"), []
    for name, fields in structs.items():
        asked.append(f"sizeof({name})")
        for field in fields:
            start = f"offsetof({name}, {field})"
            asked += [start, f"{start} + sizeof((({name}*)0)->{field})"]
    values = iter(evaluate(header, asked, folder))
    return {
        name: (next(values), {f: range(next(values), next(values)) for f in fields})
        for name, fields in structs.items()
    }


def breaches(header, folder):
    """How the structs of these headers would fail a program built on other ones."""
    present, found = layouts(header, folder), []
    released = layouts(RELEASED, folder)
    for name, (old_size, old_fields) in released.items():
        size, fields = present[name]
        found += [f"{name}.{f} moved" for f in old_fields if fields[f] != old_fields[f]]
        added = {f: fields[f] for f in fields.keys() - old_fields.keys()}
        if "struct_size" not in fields and (added or size != old_size):
            found.append(f"{name} cannot grow")
        found += [
            f"{name}.{field} lies in old padding"
            for field, place in added.items()
            if place.start < old_size
        ]
    # C leaves padding unset, and an older library needs zeros in all that was added.
    for name, body in bodies(header, "struct").items():
        size, fields = present[name]
        if "struct_size" not in fields:
            continue
        named = {byte for place in fields.values() for byte in place}
        next_field = f"__builtin_offsetof(struct {{ {body} char next; }}, next)"
        if evaluate(header, [next_field], folder) != [size]:
            found.append(f"{name} has tail padding")
        if not named >= set(range(released.get(name, [size])[0], size)):
            found.append(f"{name} has gained padding")
    return found


def test_python_lays_the_structs_out_as_c_does(tmp_path):
    header = tmp_path / "all/of/them.h"
    header.parent.mkdir(parents=True)
    files = [PRESENT, *SOURCE.glob("cuda/internal/*.h")]
    header.write_text("".join(f'#include "{file}"\n' for file in files))
    for name, folder in [("gpudsp", "include"), ("internal", "cuda")]:
        (tmp_path / "all" / name).symlink_to(SOURCE / folder / name)
    for name, (size, fields) in layouts(header, tmp_path).items():
        ours = _c.struct(name.removeprefix("gpudsp_").removeprefix("internal_"))
        places = {f: getattr(ours, f) for f in fields}
        assert ctypes.sizeof(ours) == size, name
        assert {
            f: range(p.offset, p.offset + p.size) for f, p in places.items()
        } == fields


def copy_headers(folder):
    shutil.copytree(SOURCE / "include/gpudsp", folder / "include/gpudsp")
    return folder / "include/gpudsp/gpudsp.h"


def test_the_structs_suit_programs_of_every_version(tmp_path):
    assert breaches(PRESENT, tmp_path) == []


@pytest.mark.parametrize(
    ("file", "old", "new", "breach"),
    [
        ("welch", "unsigned : 32;", "uint32_t more;", "more lies in old padding"),
        ("welch", "uint32_t nfft;", "uint32_t nfft, more;", "more lies in old padding"),
        ("welch", "bool db;", "bool more; bool db;", "db moved"),
        ("welch", "} gpudsp_welch_c", "int more; } gpudsp_welch_c", "has tail padding"),
        (
            "welch",
            "} gpudsp_welch_c",
            "int a; long b; } gpudsp_welch_c",
            "gained padding",
        ),
        ("xcorr", "} gpudsp_correction", "int more; } gpudsp_correction", "cannot grow"),
    ],
)
def test_a_careless_change_is_noticed(tmp_path, file, old, new, breach):
    header = copy_headers(tmp_path)
    changed = header.with_name(f"{file}.h")
    changed.write_text(changed.read_text().replace(old, new))
    assert breach in "\n".join(breaches(header, tmp_path))


def test_the_released_values_and_functions_are_still_there(tmp_path):
    names = [name for enum in members(RELEASED, "enum").values() for name in enum]
    assert evaluate(PRESENT, names, tmp_path) == evaluate(RELEASED, names, tmp_path)
    calls = re.findall(
        r"(?m)^(\w[^;{}#]*?(gpudsp_\w+)\([^;{}]*\);)", RELEASED.read_text()
    )
    assert len(calls) > 60
    assert [name for _, name in calls if not hasattr(_c.library, name)] == []
    again = "\n".join(declaration for declaration, _ in calls)
    output_of("cc", "-fsyntax-only", *using(PRESENT), "-xc", "-", given=again)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_each_initializer_sets_the_size_and_zeros(tmp_path, language):
    program = "int main(void) {"
    for name, fields in members(PRESENT, "struct").items():
        if "struct_size" in fields:
            program += f"{{ {name} c = {name.upper()}_INIT;"
            wrong = " || c.".join(["c.struct_size != sizeof c", *fields[1:]])
            program += f"if ({wrong}) return 1; }}"
    flags = [*STRICT, "-pedantic", *using(PRESENT), "-x", language]
    output_of("cc", *flags, "-", "-o", tmp_path / "a", given=program + "}")
    output_of(tmp_path / "a")


@pytest.fixture(scope="module")
def later_headers(tmp_path_factory):
    """Every config has gained two fields."""
    header = copy_headers(tmp_path_factory.mktemp("later"))
    for file in header.parent.iterdir():
        text = re.sub(r"(?=} gpudsp_\w+_config;)", "uint32_t a, b;\n", file.read_text())
        file.write_text(re.sub(r"(#define \w+_CONFIG_INIT[^}]*)", r"\1, 0, 0", text))
    return header


@pytest.fixture(scope="module")
def later_library(later_headers):
    need_to_build_the_core()
    top = later_headers.parents[2]
    for name in ("cuda", "cmake"):
        shutil.copytree(SOURCE / name, top / name)
    quickly = ["-DCMAKE_BUILD_TYPE=None", "-DGPUDSP_CUDA=OFF"]
    output_of("cmake", "-S", top / "cuda", "-B", top / "build", *quickly)
    output_of("cmake", "--build", top / "build")
    return top / "build"


def settings(name):
    """Taps are left out, and so designed. Other arrays are as long as in LISTS."""
    if name not in REQUESTS:
        return {"length": 1024}  # for the one object that is no stream
    kinds, config = _c.fields(f"{name}_config"), REQUESTS[name].config
    arrays = [field for field, kind in kinds.items() if "*" in kind]
    left_out = {"struct_size", *arrays, *(f"n_{field}" for field in arrays)}
    numbers = {f: getattr(config, f) + 0 for f in kinds.keys() - left_out if f[0] != "_"}
    return numbers | {f"n_{f}": len(values) for f, values in LISTS.items() if f in kinds}


def objects(header):
    configs = [n for n, f in members(header, "struct").items() if "struct_size" in f]
    return sorted(
        name.removeprefix("gpudsp_").removesuffix("_config") for name in configs
    )


def all_made(header):
    def answer(name):
        lists = {f: values for f, values in LISTS.items() if f"n_{f}" in settings(name)}
        request = _core.Request(name, **lists)
        for field, value in settings(name).items():
            setattr(request.config, field, value)
        return _core.Stream(_core.Queue("cpu"), request).output_count(3000)

    return [f"{n} {answer(n) if n in REQUESTS else 1}" for n in objects(header)]


def every_config(header, library, folder, *arguments):
    structs, calls = layouts(header, folder), []
    for name in objects(header):
        size, fields = structs[f"gpudsp_{name}_config"]
        padding = size - max(f.stop for f in fields.values())
        values = [f"c.{f} = {v}" for f, v in settings(name).items() if f in fields]
        for field in LISTS.keys() & fields:
            values.append(f"c.{field} = (double[]){{ {str(LISTS[field])[1:-1]} }}")
        answer = "OUTPUTS" if name in REQUESTS else "made != NULL"
        initializer = f"GPUDSP_{name.upper()}_CONFIG_INIT"
        calls.append(
            f"MAKE({name}, {initializer}, {padding}, {answer}, {','.join(values)})"
        )
    flags = [*STRICT, *using(header), f"-DEVERY_CONFIG={';'.join(calls)}"]
    source = SOURCE / "testing/operations/every_config.c"
    output_of("cc", *flags, source, f"-L{library}", "-lgpudsp", "-o", folder / "a")
    path = f"{library}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    return output_of(folder / "a", *arguments, LD_LIBRARY_PATH=path).splitlines()


def test_a_released_program_runs_on_this_library(tmp_path):
    assert every_config(RELEASED, INSTALLED, tmp_path) == all_made(RELEASED)


@pytest.mark.parametrize("header", [RELEASED, PRESENT], ids=["released", "present"])
def test_a_program_runs_on_a_later_library(tmp_path, later_library, header):
    assert every_config(header, later_library, tmp_path) == all_made(header)


def test_a_later_program_runs_here_unless_it_sets_a_new_field(tmp_path, later_headers):
    assert breaches(later_headers, tmp_path) == []
    assert every_config(later_headers, INSTALLED, tmp_path) == all_made(PRESENT)
    refusals = every_config(later_headers, INSTALLED, tmp_path, "set")
    sizes = {name: size for name, (size, _) in layouts(PRESENT, tmp_path).items()}
    for name, refusal in zip(objects(PRESENT), refusals, strict=True):
        size = sizes[f"gpudsp_{name}_config"]
        assert refusal == (
            f"{name}: the config sets a field, at byte {size + 7}, that libgpudsp "
            f"{_core.version()} does not have; upgrade the library, or leave the fields "
            f"from byte {size} on at 0"
        )


def designed_taps(struct_size):
    """How many a resampler by 1/2 has, from a config whose byte 64 on says 0.45."""
    config = np.zeros(9, np.uint64)
    config[0], config.view(np.uint32)[2:4], config.view(float)[8] = (
        struct_size,
        (1, 2),
        0.45,
    )
    queue, made, count = _core.Queue("cpu"), ctypes.c_void_p(), ctypes.c_size_t()
    _core.call("resampler_create", queue.address, config, ctypes.byref(made))
    _core.call("resampler_taps", made, ctypes.byref(count))
    _core.call("resampler_destroy", made)
    return count.value


def test_a_field_that_a_config_lacks_has_its_default():
    """That is fractional_bw. A transition band half as wide takes twice the taps."""
    assert [designed_taps(72), designed_taps(64)] == [131, 65]


@pytest.mark.parametrize("size", [0, 8, 20, 2**40])
def test_a_size_that_no_config_has(size):
    message = f"struct_size is {size}; start the config from GPUDSP_RESAMPLER_CONFIG_INIT"
    with pytest.raises(ValueError, match=f"^resampler: {message}$"):
        designed_taps(size)


def test_no_config():
    queue, made = _core.Queue("cpu"), ctypes.c_void_p(1)
    with pytest.raises(ValueError, match="NULL; start .* GPUDSP_LAG_CORRELATOR_CONFIG"):
        _core.call("lag_correlator_create", queue.address, 0, ctypes.byref(made))
    assert made.value is None
