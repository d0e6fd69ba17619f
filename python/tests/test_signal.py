from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gnuradio import gpudsp
from gnuradio.gpudsp.bench import reference
from gpudsp import _arrays, _core
from gpudsp._input import Input
from gpudsp.signal import channelize_poly, correlate, resample_poly
from graphs import assert_close, frames, source, through
from operations.samples import noise, random_taps
from operations.spec import every

X, TAPS = noise(6 * 1003).reshape(2, 3, 1003), random_taps(50)


def wanted(x, taps=TAPS, decimation=8):
    return np.apply_along_axis(reference.channelize, -1, x, taps, 8, decimation)


@pytest.mark.parametrize("decimation", [None, 4, 3])
@pytest.mark.parametrize("taps", [TAPS, noise(33)], ids=["real", "complex"])
def test_batches(device, taps, decimation):
    for _ in range(2):  # the second call reuses the plan, and none of its state
        got = channelize_poly(X, taps, 8, decimation, device=device)
        assert_close(got, wanted(X, taps, decimation or 8))


def test_gives_the_blocks_samples_with_its_default_taps():
    block = frames(through(source(X[0, 0]), gpudsp.channelizer(8, None, 2)))
    assert_close(channelize_poly(X[0, 0], None, 8, 4), block)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        ("f4", "c8"),
        ("c8", "c8"),
        ("i2", "c8"),
        ("u1", "c8"),
        (">f4", "c8"),
        ("f8", "c16"),
        ("c16", "c16"),
        ("i8", "c16"),
    ],
)
def test_types_follow_numpy_and_integers_are_not_scaled(real_device, dtype, result):
    x = abs(40 * X[0, 0].real).astype(dtype)
    got = channelize_poly(x, TAPS, 8, device=real_device)
    assert got.dtype == result
    assert_close(got, wanted(x))


def test_views_and_lists():
    view = X.transpose(1, 0, 2)[:, ::-1, ::2]
    assert_close(channelize_poly(view, TAPS[::-1], 8), wanted(view, TAPS[::-1]))
    assert_close(channelize_poly([1, 2, 3, 4], [1, 1], 2), np.array([[3, 1], [7, 1]]))


@pytest.mark.parametrize("header_bytes", [1, 4])
def test_a_mapped_file_is_read_only_and_may_be_unaligned(tmp_path, device, header_bytes):
    (tmp_path / "x").write_bytes(bytes(header_bytes) + X.tobytes())
    x = np.memmap(tmp_path / "x", X.dtype, "r", header_bytes, X.shape)
    assert_close(channelize_poly(x, TAPS, 8, device=device), wanted(X))


class Exported:
    """Offers only DLPack."""

    def __init__(self, values, kind=1):
        self._values, self._kind = values, kind

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._kind, 0


class Interfaced:
    __cuda_array_interface__ = None


@pytest.mark.skipif(not hasattr(np, "from_dlpack"), reason="needs NumPy 1.23")
def test_other_arrays_are_read_from_the_host_and_refused_on_a_device():
    assert_close(channelize_poly(Exported(X), Exported(TAPS), 8), wanted(X))
    got = correlate(Exported(np.array([1, 2, 3])), Exported(np.array([1, 1])))
    assert (got.dtype, got.tolist()) == (int, [1, 3, 5, 3])
    with pytest.raises(ValueError, match="x is on a device.*use cupy.from_dlpack"):
        channelize_poly(Exported(X, kind=2), TAPS, 8)
    with pytest.raises(ValueError, match="taps is on a device.*use cupy.asarray"):
        channelize_poly(X, Interfaced(), 8)


def test_an_old_numpy_is_named_where_it_cannot_read_an_array(monkeypatch):
    monkeypatch.delattr(np, "from_dlpack", raising=False)
    with pytest.raises(ValueError, match="x offers only DLPack, .* use NumPy 1.23"):
        channelize_poly(Exported(X), TAPS, 8)


@pytest.mark.parametrize(
    ("shape", "result"), [((0,), (0, 8)), ((2, 7), (2, 0, 8)), ((0, 80), (0, 10, 8))]
)
def test_nothing_to_do(real_device, shape, result):
    assert channelize_poly(np.ones(shape), TAPS, 8, device=real_device).shape == result


def test_threads_do_not_disturb_each_other(real_device):
    rows = noise(16 * 40_000).reshape(16, -1)
    with ThreadPoolExecutor(4) as pool:
        got = list(
            pool.map(lambda x: channelize_poly(x, TAPS, 8, device=real_device), rows)
        )
    assert_close(got, channelize_poly(rows, TAPS, 8, device="cpu"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"numchans": 0}, "numchans is 0; use a whole number from 1"),
        ({"numchans": 2.5}, "numchans is 2.5"),
        ({"decimation": 0}, "decimation is 0"),
        ({"decimation": 9}, "decimation is 9; use a whole number from 1 to 8"),
        ({"taps": []}, r"taps has the shape \(0,\)"),
        ({"taps": [[1.0]]}, r"taps has the shape \(1, 1\)"),
        ({"taps": [np.nan]}, r"taps\[0\] is nan"),
        ({"x": 1.0}, "x is a scalar"),
        ({"x": ["a"]}, "x holds <U1"),
        ({"device": "tpu"}, "device is 'tpu'"),
    ],
)
def test_a_bad_argument_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        channelize_poly(**{"x": X, "taps": TAPS, "numchans": 8, **arguments})


@pytest.mark.gpu
def test_cupy_stays_on_its_device_and_stream():
    cupy = pytest.importorskip("cupy")
    x, taps = cupy.asarray(X), cupy.asarray(TAPS)
    sleep = cupy.RawKernel(
        'extern "C" __global__ void nap() {'
        "for (int i = 0; i < 50; i++) __nanosleep(1000000); }",
        "nap",
    )
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        channelize_poly(2 * x, taps, 8)
        before = _core.traffic()
        sleep((1,), (1,), ())  # so that work on another stream would see stale input
        got = channelize_poly(3 * x, TAPS, 8)
        assert isinstance(got, cupy.ndarray)
        assert _core.traffic() == before
        assert_close(got.get(), 3 * wanted(X))
    real = x.real[:, :, ::2].astype(np.float64)
    got = channelize_poly(real, TAPS, 8)
    assert got.dtype == np.complex128
    assert_close(got.get(), wanted(real.get()))
    with pytest.raises(ValueError, match="device is 'cpu', but x is on cuda:0"):
        channelize_poly(x, TAPS, 8, device="cpu")


LATE_COPY = """extern "C" __global__ void late_copy(float2* to, const float2* from, int n)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    for (int i = 0; i < 100; i++)
        __nanosleep(1000000);
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        to[i] = from[i];
}"""
OPERATIONS = {
    "channelize": lambda x: channelize_poly(x, TAPS, 8),
    "resample": lambda x: resample_poly(x, 4, 5),
    "welch": lambda x: gpudsp.signal.welch(x, nperseg=1024, return_onesided=False)[1],
    "correlate": lambda x: correlate(x, x),
    "fx": lambda x: gpudsp.signal.fx_correlate(x.reshape(2, -1), 64),
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_kernel_that_lets_ours_start_early_is_still_waited_for(name):
    cupy = pytest.importorskip("cupy")
    operation, x = OPERATIONS[name], cupy.asarray(noise(65536))
    expected, late = operation(x).get(), 2 * x
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        operation(late).get()  # plans for this stream
        cupy.RawKernel(LATE_COPY, "late_copy")((1,), (256,), (late, x, np.int32(len(x))))
        assert_close(operation(late).get(), expected)


@pytest.mark.gpu
def test_cupy_views_at_every_alignment():
    cupy = pytest.importorskip("cupy")
    x = noise(50_003)
    for values in (x, x.real.copy()):
        on_gpu = cupy.asarray(values)
        for cut in [*(np.s_[k : k + 50_000] for k in range(4)), np.s_[:2:-1]]:
            got = resample_poly(on_gpu[cut], 1, 4).get()
            assert_close(got, resample_poly(values[cut], 1, 4, device="cpu"))


@pytest.mark.gpu
def test_streams_that_come_and_go_share_no_plan():
    cupy = pytest.importorskip("cupy")
    x, queues = cupy.asarray(X), []
    cupy.cuda.Device().synchronize()

    def note_queue(stream):
        with stream:
            queues.append(Input(x, "auto").queue)
            assert_close(channelize_poly(x, TAPS, 8).get(), wanted(X))

    for _ in range(3):
        note_queue(cupy.cuda.Stream(non_blocking=True))
        with ThreadPoolExecutor(1) as pool:
            pool.submit(note_queue, cupy.cuda.Stream.ptds).result()
    assert len(set(map(id, queues))) == 6


@pytest.mark.gpu
def test_cupy_arrays_on_a_device_that_is_not_current():
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    with cupy.cuda.Device(1):
        x, y = cupy.asarray([1, 2, 3]), cupy.asarray([1, 1])
    lags, same = correlate(x, y), resample_poly(x, 1, 1)
    assert (lags.device.id, same.device.id) == (1, 1)
    assert (lags.tolist(), same.tolist()) == ([1, 3, 5, 3], [1, 2, 3])


@pytest.mark.gpu
def test_pytorch_stays_on_its_device_and_stream():
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(X).cuda()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        channelize_poly(2 * x, torch.from_numpy(TAPS), 8)
        before = _core.traffic()
        torch.cuda._sleep(100_000_000)
        got = channelize_poly((3 * x).conj().requires_grad_(), TAPS, 8)
        assert (got.device, got.dtype) == (x.device, torch.complex64)
        assert _core.traffic() == before
        assert_close(got.detach().cpu().numpy(), 3 * wanted(X.conj()))
    on_host = channelize_poly(torch.from_numpy(X.real.astype(np.float64)), TAPS, 8)
    assert (on_host.device.type, on_host.dtype) == ("cpu", torch.complex128)
    assert_close(on_host.numpy(), wanted(X.real))


@pytest.mark.parametrize(
    "library",
    ["numpy", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy", "torch"))],
)
@pytest.mark.parametrize(("name", "arguments"), every("CALLS"), ids=dict(every("CALLS")))
def test_every_function_answers_in_the_library_of_its_input(library, name, arguments):
    module, function = pytest.importorskip(library), getattr(gpudsp.signal, name)
    place = {"device": "cuda"} if library == "torch" else {}
    there = [module.asarray(a, **place) if np.ndim(a) else a for a in arguments]
    got, wanted = function(*there), function(*arguments, device="cpu")
    if not isinstance(wanted, tuple):
        got, wanted = [got], [wanted]
    for ours, right in zip(got, wanted, strict=True):
        if isinstance(right, np.ndarray):
            assert type(ours) is type(there[0])
            assert library != "torch" or ours.is_cuda
            values = _arrays.to_numpy(name, ours)
            assert values.dtype == right.dtype
            assert_close(values, right, 1e-4)
