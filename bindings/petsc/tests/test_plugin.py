"""Runs PETSc programs on one and two ranks, with and without the plug-in. CMakeLists.txt sets the environment."""

import os
import re
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(os.environ["PROGRAMS"])
ON_GPU = os.environ["ON_GPU"] == "ON"
PETSC = "-dm_mat_type aijcusparse -dm_vec_type cuda" if ON_GPU else ""
OURS = "-dm_mat_type aijspmvtunecuda -dm_vec_type cuda" if ON_GPU else "-mat_seqaij_type spmvtune"
VIEW = re.compile(
    r"spmv-tune: rank (\d+): (\d+) x (\d+)( transposed)?, \d+ entries: served (\d+) of (\d+) products: (.*)"
)
CG = "-snes_type ksponly -ksp_type cg -ksp_rtol 1e-12 -ksp_error_if_not_converged"


@dataclass
class View:
    """A line of -spmv_tune_view."""

    rank: int
    rows: int
    cols: int
    transposed: bool
    served: int
    products: int
    outcome: str


def run(program: str, ranks: int, options: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [os.environ["MPIEXEC"], "-n", str(ranks), str(PROGRAMS / program), *options.split(), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def plugin() -> list[str]:
    return ["-dll_append", os.environ["PLUGIN"], "-spmv_tune_view"]


def views(output: str) -> list[View]:
    return [
        View(int(rank), int(rows), int(cols), bool(transposed), int(served), int(products), outcome)
        for rank, rows, cols, transposed, served, products, outcome in VIEW.findall(output)
    ]


class Plugin(unittest.TestCase):
    def output(self, program: str, ranks: int, options: str, *arguments: str) -> str:
        result = run(program, ranks, options, *arguments)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def solve(self, ranks: int, options: str, *arguments: str) -> tuple[list[float], str]:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "u.m"
            output = self.output(
                "diffusion", ranks, options, "-snes_view_solution", f"ascii:{file}:ascii_matlab", *arguments
            )
            numbers = re.findall(r"-?\d\.\d+e[-+]\d+", file.read_text())
        return [float(number) for number in numbers], output

    def compare(self, ranks: int, solver: str, settings: str) -> str:
        """Solves with PETSc's products and with ours, and gives the second run's output."""
        expected, _ = self.solve(ranks, f"{solver} {PETSC}")
        found, output = self.solve(ranks, f"{solver} {OURS} {settings}", *plugin())
        self.assertGreaterEqual(len(expected), 20**3)
        error = max(abs(a - b) for a, b in zip(found, expected, strict=True))
        self.assertLess(error, 1e-9 * max(expected))
        return output

    def finest(self, output: str, ranks: int) -> list[View]:
        """Each rank's own block of the problem's matrix."""
        size = 20**3 // ranks
        blocks = [view for view in views(output) if view.rows == view.cols == size and not view.transposed]
        self.assertEqual({view.rank for view in blocks}, set(range(ranks)), output)
        return blocks

    def test_cg_with_jacobi(self) -> None:
        for ranks in 1, 2:
            output = self.compare(ranks, f"{CG} -pc_type jacobi", "-spmv_tune_after 5")
            for view in self.finest(output, ranks):
                self.assertGreater(view.served, 50)
                self.assertEqual(view.served, view.products - 5)
                self.assertTrue(view.outcome.startswith("input >"))

    def test_cg_with_gamg(self) -> None:
        for ranks in 1, 2:
            output = self.compare(ranks, f"{CG} -pc_type gamg", "-spmv_tune_after 0")
            for view in self.finest(output, ranks):
                self.assertEqual(view.served, view.products)
            restrictions = [view for view in views(output) if view.transposed and view.served > 0]
            self.assertTrue(restrictions, output)

    def test_newton(self) -> None:
        solver = "-reaction 1e5 -snes_rtol 1e-11 -snes_error_if_not_converged -ksp_type cg -pc_type jacobi"
        for ranks in 1, 2:
            output = self.compare(ranks, solver, "-spmv_tune_after 0 -log_view")
            for view in self.finest(output, ranks):
                self.assertEqual(view.served, view.products)
            # The second Jacobian shows that the values change. Every later one is an update.
            steps, set_ups, updates = (
                int(re.findall(pattern, output)[0])
                for pattern in (r"(\d+) Newton steps", r"SpmvTuneSetUp +(\d+)", r"SpmvTuneUpdate +(\d+)")
            )
            self.assertEqual((set_ups, updates), (2, steps - 2))

    def test_search(self) -> None:
        output = self.compare(2, f"{CG} -pc_type jacobi", "-spmv_tune_after 0 -spmv_tune_budget 0.5")
        for view in self.finest(output, 2):
            self.assertEqual(view.served, view.products)

    def test_a_short_solve_stays_with_petsc(self) -> None:
        output = self.output("diffusion", 1, f"{CG} -pc_type jacobi -ksp_rtol 0.1 {OURS}", *plugin())
        [view] = views(output)
        self.assertEqual((view.served, view.outcome), (0, "too few for a set-up"))

    def test_loading_the_plugin_alone_changes_nothing(self) -> None:
        output = self.output("diffusion", 1, f"{CG} -pc_type jacobi {PETSC} -spmv_tune_after 0", *plugin())
        self.assertEqual(views(output), [])

    @unittest.skipIf(ON_GPU, "a set-up pays there only after many thousands of products")
    def test_a_long_solve_gets_a_set_up_unless_its_values_change_too_often(self) -> None:
        fixed_steps = "-snes_convergence_test skip -ksp_convergence_test skip -ksp_type richardson -pc_type jacobi"
        fixed_steps += " -snes_linesearch_type basic"
        [view] = views(self.output("diffusion", 1, f"{fixed_steps} -snes_max_it 1 -ksp_max_it 999 {OURS}", *plugin()))
        self.assertTrue(0 < view.served < view.products, view)
        [view] = views(self.output("diffusion", 1, f"{fixed_steps} -snes_max_it 200 -ksp_max_it 5 {OURS}", *plugin()))
        self.assertEqual(view.served, 0)

    def check_operations(self, ranks: int) -> None:
        kind = "-mat_type aijspmvtunecuda" if ON_GPU else OURS
        output = self.output("operations", ranks, f"{kind} -spmv_tune_after 0", *plugin())
        self.assertGreater(len(views(output)), 15 * ranks)
        converted = [view for view in views(output) if view.cols == 92 // ranks and not view.transposed]
        self.assertGreaterEqual(len(converted), 4 * ranks, output)
        # Only the product with an infinite value is PETSc's.
        self.assertEqual(sum(view.products - view.served for view in views(output)), 1, output)

    def test_operations_on_one_rank(self) -> None:
        self.check_operations(1)

    def test_operations_on_two_ranks(self) -> None:
        self.check_operations(2)

    def test_a_bad_option_is_refused(self) -> None:
        result = run("diffusion", 1, "-spmv_tune_budget -1", *plugin())
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("it must be a number of seconds", result.stderr)


if __name__ == "__main__":
    unittest.main()
