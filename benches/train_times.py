"""Times every graph of a prediction's menu on some matrices, and adds the times to a table that train.py reads.

    python3 benches/train_times.py benches/times/quick.csv corpus/small -- --baseline cusparse-csr-alg1-preprocessed
    python3 benches/train_times.py benches/times/quick-cpu.csv real --family real -- --device cpu --baseline sprs

A row is one matrix with one type and number of vectors: its features, the device's sizes, and a time in µs for each
choice of the menu that applies. The options after `--` are those of `spmv-tune time-menu`.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Row = dict[str, str]
# A new row replaces one that is equal in these.
KEY = ("matrix", "device", "scalar_bytes", "stored_bytes", "vectors", "row_major")
VARIABLES = [
    *("scalar_bytes", "stored_bytes", "vectors", "row_major", "multiprocessors", "resident_threads", "shared_bytes"),
    *("l2_bytes", "rows", "cols", "nnz", "empty_rows", "mean_row", "longest_row", "row_spread", "slice_fill"),
    *("bandwidth", "local_share", "stretches", "line_entries", "diagonal_fill", "diagonal_share", "twin_share"),
    *("cell", "cell_fill"),
]
# Every other column holds times.
FACTS = ["matrix", "family", "device", *VARIABLES]


def read(table: Path) -> list[Row]:
    with table.open(newline="", encoding="utf-8") as file:
        return [{name: text for name, text in row.items() if text} for row in csv.DictReader(file)]


def write(table: Path, rows: list[Row]) -> None:
    timed = sorted({name for row in rows for name in row} - set(FACTS))
    draft = table.with_name(f".{table.name}")
    with draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, FACTS + timed, lineterminator="\n")
        writer.writeheader()
        writer.writerows(sorted(rows, key=key))
    draft.replace(table)


def key(row: Row) -> list[str]:
    return [row[name] for name in KEY]


def row_of(line: dict[str, Any], family: str | None) -> Row:
    variables = {"stored_bytes": line["variables"]["scalar_bytes"], "vectors": 1, "row_major": 1} | line["variables"]
    numbers = {name: variables[name] for name in VARIABLES} | line["times_us"]
    row = {name: f"{value:.4g}" if isinstance(value, float) else str(int(value)) for name, value in numbers.items()}
    row |= {name: line[name] for name in ("matrix", "device")}
    return row | {"family": family or line["matrix"].rpartition("-")[0]}


def measure(command: list[str], files: list[Path], deadline: float) -> Iterator[dict[str, Any]]:
    """The lines of as few processes as will do. A matrix that ends its process is left out."""
    while files and time.monotonic() < deadline:
        with subprocess.Popen([*command, *files], stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or []:
                files = files[1:]
                yield json.loads(line)
                if time.monotonic() > deadline:
                    process.kill()
                    return
        if files:
            print(f"{files[0]}: left out after exit {process.returncode}", file=sys.stderr, flush=True)
            files = files[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="the CSV file to add to")
    parser.add_argument("matrices", nargs="+", type=Path, help="matrix files, or folders of them")
    parser.add_argument("--family", help="the family of them all (default: a name up to its last hyphen)")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop then, with a random sample")
    parser.add_argument("--binary", default="spmv-tune", help="the program to run")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args, options = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    files = [file for path in args.matrices for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])]
    random.Random(" ".join(options)).shuffle(files)

    rows, start = read(args.table) if args.table.exists() else [], time.monotonic()
    for line in measure([args.binary, "time-menu", *options], files, start + args.seconds):
        new = row_of(line, args.family)
        rows = [row for row in rows if key(row) != key(new)] + [new]
        write(args.table, rows)
        print(f"{time.monotonic() - start:6.1f} s  {new['matrix']}: {len(line['times_us'])} times", flush=True)


if __name__ == "__main__":
    main()
