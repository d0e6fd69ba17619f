"""The command over ZeroMQ, with itself and with GNU Radio's own blocks."""

import os
import resource
import socket
import struct
import subprocess
from pathlib import Path

import numpy as np
import pmt
import pytest
import zmq
from gnuradio import blocks, gr, zeromq
from gnuradio.gpudsp.cli.zeromq_messages import Message
from graphs.command import (
    TIMEOUT_S,
    finish,
    metadata_of,
    save_sigmf,
    wait_for_bytes,
    wait_until,
)
from operations.samples import noise

START = {"frequency": 100e6, "datetime": "2024-03-01T12:00:00Z"}


def two_free_ports():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as one, socket.socket() as other:
            port = one.getsockname()[1]
            if port < 65535 and not _is_taken(other, port + 1):
                return port, port + 1


def _is_taken(probe, port):
    try:
        probe.bind(("127.0.0.1", port))
    except OSError:
        return True
    return False


def test_one_splits_a_band_and_others_take_the_parts(command):
    save_sigmf("in", (noise(2_000_000) / 8).tobytes(), "cf32_le", [START])
    ports = two_free_ports()
    line = "channelize in -n 4 --map 1,3 --out-format ci16 -o direct"
    sender = command.start(f"{line} -o zmq:tcp://127.0.0.1:{ports[0]}")
    copy = "resample --ratio 1 --out-format ci16"
    receivers = [
        command.start(f"{copy} zmq:tcp://127.0.0.1:{port} -o got{channel}")
        for port, channel in zip(ports, (1, 3), strict=True)
    ]
    for receiver in receivers:
        assert finish(receiver).stdout.endswith(b", 0 overflows\n")
    finish(sender)
    for channel in (1, 3):
        got, direct = f"got{channel}", f"direct_ch{channel}"
        assert metadata_of(got) == metadata_of(direct)
        assert (
            Path(f"{got}.sigmf-data").read_bytes()
            == Path(f"{direct}.sigmf-data").read_bytes()
        )


def test_a_pipe_loses_nothing_to_a_receiver_and_tells_if_there_is_none(command):
    line = "resample - --format ci8 --rate 1M --ratio 1 -o zmq:ipc://socket"
    assert "had no receiver for 500 samples" in command(line, bytes(1000)).stderr
    sender = command.start(line, stdin=subprocess.PIPE)
    receiver = command.start("resample zmq:ipc://socket --ratio 1 -o out")

    def is_heard():
        os.write(sender.stdin.fileno(), bytes(2))
        return Path("out.sigmf-data").exists()

    wait_until(is_heard)
    finish(sender, piped=b"\x40" * 40_000_000)  # more than the sockets hold
    finish(receiver)
    assert np.count_nonzero(np.fromfile("out.sigmf-data", np.complex64)) == 20_000_000
    assert metadata_of("out")["captures"] == [{"sample_start": 0}]


def test_the_stock_source_gets_our_samples_and_tags(command):
    save_sigmf("in", noise(100_000).tobytes(), "cf32_le", [START])
    sender = command.start("resample in --ratio 1 -o zmq:ipc://socket")
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(zeromq.sub_source(8, 1, "ipc://socket", 100, True), sink)
    graph.start()
    try:
        finish(sender)
        wait_until(lambda: sink.nitems_read(0) == 100_000)
    finally:
        graph.stop()
        graph.wait()
    np.testing.assert_array_equal(sink.data(), noise(100_000))
    tags = {str(t.key): pmt.to_python(t.value) for t in sink.tags() if t.offset == 0}
    assert (tags["rx_rate"], tags["rx_freq"]) == (1e6, 100e6)
    assert tags["rx_time"] == (1709294400, 0.0)


@pytest.fixture
def stock_sender(command):
    """Sends 1000 samples over and over, and with them a retune there and back."""
    graph = gr.top_block()

    def start(pass_tags=True):
        tags = [
            gr.tag_utils.python_to_tag((at, pmt.intern("rx_freq"), pmt.from_double(hz)))
            for at, hz in [(0, 100e6), (400, 101e6)]
        ]
        graph.connect(
            blocks.vector_source_c(np.arange(1000), True, 1, tags),
            blocks.throttle(8, 1e5),
            zeromq.pub_sink(8, 1, "ipc://socket", 100, pass_tags),
        )
        graph.start()

    yield start
    graph.stop()
    graph.wait()


def test_we_get_the_stock_sinks_samples_and_tags(command, stock_sender):
    stock_sender()
    command("resample zmq:ipc://socket --rate 100k --time 50ms --ratio 1 -o out")
    samples = np.fromfile("out.sigmf-data", np.complex64).real
    np.testing.assert_array_equal(samples, (samples[0] + np.arange(5000)) % 1000)
    retunes = metadata_of("out")["captures"][1:]
    assert len(retunes) >= 9
    assert {(samples[c["sample_start"]], c["frequency"]) for c in retunes} == {
        (0, 100e6),
        (400, 101e6),
    }


@pytest.mark.parametrize(
    ("pass_tags", "message"),
    [(True, "sent no rx_rate tag"), (False, "turn on Pass Tags in the sender")],
)
def test_a_sender_that_says_too_little(command, stock_sender, pass_tags, message):
    stock_sender(pass_tags)
    command.fails("psd zmq:ipc://socket", message)


def test_no_sender(command):
    command.fails("psd zmq:ipc://socket --timeout 0.2", "has sent nothing for 0.2 s")
    command.fails("psd zmq:5555", "an input is like zmq:tcp://HOST:5555")


def message(first, payload=b"", **tags):
    return Message(first, {0: tags}, bytes(payload)).pack()


def ending(first):
    return message(first, end=pmt.PMT_T)


def receiving(command, flags, messages, status=0):
    """A message is its bytes, or a list of its parts. The receiver has 2 GB."""
    receiver = command.start(
        f"resample zmq:ipc://socket --ratio 1 -o out --device cpu --timeout 5 {flags}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    with zmq.Context() as context, context.socket(zmq.XPUB) as sender:
        sender.linger, sender.rcvtimeo = 0, 1000 * TIMEOUT_S
        sender.bind("ipc://socket")
        sender.recv()
        for each in messages:
            sender.send_multipart(each if isinstance(each, list) else [each])
        return finish(receiver, status)


def test_a_lost_message_is_a_gap(command):
    sent = [message(500, noise(100)), message(800, noise(100)), ending(900)]
    assert receiving(command, "--rate 1k", sent).stdout.endswith(b", 1 overflow\n")
    assert metadata_of("out")["captures"][1] == {"sample_start": 100, "global_index": 300}


@pytest.mark.parametrize(
    ("flags", "item_bytes"),
    [
        ("--format ci16", 2),
        ("--format ci16 --streams 1", 40),
        ("--format i16 --streams 2", 2),
    ],
)
def test_items_that_are_not_one_frame(command, flags, item_bytes):
    """The sixth message is lost, and the seventh has a retune after 10 frames."""
    stored, items = np.arange(1400, dtype="<i2").reshape(7, 200), 400 // item_bytes
    sent = [message(items * n, part) for n, part in enumerate(stored[:5])]
    retune = {40 // item_bytes: {"rx_freq": pmt.from_double(1e8)}}
    sent += [Message(6 * items, retune, bytes(stored[6])).pack(), ending(7 * items)]
    receiving(command, f"--rate 1k {flags}", sent)
    samples = np.fromfile("out.sigmf-data", np.float32) * 32768
    np.testing.assert_array_equal(samples, np.delete(stored, 5, 0).ravel())
    assert metadata_of("out")["captures"] == [
        {"sample_start": 0},
        {"sample_start": 500, "global_index": 600},
        {"sample_start": 510, "global_index": 610, "frequency": 1e8},
    ]


@pytest.mark.parametrize(
    ("items", "words"),
    [
        (2, "vectors of 512 bytes, and not single"),
        (256, "items of 4 bytes, which are not"),
    ],
)
def test_items_that_could_mean_anything(command, items, words):
    sent = [message(items * n, noise(128)) for n in range(5)]
    assert words in receiving(command, "--rate 1k", sent, 1).stderr


def test_a_message_in_parts_after_a_key(command):
    first, second = np.split(noise(200), 2)
    receiving(
        command, "--rate 1k", [[b"key", message(0, first), bytes(second)], ending(200)]
    )
    np.testing.assert_array_equal(np.fromfile("out.sigmf-data", np.complex64), noise(200))


def test_a_stated_frequency_follows_a_retune(command):
    sent = [
        message(100 * n, noise(100), rx_freq=pmt.from_double(hz))
        for n, hz in enumerate([1e8, 1.01e8])
    ]
    receiving(command, "--rate 1k --freq 7M", [*sent, ending(200)])
    assert [capture["frequency"] for capture in metadata_of("out")["captures"]] == [
        7e6,
        8e6,
    ]


def test_a_senders_clock_that_runs_twice_as_fast_gives_no_length(command):
    times = [pmt.make_tuple(pmt.from_uint64(s), pmt.from_double(0)) for s in (0, 202)]
    sent = [message(100 * n, noise(100), rx_time=time) for n, time in enumerate(times)]
    receiving(command, "--rate 1", [*sent, ending(200)])
    assert metadata_of("out")["captures"][1] == {"sample_start": 100}
    assert metadata_of("out")["annotations"][0]["label"] == "samples missing"


def one_tag(value, key="other"):
    start = struct.pack("=HBQQQ", 0x5FF0, 1, 0, 1, 0)
    return start + pmt.serialize_str(pmt.intern(key)) + value


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (one_tag(b"\x0c\x7f\xff\xff\xff" + bytes(4096)), "0 are left"),
        (one_tag(b"\x08\xff\xff\xff\xff" + bytes(1 << 21)), "more than 1,048,576 values"),
        (one_tag(b"\x0a\x0b\x7f\xff\xff\xff\x01\0"), "needs 34,359,738,353 bytes"),
        (one_tag(b"\x0a\x63\0\0\0\x01\0"), "no known type"),
        (one_tag(b"\x0c\0\0"), "needs 4 bytes where 2"),
        (one_tag(b"\x07" * 100_000), "nested more than 100 deep"),
        (one_tag(b"\x0c\0\0\0\x01" * 100_000), "nested more than 100 deep"),
        (one_tag(b"\x06\x01", "rx_time"), "its rx_time tag is None"),
        (
            one_tag(b"\x04\x7f\xf8" + bytes(6) + b"\x01", "rx_rate"),
            "its rx_rate tag is nan",
        ),
        (struct.pack("=HBQQ", 0x5FF0, 1, 0, 2**64 - 1), "0 are left"),
        (struct.pack("=HB", 0x5FF0, 1), "needs 19 bytes"),
    ],
    ids=range(11),
)
def test_a_broken_header(data, words):
    with pytest.raises(ValueError, match=words):
        Message.unpack([memoryview(data)])


def test_a_broken_header_ends_the_run_at_once(command):
    sent = [message(0, noise(100)), one_tag(b"\x0c\x7f\xff\xff\xff" + bytes(4096))]
    assert "sent a broken tag header" in receiving(command, "--rate 1k", sent, 1).stderr


def test_every_kind_of_value_is_passed_over():
    values = [None, True, "a", -1, 2**40, 0.5, 1j, (1, (2,)), [1, "b"], np.ones(3, "c8")]
    values.append({f"key{n}": {"inner": n} for n in range(500)})
    tags = {f"tag{n}": pmt.to_pmt(value) for n, value in enumerate(values)}
    data = message(7, b"items", **tags, rx_rate=pmt.from_long(5))
    got = Message.unpack([memoryview(data)])
    assert (got.first, got.tags, bytes(got.payload)) == (7, {0: {"rx_rate": 5}}, b"items")


def test_a_signal_ends_the_wait_for_a_receiver_that_reads_nothing(command):
    save_sigmf("in", noise(2_000_000).tobytes(), "cf32_le")
    with zmq.Context() as context, context.socket(zmq.SUB) as receiver:
        receiver.rcvhwm = 1
        receiver.subscribe(b"")
        receiver.connect("ipc://socket")
        sender = command.start("resample in --ratio 1 -o out -o zmq:ipc://socket")
        wait_for_bytes("out.sigmf-data", 16_000_000)
        for _ in range(2):
            with pytest.raises(subprocess.TimeoutExpired):
                sender.wait(0.4)
            sender.terminate()
        assert sender.wait(TIMEOUT_S) != 0
        assert b"a receiver takes no more" in sender.stderr.read()
