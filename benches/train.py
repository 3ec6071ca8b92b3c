"""Trains the model that picks from a menu, and judges each family by a model that was trained without it.

    python3 benches/train.py benches/times/quick.csv --close --out strategies/models/quick.json

A model is a list of rules. Where its condition holds for a matrix, a rule adds to the score of some choices, and the
highest score wins. The rules come from gradient boosting: each is the one that does most to bring the softmax of the
scores close to a distribution that favours the fastest choices.
"""

import argparse
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from train_times import FACTS, VARIABLES, Row, read

Array = NDArray[Any]

# What a rule may ask about. Each is valid in Python and in a strategy file, and sizes are relative to the device's.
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
ROUNDS = 200
LEARNING_RATE = 0.5
# Thresholds are tried at so many quantiles of each input.
QUANTILES = 16
# A condition gets a second comparison only if that multiplies its gain by this.
SECOND_COMPARISON_GAIN = 1.15


@dataclass(frozen=True)
class Smoothing:
    """How little a model follows its table."""

    # A choice with this much more loss than another is favoured e times less.
    temperature: float
    # It is added to the curvature, so that a rule which few matrices support gets a small score.
    damping: float


USUAL, CLOSE = Smoothing(0.1, 10.0), Smoothing(0.05, 3.0)


@dataclass(frozen=True)
class Group:
    """The choices of this shape that have one of these settings. An empty field rules nothing out."""

    shape: str
    settings: tuple[str, ...]

    def holds(self, choice: str) -> bool:
        shape, *settings = re.split("; |,", choice)
        return self.shape in ("", shape) and (not self.settings or any(it in settings for it in self.settings))


# The score for each condition and group.
Rules = dict[tuple[str, Group], float]


@dataclass
class Table:
    """Each array has a row for each matrix."""

    # A column for each of `INPUTS`.
    inputs: Array
    # A column for each choice, with NaN where it does not apply.
    times: Array
    baseline: Array

    def __getitem__(self, rows: Array) -> "Table":
        return Table(self.inputs[rows], self.times[rows], self.baseline[rows])

    def holds(self, condition: str) -> Array:
        columns = dict(zip(INPUTS, self.inputs.T, strict=True))
        truths = [eval(comparison, {}, columns) for comparison in condition.split(" and ") if comparison]
        return np.asarray(np.all([np.full(len(self.times), True), *truths], axis=0))

    def first_scores(self) -> Array:
        return np.where(np.isfinite(self.times), 0.0, -np.inf)


def table_of(rows: list[Row], choices: list[str]) -> Table:
    variables = [{name: float(row[name]) for name in VARIABLES} for row in rows]
    inputs = np.array([[eval(formula, {}, known) for formula in INPUTS.values()] for known in variables])
    times = np.array([[float(row.get(choice, "nan")) for choice in choices] for row in rows])
    return Table(inputs, times, np.array([float(row.get("baseline", "nan")) for row in rows]))


def groups_of(choices: list[str]) -> dict[Group, Array]:
    """Each shape, setting and end of a numeric range, and each shape with one of those. A mask marks its choices."""
    pieces = [re.split("; |,", choice) for choice in choices]
    shapes, settings = sorted({own[0] for own in pieces}), sorted({it for own in pieces for it in own[1:]})
    scales = defaultdict(list)
    for setting in settings:
        name, _, value = setting.rpartition("=")
        if value.isdigit():
            scales[name].append(int(value))
    alternatives: list[tuple[str, ...]] = [(), *((setting,) for setting in settings)]
    for name, values in scales.items():
        scale = tuple(f"{name}={value}" for value in sorted(values))
        alternatives += [end for cut in range(1, len(scale)) for end in (scale[:cut], scale[cut:])]
    # Of the groups that have the same choices, the first is the shortest to write.
    distinct: dict[tuple[bool, ...], Group] = {}
    for own, shape in product(alternatives, ["", *shapes]):
        distinct.setdefault(tuple(map(Group(shape, own).holds, choices)), Group(shape, own))
    return {group: np.array(mask) for mask, group in distinct.items()}


def comparisons_of(table: Table) -> list[str]:
    """The first is empty, and always holds."""
    comparisons = [""]
    for name, values in zip(INPUTS, table.inputs.T, strict=True):
        for threshold in np.quantile(values, np.arange(1, QUANTILES) / QUANTILES):
            rounded = f"{float(f'{threshold:.2g}'):.10g}"
            comparisons += [f"{name} < {rounded}", f"{name} >= {rounded}"]
    return list(dict.fromkeys(comparisons))


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def best_rule(truths: Array, slope: Array, curvature: Array, damping: float) -> tuple[float, int, int, float]:
    """The gain, condition, group and score of the best Newton step. `truths` has a row for each condition."""
    slopes, curvatures = truths @ slope, truths @ curvature + damping
    gains = slopes**2 / curvatures
    best = np.unravel_index(gains.argmax(), gains.shape)
    return gains[best], int(best[0]), int(best[1]), slopes[best] / curvatures[best]


def train(table: Table, groups: dict[Group, Array], smoothing: Smoothing) -> Rules:
    loss = np.log(table.times) + BEHIND_BASELINE * np.fmax(0, np.log(table.times / table.baseline[:, None]))
    favoured = softmax(np.nan_to_num(-loss / smoothing.temperature, nan=-np.inf))
    comparisons = comparisons_of(table)
    truths = np.array([table.holds(comparison) for comparison in comparisons], float)
    members = np.array(list(groups.values()), float)
    scores = table.first_scores()
    rules: Rules = defaultdict(float)
    for _ in range(ROUNDS):
        shares = softmax(scores) @ members.T
        slope, curvature = favoured @ members.T - shares, shares * (1 - shares)
        gain, first, group, step = best_rule(truths, slope, curvature, smoothing.damping)
        gain_of_two, second, *rule_of_two = best_rule(truths * truths[first], slope, curvature, smoothing.damping)
        if gain_of_two > SECOND_COMPARISON_GAIN * gain:
            group, step = int(rule_of_two[0]), rule_of_two[1]
        else:
            second = 0
        score = round(LEARNING_RATE * float(np.clip(step, -2, 2)), 2)
        scores += score * np.outer(truths[first] * truths[second], members[group])
        condition = " and ".join(sorted({comparisons[first], comparisons[second]} - {""}))
        rules[condition, list(groups)[group]] += score
    return rules


def predicted_times(rules: Rules, groups: dict[Group, Array], table: Table) -> Array:
    scores = table.first_scores()
    for (condition, group), score in rules.items():
        scores += score * np.outer(table.holds(condition), groups[group])
    return np.asarray(table.times[np.arange(len(scores)), scores.argmax(axis=1)])


def text_of(rules: Rules, description: str) -> str:
    """JSON with a line for each rule. Those of one group stand together."""
    lines = []
    for condition, group in sorted(rules, key=lambda rule: (rule[1].shape, rule[1].settings, rule[0])):
        score = round(rules[condition, group], 2)
        fields = {"shape": group.shape, "settings": group.settings, "if": condition, "score": score}
        if score:
            lines.append("    " + json.dumps({name: value for name, value in fields.items() if value}))
    model = {"schema_version": 1, "description": description, "inputs": INPUTS, "rules": []}
    return json.dumps(model, indent=2).replace('"rules": []', '"rules": [\n' + ",\n".join(lines) + "\n  ]") + "\n"


def mean(ratios: Array) -> float:
    known = ratios[np.isfinite(ratios)]
    return float(np.exp(np.log(known).mean())) if known.size else float("nan")


def judge(table: Table, groups: dict[Group, Array], rows: list[Row], smoothing: Smoothing) -> None:
    families = np.array([row["family"] for row in rows])
    members = {str(family): families == family for family in np.unique(families)}
    times, best = np.empty(len(rows)), np.nanmin(table.times, axis=1)
    for own in members.values():
        times[own] = predicted_times(train(table[~own], groups, smoothing), groups, table[own])
    print(f"{'':<22} {'':>5} {'over the best choice':>21} {'over the baseline':>26}")
    print(f"{'family':<22} {'rows':>5} {'mean':>12} {'least':>8} {'mean':>8} {'least':>8} {'< 0.95':>8}")
    for name, own in (members | {"all": np.full(len(rows), True)}).items():
        speed, speedup = (best / times)[own], (table.baseline / times)[own]
        print(
            f"{name:<22} {own.sum():5} {mean(speed):12.3f} {speed.min():8.2f}"
            f" {mean(speedup):8.2f} {np.fmin.reduce(speedup):8.2f} {(speedup < 0.95).sum():8}"
        )
    guessed = np.array([float(row.get("first guess", "nan")) for row in rows])
    if count := np.isfinite(guessed).sum():
        print(f"speed over the search's first guess, in {count} rows: {mean(guessed / times):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="a CSV file of train_times.py")
    parser.add_argument("--out", type=Path, help="write the model of all families")
    parser.add_argument("--close", action="store_true", help="follow the table closely: for many and steady times")
    args = parser.parse_args()
    rows, smoothing = read(args.table), CLOSE if args.close else USUAL
    choices = sorted({name for row in rows for name in row} - {*FACTS, "baseline", "first guess"})
    table, groups = table_of(rows, choices), groups_of(choices)
    if args.out:
        devices = " and ".join(sorted({row["device"] for row in rows}))
        description = f"Made by benches/train.py from the {len(rows)} rows of {args.table.name}: {devices}"
        args.out.write_text(text_of(train(table, groups, smoothing), description), encoding="utf-8")
    judge(table, groups, rows, smoothing)


if __name__ == "__main__":
    main()
