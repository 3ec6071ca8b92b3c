"""Bad input gets the right exception, with its cause."""

import json
from pathlib import Path
from typing import Any

import numpy
import pytest
import scipy.sparse
from support import Backend, untidy_matrix

import spmv_tune
from spmv_tune import Operator


@pytest.fixture
def a() -> Any:
    return untidy_matrix(numpy.random.default_rng(0))


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"device": "gpu"}, ValueError, "cuda:N"),
        ({"device": "cuda:999"}, RuntimeError, "cuda:999|driver"),
        ({"values": "random"}, ValueError, "changing"),
        ({"vectors": 0}, ValueError, "vectors"),
        ({"vectors": 1.5}, TypeError, "vectors"),
        ({"order": "F"}, ValueError, "order"),
        ({"threads": -1}, ValueError, "threads"),
        ({"threads": 10**30}, ValueError, "threads"),
        ({"budget": -1}, ValueError, "budget"),
        ({"budget": float("nan")}, ValueError, "budget"),
        ({"budget": 1e300}, ValueError, "too big"),
        ({"budget": "2s"}, TypeError, "budget"),
    ],
)
def test_a_bad_option(a: Any, options: dict[str, Any], error: type[Exception], cause: str) -> None:
    with pytest.raises(error, match=cause):
        spmv_tune.tune(a, **options)


def test_a_bad_matrix(a: Any) -> None:
    with pytest.raises(TypeError, match="sparse"):
        Operator(a.toarray())
    with pytest.raises(TypeError, match="no kernel"):
        Operator(a.astype(numpy.longdouble))
    with pytest.raises(ValueError, match="two dimensions"):
        Operator(scipy.sparse.coo_array(numpy.ones(3)))
    with pytest.raises(ValueError, match="2³¹|2147483"):
        Operator(scipy.sparse.coo_array((1, 1 << 31)))
    for array, at, number in [("data", 0, numpy.nan), ("indices", 0, 5), ("indices", 0, -1), ("indptr", 1, 99)]:
        damaged = a.copy()
        getattr(damaged, array)[at] = number
        with pytest.raises(ValueError, match="finite|column|offset"):
            Operator(damaged)


def test_a_bad_plan(a: Any, tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError):
        Operator(a, plan=tmp_path / "none.json")
    (tmp_path / "bad.json").write_text("{")
    with pytest.raises(ValueError, match="bad.json"):
        Operator(a, plan=tmp_path / "bad.json")
    with pytest.raises(OSError, match="cannot write"):
        Operator(a).plan.save(tmp_path / "bad.json" / "plan.json")
    ones = scipy.sparse.eye_array(3)
    graph = "input > compress > thread-row > constant > fused(block=256,unroll=4)"
    plan = {**json.loads(Operator(ones).plan.to_json()), "graph": graph}
    with pytest.raises(ValueError, match="one set of values"):
        Operator(ones, plan=spmv_tune.Plan(json.dumps(plan)), values="changing")


def test_a_bad_vector(a: Any, backend: Backend) -> None:
    A = Operator(a, device=backend.device)
    for shape in [(), (4,), (7,), (1, 5), (5, 1, 1)]:
        with pytest.raises(ValueError, match="shape"):
            A @ backend.array(numpy.ones(shape))
    with pytest.raises(ValueError, match="vectors of 7"):
        backend.array(numpy.ones(5)) @ A
    for bad in [numpy.array(list("abcde")), numpy.ones(5, numpy.longdouble), [None] * 5]:
        with pytest.raises(TypeError, match="numbers"):
            A @ bad
    with pytest.raises(TypeError, match="sparse"):
        A @ backend.matrix(untidy_matrix(numpy.random.default_rng(0), (5, 5)))


def test_apply_is_strict(a: Any, backend: Backend) -> None:
    A, long = Operator(a, device=backend.device), backend.array(numpy.ones(14))
    x, y = long[:5], long[7:]
    cases: list[tuple[tuple[Any, ...], type[Exception], str]] = [
        ((backend.array(numpy.ones(5, "float32")), y), TypeError, "x must hold float64, not .*float32"),
        (([1.0] * 5, y), TypeError, "x must be an array"),
        ((x, long), ValueError, r"y must have the shape \(7,\), not \(14,\)"),
        ((backend.array(numpy.ones(10))[::2], y), ValueError, "x must be contiguous"),
        ((x, long[4:11]), ValueError, "overlap"),
        ((x, y, 1j), TypeError, "alpha must be real"),
        ((x, y, 1, long[:1]), TypeError, "beta must be a number"),
        ((x, y, 1, 0, "stream"), (ValueError if backend.device == "cpu" else TypeError), "stream"),
    ]
    for arguments, error, cause in cases:
        with pytest.raises(error, match=cause):
            A.apply(*arguments)
    backend.check(long, numpy.ones(14))


def test_apply_does_not_write_a_read_only_array(a: Any) -> None:
    with pytest.raises(ValueError, match="read-only"):
        Operator(a).apply(numpy.ones(5), numpy.frombuffer(bytes(56)))


def test_the_wrong_device(a: Any, gpu: Backend) -> None:
    x, A = numpy.ones(5), Operator(a, device="cuda")
    with pytest.raises(ValueError, match="x is on cuda:0, and the operator is on cpu"):
        Operator(a) @ gpu.array(x)
    with pytest.raises(ValueError, match="x is on cpu, and the operator is on cuda:0"):
        A.apply(x, gpu.array(numpy.ones(7)))
    numpy.testing.assert_array_equal(A @ x, a @ x, strict=True)
