"""What many blocks at once hold, and whether many observations in a row leave anything.

./dev run python3 testing/programs/many_at_once.py DEVICE [OBSERVATIONS]
"""

import sys
import tempfile
import time
from pathlib import Path

from gnuradio import blocks, gpudsp, gr
from graphs import holdings, running, until
from graphs.observing import observe_briefly

BLOCKS = 64
MOST_MIB = {"pinned": 248, "card": 168}


def in_parallel(graph, resamplers):
    for block in resamplers:
        graph.connect(blocks.null_source(8), block, blocks.null_sink(8))


def after_a_channelizer(graph, resamplers):
    split = gpudsp.channelizer(BLOCKS, device=sys.argv[1])
    graph.connect(blocks.null_source(8), split)
    for port, block in enumerate(resamplers):
        graph.connect((split, port), block, blocks.null_sink(8))


def held_mib():
    """Every shared mapping of a ring counts as pinned, so each ring counts twice."""
    spans = [
        [int(address, 16) for address in line.split()[0].split("-")]
        for line in Path("/proc/self/maps").read_text().splitlines()
        if " rw-s " in line
        and any(n in line for n in ("gpudsp-ring", "SYSV", "gnuradio-"))
    ]
    held = {"pinned": sum(end - first for first, end in spans) / holdings.MIB}
    return held | ({"card": holdings.card_mib()} if "cuda" in sys.argv[1] else {})


def memory_is_small(wiring, samp_rate):
    options = {"device": sys.argv[1], "samp_rate": samp_rate}
    gpudsp.resampler(4, 5, **options)  # which starts CUDA, and loads the kernels
    before, graph = held_mib(), gr.top_block()
    resamplers = [gpudsp.resampler(4, 5, **options) for _ in range(BLOCKS)]
    wiring(graph, resamplers)
    with running(graph):
        until(lambda: all(block.nitems_written(0) for block in resamplers))
        held = {what: mib - before[what] for what, mib in held_mib().items()}
    figures = ", ".join(f"{mib:.0f} MiB {what}" for what, mib in held.items())
    print(f"{BLOCKS} resamplers {wiring.__name__}, at {samp_rate}: {figures}")
    return all(mib < MOST_MIB[what] for what, mib in held.items())


def observations_are_flat(count):
    def held_after(runs):
        for _ in range(runs):
            observe_briefly(Path(folder, "v.uvh5"), sys.argv[1])
        time.sleep(0.2)  # in which the last tracker's thread ends
        return holdings.counts() | holdings.memory(sys.argv[1])

    with tempfile.TemporaryDirectory() as folder:
        first, last = held_after(count // 10), held_after(count - count // 10)
    print(f"after {count // 10} observations: {first}\nafter {count}: {last}")
    slack = {"mappings": 50} | dict.fromkeys(holdings.memory(sys.argv[1]), 8)
    return all(last[what] <= first[what] + slack.get(what, 0) for what in first)


if __name__ == "__main__":
    gr.logging().set_default_level(gr.log_levels.err)
    passed = [
        memory_is_small(wiring, samp_rate)
        for wiring in (in_parallel, after_a_channelizer)
        for samp_rate in (None, 2.4e6)
    ]
    passed.append(observations_are_flat(int(sys.argv[2]) if sys.argv[2:] else 2000))
    sys.exit(not all(passed))
