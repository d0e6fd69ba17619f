"""How gpudsp listen is told its channels, and what becomes of their names."""

import re
from pathlib import Path

import pytest
from gnuradio.gpudsp.cli import chirp
from graphs.listening import Band, assert_heard, rows_in

HEADING = (
    "Location,Name,Frequency,Duplex,Offset,Tone,rToneFreq,cToneFreq,DtcsCode,DtcsPolarity,"
    "RxDtcsCode,CrossMode,Mode,TStep,Skip,Power,Comment,URCALL,RPT1CALL,RPT2CALL,DVCODE\n"
)


def exported(*memories):
    """Each is a name, a frequency, a mode, and perhaps a Skip."""
    return HEADING + "".join(
        f"{place},{name},{mhz:.6f},,0.600000,,88.5,88.5,023,NN,023,Tone->Tone,{mode},5.00,"
        f"{''.join(skip)},5.0W,,,,,\n"
        for place, (name, mhz, mode, *skip) in enumerate(memories)
    )


PLAIN = exported(
    ("Köln", 146.52, "FM"), ("Tower", 118.1, "AM", "S"), ("L", 1296.1, "USB")
)
SEMICOLONS = PLAIN.replace(",", ";").replace(".", ",")
SAVED = {
    "plain": PLAIN.encode(),
    "bom and crlf": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": PLAIN.replace("\n", "\r").encode(),
    "unicode text": PLAIN.replace(",", "\t").encode("utf-16"),
    "german excel": f"sep=;\n{SEMICOLONS}".encode("cp1252"),
    "point as thousands": re.sub(r"(\.\d{3})(000)", r"\1.\2", PLAIN)
    .replace("1296", "1.296")
    .encode(),
    "quoted commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', PLAIN).encode(),
    "zeros dropped": re.sub(r"(\.\d+?)0+,", r"\1,", PLAIN).encode(),
    "remarks and blanks": (
        "# My list\n\n" + PLAIN.replace("\n1,", "\n,,,,\n\n1,")
    ).encode(),
    "an empty memory": (PLAIN + "9,,0.000000,,0.000000\n").encode(),
    "typed": " mode, NAME, frequency, skip\nfm, Köln, 146.52\nam,Tower,118.1 MHz,s\n"
    "usb,L,1296.1,P".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_chirp_file_as_people_save_it(tmp_path, form):
    (tmp_path / "list.csv").write_bytes(SAVED[form])
    assert chirp.read(tmp_path / "list.csv") == [
        chirp.Memory(146.52e6, "Köln", "nfm", 1, False),
        chirp.Memory(118.1e6, "Tower", "am", 1, True),
        chirp.Memory(1296.1e6, "L", "usb", 1, False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it has no Frequency column"),
        (PLAIN.replace("118.100000", "tbd"), "line 3: the Frequency is 'tbd'; use MHz"),
        (PLAIN.replace("118.100000", "118100"), "line 3: the Frequency is '118100'"),
        (
            PLAIN.replace("146.52", "146,52"),
            "line 2: a comma splits the Frequency",
        ),
        (PLAIN.replace("USB", "SSB"), "line 4: the Mode is 'SSB'; use WFM, FM, NFM"),
    ],
)
def test_a_chirp_file_that_cannot_be_understood(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        chirp.read(tmp_path / "list.csv")


def test_each_memory_has_its_own_mode(command, remote_device):
    band = Band(400e3, 1.0).fm(-50e3, 35, 0.2, 0.8, 500).am(25e3, 35, 0.1, 0.6, 900)
    band.carrier(101.2e3, 30).fm(150e3, 35).fm(-100e3, 35, tone_hz=700)
    memories = [
        ("Town", 99.95, "FM"),
        ("Town tone", 99.95, "NFM", "P"),
        ("Tower", 100.025, "AM"),
        ("Net", 100.1, "USB"),
        ("Dull", 100.15, "FM", "S"),
        ("Far", 446.1, "NFM"),
        ("Any", 99.9, "Auto"),
    ]
    Path("list.csv").write_text(exported(*memories))
    line = f"{band.save()} --chirp list.csv --device {remote_device}"
    done = command(f"{line} -o out")
    assert "left out 1 row of list.csv, outside the band" in done.stderr
    assert "left out 1 row of list.csv, marked to be skipped" in done.stderr
    rows = rows_in()
    assert_heard(
        rows, [(-100e3, 0, 1), (-50e3, 0.2, 0.8), (25e3, 0.1, 0.6), (100e3, 0, 1)]
    )
    assert [(row.cells["name"], row.cells["mode"]) for row in rows] == [
        ("Any", "nfm"),
        ("Town / Town tone", "nfm"),
        ("Tower", "am"),
        ("Net", "usb"),
    ]
    assert [row.tone()[0] for row in rows] == pytest.approx([700, 500, 900, 1200], abs=3)
    assert b"Dull" in command(f"{line} --include-skipped").stdout


def test_names_stay_text(command):
    names = {
        "../../up": ("../../up", "_up"),
        "=1+1": ("'=1+1", "_1-1"),
        '"@SUM(1,2)"': ("'@SUM(1,2)", "_SUM-1-2"),
        '"a;=2 ""b"""': ('a;\'=2 "b"', "_a-2-b"),
        '"two\nlines\x1b[2J"': ("two lines [2J", "_two-lines-2J"),
        "é" * 300: ("é" * 300, "_" + "é" * 32),
        "{0}%s$(x)": ("{0}%s$(x)", "_0-s-x"),
        "..": ("..", ""),
    }
    memories = [(name, 100.01 + i / 50, "FM") for i, name in enumerate(names)]
    Path("list.csv").write_text(exported(*memories), "utf-8")
    done = command(f"{Band(400e3, 0.1).save()} --chirp list.csv --squelch off -o a/out")
    found = [(row.cells["name"], row.cells["file"]) for row in rows_in("a/out")]
    assert found == [
        (cell, f"000000.000s_{mhz:g}MHz{label}.wav")
        for (cell, label), (_, mhz, _) in zip(names.values(), memories, strict=True)
    ]
    assert b"\x1b" not in done.stdout


def test_a_grid_through_a_given_frequency(command):
    line = Band(400e3, 0.3).fm(31.25e3, 30).save(446e6)
    command(f"{line} --spacing 12.5k --anchor 446.00625M -o out")
    assert_heard(rows_in(), [(31.25e3, 0, 0.3)], 446e6)


@pytest.mark.parametrize(
    ("flags", "message", "status"),
    [
        ("", "one of the arguments --select --spacing --chirp is required", 2),
        ("--select 101M", "--select is 101 MHz; use 99.8M to 100.2M", 1),
        ("--spacing 25", "--spacing is 25; use 125 Hz or more", 1),
        ("--spacing 25k --bandwidth 1M", "use 100 to 320000 Hz", 1),
        ("--spacing 25k --audio-rate 8", "'8' is not a whole rate from 4000", 2),
        ("--spacing 25k --squelch tight", "such as 10, -60dBFS or off", 2),
        ("--spacing 25k --mode am --deviation 3k", "--deviation needs a --mode of", 1),
        ("--spacing 25k --deemphasis 50", "--deemphasis is 50; use 0 to 0.002", 1),
        ("--spacing 25k --monitor 100M", "--monitor needs --play or -o -", 1),
        ("--spacing 25k --monitor 100.02M -o -", "the nearest is 100.025M", 1),
        ("--spacing 25k --streams 2", "has 2 streams; choose one with --pick", 1),
        ("--spacing 25k -o more", "-o names the folders more and out", 1),
        ("--chirp list.csv", "no channel of list.csv is within the band; use 99.8M", 1),
    ],
)
def test_a_refusal_says_why_and_makes_nothing(command, flags, message, status):
    Path("list.csv").write_text(PLAIN, "utf-8")
    command.fails(f"{Band(400e3, 0.01).save()} {flags} -o out", message, status)
    assert not Path("out").exists()
