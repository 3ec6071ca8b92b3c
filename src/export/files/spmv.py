"""y = alpha·A·x + beta·y on the GPU, for the matrix that spmv-tune exported to this folder."""

from __future__ import annotations

import json
import math
import sys
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cupy
import numpy
from cupyx.scipy.sparse.linalg import LinearOperator

__all__ = ["Operator"]

# A contiguous CuPy array or PyTorch tensor on the operator's GPU. Several vectors are the columns of a matrix.
Vector = Any

_FOLDER = Path(__file__).resolve().parent
_MATRIX = _FOLDER / "matrix.bin"
_DTYPES = {"f32": "float32", "f64": "float64", "c32": "complex64", "c64": "complex128"}
_MOST_STREAMS = 8
_PLAIN_SHARED_BYTES = 48 << 10

# The device and the resources of each dropped program that may still be running.
_retired: list[tuple[int, object]] = []


def _read(section: dict[str, int], dtype: str) -> Vector:
    """A stretch of matrix.bin, on the host. It is checked, since the kernels trust their arrays."""
    count = section["bytes"] // numpy.dtype(dtype).itemsize
    items = numpy.fromfile(_MATRIX, dtype, count, offset=section["at"])
    if len(items) < count:
        raise OSError(f"{_MATRIX} is cut short; copy or export it again")
    if zlib.crc32(items.data) != section["crc32"]:
        raise OSError(f"{_MATRIX} is damaged; copy or export it again")
    return items


@contextmanager
def _on_device(device: int) -> Iterator[None]:
    """Makes a GPU current, and afterwards the caller's again."""
    callers = cupy.cuda.runtime.getDevice()
    if callers != device:
        cupy.cuda.runtime.setDevice(device)
    try:
        yield
    finally:
        if callers != device:
            cupy.cuda.runtime.setDevice(callers)


def _is_capturing() -> bool:
    # CuPy comes first: while one of its blocking streams captures, even asking about PyTorch's default one is an error.
    if cupy.cuda.get_current_stream().is_capturing():
        return True
    torch = sys.modules.get("torch")
    return torch is not None and torch.cuda.is_initialized() and bool(torch.cuda.is_current_stream_capturing())


def _release(device: int, resources: object) -> None:
    """Lets go of a program's memory once the GPU is done with it. CuPy's pool would hand it out again at once."""
    _retired.append((device, resources))
    if _is_capturing():
        return  # waiting would break the capture, so the next release does it
    while _retired:
        device, resources = _retired.pop()
        with _on_device(device):
            cupy.cuda.runtime.deviceSynchronize()


def _is_tensor(vector: Vector) -> bool:
    return hasattr(vector, "data_ptr")


def _check_vector(name: str, vector: Vector, length: int) -> None:
    if tuple(vector.shape) not in ((length,), (length, 1)):
        raise ValueError(f"{name} must have the shape ({length},), not {tuple(vector.shape)}")
    if not (vector.is_contiguous() if _is_tensor(vector) else vector.flags.c_contiguous):
        raise ValueError(f"{name} must be contiguous")


def _refuse_gradient(name: str, tensor: Vector) -> None:
    import torch

    if tensor.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            f"{name} requires a gradient, which an export cannot give; "
            f"use the spmv_tune Python package, or pass {name}.detach()"
        )


def _mark_changed(tensor: Vector) -> None:
    """Tells autograd of a write in place, so that a backward pass that has saved the old values fails."""
    import torch

    if hasattr(torch.autograd.graph, "increment_version") and not tensor.is_inference():  # from PyTorch 2.1 on
        torch.autograd.graph.increment_version(tensor)


def _stream(stream: object, vector: Vector) -> cupy.cuda.Stream:
    """The given stream, or else the current one of the library that `vector` belongs to, as CuPy knows streams."""
    if stream is None and _is_tensor(vector):
        import torch

        stream = torch.cuda.current_stream(vector.device)
    if stream is None:
        return cupy.cuda.get_current_stream()
    if hasattr(stream, "ptr"):
        return stream
    handle = getattr(stream, "cuda_stream", stream)
    if handle == 0:
        return cupy.cuda.Stream.null
    if hasattr(cupy.cuda.Stream, "from_external"):  # from CuPy 14 on
        return cupy.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))
    return cupy.cuda.ExternalStream(handle)


def _by_columns(product: Callable[[Vector], Vector], x: Vector) -> Vector:
    library = sys.modules["torch"] if _is_tensor(x) else cupy
    return library.stack([product(column) for column in x.T], 1)


class _Replay:
    """A program with its memory and streams. A stage starts when the one before has ended."""

    def __init__(self, program: dict[str, Any], data: Vector = None) -> None:
        """`data` holds the program's arrays, if another has loaded them."""
        source = (_FOLDER / "kernels" / f"{program['name']}.cu").read_text("ascii", errors="ignore")
        self._module = cupy.RawModule(code=source, options=("--std=c++17",))
        self._arguments = program["arguments"]
        self._stages = [[self._prepare(launch) for launch in stage] for stage in program["stages"]]
        self.data = cupy.asarray(_read(program["data"], "uint8")) if data is None else data
        # The grids and the scratch are for a panel of vectors, and a launch takes only so many panels.
        self._panel, panels = program.get("panel", 1), program.get("panels", 1)
        self.most_vectors, self.alignment = self._panel * panels, program.get("alignment", 1)
        self._scratch = cupy.zeros(panels * program["scratch_bytes"], "uint8")
        self._fork = cupy.cuda.Event(disable_timing=True)
        streams = min(max(map(len, self._stages), default=1), _MOST_STREAMS)
        self._sides = [
            (cupy.cuda.Stream(non_blocking=True), cupy.cuda.Event(disable_timing=True)) for _ in range(streams - 1)
        ]
        resources = (self._module, self.data, self._scratch, self._fork, self._sides)
        weakref.finalize(self, _release, cupy.cuda.runtime.getDevice(), resources).atexit = False

    def _prepare(self, launch: dict[str, Any]) -> tuple[cupy.RawKernel, dict[str, Any]]:
        kernel = self._module.get_function(launch["kernel"])
        if launch["shared_bytes"] > _PLAIN_SHARED_BYTES:
            kernel.max_dynamic_shared_size_bytes = launch["shared_bytes"]
        return kernel, launch

    def launch(
        self,
        alpha: numpy.generic,
        x: int,
        beta: numpy.generic,
        y: int,
        stream: cupy.cuda.Stream,
        count: int = 1,
        leading: tuple[int, int] = (1, 1),
    ) -> None:
        values = dict(
            data=self.data, scratch=self._scratch, x=numpy.uint64(x), y=numpy.uint64(y), alpha=alpha, beta=beta
        )
        if "vectors" in self._arguments:
            values.update(
                vectors=numpy.int32(count), x_leading=numpy.uint32(leading[0]), y_leading=numpy.uint32(leading[1])
            )
        panels = -(-count // self._panel)
        arguments = tuple(values[name] for name in self._arguments)
        callers = cupy.cuda.get_current_stream()
        for stage in self._stages:
            sides = self._sides[: len(stage) - 1]
            if sides:
                self._fork.record(stream)
            for side, _ in sides:
                side.wait_event(self._fork)
            for (kernel, launch), on in zip(stage, cycle([stream, *(side for side, _ in sides)]), strict=False):
                # Not `with on:`, which on leaving forgets a stream that the caller has set by `use()`.
                on.use()
                try:
                    kernel((panels * launch["grid"],), (launch["block"],), arguments, shared_mem=launch["shared_bytes"])
                finally:
                    callers.use()
            for side, join in sides:
                join.record(side)
                stream.wait_event(join)


class Operator(LinearOperator):  # type: ignore[misc]
    """The matrix on the current GPU. It has one scratch buffer, so its products must not overlap.

    Dropping it waits for the GPU. A CUDA graph does not keep it alive, so keep it for as long as the graph.
    """

    def __init__(self) -> None:
        self.manifest = manifest = json.loads((_FOLDER / "export.json").read_text("utf-8"))
        stamp = manifest["stamp"].encode()
        with _MATRIX.open("rb") as file:
            if file.read(len(stamp)) != stamp:
                raise OSError(f"{_MATRIX} is damaged, or belongs to another export")
        if manifest["pattern"]:
            # Only `set_pattern` needs these, but damage should show now.
            for section in [*manifest["pattern"].values(), *(side["update"]["data"] for side in manifest["sides"])]:
                _read(section, "uint8")
        super().__init__(_DTYPES[manifest["scalar"]], (manifest["rows"], manifest["cols"]))
        self._device = cupy.cuda.Device()
        self._products = [_Replay(side["product"]) for side in manifest["sides"]]
        self._vector_products = [
            [_Replay(program, product.data) for program in side.get("vector_products", [])]
            for side, product in zip(manifest["sides"], self._products, strict=True)
        ]
        self._row_major = manifest.get("order", "row") == "row"
        self._updates: list[_Replay] = []
        self._device.synchronize()  # the first product may come on any stream

    def __repr__(self) -> str:
        rows, cols = self.shape
        return f"<{rows}x{cols} {self.dtype.name} operator of {self.manifest['matrix']!r}, from {_FOLDER}>"

    def apply(self, x: Vector, y: Vector, alpha: complex = 1, beta: complex = 0, stream: object = None) -> Vector:
        """Enqueues y = alpha·A·x + beta·y, and returns y. If beta is 0, y is not read.

        If the export was made with --vectors, x and y may have any number of columns, in that order in memory.

        It neither copies, allocates nor waits, so a CUDA graph can capture it. `stream` is CuPy's, PyTorch's or a
        raw handle; it defaults to the current stream of the library that y belongs to.
        """
        return self._apply(0, x, y, alpha, beta, stream)

    def apply_adjoint(
        self, x: Vector, y: Vector, alpha: complex = 1, beta: complex = 0, stream: object = None
    ) -> Vector:
        """Like `apply`, with the transpose of A, conjugated if it is complex."""
        if len(self._products) == 1:
            raise NotImplementedError("this export has no adjoint; export it with --adjoint")
        return self._apply(1, x, y, alpha, beta, stream)

    def set_pattern(self, offsets: Vector, columns: Vector) -> None:
        """Says in which order updates will come: that of these CSR arrays, on the host or on the device.

        The columns of a row may be in any order. It waits for the device.
        """
        self._must_take_values()
        pattern = self.manifest["pattern"]
        with _on_device(self._device.id):
            self._device.synchronize()
            offsets, columns = cupy.asarray(offsets), cupy.asarray(columns)
            own_offsets, own_columns = (cupy.asarray(_read(pattern[key], "int32")) for key in ("offsets", "columns"))
            same = columns.shape == own_columns.shape and cupy.array_equal(offsets, own_offsets)
            if same:
                rows = cupy.searchsorted(own_offsets, cupy.arange(len(columns), dtype="int32"), "right")
                order = cupy.argsort(rows.astype("int64") * self.shape[1] + columns.astype("int64"))
                same = cupy.array_equal(columns[order], own_columns)
            if not same:
                raise ValueError("the offsets and columns are not those of the exported matrix")
            # An origin is 1 + the index of an entry, or 0 for padding.
            theirs = cupy.concatenate([cupy.zeros(1, "uint32"), (order + 1).astype("uint32")])
            programs = [side["update"] for side in self.manifest["sides"]]
            updates = self._updates or [_Replay(program) for program in programs]
            for update, program in zip(updates, programs, strict=True):
                update.data[:] = theirs[cupy.asarray(_read(program["data"], "uint32"))].view("uint8")
            self._updates = updates
            self._device.synchronize()

    def update(self, values: Vector, stream: object = None) -> None:
        """Enqueues a copy of new values, in the order of `set_pattern`, into A and its adjoint. It can be captured."""
        self._must_take_values()
        if not self._updates:
            raise RuntimeError("set_pattern must come before the first update")
        address, unused = self._start("values", values), self.dtype.type(0)
        _check_vector("values", values, self.manifest["nnz"])
        with _on_device(self._device.id):
            for update, product in zip(self._updates, self._products, strict=True):
                update.launch(unused, address, unused, product.data.data.ptr, _stream(stream, values))

    def _must_take_values(self) -> None:
        if self.manifest["fixed_values"]:
            raise NotImplementedError(f"this export takes no new values: {self.manifest['fixed_values']}")

    def _apply(self, side: int, x: Vector, y: Vector, alpha: complex, beta: complex, stream: object) -> Vector:
        rows, cols = self.shape[side], self.shape[1 - side]
        scales = self.dtype.type(alpha), self.dtype.type(beta)
        at_x, at_y, size = self._start("x", x), self._start("y", y), self.dtype.itemsize
        if self._vector_products[side] and len(x.shape) == 2 and x.shape[1] != 1:
            count = x.shape[1]
            x_leading, x_span = self._placement("x", x, (cols, count))
            y_leading, y_span = self._placement("y", y, (rows, count))
            multiple = math.gcd(at_x // size, at_y // size, count, x_leading, y_leading)
            product = next(it for it in self._vector_products[side] if multiple % it.alignment == 0)
        else:
            _check_vector("x", x, cols)
            _check_vector("y", y, rows)
            count, x_leading, x_span, y_leading, y_span, product = 1, 1, cols, 1, rows, self._products[side]
        if max(at_x, at_y) < min(at_x + x_span * size, at_y + y_span * size):
            raise ValueError("x and y overlap")
        x_step, y_step = (size, size) if self._row_major else (x_leading * size, y_leading * size)
        with _on_device(self._device.id):
            on = _stream(stream, y)
            for first in range(0, count, product.most_vectors):
                some, leading = min(product.most_vectors, count - first), (x_leading, y_leading)
                product.launch(scales[0], at_x + first * x_step, scales[1], at_y + first * y_step, on, some, leading)
        if _is_tensor(y):
            _mark_changed(y)
        return y

    def _start(self, name: str, array: Vector) -> int:
        """Where an array starts, once its numbers are known to be ones that the kernels can take as they are."""
        if _is_tensor(array) and array.is_cuda:
            _refuse_gradient(name, array)
            address, device, plain = array.data_ptr(), array.device.index, not array.is_conj() and not array.is_neg()
        elif isinstance(array, cupy.ndarray):
            address, device, plain = array.data.ptr, array.device.id, True
        else:
            raise TypeError(f"{name} must be a CuPy array or a PyTorch tensor on the GPU")
        if str(array.dtype).removeprefix("torch.") != self.dtype.name:
            raise TypeError(f"{name} must hold {self.dtype.name}, not {array.dtype}")
        if not plain or device != self._device.id:
            raise ValueError(f"{name} must have no pending conjugation, and be on GPU {self._device.id}")
        if address % self.dtype.itemsize:
            raise ValueError(f"{name} must start at a multiple of {self.dtype.itemsize} bytes")
        return int(address)

    def _placement(self, name: str, array: Vector, shape: tuple[int, int]) -> tuple[int, int]:
        """The leading dimension of several vectors, and the numbers from their first to their last."""
        if tuple(array.shape) != shape:
            raise ValueError(f"{name} must have the shape {shape}, not {tuple(array.shape)}")
        size, direction = self.dtype.itemsize, 1 if self._row_major else -1
        strides = [size * stride for stride in array.stride()] if _is_tensor(array) else array.strides
        (lines, adjacent), (line_bytes, step_bytes) = shape[::direction], strides[::direction]
        if lines == 0 or adjacent == 0:
            return adjacent, 0
        leading, rest = divmod(line_bytes, size) if lines > 1 else (adjacent, 0)
        if rest or leading < adjacent or (adjacent > 1 and step_bytes != size):
            raise ValueError(f"{name} must be {self.manifest['order']}-major, as this export is")
        most = (2**32 - 1) // (size if self._row_major else 1)
        if leading > most:
            raise ValueError(f"the leading dimension of {name} must be at most {most}, not {leading}")
        return leading, (lines - 1) * leading + adjacent

    def _matvec(self, x: Vector) -> Vector:
        return self._multiply(self.apply, x, (self.shape[0],))

    def _rmatvec(self, x: Vector) -> Vector:
        return self._multiply(self.apply_adjoint, x, (self.shape[1],))

    def _matmat(self, x: Vector) -> Vector:
        if "vectors" in self.manifest:
            return self._multiply(self.apply, x, (self.shape[0], x.shape[1]))
        return _by_columns(self._matvec, x)

    def _rmatmat(self, x: Vector) -> Vector:
        if "vectors" in self.manifest:
            return self._multiply(self.apply_adjoint, x, (self.shape[1], x.shape[1]))
        return _by_columns(self._rmatvec, x)

    def _transpose(self) -> LinearOperator:
        """CuPy's own would turn a tensor into a CuPy array."""
        if self.dtype.kind != "c":
            return self.H

        def conjugated(product: Callable[[Vector], Vector]) -> Callable[[Vector], Vector]:
            return lambda x: product(x.conj()).conj()

        products = (self._rmatvec, self._matvec, self._rmatmat, self._matmat)
        matvec, rmatvec, matmat, rmatmat = map(conjugated, products)
        return LinearOperator(self.shape[::-1], matvec, rmatvec, matmat, self.dtype, rmatmat)

    def _multiply(self, apply: Callable[[Vector, Vector], Vector], x: Vector, shape: tuple[int, ...]) -> Vector:
        """The product as a new array of x's library. An x is copied only if its strides or precision do not suit."""
        by_column = len(shape) == 2 and not self._row_major
        if _is_tensor(x):
            import torch

            dtype = getattr(torch, self.dtype.name)
            if not torch.can_cast(x.dtype, dtype):
                raise TypeError(f"x must hold {self.dtype.name}, not {x.dtype}")
            x = x.to(dtype).resolve_conj().resolve_neg()
            if by_column:
                return apply(x.T.contiguous().T, x.new_empty(shape[::-1]).T)
            return apply(x.contiguous(), x.new_empty(shape))
        with _on_device(self._device.id):
            x = cupy.asarray(x)
            if not numpy.can_cast(x.dtype, self.dtype, "same_kind"):
                raise TypeError(f"x must hold {self.dtype.name}, not {x.dtype}")
            order = "F" if by_column else "C"
            return apply(cupy.asarray(x, self.dtype, order), cupy.empty(shape, self.dtype, order))
