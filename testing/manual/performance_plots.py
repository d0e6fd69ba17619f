"""Redraws the plots of docs/performance.md from the CSV files of docs/measurements.

./dev run python3 -m manual.performance_plots
"""

import numpy as np
from gnuradio.gpudsp.bench.flowgraph import KEEPS_UP
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from manual.performance_data import FOLDER, OPERATIONS, Rows, results
from manual.quality_report import label, write_small


def draw_kernels(axes: Axes) -> None:
    for name, marker in zip(OPERATIONS, "os^D", strict=True):
        rows = results(name)
        floors, times = rows.column("floor_us"), rows.column("us")
        axes.loglog(floors, times, marker, markersize=4, alpha=0.6, label=name)
    axes.axline((10, 10), (100, 100), color="black", linewidth=0.8, label="the floor")
    label(axes, f"Every shape, on an {rows[0].card}", "Floor (µs)", "Time (µs)")


def draw_rates(axes: Axes) -> None:
    """Of a flowgraph's two samp_rates, it shows the higher."""
    by_name = {
        f"{row.source}, {row.graph}, {row.input_type}": row
        for row in results("flowgraph")
        if row.source != "live" and row.stock_MS_per_s
    }
    rows, places = Rows(by_name.values()), np.arange(len(by_name))
    for name, key, shift in (
        ("ours", "MS_per_s", -0.2),
        ("stock", "stock_MS_per_s", 0.2),
    ):
        axes.barh(places + shift, rows.column(key), 0.4, label=name, log=True)
    axes.set_yticks(places, list(by_name), fontsize="small")
    axes.invert_yaxis()
    label(axes, f"Whole flowgraphs, on an {rows[0].card}", "Input rate (MS/s)", "")


def draw_cores(axes: Axes) -> None:
    """A stock graph that fell behind has no point."""
    rows = Rows(
        row for row in results("flowgraph").where(source="live") if row.stock_cores
    )
    for number, graph in enumerate(dict.fromkeys(row.graph for row in rows)):
        own = rows.where(graph=graph)
        rates = np.array(own.column("samp_rate")) / 1e6
        kept_up = own.column("stock_MS_per_s") > KEEPS_UP * rates
        stock_cores = np.array(own.column("stock_cores"))
        axes.loglog(rates, own.column("cores"), f"C{number}o-", label=graph)
        axes.loglog(rates[kept_up], stock_cores[kept_up], f"C{number}x--")
    label(axes, "Live: ours solid, stock dashed", "Input rate (MS/s)", "CPU cores")


PLOTS = {"kernels": draw_kernels, "flowgraphs": draw_rates, "live": draw_cores}

if __name__ == "__main__":
    for plot, draw in PLOTS.items():
        figure = Figure((7.5, 4.8), constrained_layout=True)
        draw(figure.subplots())
        write_small(figure, FOLDER.parent / f"images/performance_{plot}.png")
