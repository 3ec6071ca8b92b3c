"""Compares the C library's product on device arrays with `spmv-tune bench` of the same plan. It needs a GPU.

nvcc benches/c_products.c $(pkg-config --cflags --libs spmv_tune) -o c_products
python3 benches/c_library.py spmv-tune ./c_products
"""

import argparse
import json
import math
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

Matrix = Any

RNG = np.random.default_rng(0)
SAMPLE_MICROSECONDS = 2000


def stencil(side: int) -> Matrix:
    line = sp.diags([1.0, 1.0, 1.0], [-1, 0, 1], shape=(side, side))
    return sp.kronsum(sp.kronsum(line, line), line, format="csr")


def power_law(size: int, entries: int) -> Matrix:
    rows, columns = (size * RNG.random((2, entries)) ** 3).astype(np.int32)
    return sp.csr_matrix((np.ones(entries), (rows, columns)), shape=(size, size))


MATRICES: dict[str, Callable[[], Matrix]] = {
    "stencil-100": lambda: stencil(100),
    "power-law": lambda: power_law(200_000, 2_000_000),
    "stencil-30": lambda: stencil(30),
}


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", help="the spmv-tune program")
    parser.add_argument("program", help="c_products.c, built")
    args = parser.parse_args()

    print("matrix entries bench_us graph_us calls_us")
    with tempfile.TemporaryDirectory() as folder:
        saved, raw, plan = (Path(folder) / name for name in ("a.npz", "a.raw", "plan.json"))
        for name, make in MATRICES.items():
            a = make()
            a.data = RNG.standard_normal(a.nnz)
            sp.save_npz(saved, a, compressed=False)
            integers = np.concatenate([[a.shape[0], a.nnz], a.indptr, a.indices]).astype(np.int32)
            raw.write_bytes(integers.tobytes() + a.data.tobytes() + RNG.standard_normal(a.shape[0]).tobytes())

            run(args.command, "tune", saved, "--device", "cuda", "--budget", "1s", "--plan", plan)
            report = json.loads(run(args.command, "bench", saved, "--device", "cuda", "--plan", plan, "--json", "-"))
            time = report["best"]["time_us"]
            times = run(args.program, raw, plan, min(100, math.ceil(SAMPLE_MICROSECONDS / time))).split()
            print(name, a.nnz, *(f"{float(time):.2f}" for time in [time, *times]), flush=True)


if __name__ == "__main__":
    main()
