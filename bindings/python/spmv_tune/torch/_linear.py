"""The operators of `SparseLinear`: a product whose values are a tensor, and the gradient of those values."""

import math
from typing import Any

import torch
from torch import Tensor

from .._arrays import order_of
from .._handles import owner_of
from .._kernels import ADJOINT, PLAIN
from ._product import check_input, empty_result, fresh

# The gradient of the values takes so many vectors at a time that it gathers about this many numbers, or one vector's.
_GATHERED_NUMBERS = 1 << 22


@torch.library.custom_op("spmv_tune::linear", mutates_args=())
def linear(
    x: Tensor,
    values: Tensor,
    rows: Tensor,
    columns: Tensor,
    handle: int,
    changing: bool,
    adjoint: bool,
    length: int,
    order: str,
    backward_follows: bool,
) -> Tensor:
    """Multiplies each vector along x's last axis by the matrix of these entries, or by its adjoint.

    `handle` stands for the `LayerKernels`, and `length` is that of each result. `order` is the kernel's, and the
    result's. With `backward_follows`, kernels that are made for this product include the adjoint.
    """
    op = ADJOINT if adjoint else PLAIN
    y = owner_of(handle).multiply(op, x.detach(), order, values, rows, columns, changing, backward_follows)
    return fresh(y.to(x.dtype), order)


@linear.register_fake
def _(
    x: Tensor,
    values: Tensor,
    rows: Tensor,
    columns: Tensor,
    handle: int,
    changing: bool,
    adjoint: bool,
    length: int,
    order: str,
    backward_follows: bool,
) -> Tensor:
    return empty_result(x, length, order)


def _save_linear(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, values, rows, columns, ctx.handle, ctx.changing, ctx.adjoint, _, ctx.order, _ = inputs
    ctx.save_for_backward(x if values.requires_grad else None, values, rows, columns)
    ctx.length = x.shape[-1]
    _keep_alive(ctx)


def _linear_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    check_input(gradient)
    x, values, rows, columns = ctx.saved_tensors
    for_x = for_values = None
    if ctx.needs_input_grad[0]:
        for_x = linear(
            gradient, values, rows, columns, ctx.handle, ctx.changing, not ctx.adjoint, ctx.length, ctx.order, True
        )
    if ctx.needs_input_grad[1]:
        left, right = (x, gradient) if ctx.adjoint else (gradient, x)
        for_values = sampled_outer(left, right, rows, columns, ctx.handle)
    return for_x, for_values, None, None, None, None, None, None, None, None


linear.register_autograd(_linear_backward, setup_context=_save_linear)


@torch.library.custom_op("spmv_tune::sampled_outer", mutates_args=())
def sampled_outer(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor, handle: int) -> Tensor:
    """The sum of the outer products left·rightᴴ of all pairs of vectors, only at these entries.

    `handle` is for its own gradient.
    """
    count = math.prod(left.shape[:-1])
    left, right = left.reshape(count, left.shape[-1]), right.reshape(count, right.shape[-1])
    sums = torch.zeros(len(rows), dtype=torch.promote_types(left.dtype, torch.float32), device=left.device)
    step = max(1, _GATHERED_NUMBERS // max(1, len(rows)))
    for start in range(0, count, step):
        products = left[start : start + step].index_select(1, rows).to(sums.dtype)
        products *= right[start : start + step].index_select(1, columns).conj()
        sums += products.sum(0)
    return sums.to(left.dtype)


@sampled_outer.register_fake
def _(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor, handle: int) -> Tensor:
    return left.new_empty(rows.shape)


def _save_outer(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    *tensors, ctx.handle = inputs
    ctx.save_for_backward(*tensors)
    _keep_alive(ctx)


def _outer_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    check_input(gradient)
    left, right, rows, columns = ctx.saved_tensors
    for_left = for_right = None
    if ctx.needs_input_grad[0]:
        for_left = linear(
            right, gradient, rows, columns, ctx.handle, True, False, left.shape[-1], order_of(right), True
        )
    if ctx.needs_input_grad[1]:
        for_right = linear(left, gradient, rows, columns, ctx.handle, True, True, right.shape[-1], order_of(left), True)
    return for_left, for_right, None, None, None


sampled_outer.register_autograd(_outer_backward, setup_context=_save_outer)


def _keep_alive(ctx: Any) -> None:
    """The layer may be dropped before the backward pass. While `torch.compile` traces, the handle may be a symbol."""
    if isinstance(ctx.handle, int):
        ctx.kernels = owner_of(ctx.handle)
