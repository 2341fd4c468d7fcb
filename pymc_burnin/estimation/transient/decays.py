"""One model for every transient: the chains' average is its limit, a mixture of decays, and noise.

For a reversible chain E f(X_t) - pi(f) is such a mixture, which is Rudolf's burn-in term. Each
candidate shape has one Gaussian amplitude, so its evidence and its bias have closed forms.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import chdtrc

from pymc_burnin.estimation.columns import EPSILON, Array
from pymc_burnin.estimation.functions.screen import GROWTH
from pymc_burnin.estimation.risks import MIN_RELAXATIONS
from pymc_burnin.estimation.transient.noise import Noise
from pymc_burnin.estimation.whittle.candidates import even_sample
from pymc_burnin.estimation.whittle.fit import FIRST_PAIRS

# Bins of draws, and decay times, are this factor apart: four to a doubling.
SPACING = 2**0.25
# In a pair of decays, the slower has from this share to all of the faster's amplitude.
LEAST_SLOW_SHARE = 0.01
# Power laws (1 + t / pT)**-p are gamma mixtures of decays. These p are about √2 apart.
POWERS = np.array([0.75, 1.01, 1.4, 2.0])[:, None, None]
# Prior weights of one decay, a random walk's even descent, a power law, and two decays.
FAMILY_WEIGHTS = (0.6, 0.1, 0.1, 0.2)
# Theory expects one decay at the noise's own rate. Such a one, within an octave, is this many times
# as likely as another; after a far start, which any rate would have shown, as many times more.
OWN_RATE_ODDS = 12
# A real path follows its shape only to within this share, however small the noise.
DISCREPANCY = 0.05
# An excursion's size is taken as Student's on this many degrees of freedom, a usual robust choice.
SCATTER_FREEDOM = 4


@dataclass(frozen=True)
class Decay:
    """The posterior of a transient, given that there is one."""

    log_evidence: float  # log Bayes factor over a stationary series
    p_value: float  # of the best candidate's residuals
    cuts: Array
    log_bias: Array  # of the mean squared bias that each cut leaves in the mean
    times: Array  # the decay time of what is left there


def fit_decay(series: Array, noise: Noise, start: int, *, far: bool) -> Decay:
    """Fit one ``(chain, draw)`` series that begins at draw `start`, after a `far` start or not."""
    chains, draws = series.shape
    shapes = _shapes(draws)
    edges, widths = shapes.edges, np.diff(shapes.edges)
    means = np.add.reduceat(series, edges[:-1], axis=1, dtype=float) / widths - noise.centre
    white = _whitening(edges, means.mean(axis=0), noise)

    whitened, observed = shapes.means @ white.T, white @ means.mean(axis=0)
    information, score = np.vecdot(whitened, whitened), whitened @ observed
    # Short of a far start, what the chains do not share is an excursion, and counts as noise.
    best = whitened[(score**2 / np.maximum(information, EPSILON)).argmax()]
    scatter = 0 if far else np.var(means @ white.T @ best) / max(best @ best, EPSILON)
    scale = max((SCATTER_FREEDOM + scatter) / (SCATTER_FREEDOM + chains - 1), 1)
    # The amplitude has one of several prior sds, from a quarter of an sd to a far start.
    spread = noise.variance * float(GROWTH) ** (2 * np.arange(-1, 3)[:, None])
    variance, total = 1 / (information / scale + 1 / spread), observed @ observed / scale
    residual = np.maximum(total - (score / scale) ** 2 * variance, 0)
    # The noise's scale is uncertain too, which makes the likelihood Student's.
    fall = np.log((noise.freedom + residual) / (noise.freedom + total))
    log_weight = (np.log(variance / spread) - (noise.freedom + len(widths) - 1) * fall) / 2

    prior, own = shapes.prior.copy(), np.exp(-(np.log2(shapes.times / noise.time) ** 2) * np.pi / 2)
    prior[: len(own)] *= 1 + OWN_RATE_ODDS ** (1 + far) * own
    weight = np.exp(log_weight - (peak := log_weight.max())) * prior
    evidence = peak + np.log(weight.sum() / (prior.sum() * len(spread)))
    squared = (weight * ((score / scale * variance) ** 2 + variance)).sum(axis=0) / weight.sum()

    bias, now = squared @ shapes.squares + EPSILON**4
    # The mean over the kept draws is this share of the first one, which tells the decay time.
    share = np.minimum(np.sqrt(bias / now), 1 / 2)
    times = np.maximum((draws - edges[:-1]) * share / (1 - share), 1)
    p_value = chdtrc(len(widths) - 1, residual.min())
    return Decay(float(evidence), float(p_value), start + edges[:-1], np.log(bias), times)


def _whitening(edges: Array, average: Array, noise: Noise) -> Array:
    """Return the matrix that whitens the bins' means and removes their unknown limit."""
    widths, of_sums = np.diff(edges), noise.variance_of_sum(np.abs(edges[:, None] - edges))
    covariance = -np.diff(np.diff(of_sums, axis=0)) / (2 * noise.chains * np.outer(widths, widths))
    covariance += np.diag((DISCREPANCY * average) ** 2 + EPSILON * np.diag(covariance))
    white = np.linalg.inv(np.linalg.cholesky(covariance))
    level = white.sum(axis=1)
    return np.asarray(white - np.outer(level, level @ white) / (level @ level))


@dataclass(frozen=True)
class _Shapes:
    """The candidates, which start at 1. The single decays come first, at these `times`."""

    edges: Array  # of the bins
    times: Array
    prior: Array
    means: Array  # (candidate, bin)
    squares: Array  # of the mean from each bin to the end, and of the mean in that bin


@lru_cache(maxsize=16)
def _shapes(draws: int) -> _Shapes:
    # Bins grow from one draw, and the second half is tiled by bins as wide as the last of those.
    growing = SPACING ** np.arange(np.log(draws / 2) / np.log(SPACING))
    even = np.linspace(draws / 2, draws, round(1 / (1 - 1 / SPACING)) + 1)
    edges = np.unique(np.concatenate([[0], growing, even]).astype(int))
    times = SPACING ** np.arange(int(np.log(4 * draws) / np.log(SPACING))) / 2
    t, walked = edges / times[:, None], np.minimum(edges / times[:, None], 2)
    laws = POWERS / (1 - POWERS) * (1 + t / POWERS) ** (1 - POWERS)
    sums = np.vstack(np.stack([-np.exp(-t), walked - walked**2 / 4, *laws]) * times[:, None])
    left = (sums[:, -1:] - sums[:, :-1]) / (draws - edges[:-1])
    basic = np.stack([left, np.diff(sums) / np.diff(edges)])

    first, second, size = even_sample(2 * FIRST_PAIRS)
    fast, slow = np.sort((np.array([first, second]) * len(times)).astype(int), axis=0)
    # One pair in seven has its two decays on opposite sides.
    share = np.where(np.arange(size.size) % 7, 1, -1) * LEAST_SLOW_SHARE**size * (slow > fast)
    means = basic.take(np.append(np.arange(len(sums)), fast), axis=1)
    means[:, len(sums) :] += share[:, None] * basic.take(slow, axis=1)
    slowest = [times, times, np.tile(times, POWERS.size), times[slow]]
    weights = [np.full(len(f), w / len(f)) for f, w in zip(slowest, FAMILY_WEIGHTS, strict=True)]
    # A bound is conditional on the run outlasting its decays, so the prior fades past those.
    prior = np.hstack(weights) / (1 + (np.hstack(slowest) * MIN_RELAXATIONS / (2 * draws)) ** 2)
    return _Shapes(edges, times, prior, means[1].copy(), np.square(means, out=means))
