"""Measure how often nominal 95% intervals cover, and how often paired tests raise a false alarm.

Usage: python scripts/coverage.py    (writes results/coverage.csv; REGRETLAB names the binary)

Studies are drawn with replacement from one large pool of regretlab's replicates, so the pool's mean
is their true mean. The intervals come from check_statistics.py, which ties them to regretlab's own.
`rate` is for regretlab's interval, `student_rate` for Student's t, and `std_error` is that of
`rate` for the given pool: another pool would move it further.

UCB's own spread hides part of Thompson's skewness. Against a rival with no spread, the hardest
case, the false-alarm rate is one minus the coverage.
"""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from check_statistics import Floats, critical_value, moments, union

ROOT = Path(__file__).resolve().parents[1]
REGRETLAB = os.environ.get("REGRETLAB", str(ROOT / "target/release/regretlab"))
SEED = 0
STUDIES, STUDIES_AT_ONCE = 20_000, 1000
SIZES = [30, 100, 1000]


def pool(problem: str, horizon: int, replicates: int, policies: list[str]) -> pd.DataFrame:
    """Final regrets: a row for each replicate and a column for each policy."""
    flags = [f"--problem={problem}", f"--horizon={horizon}", f"--replicates={replicates}", f"--seed={SEED}"]
    flags += [f"--policy={policy}" for policy in policies]
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([REGRETLAB, "run", *flags, "--checkpoints=1", "-q", "--out", out], check=True)
        return pd.read_csv(Path(out, "replicates.csv")).pivot(index="replicate", columns="policy", values="regret")


def measure(values: Floats, truth: float, size: int, rng: np.random.Generator) -> tuple[float, float, float]:
    """The coverage of regretlab's interval and of Student's, and the median ratio of their widths."""
    batches = [moments(rng.choice(values, (STUDIES_AT_ONCE, size))) for _ in range(STUDIES // STUDIES_AT_ONCE)]
    mean, error, a = np.concatenate(batches, axis=1)
    t = critical_value(0.95, size)
    low, high = union(mean, error, a, t)
    covered, student_covered = (low <= truth) & (truth <= high), abs(mean - truth) <= t * error
    return covered.mean(), student_covered.mean(), float(np.median((high - low) / (2 * t * error)))


def cases() -> Iterator[tuple[str, str, int, str, pd.Series]]:
    for problem, horizon, replicates, rivals in [
        ("bernoulli(means=[0.9,0.8])", 10_000, 600_000, ["ucb"]),
        ("bernoulli(means=[0.05,0.04])", 100_000, 100_000, []),
        ("bernoulli(arms=10)", 10_000, 100_000, []),
    ]:
        regret = pool(problem, horizon, replicates, ["thompson", *rivals])
        yield "coverage", problem, horizon, "thompson", regret.thompson
        for rival in rivals:
            # The shift makes the true regrets equal, and keeps the skewness and the pairing.
            difference = regret.thompson - regret[rival]
            yield "false_alarm", problem, horizon, f"thompson v. shifted {rival}", difference - difference.mean()
    # These two have the same true regret whenever the arms divide the horizon.
    regret = pool("bernoulli(arms=10)", 100, 200_000, ["random", "grid"])
    yield "false_alarm", "bernoulli(arms=10)", 100, "random v. grid", regret.random - regret.grid


def main() -> None:
    rng = np.random.default_rng(SEED)
    rows = []
    for kind, problem, horizon, policies, values in cases():
        for size in SIZES:
            truth = values.mean() if kind == "coverage" else 0
            rate, student_rate, width_ratio = measure(values.to_numpy(float), truth, size, rng)
            if kind == "false_alarm":  # p < 0.05 exactly when the interval leaves out zero.
                rate, student_rate = 1 - rate, 1 - student_rate
            rows.append(
                {
                    "measure": kind,
                    "problem": problem,
                    "horizon": horizon,
                    "policies": policies,
                    "pool": len(values),
                    "pool_skewness": values.skew(),
                    "studies": STUDIES,
                    "n": size,
                    "rate": rate,
                    "std_error": np.sqrt(rate * (1 - rate) / STUDIES),
                    "student_rate": student_rate,
                    "median_width_ratio": width_ratio,
                }
            )
    table = pd.DataFrame(rows).sort_values("measure", kind="stable").round(4)
    table.to_csv(ROOT / "results/coverage.csv", index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
