"""Sparse matrices of SciPy, CuPy and PyTorch, as the arrays that the engine takes."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy
import scipy.sparse
from numpy.typing import NDArray

from ._arrays import Array, device_of, dtype_of, is_cupy_array, is_tensor, on_device_of, plain


@dataclass(frozen=True)
class Entries:
    """A matrix in its owner's order, duplicates included. The arrays may be the owner's, so they are only read."""

    shape: tuple[int, int]
    # "csr" or "csc", with offsets and indices, or "coo", with rows and columns.
    format: str
    first: NDArray[Any]
    second: NDArray[Any]
    values: NDArray[Any]

    def coordinates(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The row and the column of each value."""
        if self.format == "coo":
            return self.first, self.second
        expanded = numpy.repeat(numpy.arange(len(self.first) - 1), numpy.diff(self.first))
        return (expanded, self.second) if self.format == "csr" else (self.second, expanded)


@dataclass(frozen=True)
class GpuArray:
    address: int
    size: int
    dtype: numpy.dtype[Any]
    # It keeps the memory alive.
    owner: Array


@dataclass(frozen=True)
class GpuEntries:
    """Like `Entries`, on a GPU. The engine copies them on several threads, after the work so far on `stream`."""

    shape: tuple[int, int]
    format: str
    first: GpuArray
    second: GpuArray
    values: GpuArray
    stream: int

    def on_host(self) -> Entries:
        arrays = (_on_host(array.owner) for array in (self.first, self.second, self.values))
        return Entries(self.shape, self.format, *arrays)


def is_sparse(a: Any) -> bool:
    return scipy.sparse.issparse(a) or _is_cupy_matrix(a) or (is_tensor(a) and a.layout != sys.modules["torch"].strided)


def origin_of(a: Any) -> tuple[str, str]:
    """A sparse matrix's library of dense arrays, and its device."""
    if is_tensor(a):
        return "torch", device_of(a)
    return ("cupy", device_of(a.data)) if _is_cupy_matrix(a) else ("numpy", "cpu")


def entries_of(a: Any) -> Entries:
    entries = entries_in_place(a)
    return entries.on_host() if isinstance(entries, GpuEntries) else entries


def entries_in_place(a: Any) -> Entries | GpuEntries:
    if not is_sparse(a):
        kind = "a dense tensor" if is_tensor(a) else type(a).__name__
        raise TypeError(f"the matrix must be a sparse one of SciPy, CuPy or PyTorch, not {kind}")
    if a.ndim != 2:
        raise ValueError(f"the matrix must have two dimensions, and its shape is {tuple(a.shape)}")
    if _is_cupy_matrix(a) and a.format not in ("csr", "csc", "coo"):
        with a.data.device:
            a = a.get()
    shape = (int(a.shape[0]), int(a.shape[1]))
    with on_device_of(a.data if _is_cupy_matrix(a) else None):
        form, first, second, values = _torch_arrays(a) if is_tensor(a) else _scipy_arrays(a)
        first, second, values = _indices(first), _indices(second), _values(values)
        if device_of(values) == "cpu":
            return Entries(shape, form, _on_host(first), _on_host(second), _on_host(values))
        return GpuEntries(shape, form, _on_gpu(first), _on_gpu(second), _on_gpu(values), _current_stream(values))


def csr_array(shape: tuple[int, int], values: Array, columns: Array, offsets: Array) -> scipy.sparse.csr_array:
    """From the engine's arrays, whose indices are unsigned."""
    index = numpy.int32 if len(values) <= numpy.iinfo(numpy.int32).max else numpy.int64
    return scipy.sparse.csr_array(
        (values, columns.view(numpy.int32).astype(index, copy=False), offsets.astype(index)), shape
    )


def _is_cupy_matrix(a: object) -> bool:
    sparse = sys.modules.get("cupyx.scipy.sparse")
    return sparse is not None and bool(sparse.issparse(a))


def _scipy_arrays(a: Any) -> tuple[str, Array, Array, Array]:
    """It serves CuPy's matrices too."""
    if a.format in ("csr", "csc"):
        # The arrays may have room to spare.
        count = int(a.indptr[-1])
        return a.format, a.indptr, a.indices[:count], a.data[:count]
    a = a.tocoo()
    return "coo", a.row, a.col, a.data


def _torch_arrays(a: Any) -> tuple[str, Array, Array, Array]:
    torch = sys.modules["torch"]
    if a.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            "the matrix requires a gradient, which an operator cannot give; "
            "use spmv_tune.torch.SparseLinear(a, trainable=True), or pass a.detach()"
        )
    if a.dense_dim() != 0:
        raise ValueError("both dimensions of the matrix must be sparse")
    if a.device.type not in ("cpu", "cuda"):
        raise ValueError(f"the matrix must be on the CPU or on CUDA, not on {a.device}")
    if a.layout == torch.sparse_csr:
        form, first, second, values = "csr", a.crow_indices(), a.col_indices(), a.values()
    elif a.layout == torch.sparse_csc:
        form, first, second, values = "csc", a.ccol_indices(), a.row_indices(), a.values()
    else:
        a = a if a.layout == torch.sparse_coo else a.to_sparse_coo()
        # The public accessors refuse duplicates.
        form, (first, second), values = "coo", a._indices(), a._values()
    return form, first, second, values


def _indices(indices: Array) -> Array:
    dtype = dtype_of(indices)
    if dtype.kind not in "iu":
        raise TypeError(f"the matrix's indices must be integers, not {dtype}")
    return plain(indices, numpy.dtype("int32" if numpy.can_cast(dtype, "int32") else "int64"))


def _values(values: Array) -> Array:
    dtype = dtype_of(values)
    if dtype.kind in "biu":
        return plain(values, numpy.dtype("float64"))
    if dtype.char not in "efdFD":
        raise TypeError(f"no kernel has the matrix's type {dtype}; convert it to float64 or complex128")
    return plain(values, numpy.result_type(dtype, "float32"))


def _on_host(array: Array) -> Array:
    if is_tensor(array):
        return array.numpy(force=True)
    with on_device_of(array):
        return array.get() if is_cupy_array(array) else array


def _on_gpu(array: Array) -> GpuArray:
    return GpuArray(array.data_ptr() if is_tensor(array) else array.data.ptr, len(array), dtype_of(array), array)


def _current_stream(array: Array) -> int:
    """That of the array's library on its GPU, which for CuPy must be the current one."""
    if is_tensor(array):
        return int(sys.modules["torch"].cuda.current_stream(array.device).cuda_stream)
    return int(sys.modules["cupy"].cuda.get_current_stream().ptr)
