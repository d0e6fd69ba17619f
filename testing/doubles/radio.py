"""Builds the SoapySDR test device, whose keys are listed in soapy_device.cc."""

import fcntl
import functools
import hashlib
import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).with_name("soapy_device.cc")
CACHE = SOURCE.parents[2] / "build" / "test-radio"
FLAGS = "-std=c++17 -O2 -fcx-limited-range -shared -fPIC -Wall -Wextra -Werror"
COMPILER = os.environ.get("CXX", "g++")


@functools.cache
def why_no_radio():
    """What this machine lacks, or None. A device that then fails to build is an error."""
    if not importlib.util.find_spec("gnuradio.soapy"):
        return "GNU Radio's Soapy source"
    if not shutil.which(COMPILER):
        return f"{COMPILER}, to build the test radio"
    probe = subprocess.run(
        [COMPILER, "-E", "-x", "c++", "-"],
        input=b"#include <SoapySDR/Version.h>\n",
        capture_output=True,
    )
    return "SoapySDR's headers, to build the test radio" if probe.returncode else None


def plugin_environment():
    """The variables under which SoapySDR loads the test device and no other driver.

    It reads them once, when a process first looks for a radio.
    """
    digest = hashlib.sha256(FLAGS.encode() + SOURCE.read_bytes()).hexdigest()
    folder = CACHE / digest[:16]
    module = folder / "gpudsp_test.so"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not module.exists():
            unfinished = folder / "unfinished"
            command = [COMPILER, *FLAGS.split(), SOURCE]
            subprocess.run([*command, "-o", unfinished, "-lSoapySDR"], check=True)
            unfinished.rename(module)
    # Installed drivers are looked for under the root, and this one has none.
    # conda-forge's build takes its root from CONDA_PREFIX.
    names = ["SOAPY_SDR_PLUGIN_PATH", "SOAPY_SDR_ROOT", "CONDA_PREFIX"]
    return dict.fromkeys(names, str(folder))


def open_radio(samp_rate, center_freq=100e6, stream_type="fc32", **keys):
    """GNU Radio's Soapy source on the test device, with a port for each channel."""
    from gnuradio import soapy

    channels = keys.get("channels", 1)
    arguments = ",".join(f"{key}={value}" for key, value in keys.items())
    source = soapy.source(
        "driver=gpudsp_test", stream_type, channels, arguments, "", [""], [""]
    )
    for channel in range(channels):
        source.set_sample_rate(channel, samp_rate)
        source.set_frequency(channel, center_freq)
    return source
