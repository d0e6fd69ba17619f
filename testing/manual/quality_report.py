"""Prints the figures of docs/quality.md, and writes that page and its plots anew.

./dev run python3 testing/manual/quality_report.py DEVICE FOLDER
"""

import re
import sys
from pathlib import Path

import numpy as np
from gpudsp import _core
from matplotlib.figure import Figure
from PIL import Image

from manual import quality

LIMIT = {"color": "tab:red", "linestyle": "--", "linewidth": 1.2}


def label(axes, title, x, y):
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", loc="best")


def draw_response(left, right, title, result, width_hz, x_label):
    """Each limit is drawn over the band that its figure's name gives."""
    khz, width_khz = result.freqs_hz / 1e3, width_hz / 1e3
    for axes, reach in ((left, 4), (right, 0.43)):
        shown = (khz >= 0) & (khz <= reach * width_khz)
        axes.plot(khz[shown], result.values[shown], linewidth=0.9, label="measured")
    ripple, _, leakage = result.figures[:3]
    passed, stopped = (float(f.name.split()[-1]) * width_khz for f in (ripple, leakage))
    left.hlines(leakage.limit, stopped, 4 * width_khz, **LIMIT)
    left.set_ylim(leakage.limit - 50, 5)
    right.hlines([-ripple.limit, ripple.limit], 0, passed, **LIMIT)
    right.set_ylim(-2 * ripple.limit, 2 * ripple.limit)
    for axes, band in ((left, "stop band"), (right, "pass band")):
        axes.plot([], label="limit", **LIMIT)
        label(axes, f"{title}: {band}", x_label, "Gain (dB)")


def draw_channelizer(left, right, results):
    spacing_hz, x_label = quality.RATE_HZ / 64, "From the channel's centre (kHz)"
    draw_response(left, right, "64 channels", results["64 channels"], spacing_hz, x_label)


def draw_resampler(left, right, results):
    x_label = "Frequency of the tone or its image (kHz)"
    draw_response(left, right, "160/147", results["160/147"], quality.RATE_HZ, x_label)


def draw_noise(left, right, results):
    for axes, name, density in (
        (left, "White noise", quality.NOISE_POWER / quality.RATE_HZ),
        (right, "A 16-bit tone", quality.ADC_DENSITY),
    ):
        _, freqs_hz, values = results[name]
        axes.plot(freqs_hz / 1e3, values, linewidth=0.7, label="measured")
        axes.axhline(10 * np.log10(density), label="theory", **LIMIT)
        label(axes, name, "Frequency (kHz)", "Density (dBFS/Hz)")


def draw_correlator(left, right, results):
    _, freqs_hz, phases_deg = results["Three inputs"]
    mhz, fine_hz = (
        (quality.CENTER_HZ + freqs_hz) / 1e6,
        np.linspace(*freqs_hz[[0, -1]], 2000),
    )
    for delay_s, measured in zip(quality.DELAYS_S[1:], phases_deg, strict=False):
        theory = (360 * (quality.CENTER_HZ + fine_hz) * delay_s + 180) % 360 - 180
        theory[1:][abs(np.diff(theory)) > 180] = np.nan
        left.plot((quality.CENTER_HZ + fine_hz) / 1e6, theory, **LIMIT)
        left.plot(mhz, measured, ".", markersize=4, label=f"{delay_s * 1e9:g} ns")
    left.plot([], label="theory", **LIMIT)
    left.set_ylim(-190, 330)
    for name, errors in (("as it comes", phases_deg[2:5]), ("corrected", phases_deg[5:])):
        right.semilogy(mhz, abs(errors).max(0), ".", markersize=4, label=name)
    right.axhline(quality.ROUNDING_DEG, label="limit", **LIMIT)
    right.set_ylim(1e-7, 1)
    for axes, title in (
        (left, "Phase of a delay"),
        (right, "Error, on the worst baseline"),
    ):
        axes.ticklabel_format(axis="x", useOffset=False)
        label(axes, title, "Frequency (MHz)", "Degrees")


def save(draw, results, folder):
    figure = Figure((9, 3.2), constrained_layout=True)
    draw(*figure.subplots(1, 2), results)
    write_small(figure, folder / f"quality_{draw.__name__.removeprefix('draw_')}.png")


def write_small(figure, path):
    figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(64, Image.FASTOCTREE).save(
        path, optimize=True
    )


def rows_of(results):
    for name, result in results.items():
        for row, figure in enumerate(result.figures):
            value = format(figure.value, ".1f" if figure.limit < 0 else ".2g")
            cells = (name * (row == 0), figure.name, value, figure.stated_limit)
            line = f"| {' | '.join(cells)} |".replace("  ", " ")
            print(line, "" if figure.passes else "FAILS")
            yield line


def main(device, folder):
    results = {name: measure(device) for name, measure in quality.MEASUREMENTS.items()}
    rows = rows_of(results)
    page = re.sub(r"(?m)^\| (?!Case).*", lambda _: next(rows), quality.PAGE.read_text())
    page = re.sub(r"(?m)^Device: .*", f"Device: {_core.Queue(device).card}.", page)
    images = Path(folder, "images")
    images.mkdir(parents=True, exist_ok=True)
    Path(folder, quality.PAGE.name).write_text(page)
    for draw in (draw_channelizer, draw_resampler, draw_noise, draw_correlator):
        save(draw, results, images)
    return not all(f.passes for result in results.values() for f in result.figures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
