"""Draws a plot for docs/performance.md.

./dev run python3 -m manual.performance_plots kernels|flowgraphs|live FOLDER docs/images

FOLDER holds NAME.csv from `gpudsp bench NAME`, for flowgraph and the four operations.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from gnuradio.gpudsp.bench.flowgraph import KEEPS_UP
from matplotlib.figure import Figure

from manual.quality_report import label, write_small

OPERATIONS = ("channelize", "resample", "welch", "xcorr")


def read(folder, name):
    with Path(folder, f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def draw_kernels(axes, folder):
    for name, marker in zip(OPERATIONS, "os^D", strict=True):
        rows = read(folder, name)
        floors, times = column(rows, "floor_us"), column(rows, "us")
        axes.loglog(floors, times, marker, markersize=4, alpha=0.6, label=name)
    axes.axline((10, 10), (100, 100), color="black", linewidth=0.8, label="the floor")
    label(axes, f"Every shape, on an {rows[0]['card']}", "Floor (µs)", "Time (µs)")


def draw_rates(axes, folder):
    """Of a flowgraph's two samp_rates, it shows the higher."""
    rows = list(
        {
            (row["source"], row["graph"], row["input_type"]): row
            for row in read(folder, "flowgraph")
            if row["source"] != "live"
        }.values()
    )
    places = np.arange(len(rows))
    for name, key, shift in (
        ("ours", "MS_per_s", -0.2),
        ("stock", "stock_MS_per_s", 0.2),
    ):
        axes.barh(places + shift, column(rows, key), 0.4, label=name, log=True)
    names = [f"{row['source']}, {row['graph']}, {row['input_type']}" for row in rows]
    axes.set_yticks(places, names, fontsize="small")
    axes.invert_yaxis()
    label(axes, f"Whole flowgraphs, on an {rows[0]['card']}", "Input rate (MS/s)", "")


def draw_cores(axes, folder):
    """A stock graph that fell behind has no point."""
    rows = [row for row in read(folder, "flowgraph") if row["source"] == "live"]
    for number, graph in enumerate(dict.fromkeys(row["graph"] for row in rows)):
        own = [row for row in rows if row["graph"] == graph]
        rates = column(own, "samp_rate") / 1e6
        kept_up = column(own, "stock_MS_per_s") > KEEPS_UP * rates
        axes.loglog(rates, column(own, "cores"), f"C{number}o-", label=graph)
        axes.loglog(rates[kept_up], column(own, "stock_cores")[kept_up], f"C{number}x--")
    label(axes, "Live: ours solid, stock dashed", "Input rate (MS/s)", "CPU cores")


PLOTS = {"kernels": draw_kernels, "flowgraphs": draw_rates, "live": draw_cores}


def main(plot, folder, images):
    figure = Figure((7.5, 4.8), constrained_layout=True)
    PLOTS[plot](figure.subplots(), folder)
    write_small(figure, Path(images, f"performance_{plot}.png"))


if __name__ == "__main__":
    is_complete = len(sys.argv) == 4 and sys.argv[1] in PLOTS
    sys.exit(main(*sys.argv[1:]) if is_complete else __doc__)
