"""Runs an export's Python module with no GPU: `python3 module.py FOLDER`.

A stand-in takes CuPy's place. It keeps the current stream and device by CuPy's rules, and logs launches and waits.
"""

import importlib.util
import json
import sys
import weakref
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import TestCase
from unittest.mock import MagicMock

import numpy

FOLDER = Path(sys.argv[1])
LOG: list[str] = []
LAUNCHES: list[SimpleNamespace] = []
NOW = SimpleNamespace(device=0, stream=None, entered=[])


class Stream:
    def __init__(self, name: str = "side", non_blocking: bool = False) -> None:
        self.ptr, self.capturing, self.wait_event = name, False, MagicMock()

    def use(self) -> None:
        NOW.stream = self

    def __enter__(self) -> None:
        NOW.entered.append(self)
        self.use()

    def __exit__(self, *_: object) -> None:
        """As in CuPy, it goes back to the stream of the enclosing `with`, and not to one that `use` has set."""
        NOW.entered.pop()
        NOW.entered[-1].use()

    def is_capturing(self) -> bool:
        return self.capturing


class Array:
    def __init__(self, items: numpy.ndarray) -> None:
        self.items, self.dtype, self.shape, self.flags = items, items.dtype, items.shape, items.flags
        self.strides = items.strides
        self.data, self.device = SimpleNamespace(ptr=items.ctypes.data), SimpleNamespace(id=0)
        weakref.finalize(self, LOG.append, "free")


def launch(grid: tuple[int], _: object, arguments: tuple[Any, ...], **__: object) -> None:
    LAUNCHES.append(SimpleNamespace(grid=grid[0], x=arguments[2], y=arguments[3], sizes=arguments[6:]))
    LOG.append(f"{NOW.stream.ptr} on {NOW.device}")


def stand_in() -> None:
    class LinearOperator:
        def __init__(self, dtype: str, shape: tuple[int, int]) -> None:
            self.dtype, self.shape = numpy.dtype(dtype), shape

    cupy = MagicMock(ndarray=Array, asarray=Array, zeros=lambda *given: Array(numpy.zeros(*given)))
    cupy.RawModule().get_function = lambda _: launch
    cupy.cuda.Stream, cupy.cuda.get_current_stream, cupy.cuda.Device().id = Stream, lambda: NOW.stream, 0
    cupy.cuda.runtime = SimpleNamespace(
        getDevice=lambda: NOW.device,
        setDevice=lambda device: setattr(NOW, "device", device),
        deviceSynchronize=lambda: LOG.append("wait"),
    )
    sys.modules |= {"cupy": cupy, "cupyx.scipy.sparse.linalg": MagicMock(LinearOperator=LinearOperator)}
    Stream("null").__enter__()


def operator() -> Any:  # noqa: ANN401
    spec = importlib.util.spec_from_file_location("exported", FOLDER / "spmv.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Operator()


def the_callers_stream_and_device_are_untouched() -> None:
    a, mine = operator(), Stream("mine")
    y, x = (Array(numpy.ones(size, a.dtype)) for size in a.shape)
    mine.use()
    NOW.device = 1
    for stream, name in [(None, "mine"), (Stream("given"), "given")]:
        LOG.clear()
        a.apply(x, y, stream=stream)
        assert set(LOG) == {f"{name} on 0", "side on 0"}, LOG
        assert NOW.stream is mine and NOW.device == 1
    NOW.device = 0


def memory_is_freed_after_a_wait_and_never_within_a_capture() -> None:
    first = operator()
    second = type(first)()
    LOG.clear()
    NOW.stream.capturing = True
    del first
    assert LOG == [], LOG
    NOW.stream.capturing = False
    del second
    assert LOG[0] == "wait" and LOG.count("free") == 8, LOG  # data and scratch, of A and its adjoint, twice


def a_tensor_that_requires_a_gradient_is_refused() -> None:
    a = operator()
    sys.modules["torch"] = MagicMock()
    with TestCase().assertRaisesRegex(RuntimeError, "x requires a gradient.*spmv_tune"):
        a.apply(MagicMock(requires_grad=True), None)
    del sys.modules["torch"]


def several_vectors_are_launched_in_turns_and_in_the_exports_order_only() -> None:
    a = operator()
    program, order = a.manifest["sides"][0]["vector_products"][0], "C" if a.manifest["order"] == "row" else "F"
    most, grid = program["panel"] * program["panels"], program["stages"][0][0]["grid"]
    # With gaps in either order.
    y, x = (Array(numpy.ones((size + 1, most + 3), a.dtype, order)[:-1, : most + 1]) for size in a.shape)
    LAUNCHES.clear()
    a.apply(x, y)
    leading = tuple(max(array.strides) // a.dtype.itemsize for array in (x, y))
    first, last = LAUNCHES[0], LAUNCHES[len(LAUNCHES) // 2]
    assert (first.grid, first.x, first.sizes) == (grid * program["panels"], x.data.ptr, (most, *leading)), first
    assert (last.grid, last.y, last.sizes) == (grid, y.items[:, most:].ctypes.data, (1, *leading)), last

    other_order = Array(x.items.copy("F" if order == "C" else "C"))
    refused = [
        (other_order, y, "-major"),
        (x, Array(y.items[:, 1:]), "shape"),
        (x, Array(x.items[: a.shape[0]]), "overlap"),
    ]
    for given_x, given_y, why in refused:
        with TestCase().assertRaisesRegex(ValueError, why):
            a.apply(given_x, given_y)


def damage_anywhere_is_refused() -> None:
    file = FOLDER / "matrix.bin"
    whole = file.read_bytes()
    for at in range(0, len(whole), len(whole) // 40):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with TestCase().assertRaisesRegex(OSError, "damaged"):
            operator()
    file.write_bytes(whole)


if __name__ == "__main__":
    stand_in()
    the_callers_stream_and_device_are_untouched()
    if "vectors" in json.loads((FOLDER / "export.json").read_text("utf-8")):
        several_vectors_are_launched_in_turns_and_in_the_exports_order_only()
    else:
        memory_is_freed_after_a_wait_and_never_within_a_capture()
    a_tensor_that_requires_a_gradient_is_refused()
    damage_anywhere_is_refused()
