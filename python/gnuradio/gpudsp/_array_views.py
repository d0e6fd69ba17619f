"""Arrays that look into a block's rings: in NumPy, CuPy or PyTorch, and with no copy."""

import contextlib
import importlib
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

# NumPy has no such types, so their bits go as integers that know what PyTorch calls them.
_BFLOAT16 = np.dtype(np.uint16, metadata={"torch": "bfloat16"})
_COMPLEX32 = np.dtype(np.uint32, metadata={"torch": "complex32"})
_NAMED: dict[str, tuple["np.dtype[Any]", tuple[int, ...]]] = {
    "cf16": (np.dtype(np.float16), (2,)),
    "bf16": (_BFLOAT16, ()),
    "cbf16": (_BFLOAT16, (2,)),
    "torch.bfloat16": (_BFLOAT16, ()),
    "torch.complex32": (_COMPLEX32, ()),
}


def port_type(given: Any) -> Any:
    """As NumPy takes it. It may also be a type of PyTorch's, or our name for a half."""
    is_vector = isinstance(given, tuple) and len(given) == 2
    one, shape = given if is_vector else (given, ())
    name = str(one)
    if name not in _NAMED and not name.startswith("torch."):
        return given
    base, parts = _NAMED.get(name) or (np.dtype(name.removeprefix("torch.")), ())
    return np.dtype((base, (*np.ravel(shape).astype(int).tolist(), *parts)))


def _as_tensor(torch: Any, view: Callable[[Any], Any], kind: "np.dtype[Any]") -> Any:
    """`view` makes a tensor of a NumPy type. Older ones cannot be of unsigned words."""
    if not kind.base.metadata or not (name := kind.base.metadata.get("torch")):
        return view(kind)
    words = np.dtype((f"i{kind.base.itemsize}", kind.shape))
    return view(words).view(getattr(torch, name))


def _interface(address: int, kind: "np.dtype[Any]", n: int, read_only: bool) -> Any:
    """What NumPy's array interface and CUDA's have in common."""
    return {
        "version": 3,
        "data": (address, read_only),
        "typestr": kind.base.str,
        "shape": (n, *kind.shape),
    }


class NumPyViews:
    """For a block on the CPU. The others say what is different for them."""

    xp: Any = np

    def view(self, address: int, kind: "np.dtype[Any]", n: int, is_input: bool) -> Any:
        """Of n items. A type with a shape is a vector, and adds its axes."""
        described = _interface(address, kind, n, is_input)
        return np.asarray(SimpleNamespace(__array_interface__=described))

    def on_stream(self) -> contextlib.AbstractContextManager[object]:
        """Makes the block's device and stream the current ones of this thread."""
        return contextlib.nullcontext()

    def running(self) -> contextlib.AbstractContextManager[object]:
        """For the block's own thread, from its start to its stop."""
        return contextlib.nullcontext()


class CuPyViews(NumPyViews):
    def __init__(self, number: int, stream: int) -> None:
        self.xp = importlib.import_module("cupy")
        self._number, cuda = number, self.xp.cuda
        with cuda.Device(number):
            if hasattr(cuda.Stream, "from_external"):  # from CuPy 14 on
                handle = SimpleNamespace(__cuda_stream__=lambda: (0, stream))
                self._stream = cuda.Stream.from_external(handle)
            else:
                self._stream = cuda.ExternalStream(stream, number)

    def view(self, address: int, kind: "np.dtype[Any]", n: int, is_input: bool) -> Any:
        cuda = self.xp.cuda
        memory = cuda.UnownedMemory(address, n * kind.itemsize, None, self._number)
        return self.xp.ndarray((n, *kind.shape), kind.base, cuda.MemoryPointer(memory, 0))

    @contextlib.contextmanager
    def on_stream(self) -> Iterator[None]:
        with self.xp.cuda.Device(self._number), self._stream:
            yield

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with self.on_stream():
            # The constructor may still be filling arrays, on another stream.
            self.xp.cuda.Device().synchronize()
            try:
                yield
            finally:
                # The pool keeps freed memory for the stream that used it, and no other.
                self._stream.synchronize()
                self.xp.get_default_memory_pool().free_all_blocks(self._stream)


class TorchHostViews(NumPyViews):
    def __init__(self) -> None:
        self.xp = importlib.import_module("torch")

    def view(self, address: int, kind: "np.dtype[Any]", n: int, is_input: bool) -> Any:
        # PyTorch has no read-only tensors.
        array = super().view
        return _as_tensor(
            self.xp, lambda k: self.xp.from_numpy(array(address, k, n, False)), kind
        )

    def running(self) -> contextlib.AbstractContextManager[object]:
        """Gradients would make a block's state remember every call."""
        without_gradients: contextlib.AbstractContextManager[object] = self.xp.no_grad()
        return without_gradients


class TorchViews(NumPyViews):
    def __init__(self, number: int, stream: int) -> None:
        self.xp = importlib.import_module("torch")
        if not self.xp.cuda.is_available():
            raise ImportError("this PyTorch cannot use the GPU")
        self._device = self.xp.device("cuda", number)
        self._stream = self.xp.cuda.ExternalStream(stream, self._device)

    def view(self, address: int, kind: "np.dtype[Any]", n: int, is_input: bool) -> Any:
        def tensor(of: "np.dtype[Any]") -> Any:
            described = _interface(address, of, n, False)
            holder = SimpleNamespace(__cuda_array_interface__=described)
            return self.xp.as_tensor(holder, device=self._device)

        return _as_tensor(self.xp, tensor, kind)

    @contextlib.contextmanager
    def on_stream(self) -> Iterator[None]:
        with self.xp.cuda.device(self._device), self.xp.cuda.stream(self._stream):
            yield

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """As for CuPy, and without gradients."""
        with self.on_stream(), self.xp.no_grad():
            self.xp.cuda.synchronize()
            try:
                yield
            finally:
                self._stream.synchronize()
                self.xp.cuda.empty_cache()
