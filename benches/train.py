"""Trains the decision tree that picks from a menu, and judges each family by a tree that was trained without it.

    python3 benches/train.py benches/times/quick.csv --out strategies/models/quick.json

A leaf ranks some of the menu's choices. A matrix gets the first that applies to it, or else what the menu's
`prefer` rules pick. A choice enters a ranking, and a node is split, only where that saves enough time.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from train_times import FACTS, VARIABLES, Row, read

Array = NDArray[Any]
# A question as a dict, or a ranking as a list of choices.
Tree = Any

# What a tree may ask about. Each is valid in Python and in a strategy file, and sizes are relative to the device's.
INPUTS = {
    "work": "nnz / (resident_threads * multiprocessors)",
    "rows_a_thread": "rows / (resident_threads * multiprocessors)",
    "l2_load": "(nnz * (stored_bytes + 2) + (rows + cols) * vectors * scalar_bytes) / l2_bytes",
    "x_load": "cols * vectors * scalar_bytes / shared_bytes",
    "row_bytes": "vectors * scalar_bytes",
    "row_major": "1 if row_major else 0",
    "mean_row": "mean_row",
    "longest_row": "longest_row",
    "row_spread": "row_spread",
    "slice_fill": "slice_fill",
    "local_share": "local_share",
    "line_entries": "line_entries",
    "diagonal_fill": "diagonal_fill",
    "diagonal_share": "diagonal_share",
    "cell_entries": "cell * cell * cell_fill",
}
# A time's loss is its logarithm. It counts this many times more where it is longer than the baseline's.
BEHIND_BASELINE = 2.0
# The least loss, summed over a node's matrices, that a further choice and a further question must save.
CHOICE_GAIN = 0.15
QUESTION_GAIN = 0.3
LEAST_IN_LEAF = 6
DEEPEST = 5


@dataclass
class Table:
    """Each array has a row for each matrix."""

    inputs: Array
    # A column for each choice, with NaN where it does not apply.
    times: Array
    by_rules: Array
    baseline: Array

    def __getitem__(self, rows: Array) -> "Table":
        return Table(self.inputs[rows], self.times[rows], self.by_rules[rows], self.baseline[rows])

    def follow(self, ranking: list[int]) -> tuple[Array, Array]:
        """For each matrix, the place in the ranking of the choice that it gets, and that choice's time."""
        times = np.column_stack([self.times[:, ranking], self.by_rules])
        places = np.isfinite(times).argmax(axis=1)
        return places, times[np.arange(len(times)), places]

    def loss(self, times: Array) -> Array:
        losses: Array = np.log(times) + BEHIND_BASELINE * np.fmax(0, np.log(times / self.baseline[:, None]))
        return losses

    def gains(self, ranking: list[int]) -> Array:
        """By matrix, place and choice: the loss that is saved if the choice enters the ranking at that place."""
        places, times = self.follow(ranking)
        saved = np.nan_to_num(self.loss(times[:, None]) - self.loss(self.times))
        gains: Array = (places[:, None] >= np.arange(len(ranking) + 1))[:, :, None] * saved[:, None, :]
        return gains


def table_of(rows: list[Row], choices: list[str]) -> Table:
    variables = [{name: float(row[name]) for name in VARIABLES} for row in rows]
    inputs = np.array([[eval(formula, {}, known) for formula in INPUTS.values()] for known in variables])
    times = np.array([[float(row.get(choice, "nan")) for choice in choices] for row in rows])
    # A choice that was refused for its padding gives way to another, here taken to be the slowest.
    by_rules = np.array([float(row.get(row["by_rules"], np.nanmax(own))) for row, own in zip(rows, times, strict=True)])
    return Table(inputs, times, by_rules, np.array([float(row.get("baseline", "nan")) for row in rows]))


def improved(table: Table, ranking: list[int]) -> list[int]:
    """Adds choices one by one, each as late in the ranking as it can stand with no loss."""
    while True:
        gains = table.gains(ranking).sum(axis=0)
        if gains.max() < CHOICE_GAIN:
            return ranking
        place, choice = np.argwhere(gains >= gains.max() - 1e-9)[-1]
        ranking = list(dict.fromkeys([*ranking[:place], int(choice), *ranking[place:]]))


def short_number(low: float, high: float) -> float:
    """A number between the two, with few digits."""
    numbers = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(2, 18))
    return next(number for number in numbers if low < number <= high)


def best_question(table: Table, ranking: list[int]) -> tuple[int, float] | None:
    """The input and threshold that let one more choice on each side save the most."""
    gains = table.gains(ranking).reshape(len(table.times), -1)
    best, best_gain = None, QUESTION_GAIN
    for column, values in enumerate(table.inputs.T):
        order = np.argsort(values, kind="stable")
        values, below = values[order], gains[order].cumsum(axis=0)
        saved = below.max(axis=1) + (below[-1] - below).max(axis=1)
        for count in range(LEAST_IN_LEAF, len(values) - LEAST_IN_LEAF + 1):
            if values[count - 1] < values[count] and saved[count - 1] > best_gain:
                best, best_gain = (column, short_number(values[count - 1], values[count])), saved[count - 1]
    return best


def grow(table: Table, ranking: list[int], depth: int = 0) -> Tree:
    ranking = improved(table, ranking)
    question = best_question(table, ranking) if depth < DEEPEST else None
    if question is None:
        return ranking
    is_below = table.inputs[:, question[0]] < question[1]
    then, otherwise = (grow(table[side], ranking, depth + 1) for side in (is_below, ~is_below))
    return {"if": question[0], "below": question[1], "then": then, "else": otherwise}


def predicted_times(tree: Tree, table: Table) -> Array:
    if isinstance(tree, list):
        return table.follow(tree)[1]
    is_below = table.inputs[:, tree["if"]] < tree["below"]
    return np.where(is_below, predicted_times(tree["then"], table), predicted_times(tree["else"], table))


def held_out_times(table: Table, families: Array) -> Array:
    times = np.empty(len(families))
    for family in np.unique(families):
        times[families == family] = predicted_times(grow(table[families != family], []), table[families == family])
    return times


def named(tree: Tree, table: Table, choices: list[str]) -> Tree:
    """With names for its numbers. A leaf drops the choices that no matrix of the table would get from its ranking."""
    if isinstance(tree, list):
        return [choices[tree[place]] for place in np.unique(table.follow(tree)[0]) if place < len(tree)]
    sides = {side: named(tree[side], table, choices) for side in ("then", "else")}
    return {"if": list(INPUTS)[tree["if"]], "below": tree["below"], **sides}


def mean(ratios: Array) -> float:
    known = ratios[np.isfinite(ratios)]
    return float(np.exp(np.log(known).mean())) if known.size else float("nan")


def judge(table: Table, rows: list[Row]) -> None:
    families = np.array([row["family"] for row in rows])
    times, best = held_out_times(table, families), np.nanmin(table.times, axis=1)
    print(f"{'':<22} {'':>5} {'speed over the best choice':>27} {'model over the baseline':>24}")
    print(f"{'family':<22} {'rows':>5} {'model':>9} {'least':>8} {'rules':>8} {'mean':>15} {'least':>8}")
    groups = {str(family): families == family for family in np.unique(families)}
    for name, own in (groups | {"all": np.full(len(rows), True)}).items():
        speed, speedup = (best / times)[own], (table.baseline / times)[own]
        print(
            f"{name:<22} {own.sum():5} {mean(speed):9.3f} {speed.min():8.2f} {mean((best / table.by_rules)[own]):8.3f}"
            f" {mean(speedup):15.2f} {np.fmin.reduce(speedup):8.2f}"
        )
    guessed = np.array([float(row.get("first guess", "nan")) for row in rows])
    if count := np.isfinite(guessed).sum():
        print(f"speed over the search's first guess, in {count} rows: {mean(guessed / times):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="a CSV file of train_times.py")
    parser.add_argument("--out", type=Path, help="write the tree of all families")
    args = parser.parse_args()
    rows = read(args.table)
    choices = sorted({name for row in rows for name in row} - {*FACTS, "baseline", "first guess"})
    table = table_of(rows, choices)
    if args.out:
        devices = " and ".join(sorted({row["device"] for row in rows}))
        model = {
            "schema_version": 1,
            "description": f"Made by benches/train.py from the {len(rows)} rows of {args.table.name}: {devices}",
            "inputs": INPUTS,
            "tree": named(grow(table, []), table, choices),
        }
        args.out.write_text(json.dumps(model, indent=2) + "\n", encoding="utf-8")
    judge(table, rows)


if __name__ == "__main__":
    main()
