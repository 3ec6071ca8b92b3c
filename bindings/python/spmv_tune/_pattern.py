"""The order in which an operator takes new values: that of the matrix that it was made from."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _native
from ._matrices import Entries, GpuEntries, csr_array


class Pattern:
    def __init__(self, a: Entries | GpuEntries, native: _native.Operator) -> None:
        self.count = a.values.size
        self._native = native
        # The engine has kept the indices of sorted CSR. It is asked for them only if they are needed.
        if a.format != "csr" or not native.takes_sorted_updates:
            a = a.on_host() if isinstance(a, GpuEntries) else a
            self._entries = Entries(a.shape, a.format, a.first.copy(), a.second.copy(), numpy.empty(0))

    @cached_property
    def _entries(self) -> Entries:
        a = csr_array(*self._native.to_csr())
        return Entries(a.shape, "csr", a.indptr, a.indices, numpy.empty(0))

    def has_order_of(self, b: Entries) -> bool:
        own = self._entries
        return (
            b.format == own.format and numpy.array_equal(b.first, own.first) and numpy.array_equal(b.second, own.second)
        )

    def values_of(self, b: Entries) -> NDArray[Any]:
        """The values of a matrix with the same entries in any format and order, as an update takes them."""
        if b.shape != self._entries.shape:
            raise ValueError(f"the new matrix has the shape {b.shape}, and the operator has {self._entries.shape}")
        if self.has_order_of(b):
            return b.values
        positions, entry_of_value = numpy.unique(_positions(b), return_inverse=True)
        if not numpy.array_equal(positions, self._distinct[0]):
            raise ValueError("the new matrix has another pattern than the operator; a stored zero counts as an entry")
        sums = numpy.zeros(len(positions), b.values.dtype)
        numpy.add.at(sums, entry_of_value, b.values)
        return self.with_sums(sums).values

    def with_sums(self, sums: NDArray[Any]) -> Entries:
        """The matrix whose sorted CSR form has these values. The first of an entry's duplicates gets all of it."""
        values = numpy.zeros(self.count, sums.dtype)
        values[self._distinct[1]] = sums
        return replace(self._entries, values=values)

    @cached_property
    def _distinct(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The sorted positions of the entries, and the index of each one's first value."""
        return numpy.unique(_positions(self._entries), return_index=True)


def _positions(a: Entries) -> NDArray[Any]:
    """Where each value would lie in a dense array of rows."""
    return numpy.asarray(numpy.ravel_multi_index(a.coordinates(), a.shape))
