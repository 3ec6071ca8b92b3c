"""`A @ x` as an operator that autograd and `torch.compile` know."""

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._arrays import order_of
from .._handles import owner_of
from .._kernels import ADJOINT_OF, CONJUGATE, TRANSPOSE_OF

if TYPE_CHECKING:
    from .._operator import Operator


def multiply_rows(operator: "Operator", x: Tensor) -> Tensor:
    """The product with each vector along x's last axis."""
    check_input(x)
    # The dispatcher would take several times as long as the launch.
    if operator._op != CONJUGATE and _is_unobserved(x):
        y: Tensor | None = operator._native.multiply(operator._op, x, x.ndim == 2)
        if y is not None:
            return y
    x = x.to(_result_type(getattr(torch, operator._dtype_name), x.dtype))
    return multiply(x, operator._kernels.handle, operator._op, operator.shape[0], order_of(x))


def check_input(x: Tensor) -> None:
    if x.layout != torch.strided:
        raise TypeError("an operator multiplies dense tensors, and this one is sparse")
    # PyTorch would let a registered operator drop the tangent without a word.
    if forward_ad._current_level >= 0:
        raise NotImplementedError("spmv_tune has no forward-mode derivatives; use `backward` or `torch.autograd.grad`")


def _is_unobserved(x: Tensor) -> bool:
    """Whether neither autograd, a transformation nor a tracer needs to see the product."""
    return not (
        torch.compiler.is_compiling()
        or type(x) is not Tensor
        or (x.requires_grad and torch.is_grad_enabled())
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
    )


def _result_type(own: torch.dtype, other: torch.dtype) -> torch.dtype:
    """As in SciPy, and unlike in PyTorch, wide integers ask for double precision."""
    is_wide_integer = not other.is_floating_point and not other.is_complex and other.itemsize > 2
    return torch.promote_types(own, torch.float64 if is_wide_integer else other)


@torch.library.custom_op("spmv_tune::multiply", mutates_args=())
def multiply(x: Tensor, handle: int, op: int, length: int, order: str) -> Tensor:
    """x has the result's type, and `length` is that of each result. `order` is the kernel's, and the result's."""
    return fresh(owner_of(handle).multiply(op, x.detach(), order), order)


def fresh(y: Tensor, order: str) -> Tensor:
    """A result with the strides of `empty_result`. It is no view, as autograd would forbid changing one in place."""
    return (y.T.contiguous().T if order == "row" else y.contiguous()).detach()


def empty_result(x: Tensor, length: int, order: str) -> Tensor:
    shape = (*x.shape[:-1], length)
    return x.new_empty_strided(shape, (1, shape[0])) if order == "row" else x.new_empty(shape)


@multiply.register_fake
def _(x: Tensor, handle: int, op: int, length: int, order: str) -> Tensor:
    return empty_result(x, length, order)


@multiply.register_vmap
def _(info: object, axes: Any, x: Tensor, handle: int, op: int, length: int, order: str) -> tuple[Tensor, int]:
    x = x.movedim(axes[0], 0)
    return multiply(x, handle, op, length, order_of(x)), 0


def _save(ctx: Any, inputs: tuple[Tensor, int, int, int, str], output: Tensor) -> None:
    x, ctx.handle, ctx.op, _, ctx.order = inputs
    ctx.length = x.shape[-1]
    # This keeps them alive. While `torch.compile` traces, the handle may be a symbol.
    ctx.kernels = owner_of(ctx.handle) if isinstance(ctx.handle, int) else None
    ctx.update_count = ctx.kernels and ctx.kernels.update_count


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    check_input(gradient)
    if ctx.kernels is not None and ctx.kernels.update_count != ctx.update_count:
        raise RuntimeError("the operator was updated after the product that is being differentiated")
    op = ADJOINT_OF[ctx.op] if gradient.is_complex() else TRANSPOSE_OF[ctx.op]
    # The adjoint was tuned for the order of the forward pass, whichever the gradient has.
    return multiply(gradient, ctx.handle, op, ctx.length, ctx.order), None, None, None, None


multiply.register_autograd(_backward, setup_context=_save)
