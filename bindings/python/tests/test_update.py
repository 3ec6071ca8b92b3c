"""New values for the same pattern."""

import numpy
import pytest
import scipy.sparse
from support import DTYPES, Backend, laplacian, numbers, untidy_matrix, with_values

from spmv_tune import Operator


@pytest.mark.parametrize("seed", range(6))
def test_an_update_reaches_every_direction(backend: Backend, seed: int) -> None:
    rng = numpy.random.default_rng(seed)
    dtype, form = DTYPES[seed % 4], ["csr", "csc", "coo"][seed % 3]
    a = untidy_matrix(rng, (40, 30), dtype, form)
    A = Operator(backend.matrix(a), values="changing", adjoint=seed % 2 == 0)
    x, y = numbers(rng, 30, dtype), numbers(rng, 40, dtype)
    for given_as in [
        lambda b: backend.array(b.data),
        lambda b: b.data.tolist(),
        backend.matrix,
        lambda b: b.tocoo().tocsr(),
        lambda b: backend.matrix(b.tocoo()),
    ]:
        b = with_values(a, numbers(rng, len(a.data), dtype))
        A.update(given_as(b.copy()))
        backend.check(A @ backend.array(x), b @ x)
        backend.check(A.T @ backend.array(y), b.T @ y)
        backend.check(A.H @ backend.array(y), b.toarray().conj().T @ y)
        backend.check(A @ backend.array(x.astype("complex128")), b @ x.astype("complex128"))
        backend.check(A.diagonal(), b.toarray().diagonal())


def test_a_sorted_matrix_of_many_megabytes_takes_another_of_its_pattern(backend: Backend) -> None:
    rng = numpy.random.default_rng(0)
    a = laplacian(400_000)
    b, x = with_values(a, numbers(rng, a.nnz)), numbers(rng, a.shape[1])
    A = Operator(backend.matrix(a), values="changing")
    backend.check(A @ backend.array(x), a @ x)
    A.update(backend.matrix(b))
    backend.check(A @ backend.array(x), b @ x)
    with pytest.raises(ValueError, match="another pattern"):
        A.update(scipy.sparse.triu(a, format="csr"))


def test_a_symmetric_matrix_may_stop_being_so() -> None:
    A = Operator(scipy.sparse.csr_array([[0.0, 1.0], [1.0, 0.0]]), values="changing")
    transpose = A.T
    A.update([2, 3])
    numpy.testing.assert_array_equal(transpose @ numpy.eye(2), [[0, 3], [2, 0]])


def test_blocks_come_in_their_own_order() -> None:
    a = scipy.sparse.bsr_array(numpy.kron([[1.0, 1.0], [0.0, 1.0]], numpy.ones((2, 2))), blocksize=(2, 2))
    A, b = Operator(a, values="changing"), with_values(a, numpy.arange(12.0).reshape(3, 2, 2))
    A.update(b.data)
    numpy.testing.assert_array_equal(A @ numpy.eye(4), b.toarray())


def test_a_bad_update_changes_nothing() -> None:
    a = scipy.sparse.csr_array([[1.0, 0.0], [2.0, 3.0]])
    A = Operator(a, values="changing")
    outside = a.copy()
    outside.indices[0] = 2
    for b, error, cause in [
        (a.T, ValueError, "another pattern"),
        (scipy.sparse.eye_array(2), ValueError, "another pattern"),
        (scipy.sparse.eye_array(3), ValueError, "shape"),
        (outside, ValueError, "invalid"),
        (numpy.ones(4), ValueError, r"shape \(3,\)"),
        (a.data * 1j, TypeError, "complex128"),
        (a * 1j, TypeError, "complex128"),
    ]:
        with pytest.raises(error, match=cause):
            A.update(b)
    with pytest.raises(ValueError, match="operator itself"):
        A.T.update(a.data)
    with pytest.raises(ValueError, match='values="changing"'):
        Operator(a).update(a)
    numpy.testing.assert_array_equal(A @ numpy.eye(2), a.toarray())


@pytest.mark.parametrize("adjoint", [False, True])
def test_a_plan_for_changing_values_allows_updates_by_itself(backend: Backend, adjoint: bool) -> None:
    a, x = scipy.sparse.csr_array(numpy.tri(50)), numpy.arange(50.0)
    plans = {values: Operator(backend.matrix(a), values=values).plan for values in ("fixed", "changing")}
    A = Operator(backend.matrix(a), plan=plans["changing"], adjoint=adjoint)
    b = with_values(a, numpy.arange(float(a.nnz)))
    A.update(b)
    backend.check(A.T @ backend.array(x), b.T @ x)
    with pytest.raises(ValueError, match="are fixed"):
        Operator(backend.matrix(a), plan=plans["fixed"]).update(b)
