"""How long `spmv_tune.Operator(a)` takes, to the end of its first product, and after how many products that has paid.

    python3 benches/setup_time.py DIR_OR_FILE... [--device cpu]

On a GPU `a` is CuPy's CSR matrix, and `spmv-tune bench` times the operator's plan beside cuSPARSE. The set-up has paid
when the products have saved as much over preprocessed CSR ALG1. On a CPU `a` is SciPy's, and the operator is timed
beside SciPy's product and beside a tuned one.

Every process sets each matrix up once. The first starts with an empty cache, and its times are printed apart. The
others find its kernels there, and have made an operator of another matrix before. No plan is ever in that cache.
"""

import argparse
import json
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
import scipy.sparse

import spmv_tune

USUAL_BASELINE = "cusparse-csr-alg1-preprocessed"


@dataclass
class Setup:
    entries: int
    ms: float
    phases_ms: dict[str, float]
    plan: str


def set_up(a: Any, args: argparse.Namespace) -> Setup:
    x = numpy.random.default_rng(0).random(a.shape[1]).astype(a.dtype)
    own_a, own_x = a, x
    if args.device != "cpu":
        import cupy
        import cupyx.scipy.sparse

        own_a, own_x = cupyx.scipy.sparse.csr_matrix(a), cupy.asarray(x)
        cupy.cuda.get_current_stream().synchronize()

    start = time.perf_counter()
    operator = spmv_tune.Operator(own_a, values=args.values, threads=args.threads)
    made = time.perf_counter()
    y = operator @ own_x
    if args.device != "cpu":
        cupy.cuda.get_current_stream().synchronize()
    end = time.perf_counter()

    if not (abs((y if args.device == "cpu" else y.get()) - a @ x) <= 1e-10 * (abs(a) @ abs(x))).all():
        raise SystemExit(f"the product is wrong under {operator.plan.graph}")
    phases = dict(operator._native.setup_seconds)
    phases |= {"Python": made - start - sum(phases.values()), "product": end - made}
    return Setup(a.nnz, 1e3 * (end - start), {name: 1e3 * s for name, s in phases.items()}, operator.plan.to_json())


def set_up_all(args: argparse.Namespace, warm: bool) -> list[Setup]:
    warnings.simplefilter("ignore", spmv_tune.TuningWarning)
    if warm:
        set_up(scipy.sparse.eye_array(4_000_000, format="csr"), args)
    return [set_up(spmv_tune.read(file), args) for file in args.files]


def in_new_process(args: argparse.Namespace, warm: bool) -> list[Setup]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(set_up_all, args, warm).result()


def products_to_pay(setup: Setup, saved_us: float) -> float:
    return 1e3 * setup.ms / saved_us if saved_us > 0 else math.inf


def speeds_on_gpu(file: Path, setup: Setup, args: argparse.Namespace) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as plan:
        plan.write(setup.plan)
        plan.flush()
        command = [args.binary, "bench", str(file), "--plan", plan.name, "--device", "cuda", "--json", "-"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)
    own_us, baselines_us = report["best"]["time_us"], {it["name"]: it["time_us"] for it in report["baselines"]}
    return {
        "µs": own_us,
        "over best": min(baselines_us.values()) / own_us,
        "over ALG1": baselines_us[USUAL_BASELINE] / own_us,
        "pays after": products_to_pay(setup, baselines_us[USUAL_BASELINE] - own_us),
    }


def speeds_on_cpu(file: Path, setup: Setup, args: argparse.Namespace) -> dict[str, float]:
    a, options = spmv_tune.read(file), {"values": args.values, "threads": args.threads, "use_cache": False}
    quick = spmv_tune.Operator(a, plan=spmv_tune.Plan(setup.plan), **options)
    scipy_us, quick_us, tuned_us = microseconds([a, quick, spmv_tune.tune(a, budget=args.budget, **options)])
    return {
        "products": 1e3 * setup.ms / scipy_us,
        "µs": quick_us,
        "over SciPy": scipy_us / quick_us,
        "of tuned": tuned_us / quick_us,
        "pays after": products_to_pay(setup, scipy_us - quick_us),
    }


def microseconds(matrices: list[Any]) -> list[float]:
    """The median time of each one's product. They take turns, so that a change in the machine touches all alike."""
    x = numpy.ones(matrices[0].shape[1], matrices[0].dtype)
    samples: list[list[float]] = [[] for _ in matrices]
    for _ in range(7):
        for matrix, own in zip(matrices, samples, strict=True):
            calls, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < 0.03:
                matrix @ x
                calls += 1
            own.append(1e6 * elapsed / calls)
    return [statistics.median(own) for own in samples]


def print_table(title: str, names: list[str], rows: list[dict[str, float]]) -> None:
    def line(name: str, numbers: list[float]) -> None:
        print(f"{name:22}", *(f"{number:10,.{2 if number < 100 else 0}f}" for number in numbers))

    print(f"\n{title:22}", *(f"{heading:>10}" for heading in rows[0]))
    for name, row in zip(names, rows, strict=True):
        line(name, [row[heading] for heading in rows[0]])
    columns = [[row[heading] for row in rows] for heading in rows[0]]
    line("median", [statistics.median(column) for column in columns])
    line("geometric mean", [statistics.geometric_mean(column) if min(column) > 0 else 0 for column in columns])
    line("least", [min(column) for column in columns])
    line("most", [max(column) for column in columns])
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrices", nargs="+", type=Path, help="matrix files, or folders of them")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--values", choices=["changing", "fixed"], default="changing")
    parser.add_argument("--threads", type=int, help="default: one for each core")
    parser.add_argument("--repeats", type=int, default=3, help="processes, of which each matrix's median counts")
    parser.add_argument("--only-setup", action="store_true", help="time no product but the first")
    parser.add_argument("--budget", type=float, default=3, help="the seconds of each search on a CPU")
    parser.add_argument("--binary", default="spmv-tune", help="the program that times plans on a GPU")
    args = parser.parse_args()
    args.files = [file for path in args.matrices for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    if not args.files or args.repeats < 1:
        parser.error("there must be a matrix and a repeat")
    names = [file.name.split(".")[0] for file in args.files]
    warnings.simplefilter("ignore", spmv_tune.TuningWarning)

    with tempfile.TemporaryDirectory() as cache:
        os.environ["SPMV_TUNE_CACHE"] = cache
        first_uses = in_new_process(args, warm=False)
        runs = [in_new_process(args, warm=True) for _ in range(args.repeats)]
        setups = [sorted(own, key=lambda setup: setup.ms)[len(own) // 2] for own in zip(*runs, strict=True)]
        print_table("phases, ms", names, [setup.phases_ms for setup in setups])
        speeds = speeds_on_cpu if args.device == "cpu" else speeds_on_gpu
        rows = []
        for file, setup, first_use in zip(args.files, setups, first_uses, strict=True):
            row = {"M entries": setup.entries / 1e6, "set-up, ms": setup.ms, "first use": first_use.ms}
            rows.append(row if args.only_setup else row | speeds(file, setup, args))
        print_table("matrix", names, rows)


if __name__ == "__main__":
    main()
