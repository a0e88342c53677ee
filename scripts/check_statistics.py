"""Recompute summary.csv and comparisons.csv from replicates.csv with SciPy, and fail beyond 1e-9.

Usage: python scripts/check_statistics.py DIR
"""

import argparse
import sys
import tomllib
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, stats

Floats = NDArray[np.float64]
Row = dict[str, float]
# A row's name, its expected cells, and the size of the values behind them.
Expected = tuple[tuple[str, ...], Row, float]

TOLERANCE = 1e-9
METRICS = ["regret", "reward", "simple_regret", "best_action_rate", "recommended_gap", "recommended_best"]
QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}


def moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, its standard error and Willink's `a`, along the last axis."""
    count = values.shape[-1]
    shifted = values - values[..., :1]  # Equal values then have no spread at all.
    skewness = np.nan_to_num(stats.skew(shifted, axis=-1, bias=False)) * (count > 2)
    return values.mean(axis=-1), stats.sem(shifted, axis=-1), skewness / (6 * np.sqrt(count))


def union(mean: Floats, error: Floats, a: Floats, t: float) -> tuple[Floats, Floats]:
    """The union of Student's and Willink's (2005) intervals, at the critical value `t`."""

    def willink(r: float) -> Floats:
        # (c - 1) / 2a, in a form that also holds at a = 0.
        c = np.cbrt(1 + 6 * a * (r - a))
        return 3 * (r - a) / (c * c + c + 1)

    return mean - np.maximum(t, willink(t)) * error, mean - np.minimum(-t, willink(-t)) * error


def critical_value(confidence: float, count: int) -> float:
    return float(stats.t.isf((1 - confidence) / 2, count - 1))


def p_value(differences: Floats) -> float:
    """Searches for the critical value at which the interval reaches zero."""
    mean, error, a = moments(differences)
    if error == 0:
        return float(mean == 0)

    def clearance(t: float) -> float:
        low, high = union(mean, error, a, t)
        return float(max(low, -high))

    t = optimize.brentq(clearance, 0, 2 * abs(mean) / error, xtol=1e-14) if clearance(0) > 0 else 0
    return float(2 * stats.t.sf(t, len(differences) - 1))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def estimate(values: Floats, confidence: float) -> Row:
    mean, error, a = moments(values)
    low, high = union(mean, error, a, critical_value(confidence, len(values)))
    return {"mean": float(mean), "std_error": float(error), "ci_low": float(low), "ci_high": float(high)}


def possible_range(metric: str, values: Floats, reported: pd.Series) -> tuple[float, float]:
    """The CSV files hold neither the reward law nor the largest gap.

    A limit that depends on them is taken from the reported interval, if no replicate lies beyond it.
    """
    if metric == "best_action_rate":
        return 0, 1
    if metric == "reward":
        step = reported["step"]
        binary = np.all((values >= 0) & (values <= step) & (values % 1 == 0))
        return (0, step) if binary and 0 <= reported.ci_low <= reported.ci_high <= step else (-np.inf, np.inf)
    return 0, max(reported.ci_high, values.max())


def summaries(
    replicates: pd.DataFrame, keys: list[str], reported: pd.DataFrame, confidence: float
) -> Iterator[Expected]:
    for cell, rows in replicates.groupby([*keys, "policy"], sort=False):
        for metric in METRICS:
            name, values = (*cell, metric), rows[metric].to_numpy(float)
            row = estimate(values, confidence) | {"replicates": len(values), "sd": float(values.std(ddof=1))}
            row |= {column: float(np.quantile(values, share)) for column, share in QUANTILES.items()}
            ends = (row["ci_low"], row["ci_high"])
            if metric == "recommended_best":
                ends = stats.binomtest(int(values.sum()), len(values)).proportion_ci(confidence, "wilson")
            else:
                ends = tuple(np.clip(ends, *possible_range(metric, values, reported.loc[name])))
            row["ci_low"], row["ci_high"] = ends
            yield name, row, float(np.abs(values).mean())


def comparisons(replicates: pd.DataFrame, keys: list[str], confidence: float) -> Iterator[Expected]:
    for case, rows in replicates.groupby(keys, sort=False):
        regret = rows.pivot(index="replicate", columns="policy", values="regret")
        pairs = list(combinations(rows.policy.unique(), 2))
        differences = [(regret[policy] - regret[versus]).to_numpy(float) for policy, versus in pairs]
        p_values = np.array([p_value(values) for values in differences])
        for pair, values, p, adjusted in zip(pairs, differences, p_values, holm(p_values), strict=True):
            tests = {"p_value": p, "p_adjusted": adjusted, "win_rate": np.mean((1 - np.sign(values)) / 2)}
            yield (*case, *pair), estimate(values, confidence) | tests, float(np.abs(values).mean())


def agrees(file: str, reported: pd.DataFrame, expected: list[Expected]) -> bool:
    """Errors are relative: to the number itself for a probability, and else to at least the values' size."""
    if sorted(reported.index) != sorted(name for name, _, _ in expected):
        print(f"{file}: its rows are not those of replicates.csv")
        return False
    errors = []
    for name, row, size in expected:
        for column, wanted in row.items():
            found = reported.loc[name][column]
            floor = 0 if column in ("p_value", "p_adjusted", "win_rate") else size
            errors.append(abs(found - wanted) / max(abs(wanted), floor, 1e-290))
            if not errors[-1] <= TOLERANCE:
                print(f"{file}: {', '.join(name)}: {column} is {found}, but SciPy gives {wanted}")
    print(f"{file}: {len(errors)} numbers, largest relative error {np.max(errors, initial=0):.1e}")
    return all(error <= TOLERANCE for error in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the output of `regretlab run`")
    folder = parser.parse_args().folder
    study = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))
    keys, confidence = ["problem", *study.get("sweep", {})], study["confidence"]

    def read(file: str) -> pd.DataFrame:
        labels = dict.fromkeys([*keys, "policy", "versus"], str)
        return pd.read_csv(folder / file, converters=labels)

    replicates = read("replicates.csv").assign(recommended_best=lambda rows: rows.recommended_gap == 0)
    if replicates.replicate.max() < 1:
        parser.error("intervals need at least two replicates")
    summary = read("summary.csv").set_index([*keys, "policy", "metric"])
    pairs = read("comparisons.csv").set_index([*keys, "policy", "versus"])
    passed = agrees("summary.csv", summary, list(summaries(replicates, keys, summary, confidence)))
    passed &= agrees("comparisons.csv", pairs, list(comparisons(replicates, keys, confidence)))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
