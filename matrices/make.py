"""Writes the sample matrices beside this script: small enough to keep in the repository, large enough to tune."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator


def stencil(side: int) -> sp.coo_matrix:
    """The 7-point Laplacian on a cube: regular rows on seven diagonals."""
    line = sp.diags([-1, 2, -1], [-1, 0, 1], (side, side), dtype=np.int64)
    return sp.kronsum(sp.kronsum(line, line), line).tocoo()


def power_law(n: int, rng: Generator) -> sp.coo_matrix:
    """An undirected graph whose degrees follow a power law, with the hubs anywhere."""
    weights = rng.permutation(np.arange(1, n + 1) ** -0.8)
    ends = rng.choice(n, (2, 6 * n), p=weights / weights.sum())
    edges = sp.coo_matrix((np.ones(6 * n, bool), ends), (n, n))
    return (edges + edges.T).tocoo()


def long_rows(n: int, rng: Generator) -> sp.coo_matrix:
    """A circuit: short rows near the diagonal, and four rails with thousands of entries."""
    short = np.repeat(np.arange(n), rng.geometric(0.5, n))
    rails = np.repeat(rng.choice(n, 4, replace=False), [2 * n, n, n // 2, n // 4])
    rows = np.concatenate([short, rails])
    cols = np.concatenate([(short + rng.integers(-40, 40, len(short))) % n, rng.integers(0, n, len(rails))])
    return sp.csr_matrix((rng.integers(1, 100, len(rows)) / 10, (rows, cols)), (n, n)).tocoo()


def write(name: str, head: Iterable[str], a: sp.coo_matrix, entry: str) -> None:
    entries = (entry.format(*each) for each in sorted(zip(a.row + 1, a.col + 1, a.data, strict=True)))
    lines = [*head, f"{a.shape[0]} {a.shape[1]} {a.nnz}", *entries]
    (Path(__file__).parent / name).write_text("\n".join(lines) + "\n")


def main() -> None:
    rng = np.random.default_rng(1)
    banner = "%%MatrixMarket matrix coordinate"
    write(
        "stencil.mtx",
        [f"{banner} real symmetric", "% The 7-point Laplacian on a 23 x 23 x 23 grid"],
        sp.tril(stencil(23)),
        "{} {} {}",
    )
    write(
        "power-law.mtx",
        [f"{banner} pattern symmetric", "% A graph whose degrees follow a power law"],
        sp.tril(power_law(9999, rng)),
        "{} {}",
    )
    write("long-rows.coo", ["# Short rows, and four very long ones"], long_rows(9999, rng), "{} {} {:g}")


if __name__ == "__main__":
    main()
