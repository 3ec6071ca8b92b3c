"""Times reading Matrix Market files into CSR, beside `scipy.io.mmread(...).tocsr()` on the same cores.

Each read has a fresh process, the two take turns, and the fastest run of each counts. Starting Python is not timed.
Peak memory is that of spmv-tune's whole process, over the bytes of CSR with 32-bit indices.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SCIPY = """
import json, sys, time
import scipy.io, scipy.sparse
wall, cpu = time.perf_counter(), time.process_time()
a = scipy.io.mmread(sys.argv[1], spmatrix=False).tocsr()
print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "nnz": a.nnz}))
"""


@dataclass
class Read:
    wall_s: float
    cpu_s: float
    nnz: int
    memory: float = 0.0


def run(*command: str | Path) -> tuple[Any, float, int]:
    """The JSON that a command prints, its CPU seconds, and its peak resident bytes."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed on {command[-1]}")
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def ours(binary: Path, path: Path) -> Read:
    """The CPU time is the whole command's, so it counts the analysis against us."""
    found, cpu_s, peak = run(binary, "inspect", "--json", "-", path)
    rows, nnz = found["matrix"]["rows"], found["matrix"]["nnz"]
    return Read(found["read_s"], cpu_s, nnz, peak / (12 * nnz + 4 * (rows + 1)))


def scipy(path: Path) -> Read:
    found, _, _ = run(sys.executable, "-c", SCIPY, path)
    return Read(found["wall"], found["cpu"], found["nnz"])


def best(reads: list[Read]) -> Read:
    wall_s, cpu_s = min(read.wall_s for read in reads), min(read.cpu_s for read in reads)
    return Read(wall_s, cpu_s, reads[0].nnz, max(read.memory for read in reads))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="real Matrix Market files")
    parser.add_argument("--binary", type=Path, default=Path("target/release/spmv-tune"))
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    print("| Matrix | Entries | Read, ms | ns an entry | SciPy, ms | Speedup | CPU, ms | SciPy's CPU, ms | Memory |")
    print("|---" + "|--:" * 8 + "|")
    speedups = []
    for path in args.files:
        turns = [(ours(args.binary, path), scipy(path)) for _ in range(args.runs)]
        us, them = best([turn[0] for turn in turns]), best([turn[1] for turn in turns])
        if us.nnz != them.nnz:
            sys.exit(f"{path}: we read {us.nnz} entries and SciPy {them.nnz}")
        speedups.append(them.wall_s / us.wall_s)
        print(
            f"| {path.stem} | {us.nnz:,} | {1e3 * us.wall_s:.0f} | {1e9 * us.wall_s / us.nnz:.0f}"
            f" | {1e3 * them.wall_s:.0f} | {speedups[-1]:.2f}× | {1e3 * us.cpu_s:.0f} | {1e3 * them.cpu_s:.0f}"
            f" | {us.memory:.1f}× |",
            flush=True,
        )
    print(f"\nGeometric mean speedup: {statistics.geometric_mean(speedups):.2f}×")


if __name__ == "__main__":
    main()
