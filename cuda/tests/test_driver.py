"""Our calls to the driver and to NVRTC, in new processes that need no GPU."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from doubles import stub_driver

pytestmark = pytest.mark.nvrtc

TESTING = Path(__file__).parents[2] / "testing"
START = """
import ctypes, multiprocessing
import numpy as np
from gnuradio import gpudsp
from gpudsp import _c, _core
from gnuradio.gpudsp import signal
"""


def run(script, launcher=(), **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    environment.pop("GPUDSP_DEVICE", None)
    done = subprocess.run(
        [*launcher, sys.executable, "-c", textwrap.dedent(script)],
        env=environment,
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def before(name, folder):
    return {name: os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))}


def open_libraries():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {Path(line[line.index("/") :]) for line in lines if ".so" in line}


def library(prefix):
    return next(path for path in open_libraries() if path.name.startswith(prefix))


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """Runs a script on the stand-in for the driver, with the real NVRTC and a card of
    sm_75: the smallest that we support."""
    if not shutil.which(stub_driver.COMPILER):
        pytest.skip(f"needs {stub_driver.COMPILER}, to build the test driver")
    folder = stub_driver.build(tmp_path_factory.mktemp("driver"), driver_only=True)
    paths = before("LD_LIBRARY_PATH", folder) | before("PYTHONPATH", TESTING)
    usual = paths | {"GPUDSP_IMITATE": "", "STUB_CARD": "turing"}
    return lambda script, **more: run(START + textwrap.dedent(script), **usual | more)


def test_the_largest_kernels_fit_the_smallest_card(strict):
    """The most shared memory, static and dynamic, and the longest parameters."""
    plans = strict("""
        queue = _core.Queue("cuda")
        for request in [
            _core.Request("channelizer", "tiled", numchans=4096),
            _core.Request("welch", "fused", nperseg=21, averages=9, detrend=True,
                          batch=300, layout="interleaved"),
            _core.Request("xcorr", ninputs=64, numchans=64, averages=9),
            _core.Request("lag_correlator", ninputs=2, length=2**21, max_lag=2**20),
        ]:
            print(_core.Stream(queue, request).plan.partition(":")[0])
    """)
    assert plans == ["fused tiled", "fused", "spectra", "four_step"]


def test_a_flowgraph_breaks_no_rule_and_gives_all_back(strict):
    lines = strict("""
        from gnuradio import blocks, gr
        import graphs

        held = ctypes.c_long.in_dll(ctypes.CDLL("libcuda.so.1"), "stub_live_objects")
        def count_spectra():
            graph, sink = gr.top_block(), blocks.vector_sink_f(64)
            graph.connect(
                graphs.source(np.ones(80_000, np.complex64)),
                gpudsp.channelizer(8, channel_map=[1], device="cuda"),
                gpudsp.resampler(4, 5, device="cuda"),
                gpudsp.pwelch(64, 5, noverlap=0, device="cuda"),
                sink,
            )
            graphs.run(graph)
            return len(sink.data()) // 64, held.value > 0
        print(*count_spectra(), held.value)
    """)
    assert lines[-1] == "25 True 0"


@pytest.fixture
def hopper(strict, tmp_path):
    """Runs a script on the stand-in's large card, which may imitate another."""
    if not shutil.which("ptxas"):
        pytest.skip("needs the Toolkit's ptxas on the PATH")
    variables = {"STUB_CARD": "hopper", "GPUDSP_CACHE_DIR": tmp_path}
    return lambda card, script: strict(script, GPUDSP_IMITATE=card, **variables)


# One sample gives no frame, and as many blocks as the card holds move the long history.
LAUNCH = """
    queue, driver = _core.Queue("cuda"), ctypes.CDLL("libcuda.so.1")
    taps = np.ones(4 * {channels}, "f4")
    request = _core.Request(
        "channelizer", numchans={channels}, taps=taps, batch=(1 << 17) // {channels})
    channelizer = _core.Stream(queue, request)
    channelizer.process(1 << 40, 1, 0, 0)
    print(queue.card)
    print(channelizer.plan.partition("FFT")[2].partition(", ")[2])
    for name in ("blocks", "attributes"):
        print(ctypes.c_uint.in_dll(driver, "stub_launched_" + name).value)
"""
SMALL_LAUNCH = LAUNCH.format(channels=2)


@pytest.mark.parametrize(
    ("card", "channels", "block", "blocks"),
    [
        ("RTX 2060", 2, "128 threads, 18 KiB shared", 30 * (64 // 18)),
        ("RTX 2060", 4096, "512 threads, 33 KiB shared", 30 * (64 // 33)),
        ("RTX 3080", 2, "128 threads, 18 KiB shared", 68 * (100 // 19)),
    ],
)
def test_an_imitated_card_holds_what_the_real_one_does(
    hopper, card, channels, block, blocks
):
    script = LAUNCH.format(channels=channels)
    lines = hopper(card.lower().replace(" ", ""), script)
    assert lines == [f"imitated {card}", block, str(blocks), "0"]


@pytest.mark.parametrize(("card", "arch"), [("rtx2060", 75), ("rtx3080", 86)])
def test_an_imitated_card_takes_its_own_branches(hopper, tmp_path, card, arch):
    request = '_core.Request("resampler", interpolation=1, decimation=2)'
    hopper(card, f'_core.Stream(_core.Queue("cuda"), {request})')
    (ptx,) = (path.read_bytes() for path in tmp_path.iterdir())
    assert f".target sm_{arch}\n".encode() in ptx
    assert b"griddepcontrol" not in ptx
    assert (b"cp.async" in ptx) == (arch >= 80)


def test_imitated_kernels_are_cached_apart(hopper, strict, tmp_path):
    hopper("rtx2060", SMALL_LAUNCH)
    assert hopper("", SMALL_LAUNCH)[::3] == ["Stub", "1"]
    strict(SMALL_LAUNCH, GPUDSP_CACHE_DIR=tmp_path)  # a real sm_75
    files = sorted(tmp_path.iterdir(), key=lambda path: path.suffix)
    assert [path.suffix for path in files] == [".cubin", ".cubin", ".ptx"]
    assert len({path.stem for path in files}) == 3


def test_an_imitated_card_refuses_what_the_real_one_would(hopper):
    """The plan for a card with a little more room has 64 KiB, and static memory too."""
    script = """
        queue = _core.Queue("cuda")
        welch = lambda n: _core.Request("welch", nperseg=n, averages=9)
        print(welch(65536).plan(queue.limits).partition(":")[0])
        try:
            larger = _core.Limits(75, 30, 80 << 10, 3 << 20)
            print(_core.Stream(queue, welch(8192), larger).plan)
        except RuntimeError as error:
            print(error)
    """
    plan, made = hopper("", script)
    assert (plan, made.partition(":")[0]) == ("cluster", "fused")
    plan, refusal = hopper("rtx2060", script)
    assert plan == "split"
    assert refusal.startswith("welch: imitated RTX 2060 has no room for 256 threads with")


@pytest.mark.parametrize(
    ("card", "why"),
    [
        ("2060", "GPUDSP_IMITATE is '2060'; use rtx2060 or rtx3080, or unset it"),
        ("rtx3080", "a card of sm_75 cannot imitate an RTX 3080; unset GPUDSP_IMITATE"),
    ],
)
def test_a_card_that_cannot_be_imitated(strict, card, why):
    assert strict("print(_core.why_no_gpu())", GPUDSP_IMITATE=card) == [why]


FORK = """
    x = np.arange(4.0)
    signal.upfirdn([2], x)
    earlier = _core.Queue("cuda")
    held = [_core.Queue("cuda"), earlier.alloc(8)]
    held.append(_core.Stream(earlier, _core.Request("channelizer", numchans=2)))

    def in_child():
        print(np.allclose(signal.upfirdn([2], x), 2 * x))
        for attempt in (
            lambda: _core.Queue("cuda"),
            lambda: earlier.alloc(1),
            lambda: _core.Stream(earlier, _core.Request("channelizer", numchans=3)),
        ):
            try:
                attempt()
            except RuntimeError as error:
                print(error)
        held.clear()
        driver = ctypes.CDLL("libcuda.so.1")
        if hasattr(driver, "stub_calls_after_fork"):
            assert not ctypes.c_int.in_dll(driver, "stub_calls_after_fork")

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    assert child.exitcode == 0
    print(_core.Queue("auto").device)
"""


def check_fork(lines):
    is_right, *refusals, parent = lines
    assert (is_right, len(refusals), parent) == ("True", 3, "cuda:0")
    for message in refusals:
        assert "forked after CUDA has started cannot use it; spawn it" in message


def test_a_forked_process_uses_the_cpu_or_is_told_why_not(strict):
    check_fork(strict(FORK))


@pytest.mark.parametrize(
    "call", ["cuInit", "cuDeviceGetCount", "cuDevicePrimaryCtxRetain"]
)
def test_a_fork_while_another_thread_starts_cuda(strict, call):
    lines = strict(f"""
        import os, threading, time
        from signal import alarm

        driver, core = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(_c.PATH)
        (ctypes.c_char * 64).in_dll(driver, "stub_slow_call").value = b"{call}"
        is_waiting = ctypes.c_int.in_dll(driver, "stub_is_waiting")
        arguments = (b"cuda", ctypes.byref(ctypes.c_void_p()))
        starter = threading.Thread(target=core.gpudsp_queue_create, args=arguments)
        starter.start()
        while not is_waiting:
            time.sleep(0.001)
        if os.fork() == 0:
            alarm(10)
            print(_core.Queue("auto").device, _core.why_no_gpu(), flush=True)
            os._exit(0)
        os.wait()
        is_waiting.value = 0
        starter.join()
        print(_core.Queue("auto").device)
    """)
    refusal = "a process that is forked after CUDA has started cannot use it"
    assert lines == [f"cpu {refusal}; spawn it instead", "cuda:0"]


def test_a_child_has_the_gpu_if_its_parent_used_only_the_cpu(strict):
    lines = strict("""
        signal.welch(np.ones(999), device="cpu")
        child = multiprocessing.get_context("fork").Process(
            target=lambda: print(_core.Queue("auto").device)
        )
        child.start()
        child.join()
    """)
    assert lines == ["cuda:0"]


@pytest.mark.gpu
def test_a_fork_on_the_real_driver():
    check_fork(run(START + textwrap.dedent(FORK)))


@pytest.mark.gpu
def test_a_process_may_end_with_objects_alive_and_work_queued():
    script = """
        from gnuradio import blocks, gr
        graph = gr.top_block()
        graph.connect(
            blocks.null_source(8),
            blocks.head(8, 1 << 20),
            gpudsp.channelizer(16411, vector_output=True, device="cuda"),
            blocks.null_sink(8 * 16411),
        )
        graph.run()
        queue = _core.Queue("cuda")
        memory = [queue.alloc(8 * 16411 << 8) for _ in range(2)]
        channelizer = _core.Stream(queue, _core.Request("channelizer", numchans=16411))
        print(channelizer.plan.partition(":")[0])
        channelizer.process(memory[0].address, 16411 << 8, memory[1].address, 1 << 8)
    """
    assert run(START + textwrap.dedent(script))[-1] == "cufft"


def test_a_driver_that_is_too_old(strict):
    (why,) = strict("print(_core.why_no_gpu())", STUB_VERSION=11080)
    assert why == "the NVIDIA driver is for CUDA 11; install one for CUDA 12 or newer"


def test_a_cuda_12_driver_is_never_given_a_newer_nvrtc(strict):
    lines = strict("print(_core.describe())", STUB_VERSION=12000)
    assert lines[0] == "Driver: for CUDA 12.0"
    assert lines[1].startswith(("NVRTC: 12.", "NVRTC: libnvrtc.so.12 was not found"))


def test_the_toolkits_stub_is_named(tmp_path):
    stub = library("libnvrtc.so").parent / "stubs" / "libcuda.so"
    if not stub.exists():
        pytest.skip("needs the Toolkit's stub of the driver")
    (tmp_path / "libcuda.so.1").symlink_to(stub)
    (why,) = run(
        START + "print(_core.why_no_gpu())", **before("LD_LIBRARY_PATH", tmp_path)
    )
    assert "libcuda.so.1 is the Toolkit's stub; take its folder off" in why


def test_an_nvrtc_off_the_loaders_path_finds_its_builtins(tmp_path):
    toolkit = library("libnvrtc.so").parent
    others = {str(path.parent) for path in open_libraries()} - {str(toolkit)}
    loader = [library("ld-"), "--inhibit-cache", "--library-path", ":".join(others)]
    script = f"""
        import ctypes
        core = ctypes.CDLL("{library("libgpudsp.so")}")
        core.gpudsp_last_error.restype = ctypes.c_char_p
        failed = core.gpudsp_internal_compile(b"ops/stopwatch/spin.cu", 75)
        assert not failed, core.gpudsp_last_error().decode()
    """
    run(script, loader, CUDA_PATH=toolkit.parent, GPUDSP_CACHE_DIR=tmp_path)
    assert len(list(tmp_path.glob("*.cubin"))) == 1
