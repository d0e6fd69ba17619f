import pytest
from gpudsp import _conveyor, _pieces
from graphs import Log
from graphs.command import Command
from judges.judge import Judge, is_installed


@pytest.fixture
def log(capfd):
    return Log(capfd)


@pytest.fixture(scope="session")
def judge(tmp_path_factory):
    if not is_installed():
        pytest.skip("needs pyuvdata, which ./dev test installs for Python 3.11 or later")
    asked = Judge(tmp_path_factory.mktemp("judge"))
    yield asked
    asked.close()


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Also makes an empty folder the current one."""
    monkeypatch.chdir(tmp_path)
    runner = Command()
    yield runner
    runner.close()


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes even a short host array go to the device in several pieces."""
    monkeypatch.setattr(_conveyor, "PIECE_BYTES", 6000)
    monkeypatch.setattr(_pieces, "_SMALL_BYTES", 0)
