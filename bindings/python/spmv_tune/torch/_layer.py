"""A linear layer with a sparse weight."""

from typing import Any

import torch
from torch import Tensor

from .._arrays import is_tensor, order_of
from .._matrices import entries_of, origin_of
from .._search import checked_budget
from .._settings import Order, StoredType, checked_settings, device_name
from ._layer_kernels import LayerKernels
from ._linear import linear
from ._product import check_input


class SparseLinear(torch.nn.Module):
    """As `nn.Linear` with no bias: `layer(X)` is `X @ A.T`, for an X of the shape (…, in_features).

    Args:
        a: A sparse matrix of SciPy, CuPy or PyTorch, of the shape (out_features, in_features). It is copied.
        trainable: Whether `values` requires a gradient.
        budget: The seconds of a search. By default there is none, and the cache's plan is used if there is one.
        device: By default it is where `a` lies.
        dtype: By default it is a's.
        vectors: The size of batch to be fast for.
        order: "column" for a contiguous X, whose rows are the vectors, or "row" for the transpose of a contiguous one.
        adjoint: Whether to make the adjoint with the other kernels, even if the first call needs no gradient of X.

    The other arguments are those of `spmv_tune.Operator`. The kernels are made at the first call.

    Attributes:
        values: The parameter, dense and in the order of a's own values.
        rows: The buffer with the row of each value.
        columns: The buffer with the column of each value.
    """

    rows: Tensor
    columns: Tensor

    def __init__(
        self,
        a: Any,
        trainable: bool = False,
        *,
        budget: float | None = None,
        device: object = None,
        dtype: torch.dtype | None = None,
        vectors: int = 1,
        order: Order = "column",
        adjoint: bool = False,
        deterministic: bool = False,
        stored: StoredType | None = None,
        threads: int | None = None,
        use_cache: bool = True,
    ) -> None:
        super().__init__()
        entries = entries_of(a.detach() if is_tensor(a) else a)
        name = device_name(device, origin_of(a)[1])
        settings = checked_settings(name, "fixed", vectors, order, adjoint, deterministic, stored, threads, use_cache)
        if max(entries.shape) > torch.iinfo(torch.int32).max:
            raise ValueError(f"the matrix is {entries.shape[0]} × {entries.shape[1]}; both must be below 2³¹")
        self.out_features, self.in_features = entries.shape
        self.values = torch.nn.Parameter(torch.tensor(entries.values, dtype=dtype, device=name), bool(trainable))
        for buffer, indices in zip(("rows", "columns"), entries.coordinates(), strict=True):
            self.register_buffer(buffer, torch.tensor(indices, dtype=torch.int32, device=name))
        self._kernels = LayerKernels(entries.shape, settings, None if budget is None else checked_budget(budget))

    def forward(self, x: Tensor) -> Tensor:
        if not isinstance(x, Tensor):
            raise TypeError(f"x must be a tensor, not {type(x).__name__}")
        check_input(x)
        values = self.values
        if x.ndim == 0 or x.shape[-1] != self.in_features:
            raise ValueError(f"x must have the shape (…, {self.in_features}), not {tuple(x.shape)}")
        if x.device != values.device:
            raise ValueError(f"x is on {x.device}, and the layer is on {values.device}")
        if torch.promote_types(x.dtype, values.dtype) != values.dtype:
            raise TypeError(f"x holds {x.dtype}, which a layer of {values.dtype} would round; convert one of them")
        x, handle, changing = x.to(values.dtype), self._kernels.handle, values.requires_grad
        weight, backward_follows = (values, self.rows, self.columns), x.requires_grad and torch.is_grad_enabled()
        y: Tensor = linear(x, *weight, handle, changing, False, self.out_features, order_of(x), backward_follows)
        return y

    def extra_repr(self) -> str:
        shape = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{shape}, entries={len(self.values)}, trainable={self.values.requires_grad}"
