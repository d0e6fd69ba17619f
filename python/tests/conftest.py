import pytest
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
