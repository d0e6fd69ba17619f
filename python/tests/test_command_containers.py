"""Another program's header is never read as samples, and samples never as a header."""

import bz2
import gzip
import io
import itertools
import lzma
import os
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr
from gnuradio.gpudsp.cli.containers import recognise
from graphs.command import copied, finish, save_sigmf, tone, wait_for_bytes
from scipy import io as scipy_io

PARTS = np.random.default_rng(0).integers(-100, 100, 16384)
BYTES, SHORTS = PARTS.astype("i1").tobytes(), PARTS.astype("<i2").tobytes()


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body


FMT = struct.pack("<HHIIHH", 1, 2, 250_000, 10**6, 4, 16)


def wav(*chunks):
    return chunk(b"RIFF", b"".join([b"WAVE", chunk(b"fmt ", FMT), *chunks]))


def rf64(*chunks):
    sizes = chunk(b"ds64", struct.pack("<3QI", 0, len(SHORTS), len(SHORTS) // 4, 0))
    rest = [sizes, chunk(b"fmt ", FMT), chunk(b"data", SHORTS, 2**32 - 1), *chunks]
    return chunk(b"RF64", b"".join([b"WAVE", *rest]), 2**32 - 1)


def wave64():
    guid = bytes.fromhex("f3acd3118cd100c04f8edb8a")
    body = b"wave" + guid
    for name, part in [(b"fmt ", FMT), (b"data", SHORTS)]:
        body += name + guid + struct.pack("<Q", 24 + len(part)) + part
    start = b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000")
    return start + struct.pack("<Q", 24 + len(body)) + body


def sdriq(bits):
    header = struct.pack("<IQQII", 250_000, 10_489_750_000, 0, bits, 0)
    data = SHORTS if bits == 16 else (PARTS << 8).astype("<i4").tobytes()
    return header + struct.pack("<I", zlib.crc32(header)) + data


def dada(size=4096, **changes):
    fields = {"NPOL": 2, "NBIT": 8, "NDIM": 2, "TSAMP": 4, "FREQ": 320, "HDR_SIZE": size}
    text = "".join(
        f"{key}\t{value} # note\n" for key, value in (fields | changes).items()
    )
    return f"# Görlitz\n{text}".encode().ljust(size, b"\0") + BYTES


def blue(order):
    data, header = PARTS.astype(f"{order}i2").tobytes(), bytearray(512)
    header[:12] = b"BLUE" + {"<": b"EEEI", ">": b"IEEE"}[order] * 2
    struct.pack_into(f"{order}ddi2s", header, 32, 512, len(data), 1000, b"CI")
    struct.pack_into(f"{order}d", header, 264, 4e-6)
    return bytes(header) + data + b"keywords"


def guppi(padding):
    cards = ["BACKEND = 'GUPPI   '", "BLOCSIZE=                16384", "END"]
    return "".join(card.ljust(80) for card in cards).encode() + bytes(padding) + BYTES


def vdif(payload=1024, threads=1, bits=8, extension=bytes(16), data=BYTES, serial=b""):
    frames = []
    for place in range(len(data) // payload):
        words = [
            (not extension) << 30 | 5_000_000 + place // threads // 5,
            48 << 24 | place // threads % 5,
            (16 + len(extension) + payload) // 8,
            bits - 1 << 26 | place % threads << 16,
        ]
        part = data[place * payload :][:payload]
        frames += [serial, struct.pack("<4I", *words), extension, part]
    return b"".join(frames)


def vita49(kind=1, order=">", payload=1024, streams=1):
    packets = [struct.pack(f"{order}3I", 0x4 << 28 | 3, 0, 0)]  # context
    for place in range(len(BYTES) // payload):
        word = kind << 28 | place // streams % 16 << 16 | 1 + kind + payload // 4
        words = [word, place % streams][: 1 + kind]
        packets += [struct.pack(f"{order}{len(words)}I", *words)]
        packets += [BYTES[place * payload :][:payload]]
    return b"".join(packets)


def tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a.cu8"))


def zipped(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.cu8", BYTES)


EDV3 = struct.pack("<4I", 3 << 24, 0xACABFEED, 0, 0)
KIWI = wav(*[chunk(b"kiwi", bytes(10)), chunk(b"data", BYTES[:2048])] * 3)
HDF5 = b"\x89HDF\r\n\x1a\n"
CONTAINERS = [
    ("VDIF", vdif()),
    ("VDIF", vdif(8000)),
    ("VDIF", vdif(extension=b"")),
    ("VDIF", vdif(64, threads=8, bits=2)),
    ("VDIF", vdif(data=bytes(8192), bits=1)),
    ("VDIF", vdif(serial=bytes(8))),
    ("VDIF", vdif(16384, extension=EDV3)),
    ("VDIF", vdif(extension=EDV3)[1000:]),
    ("Mark 5B", (b"\xed\xde\xad\xab" + BYTES[:10012]) * 2),
    ("VITA 49", vita49()),
    ("VITA 49", struct.pack(">3I", 0x18601003, 1, 0x6A621E) + BYTES),
    ("VITA 49", vita49(kind=0)),
    ("VITA 49", vita49(order="<")),
    ("VITA 49", vita49(payload=5000)),
    ("VITA 49", vita49(payload=128, streams=4)),
    ("GUPPI", guppi(0)),
    ("GUPPI", guppi(272)),
    ("DADA", dada(NCHAN=4)),
    ("KiwiSDR", KIWI),
    ("WAV", wave64()),
    ("gzip", gzip.compress(BYTES)),
    ("bzip2", bz2.compress(BYTES)),
    ("xz", lzma.compress(BYTES)),
    ("lzma", lzma.compress(BYTES, lzma.FORMAT_ALONE)),
    ("zstd", b"\x28\xb5\x2f\xfd" + BYTES),
    ("zip", written(zipped)),
    ("tar", written(tar)),
    ("NumPy", written(lambda file: np.save(file, PARTS.reshape(-1, 2)))),
    ("MAT", written(lambda file: scipy_io.savemat(file, {"x": PARTS}))),
    ("HDF5", HDF5 + BYTES),
    ("HDF5", bytes(512) + HDF5 + BYTES),
    ("FITS", b"SIMPLE  =                    T".ljust(2880) + BYTES),
    ("filterbank", b"\x0c\0\0\0HEADER_START" + BYTES),
    ("pcap", struct.pack("<IHH", 0xA1B2C3D4, 2, 4) + BYTES),
    ("pcap", struct.pack(">IHH", 0xA1B23C4D, 2, 4) + BYTES),
    ("AU", b".snd\0\0\0\x18" + BYTES),
    ("text", written(lambda file: np.savetxt(file, PARTS.reshape(-1, 2), delimiter=","))),
    ("text", b'{"collection": {"core:version": "1.2.0"}}'),
]


@pytest.mark.parametrize(("kind", "data"), CONTAINERS, ids=[k for k, _ in CONTAINERS])
def test_each_kind_is_known_and_no_cut_of_it_is_a_crash(kind, data):
    assert kind in recognise(data).kind
    assert recognise(data).samples is None or kind == "WAV"
    found = [recognise(data[:length]) for length in range(0, 600, 7)]
    assert all(
        kind in each.kind or each.kind[:5] in ("a WAV", "text,") for each in found if each
    )


def test_samples_are_never_taken_for_a_header():
    rng = np.random.default_rng(0)
    for dtype, spread, offset, amplitude in itertools.product(
        ["i1", "u1", "<i2", ">i2", "<i4", "<f4"],
        [0, 0.2, 0.7, 2, 30, 1e4],
        [0, 1, 64, 127.5, 2600 + 128j],
        [0, 3, 100],
    ):
        for count in (100, 700, 5000, 40_000):
            samples = tone(
                rng.choice([1 / 8, 1 / 256, rng.random()]), 1, count, amplitude
            )
            parts = (samples + offset).view(float) + spread * rng.standard_normal(
                2 * count
            )
            stored = parts if dtype == "<f4" else np.rint(parts).astype(int)
            assert not recognise(stored.astype(dtype).tobytes())
    for value in range(256):
        assert not recognise(bytes([value]) * 20_000)
        assert not recognise((np.arange(20_000) + 255 * value).astype("<i4").tobytes())


def advice(told):
    return told.partition("read its samples with ")[2]


@pytest.mark.parametrize(
    ("data", "full_scale", "streams", "center_hz"),
    [
        (dada(), 2**7, 2, 320e6),
        (dada(16384, NPOL=1), 2**7, 1, 320e6),
        (sdriq(16), 2**15, 1, 10489.75e6),
        (sdriq(24), 2**15, 1, 10489.75e6),
        (blue("<"), 2**15, 1, None),
        (blue(">"), 2**15, 1, None),
    ],
    ids=["dada", "long dada", "sdriq", "24-bit sdriq", "blue", "big-endian blue"],
)
def test_the_advice_reads_just_the_samples(command, data, full_scale, streams, center_hz):
    Path("in_1k.cu8").write_bytes(data)
    flags = advice(command.fails("psd in_1k.cu8", "and not raw samples"))
    samples, metadata = copied(command, f"in_1k.cu8 {flags}", np.float32)
    np.testing.assert_array_equal(samples * full_scale, PARTS)
    assert metadata["global"]["sample_rate"] == 250e3
    assert metadata["global"]["num_channels"] == streams
    assert metadata["captures"][0].get("frequency") == center_hz


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        (wav(chunk(b"data", SHORTS), chunk(b"LIST", b"notes!")), ""),
        (rf64(chunk(b"LIST", b"notes!")), ""),
        (written(lambda f: np.save(f, (PARTS / 2**15).view(complex))), "--rate 1M"),
    ],
    ids=["wav", "rf64", "npy"],
)
def test_the_advice_works_on_a_pipe(command, data, flags):
    told = command.fails(
        "psd - --format ci16 --rate 1M", "standard input is a", piped=data
    )
    part = np.float64 if "cf64" in told else np.float32
    samples, _ = copied(command, f"- {advice(told)} {flags}", part, piped=data)
    np.testing.assert_array_equal(samples * 2**15, PARTS)


def test_a_sigmf_dataset_with_a_header_that_its_metadata_leaves_out(command):
    save_sigmf("in", blue("<"), "ci16_le")
    flags = advice(command.fails("psd in", "in.sigmf-data is a MIDAS Blue file"))
    samples, _ = copied(command, f"in.sigmf-meta {flags}", np.float32)
    np.testing.assert_array_equal(samples * 2**15, PARTS)
    save_sigmf("in", dada(), "ci8", [{"header_bytes": 4096}])
    np.testing.assert_array_equal(copied(command, "in", np.float32)[0] * 2**7, PARTS)


def test_a_header_that_comes_slowly_through_a_named_pipe(command):
    os.mkfifo("in.cs8")
    process = command.start("resample in.cs8 --rate 1M --ratio 1 -o out", stdin=PIPE)
    with open("in.cs8", "wb", buffering=0) as pipe:
        pipe.write(vdif()[:100])
        wait_for_bytes("out.sigmf-data")
        pipe.write(vdif()[100:])
    assert "in.cs8 is a VDIF file" in finish(process, 1).stderr


def test_a_user_who_knows_better_gets_every_byte(command):
    Path("in_1k.cs8").write_bytes(vdif())
    command.fails("psd in_1k.cs8", "If it is only samples after all, give --bytes 0")
    samples, _ = copied(command, "in_1k.cs8 --bytes 0", np.float32)
    np.testing.assert_array_equal(samples * 2**7, np.frombuffer(vdif(), "i1"))


def test_the_effelsberg_recording_has_its_true_coherence(command, recordings):
    name = recordings / "effelsberg_b2016_dualpol.dada"
    flags = advice(command.fails(f"psd {name} --format ci8 --rate 16M", "is a DADA file"))
    assert (
        flags == "--bytes 4096 --format ci8 --rate 16000000 --freq 320000000 --streams 2"
    )
    x, y = copied(command, f"{name} {flags}")[0].reshape(16000, 2).T
    coherence = abs(np.vdot(x, y)) / np.linalg.norm(x) / np.linalg.norm(y)
    assert coherence == pytest.approx(0.0193, abs=1e-4)


AUXI = chunk(b"auxi", bytes(32) + struct.pack("<I", 14_076_000) + bytes(128))
XML = '<?xml version="1.0"?><Definition RadioCenterFreq="14076000"/>'.encode("utf-16-le")
DATA = chunk(b"data", SHORTS)


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        (wav(AUXI, DATA), ""),
        (wav(DATA, AUXI), "--format ci16"),
        (wav(chunk(b"auxi", XML), DATA), ""),
        (wav(chunk(b"rcvr", struct.pack("<2I", 14_076_000, 1)), DATA), ""),
        (rf64(AUXI), ""),
        (wave64(), "--format ci16 --freq 14.076M"),
    ],
    ids=["auxi", "auxi last", "xml", "perseus", "rf64", "wave64"],
)
def test_a_wav_under_any_name_has_its_own_centre_and_length(command, data, flags):
    Path("14.1MHz_1k.cu8").write_bytes(data)
    samples, metadata = copied(command, f"14.1MHz_1k.cu8 {flags}", np.float32)
    np.testing.assert_array_equal(samples * 2**15, PARTS)
    assert metadata["global"]["sample_rate"] == 250e3
    assert metadata["captures"][0]["frequency"] == 14.076e6


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.wav", KIWI, "KiwiSDR"),
        ("a.wav", wav(DATA) * 2, "several WAV files in one"),
        ("a.wav", gzip.compress(wav(DATA)), "unpack it first, with gzip -d"),
        ("a.sigmf", gzip.compress(written(tar)), "unpack it first, with gzip -d"),
    ],
    ids=["kiwi", "joined", "wav.gz", "sigmf.gz"],
)
def test_what_is_not_as_it_is_named(command, name, data, words):
    Path(name).write_bytes(data)
    command.fails(f"psd {name}", words)


def file_meta(name, tunings, is_detached):
    tags = [
        gr.tag_utils.python_to_tag((at, pmt.intern("rx_freq"), pmt.from_double(hz)))
        for at, hz in tunings.items()
    ]
    sink = blocks.file_meta_sink(
        8, name, 250e3, 1, blocks.GR_FILE_FLOAT, True, 3000, pmt.make_dict(), is_detached
    )
    graph = gr.top_block()
    graph.connect(
        blocks.vector_source_c(PARTS.astype(float).view(complex), tags=tags), sink
    )
    graph.run()
    sink.close()


def test_file_meta_headers_among_the_samples_or_beside_them(command):
    file_meta("a_250k.cf32", {}, False)
    command.fails("psd a_250k.cf32", "from GNU Radio's File Meta Sink")
    file_meta("b.cf32", {0: 1e8}, True)
    samples, metadata = copied(command, "b.cf32", np.float32)
    np.testing.assert_array_equal(samples, PARTS)
    assert metadata["global"]["sample_rate"] == 250e3
    assert metadata["captures"][0]["frequency"] == 1e8
    file_meta("c.cs16", {}, True)
    command.fails("psd c.cs16", "read it with --bytes 0 --format cf32 --rate 250000")
    file_meta("d.cf32", {0: 1e8, 4000: 2e8}, True)
    command.fails(
        "psd d.cf32", "with --bytes 0:32000 --format cf32 --rate 250000 --freq 1"
    )
