"""Times 1,000 iterations of CG with Jacobi in PETSc, with its own formats and with the plug-in, as -log_view reports.

    mpicc -O2 benches/petsc_solve.c $(pkg-config --cflags --libs PETSc) -o petsc_solve
    python3 benches/petsc.py ./petsc_solve PREFIX/lib/libspmv_tune_petsc.so stencil DIR/poisson-p2.npz

PETSc must have real doubles and 32-bit integers. The variants run in turns, and each figure is the median of its runs.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

Matrix = Any

ITERATIONS = 1000
SOLVER = f"-ksp_type cg -pc_type jacobi -ksp_max_it {ITERATIONS} -ksp_convergence_test skip -log_view"
VARIANTS = {
    "aij": "",
    "sell": "-mat_seqaij_type seqaijsell",
    "plug-in": "-mat_seqaij_type spmvtune",
    "at-once": "-mat_seqaij_type spmvtune -spmv_tune_after 0",
    "search": "-mat_seqaij_type spmvtune -spmv_tune_after 0 -spmv_tune_budget 10",
}
EVENTS = ["MatMult", "SpmvTuneSetUp", "KSPSolve"]
MAT_FILE_CLASSID = 1211216


def stencil(side: int) -> Matrix:
    """Diffusion on a cube in 7 points, with a random coefficient on every face."""
    step, same = sp.diags([1.0, -1.0], [0, -1], shape=(side + 1, side)), sp.identity(side)
    axes = [(step, same, same), (same, step, same), (same, same, step)]
    gradient = sp.vstack([sp.kron(a, sp.kron(b, c, format="csr"), format="csr") for a, b, c in axes], format="csr")
    coefficients = np.random.default_rng(0).lognormal(size=gradient.shape[0])
    return gradient.T @ sp.diags(coefficients) @ gradient


def write_binary(matrix: Matrix, path: Path) -> None:
    a = sp.csr_array(matrix).sorted_indices()
    with path.open("wb") as file:
        for integers in [MAT_FILE_CLASSID, *a.shape, a.nnz], np.diff(a.indptr), a.indices:
            np.asarray(integers, dtype=">i4").tofile(file)
        a.data.astype(">f8").tofile(file)


def seconds(log: str, event: str) -> float:
    """The slowest rank's time in an event, or 0 if it never happened."""
    found = re.search(rf"^{event} +\d+ +\S+ +(\S+)", log, re.MULTILINE)
    return float(found[1]) if found else 0.0


def measure(args: argparse.Namespace, file: Path, ranks: int) -> dict[str, list[float]]:
    """Each variant's median seconds in each event."""
    logs: dict[str, list[str]] = {name: [] for name in args.variants}
    for _ in range(args.runs):
        for name in args.variants:
            command = [args.mpiexec, "-n", str(ranks), args.program, "-f", str(file), "-dll_append", args.plugin]
            command += f"{SOLVER} {VARIANTS[name]}".split()
            logs[name].append(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)
    return {
        name: [statistics.median(seconds(log, event) for log in runs) for event in EVENTS]
        for name, runs in logs.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("plugin")
    parser.add_argument(
        "matrices", nargs="+", metavar="MATRIX", help="a symmetric positive definite .npz, or `stencil`"
    )
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--ranks", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    args = parser.parse_args()

    print("matrix ranks variant", *EVENTS)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "matrix.petsc"
        for matrix in args.matrices:
            write_binary(stencil(100) if matrix == "stencil" else sp.load_npz(matrix), file)
            for ranks in args.ranks:
                for name, times in measure(args, file, ranks).items():
                    print(Path(matrix).stem, ranks, name, *(f"{time:.3f}" for time in times), flush=True)


if __name__ == "__main__":
    main()
