"""The bandit policies, with regretlab's default parameters."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ..case import Peer, Run, Study
from ..problems import BINARY
from . import jit

RULES = (
    *("random", "grid", "softmax", "exp3", "explore-commit", "epsilon-greedy", "thompson", "discounted-thompson"),
    *("ucb", "ucb-tuned", "kl-ucb", "moss", "bayes-ucb", "imed", "sw-ucb"),
)
RANDOM, GRID, SOFTMAX, EXP3, COMMIT, EPSILON, THOMPSON, DISCOUNTED, UCB, TUNED, KL, MOSS, BAYES, IMED, WINDOW = range(
    15
)


@jit
def kl_bound(mean: float, level: float) -> float:
    """The largest q with KL(mean, q) <= level, to 1e-4, by bisection below Pinsker's bound."""
    p = min(max(mean, 1e-15), 1 - 1e-15)
    least = p * math.log(p) + (1 - p) * math.log(1 - p) - level
    q, width = p, min(1 - p, math.sqrt(level / 2))
    while width > 1e-4:
        width /= 2
        if p * math.log(q + width) + (1 - p) * math.log(1 - q - width) >= least:
            q += width
    return q + width / 2


@jit
def divergence(p: float, q: float) -> float:
    if p >= q:
        return 0.0
    return (p * math.log(p / q) if p > 0 else 0.0) + (1 - p) * math.log((1 - p) / (1 - q))


@jit
def beta_quantile(wins: float, losses: float, log_choose: float, log_tail: float, x: float) -> float:
    """Where Beta(1 + wins, 1 + losses) has this upper tail: Newton from the last answer, on a binomial sum."""
    for _ in range(100):
        term, total, k, odds = 1.0, 1.0, wins, (1 - x) / x
        while k > 0 and term > 1e-7 * total:
            term *= odds * k / (wins + losses + 2 - k)
            total += term
            k -= 1
        excess = log_choose + wins * math.log(x) + (losses + 1) * math.log(1 - x) + math.log(total) - log_tail
        step = excess * total * (1 - x) / (losses + 1)
        x = min(max(x + step, x / 2), (1 + x) / 2)
        if abs(step) < 1e-3 * x * (1 - x):
            break
    return x


@cache
def specialise(rule: int, binary: bool, late: bool) -> Callable[..., np.ndarray]:
    """The loop for one rule. The arguments are constants to the compiler, which drops the other branches."""
    opens = rule == SOFTMAX or UCB <= rule <= IMED or (rule == THOMPSON and not binary)
    uses_log, weighted = UCB <= rule <= KL, rule in (SOFTMAX, EXP3)
    explores = rule in (EPSILON, EXP3)

    @jit
    def play(
        periods: np.ndarray,
        ends: np.ndarray,
        noise: float,
        batch: int,
        delay: int,
        horizon: int,
        replicates: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        arms = periods.shape[1]
        quota = math.ceil((horizon / arms) ** (2 / 3))
        gamma = min(1.0, math.sqrt(arms * math.log(arms) / ((math.e - 1) * horizon)))
        window = math.ceil(2 * math.sqrt(horizon * math.log(horizon)))
        scale = 1.0 if binary else 2 * noise
        means, pulls, sums, average = np.empty(arms), np.empty(arms), np.empty(arms), np.empty(arms)
        # `kept` is whatever part of a rule changes only with an arm's own rewards.
        kept, quantile, tied = np.empty(arms), np.empty(arms), np.empty(arms, np.int64)
        mask = (1 << math.ceil(math.log2(batch + delay + (window if rule == WINDOW else 0)))) - 1
        past_arm, past_reward = np.empty(mask + 1, np.int64), np.empty(mask + 1)
        regrets = np.empty(replicates)

        for replicate in range(replicates):
            for i in range(arms):
                means[i] = periods[0, i] if len(periods) else rng.random() if binary else rng.standard_normal()
                pulls[i], sums[i], average[i], quantile[i] = 0.0, 0.0, 0.0, 0.5
                kept[i] = 1.0 if rule == EXP3 else 0.0
            top, regret, total = means.max(), 0.0, float(arms) if rule == EXP3 else 0.0
            period, heard, unheard, turn, arm, arrival = 0, 0, arms, -1, 0, batch

            for t in range(horizon):
                if t == ends[period]:
                    period += 1
                    for i in range(arms):
                        means[i] = periods[period, i]
                    top = means.max()

                if opens and unheard > 0:
                    turn = (turn + 1) % arms
                    while pulls[turn] > 0:
                        turn = (turn + 1) % arms
                    arm = turn
                elif rule == GRID or (rule == COMMIT and t < quota * arms):
                    arm = turn = turn + 1 if turn + 1 < arms else 0
                elif rule == RANDOM or (explores and rng.random() < (0.1 if rule == EPSILON else gamma)):
                    arm = int(rng.random() * arms)
                elif weighted:
                    arm, rest = 0, rng.random() * total - kept[0]
                    while rest > 0 and arm + 1 < arms:
                        arm += 1
                        rest -= kept[arm]
                elif rule != COMMIT or t == quota * arms:
                    level, best, ties = 0.0, -math.inf, 0
                    if uses_log:
                        level = math.log(t)
                    elif rule == BAYES:
                        level = -math.log(t + 1)
                    elif rule == WINDOW:
                        level = 0.6 * math.log(max(1, min(t, window)))
                    elif rule == IMED:
                        for i in range(arms):
                            level = average[i] if i == 0 else max(level, average[i])
                    for i in range(arms):
                        n, score = pulls[i], average[i]
                        if rule == DISCOUNTED or (rule == THOMPSON and binary):
                            score = rng.beta(1 + sums[i], 1 + n - sums[i])
                        elif rule == THOMPSON:
                            score += kept[i] * rng.standard_normal()
                        elif rule == UCB or (rule == KL and not binary):
                            score += scale * math.sqrt((2 if rule == UCB else 0.5) * level / n)
                        elif rule == TUNED:
                            share = level / n
                            score += math.sqrt(share * min(0.25, score * (1 - score) + math.sqrt(2 * share)))
                        elif rule == KL:
                            score = kl_bound(score, level / n)
                        elif rule == MOSS:
                            score += kept[i]
                        elif rule == BAYES:
                            score = quantile[i] = beta_quantile(sums[i], n - sums[i], kept[i], level, quantile[i])
                        elif rule == IMED:
                            gap = divergence(score, level) if binary else (score - level) ** 2 / (2 * noise**2)
                            score = -n * gap - kept[i]
                        elif rule == WINDOW:
                            score = score + scale * math.sqrt(level / n) if n > 0 else math.inf
                        if score >= best:
                            ties = ties + 1 if score == best else 1
                            best, tied[ties - 1] = score, i
                    arm = tied[int(rng.random() * ties) if ties > 1 else 0]

                regret += top - means[arm]
                reward = 1.0 * (rng.random() < means[arm]) if binary else means[arm] + noise * rng.standard_normal()
                if late or rule == WINDOW:
                    past_arm[t & mask], past_reward[t & mask] = arm, reward
                due = t + 1
                if late:
                    if due < arrival:
                        continue
                    due, arrival = due - delay, arrival + batch

                for step in range(heard if late else t, due):
                    i, value = (past_arm[step & mask], past_reward[step & mask]) if late else (arm, reward)
                    heard = step + 1
                    if rule == DISCOUNTED:
                        for j in range(arms):
                            pulls[j] *= 0.99
                            sums[j] *= 0.99
                    elif rule == WINDOW and step >= window:
                        j = past_arm[(step - window) & mask]
                        pulls[j] -= 1
                        sums[j] -= past_reward[(step - window) & mask]
                        average[j] = sums[j] / pulls[j]
                    if opens and pulls[i] == 0:
                        unheard -= 1
                    n = pulls[i] = pulls[i] + 1
                    sums[i] += value
                    if rule > GRID:
                        average[i] = sums[i] / n
                    if rule == SOFTMAX or (rule == EXP3 and value > 0):
                        before = kept[i]
                        if rule == SOFTMAX:
                            kept[i] = math.exp(average[i] / 0.1)
                        else:
                            kept[i] *= math.exp(gamma / ((1 - gamma) * arms * before / total + gamma))
                        total += kept[i] - before
                        if rule == EXP3 and total > 1e100:
                            for j in range(arms):
                                kept[j] /= total
                            total = 1.0
                    elif rule == THOMPSON and not binary:
                        kept[i] = noise / math.sqrt(n)
                    elif rule == MOSS:
                        kept[i] = scale * math.sqrt(max(0.0, math.log(horizon / (arms * n))) / n)
                    elif rule == BAYES:
                        kept[i] = math.lgamma(n + 2) - math.lgamma(sums[i] + 1) - math.lgamma(n - sums[i] + 2)
                    elif rule == IMED:
                        kept[i] = math.log(n)
            regrets[replicate] = regret
        return regrets

    return play


def bandit_loop(rule: str) -> Peer:
    """`bayes-ucb` is for 0/1 rewards only; `exp3` and `explore-commit` are for immediate feedback only."""

    def prepare(study: Study) -> Run:
        problem = study.problem
        play = specialise(RULES.index(rule), problem.noise == BINARY, (study.batch, study.delay) != (1, 0))
        setting = problem.means(), np.array([*problem.changes, -1]), float(problem.noise), study.batch, study.delay
        return lambda horizon, replicates, rng: play(*setting, horizon, replicates, rng)

    return Peer("numba", prepare)
