"""Several vectors at once, in either order and with gaps."""

import pickle
import subprocess
import sys
import tracemalloc
from typing import Any

import numpy
import pytest
import scipy.sparse
from support import DTYPES, ROOT, Backend, need, numbers, untidy_matrix

import spmv_tune
from spmv_tune import Operator

ORDERS = ["row", "column"]


def has_order(x: Any, order: str) -> bool:
    x = x if order == "row" else x.T
    return bool(x.is_contiguous() if hasattr(x, "is_contiguous") else x.flags.c_contiguous)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("seed", range(4))
def test_a_product_has_the_order_of_its_block(backend: Backend, order: str, seed: int) -> None:
    rng, dtype, count = numpy.random.default_rng(seed), DTYPES[seed], [131, 8, 3, 2][seed]
    a = untidy_matrix(rng, (70, 45), dtype)
    A, x = Operator(a, device=backend.device), numbers(rng, (50, count + 3), dtype)
    for inner in [numpy.s_[:45, :], numpy.s_[2:47, 1:-2]]:
        y = A @ backend.block(x, order)[inner]
        backend.check(y, a @ x[inner])
        assert has_order(y, order)
    backend.check(backend.block(x, order)[:45].T @ A.T, x[:45].T @ a.T)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_apply_scales_a_block_and_leaves_its_gaps(backend: Backend, order: str, dtype: str) -> None:
    rng = numpy.random.default_rng(0)
    a, x, y = untidy_matrix(rng, dtype=dtype), numbers(rng, (9, 4), dtype), numbers(rng, (8, 6), dtype)
    A, own = Operator(a, device=backend.device, values="changing"), backend.block(y, order)
    A.update(2 * a.data)
    A.H.apply(backend.block(x, order)[1:8, :3], own[2:7, 1:4], 2, -3)
    y[2:7, 1:4] = 4 * (a.conj().T @ x[1:8, :3]) - 3 * y[2:7, 1:4]
    backend.check(own, y)


@pytest.mark.parametrize("order", ORDERS)
def test_a_block_may_shrink_to_one_vector(backend: Backend, order: str) -> None:
    rng = numpy.random.default_rng(0)
    a, x, y = untidy_matrix(rng), numbers(rng, (5, 4)), numbers(rng, (7, 3))
    A, own_x, own_y = Operator(a, device=backend.device), backend.block(x, order), backend.block(y, order)
    backend.check(A @ own_x[:, 1:2], a @ x[:, 1:2])
    backend.check(A.apply(own_x[:, 1:2], backend.array(numpy.ones((7, 1)))), a @ x[:, 1:2])
    A.apply(own_x[:, :1], own_y[:, 1:2])
    A.apply(backend.array(x[:, 3].copy()), own_y[:, 2:])
    y[:, 1:] = a @ x[:, [0, 3]]
    backend.check(own_y, y)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (4, 1), (0, 4), (4, 0)])
@pytest.mark.parametrize("order", ORDERS)
def test_a_block_of_one_row_or_none(backend: Backend, shape: tuple[int, int], order: str) -> None:
    rng = numpy.random.default_rng(0)
    a, x = untidy_matrix(rng, shape), numbers(rng, (shape[1], 3))
    A, own = Operator(a, device=backend.device), backend.block(x, order)
    backend.check(A @ own, a.toarray() @ x)
    backend.check(A.apply(own, backend.block(numpy.ones((shape[0], 3)), order)), a.toarray() @ x)


def test_blocks_that_need_a_copy() -> None:
    rng = numpy.random.default_rng(0)
    a, x = untidy_matrix(rng, dtype="complex128"), numbers(rng, (5, 4), "complex128")
    records = numpy.zeros(5, [("x", "complex128", 4), ("weight", "float64")])
    records["x"] = x
    windows = numpy.lib.stride_tricks.sliding_window_view(x.ravel()[:8], 4)
    for block in [x[::-1], x[:, ::-1], x[:, :1][:, ::-1], numpy.broadcast_to(x[0], (5, 4)), records["x"], windows]:
        numpy.testing.assert_array_equal(Operator(a) @ block, a.toarray() @ block, strict=True)


@pytest.mark.parametrize("order", ORDERS)
def test_a_block_with_gaps_is_not_copied(order: str) -> None:
    A, x = Operator(scipy.sparse.eye_array(2, 10_000)), Backend("numpy").block(numpy.ones((10_001, 9)), order)[1:, 1:]
    tracemalloc.start()
    results = [A @ x, x.T @ A.T]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4
    assert all((y == 1).all() for y in results)


def test_a_gpu_takes_blocks_of_the_host_and_of_one_array(gpu: Backend) -> None:
    rng = numpy.random.default_rng(0)
    a, x = untidy_matrix(rng, (6, 6)), numbers(rng, (6, 8))
    A, own = Operator(a, device="cuda"), gpu.array(x)
    numpy.testing.assert_array_equal(A @ x[:, 1:5], a @ x[:, 1:5], strict=True)
    gpu.check(A.apply(own[:, :4], own[:, 4:]), a @ x[:, :4])


def test_apply_refuses_blocks_that_do_not_match(backend: Backend) -> None:
    A = Operator(untidy_matrix(numpy.random.default_rng(0)), device=backend.device)
    x, y = backend.array(numpy.ones((5, 4))), backend.array(numpy.ones((7, 4)))
    for arguments, cause in [
        ((y, y), r"x must have the shape \(5,\) or \(5, k\), not \(7, 4\)"),
        ((x, y[:, :3]), r"y must have the shape \(7, 4\), not \(7, 3\)"),
        ((backend.block(numpy.ones((5, 4)), "column"), y), "both"),
        ((x[:, ::2], y[:, :2]), "x must be contiguous"),
        ((y[:5, :2], y[:, 1:3]), "overlap"),
    ]:
        with pytest.raises(ValueError, match=cause):
            A.apply(*arguments)
    backend.check(y, numpy.ones((7, 4)))


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ((-1,), ValueError, "vectors"),
        ((10**30,), ValueError, "vectors"),
        ((2.0,), TypeError, "vectors"),
        ((2, "C"), ValueError, "order"),
        ((4, "row", (4, 3)), ValueError, "leading dimension of Y"),
        ((4, "row", 4), ValueError, "pair"),
        ((4, "row", (-4, 4)), ValueError, "leading"),
    ],
)
def test_a_bad_request_to_prepare(arguments: tuple[Any, ...], error: type[Exception], cause: str) -> None:
    with pytest.raises(error, match=cause):
        Operator(scipy.sparse.eye_array(3)).prepare(*arguments)


@pytest.mark.filterwarnings("error:.*tuned for.*:spmv_tune.TuningWarning")
def test_a_plan_keeps_the_vectors_that_it_was_tuned_for(arrays: Backend) -> None:
    rng = numpy.random.default_rng(0)
    a, x = untidy_matrix(rng), numbers(rng, (5, 3))
    A = spmv_tune.tune(arrays.matrix(a), budget=0, vectors=3, order="column", use_cache=False)
    for B in [A, Operator(arrays.matrix(a), plan=A.plan), pickle.loads(pickle.dumps(A))]:
        assert [(it.plan.vectors, it.plan.order) for it in (B, B.T)] == [(3, "column")] * 2
        arrays.check(B @ arrays.block(x, "column"), a @ x)
        arrays.check(B @ arrays.array(x[:, 0]), a @ x[:, 0])
    assert Operator(a, vectors=5000).plan.vectors == 1024


@pytest.mark.parametrize(("name", "size"), [("randomized_svd.py", "300"), ("graph_network.py", "400")])
def test_an_example_runs(name: str, size: str) -> None:
    if name == "graph_network.py":
        need("torch")
    subprocess.run([sys.executable, ROOT / "examples" / "python" / name, size, "--budget", "0"], check=True)
