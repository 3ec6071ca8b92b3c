"""The tuned matrix as a linear operator."""

from __future__ import annotations

import html
import importlib
import json
import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy
import scipy.sparse
from scipy.sparse.linalg import LinearOperator

from . import _foreign, _native
from ._arrays import Array, is_compiling, is_tensor, order_of, remember_torch
from ._kernels import ADJOINT, ADJOINT_OF, CONJUGATE, PLAIN, TRANSPOSE, TRANSPOSE_OF, Kernels
from ._matrices import entries_in_place, entries_of, is_sparse, origin_of
from ._native import Plan
from ._search import checked_budget, describe_time, searching
from ._settings import Order, StoredType, checked_order, checked_settings, checked_size, device_name

Y = TypeVar("Y")


def tune(
    a: Any,
    *,
    budget: float = 10,
    device: object = None,
    values: Literal["fixed", "changing"] = "fixed",
    vectors: int | None = None,
    order: Order | None = None,
    adjoint: bool = False,
    deterministic: bool = False,
    stored: StoredType | None = None,
    threads: int | None = None,
    use_cache: bool = True,
    progress: bool | None = None,
) -> Operator:
    """Searches for the fastest kernel for a sparse matrix, or finds it in the cache.

    Args:
        budget: The longest search in seconds, for the matrix and for its adjoint each.
        progress: Whether to show a bar. By default it shows in a terminal and in a notebook.

    The other arguments are those of `Operator`. Ctrl-C raises `KeyboardInterrupt`, and the cache keeps the trials.
    """
    budget, entries, (library, home) = checked_budget(budget), entries_in_place(a), origin_of(a)
    settings = checked_settings(
        device_name(device, home), values, vectors, order, adjoint, deterministic, stored, threads, use_cache
    )
    with searching(budget, progress) as search:
        return _from_kernels(Kernels(entries, settings, search), library, PLAIN)


class Operator(LinearOperator):  # type: ignore[misc]
    """A sparse matrix, packed for a kernel on a GPU or on the CPU. It is ready at once; `tune` makes a faster one.

    Args:
        a: A sparse matrix of SciPy, CuPy or PyTorch, in any format. It is copied, and never changed.
        plan: A `Plan` or its file. By default it is the cache's, or else a prediction.
        adjoint_plan: The same for the adjoint.
        device: "cpu", "cuda" or "cuda:N". By default it is where `a` lies.
        values: "changing" allows `update`, as does a plan that was made for changing values.
        vectors: The number of vectors to be fast for. Any other number works too. By default it is the plan's, or 1.
        order: "row" if the X of `A @ X` will have contiguous rows, or "column". The other works too.
            By default it is the plan's, or "row".
        adjoint: Whether to prepare the adjoint now. Otherwise its first use does, with no search.
        deterministic: Whether only kernels that give the same bits on every run may be used.
        stored: "f32", "f16" or "bf16": the values are rounded to this type, while vectors and sums keep a's own.
            By default they are rounded only if `plan` was tuned so.
        threads: For packing, compiling and products on the CPU. By default there is one for each core.
        use_cache: Whether to use the plans and kernels that the command keeps on disk.
    """

    shape: tuple[int, int]
    dtype: numpy.dtype[Any]

    def __init__(
        self,
        a: Any,
        *,
        plan: Plan | str | os.PathLike[str] | None = None,
        adjoint_plan: Plan | str | os.PathLike[str] | None = None,
        device: object = None,
        values: Literal["fixed", "changing"] = "fixed",
        vectors: int | None = None,
        order: Order | None = None,
        adjoint: bool = False,
        deterministic: bool = False,
        stored: StoredType | None = None,
        threads: int | None = None,
        use_cache: bool = True,
    ) -> None:
        entries, (library, home) = entries_in_place(a), origin_of(a)
        name = device_name(device, home)
        settings = checked_settings(name, values, vectors, order, adjoint, deterministic, stored, threads, use_cache)
        settings = replace(settings, plan=_loaded(plan), adjoint_plan=_loaded(adjoint_plan))
        self._attach(Kernels(entries, settings), library)

    def _attach(self, kernels: Kernels, library: str) -> None:
        super().__init__(kernels.dtype, kernels.native.shape)
        self._kernels, self._native, self._op = kernels, kernels.native, PLAIN
        self._library = library
        # `torch.compile` can read these, and not NumPy's type.
        self._dtype_name, self._is_complex = kernels.dtype.name, kernels.dtype.kind == "c"
        self._attributes = (*vars(self), "_attributes")
        remember_torch()

    @property
    def device(self) -> str:
        """Where its products run: "cpu" or "cuda:N"."""
        return self._kernels.settings.device

    @property
    def nnz(self) -> int:
        """The number of entries, with duplicates counted once."""
        return self._native.nnz

    @property
    def plan(self) -> Plan:
        """How the matrix is packed and multiplied. `plan.save(path)` keeps it for a later `Operator`."""
        plan = self._native.plan(self._engine_op)
        assert plan is not None
        return plan

    @property
    def report(self) -> dict[str, Any] | None:
        """What the search found, as `spmv-tune tune --json` writes it. It is `None` if there was no search."""
        text = self._kernels.reports.get(self._engine_op)
        return None if text is None else dict(json.loads(text))

    @property
    def _engine_op(self) -> int:
        return PLAIN if self._op == CONJUGATE else self._op

    def apply(self, x: object, y: Y, alpha: complex = 1, beta: complex = 0, stream: object = None) -> Y:
        """Computes y = alpha·A·x + beta·y in place, and returns y. If beta is 0, y is not read.

        Both must be of the operator's type and on its device: contiguous vectors, or blocks of the shape (n, k) that
        both have contiguous rows or both contiguous columns. `stream` is CuPy's, PyTorch's or a handle; by default it
        is the current one of y's library.

        It never copies. A CUDA graph can capture it for vectors that were prepared, and for those that were tuned for,
        unless they are a block with gaps or at an address that is no multiple of 16. With any others, a single vector
        too, the first call may compile, allocate and wait, and fails in a capture.
        """
        if self._op == CONJUGATE:
            raise ValueError("the conjugate of a matrix has no kernel of its own, so only `@` multiplies by it")
        if not self._native.apply(self._op, x, y, alpha, beta, stream):
            views = _foreign.view(x, "x", stream), _foreign.writable_view(y, stream)
            self._native.apply(self._op, *views, alpha, beta, stream)
        return y

    def prepare(self, vectors: int, order: Order = "row", leading: tuple[int, int] | None = None) -> None:
        """Compiles and allocates now what the first product with so many vectors otherwise would.

        A CUDA graph can then capture that product. `leading` is for an X and a Y with gaps: the strides of their rows
        or, in column order, of their columns, in numbers. `A.T` and `A.H` are prepared by calls of their own.
        """
        if leading is not None:
            if numpy.shape(leading) != (2,):
                raise ValueError(f"leading must be a pair, for X and for Y, not {leading!r}")
            leading = checked_size("leading", leading[0]), checked_size("leading", leading[1])
        self._native.prepare_vectors(self._engine_op, checked_size("vectors", vectors), checked_order(order), leading)

    def update(self, b: Any) -> None:
        """Gives the operator and its transposes new values. It must have been made with `values="changing"`.

        `b` is a sparse matrix of the same pattern, or an array in the order of the first matrix's own values,
        duplicates included. With an array on the operator's GPU it does not wait, and a CUDA graph can capture it.
        """
        pattern = self._kernels.pattern
        if pattern is None:
            raise ValueError('the values of this operator are fixed; make it with values="changing"')
        if self._op != PLAIN:
            raise ValueError("update the operator itself; its transpose and its adjoint follow it")
        self._kernels.update(pattern.values_of(entries_of(b)) if is_sparse(b) else _foreign.adopt(b)[0])

    def tocsr(self) -> scipy.sparse.csr_array:
        """A copy of the matrix with its current values, sorted and without duplicates."""
        a = self._kernels.to_csr()
        a = a.T.tocsr() if self._op in (TRANSPOSE, ADJOINT) else a
        return a.conj() if self._op in (ADJOINT, CONJUGATE) else a

    def diagonal(self, k: int = 0) -> Array:
        """The k-th diagonal, in the library that the matrix came from, and on the operator's device if that has it."""
        diagonal = self._kernels.to_csr().diagonal(-k if self._op in (TRANSPOSE, ADJOINT) else k)
        diagonal = diagonal.conj() if self._op in (ADJOINT, CONJUGATE) else diagonal
        if self._library == "torch":
            return importlib.import_module("torch").as_tensor(diagonal, device=self.device)
        if self._library == "cupy" and self.device != "cpu":
            cupy = importlib.import_module("cupy")
            with cupy.cuda.Device(int(self.device.removeprefix("cuda:"))):
                return cupy.asarray(diagonal)
        return diagonal

    def __matmul__(self, x: Any) -> Any:
        if is_tensor(x):
            return self._multiply_columns(x)
        if self._op != CONJUGATE and (y := self._native.multiply(self._op, x, False)) is not None:
            return y
        if isinstance(x, LinearOperator):
            return super().dot(x)
        x, give_back = _foreign.adopt(x)
        return give_back(self._multiply_columns(x))

    def __rmatmul__(self, x: Any) -> Any:
        if isinstance(x, LinearOperator):
            return super().__rmatmul__(x)
        return self._transpose()._multiply_any_rows(x)

    def dot(self, x: Any) -> Any:
        return super().dot(x) if not is_tensor(x) and numpy.isscalar(x) else self @ x

    # SciPy's own four would turn every array into NumPy's.

    def matvec(self, x: Any) -> Any:
        shape = getattr(x, "shape", None) or numpy.shape(x)
        return self @ x if len(shape) < 2 or shape == (self.shape[1], 1) else self._multiply_any_rows(x)

    def rmatvec(self, x: Any) -> Any:
        return self._adjoint().matvec(x)

    def matmat(self, x: Any) -> Any:
        return self @ x

    def rmatmat(self, x: Any) -> Any:
        return self._adjoint() @ x

    _matvec, _rmatvec, _matmat, _rmatmat = matvec, rmatvec, matmat, rmatmat

    def _multiply_columns(self, x: Array) -> Array:
        if x.ndim == 1:
            return self._multiply_rows(x)
        if x.ndim != 2 or x.shape[0] != self.shape[1]:
            length = self.shape[1]
            raise ValueError(f"x must have the shape ({length},) or ({length}, k), not {tuple(x.shape)}")
        return self._multiply_rows(x.swapaxes(0, 1)).swapaxes(0, 1)

    def _multiply_any_rows(self, x: Any) -> Any:
        if is_tensor(x):
            return self._multiply_rows(x)
        x, give_back = _foreign.adopt(x)
        return give_back(self._multiply_rows(x))

    def _multiply_rows(self, x: Array) -> Array:
        """The product with each vector along x's last axis."""
        shape = x.shape
        if len(shape) == 0 or shape[-1] != self.shape[1]:
            raise ValueError(f"x must hold vectors of {self.shape[1]} numbers, and its shape is {tuple(shape)}")
        if is_tensor(x):
            import spmv_tune.torch._product as product

            return product.multiply_rows(self, x)
        return self._kernels.multiply(self._op, x, order_of(x))

    def _transpose(self) -> Operator:
        return self._view(TRANSPOSE_OF[self._op])

    def _adjoint(self) -> Operator:
        return self._view(ADJOINT_OF[self._op] if self._is_complex else TRANSPOSE_OF[self._op])

    def _view(self, op: int) -> Operator:
        """Another operator on the same kernels. It is prepared now, so that its first product can be captured."""
        view = object.__new__(Operator)
        if is_compiling():
            # PyTorch 2.11 cannot trace `__dict__`. The registered operator prepares the kernels when it runs.
            for name in self._attributes:
                setattr(view, name, getattr(self, name))
        else:
            self._kernels.prepare(op)
            view.__dict__ = self.__dict__.copy()
        is_turned = (op in (TRANSPOSE, ADJOINT)) != (self._op in (TRANSPOSE, ADJOINT))
        view._op, view.shape = op, (self.shape[1], self.shape[0]) if is_turned else self.shape
        return view

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # `torch.compile` asks for this before it traces a product. Importing its tracer sooner would take seconds.
            if name == "__torch_function__" and "torch._dynamo" in sys.modules:
                importlib.import_module("spmv_tune.torch._dynamo").make_traceable(Operator)
            return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_kernels, (self._kernels, self._library, self._op)

    def __repr__(self) -> str:
        text = f"{self.shape[0]}×{self.shape[1]} {self.dtype} operator with {self.nnz:,} entries on {self.device}"
        report = self.report
        if report is None:
            return f"<{text}, with a {'predicted' if self.plan.predicted else 'stored'} plan>"
        return f"<{text}: {describe_time(report['best']['time_us'], report.get('speedup'))}>"

    def _repr_html_(self) -> str | None:
        """The report's page, in a frame so that its styles and the notebook's keep apart."""
        text = self._kernels.reports.get(self._engine_op)
        if text is None:
            return None
        page = html.escape(_native.report_page(text))
        style = "width: 100%; height: 40em; border: 0"
        return f'<iframe title="Tuning report" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def _from_kernels(kernels: Kernels, library: str, op: int) -> Operator:
    """Stored pickles name this function."""
    operator = object.__new__(Operator)
    operator._attach(kernels, library)
    return operator if op == PLAIN else operator._view(op)


def _loaded(plan: Plan | str | os.PathLike[str] | None) -> Plan | None:
    return plan if plan is None or isinstance(plan, Plan) else Plan.load(plan)
