"""A child that is forked while another thread is in the library can use the library.

test_driver.py has what such a child gets of the GPU.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

# ctypes lets go of Python's own lock, so the forks come in the midst of the busy calls.
SCRIPT = """
import ctypes, faulthandler, os, sys, threading, time
import numpy as np
from gpudsp import _c, _core
from gnuradio.gpudsp import signal

library, address = ctypes.CDLL(_c.PATH), ctypes.c_void_p
memory = np.zeros(1 << 24, np.uint8)
start = address(memory.ctypes.data)

def our_plans():
    config = np.array([(24, 2, 1 << 15, 9, 0)], "u8, u4, u4, u4, u4")
    queue, made = _core.Queue("cpu"), address()
    assert not library.gpudsp_lag_correlator_create(
        address(queue.address), address(config.ctypes.data), ctypes.byref(made))
    library.gpudsp_lag_correlator_destroy(made)

def plans_of_others():
    library.fftwf_plan_dft_1d.restype, estimate = address, 1 << 6
    plan = library.fftwf_plan_dft_1d(30_030, start, start, -1, estimate)
    library.fftwf_destroy_plan(address(plan))

def work_on_the_fake_device():
    queue = _core.Queue("fake")
    queue.upload(on_fake.address, start.value, memory.size)

def keep_busy():
    while not is_over:
        globals()[sys.argv[1]]()

on_fake, is_over = _core.Queue("fake").alloc(memory.size), False
thread = threading.Thread(target=keep_busy)
thread.start()
for _ in range(12):
    time.sleep(0.003)
    if os.fork() == 0:
        faulthandler.dump_traceback_later(10, exit=True)  # says where a child is stuck
        x = np.exp(0.5j * np.pi * np.arange(999))
        peak = signal.welch(x, scaling="spectrum", device="fake")[1][64]
        os._exit(int(abs(peak - 1) > 1e-5))
    status = os.waitstatus_to_exitcode(os.wait()[1])
    print(status if thread.is_alive() else "idle")
    if status:
        break
is_over = True
"""


@pytest.mark.parametrize(
    "busy", ["our_plans", "plans_of_others", "work_on_the_fake_device"]
)
def test_a_child_gets_a_right_spectrum(busy):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, busy],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout.split() == ["0"] * 12, done.stderr


def test_every_lock_is_one_that_a_fork_deals_with():
    lock = re.compile(r"pthread_(mutex|rwlock|spinlock)_t|\b(mtx_t|sem_t|atomic_flag)\b")
    sources = Path(__file__).parents[1].rglob("*.[ch]")
    assert [file.name for file in sources if lock.search(file.read_text())] == ["locks.c"]
