"""Checks and times this export through its Python module."""

import importlib
import json
import math
import statistics
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import cupy
import numpy

FOLDER = Path(__file__).resolve().parent


def time_us(enqueue: Callable[[], object]) -> float:
    """The median microseconds of one call, in CUDA graphs of calls back to back."""

    def median(calls: int, batches: int) -> float:
        marks = [cupy.cuda.Event() for _ in range(batches + 1)]
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            for _ in range(calls):
                enqueue()
            graph = stream.end_capture()
            for mark in marks:
                graph.launch(stream)
                mark.record(stream)
            stream.synchronize()
        spans: list[float] = [cupy.cuda.get_elapsed_time(start, end) for start, end in pairwise(marks)]
        return 1e3 * statistics.median(spans) / calls

    return median(min(math.ceil(2000 / max(median(1, 1), 1)), 100), 15)


def check(name: str, apply: Callable[..., object], x: cupy.ndarray, want: cupy.ndarray, bound: cupy.ndarray) -> None:
    y = cupy.full_like(want, numpy.nan)  # which beta = 0 must not read

    def compare(slack: int) -> None:
        if not ((abs(y - want) <= slack * bound) | cupy.isinf(bound)).all():
            raise SystemExit(f"error: {name}: wrong result")

    apply(x, y)
    compare(1)
    apply(x, y, alpha=0.5, beta=0.5)
    compare(2)
    us = time_us(lambda: apply(x, y))
    compare(1)
    print(f"{name}: right, {us:.3f} us")


def main() -> None:
    manifest = json.loads((FOLDER / "export.json").read_text("utf-8"))
    a = importlib.import_module(manifest["name"]).Operator()
    with (FOLDER / "check.bin").open("rb") as sample:
        for side, apply in zip(manifest["sides"], (a.apply, a.apply_adjoint), strict=False):
            parts = ((a.dtype, side["cols"]), (a.dtype, side["rows"]), ("float64", side["rows"]))
            check(side["name"], apply, *(cupy.asarray(numpy.fromfile(sample, *part)) for part in parts))


if __name__ == "__main__":
    main()
