"""Compares the three schedules on the reports that `spmv-tune batch` or `tune_set.py --out` wrote.

    python3 benches/schedules.py MATRIX_DIR REPORT_DIR

For each matrix it takes the fastest graph of the shape `slices`, which has a part for each length class, and times
that layout under each schedule. The queue gets the best of three grids and both ways to start.
"""

import argparse
import json
import re
import statistics
import subprocess
from pathlib import Path
from typing import Any


def variants(report: dict[str, Any]) -> dict[str, list[str]]:
    timed = [c for c in report["candidates"] if c["status"] == "ok" and c.get("recipe", {}).get("shape") == "slices"]
    nodes, knobs = min(timed, key=lambda c: c["time_us"])["graph"].removesuffix(")").rsplit("fused(", 1)
    knobs = re.sub(r",grid=\d+", "", knobs)
    grids = [report["variables"]["multiprocessors"] * blocks for blocks in (1, 2, 4)]
    return {
        "fused": [f"{nodes}fused({knobs})"],
        "streams": [f"{nodes}streams({knobs})"],
        "queue": [f"{nodes}queue({knobs},grid={grid}{start})" for grid in grids for start in ("", ",staggered")],
    }


def times(binary: str, matrix: Path, report: dict[str, Any]) -> dict[str, float]:
    graphs = variants(report)
    command = [binary, "bench", str(matrix), "--values", report["values"], "--json", "-"]
    command += [word for group in graphs.values() for graph in group for word in ("--graph", graph)]
    trials = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["candidates"]
    return {name: min(t["time_us"] for t in trials if t["time_us"] and f"> {name}(" in t["graph"]) for name in graphs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrices", type=Path)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--binary", default="spmv-tune", help="the program to run")
    args = parser.parse_args()

    rows = []
    for path in sorted(args.reports.glob("*.json")):
        matrix = next(args.matrices.glob(f"{path.stem}.*"))
        rows.append(times(args.binary, matrix, json.loads(path.read_text())))
        print(f"{matrix.name:<28}", *(f"{name} {us:7.2f} µs" for name, us in rows[-1].items()), flush=True)
    for name in ("streams", "queue"):
        ratios = [row[name] / row["fused"] for row in rows]
        mean = statistics.geometric_mean(ratios)
        print(f"{name} over fused: geometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
