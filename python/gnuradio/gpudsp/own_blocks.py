"""Base classes for the user's own blocks, in CuPy or PyTorch."""

import contextlib
import operator
from collections.abc import Callable, Sequence
from typing import Any

import pmt
from gnuradio import gr

from . import _array_views, _lifetime
from .gpudsp_python import _PythonBlock


def _signature(name: str, given: Any) -> Any:
    if isinstance(given, gr.gateway.py_io_signature):
        return given
    types = () if given is None else given
    if not isinstance(types, list | tuple) or any(isinstance(t, int) for t in types):
        raise ValueError(f"{name} is {given!r}; use a list with a type for each port")
    kinds = [_array_views.port_type(kind) for kind in types]
    return gr.gateway.py_io_signature(len(kinds), len(kinds), kinds)


# Companion finds an Embedded Python Block by that second base class, which also passes
# unknown attributes on to self.gateway.
class _OwnBlock(_lifetime.KeptAlive, gr.gateway.gateway_block):  # type: ignore[misc]
    _library: str
    _host_views: type[_array_views.NumPyViews]
    _gpu_views: Callable[[int, int], _array_views.NumPyViews]

    def __init__(
        self,
        name: str,
        in_sig: Any,
        out_sig: Any,
        *,
        decimation: int = 1,
        interpolation: int = 1,
        device: str = "auto",
        samp_rate: float | None = None,
        center_freq: float = 0.0,
        buffer_bytes: int | None = None,
    ) -> None:
        self.__in_sig = _signature("in_sig", in_sig)
        self.__out_sig = _signature("out_sig", out_sig)
        for what, factor in [
            ("decimation", decimation),
            ("interpolation", interpolation),
        ]:
            if not hasattr(factor, "__index__"):
                raise ValueError(f"{what} is {factor!r}; use an integer")
        self.__decimation, self.__interpolation = decimation, interpolation
        self.__handlers: dict[str, Callable[[Any], object]] = {}
        self.__run = contextlib.ExitStack()

        def open_on(device: str) -> _array_views.NumPyViews:
            self.gateway = _PythonBlock(
                self,
                name,
                self.__in_sig.gr_io_signature(),
                self.__out_sig.gr_io_signature(),
                decimation,
                interpolation,
                device,
                samp_rate,
                center_freq,
                buffer_bytes,
            )
            number = self.gateway.cuda_device()
            self.device = "cpu" if number < 0 else f"cuda:{number}"
            if number < 0:
                return self._host_views()
            return type(self)._gpu_views(number, self.gateway.cuda_stream())

        try:
            self.__views = open_on(device)
        except ImportError as error:
            lack = f"{name} needs {self._library} to run on {self.device}: {error}"
            if device != "auto" or self.device == "cpu":
                raise ImportError(lack) from error
            self.__views = open_on("cpu")
            self.gateway.logger.warn(f"using the CPU, since {lack}")
        self.xp = self.__views.xp

    def __getattr__(self, name: str) -> Any:
        if "gateway" not in vars(self):
            raise AttributeError(
                f"{type(self).__name__} has no {name!r} yet; call super().__init__ first"
            )
        return getattr(self.gateway, name)

    def work(self, input_items: Sequence[Any], output_items: Sequence[Any]) -> int:
        """Fills the outputs, and returns the count of items made, or -1 to end."""
        raise NotImplementedError(f"{type(self).__name__} has no work(); define one")

    def on_stream(self) -> contextlib.AbstractContextManager[object]:
        """For another thread: within it, array operations are queued among work()'s."""
        return self.__views.on_stream()

    # These are as in gr.sync_block.

    def in_sig(self) -> Any:
        return self.__in_sig

    def out_sig(self) -> Any:
        return self.__out_sig

    def set_msg_handler(self, which_port: Any, handler: Callable[[Any], object]) -> None:
        self.gateway.forward_messages(which_port)
        self.__handlers[str(which_port)] = handler

    def add_item_tag(
        self,
        which_output: int,
        offset_or_tag: Any,
        key: Any = None,
        value: Any = None,
        srcid: Any = pmt.PMT_F,
    ) -> None:
        self.__check_port("output", which_output, self.__out_types)
        tag = offset_or_tag
        if not isinstance(tag, gr.tag_t):
            if not all(isinstance(part, pmt.pmt_base) for part in (key, value, srcid)):
                raise TypeError("a tag's key, value and srcid must be PMTs")
            tag = gr.tag_t()
            tag.offset, tag.key, tag.value, tag.srcid = offset_or_tag, key, value, srcid
        self.gateway.add_item_tag(which_output, tag)

    def get_tags_in_range(
        self, which_input: int, abs_start: int, abs_end: int, key: Any = None
    ) -> Any:
        self.__check_port("input", which_input, self.__in_types)
        return self.gateway.get_tags_in_range(which_input, abs_start, abs_end, key)

    def get_tags_in_window(
        self, which_input: int, rel_start: int, rel_end: int, key: Any = None
    ) -> Any:
        self.__check_port("input", which_input, self.__in_types)
        first = self.gateway.nitems_read(which_input)
        return self.get_tags_in_range(
            which_input, first + rel_start, first + rel_end, key
        )

    @staticmethod
    def __check_port(side: str, port: int, types: Sequence[object]) -> None:
        if not 0 <= port < len(types):
            raise ValueError(f"there is no {side} {port} in a running flowgraph")

    # The C++ half calls the rest, in the block's own thread.

    __in_types: Sequence[Any] = ()
    __out_types: Sequence[Any] = ()

    def _begin(self, ninputs: int, noutputs: int) -> None:
        self.__in_types = self.__in_sig.port_types(ninputs)
        self.__out_types = self.__out_sig.port_types(noutputs)
        self.__older = self.gateway.history() - 1
        self.__run.enter_context(_lifetime.needing_interpreter(self))
        self.__run.enter_context(self.__views.running())
        if self.start() is False:
            raise RuntimeError("start() returned False")
        self.__run.callback(self.stop)

    def _end(self) -> None:
        self.__run.close()

    def _handle(self, port: Any, message: Any) -> None:
        self.__handlers[str(port)](message)

    def _work(self, inputs: Sequence[int], outputs: Sequence[int], n_out: int) -> int:
        view = self.__views.view
        n_in = self.__older + n_out // self.__interpolation * self.__decimation
        made = self.work(
            [view(at, self.__in_types[i], n_in, True) for i, at in enumerate(inputs)],
            [view(at, self.__out_types[i], n_out, False) for i, at in enumerate(outputs)],
        )
        if not hasattr(made, "__index__"):
            raise TypeError(f"work() returned {made!r}; return the count of items made")
        return operator.index(made)


class cupy_block(_OwnBlock):
    """Like gr.sync_block, but work() gets CuPy arrays that look into the GPU's rings.

    Without a GPU or without CuPy it gets NumPy arrays. `self.xp` is the module in use,
    and `self.device` is "cuda:N" or "cpu". An exception in work() ends the flowgraph, and
    error() has its traceback.

    Args:
        name: the block's.
        in_sig, out_sig: a NumPy type for each port, or None. (type, n) is a vector.
            "cf16" is a pair of float16, "bf16" a bfloat16's bits, and "cbf16" a pair.
        decimation, interpolation: so many inputs give so many outputs.
        device: "auto", "cpu", "cuda" or "cuda:N".
        samp_rate: of the input, in Hz. None takes it from rx_rate tags.
        center_freq: of the input, in Hz. 0 takes it from rx_freq tags.
        buffer_bytes: the ring behind a CPU block. None sizes it from samp_rate.
    """

    _library = "CuPy"
    _host_views = _array_views.NumPyViews
    _gpu_views = _array_views.CuPyViews


class torch_block(_OwnBlock):
    """As cupy_block, with PyTorch's tensors: on the GPU, or else on the CPU.

    `self.xp` is torch, and gradients are off in the block's thread. A port may have one
    of its types, such as torch.complex32, and "bf16" gives torch.bfloat16.
    """

    _library = "PyTorch"
    _host_views = _array_views.TorchHostViews
    _gpu_views = _array_views.TorchViews
