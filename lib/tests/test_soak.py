"""Short runs of the soak and its cycles. testing/programs/soak.py runs them in full."""

import numpy as np
import pytest
from gnuradio import gr
from gpudsp import _core
from graphs import TIMEOUT_S, cycles, holdings
from graphs.soak_graph import Soak
from graphs.soak_tuners import TunerSoak

N = 2**22 + 12_345


@pytest.mark.parametrize("from_host", [False, True], ids=["device-fed", "host-fed"])
def test_every_output_is_right_while_setters_run(remote_device, from_host):
    soak = Soak(remote_device, N * (1 if remote_device == "fake" else 32), from_host)
    assert soak.run(TIMEOUT_S) == []


class Spoiler(gr.sync_block):
    def __init__(self, gain_at):
        super().__init__("spoiler", [np.complex64], [np.complex64])
        self.gain_at = gain_at

    def work(self, inputs, outputs):
        n = self.nitems_read(0) + np.arange(len(inputs[0]))
        outputs[0][:] = inputs[0] * self.gain_at(n)
        return len(n)


@pytest.mark.parametrize(
    ("gain_at", "finders"),
    [
        (lambda n: n != 1_234_567, {"samples", "spectra"}),
        (lambda n: n // 256 != 5000, {"samples", "spectra", "visibilities"}),
        (lambda n: np.exp(1e-10j * n), {"samples"}),
    ],
    ids=["one sample", "one frame", "a drift"],
)
def test_the_checks_can_fail(gain_at, finders):
    soak = Soak("cpu", N // 2 + 99, through=Spoiler(gain_at))
    assert {fault.split(":")[0] for fault in soak.run(TIMEOUT_S)} >= finders


def test_tuners_keep_their_phase_and_their_memory_through_retunes(remote_device):
    soak = TunerSoak(remote_device, N * (16 if remote_device == "fake" else 512))
    held = []
    faults = soak.run(
        TIMEOUT_S, lambda done: held.append((done, _core.fake_live_objects()))
    )
    assert faults == []
    assert soak.checks[1].retunes >= 2
    # One more tuning may wait for its frames, and the frames' queue may be growing.
    middle = [count for done, count in held if 0.3 < done < 0.9]
    assert max(middle) - min(middle) <= 2


@pytest.mark.parametrize(
    "gain_at",
    [lambda n: np.exp(1e-10j * n), lambda n: np.exp(2e-4j * (n > N // 4))],
    ids=["a drift", "a step"],
)
def test_the_tuners_check_can_fail(gain_at):
    faults = TunerSoak("cpu", N // 2, Spoiler(gain_at)).run(TIMEOUT_S)
    assert [fault.split(":")[0] for fault in faults] == ["steady", "moving"]


@pytest.mark.parametrize("cycle", cycles.CYCLES)
def test_cycles_leak_nothing(remote_device, cycle):
    before, after = cycles.readings(cycle, remote_device, 24, holdings.counts)
    grown = holdings.growth(before, after)
    assert grown.pop("mappings") < 20  # the C library adds a stack or a heap now and then
    assert max(grown.values()) <= 0, grown


def test_a_leak_shows():
    def keep_all(device, turns):
        for _ in turns:
            kept.append(busy := cycles.Busy(device))
            yield busy.run_briefly(1)

    kept = []
    grown = holdings.growth(*cycles.readings(keep_all, "fake", 1, holdings.counts))
    assert grown["ring mappings"] > 0
