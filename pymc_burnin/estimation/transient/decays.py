"""One model for every transient: the chains' average is its limit, a mixture of decays, and noise.

For a reversible chain E f(X_t) - pi(f) is such a mixture, which is Rudolf's burn-in term. Each
candidate shape has one Gaussian amplitude, so its evidence and its bias have closed forms.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import linalg
from scipy.special import chdtrc

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.transient.noise import Noise
from pymc_burnin.estimation.whittle.candidates import even_sample

# Bins of draws, and decay times, are this factor apart: four to a doubling.
SPACING = 2**0.25
# Pairs of decays that are tried; the slower has from 1/100 to all of the faster's amplitude.
PAIRS, LEAST_SLOW_SHARE = 512, 0.01
# Power laws (1 + t / T)**-p, which are gamma mixtures of decays.
POWERS = np.array([0.8, 1.25, 2.0])
# Prior weights of one decay, a random walk's even descent, a power law, and two decays.
FAMILY_WEIGHTS = (0.6, 0.1, 0.1, 0.2)
# Prior sds of the amplitude, in posterior sds: from one that hardly shows to a far start.
SIZES = 0.25 * 4.0 ** np.arange(4)
# A real path follows its shape only to within this share, however small the noise.
DISCREPANCY = 0.05
FADE = 0.125
FADEP = 2
BOOST = 12
WID = 0.4


@dataclass(frozen=True)
class Decay:
    """The posterior of a transient, given that there is one. Cuts count from the fit's start."""

    log_evidence: float  # log Bayes factor over a stationary series
    p_value: float  # of the best candidate's residuals
    cuts: Array
    squared_bias: Array  # of the mean of the draws after each cut
    times: Array  # the decay time of what is left there


def fit_decay(series: Array, noise: Noise, *, shared_only: bool) -> Decay:
    """Fit one ``(chain, draw)`` series. With `shared_only`, one chain's excursion is noise."""
    chains, draws = series.shape
    edges = _edges(draws)
    widths = np.diff(edges)
    means = np.add.reduceat(series, edges[:-1], axis=1, dtype=float) / widths - noise.centre
    average = means.mean(axis=0)
    of_sums = noise.variance_of_sum(np.abs(edges[:, None] - edges))
    covariance = -np.diff(np.diff(of_sums, axis=0)) / (2 * noise.chains * np.outer(widths, widths))
    covariance += np.diag((DISCREPANCY * average) ** 2 + 1e-9 * np.diag(covariance))
    white = linalg.solve_triangular(np.linalg.cholesky(covariance), np.eye(len(widths)), lower=True)
    # The limit is unknown, so only what is orthogonal to a constant counts.
    level = white.sum(axis=1)
    white -= np.outer(level, level @ white) / (level @ level)

    shapes = _shapes(int(np.log(4 * draws) / np.log(SPACING)))
    integrals = shapes.integrals(edges)
    whitened = shapes.mixed(np.diff(integrals) / widths @ white.T)
    observed = white @ average
    information, score = np.vecdot(whitened, whitened), whitened @ observed
    total, freedom = observed @ observed, noise.freedom + len(widths) - 1
    if shared_only and chains > 1:
        best = whitened[(score**2 / information).argmax()]
        scatter = np.var(means @ white.T @ best) / (best @ best)
        inflation = max((4 + scatter) / (4 + chains - 1), 1)
        information, score, total = information / inflation, score / inflation, total / inflation

    variance = 1 / (information + 1 / (noise.variance * SIZES[:, None] ** 2))
    residual = np.maximum(total - score**2 * variance, 0)
    # The noise's scale is uncertain too, which makes the likelihood Student's.
    log_weight = np.log(variance / (noise.variance * SIZES[:, None] ** 2)) / 2
    log_weight -= freedom / 2 * np.log((noise.freedom + residual) / (noise.freedom + total))
    prior = shapes.prior / (1 + (shapes.time / (FADE * draws)) ** FADEP)
    single = slice(len(shapes.times))
    prior[single] *= 1 + BOOST ** (1 if shared_only else 2) * np.exp(
        -(np.log(shapes.times / noise.time) ** 2) / (2 * WID**2)
    )
    peak = log_weight.max()
    weight = np.exp(log_weight - peak) * prior
    evidence = peak + np.log(weight.sum() / (prior.sum() * len(SIZES)))
    squared = (weight * ((score * variance) ** 2 + variance)).sum(axis=0) / weight.sum()

    left = shapes.mixed((integrals[:, -1:] - integrals[:, :-1]) / (draws - edges[:-1])) ** 2
    bias = np.maximum(squared @ left, np.finfo(float).tiny)
    # The mean over the kept draws is this share of the first one, which tells the decay time.
    now = np.maximum(squared @ shapes.mixed(np.diff(integrals) / widths) ** 2, bias)
    share = np.minimum(np.sqrt(bias / now), 0.5)
    times = np.maximum((draws - edges[:-1]) * share / (1 - share), 1)
    p_value = chdtrc(len(widths) - 1, residual.min())
    return Decay(float(evidence), float(p_value), edges[:-1], bias, times)


def _edges(draws: int) -> Array:
    """Cut the draws into bins that grow from one draw up to a sixteenth of the run."""
    growing = SPACING ** np.arange(np.log(draws / 3) / np.log(SPACING))
    return np.unique(np.append(growing, np.linspace(0, draws, 17)[[0, *range(6, 17)]]).astype(int))


@dataclass(frozen=True)
class _Shapes:
    """Basic shapes that start at 1, for each time in `times`, and pairs of the decays."""

    times: Array
    fast: Array
    slow: Array
    share: Array
    time: Array  # the slowest in each candidate
    prior: Array

    def integrals(self, t: Array) -> Array:
        """Integrate the basic shapes from 0 to each `t`."""
        times, powers = self.times[:, None], POWERS[:, None, None]
        decays = -times * np.expm1(-t / times)
        walked = np.minimum(t, 2 * times)
        laws = powers * times * ((1 + t / (powers * times)) ** (1 - powers) - 1) / (1 - powers)
        return np.vstack([decays, walked - walked**2 / (4 * times), *laws])

    def mixed(self, basic: Array) -> Array:
        """Extend something linear in the shape, from the basic shapes to all candidates."""
        return np.vstack([basic, basic[self.fast] + self.share[:, None] * basic[self.slow]])


@cache
def _shapes(count: int) -> _Shapes:
    """Tabulate the candidates for times from half a draw up to twice the run."""
    times = SPACING ** np.arange(count) / 2
    first, second, size = even_sample(PAIRS)
    fast, slow = np.sort((np.array([first, second]) * count).astype(int), axis=0)
    share = np.where(size < 0.75, 1, -1) * LEAST_SLOW_SHARE ** np.where(
        size < 0.75, size / 0.75, 4 * size - 3
    )
    share = np.where(slow > fast, share, 0)
    families = [times, times, np.tile(times, len(POWERS)), times[slow]]
    prior = [np.full(len(f), w / len(f)) for f, w in zip(families, FAMILY_WEIGHTS, strict=True)]
    return _Shapes(times, fast, slow, share, np.concatenate(families), np.concatenate(prior))
