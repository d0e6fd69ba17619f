"""Splits a simulated band into channels, says which hold a signal, and draws them."""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gnuradio import blocks, gpudsp, gr
from numpy.typing import NDArray

RATE_HZ, CENTER_HZ, CHANNELS = 3.2e6, 433.92e6, 32
TONES_DB = {432.70e6: -35, 433.25e6: -15, 433.92e6: 0, 434.04e6: -60, 434.79e6: -25}
NOISE_DB = -65

BAND_BINS, CHANNEL_BINS = 1024, 100
SAMPLES_PER_SPECTRUM = 2**21
RUN_S = 2.0
THRESHOLD_DB = 10  # over the median channel

Floats = NDArray[np.float64]


class Survey(NamedTuple):
    band_db: Floats  # the input's spectrum, per hertz
    centers_hz: Floats  # these three have a value for each channel
    levels_db: Floats
    peaks_hz: Floats
    plan: str
    samples_per_s: float


def measure() -> Survey:
    """On a GPU the samples never leave it: only the spectra do."""
    radio = gpudsp.signal_source(
        RATE_HZ,
        freqs_hz=list(TONES_DB),
        amplitudes=[10 ** (level_db / 20) for level_db in TONES_DB.values()],
        noise_power=10 ** (NOISE_DB / 10),
        center_freq=CENTER_HZ,
    )
    # The rate and the centre frequency arrive as tags.
    channelizer = gpudsp.channelizer(CHANNELS, vector_output=True)
    graph = gr.top_block()
    graph.connect(radio, channelizer)
    band = watch_spectra(graph, radio, BAND_BINS, streams=1)
    channels = watch_spectra(graph, channelizer, CHANNEL_BINS, streams=CHANNELS)

    graph.start()
    try:
        samples_per_s = time_run(radio, [band, channels])
    finally:
        graph.stop()
        graph.wait()

    bin_hz = RATE_HZ / CHANNELS / CHANNEL_BINS
    densities = np.reshape(channels.level(), (CHANNELS, CHANNEL_BINS))
    centers_hz = np.array(channelizer.channel_freqs_hz())
    return Survey(
        band_db=10 * np.log10(band.level()),
        centers_hz=centers_hz,
        levels_db=10 * np.log10(densities.sum(axis=1) * bin_hz),
        peaks_hz=centers_hz + (densities.argmax(axis=1) - CHANNEL_BINS // 2) * bin_hz,
        plan=channelizer.plan(),
        samples_per_s=samples_per_s,
    )


def watch_spectra(
    graph: gr.top_block, source: gr.block, bins: int, streams: int
) -> blocks.probe_signal_vf:
    """Gives a probe that holds the latest spectrum of each of the source's streams."""
    averages = SAMPLES_PER_SPECTRUM // (bins * streams)
    spectra = gpudsp.pwelch(
        bins, averages, noverlap=0, window="blackmanharris", shift=True, vlen=streams
    )
    probe = blocks.probe_signal_vf(bins * streams)
    graph.connect(source, spectra, probe)
    return probe


def time_run(radio: gr.block, probes: list[blocks.probe_signal_vf]) -> float:
    """Samples a second, once the first spectrum, where the filter fills, has passed."""
    deadline = time.monotonic() + 60
    while min(probe.nitems_read(0) for probe in probes) < 2:
        if time.monotonic() > deadline:
            raise SystemExit("The flowgraph gave no spectra.")
        time.sleep(0.01)
    first, began = radio.nitems_written(0), time.perf_counter()
    time.sleep(RUN_S)
    return (radio.nitems_written(0) - first) / (time.perf_counter() - began)


def occupied(survey: Survey) -> list[int]:
    """The channels that stand out from the noise, by rising frequency."""
    is_loud = survey.levels_db > np.median(survey.levels_db) + THRESHOLD_DB
    return [int(k) for k in np.argsort(survey.centers_hz) if is_loud[k]]


def report(survey: Survey) -> None:
    print(
        f"A simulated band of {RATE_HZ / 1e6:g} MHz, in {CHANNELS} channels of "
        f"{RATE_HZ / CHANNELS / 1e3:g} kHz:\n"
    )
    print("Channel   Centre, MHz   Signal, MHz   Level, dBFS")
    for k in occupied(survey):
        print(
            f"{k:7d} {survey.centers_hz[k] / 1e6:13.3f} {survey.peaks_hz[k] / 1e6:13.3f} "
            f"{round(survey.levels_db[k], 1) + 0:13.1f}"  # + 0 makes -0.0 plain 0.0
        )
    print(f"\nThe others hold noise, at {np.median(survey.levels_db):.0f} dBFS.\n")
    print(f"Device:  {survey.plan}")
    print(
        f"Rate:    {survey.samples_per_s / 1e6:,.1f} MS/s, or "
        f"{survey.samples_per_s / RATE_HZ:,.1f} times real time, with the source and "
        "the spectra"
    )


def draw(survey: Survey, path: Path) -> None:
    from matplotlib.figure import Figure  # the rest works without it

    figure = Figure(figsize=(8.5, 4.2), dpi=110, layout="constrained")
    above, below = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": (2, 3)})
    width_mhz, centers_mhz = RATE_HZ / CHANNELS / 1e6, survey.centers_hz / 1e6

    bins_hz = CENTER_HZ + np.fft.fftshift(np.fft.fftfreq(BAND_BINS, 1 / RATE_HZ))
    above.plot(bins_hz / 1e6, survey.band_db, color="0.2", linewidth=1)
    above.set_title(f"In: a band of {RATE_HZ / 1e6:g} MHz", loc="left")
    above.set_ylabel("Density (dBFS/Hz)")

    found = occupied(survey)
    floor_db = survey.levels_db.min() - 10
    colours = ["tab:blue" if k in found else "0.8" for k in range(CHANNELS)]
    below.bar(
        centers_mhz,
        survey.levels_db - floor_db,
        0.88 * width_mhz,
        floor_db,
        color=colours,
    )
    for k in found:
        below.annotate(
            f"channel {k}\n{round(survey.levels_db[k])} dBFS",
            (centers_mhz[k] - 0.44 * width_mhz, survey.levels_db[k] + 2),
            fontsize=9,
        )
    below.set_title(f"Out: {CHANNELS} channels of {width_mhz * 1e3:g} kHz", loc="left")
    below.set_xlim(centers_mhz.min() - width_mhz, centers_mhz.max() + width_mhz)
    below.set_ylim(floor_db, survey.levels_db.max() + 22)
    below.set(xlabel="Frequency (MHz)", ylabel="Level (dBFS)")
    for axes in (above, below):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "picture", nargs="?", type=Path, default="demo.png", help="by default, demo.png"
    )
    picture = parser.parse_args().picture
    survey = measure()
    report(survey)
    try:
        draw(survey, picture)
    except (ImportError, OSError, ValueError) as error:
        raise SystemExit(f"The picture was not saved: {error}") from None
    print(f"Picture: {picture}")


if __name__ == "__main__":
    main()
