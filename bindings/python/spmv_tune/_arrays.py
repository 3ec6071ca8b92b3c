"""The few things that a product needs of NumPy, CuPy and PyTorch alike. The last two are never imported here."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy

from ._settings import Order

# An array of NumPy, CuPy or PyTorch.
Array = Any
DType = numpy.dtype[Any]

_torch: Any = None


def remember_torch() -> None:
    """Keeps PyTorch at hand if it is imported: `torch.compile` can fail on `sys.modules`, which changes meanwhile."""
    global _torch
    _torch = sys.modules.get("torch")


def is_tensor(x: object) -> bool:
    torch = _torch or sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def is_cupy_array(x: object) -> bool:
    cupy = sys.modules.get("cupy")
    return cupy is not None and isinstance(x, cupy.ndarray)


def is_compiling() -> bool:
    """Whether `torch.compile` is tracing this code, and not running it."""
    torch = _torch or sys.modules.get("torch")
    return torch is not None and bool(torch.compiler.is_compiling())


def device_of(x: Array) -> str:
    if is_tensor(x):
        return str(x.device)
    return f"cuda:{x.device.id}" if is_cupy_array(x) else "cpu"


def on_device_of(x: Array) -> AbstractContextManager[object]:
    """CuPy computes and allocates on its current GPU, wherever the operands lie."""
    return x.device if is_cupy_array(x) else nullcontext()


def dtype_of(x: Array) -> DType:
    """A type that NumPy lacks, such as `bfloat16`, counts as the narrowest one that a kernel has."""
    if is_tensor(x) and x.is_complex():
        return numpy.dtype("complex128" if x.dtype.itemsize > 8 else "complex64")
    if is_tensor(x) and x.is_floating_point():
        return numpy.dtype("float64" if x.dtype.itemsize > 4 else "float32")
    return numpy.dtype(str(x.dtype).removeprefix("torch.") if is_tensor(x) else x.dtype)


def plain(x: Array, dtype: DType) -> Array:
    """The array as a kernel can read it. It is copied only if need be."""
    if is_tensor(x):
        x = x.to(getattr(sys.modules["torch"], dtype.name)).resolve_conj().resolve_neg().contiguous()
        return x.clone() if x.data_ptr() % dtype.itemsize else x
    if is_cupy_array(x):
        x = x.astype(dtype, order="C", copy=False)
        return x.copy() if x.data.ptr % dtype.itemsize else x
    return numpy.require(x, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


def order_of(x: Array) -> Order:
    """The order that the vectors along x's last axis are closer to. In a contiguous x each is a column of X."""
    if x.ndim != 2:
        return "column"
    across, along = x.stride() if is_tensor(x) else map(abs, x.strides)
    return "row" if across < along else "column"


def in_order(x: Array, dtype: DType, order: Order) -> Array:
    """Like `plain`, for an x whose two axes are the vectors and their numbers."""
    return plain(x.T, dtype).T if order == "row" else plain(x, dtype)


def conjugate(x: Array) -> Array:
    return x.conj().resolve_conj() if is_tensor(x) else x.conj()


def to_complex(real: Array, imaginary: Array) -> Array:
    if is_tensor(real):
        return sys.modules["torch"].complex(real, imaginary)
    # Multiplying by 1j would turn an infinite part into NaN.
    result = real.astype(numpy.result_type(real.dtype, "complex64"))
    result.imag = imaginary
    return result
