"""`tpe` and `gradient` on a regular grid over the unit cube, with regretlab's default parameters."""

import math

import numpy as np

from ..case import Peer, Run, Study
from . import jit


@jit
def nearest(position: np.ndarray, side: int) -> int:
    point = 0
    for x in position:
        point = point * side + int(min(max(x, 0.0), 1.0) * (side - 1) + 0.5)
    return point


@jit
def parzen(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hyperopt's mixture of values given oldest first, and of the prior: centres, widths and weights."""
    count = len(values)
    centres, weights, widths = np.append(values, 0.5), np.ones(count + 1), np.ones(count + 1)
    for age in range(count - 25):
        weights[age] = 1 / count + (1 - 1 / count) * age / max(1, count - 26)
    order = np.argsort(centres)
    for place, i in enumerate(order):
        if i < count:
            below, above = centres[order[max(place - 1, 0)]], centres[order[min(place + 1, count)]]
            widths[i] = 0.5 if count == 1 else max(centres[i] - below, above - centres[i], 1 / min(100, count + 2))
    return centres, widths, weights


@jit
def density(x: float, centres: np.ndarray, widths: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for i in range(len(centres)):
        z = (x - centres[i]) / widths[i]
        if abs(z) < 8:
            total += weights[i] / widths[i] * math.exp(-z * z / 2)
    return total


@jit
def tpe(truth: np.ndarray, side: int, dims: int, noise: float, horizon: int, rng: np.random.Generator) -> float:
    """The sum of the true means played."""
    tried, losses, earned = np.empty((dims, horizon)), np.empty(horizon), 0.0
    for t in range(horizon):
        if t < 20:
            for axis in range(dims):
                tried[axis, t] = rng.random()
        else:
            is_good = np.zeros(t, np.bool_)
            for _ in range(min(math.ceil(0.25 * math.sqrt(t)), 25)):
                pick = -1
                for trial in range(t):
                    if not is_good[trial] and (pick < 0 or losses[trial] < losses[pick]):
                        pick = trial
                is_good[pick] = True
            for axis in range(dims):
                good, bad = parzen(tried[axis, :t][is_good]), parzen(tried[axis, :t][~is_good])
                best = -1.0
                for _ in range(24):
                    x = -1.0
                    while not 0 <= x <= 1:
                        component = int(rng.random() * len(good[0]))
                        x = good[0][component] + good[1][component] * rng.standard_normal()
                    ratio = density(x, *good) / density(x, *bad)
                    if ratio > best:
                        best, tried[axis, t] = ratio, x
        mean = truth[nearest(tried[:, t], side)]
        losses[t] = -mean - noise * rng.standard_normal()
        earned += mean
    return earned


@jit
def gradient(truth: np.ndarray, side: int, dims: int, noise: float, horizon: int, rng: np.random.Generator) -> float:
    """The sum of the true means played."""
    position, heading = np.empty(dims), np.empty(dims)
    spacing, step, first, t, earned = 1 / (side - 1), 0.0, 1.0, 0, 0.0
    while True:
        if step < spacing / 2:
            step, first = max(0.2, spacing), 1.0 if rng.random() < 0.5 else -1.0
            for axis in range(dims):
                position[axis], heading[axis] = rng.random(), 0.0
        agreement, square = 0.0, 0.0
        for axis in range(dims):
            centre, rise = position[axis], 0.0
            for sign in (first, -first):
                position[axis] = centre + sign * max(step / 2, 0.6 * spacing)
                mean = truth[nearest(position, side)]
                rise += sign * (mean + noise * rng.standard_normal())
                earned, t = earned + mean, t + 1
                if t == horizon:
                    return earned
            if centre == (1.0 if rise > 0 else 0.0):
                rise = 0.0
            agreement, square = agreement + rise * heading[axis], square + rise * rise
            position[axis], heading[axis] = centre, rise
        if agreement < 0 or square == 0:
            step /= 2
        if square > 0:
            stride = step / math.sqrt(square)
            for axis in range(dims):
                position[axis] = min(max(position[axis] + stride * heading[axis], 0.0), 1.0)


def search_loop(rule: str) -> Peer:
    def prepare(study: Study) -> Run:
        problem, play = study.problem, {"tpe": tpe, "gradient": gradient}[rule]
        truth = problem.means()[0]
        top, setting = truth.max(), (truth, problem.side, problem.dims, float(problem.noise))
        return lambda horizon, replicates, rng: np.array(
            [top * horizon - play(*setting, horizon, rng) for _ in range(replicates)]
        )

    return Peer("numba", prepare)
