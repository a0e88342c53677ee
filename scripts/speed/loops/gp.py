"""The GP policies with fixed hyper-parameters: prior mean 0, prior variance 1 and the problem's own noise."""

import math

import numpy as np

from ..case import Peer, Run, Study
from . import jit

KERNELS = ("rbf", "matern12", "matern32", "matern52")
RULES = ("gp-ucb", "gp-ei", "gp-pi")
UCB, EI, PI = range(3)
MOST_STORED = 5000
"""Up to this many points, the whole prior covariance is computed once and shared by the replicates."""


@jit
def fill_covariance(out: np.ndarray, scaled: np.ndarray, point: int, kernel: int) -> None:
    """One point's prior covariance with every point. `scaled` is in length scales."""
    for j in range(len(scaled)):
        square = 0.0
        for axis in range(scaled.shape[1]):
            square += (scaled[j, axis] - scaled[point, axis]) ** 2
        if kernel == 0:
            out[j] = math.exp(-square / 2)
        else:
            r = math.sqrt((2 * kernel - 1) * square)
            out[j] = math.exp(-r) * (1.0 if kernel == 1 else 1 + r if kernel == 2 else 1 + r + r * r / 3)


@jit
def choose(rule: int, mean: np.ndarray, variance: np.ndarray, kappa: float, incumbent: float) -> int:
    choice, best = 0, -math.inf
    for j in range(len(mean)):
        sd = math.sqrt(max(variance[j], 1e-300))
        if rule == UCB:
            score = mean[j] + kappa * sd
        elif rule == PI:
            score = (mean[j] - incumbent - 0.01) / sd
        else:
            z = (mean[j] - incumbent) / sd
            # Below 0, the improvement is at most sd·φ(z), and exp(−z²/2) is at most 1/(1 + z²/2 + z⁴/8).
            if z < 0 and 0.4 * sd < best * (1 + z * z / 2 + z**4 / 8):
                continue
            score = sd * (z * math.erfc(-z / math.sqrt(2)) / 2 + math.exp(-z * z / 2) / math.sqrt(2 * math.pi))
        if score > best:
            choice, best = j, score
    return choice


@jit
def acquire(
    truths: np.ndarray,
    prior: np.ndarray,
    scaled: np.ndarray,
    kernel: int,
    rule: int,
    kappa: float,
    noise: float,
    batch: int,
    horizon: int,
    replicates: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each reward takes one outer product from the covariance; a column is brought up to date only when played."""
    size, regrets = len(scaled), np.zeros(replicates)
    most = min(size, horizon)
    factors, columns = np.empty((horizon, size)), np.empty((most, size))
    played, applied = np.empty(most, np.int64), np.empty(most, np.int64)
    for replicate in range(replicates):
        truth = truths[replicate % len(truths)]
        mean, variance, slots = np.zeros(size), np.ones(size), np.full(size, -1)
        top, distinct, t = truth.max(), 0, 0
        for update in range(horizon):
            if t == horizon:
                break
            # In the first batch all points tie. A later one is played at one point, and makes one update.
            pulls = 1 if t < batch else min(batch, horizon - t)
            weight, incumbent = kappa, -math.inf
            if kappa < 0:
                weight = math.sqrt(0.4 * math.log(size * ((t + 1) * math.pi) ** 2 / 0.6))
            if rule != UCB:
                for slot in range(distinct):
                    incumbent = max(incumbent, mean[played[slot]])
            i = choose(rule, mean, variance, weight, incumbent) if t >= batch else int(rng.random() * size)
            if slots[i] < 0:
                slots[i], played[distinct], applied[distinct] = distinct, i, 0
                if len(prior):
                    for j in range(size):
                        columns[distinct, j] = prior[i, j]
                else:
                    fill_covariance(columns[distinct], scaled, i, kernel)
                distinct += 1
            column = columns[slots[i]]
            for earlier in range(applied[slots[i]], update):
                factor, share = factors[earlier], factors[earlier, i]
                for j in range(size):
                    column[j] -= share * factor[j]
            applied[slots[i]] = update
            reward = truth[i] + noise / math.sqrt(pulls) * rng.standard_normal()
            precision = 1 / math.sqrt(max(column[i], 0.0) + max(noise**2, 1e-10) / pulls)
            surprise, factor = (reward - mean[i]) * precision, factors[update]
            for j in range(size):
                factor[j] = value = column[j] * precision
                mean[j] += surprise * value
                variance[j] -= value * value
            regrets[replicate] += pulls * (top - truth[i])
            t += pulls
    return regrets


@jit
def thompson(truth: np.ndarray, prior: np.ndarray, draws: np.ndarray, noise: float, rng: np.random.Generator) -> float:
    """Matheron's rule turns a prior draw into a posterior one, using only the distinct points played."""
    size, most = len(truth), min(len(truth), len(draws))
    slots, played, counts, sums = np.full(size, -1), np.empty(most, np.int64), np.zeros(most), np.zeros(most)
    # The inverse of the covariance of those points' average rewards, kept by rank-one updates.
    inverse, weights = np.empty((most, most)), np.empty(most)
    top, distinct, regret = truth.max(), 0, 0.0
    for draw in draws:
        weights[:distinct] = 0.0
        for a in range(distinct):
            residual = sums[a] / counts[a] - draw[played[a]] - noise / math.sqrt(counts[a]) * rng.standard_normal()
            for b in range(distinct):
                weights[b] += residual * inverse[a, b]
        for a in range(distinct):
            weight, row = weights[a], prior[played[a]]
            for j in range(size):
                draw[j] += weight * row[j]
        i = draw.argmax()
        slot = slots[i]
        if slot < 0:
            weights[:distinct] = 0.0
            for a in range(distinct):
                covariance = prior[i, played[a]]
                for b in range(distinct):
                    weights[b] += covariance * inverse[a, b]
                inverse[a, distinct] = inverse[distinct, a] = 0.0
            unexplained = prior[i, i] + noise**2
            for a in range(distinct):
                unexplained -= weights[a] * prior[i, played[a]]
            slot, gain = distinct, 1 / unexplained
            slots[i], played[slot], weights[slot], inverse[slot, slot] = slot, i, -1.0, 0.0
            distinct += 1
        else:
            shrink = noise**2 / (counts[slot] * (counts[slot] + 1))
            gain = shrink / (1 - shrink * inverse[slot, slot])
            for b in range(distinct):
                weights[b] = inverse[slot, b]
        for a in range(distinct):
            weight = gain * weights[a]
            for b in range(distinct):
                inverse[a, b] += weight * weights[b]
        counts[slot] += 1
        sums[slot] += truth[i] + noise * rng.standard_normal()
        regret += top - truth[i]
    return regret


def square_root(prior: np.ndarray) -> np.ndarray:
    """R with R'R = prior, and as few rows as rounding allows."""
    values, vectors = np.linalg.eigh(prior)
    kept = values > 1e-13 * values[-1]
    return np.ascontiguousarray((vectors[:, kept] * np.sqrt(values[kept])).T)


def gp_loop(rule: str, kernel: str, lengthscale: float, kappa: float | None) -> Peer:
    """A `kappa` of None is the default schedule. Batches need a fixed `kappa`; `gp-thompson` needs noise."""

    def prepare(study: Study) -> Run:
        problem, family, noise = study.problem, KERNELS.index(kernel), float(study.problem.noise)
        scaled, means = problem.points() / lengthscale, problem.means()
        prior = np.empty((problem.size if problem.size <= MOST_STORED else 0, problem.size))
        for point, row in enumerate(prior):
            fill_covariance(row, scaled, point, family)
        root = square_root(prior) if problem.sampled or rule == "gp-thompson" else prior

        def run(horizon: int, replicates: int, rng: np.random.Generator) -> np.ndarray:
            def draws(count: int) -> np.ndarray:
                return rng.standard_normal((count, len(root))) @ root

            truths = draws(replicates) if problem.sampled else means
            if rule == "gp-thompson":
                chosen = (truths[replicate % len(truths)] for replicate in range(replicates))
                return np.array([thompson(truth, prior, draws(horizon), noise, rng) for truth in chosen])
            policy = family, RULES.index(rule), -1.0 if kappa is None else float(kappa)
            return acquire(truths, prior, scaled, *policy, noise, study.batch, horizon, replicates, rng)

        return run

    return Peer("numba", prepare)
