"""What an installation without GNU Radio must do, run by its Python from an empty folder.

The arguments say what more to expect: numpy1, numpy2, cuda12, cuda13 or portable.
"""

import ctypes
import importlib.metadata
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

EXPECTED = set(sys.argv[1:])
# As in a program that is linked to it. Its symbols come before any later library's.
SYSTEM_FFTW = ctypes.CDLL("libfftw3f.so.3", ctypes.RTLD_GLOBAL)
SYSTEM_FFTW.fftwf_export_wisdom_to_string.restype = ctypes.c_char_p


def mapped(word: str) -> list[Path]:
    lines = Path("/proc/self/maps").read_text().splitlines()
    files = {Path(line[line.index("/") :]) for line in lines if ".so" in line}
    return [file for file in files if word in file.name]


def check_arrays() -> None:
    from gpudsp import signal, stream

    tone = np.sin(2 * np.pi * 1000 * np.arange(44100) / 44100)
    whole = signal.resample_poly(tone, 160, 147)
    freqs_hz, power = signal.welch(whole, 48000, nperseg=480, scaling="spectrum")
    assert freqs_hz[power.argmax()] == 1000
    assert abs(power.max() - 0.5) < 0.01

    resampler = stream.Resampler(160, 147)
    pieces = [*map(resampler, np.split(tone, [1, 999])), resampler.flush()]
    freqs_hz, power = signal.welch(np.concatenate(pieces), 48000, nperseg=480)
    assert freqs_hz[power.argmax()] == 1000


def check_origins() -> None:
    assert importlib.util.find_spec("gnuradio") is None
    assert len(mapped("libgpudsp")) == 2
    assert all(file.is_relative_to(sys.prefix) for file in mapped("libgpudsp"))
    needs = importlib.metadata.requires("gr-gpudsp") or []
    assert [each[:5] for each in needs if "extra ==" not in each] == ["numpy"], needs
    tags = importlib.metadata.distribution("gr-gpudsp").read_text("WHEEL") or ""
    assert "Tag: py3-none-" in tags, tags


def check_command() -> None:
    info = subprocess.run(["gpudsp", "info"], capture_output=True, text=True, check=True)
    assert 'device="auto" means: ' in info.stdout
    assert "CPU-only" not in info.stdout
    assert "--system-site-packages" in info.stdout
    refused = subprocess.run(["gpudsp", "psd", "a.cf32"], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "--system-site-packages" in refused.stderr


def check_cuda(major: int) -> None:
    """The real NVRTC compiles, which needs no GPU, and the real cuFFT loads."""
    from gpudsp import _core

    found = dict(line.split(": ", 1) for line in _core.describe().splitlines())
    assert found["NVRTC"].startswith(f"{major}."), found
    assert found["cuFFT"].startswith(f"{major - 1}."), found
    os.environ["GPUDSP_CACHE_DIR"] = "kernels"
    _core.compile("ops/stopwatch/spin.cu", 75)
    assert len(list(Path("kernels").glob("*.cubin"))) == 1
    for word in ("libnvrtc.so", "libnvrtc-builtins", "libcufft"):
        assert [file.is_relative_to(sys.prefix) for file in mapped(word)] == [True], word


def check_portable() -> None:
    for word in ("libfftw3f-", "libfftw3f_threads", "libvolk"):
        assert [file.is_relative_to(sys.prefix) for file in mapped(word)] == [True], word
    plans = SYSTEM_FFTW.fftwf_export_wisdom_to_string().splitlines()[1:-1]
    assert plans == [], "we planned in another FFTW"
    for folder_of_the_build in (b"/site-packages", b"/usr/local/cuda-"):
        assert folder_of_the_build not in mapped("libgpudsp.so")[0].read_bytes()

    files = importlib.metadata.files("gr-gpudsp") or []
    terms = "".join(file.read_text() for file in files if "carried" in file.parts)
    for words in ("Matteo Frigo", "apt-get source volk=", "Version 2, June 1991"):
        assert words in terms, words


def main() -> None:
    assert not EXPECTED - {"numpy1", "numpy2", "cuda12", "cuda13", "portable"}
    check_arrays()
    check_origins()
    check_command()
    for major in (1, 2):
        assert f"numpy{major}" not in EXPECTED or np.__version__.startswith(f"{major}.")
    for major in (12, 13):
        if f"cuda{major}" in EXPECTED:
            check_cuda(major)
    if "portable" in EXPECTED:
        check_portable()


if __name__ == "__main__":
    main()
