"""Splits a simulated 433 MHz band into 16 channels, and draws the level of each."""

import numpy as np
from gnuradio import blocks, gpudsp, gr

RATE_HZ, CENTER_HZ, CHANNELS = 3.2e6, 433.92e6, 16


def main() -> None:
    radio = gpudsp.signal_source(
        RATE_HZ,
        freqs_hz=[432.91e6, 433.92e6, 434.55e6],
        amplitudes=[0.1, 1.0, 0.01],
        noise_power=1e-5,
        center_freq=CENTER_HZ,
        n_samples=1_000_000,
    )
    # The rate and the centre frequency arrive as tags.
    channelizer = gpudsp.channelizer(CHANNELS, vector_output=True)
    sink = blocks.vector_sink_c(CHANNELS)
    graph = gr.top_block()
    graph.connect(radio, channelizer, sink)
    graph.run()

    settled = np.reshape(sink.data(), (-1, CHANNELS))[100:]
    levels_db = 10 * np.log10(np.mean(abs(settled) ** 2, axis=0))
    print(f"Three tones in noise, in {CHANNELS} channels ({channelizer.plan()})\n")
    for freq_hz, level_db in sorted(
        zip(channelizer.channel_freqs_hz(), levels_db, strict=True)
    ):
        bar = "#" * round((level_db + 66) / 1.5)
        print(f"{freq_hz / 1e6:.2f} MHz {level_db:6.1f} dB {bar}")


if __name__ == "__main__":
    main()
