"""Measures what `spmv-tune batch` adds to each matrix, and whether its memory grows, on many small files.

    python3 benches/batch.py [--files 2000] [--binary target/release/spmv-tune]

The overhead is the wall time less the reading and tuning that the reports count. The memory is that of the batch's own
process, without its worker. Linux only.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path


def write_matrices(folder: Path, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        rows = 20 + number % 100
        entries = "".join(f"{row + 1} {(7 * row + number) % rows + 1} {number}.5\n" for row in range(rows))
        banner = f"%%MatrixMarket matrix coordinate real general\n{rows} {rows} {rows}\n"
        (folder / f"{number}.mtx").write_text(banner + entries)


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else float("nan")


def run(command: list[str], files: int) -> float:
    """Gives the seconds that a batch takes, and prints its memory at each fifth."""
    marks = tuple(f"[{max(1, files * fifth // 5 - 1)}/" for fifth in range(1, 6))
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as batch:
        for line in batch.stderr or []:
            if line.startswith(marks):
                print(f"peak memory at {line[1:].split('/')[0]} files: {peak_mib(batch.pid):.1f} MiB", flush=True)
    if batch.returncode:
        raise SystemExit(f"the batch ended with code {batch.returncode}")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--binary", default="target/release/spmv-tune")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        matrices, out = Path(home, "matrices"), Path(home, "reports")
        write_matrices(matrices, args.files)
        options = ["--out", str(out), "--device", "cpu", "--threads", "1", "--budget", "1ms", "--no-cache"]
        command = [args.binary, "batch", str(matrices), *options]
        wall = run(command, args.files)
        reports = (json.loads(file.read_text()) for file in out.glob("*.json"))
        work = sum(report["read_s"] + report["tuning_s"] for report in reports)
        print(f"{wall:.1f} s in all, of which {work:.1f} s are reading and tuning")
        print(f"overhead: {1e3 * (wall - work) / args.files:.1f} ms a file")
        print(f"again, with nothing to do: {run(command, args.files):.2f} s")


if __name__ == "__main__":
    main()
