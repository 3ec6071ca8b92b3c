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


def copy_at(offset: int, array: cupy.ndarray, order: str) -> cupy.ndarray:
    """A copy that starts so many numbers into its memory."""
    copy = cupy.empty(offset + array.size, array.dtype)[offset:].reshape(array.shape, order=order)
    copy[...] = array
    return copy


def check(
    name: str, apply: Callable[..., object], x: cupy.ndarray, y: cupy.ndarray, want: cupy.ndarray, bound: cupy.ndarray
) -> None:
    y.fill(numpy.nan)  # which beta = 0 must not read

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
            x, want, bound = (cupy.asarray(numpy.fromfile(sample, *part)) for part in parts)
            check(side["name"], apply, x, cupy.empty_like(want), want, bound)
            if "vectors" not in manifest:
                continue
            # Each vector is x times a factor, which changes no rounding.
            factors = cupy.asarray(numpy.fromfile(sample, "float32", manifest["vectors"]))
            x, want, bound = x[:, None] * factors, want[:, None] * factors, bound[:, None] * abs(factors)
            order = "C" if manifest["order"] == "row" else "F"
            for offset in range(len(side["vector_products"])):
                name = f"{side['name']}, {len(factors)} {'unaligned ' if offset else ''}vectors"
                check(name, apply, copy_at(offset, x, order), copy_at(offset, want, order), want, bound)


if __name__ == "__main__":
    main()
