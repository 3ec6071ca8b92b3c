"""A matrix's kernels, which an operator shares with its transpose and its adjoint."""

from __future__ import annotations

import json
import math
import threading
from dataclasses import replace
from typing import Any

import numpy
import scipy.sparse

from . import _arrays, _native
from ._arrays import Array
from ._handles import register
from ._matrices import Entries, GpuEntries, csr_array, entries_of
from ._notes import warn
from ._pattern import Pattern
from ._process import use_own_packages
from ._search import Search
from ._settings import Order, Settings

# Which matrix a product takes. The engine has kernels for the first three.
PLAIN, TRANSPOSE, ADJOINT, CONJUGATE = range(4)
TRANSPOSE_OF = (TRANSPOSE, PLAIN, CONJUGATE, ADJOINT)
ADJOINT_OF = (ADJOINT, CONJUGATE, PLAIN, TRANSPOSE)

# The newest. A pickle needs it only for `stored`, and otherwise has the first.
_PICKLE_VERSION = 2


def _completed_by_plan(settings: Settings) -> Settings:
    """Takes from the plan what the caller left open. Kernels made from these later have no plan, and must be alike."""
    plan = settings.plan
    if plan is None:
        return settings
    fields = json.loads(plan.to_json())
    return replace(
        settings,
        # "random" is the plan file's word for changing values.
        changing=settings.changing or fields["values"] == "random",
        stored=settings.stored or fields.get("stored"),
        vectors=settings.vectors or plan.vectors,
        order=settings.order or plan.order,
    )


class Kernels:
    def __init__(self, a: Entries | GpuEntries, settings: Settings, search: Search | None = None) -> None:
        use_own_packages()
        asked_for_updates = settings.changing
        settings = _completed_by_plan(settings)
        self.native, notes = _native.build(a, settings, search)
        if asked_for_updates and not self.native.takes_updates:
            raise ValueError('the plan holds for one set of values only; tune one with values="changing"')
        settings = replace(settings, changing=self.native.takes_updates)
        self.dtype = a.values.dtype
        self.settings = replace(settings, device=self.native.device, adjoint=False, plan=None, adjoint_plan=None)
        self.pattern = Pattern(a, self.native) if settings.changing else None
        self.update_count = 0
        self.handle = register(self)
        # The JSON text for each kind of product that had a search.
        self.reports = {op: report for op in (PLAIN, TRANSPOSE, ADJOINT) if (report := self.native.report(op))}
        self._double: Kernels | None = None
        # It keeps the two precisions in step.
        self._lock = threading.Lock()
        warn(notes)

    def prepare(self, op: int) -> None:
        if op in (TRANSPOSE, ADJOINT) and (notes := self.native.prepare(op)):
            warn(notes)

    def multiply(self, op: int, x: Array, order: Order) -> Array:
        """The product with each vector along x's last axis, in the type that SciPy would give.

        The kernel takes the vectors in this order, from a copy if need be.
        """
        x_dtype = _arrays.dtype_of(x)
        if x_dtype.kind not in "biu" and x_dtype.char not in "efdFD":
            raise TypeError(f"x must hold numbers of at most double precision, not {x.dtype}")
        self._check_device("x", x)
        dtype = numpy.result_type(self.dtype, x_dtype)
        with _arrays.on_device_of(x):
            if op == CONJUGATE:
                return _arrays.conjugate(self.multiply(PLAIN, _arrays.conjugate(x), order))
            if dtype.kind != self.dtype.kind:
                return _arrays.to_complex(self.multiply(op, x.real, order), self.multiply(op, x.imag, order))
            kernels = self if dtype == self.dtype else self._in_double_precision()
            kernels.prepare(op)
            vectors = x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
            y = kernels.native.multiply(op, vectors, True) if _arrays.order_of(vectors) == order else None
            if y is None:
                y = kernels.native.multiply(op, _arrays.in_order(vectors, dtype, order), True)
        if y is None:
            raise ValueError(f"x, of the shape {tuple(x.shape)}, is no array in memory that fits the operator")
        return y if x.ndim == 2 else y.reshape(*x.shape[:-1], y.shape[1])

    def update(self, values: Array) -> None:
        """Takes an array in the pattern's order."""
        assert self.pattern is not None
        if not numpy.can_cast(_arrays.dtype_of(values), self.dtype, "same_kind"):
            raise TypeError(f"values of {values.dtype} do not fit an operator of {self.dtype}")
        # BSR's have three dimensions.
        if values.ndim not in (1, 3) or math.prod(values.shape) != self.pattern.count:
            raise ValueError(f"the values must have the shape ({self.pattern.count},), not {tuple(values.shape)}")
        self._check_device("the array of values", values)
        with self._lock, _arrays.on_device_of(values):
            values = _arrays.plain(values.reshape(self.pattern.count), self.dtype)
            if not self.native.update(values):
                raise ValueError("the values are no array in memory")
            self.update_count += 1
            if self._double is not None:
                self._double.update(values)

    def to_csr(self) -> scipy.sparse.csr_array:
        return csr_array(*self.native.to_csr())

    def _entries(self) -> Entries:
        """The matrix with its current values, from which equal kernels can be made."""
        a = self.to_csr()
        return entries_of(a) if self.pattern is None else self.pattern.with_sums(a.data)

    def _in_double_precision(self) -> Kernels:
        """Rounding a double x to a single kernel would give a result that only looks as exact as SciPy's."""
        with self._lock:
            if self._double is None:
                a = self._entries()
                values = a.values.astype(numpy.result_type(self.dtype, "float64"))
                self._double = Kernels(replace(a, values=values), self.settings)
            return self._double

    def _check_device(self, name: str, array: Array) -> None:
        """Kernels on a GPU copy arrays from the host."""
        device = _arrays.device_of(array)
        if device not in ("cpu", self.settings.device):
            raise ValueError(f"{name} is on {device}, and the operator is on {self.settings.device}")

    def __getstate__(self) -> dict[str, Any]:
        a, settings = self._entries(), self.settings
        state = {
            "version": 1,
            "matrix": (a.shape, a.format, a.first, a.second, a.values),
            "device": settings.device,
            "changing": settings.changing,
            "deterministic": settings.deterministic,
            "threads": settings.threads,
            "use_cache": settings.use_cache,
            "plan": self.native.plan(PLAIN),
            "adjoint_plan": self.native.plan(ADJOINT),
            "reports": self.reports,
        }
        if settings.stored is not None:
            state.update(version=_PICKLE_VERSION, stored=settings.stored)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if state.pop("version") > _PICKLE_VERSION:
            raise ValueError("the operator was pickled by a newer release of spmv-tune; upgrade this one")
        a, reports = Entries(*state.pop("matrix")), state.pop("reports")
        Kernels.__init__(self, a, Settings(**state))
        self.reports = reports
