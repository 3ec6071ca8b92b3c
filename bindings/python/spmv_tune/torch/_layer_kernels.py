"""Kernels that follow a layer's tensors through optimizer steps, `load_state_dict` and `.to()`."""

import threading
from dataclasses import asdict, replace
from typing import Any

import numpy
import torch
from torch import Tensor

from .._arrays import dtype_of, plain
from .._handles import register
from .._kernels import Kernels
from .._matrices import Entries
from .._search import searching
from .._settings import Order, Settings

_PICKLE_VERSION = 1


class LayerKernels:
    """They are made at the first product, when the tensors have reached their device and type."""

    def __init__(self, shape: tuple[int, int], settings: Settings, budget: float | None) -> None:
        self._shape, self._settings, self._budget = shape, settings, budget
        self._kernels: Kernels | None = None
        # The rows, the columns and, if they are fixed, the values that the kernels were made from.
        self._sources: list[_Snapshot] = []
        # No other thread's values may come between an update and its product.
        self._lock = threading.Lock()
        self.handle = register(self)

    def multiply(
        self,
        op: int,
        x: Tensor,
        order: Order,
        values: Tensor,
        rows: Tensor,
        columns: Tensor,
        changing: bool,
        backward_follows: bool,
    ) -> Tensor:
        with self._lock:
            if backward_follows and not self._settings.adjoint:
                self._settings = replace(self._settings, adjoint=True)
            kernels = self._follow(values, rows, columns, changing)
            # A fused optimizer, a write to `.data` and a CUDA graph change values but not the tensor's version.
            if kernels.settings.changing:
                kernels.update(values.detach())
            y: Tensor = kernels.multiply(op, x, order)
            return y

    def _follow(self, values: Tensor, rows: Tensor, columns: Tensor, changing: bool) -> Kernels:
        kernels = self._kernels
        # An inference tensor does not count its changes.
        changing = changing or values.is_inference()
        if kernels is not None and (kernels.settings.device, kernels.dtype) == (str(values.device), dtype_of(values)):
            same = [source.matches(now) for source, now in zip(self._sources, (rows, columns, values), strict=False)]
            if all(same) and (kernels.settings.changing or not changing):
                return kernels
            # Values that have changed once may well do so again.
            changing = changing or kernels.settings.changing or (same[0] and same[1])
        # The old ones go first, to make room.
        self._kernels = kernels = None
        self._kernels = self._make(values, rows, columns, changing)
        return self._kernels

    def _make(self, values: Tensor, rows: Tensor, columns: Tensor, changing: bool) -> Kernels:
        self._sources = [_Snapshot(tensor) for tensor in ((rows, columns) if changing else (rows, columns, values))]
        dtype = dtype_of(values)
        # Changing values may be NaN for now, which a new matrix may not be.
        numbers = numpy.ones(len(values), dtype) if changing else plain(self._sources[2].copy, dtype).numpy()
        a = Entries(self._shape, "coo", self._sources[0].copy.numpy(), self._sources[1].copy.numpy(), numbers)
        settings = replace(self._settings, device=str(values.device), changing=changing)
        if self._budget is None:
            return Kernels(a, settings)
        with searching(self._budget, progress=None) as search:
            return Kernels(a, settings, search)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a layer makes its own."""
        return _unpickle, (_PICKLE_VERSION, self._shape, asdict(self._settings), self._budget)


def _unpickle(version: int, shape: tuple[int, int], settings: dict[str, Any], budget: float | None) -> LayerKernels:
    """Stored pickles name this function, and the fields of `Settings`."""
    if version > _PICKLE_VERSION:
        raise ValueError("the layer was pickled by a newer release of spmv-tune; upgrade this one")
    return LayerKernels(shape, Settings(**settings), budget)


class _Snapshot:
    """A tensor's numbers at one time."""

    def __init__(self, tensor: Tensor) -> None:
        self.copy = tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        self._remember(tensor)

    def matches(self, tensor: Tensor) -> bool:
        """It compares the numbers, and so waits for the GPU, only if the tensor has been replaced or written."""
        if _stamp(tensor) == self._stamp:
            return True
        if not torch.equal(tensor.detach().cpu(), self.copy):
            return False
        self._remember(tensor)
        return True

    def _remember(self, tensor: Tensor) -> None:
        self._stamp = _stamp(tensor)
        # While this lives, no new tensor gets the same address.
        self._storage = tensor.untyped_storage()


def _stamp(tensor: Tensor) -> tuple[object, ...]:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), 0 if tensor.is_inference() else tensor._version
