"""An observation to test with, and the streams and messages that describe it."""

import gc

import numpy as np
import pmt
from gnuradio import blocks, gpudsp, gr

from graphs import run, source, time_tag

START_S = 1_709_294_400  # 2024-03-01 12:00 UTC
SITE = {"latitude_deg": 50.5, "longitude_deg": 6.9, "height_m": 320.0}
ANTENNAS = [(3, -2, 0.5), (120, 15, 2), (-40, 90, -3)]
ARRAY = {**SITE, "antennas_enu_m": ANTENNAS}
CYGNUS_A = {"ra_deg": 299.868, "dec_deg": 40.734}


def item_tags(n, freqs_hz, *, start_s=START_S, duration_s=2.0, width_hz=250e3, **more):
    """What the correlator puts on item n. Give None for a tag that it lacks."""
    values = {
        "averages": 500_000,
        "rx_freq": float(freqs_hz[0]),
        "channel_freqs_hz": pmt.init_f64vector(len(freqs_hz), list(map(float, freqs_hz))),
        "bin_width_hz": width_hz,
        "integration_s": duration_s,
        **more,
    }
    tags = [(n, key, value) for key, value in values.items() if value is not None]
    if start_s is not None:
        tags.append(time_tag(n, int(start_s), float(start_s % 1)))
    return tags


def steady_tags(count, freqs_hz, start_s=START_S, duration_s=2.0, first=0, **more):
    return [
        tag
        for n in range(count)
        for tag in item_tags(
            first + n,
            freqs_hz,
            start_s=None if start_s is None else start_s + n * (duration_s or 0),
            duration_s=duration_s,
            **more,
        )
    ]


def item_source(items, tags):
    return source(np.asarray(items, np.complex64).reshape(len(items), -1), tags)


def record(sink, items, tags, at_a_time=None):
    """items is [time, baseline, bin]."""
    graph, chain = gr.top_block(), [item_source(items, tags), sink]
    if at_a_time:
        sink.set_max_noutput_items(at_a_time)
    graph.connect(*chain)
    run(graph)
    return sink.paths()


def observe_briefly(path, device):
    """No Python block is kept by name, so only the flowgraph holds them."""
    sky = {**SITE, **CYGNUS_A, "antennas_enu_m": ANTENNAS[:2], "start_time": START_S}
    band = {"samp_rate": 1e5, "center_freq": 1420.4e6}
    radios, graph = gpudsp.sky_source(**sky, **band), gr.top_block()
    block = gpudsp.xcorr(2, 16, 100, max_skew_samples=2**14, device=device, **band)
    for port in range(2):
        graph.connect((radios, port), blocks.head(8, 2000), (block, port))
    graph.connect(block, gpudsp.visibility_sink(path, 2, 16, **sky))
    graph.msg_connect(gpudsp.tracker(**sky, duration_s=1), "delays", block, "cmd")
    del radios
    gc.collect(1)
    run(graph)
    path.unlink()


def read_as_effex(path):
    """The fields of the first line, and the rows of visibilities."""
    pairs = np.loadtxt(path, str, delimiter=",", max_rows=1)
    fields = dict(pair.split(":") for pair in pairs)
    skipped = {"SPECTRUM": 2, "CONTINUUM": 1}[fields["mode"]]
    return fields, np.loadtxt(path, complex, delimiter=",", skiprows=skipped, ndmin=2)


class Track:
    """A timetable, read as the blocks that obey it do."""

    def __init__(self, message, key):
        assert pmt.length(message) == 1
        fields = pmt.to_python(pmt.dict_ref(message, pmt.intern(key), pmt.PMT_NIL))
        self.fields = fields
        self.values = fields["values"].reshape(-1, fields["columns"])
        self.rates = fields["rates"].reshape(-1, fields["columns"])
        self.last_s = fields["first_s"] + (len(self.values) - 1) * fields["step_s"]

    def at(self, stream_s):
        step_s = self.fields["step_s"]
        row, u = np.divmod((np.asarray(stream_s) - self.fields["first_s"]) / step_s, 1)
        assert row.min() >= 0
        row, u = row.astype(int), u[..., None]
        before = (1 + 2 * u) * self.values[row] + u * step_s * self.rates[row]
        after = (3 - 2 * u) * self.values[row + 1] - (1 - u) * step_s * self.rates[
            row + 1
        ]
        return (1 - u) ** 2 * before + u**2 * after


class Listener(gr.sync_block):
    """Takes a stream, and keeps the messages that come to `cmd`."""

    def __init__(self):
        super().__init__("listener", [np.complex64], None)
        self.messages, self.heard_before_work = [], None
        self.message_port_register_in(pmt.intern("cmd"))
        self.set_msg_handler(pmt.intern("cmd"), self.hear)

    def hear(self, message):
        self.messages.append(message)

    def work(self, inputs, _outputs):
        if self.heard_before_work is None:
            self.heard_before_work = len(self.messages)
        return len(inputs[0])


def listen(tracker, port, live=False):
    """A flowgraph, with a short stream or a slow and endless one, and its listener."""
    graph, listener = gr.top_block(), Listener()
    pace = blocks.throttle(8, 1e5) if live else blocks.head(8, 1000)
    graph.connect(blocks.null_source(8), pace, listener)
    graph.msg_connect(tracker, port, listener, "cmd")
    return graph, listener


def first_track(tracker, port):
    graph, listener = listen(tracker, port)
    run(graph)
    (message,) = listener.messages
    return Track(message, {"delays": "delay_track", "angle": "angle_track"}[port])
