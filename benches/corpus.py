"""Writes the matrices that the prediction is trained on, as OUT/SIZE/FAMILY-NUMBER.npz: patterns, with values of 1.

Every family comes in five small sizes (30 thousand to 5 million entries), which fit a large GPU's L2 cache, and one mid
size (about 9 million). Some also come large (about 25 million). They need only NumPy and SciPy.
"""

import argparse
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import combinations
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from scipy.spatial import Delaunay, cKDTree

import applications
import suite
from suite import Array, morton_points, pattern, zipf

# It takes about how many entries to make.
Family = Callable[[int, Generator], sp.csr_matrix]


def band(n: int, reach: int) -> sp.csr_matrix:
    return sp.diags([1] * (2 * reach + 1), range(-reach, reach + 1), (n, n), format="csr", dtype=np.int8)


def nearest(points: Array, count: int) -> sp.csr_matrix:
    n = len(points)
    near = cKDTree(points).query(points, count)[1]
    return pattern(np.repeat(np.arange(n), count), near.ravel(), (n, n), symmetric=True)


def incidence(members: Array) -> sp.csr_matrix:
    """A row for each row of `members`, with its numbers as columns."""
    count, each = members.shape
    return pattern(np.repeat(np.arange(count), each), members.ravel(), (count, int(members.max()) + 1))


def edges_of(cells: Array) -> Array:
    """The numbers of each cell's edges, which are counted in the order of their ends."""
    ends = np.sort(cells[:, list(combinations(range(cells.shape[1]), 2))].astype(np.int64))
    numbers: Array = np.unique(ends[..., 0] * (cells.max() + 1) + ends[..., 1], return_inverse=True)[1]
    return numbers.reshape(len(cells), -1)


def assembled(unknowns: Array) -> sp.csr_matrix:
    """Couples all unknowns of each cell."""
    cells = incidence(unknowns)
    return cells.T.tocsr() @ cells


def thinned(a: sp.csr_matrix, share: float, rng: Generator) -> sp.csr_matrix:
    return sp.csr_matrix((rng.random(a.nnz) < share, a.indices, a.indptr), a.shape)


def plane(entries: int, rng: Generator) -> sp.csr_matrix:
    """A star or a box of radius 1 or 2 on a square grid."""
    reach, is_box = int(rng.integers(1, 3)), rng.random() < 0.6
    line = band(round((entries / ((2 * reach + 1) ** 2 if is_box else 4 * reach + 1)) ** 0.5), reach)
    return sp.kron(line, line, "csr") if is_box else sp.kronsum(line, line, "csr")


def banded(entries: int, rng: Generator) -> sp.csr_matrix:
    """A band with holes."""
    reach, share = int(rng.choice([8, 20, 50])), rng.uniform(0.3, 1)
    return thinned(band(int(entries / share / (2 * reach + 1)), reach), share, rng)


def quadratic(entries: int, rng: Generator) -> sp.csr_matrix:
    """Quadratic tetrahedra in no order of space: vertices first, then edges."""
    cells = Delaunay(rng.random((entries // 260, 3))).simplices
    return assembled(np.hstack([cells, cells.max() + 1 + edges_of(cells)]))


def edge_elements(entries: int, rng: Generator) -> sp.csr_matrix:
    """An unknown on each edge of some tetrahedra, as in electromagnetics."""
    return assembled(edges_of(Delaunay(rng.random((entries // 130, 3))).simplices))


def saddle(entries: int, rng: Generator) -> sp.csr_matrix:
    """Two quadratic velocities and a linear pressure on triangles."""
    cells = Delaunay(morton_points(entries // 170, 2, rng)).simplices
    nodes = np.hstack([cells, cells.max() + 1 + edges_of(cells)])
    constraint = sp.kron(incidence(cells).T.tocsr() @ incidence(nodes), np.ones((1, 2), bool))
    return sp.bmat([[sp.kron(assembled(nodes), sp.identity(2, bool)), constraint.T], [constraint, None]])


def shell(entries: int, rng: Generator) -> sp.csr_matrix:
    """A surface with several unknowns at each node, some of which are fixed and left out."""
    each = int(rng.choice([2, 3, 4, 6]))
    nodes = suite.renumbered(nearest(rng.random((entries // (9 * each * each), 2)), 8))
    free = np.flatnonzero(rng.random(each * nodes.shape[0]) >= rng.choice([0, 0, 0.02]))
    return nodes[free // each][:, free // each]


def shuffled_graph(entries: int, rng: Generator) -> sp.csr_matrix:
    """The nearest neighbours of points that come in any order."""
    count = int(rng.choice([6, 15, 30]))
    return nearest(rng.random((int(entries / count / 1.15), 3)), count)


def multigrid(side: int, rng: Generator) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """The 7-point stencil, and the smoothed prolongator of uneven aggregates of about eight points."""
    line = band(side, 1)
    fine = sp.kronsum(sp.kronsum(line, line, "csr"), line, "csr").astype(bool)
    places = np.indices((side, side, side)).reshape(3, -1)
    coarse = (places + (rng.random(places.shape) < 0.1)) // 2
    aggregates = np.unique(np.ravel_multi_index(tuple(coarse), (side,) * 3), return_inverse=True)[1]
    return fine, fine @ incidence(aggregates[:, None])


def prolongator(entries: int, rng: Generator) -> sp.csr_matrix:
    return multigrid(round((entries / 4.4) ** (1 / 3)), rng)[1]


def coarse_level(entries: int, rng: Generator) -> sp.csr_matrix:
    fine, prolong = multigrid(round((entries / 5.5) ** (1 / 3)), rng)
    return prolong.T.tocsr() @ (fine @ prolong)


def flow(entries: int, rng: Generator) -> sp.csr_matrix:
    """Several commodities in one network: conservation for each, then the arcs' joint capacities."""
    commodities = int(rng.choice([12, 40, 100]))
    network = nearest(rng.random((max(20, entries // (24 * commodities)), 2)), 7).tocoo()
    conservation, arcs = incidence(np.column_stack([network.row, network.col])).T, sp.identity(network.nnz, bool)
    return sp.bmat([[sp.block_diag([conservation] * commodities), None], [sp.hstack([arcs] * commodities), arcs]])


def cover(entries: int, rng: Generator) -> sp.csr_matrix:
    """Set covering: tens to hundreds of very long rows, and near columns that are much alike."""
    m, each = int(rng.choice([40, 150, 600])), 7
    members = zipf(entries // each * each, m, m / 8, rng).reshape(-1, each)
    return incidence(members[np.lexsort(members.T[:2])]).T


def samples(entries: int, rng: Generator) -> sp.csr_matrix:
    """Very many samples of a few hundred features."""
    features, mean = int(rng.choice([100, 250, 1000])), rng.uniform(8, 40)
    rows = np.repeat(np.arange(int(entries / mean)), rng.gamma(3, mean / 2.6, int(entries / mean)).astype(int))
    return pattern(rows, zipf(len(rows), features, features / 5, rng), (int(entries / mean), features))


def arrow(entries: int, rng: Generator) -> sp.csr_matrix:
    """A quadratic program's constraints: bounds of one entry, short rows, and a few that span most variables."""
    long_share, count = rng.uniform(0.2, 0.8), int(rng.choice([2, 6, 20]))
    n = int(entries * (1 - long_share) / 3)
    spanning = sp.csr_matrix(rng.random((count, n), np.float32) < entries * long_share / (count * n))
    return sp.vstack([spanning, thinned(band(n, 1), 0.7, rng), sp.identity(n, bool)])


def netlist(entries: int, rng: Generator) -> sp.csr_matrix:
    """Nets by the cells that they join: mostly two or three, and a clock that reaches many."""
    n = entries // 4
    rows = np.repeat(np.arange(n), np.minimum(2 + rng.pareto(1.2, n) * 0.6, n // 4).astype(int))
    reach = np.where(np.bincount(rows)[rows] > 50, n, 2000)
    return pattern(rows, (rows + (rng.laplace(0, 1, len(rows)) * reach).astype(int)) % n, (n, n))


def social(entries: int, rng: Generator) -> sp.csr_matrix:
    """A network whose early members have the most links."""
    n = entries // int(rng.choice([6, 12, 30]))
    ends = (n * rng.random((2, entries // 2)) ** rng.uniform(2, 4)).astype(int)
    return pattern(ends[0], ends[1], (n, n), symmetric=True)


def blocks(entries: int, rng: Generator) -> sp.csr_matrix:
    """Dense blocks of unequal sizes along the diagonal."""
    typical = int(rng.choice([5, 20, 80]))
    sizes = rng.geometric(1 / typical, max(4, entries // (2 * typical * typical)))
    members = incidence(np.repeat(np.arange(len(sizes)), sizes)[:, None])
    return members @ members.T.tocsr()


def staircase(entries: int, rng: Generator) -> sp.csr_matrix:
    """A model of many periods, each with the same uneven rows, which reach into the period before."""
    size = int(rng.choice([60, 300, 1500]))
    rows = np.repeat(np.arange(size), np.minimum(rng.lognormal(1.3, 1, size), size / 2).astype(int) + 1)
    period = pattern(rows, rng.integers(0, size, len(rows)), (size, size))
    count = max(2, int(entries / period.nnz / 1.2))
    within, before = sp.identity(count, bool), sp.eye(count, k=-1, dtype=bool)
    return sp.kron(within, period, "csr") + sp.kron(before, thinned(period, 0.2, rng), "csr")


def scaled(name: str, millions: float) -> Family:
    """A family of suite.py or applications.py, which has so many entries at scale 1."""
    if name in suite.FAMILIES:
        return lambda entries, rng: suite.FAMILIES[name](entries / 1e6 / millions, rng)
    return lambda entries, _: applications.MATRICES[name](entries / 1e6 / millions)


MILLIONS = {
    **{"circuit": 24, "delaunay": 13, "fem3": 45, "lp_wide": 11, "pruned": 13, "rgg": 29, "rmat": 64, "road": 23},
    **{"stencil27": 56, "stencil7": 29, "uniform": 32, "web": 32, "markov": 26, "mixed": 43, "ratings": 27},
    **{"spin": 37, "text": 31, "volume": 13, "tomography": 37, "liouvillian": 18},
}
OWN: list[Family] = [
    *(plane, banded, quadratic, edge_elements, saddle, shell, shuffled_graph, prolongator, coarse_level, flow),
    *(cover, samples, arrow, netlist, social, blocks, staircase),
]
FAMILIES = {name: scaled(name, millions) for name, millions in MILLIONS.items()} | {f.__name__: f for f in OWN}
COMPLEX = ["liouvillian", "edge_elements"]
LARGE = [
    *("circuit", "coarse_level", "fem3", "flow", "plane", "quadratic", "rgg"),
    *("rmat", "road", "saddle", "stencil7", "tomography", "uniform", "web"),
]
# Each matrix has from 0.7 to 1.4 times these entries, so that the sizes leave no gaps.
ENTRIES = {"small": [45_000, 140_000, 400_000, 1_200_000, 3_500_000], "mid": [9_000_000], "large": [25_000_000]}


def write(family: str, entries: int, folder: Path) -> str:
    name = f"{family}-{entries // 1000}k"
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    a = sp.csr_matrix(FAMILIES[family](int(entries * 2 ** rng.uniform(-0.5, 0.5)), rng))
    a.eliminate_zeros()
    a.sum_duplicates()
    ones = np.ones(a.nnz, np.complex64 if family in COMPLEX else np.int8)
    suite.save(sp.csr_matrix((ones, a.indices, a.indptr), a.shape), folder / f"{name}.npz")
    return f"{name}: {a.shape[0]} x {a.shape[1]}, {a.nnz} entries"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write to")
    parser.add_argument("--sizes", nargs="+", choices=ENTRIES, default=list(ENTRIES))
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES), metavar="NAME")
    parser.add_argument("--jobs", type=int, help="matrices to make at once (default: one for each core)")
    args = parser.parse_args()
    wanted = [
        (family, entries, args.out / size)
        for size in args.sizes
        for entries in ENTRIES[size]
        for family in args.families
        if size != "large" or family in LARGE
    ]
    with ProcessPoolExecutor(args.jobs) as pool:
        # The largest start first, so that none is left to run alone.
        for job in as_completed([pool.submit(write, *each) for each in sorted(wanted, key=lambda each: -each[1])]):
            print(job.result(), flush=True)


if __name__ == "__main__":
    main()
