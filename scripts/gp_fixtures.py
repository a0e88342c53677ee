"""Write scikit-learn's GP posteriors, which the Rust tests must reproduce.

Usage: python scripts/gp_fixtures.py    (writes tests/data/gp.toml)
"""

import json
from pathlib import Path

import numpy as np
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

OUTPUT = Path(__file__).resolve().parents[1] / "tests/data/gp.toml"
SMOOTHNESS = {"rbf": None, "matern12": 0.5, "matern32": 1.5, "matern52": 2.5}
NOISE_BY_DIMS = {1: 0.05, 2: 0.3, 3: 0.01}


def make_case(kernel: str, dims: int, rng: np.random.Generator) -> dict[str, object]:
    lengthscales = rng.uniform(0.3, 1.5, dims).round(2)
    variance = round(rng.uniform(1.5, 4.0), 2)
    mean = round(rng.uniform(0.5, 3.0) * (-1) ** dims, 2)
    noise = NOISE_BY_DIMS[dims]

    distinct = rng.uniform(-1, 2, (4 + 2 * dims, dims)).round(3)
    points = distinct[[*range(len(distinct)), 1, 1, 3]]
    signal = np.sin(2 * points).sum(axis=1)
    values = (mean + signal + rng.normal(0, noise, len(points))).round(4)
    # Fresh points, the point seen three times, and one far from all data.
    fresh = rng.uniform(-1, 2, (5, dims)).round(3)
    queries = np.vstack([fresh, distinct[1], np.full(dims, 9.0)])

    nu = SMOOTHNESS[kernel]
    shape = RBF(lengthscales) if nu is None else Matern(lengthscales, nu=nu)
    model = GaussianProcessRegressor(ConstantKernel(variance) * shape, alpha=noise**2, optimizer=None).fit(
        points, values - mean
    )
    centred, sd = model.predict(queries, return_std=True)
    return {
        "kernel": kernel,
        "lengthscales": lengthscales.tolist(),
        "variance": variance,
        "mean": mean,
        "noise": noise,
        "points": points.tolist(),
        "values": values.tolist(),
        "queries": queries.tolist(),
        "posterior_mean": (centred + mean).tolist(),
        "posterior_sd": sd.tolist(),
        "log_marginal_likelihood": float(model.log_marginal_likelihood_value_),
    }


def main() -> None:
    rng = np.random.default_rng(0)
    lines = [
        f"# Written by scripts/gp_fixtures.py with scikit-learn {sklearn.__version__}.",
        "# `noise` is a standard deviation; `posterior_sd` does not include it.",
    ]
    for kernel in SMOOTHNESS:
        for dims in NOISE_BY_DIMS:
            case = make_case(kernel, dims, rng)
            lines += ["", "[[case]]"]
            lines += [f"{key} = {json.dumps(value)}" for key, value in case.items()]
    OUTPUT.parent.mkdir(parents=True, exist_ok=True)
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
