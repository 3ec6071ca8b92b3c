"""A randomized SVD on a CPU: once with the tuned products, once with SciPy's own.

python3 examples/python/randomized_svd.py [DOCUMENTS] [--budget SECONDS]

The matrix counts the words of made-up documents, each of which has one of a few topics. The method is the subspace
iteration of Halko, Martinsson and Tropp.
"""

import argparse
import time
from typing import Any

import numpy
import scipy.linalg
import scipy.sparse

import spmv_tune

TOPICS = 8
# A few more than the singular values that are wanted.
VECTORS = 16
ITERATIONS = 6
WORDS_A_TOPIC = 1000
WORDS_A_DOCUMENT = 100


def word_counts(documents: int, rng: numpy.random.Generator) -> scipy.sparse.csr_array:
    """Half of a document's words are of its topic, and the rest of any. A few words of each topic are common."""
    rows = numpy.repeat(numpy.arange(documents), WORDS_A_DOCUMENT)
    topics = numpy.where(rng.random(len(rows)) < 0.5, rows % TOPICS, rng.integers(TOPICS, size=len(rows)))
    words = topics * WORDS_A_TOPIC + (WORDS_A_TOPIC * rng.random(len(rows)) ** 3).astype(int)
    return scipy.sparse.csr_array((numpy.ones(len(rows)), (rows, words)), (documents, TOPICS * WORDS_A_TOPIC))


def svd(matrix: Any) -> tuple[Any, Any, Any]:
    """The largest singular values, with their left and right vectors as columns."""
    basis = numpy.random.default_rng(0).standard_normal((matrix.shape[1], VECTORS))
    for _ in range(ITERATIONS):
        basis = numpy.ascontiguousarray(numpy.linalg.qr(matrix.T @ (matrix @ basis)).Q)
    left, values, rotation = scipy.linalg.svd(matrix @ basis, full_matrices=False)
    return left[:, :TOPICS], values[:TOPICS], basis @ rotation[:TOPICS].T


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("documents", nargs="?", type=int, default=50_000)
parser.add_argument("--budget", type=float, default=5)
arguments = parser.parse_args()
a = word_counts(arguments.documents, numpy.random.default_rng(0))

start = time.perf_counter()
A = spmv_tune.tune(a, vectors=VECTORS, adjoint=True, budget=arguments.budget)
print(f"{A}, after {time.perf_counter() - start:.1f} s")

for name, matrix in {"spmv-tune": A, "SciPy": a}.items():
    times = []
    for _ in range(3):
        start = time.perf_counter()
        left, values, right = svd(matrix)
        times.append(time.perf_counter() - start)
    residual = numpy.linalg.norm(a.T @ left - right * values) / numpy.linalg.norm(values)
    print(f"{name:9}  {1e3 * min(times):7.1f} ms  largest singular value {values[0]:.2f}  residual {residual:.1e}")
    if not residual < 1e-2:
        raise SystemExit("it did not converge")
