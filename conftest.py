import os
import signal
from pathlib import Path

import pytest
from doubles.radio import open_radio, plugin_environment, why_no_radio
from gnuradio.gpudsp.gpudsp_python import _Failure
from gpudsp import _core

NO_GPU = _core.why_no_gpu()
CUDA = pytest.param("cuda", marks=pytest.mark.gpu)

# The programs that tests start import the helpers too.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parent / "testing")])
)

# A shell's background job ignores Ctrl-C, and so would the commands that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_terminal_summary(terminalreporter):
    if os.environ.get("GPUDSP_IMITATE"):
        terminalreporter.write_line(f"The GPU: {NO_GPU or _core.Queue('cuda').card}")


def pytest_runtest_setup(item):
    if NO_GPU and item.get_closest_marker("gpu"):
        pytest.skip(f"needs a GPU: {NO_GPU}")
    if item.get_closest_marker("nvrtc") and "NVRTC: 1" not in _core.describe():
        pytest.skip("needs the CUDA Toolkit")


@pytest.fixture(autouse=True)
def _no_block_fails_unseen():
    yield
    assert not _Failure.tell_all()


@pytest.fixture(params=["cpu", CUDA])
def real_device(request):
    return request.param


@pytest.fixture(params=["cpu", "fake", CUDA])
def device(request):
    return request.param


@pytest.fixture(params=["fake", CUDA])
def remote_device(request):
    """A device with memory of its own."""
    return request.param


@pytest.fixture
def recordings():
    folder = os.environ.get("GPUDSP_RECORDINGS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the recordings: set GPUDSP_RECORDINGS to their folder")
    return Path(folder)


@pytest.fixture
def radio(monkeypatch):
    """Leaves SoapySDR only the test device, in children too. Call it to open one."""
    if missing := why_no_radio():
        pytest.skip(f"needs {missing}")
    for name, value in plugin_environment().items():
        monkeypatch.setenv(name, value)
    return open_radio
