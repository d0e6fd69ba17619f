"""portable_wheel.py WHEEL FOLDER: writes a copy of a wheel that runs on other machines.

auditwheel puts FFTW, VOLK and what they need into it. This then keeps them apart from any
other copies in the process, and adds their licences. `./dev wheel` runs it.
"""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

NOTICE = """\
This wheel carries the libraries below. Their licences are beside this file.

They are those of {system}, changed only so that they stay apart from other copies: the
files have new names, and their symbols start with "{prefix}". cmake/portable_wheel.py, in
the source of gr-gpudsp, does that.

Each line ends with the command that fetches a library's source on that system. Whoever
passes this wheel on must offer those sources, and gr-gpudsp's, as the GPL says.

"""
PREFIX = "gpudsp_own_"


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def rename_symbols(carried: list[Path], tree: Path) -> None:
    """auditwheel renames only the files. But the loader takes a symbol from the program,
    or from a library opened with RTLD_GLOBAL, before one of ours. Half of one FFTW would
    then work on the planner of another, or on MKL's or cuFFT's imitation of it."""
    listed = run("nm", "--dynamic", "--defined-only", "--just-symbols", *carried)
    names = {name.partition("@")[0] for name in listed.split()}
    renames = tree.parent / "renames"
    renames.write_text("".join(f"{name} {PREFIX}{name}\n" for name in sorted(names)))
    for library in {*carried, *tree.rglob("*.so")}:
        run("patchelf", "--rename-dynamic-symbols", renames, library)


def package_of(library: Path) -> str:
    """auditwheel has put the start of the original's hash into the name."""
    parts = re.fullmatch(r"([^.]+)-([0-9a-f]{8})(\..+)", library.name)
    assert parts, library
    name = parts[1] + parts[3]
    search = ["dpkg-query", "--search", f"*/{name}"]
    for line in subprocess.run(
        search, capture_output=True, text=True
    ).stdout.splitlines():
        package, _, file = line.partition(": ")
        if hashlib.sha256(Path(file).read_bytes()).hexdigest().startswith(parts[2]):
            return package
    sys.exit(
        f"wheel: the build used a {name} that is from no Debian package, so its licence "
        "and its source are unknown. Build with the distribution's."
    )


def add_licences(carried: list[Path], tree: Path) -> None:
    (info,) = tree.glob("*.dist-info")
    folder = info / "licenses/carried"
    folder.mkdir(parents=True)
    system = run("sh", "-c", '. /etc/os-release && echo "$PRETTY_NAME"').strip()
    notice = NOTICE.format(system=system, prefix=PREFIX)
    for library in carried:
        package = package_of(library)
        name, source, version = run(
            "dpkg-query",
            "--show",
            "--showformat=${Package} ${source:Package} ${source:Version}",
            package,
        ).split()
        notice += f"{library.name}: apt-get source {source}={version}\n"
        terms = Path("/usr/share/doc", name, "copyright").read_text()
        (folder / f"{source}.txt").write_text(terms)
        # Debian's files refer to these, where a licence asks for a copy of its text.
        for common in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", terms):
            shutil.copyfile(common, folder / f"{Path(common).name}.txt")
    (folder / "README.txt").write_text(notice)

    fields, _, description = (info / "METADATA").read_text().partition("\n\n")
    for file in sorted(folder.iterdir()):
        fields += f"\nLicense-File: carried/{file.name}"
    (info / "METADATA").write_text(f"{fields}\n\n{description}")


def main(wheel: Path, destination: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run("auditwheel", "repair", "--wheel-dir", scratch, wheel)
        run("wheel", "unpack", "--dest", scratch, *Path(scratch).glob("*.whl"))
        (tree,) = (each for each in Path(scratch).iterdir() if each.is_dir())
        carried = sorted(tree.glob("*.libs/*"))
        rename_symbols(carried, tree)
        add_licences(carried, tree)
        destination.mkdir(parents=True, exist_ok=True)
        run("wheel", "pack", "--dest-dir", destination, tree)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
