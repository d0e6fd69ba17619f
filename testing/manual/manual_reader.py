"""Does what a page says, as its reader would: each block in turn, in one folder.

docs/testing.md has the rules, under "The manual's code".
"""

import contextlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from doubles.radio import why_no_radio
from gnuradio import gpudsp
from gnuradio.gpudsp import cli
from gpudsp import _core

from manual import SOURCE, signatures

TIMEOUT_S = 150
LIBRARIES = next(
    up for up in Path(gpudsp.__file__).parents if (up / "libgpudsp.so").exists()
)

# What `<!-- needs: ... -->` may name. The list is closed, so a misspelling cannot skip.
NEEDS = {
    "gpu": lambda: not _core.why_no_gpu(),
    "cupy": lambda: importlib.util.find_spec("cupy"),
    "torch": lambda: importlib.util.find_spec("torch"),
    "matplotlib": lambda: importlib.util.find_spec("matplotlib"),
    "h5py": lambda: importlib.util.find_spec("h5py"),
    "erfa": lambda: importlib.util.find_spec("erfa"),
    "soapy": lambda: not why_no_radio(),
    "qtgui": lambda: importlib.util.find_spec("gnuradio.qtgui"),
    "pkg-config": lambda: shutil.which("pkg-config"),
}

CPP_PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(example LANGUAGES C CXX)
set(ENABLE_TESTING OFF CACHE BOOL "")
set(ENABLE_PYTHON OFF CACHE BOOL "")
find_package(gnuradio-gpudsp REQUIRED)
add_executable(example example.cc)
target_link_libraries(example gnuradio::gnuradio-gpudsp)
"""


class Reader:
    def __init__(self, folder, environment, timeout_s=TIMEOUT_S):
        self.folder, self.timeout_s = folder, timeout_s
        self.environment = os.environ | environment
        self.environment["PKG_CONFIG_PATH"] = f"{LIBRARIES}/pkgconfig"
        self.printed = ""  # by the latest block; None if that was not run
        self.skipped = []
        shutil.copytree(SOURCE / "examples", folder / "examples")

    def follow(self, blocks):
        for block in blocks:
            try:
                self._take(block)
            except Exception as error:
                raise AssertionError(
                    f"the block at line {block.line}:\n{block.text}\n{error}"
                ) from error

    def _take(self, block):
        runners = {
            "python": self._python,
            "sh": self._shell,
            "c": self._c,
            "cpp": self._cpp,
            "json": self._json,
            "text": self._compare,
        }
        assert block.language in runners, f"its language is not one of {list(runners)}"
        if not self._is_excused(block):
            self.printed = runners[block.language](block.text)
            return
        self.printed = None
        if block.language == "python":
            compile(block.text, "example.py", "exec")
        elif block.language == "sh":
            self._run("bash", "-n", "-c", block.text)
            for line in _lines(block.text):
                _parse_commands(line)

    def _is_excused(self, block):
        if not block.mark:
            return False
        kind, _, rest = block.mark.partition(": ")
        if kind == "not run" and rest:
            return True
        assert kind == "needs", "its mark is not 'needs: WHAT' or 'not run: WHY'"
        needs = rest.split(", ")
        assert set(needs) <= set(NEEDS), f"it may need only {list(NEEDS)}"
        if missing := [need for need in needs if not NEEDS[need]()]:
            self.skipped.append(f"line {block.line} needs {' and '.join(missing)}")
        return bool(missing)

    def _python(self, text):
        if text.startswith("gpudsp."):
            signatures.check(text)
            return ""
        (self.folder / "example.py").write_text(text)
        return self._run(sys.executable, "example.py")

    def _shell(self, text):
        script = re.sub(r"(?m)^\./dev\b(?:.*\\\n)*.*", self._in_place_of_dev, text)
        return self._run("bash", "-e", "-o", "pipefail", "-c", script)

    def _in_place_of_dev(self, line):
        """./dev would build again, but these tests already run on what it has built."""
        _, name, *rest = shlex.split(line[0].replace("\\\n", ""), comments=True)
        cases = dict(re.findall(r"(?ms)^(\w+)\)\n(.*?);;", (SOURCE / "dev").read_text()))
        assert name in cases, f"./dev has only {list(cases)}"
        if name == "demo":
            return f"top=. build=build; set_up() {{ mkdir -p build; }}\n{cases[name]}"
        if name != "run":
            return ":"
        if rest[0] == "gnuradio-companion":  # it would wait to be closed
            return shlex.join(["ls", *rest[1:]])
        return line[0].partition(" run ")[2]

    def _c(self, text):
        (self.folder / "example.c").write_text(text)
        strict = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
        paths = [f"-I{SOURCE}/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}"]
        self._run("cc", *strict, *paths, "example.c", "-lgpudsp", "-lm", "-o", "example")
        return self._run("./example")

    def _cpp(self, text):
        (self.folder / "example.cc").write_text(text)
        (self.folder / "CMakeLists.txt").write_text(CPP_PROJECT)
        package = f"-Dgnuradio-gpudsp_DIR={LIBRARIES}/cmake/gnuradio-gpudsp"
        self._run("cmake", "-S", ".", "-B", "cpp", package)
        self._run("cmake", "--build", "cpp")
        return self._run("cpp/example")

    def _json(self, text):
        fields = json.loads(text)
        if "offset_samples" in fields:
            (self.folder / "example.json").write_text(text)
            block = gpudsp.xcorr(len(fields["offset_samples"]), 8, 1, device="cpu")
            block.load_calibration(str(self.folder / "example.json"))
        return ""

    def _compare(self, text):
        """The block before printed these lines, in this order, and maybe others."""
        if self.printed is None:
            return None
        printed = iter(self.printed.splitlines())
        for line in filter(str.strip, text.splitlines()):
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert any(
                re.fullmatch(pattern, " ".join(each.split())) for each in printed
            ), f"{line!r} is not in what the block before it printed:\n{self.printed}"
        return ""

    def _run(self, *words):
        # A file, since a job left in the background would hold a pipe open.
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                words,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                status = process.wait(self.timeout_s)
            except subprocess.TimeoutExpired:
                status = f"no end in {self.timeout_s} s"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            output.seek(0)
            printed = output.read().decode(errors="replace")
        assert status == 0, f"it failed ({status}):\n{printed[-4000:]}"
        return printed


def _lines(script):
    return script.replace("\\\n", "").splitlines()


def _parse_commands(line):
    """Gives each gpudsp command in a line of shell to the real parser."""
    words = shlex.shlex(re.sub(r" \d>", " >", line), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    commands = [[]]
    for word in words:
        if word in ("|", "||", "&", "&&", ";"):
            commands.append([])
        elif word in ("<", ">", ">>", ">&"):
            next(words)
        else:
            commands[-1].append(word)
    for command in (command for command in commands if "gpudsp" in command):
        try:
            cli.parser().parse_args(command[command.index("gpudsp") + 1 :])
        except SystemExit as stopped:  # --help stops too, with 0
            if stopped.code:
                raise AssertionError(f"gpudsp refuses {shlex.join(command)}") from None
