import pytest
from gpudsp import _core
from graphs import Log


@pytest.fixture
def log(capfd):
    return Log(capfd)


@pytest.fixture(autouse=True)
def _restore_test_hooks():
    yield
    _core.fake_fail_after(-1)
    _core.force_mirrored_rings(False)
