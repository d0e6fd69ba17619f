import numpy as np
import pytest
from gnuradio import blocks, gpudsp, gr
from graphs import assert_close, data, post, running, tags_of, through, until


def made(*arguments, **options):
    return data(through(gpudsp.signal_source(*arguments, **options))[0])


def test_tones(device):
    n = np.arange(300_001)
    got = made(
        2.4e6,
        [100.1e6, 99.2e6],
        [1, 0.25],
        center_freq=100e6,
        n_samples=len(n),
        device=device,
    )
    assert_close(got, np.exp(2j * np.pi * n / 24) + 0.25 * np.exp(-2j * np.pi * n / 3))


def test_noise_is_white_and_gaussian(device):
    x = made(1e6, noise_power=4, n_samples=2**18, device=device).astype(complex)
    error = 5 / np.sqrt(len(x))  # five standard deviations
    assert np.mean(abs(x) ** 2) == pytest.approx(4, rel=error)
    assert np.mean(abs(x) ** 4) == pytest.approx(2 * 4**2, rel=2.3 * error)
    assert abs(np.mean(x**2)) < 1.5 * 4 * error
    correlation = np.fft.ifft(abs(np.fft.fft(x)) ** 2) / len(x)
    assert abs(correlation[1:]).max() < 4 * error


def test_the_seed_alone_decides_the_noise(device):
    options = {"noise_power": 1, "n_samples": 50_000}
    x = made(1e6, seed=7, device=device, **options)
    assert_close(x, made(3e3, seed=7, device="cpu", **options))
    assert abs(np.vdot(x, made(1e6, seed=8, device=device, **options))) < 0.03 * len(x)


def test_starts_again_on_each_run(device):
    tone = gpudsp.signal_source(
        1e3, [10], noise_power=1, n_samples=1001, center_freq=5, device=device
    )
    (first,), (second,) = through(tone), through(tone)
    assert len(first.data()) == 1001
    assert first.data() == second.data()
    assert (tags_of(second, "rx_rate"), tags_of(second, "rx_freq")) == (
        [(0, 1e3)],
        [(0, 5)],
    )


def test_no_samples(device):
    assert len(made(1e3, n_samples=0, device=device)) == 0


def test_a_retune_moves_the_tone_without_a_jump(device):
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    tone = gpudsp.signal_source(1e3, [10], device=device)
    graph.connect(tone, blocks.throttle(8, 5e5), sink)
    with running(graph):
        until(sink.data)
        post(tone, {"center_freq": 30})
        until(lambda: len(tags_of(sink, "rx_freq")) == 2)
        tone.set_center_freq(5000)
        until(lambda: len(tags_of(sink, "rx_freq")) == 3)
    _, (moved, _), (gone, _) = tags_of(sink, "rx_freq")
    x = data(sink)
    steps = np.where(np.arange(gone) <= moved, 0.01, -0.02)
    assert_close(x[:gone], np.exp(2j * np.pi * (np.cumsum(steps) - 0.01)), 1e-5)
    assert not x[gone:].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samp_rate": -1}, "samp_rate is -1"),
        ({"freqs_hz": [0, 501]}, r"freqs_hz\[1\] is 501.*-500 to 500"),
        ({"freqs_hz": [0] * 129}, "129 tones; use up to 128"),
        ({"freqs_hz": [1, 2, 3], "amplitudes": [1, 2]}, "2 amplitudes for 3 tones"),
        ({"freqs_hz": [1], "amplitudes": float("nan")}, r"amplitudes\[0\] is nan"),
        ({"noise_power": -1}, "noise_power is -1"),
        ({"n_samples": -1}, "n_samples is -1"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gpudsp.signal_source(**{"samp_rate": 1e3, **arguments})
