"""The xcorr block's calibration: finding a lock, losing it, and keeping it in a file."""

import json

import numpy as np
import pytest
from gnuradio import gpudsp
from graphs import Feed, assert_close, post, running, time_tag, until
from graphs.correlating import Rig, coherence
from operations.delays import degrees_but_for_nyquist, delayed_noise


def calibrated(x, device, numchans=256, averages=64, tags=None, **options):
    options = {"calibrate": True, "calibration_samples": 2**14, **options}
    block = gpudsp.xcorr(len(x), numchans, averages, device=device, **options)
    return Rig(block, x, tags, "calibration").run()


def statuses(rig):
    return [message["status"] for message in rig.messages()]


@pytest.mark.parametrize("delay", [7.25, -0.5, -1001, 20000.3])
def test_a_delay_is_found_and_undone_from_the_first_integration(device, delay):
    x = delayed_noise(2**18 + 21_000, [0, delay])
    rig = calibrated(x, device, 4096, 64, calibration_samples=2**18)
    (message,) = rig.messages()
    assert (message["status"], message["locked"], rig.block.locked()) == (
        "locked",
        True,
        True,
    )
    assert message["offset_samples"] == pytest.approx([0, delay], abs=0.01)
    v = np.delete(rig.items(3)[0], 2048, -1)
    assert (abs(v[1]) / np.sqrt(v[0].real * v[2].real)).min() > 0.99
    assert abs(degrees_but_for_nyquist(rig.items(3)[0, 1])).max() < 1


@pytest.mark.parametrize("calibrate", [False, True])
def test_a_cable_turns_the_carrier_and_a_buffer_does_not(device, calibrate):
    rate, center = 2.4e6, 100e6
    x = delayed_noise(2**16, [0, 1e-9 * rate, 3])
    x[1] *= np.exp(-2j * np.pi * center * 1e-9)
    band = {"samp_rate": rate, "center_freq": center}
    known = {} if calibrate else {"delay_s": [0, 1e-9, 0], "offset_samples": [0, 0, 3]}
    rig = calibrated(x, device, calibrate=calibrate, **band, **known)
    assert abs(degrees_but_for_nyquist(rig.items(6)[:3])).max() < 1
    if calibrate:
        assert np.degrees(rig.messages()[0]["phase_rad"]) == pytest.approx(
            [0, -36, 0], abs=0.1
        )


def test_it_finds_only_what_the_given_corrections_leave(device):
    x = delayed_noise(2**16, [5, 5 + 40.4 + 2.2], noise_power=0.01)
    x[1] *= 3 * np.exp(1j * (0.5 - 2 * np.pi * 100.1e6 * 2.2e-6))
    given = {
        "delay_s": [0, 2.2e-6],
        "offset_samples": [5, 30],
        "gain": [2, 1],
        "phase_rad": [1, 2],
    }
    rig = calibrated(x, device, samp_rate=1e6, center_freq=100.1e6, **given)
    found = rig.block.corrections()
    assert found["offset_samples"] == pytest.approx([5, 45.4], abs=0.01)
    assert found["phase_rad"] == pytest.approx([1, 1.5], abs=0.01)
    assert found["gain"] == pytest.approx([2, 6], rel=0.01)
    assert found["delay_s"] == [0, 2.2e-6]


def test_a_silent_input_has_no_lock_until_its_signal_returns(device):
    x = delayed_noise(2**18, [0, 9.5, -3])
    x[1, : 2**16] = 0
    rig = calibrated(x, device, normalize=True)
    first, last = rig.messages()
    assert (first["status"], first["locked"], last["status"]) == (
        "no lock",
        False,
        "locked",
    )
    assert first["offset_samples"] == pytest.approx(
        [0, np.nan, -3], abs=0.01, nan_ok=True
    )
    assert last["offset_samples"] == pytest.approx([0, 9.5, -3], abs=0.01)
    v = rig.items(6)
    assert not v[0, 1].any()
    assert np.median(v[-2].real, -1) == pytest.approx([1] * 6, abs=1e-3)


def test_unrelated_inputs_never_lock(device):
    x = np.array([delayed_noise(2**17, [0], seed=seed)[0] for seed in range(2)])
    rig = calibrated(x, device)
    assert statuses(rig) == ["no lock"]
    assert rig.block.corrections()["offset_samples"] == [0, 0]


def with_a_drop(at):
    first, second = delayed_noise(2**19, [0, 12.25], noise_power=0.1)
    return [first, np.delete(second, range(at, at + 1000))]


def test_an_untagged_drop_loses_the_lock_and_it_is_found_again(device):
    rig = calibrated(with_a_drop(140_000), device, averages=256)
    assert statuses(rig) == ["locked", "lock lost", "locked"]
    assert not rig.messages()[1]["locked"]
    assert rig.messages()[2]["offset_samples"][1] == pytest.approx(12.25 - 1000, abs=0.02)
    # The next may have begun by the time that the drop is seen.
    assert list(rig.tags("flagged")) in ([2], [2, 3])
    assert np.delete(coherence(rig.items(3)), list(rig.tags("flagged"))).real.min() > 0.88


@pytest.mark.parametrize(
    ("shared", "noise_power", "averages"),
    [(2, 0, 256), (2 * np.exp(1j * np.arange(2**20)), 0, 256), (0, 15, 16)],
    ids=["dc", "tone", "weak"],
)
def test_an_untagged_drop_is_noticed_in_hard_cases(device, shared, noise_power, averages):
    x = (delayed_noise(2**20, [0, 0], noise_power=noise_power) + shared).astype(
        np.complex64
    )
    inputs = [x[0], np.delete(x[1], range(400_000, 401_000))]
    rig = calibrated(inputs, device, averages=averages, calibration_samples=2**16)
    assert statuses(rig) == ["locked", "lock lost", "locked"]
    assert rig.block.corrections()["offset_samples"][1] == pytest.approx(-1000, abs=0.2)


def test_a_retune_calibrates_again_and_an_early_one_does_no_harm(device):
    x = delayed_noise(2**17, [0, 0])
    x[1, 2**16 :] *= 1j
    tags = [(0, "rx_freq", 9e7), (1500, "rx_freq", 1e8), (2**16, "rx_freq", 1.5e8)]
    rig = calibrated(x, device, tags={0: tags, 1: tags})
    assert statuses(rig) == ["locked", "locked"]
    assert list(rig.tags("locked").values())[:2] == [False, True]
    np.testing.assert_allclose(coherence(rig.items(3))[1:], 1, atol=1e-3)


def test_it_holds_through_a_lock_of_the_flowgraph(device):
    feeds = [Feed(row) for row in delayed_noise(2**17, [0, 0])]
    block = gpudsp.xcorr(
        2, 256, 64, calibrate=True, calibration_samples=2**14, device=device
    )
    rig = Rig(block, feeds, port="calibration")
    with running(rig.graph):
        feeds[0].allowed, feeds[1].allowed = 2**15 + 5000, 2**15
        until(lambda: len(rig.items(3)) == 2 and block.nitems_read(0) == 2**15 + 5000)
        rig.graph.lock()
        rig.graph.unlock()
        feeds[0].allowed = feeds[1].allowed = 2**17 - 1
        until(lambda: len(rig.items(3)) >= 6)
    np.testing.assert_allclose(coherence(rig.items(3)), 1, atol=1e-3)
    assert (statuses(rig), rig.tags("flagged")) == (["locked"], {})


@pytest.mark.parametrize("at", [5000, 140_000])
def test_a_tagged_drop_keeps_the_lock(device, at):
    start = time_tag(0, 0, 0.0)
    tags = {0: [start], 1: [start, time_tag(at, 0, (at + 1000) / 1e6)]}
    rig = calibrated(with_a_drop(at), device, averages=256, tags=tags, samp_rate=1e6)
    assert statuses(rig) == ["locked"]
    assert list(rig.tags("flagged")) == [at // 2**16]
    assert coherence(rig.items(3)).real.min() > 0.88


def test_a_calibration_outlives_the_switch_from_noise_source_to_sky(device):
    x = delayed_noise(2**19, [0, 4], noise_power=0.01)
    sky = delayed_noise(2**19 - 2**17, [0, 4.1], noise_power=5, seed=1)
    x[:, 2**17 :] = sky * [[1], [1j]]
    rig = calibrated(x, device, averages=256)
    assert statuses(rig) == ["locked"]
    assert np.angle(coherence(rig.items(3))[-2], deg=True) == pytest.approx(-90, abs=5)


def test_it_repeats_with_its_period(device):
    x = delayed_noise(2**18, [0, 2])
    x[1] *= np.exp(0.3j * (np.arange(2**18) // 2**16))
    rig = calibrated(x, device, calibrate=False, samp_rate=2**16, calibration_period_s=1)
    assert [m["phase_rad"][1] for m in rig.messages()] == pytest.approx(
        [0, 0.3, 0.6, 0.9], abs=0.01
    )


def test_it_runs_on_a_message(device):
    feeds = [Feed(row) for row in delayed_noise(2**17, [0, -33.3])]
    block = gpudsp.xcorr(2, 256, 64, calibration_samples=2**14, device=device)
    rig = Rig(block, feeds, port="calibration")
    with running(rig.graph):
        for feed in feeds:
            feed.allowed = 2**15
        until(lambda: len(rig.items(3)) == 2)
        assert not block.locked()
        post(block, {"calibrate": True, "gain": [2, 2]})
        until(lambda: block.corrections()["gain"] == [2, 2])
        for feed in feeds:
            feed.allowed = 2**17
        until(lambda: len(rig.items(3)) >= 7 and rig.messages())
    assert statuses(rig) == ["locked"]
    assert abs(coherence(rig.items(3))[[1, 6]]) == pytest.approx([0, 1], abs=0.05)


def test_a_stream_shorter_than_a_calibration_is_calibrated(device):
    rig = calibrated(delayed_noise(100_000, [0, 7.25]), device, calibration_samples=2**18)
    assert rig.block.corrections()["offset_samples"][1] == pytest.approx(7.25, abs=0.01)
    assert len(rig.items(3)) == 7


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_is_saved_and_loaded(tmp_path, encoding):
    x, path = (
        delayed_noise(2**15, [0, 70.7]) * np.array([[1], [2j]], np.complex64),
        tmp_path / "a b.json",
    )
    first = calibrated(x, "cpu")
    first.block.save_calibration(path)
    path.write_text(path.read_text().replace("\n", "\r\n"), encoding)
    block = gpudsp.xcorr(2, 256, 64, device="cpu")
    block.load_calibration(str(path))
    assert block.corrections() == first.block.corrections()
    assert_close(Rig(block, x).run().items(3), first.items(3))  # however calls are cut


GOOD = {
    "format": "gpudsp calibration 1",
    "offset_samples": [0, 1],
    "phase_rad": [0, 1],
    "gain": [1, 2],
}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Expecting value"),
        ("[]", 'lacks "format"'),
        (json.dumps({**GOOD, "gain": [1, 2, 3]}), "gain has 3 values; give 2"),
        (json.dumps({**GOOD, "gain": "loud"}), "gain is 'loud'"),
        (json.dumps({**GOOD, "delay": 1}), "use offset_samples, phase_rad, gain"),
    ],
)
def test_a_bad_file_changes_nothing(tmp_path, text, message):
    (tmp_path / "bad.json").write_text(text)
    block = gpudsp.xcorr(2, 8, 1, offset_samples=[0, 5], device="cpu")
    before = block.corrections()
    with pytest.raises(ValueError, match=f"bad.json: .*{message}"):
        block.load_calibration(tmp_path / "bad.json")
    assert block.corrections() == before
