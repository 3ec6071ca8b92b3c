"""Tunes a set of matrices and prints, for each, the fastest baseline, our time, the floor and the winning graph.

    python3 benches/tune_set.py DIR_OR_FILE... [--out DIR] [-- options of `spmv-tune tune`]
    python3 benches/tune_set.py applications -- --values random --precision f32 --vectors 32 --order row

The floor is the time to read the values as the matrix has them and X, and to write Y, at the bandwidth that the run
measured. Only a kernel that codes its values can go below it. The plan cache is not used.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

Report = dict[str, Any]


def tune(binary: str, matrix: Path, options: list[str]) -> Report | None:
    command = [binary, "tune", str(matrix), "--no-cache", "--json", "-", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{matrix.name}: exit {done.returncode}: {done.stderr.strip()}", flush=True)
        return None
    report: Report = json.loads(done.stdout)
    return report


def floor_us(report: Report) -> float:
    best, matrix = report["best"], report["matrix"]
    if not best["bandwidth_share"]:
        return float("nan")
    numbers = matrix["nnz"] + (matrix["rows"] + matrix["cols"]) * report.get("vectors", 1)
    least_bytes = numbers * report["variables"]["scalar_bytes"]
    return float(least_bytes / (best["gb_per_s"] / best["bandwidth_share"]) / 1e3)


def line(report: Report) -> str:
    name, best, baseline = report["matrix"]["name"], report["best"], report["baselines"][0]
    return (
        f"{name:<22} {baseline['name']:<26} {baseline['time_us']:9.2f} {best['time_us']:9.2f} {floor_us(report):9.2f}"
        f" {report['speedup']:7.2f} {report['tuning_s']:6.1f}  {best['graph']}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrices", nargs="+", type=Path, help="matrix files, or folders of them")
    parser.add_argument("--binary", default="spmv-tune", help="the program to run")
    parser.add_argument("--out", type=Path, help="a folder to keep the reports in")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    files = [file for path in args.matrices for file in (sorted(path.iterdir()) if path.is_dir() else [path])]

    print(f"{'matrix':<22} {'baseline':<26} {'its µs':>9} {'our µs':>9} {'floor µs':>9} speedup tune s  graph")
    speedups = []
    for file in files:
        if (report := tune(args.binary, file, options)) is None:
            continue
        print(line(report), *(f"\n  warning: {text}" for text in report["warnings"]), flush=True)
        speedups.append((report["speedup"], report["matrix"]["name"]))
        if args.out:
            args.out.mkdir(parents=True, exist_ok=True)
            (args.out / f"{report['matrix']['name']}.json").write_text(json.dumps(report))
    if speedups:
        mean, (least, worst) = statistics.geometric_mean(speedup for speedup, _ in speedups), min(speedups)
        print(f"geometric mean {mean:.3f}, least {least:.2f} ({worst}), over {len(speedups)} of {len(files)} matrices")
    return 0 if len(speedups) == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())
