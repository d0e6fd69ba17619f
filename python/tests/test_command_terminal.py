"""What the command shows in a terminal, and its keys."""

import fcntl
import os
import re
import select
import termios

import pytest
from graphs.command import wait_until


class Terminal:
    def __init__(self, command, line):
        self.keyboard, self.device = os.openpty()
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, bytes([24, 0, 120, 0, 0, 0, 0, 0]))
        self.shown = b""
        self.process = command.start(
            line,
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.device),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def shows(self, pattern):
        def is_shown():
            while select.select([self.keyboard], [], [], 0)[0]:
                self.shown += os.read(self.keyboard, 1 << 16)
            found = re.search(pattern.encode(), self.shown)
            assert found or self.process.poll() is None, self.shown
            self.shown = self.shown[found.end() :] if found else self.shown
            return found

        wait_until(is_shown)

    def type(self, keys):
        os.write(self.keyboard, keys)


@pytest.fixture(autouse=True)
def _needs_tqdm():
    pytest.importorskip("tqdm")


def test_a_file_has_a_progress_bar(command):
    with open("long_1000k.cu8", "wb") as file:
        file.truncate(2 * 10**11)
    terminal = Terminal(command, "psd long_1000k.cu8 --device cpu")
    terminal.shows(r"\d%\|.*\| [\d.]+[kMG]/100G \[.*<.*S/s\]")
    terminal.type(b"\x03")
    assert terminal.process.wait(60) == 130
    terminal.shows("gpudsp: interrupted")


def test_a_radio_shows_its_rate_and_overflows(command, radio):
    line = "psd soapy:driver=gpudsp_test,overflow_at=0.3 --rate 250k --freq 100M"
    terminal = Terminal(command, line)
    terminal.shows(r"\dkS/s, 1 overflow\]")


def test_the_c_key_calibrates_again(command, radio):
    radio = "soapy:driver=gpudsp_test,channels=2,noise=0.1,delay=25"
    terminal = Terminal(command, f"correlate {radio} --streams 2 -B 1M -R 64 --calibrate")
    terminal.shows("Input 1 is 25.00 samples late")
    terminal.type(b"c")
    terminal.shows("Input 1 is 25.00 samples late")
    assert not termios.tcgetattr(terminal.device)[3] & termios.ECHO
    terminal.type(b"\x03")
    assert terminal.process.wait(60) == 0
    assert termios.tcgetattr(terminal.device)[3] & termios.ECHO


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("psd - --format cu8 --rate 1M", "standard input is a terminal"),
        (
            "resample /dev/zero --format cu8 --rate 1M --to 2M -o -",
            "output is a terminal",
        ),
    ],
)
def test_samples_are_not_for_a_terminal(command, line, message):
    terminal = Terminal(command, line)
    assert terminal.process.wait(60) == 1
    terminal.shows(message)
