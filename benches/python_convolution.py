"""A graph convolution relu(A·X·W) with the gradients of X and W, beside PyTorch's own with a stored transpose.

python3 benches/python_convolution.py [MATRIX...] [--device cuda] [--features 32] [--budget SECONDS]

A is a matrix's pattern, with each row divided by its length. With no file, it links each of some random points in a
cube to its nearest neighbours. All is in f32. PyTorch gets CSR tensors with 32-bit indices.
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import scipy.sparse
import scipy.spatial
import torch

import spmv_tune

NEIGHBOURS = 16

Product = Callable[[torch.Tensor], torch.Tensor]


class StoredTranspose(torch.autograd.Function):  # type: ignore[misc]
    """Left alone, autograd would transpose the matrix in every backward pass."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, a: torch.Tensor, transpose: torch.Tensor) -> torch.Tensor:
        ctx.transpose = transpose
        return a @ x

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return ctx.transpose @ gradient, None, None


def nearest_neighbours(count: int) -> scipy.sparse.csr_array:
    points = numpy.random.default_rng(0).random((count, 3))
    columns = scipy.spatial.KDTree(points).query(points, NEIGHBOURS, workers=-1)[1].ravel()
    offsets = NEIGHBOURS * numpy.arange(count + 1)
    return scipy.sparse.csr_array((numpy.ones(len(columns)), columns, offsets), (count, count)).sorted_indices()


def row_means(a: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    lengths = numpy.diff(a.indptr)
    values = 1 / numpy.repeat(lengths, lengths).astype("float32")
    return scipy.sparse.csr_array((values, a.indices, a.indptr), a.shape)


def to_tensor(a: scipy.sparse.csr_array, device: str) -> torch.Tensor:
    arrays = (torch.from_numpy(array) for array in (a.indptr.astype("int32"), a.indices.astype("int32"), a.data))
    return torch.sparse_csr_tensor(*arrays, a.shape, check_invariants=True).to(device)


def milliseconds(steps: list[Callable[[], object]], device: str) -> list[float]:
    """The median time of each. They take turns, so that a change in the machine's speed touches all alike."""
    wait = torch.get_device_module(torch.device(device)).synchronize
    samples: list[list[float]] = [[] for _ in steps]
    for _ in range(9):
        for step, own in zip(steps, samples, strict=True):
            # The other's threads spin for a while when it has ended.
            time.sleep(0.01)
            step()
            wait()
            start = time.perf_counter()
            for _ in range(5):
                step()
            wait()
            own.append(1e3 * (time.perf_counter() - start) / 5)
    return [statistics.median(own) for own in samples]


def compare(name: str, a: scipy.sparse.csr_array, device: str, features: int, budget: float) -> None:
    start = time.perf_counter()
    A = spmv_tune.tune(a, device=device, vectors=features, adjoint=True, budget=budget, use_cache=False)
    tuning = time.perf_counter() - start
    own, transpose = to_tensor(a, device), to_tensor(a.T.tocsr(), device)
    # With positive numbers, rounding cannot move one across relu's kink.
    x, weight = (torch.rand(rows, features, device=device, requires_grad=True) for rows in (a.shape[1], features))
    gradient = torch.rand(a.shape[0], features, device=device)

    def step(product: Product) -> tuple[torch.Tensor, ...]:
        y = torch.relu(product(x @ weight))
        return y, *torch.autograd.grad(y, (x, weight), gradient)

    steps: list[Callable[[], object]] = [
        lambda: step(A.__matmul__),
        lambda: step(lambda h: StoredTranspose.apply(h, own, transpose)),
    ]
    torch.testing.assert_close(steps[0](), steps[1](), rtol=1e-3, atol=1e-3)
    ours, theirs = milliseconds(steps, device)
    print(f"{name:20} {a.nnz:11,} {tuning:9.1f} {theirs:11.3f} {ours:13.3f} {theirs / ours:7.2f}×", flush=True)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("matrices", nargs="*", type=Path)
parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
parser.add_argument("--features", type=int, default=32)
parser.add_argument("--points", type=int, default=500_000)
parser.add_argument("--budget", type=float, default=5)
arguments = parser.parse_args()
warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
options = arguments.device, arguments.features, arguments.budget

print(f"{'graph':20} {'entries':>11} {'tuning, s':>9} {'PyTorch, ms':>11} {'spmv-tune, ms':>13} {'speedup':>8}")
if not arguments.matrices:
    compare("nearest neighbours", row_means(nearest_neighbours(arguments.points)), *options)
for path in arguments.matrices:
    compare(path.name.split(".")[0], row_means(spmv_tune.read(path)), *options)
