"""Checks on a GPU that exported kernels are right and as fast as when they were tuned, and runs every example.

    cargo build --release --features cust --bins --examples
    python3 benches/exports.py target/release

It needs nvcc, CMake, CuPy, SciPy and PyTorch. Rust examples that were not built are skipped. It goes on past a failure,
and then exits with 1.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import scipy.sparse as sp

ROOT = Path(__file__).resolve().parent.parent
TOLERANCE = 0.05
RNG = np.random.default_rng(0)

Matrix = Any
Operator = Any
# Checks by their titles.
Steps = dict[str, Callable[[], str]]

# Keeps a stream busy for some clock cycles.
SPIN = """extern "C" __global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}"""
C_PROGRAM = """#include <stdio.h>
#include "spmv.h"
int main(int count, char** files) {
  for (int i = 1; i < count; ++i) {
    spmv_operator* a;
    const spmv_status status = spmv_create(&a, files[i]);
    puts(status == SPMV_BAD_FILE ? "bad file" : spmv_status_text(status));
    spmv_destroy(a);
  }
  return 0;
}
"""


def grid(side: int) -> Matrix:
    """The 7-point Laplacian on a cube."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    return sp.kronsum(sp.kronsum(line, line), line, format="csr")


def scattered(rows: int, cols: int, entries: int, skew: float = 1) -> Matrix:
    """Random entries. With a skew above 1, the first rows and columns get far more of them."""
    at = [(size * RNG.random(entries) ** skew).astype(np.int64) for size in (rows, cols)]
    return sp.csr_matrix((np.ones(entries), at), shape=(rows, cols))


def filled(a: Matrix, values: Callable[[int], Any] = RNG.standard_normal) -> Matrix:
    a = sp.csr_matrix(a)
    return sp.csr_matrix((values(a.nnz), a.indices, a.indptr), shape=a.shape)


def complex_values(count: int) -> Matrix:
    return RNG.standard_normal(count) + 1j * RNG.standard_normal(count)


# Between them, every kind of storage and schedule.
TIMED: dict[str, tuple[Callable[[], Matrix], str]] = {
    "stencil": (
        lambda: grid(64),
        "input > compress > diagonals(fill=50,shared) > dictionary(staged) > fused(load=stream,keep=50)",
    ),
    "cells": (
        lambda: filled(sp.kron(grid(32), np.ones((3, 3)))),
        "input > dense(3) > compress > cols16 > even-steps > fused(grid=512,unroll=2)",
    ),
    "skewed": (
        lambda: filled(scattered(200_000, 200_000, 2_000_000, skew=3), np.ones),
        "input > row-div(lowest=32,highest=1024,rate=32) {0: compress > thread-nnz(4,strided) > constant,"
        " 1: compress > warp-rows(1) > constant, 2: compress > warp-cols(512) > constant} > streams(join=atomics)",
    ),
    "dense": (
        lambda: filled(scattered(2000, 2000, 3_000_000), lambda count: RNG.integers(1, 99, count).astype(float)),
        "input > compress > warp-rows(1) > bitmap(fill=30) > narrow > queue(grid=264)",
    ),
    "wide": (
        lambda: filled(scattered(4000, 64_000, 2_000_000), complex_values),
        "input > col-div(width=4000) {0: compress > block-nnz(16000) > stage-x(4000) > warp-rows(4) > cols16}"
        " > fused(block=512,tiles=morton)",
    ),
    "clusters": (
        lambda: grid(64),
        "input > cluster > col-div(count=2) {0: compress > block-nnz(8000) > stage-x(4000) > mirror(2000) > sort"
        " > warp-rows(32) > cols(13)} > fused(join=launch)",
    ),
    "bands": (
        lambda: filled(scattered(100_000, 100_000, 2_000_000)),
        "input > compress > block-nnz(8000) > col-order(1024) > thread-nnz(4,strided) > cols8 > fused(load=stream)",
    ),
}


def run(*command: object, **environment: object) -> str:
    """The output of a command that must succeed."""
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, env=variables, timeout=60)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))}\n{done.stdout[-1000:]}{done.stderr[-1500:]}")
    return done.stdout.strip()


def require(holds: object, what: str) -> None:
    if not holds:
        raise RuntimeError(what)


def refusal(kind: type[Exception], call: Callable[[], object]) -> str:
    """The message of a call that must fail."""
    try:
        call()
    except kind as error:
        return str(error)
    raise RuntimeError(f"no {kind.__name__} was raised")


def load(folder: Path, file: str) -> dict[str, Any]:
    """The names of one of an export's Python files, loaded by its path as the export's README says."""
    spec = importlib.util.spec_from_file_location(folder.name, folder / file)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


class Checks:
    def __init__(self, binaries: Path, work: Path) -> None:
        self.binaries, self.work, self.tool = binaries, work, binaries / "spmv-tune"

    def save(self, name: str, a: Matrix) -> Path:
        sp.save_npz(self.work / f"{name}.npz", a, compressed=False)
        return self.work / f"{name}.npz"

    def export(self, name: str, matrix: Path, *options: object) -> Path:
        run(self.tool, "export", matrix, "--out", self.work / name, *options)
        return self.work / name

    def tune(self, name: str, matrix: Path, *options: object) -> Path:
        plan = self.work / f"{name}.json"
        run(self.tool, "tune", matrix, "--device", "cuda", "--budget", "1s", "--no-cache", "--plan", plan, *options)
        return plan

    def prepare(self, name: str) -> str:
        self.export(name, self.work / f"{name}.npz", "--graph", TIMED[name][1])
        return "written"

    def build(self, name: str) -> str:
        """Compiles the export of one of the timed matrices, or of the examples' own, with nvcc."""
        if name in TIMED:
            source = [self.work / name]
        else:
            stencil = ROOT / "matrices/stencil.mtx"
            folder = self.export(name, stencil, "--plan", self.tune(name, stencil))
            source = [ROOT / "examples/cpp", Path(f"-DEXPORT={folder}")]
        run("cmake", "-S", *source, "-B", self.work / name / "build")
        run("cmake", "--build", self.work / name / "build", "-j")
        return "built"

    def same_speed(self, name: str) -> str:
        folder, options = self.work / name, ("--device", "cuda", "--graph", TIMED[name][1], "--json", "-")
        tuned = json.loads(run(self.tool, "bench", self.work / f"{name}.npz", *options))["best"]["time_us"]
        figures, close = [f"bench {tuned:.2f} us"], True
        for way, command in [
            ("nvcc", (folder / "build/spmv_check", folder)),
            ("Python", (sys.executable, folder / "check.py")),
        ]:
            try:
                us = float(re.findall(r"([\d.]+) us", run(*command))[0])
                figures.append(f"{way} {us:.2f} ({us / tuned - 1:+.1%})")
                close &= us <= (1 + TOLERANCE) * tuned
            except (OSError, RuntimeError) as error:
                figures.append(f"{way}: {error}")
                close = False
        require(close, ", ".join(figures))
        return ", ".join(figures)

    def lsmr(self) -> str:
        matrix = self.save("tall", filled(scattered(30_000, 5000, 300_000)))
        plans = ("--plan", self.tune("tall", matrix), "--adjoint-plan", self.tune("tall-t", matrix, "--transpose"))
        return run(sys.executable, ROOT / "examples/lsmr.py", PYTHONPATH=self.export("tall", matrix, *plans))

    def updates(self, name: str, a: Matrix) -> str:
        """New values from a CSR whose rows are shuffled reach A and its adjoint. Also what an update costs."""
        graph = "input > sort(window=4096) > compress > cols16 > fused(load=stream)"
        options = ("--graph", graph, "--adjoint-graph", graph, "--values", "random")
        folder = self.export(name, self.save(name, a), *options)
        operator, time_us = load(folder, "spmv.py")["Operator"](), load(folder, "check.py")["time_us"]
        rows = cupy.asarray(np.repeat(np.arange(a.shape[0]), np.diff(a.indptr)))
        columns = a.indices[cupy.argsort(rows + 0.5 * cupy.asarray(RNG.random(a.nnz))).get()]
        new = sp.csr_matrix((a.data[::-1].copy(), columns, a.indptr), shape=a.shape)
        values = cupy.asarray(new.data)
        operator.set_pattern(new.indptr, new.indices)
        operator.update(values)
        for product, want in ((operator.matvec, new), (operator.rmatvec, new.conj(copy=True).T)):
            x = RNG.standard_normal(want.shape[1]).astype(a.dtype)
            require(np.allclose(product(cupy.asarray(x)).get(), want @ x, rtol=0, atol=1e-11), "wrong y")
        try:
            operator.set_pattern(new.indptr, np.roll(new.indices, 1))
        except ValueError:
            x, y = cupy.ones(a.shape[1], a.dtype), cupy.empty(a.shape[0], a.dtype)
            update, product = time_us(lambda: operator.update(values)), time_us(lambda: operator.apply(x, y))
            return f"{a.nnz} entries: an update of A and its adjoint {update:.1f} us, a product {product:.1f} us"
        raise RuntimeError("another pattern was accepted")

    def deterministic(self) -> str:
        matrix = self.save("uneven", filled(scattered(100_000, 100_000, 1_000_000, skew=4)))
        folder = self.export("uneven", matrix, "--plan", self.tune("uneven", matrix, "--deterministic"))
        operator, x = load(folder, "spmv.py")["Operator"](), cupy.asarray(RNG.standard_normal(100_000))
        results = {operator.matvec(x).get().tobytes() for _ in range(100)}
        require(len(results) == 1, f"{len(results)} different results")
        return "100 runs identical"

    def vectors(self, order: str) -> str:
        """Both self-checks of an export for several vectors, and products with other counts of arrays and tensors."""
        import torch

        a, name = filled(scattered(30_000, 20_000, 400_000, skew=2)), f"{order}-major"
        matrix = self.save(name, a)
        plan = self.tune(name, matrix, "--vectors", 8, "--order", order)
        folder = self.export(name, matrix, "--plan", plan, "--adjoint")
        operator = load(folder, "spmv.py")["Operator"]()
        for count in (1, 3, 8, 20):
            for product, want in ((operator, a), (operator.H, a.T)):
                x = RNG.standard_normal((want.shape[1], count))
                for y in ((product @ cupy.asarray(x)).get(), (product @ torch.from_numpy(x).cuda()).cpu().numpy()):
                    require(np.allclose(y, want @ x, rtol=0, atol=1e-11), f"wrong Y of {count} vectors")
        run("cmake", "-S", folder, "-B", folder / "build")
        run("cmake", "--build", folder / "build", "-j")
        return run(folder / "build/spmv_check", folder) + "\n" + run(sys.executable, folder / "check.py")

    def skewed(self) -> tuple[Matrix, Operator]:
        """A matrix of ones, whose products are exact, and its operator, whose schedule has side streams."""
        return sp.load_npz(self.work / "skewed.npz"), load(self.work / "skewed", "spmv.py")["Operator"]()

    def torch(self) -> str:
        """Tensors, on PyTorch's default stream and then in its own CUDA graph."""
        import torch

        a, operator = self.skewed()
        x, y = (torch.ones(size, dtype=torch.float64, device="cuda") for size in a.shape[::-1])
        operator.apply(x, y)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            operator.apply(x, y, alpha=2, beta=1)
        graph.replay()
        require(np.array_equal(y.cpu().numpy(), 3 * (a @ np.ones(a.shape[1]))), "wrong y")
        return "right"

    def callers_stream(self) -> str:
        """A stream that was set by `use()` stays current, so all of 100 products land in its capture."""
        a, operator = self.skewed()
        x, y = cupy.ones(a.shape[1]), cupy.zeros(a.shape[0])
        mine, other, device = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(), cupy.cuda.runtime.getDevice()
        cupy.cuda.Device().synchronize()
        mine.use()
        try:
            for stream in (None, other, other.ptr):
                operator.apply(x, y, alpha=0, stream=stream)
                cupy.cuda.Device().synchronize()
                require(cupy.cuda.get_current_stream() is mine, f"stream={stream} changed the current stream")
            mine.begin_capture()
            for _ in range(100):
                operator.apply(x, y, beta=1)
            graph = mine.end_capture()
            require(not y.any(), "a product escaped the capture")
            graph.launch(mine)
            require(np.array_equal(y.get(), 100 * (a @ np.ones(a.shape[1]))), "the graph lacks products")
        finally:
            cupy.cuda.Stream.null.use()
        require(cupy.cuda.runtime.getDevice() == device, "the current device changed")
        return "untouched, and 100 products were captured"

    def gradients(self) -> str:
        import torch

        a, operator = self.skewed()
        plain, other = (torch.ones(a.shape[0], dtype=torch.float64, device="cuda") for _ in range(2))
        tracked = plain.clone().requires_grad_()
        calls = [partial(operator.apply, tracked, plain), partial(operator.apply, plain, tracked)]
        for call in [*calls, partial(operator.dot, tracked), partial(operator.dot, tracked.float())]:
            require("spmv_tune" in refusal(RuntimeError, call), "the refusal does not name the package")
        with torch.no_grad():
            operator.apply(tracked, other)
        loss = (tracked * other).sum()
        operator.apply(plain, other)
        require("inplace" in refusal(RuntimeError, loss.backward), "autograd missed that y was overwritten")
        return "refused"

    def tensors(self, name: str, values: Callable[[int], Any]) -> str:
        """`@` on tensors gives tensors: for A, its adjoint and its transpose, and for one vector or several."""
        import torch

        a = filled(scattered(900, 700, 9000), values)
        folder = self.export(name, self.save(name, a), "--graph", "input > compress", "--adjoint")
        operator = load(folder, "spmv.py")["Operator"]()
        for ours, theirs in [(operator, a), (operator.H, a.conj().T), (operator.T, a.T)]:
            block = values(3 * theirs.shape[1]).reshape(-1, 3)
            for pick in (np.s_[:, 0], np.s_[:, :1], np.s_[:, :]):
                want = theirs @ block[pick]
                with torch.cuda.stream(torch.cuda.Stream()):
                    y = ours @ torch.as_tensor(block, device="cuda")[pick]
                    require(isinstance(y, torch.Tensor), f"a tensor gave {type(y)}")
                    require(y.shape == want.shape and np.allclose(y.resolve_conj().cpu().numpy(), want), "wrong tensor")
                require(np.allclose((ours @ cupy.asarray(block)[pick]).get(), want), "wrong array")
        return "right"

    def two_modules(self) -> str:
        """Two exports that are both called spmv."""
        for name in ("skewed", "stencil"):
            a, operator = sp.load_npz(self.work / f"{name}.npz"), load(self.work / name, "spmv.py")["Operator"]()
            require(name in repr(operator), f"{operator} is not {name}")
            require(np.allclose((operator @ cupy.ones(a.shape[1])).get(), a @ np.ones(a.shape[1])), "wrong y")
        return "told apart"

    def dropped(self) -> str:
        """Dropping an operator waits for a product that is held up on another stream, but breaks no capture."""
        a, operator = self.skewed()
        spare, stream = type(operator)(), cupy.cuda.Stream(non_blocking=True)
        x, y, spare_is_alive = cupy.ones(a.shape[1]), cupy.zeros(a.shape[0]), weakref.ref(spare)
        operator.apply(x, y, alpha=0)  # a first launch may wait for the device
        cupy.cuda.Device().synchronize()
        with stream:
            stream.begin_capture()
            operator.apply(x, y)
            del spare
            stream.end_capture()
            cupy.RawKernel(SPIN, "spin")((1,), (1,), (np.int64(10**9),))
        operator.apply(x, y, stream=stream)
        require(spare_is_alive() is None and not stream.done, "the check did not set its scene")
        del operator
        require(stream.done, "the operator was freed under a running product")
        require(np.array_equal(y.get(), a @ np.ones(a.shape[1])), "wrong y")
        return "waited"

    def damaged(self) -> str:
        """Eight bytes changed inside matrix.bin, from Python and from a C program that is linked as the README says."""
        whole, folder = self.work / "stencil", self.work / "damaged"
        shutil.copytree(whole, folder, ignore=shutil.ignore_patterns("build"))
        contents = np.fromfile(folder / "matrix.bin", np.uint8)
        contents[len(contents) // 2 :][:8] ^= 0xFF
        contents.tofile(folder / "matrix.bin")
        require("damaged" in refusal(OSError, load(folder, "spmv.py")["Operator"]), "Python gave another reason")
        (folder / "main.c").write_text(C_PROGRAM)
        toolkit = Path(shutil.which("nvcc") or "nvcc").resolve().parent.parent
        line = next(line for line in (whole / "README.md").read_text("utf-8").splitlines() if "cc main.c" in line)
        flags = [word.replace("$CUDA_HOME", str(toolkit)) for word in line.split() if word.startswith("-")]
        sources = (folder / "main.c", whole / "build/libspmv.a")
        run("cc", *sources, f"-I{whole}", f"-L{toolkit}/lib", *flags, "-o", folder / "main")
        statuses = run(folder / "main", whole / "matrix.bin", folder / "matrix.bin").splitlines()
        require(statuses == ["no error", "bad file"], f"C gave {statuses}")
        return "refused in Python and in C"


def attempt(title: str, check: Callable[[], str]) -> bool:
    start = time.monotonic()
    try:
        passed, outcome = True, check().replace("\n", "; ")
    except RuntimeError as error:
        passed, outcome = False, str(error)
    except Exception:
        passed, outcome = False, traceback.format_exc(limit=-3)
    print(f"{'ok' if passed else 'FAILED':6} {time.monotonic() - start:4.0f} s  {title}: {outcome}", flush=True)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "binaries", type=Path, help="the folder with spmv-tune, and perhaps examples/cg and examples/cg_cust"
    )
    parser.add_argument("--only", default="", help="a regular expression: run the checks whose titles match")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checks = Checks(arguments.binaries.resolve(), Path(folder))
        work, examples = checks.work, checks.binaries / "examples"
        for name, (make, _) in TIMED.items():
            checks.save(name, make())
        exports: Steps = {f"export {name}": partial(checks.prepare, name) for name in TIMED}
        builds: Steps = {f"build {name}": partial(checks.build, name) for name in [*TIMED, "cg"]}
        in_other_processes: Steps = {"lsmr in Python": checks.lsmr}
        for title, example in [("cg in Rust", examples / "cg"), ("cg in Rust with cust", examples / "cg_cust")]:
            if example.exists():
                in_other_processes[title] = partial(run, example)
            else:
                print(f"skipped        {title}: {example} was not built")
        # One at a time, since a capture tolerates no other thread's work.
        during_builds: Steps = {
            "deterministic": checks.deterministic,
            "PyTorch": checks.torch,
            "PyTorch, gradients": checks.gradients,
            "PyTorch, real tensors": partial(checks.tensors, "real", RNG.standard_normal),
            "PyTorch, complex tensors": partial(checks.tensors, "complex", complex_values),
            "two modules": checks.two_modules,
            "the caller's stream": checks.callers_stream,
            "a dropped operator": checks.dropped,
        }
        after_builds: Steps = {
            "a damaged matrix.bin": checks.damaged,
            "cg in C++": partial(run, work / "cg/build/cg", work / "cg/matrix.bin"),
            "cg in Python": partial(run, sys.executable, ROOT / "examples/cg.py", PYTHONPATH=work / "cg"),
            **{f"vectors, {order}-major": partial(checks.vectors, order) for order in ("row", "column")},
            "updates, complex": lambda: checks.updates("small", filled(scattered(900, 700, 9000), complex_values)),
            "updates, large": lambda: checks.updates("large", filled(grid(128))),
            **{f"speed {name}": partial(checks.same_speed, name) for name in TIMED},
        }

        def chosen(steps: Steps) -> Steps:
            return {title: step for title, step in steps.items() if re.search(arguments.only, title)}

        background = builds | chosen(in_other_processes)
        with ThreadPoolExecutor(len(background)) as pool:
            results = list(pool.map(attempt, exports, exports.values()))
            running = pool.map(attempt, background, background.values())
            results += [attempt(title, step) for title, step in chosen(during_builds).items()]
            results += running
        results += [attempt(title, step) for title, step in chosen(after_builds).items()]
    print(f"{sum(results)} of {len(results)} passed")
    raise SystemExit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
