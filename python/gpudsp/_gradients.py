"""PyTorch's gradients, through the functions that are linear in an argument."""

import functools
from collections.abc import Callable
from typing import Any

from ._arrays import Array, needs_gradient

Map = Callable[[Array], Array]


def linear(forward: Map, adjoint: Map, x: Array) -> Array:
    """forward(x), whose gradient goes back to x if that needs one.

    `adjoint` is the conjugate transpose of `forward`, and gives an array of x's shape.
    Neither is given a tensor that needs a gradient.
    """
    return _function().apply(forward, adjoint, x) if needs_gradient(x) else forward(x)


@functools.cache
def _function() -> Any:
    import torch

    class Linear(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, forward: Map, adjoint: Map, x: Array) -> Array:
            context.adjoint, context.dtype = adjoint, x.dtype
            return forward(x.detach())

        @staticmethod
        @torch.autograd.function.once_differentiable  # type: ignore[misc]
        def backward(context: Any, gradient: Array) -> tuple[None, None, Array]:
            back = context.adjoint(gradient.detach())
            back = back if context.dtype.is_complex else back.real
            return None, None, back.to(context.dtype)

    return Linear


def bilinear(
    forward: Callable[[Array, Array], Array],
    adjoint: Callable[[Array, Array, Array], Array],
    a: Array,
    b: Array,
) -> Array:
    """forward(a, b), for tensors of one type in which it is linear and symmetric.

    adjoint(gradient, x, other) gives the gradient of x, which is either of the two. If it
    passes gradients itself, so do higher derivatives.
    """
    return _bilinear_function().apply(forward, adjoint, a, b)


@functools.cache
def _bilinear_function() -> Any:
    import torch

    class Bilinear(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(
            context: Any, forward: Any, adjoint: Any, a: Array, b: Array
        ) -> Array:
            context.adjoint = adjoint
            context.save_for_backward(a, b)
            return forward(a.detach(), b.detach())

        @staticmethod
        def backward(context: Any, gradient: Array) -> tuple[None, None, Array, Array]:
            (a, b), wanted = context.saved_tensors, context.needs_input_grad[2:]
            return (
                None,
                None,
                context.adjoint(gradient, a, b) if wanted[0] else None,
                context.adjoint(gradient, b, a) if wanted[1] else None,
            )

    return Bilinear
