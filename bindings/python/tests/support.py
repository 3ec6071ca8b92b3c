"""Seeded matrices and vectors in each library. Their numbers are small integers, so results must be exact."""

import importlib
import os
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy
import pytest
import scipy.sparse

BACKENDS = ["numpy", "torch-cpu", "cupy", "torch-cuda"]
DTYPES = ["float32", "float64", "complex64", "complex128"]
ROOT = Path(__file__).parents[3]


def need(name: str) -> ModuleType:
    """A package that CI must have, and anybody else may lack."""
    return importlib.import_module(name) if os.environ.get("CI") == "true" else pytest.importorskip(name)


class Backend:
    """A library of arrays on a device."""

    def __init__(self, name: str) -> None:
        self.is_torch = name.startswith("torch")
        self.device = "cpu" if name in ("numpy", "torch-cpu") else "cuda:0"
        self.module: Any = need("torch") if self.is_torch else pytest.importorskip(name)
        if self.device != "cpu" and not self.module.cuda.is_available():
            pytest.skip("it needs a GPU")

    def array(self, x: Any) -> Any:
        return self.module.tensor(x, device=self.device) if self.is_torch else self.module.array(x)

    def block(self, x: Any, order: str) -> Any:
        """An array with contiguous rows or columns."""
        return self.array(x.copy("C")) if order == "row" else self.array(x.T.copy("C")).T

    def matrix(self, a: Any) -> Any:
        """A CSR, CSC or COO matrix with the same arrays."""
        if self.module is numpy:
            return a
        arrays = (a.row, a.col) if a.format == "coo" else (a.indptr, a.indices)
        first, second, values = map(self.array, (*arrays, a.data))
        if self.is_torch and a.format == "coo":
            indices = self.module.stack([first, second])
            return self.module.sparse_coo_tensor(indices, values, a.shape, check_invariants=False)
        if self.is_torch:
            make = getattr(self.module, f"sparse_{a.format}_tensor")
            return make(first, second, values, a.shape, check_invariants=False)
        make = getattr(importlib.import_module("cupyx.scipy.sparse"), f"{a.format}_matrix")
        return make((values, (first, second)) if a.format == "coo" else (values, second, first), shape=a.shape)

    def host(self, x: Any) -> Any:
        """A result as NumPy's array. It fails unless the result is of this library, on this device."""
        if self.is_torch:
            assert str(x.device) == self.device
            return x.numpy(force=True)
        assert type(x) is self.module.ndarray
        return x if self.module is numpy else x.get()

    def check(self, found: Any, expected: Any) -> None:
        numpy.testing.assert_array_equal(self.host(found), expected, strict=True)


def numbers(rng: numpy.random.Generator, shape: Any, dtype: str = "float64") -> Any:
    real, imaginary = rng.integers(-4, 5, shape), rng.integers(-4, 5, shape)
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def untidy_matrix(
    rng: numpy.random.Generator, shape: tuple[int, int] = (7, 5), dtype: str = "float64", form: str = "csr"
) -> Any:
    """A matrix in no order, with duplicates, stored zeros and, as a rule, empty rows."""
    count = int(2.5 * max(shape)) if min(shape) else 0
    rows, columns = (rng.integers(0, max(1, length), count).astype("int32") for length in shape)
    rows[-2:], columns[-2:] = rows[:1], columns[:1]
    values = numbers(rng, count, dtype)
    if form == "coo":
        return scipy.sparse.coo_array((values, (rows, columns)), shape)
    outer, inner, length = (rows, columns, shape[0]) if form == "csr" else (columns, rows, shape[1])
    order = numpy.argsort(outer, kind="stable")
    offsets = numpy.searchsorted(outer[order], numpy.arange(length + 1)).astype("int32")
    return getattr(scipy.sparse, f"{form}_array")((values[order], inner[order], offsets), shape)


def with_values(a: Any, values: Any) -> Any:
    b = a.copy()
    b.data = values
    return b


def laplacian(size: int) -> Any:
    """Symmetric and positive definite, with eigenvalues that lie well apart."""
    diagonals = [-numpy.ones(size - 1), 3.0 + numpy.arange(size), -numpy.ones(size - 1)]
    return scipy.sparse.diags_array(diagonals, offsets=[-1, 0, 1], format="csr")
