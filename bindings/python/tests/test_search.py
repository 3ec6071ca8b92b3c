"""Searches, their worker process, and what they leave behind."""

import html
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy
import pytest
from support import ROOT, Backend, laplacian, numbers, untidy_matrix, with_values

import spmv_tune
from spmv_tune import Operator, TuningWarning, _search

SAMPLE = ROOT / "matrices" / "stencil.mtx"


@pytest.fixture
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("SPMV_TUNE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def command(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "spmv_tune", *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_search_gives_a_plan_and_a_report(arrays: Backend, dtype: str, tmp_path: Path) -> None:
    rng = numpy.random.default_rng(0)
    a, y = untidy_matrix(rng, (300, 200), dtype), numbers(rng, 300, dtype)
    A = spmv_tune.tune(arrays.matrix(a), budget=0.2, adjoint=True, values="changing", deterministic=True)
    arrays.check(A.H @ arrays.array(y), a.toarray().conj().T @ y)
    A.update(with_values(a, 2 * a.data))
    arrays.check(A.T @ arrays.array(y), 2 * (a.T @ y))
    assert A.report is not None and A.H.report is not None
    assert (A.report["best"]["graph"], A.report["transpose"], A.H.report["transpose"]) == (A.plan.graph, False, True)
    assert repr(A).startswith(f"<300×200 {dtype} operator with {A.nnz} entries on {arrays.device}: ")
    assert "<svg" in html.unescape(A._repr_html_() or "")

    A.plan.save(tmp_path / "plan.json")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        again = Operator(a, plan=tmp_path / "plan.json", device=arrays.device, use_cache=False)
    assert (again.plan, again.report, again._repr_html_()) == (A.plan, None, None)


def test_a_symmetric_matrix_has_one_search() -> None:
    A = spmv_tune.tune(laplacian(50), budget=0, adjoint=True)
    assert A.report is not None and A.T.report == A.report


def test_a_note_is_a_warning_at_the_callers_line() -> None:
    plan = Operator(laplacian(50)).plan
    with pytest.warns(TuningWarning, match="matrix") as caught:
        Operator(laplacian(60), plan=plan)
    assert [warning.filename for warning in caught] == [__file__]


def test_the_command_and_the_package_share_the_cache(cache: Path) -> None:
    tuned = command("tune", SAMPLE, "--device", "cpu", "--budget", "0.5s", "--inject", "steady=input", "--json", "-")
    assert tuned.returncode == 0, tuned.stderr
    graph, a = json.loads(tuned.stdout)["best"]["graph"], spmv_tune.read(SAMPLE)
    assert Operator(a).plan.graph == graph
    report = spmv_tune.tune(a, budget=0.5).report
    assert report is not None and report["cached"]


def test_nothing_is_written_or_printed_unless_asked(cache: Path, capfd: pytest.CaptureFixture[str]) -> None:
    spmv_tune.tune(laplacian(50), budget=0, use_cache=False)
    assert not cache.exists() and capfd.readouterr() == ("", "")
    spmv_tune.tune(laplacian(50), budget=0.5, use_cache=False, progress=True)
    printed = capfd.readouterr()
    assert printed.out == "" and printed.err.startswith("\rtuning")


def test_the_command_has_its_exit_codes() -> None:
    assert command("--version").stdout == f"spmv-tune {spmv_tune.__version__}\n"
    missing = command("inspect", "none.mtx")
    assert missing.returncode == 2 and "none.mtx" in missing.stderr


def test_a_faulting_candidate_costs_only_itself(arrays: Backend, monkeypatch: pytest.MonkeyPatch) -> None:
    a, x = laplacian(500), arrays.array(numpy.ones(500))
    # With a budget of 0 a search tries only the default graph, with which every longer search begins.
    victim = spmv_tune.tune(a, device=arrays.device, budget=0, use_cache=False).plan.graph
    monkeypatch.setattr(_search, "INJECTIONS", [f"{'crash' if arrays.device == 'cpu' else 'out-of-bounds'}={victim}"])
    with pytest.warns(TuningWarning, match="a new worker takes over"):
        A = spmv_tune.tune(a, device=arrays.device, budget=3, use_cache=False)
    assert A.plan.graph != victim
    arrays.check(A @ x, a @ numpy.ones(500))


def test_ctrl_c_ends_a_search_and_keeps_its_trials(arrays: Backend, cache: Path) -> None:
    script = f"""
import io, os, signal, sys, spmv_tune
# A shell's background job starts with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
class Terminal(io.StringIO):
    def write(self, text):
        if "tried; best" in text:
            # A terminal signals the whole group, the worker too.
            os.killpg(0, signal.SIGINT)
sys.stderr = Terminal()
try:
    spmv_tune.tune(spmv_tune.read({str(SAMPLE)!r}), device={arrays.device!r}, budget=600, progress=True)
except KeyboardInterrupt:
    sys.exit(42)
"""
    # The pipes close only once the worker has ended too.
    process = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        start_new_session=True,
        env={**os.environ, "TQDM_MININTERVAL": "0"},
        timeout=120,
    )
    assert (process.returncode, process.stderr) == (42, b"")
    assert any(b'"time_us"' in file.read_bytes() for file in cache.rglob("*") if file.is_file())


def test_other_threads_run_during_a_search() -> None:
    """With so long an interval, a thread gets the GIL only when another lets go of it."""
    script = """
import sys, threading, time, scipy.sparse, spmv_tune
a, ticks, tune = scipy.sparse.eye_array(500), [], spmv_tune.tune
def tick():
    while True:
        time.sleep(0.005)
        ticks.append(1)
threading.Thread(target=tick, daemon=True).start()
sys.setswitchinterval(1000)
ticks.clear()
tune(a, budget=0.5, use_cache=False)
assert len(ticks) > 10, ticks
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_only_what_is_used_is_imported(tmp_path: Path) -> None:
    # The worker must not take this for the package.
    (tmp_path / "spmv_tune.py").write_text("raise SystemExit(1)")
    script = f"""
import os, sys, spmv_tune
assert "numpy" not in sys.modules
a = spmv_tune.read({str(SAMPLE)!r})
os.chdir({str(tmp_path)!r})
spmv_tune.tune(a, budget=0) @ a.diagonal()
assert not {{"torch", "cupy", "tqdm"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_example_for_a_cpu_runs(cache: Path) -> None:
    subprocess.run([sys.executable, ROOT / "examples" / "python" / "cg_scipy.py", "6"], check=True)
