"""Rayleigh-Ritz on the monitored functions: their slowest combinations, over one step and many.

A combination always looks slower than it is to the draws that chose it. So it is found in one half
of the run and measured in the other.
"""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import BLOCK_VALUES, EPSILON, Array, batch_means, restandardise
from pymc_burnin.estimation.functions.features import Features
from pymc_burnin.estimation.functions.screen import GROWTH, LEADING
from pymc_burnin.estimation.risks import Z_LIMIT

# A half must hold this many batches for their covariance to show a direction.
MIN_BATCHES = 12


@dataclass(frozen=True)
class Half:
    """The features' covariances in one half of the run."""

    values: Array
    steps: int  # in the covariances of single draws
    variance: Array
    lagged: Array  # of each draw with the next
    batches: Array  # (length, feature, feature): of batch means, times their length
    counts: Array  # of batches, for each length
    white: Array  # (feature, direction): the uncorrelated unit combinations that it may choose

    def step(self) -> Array:
        """Return P - S on the directions."""
        return np.asarray(self.white.T @ self.lagged @ self.white)

    def spread(self, weights: Array) -> Array:
        """Return the variance of each ``(series, feature)`` combination."""
        return np.asarray(np.maximum(np.vecdot(weights @ self.variance, weights), EPSILON))


def halves_of(features: Features) -> list[Half]:
    chains, draws = features.values.shape[1:]
    longest = min(draws // 2, chains * (draws // 2) // MIN_BATCHES)
    levels = max((longest.bit_length() - 1) // (GROWTH.bit_length() - 1), 1)
    parts = np.array_split(features.values, 2, axis=2)
    return [_half(part, features, features.chosen[:, h], levels) for h, part in enumerate(parts)]


def slowest_mode(halves: list[Half]) -> Array:
    """Return the series with the longest memory, each half of it chosen by the other."""
    found, scores = [], []
    for train, test in (halves, halves[::-1]):
        directions = np.linalg.eigh(train.white.T @ train.batches @ train.white)[1][..., -1]
        found.append(weights := directions @ train.white.T)
        # The lower limit of each one's integrated time, at the batch length that shows it best.
        times = np.vecdot(weights @ test.batches, weights) / test.spread(weights)
        scores.append((times * np.exp(-Z_LIMIT * np.sqrt(2 / test.counts))[:, None]).max(axis=0))
    best = np.add(*scores).argmax()
    return crossed(halves, found[0][best], found[1][best])


def one_step(halves: list[Half]) -> tuple[float, float, list[Array]]:
    """Return the norm of P - S, measured and in-sample, and each half's function that attains it.

    Frequency 0 shows neither a rate near -1 nor an oscillation, and for a chain that is not
    reversible beta is a singular value.
    """
    norms, weights = [], []
    for train, test in (halves, halves[::-1]):
        left, singular, right = np.linalg.svd(train.step())
        # The leading direction can be an accident of a rare state, so the next ones are tried too.
        earlier, later = (side[:LEADING] @ train.white.T for side in (left.T, right))
        spread = np.sqrt(test.spread(earlier) * test.spread(later))
        measured = np.vecdot(earlier @ test.lagged, later) / spread
        norms.append((measured.max(), singular[measured.argmax()]))
        weights.append(later[measured.argmax()])
    norm, in_sample = np.clip(np.mean(norms, axis=0), 0, 1)
    return float(norm), float(in_sample), weights


def crossed(halves: list[Half], first: Array, second: Array) -> Array:
    """Join the first half under the second's weights to the second half under the first's."""
    if first @ (halves[0].variance + halves[1].variance) @ second < 0:
        second = -second
    pairs = zip(halves, (second, first), strict=True)
    parts = [weights.astype(np.float32) @ half.values.swapaxes(0, 1) for half, weights in pairs]
    series: Array = restandardise(np.concatenate(parts, axis=1)[None])[0]
    return series


def _half(values: Array, features: Features, chosen: Array, levels: int) -> Half:
    count, chains, _ = values.shape
    means, batches, counts = values, [], []
    for level in range(1, levels + 1):
        means = batch_means(means, GROWTH)
        flat = means.reshape(count, -1).astype(float)
        flat -= (centre := flat.mean(axis=1, keepdims=True))
        batches.append(flat @ flat.T * (GROWTH**level / flat.shape[1]))
        counts.append(flat.shape[1])
    # Rates too slow for a sample of this size show in the batches.
    sample = values[..., : max(2 * BLOCK_VALUES // (count * chains), GROWTH**2)] - centre[..., None]
    flat, first, last = sample.reshape(count, -1), sample[..., 0], sample[..., -1]
    # The flat product also pairs each chain's end with the next chain's start.
    lagged = flat[:, :-1] @ flat[:, 1:].T - last[:, :-1] @ first[:, 1:].T
    variance = flat @ flat.T - (first @ first.T + last @ last.T) / 2
    steps = flat.shape[1] - chains

    # Each function that is not linear adds noise to the search, so only the slowest take part.
    nonlinear = np.arange(count) >= features.linear
    slowness = np.log1p(np.diagonal(batches, axis1=1, axis2=2)).sum(axis=0) * chosen * nonlinear
    used = chosen & (~nonlinear | (slowness >= np.sort(slowness)[-2 * LEADING :][0]))
    # Directions smaller than this are the rounding of single precision. The floor keeps some.
    floored = variance / steps + EPSILON**2 * np.eye(count)
    sizes, directions = np.linalg.eigh(floored[used][:, used])
    real = sizes > EPSILON**1.5 * sizes[-1]
    white = np.zeros((count, real.sum()))
    white[used] = directions[:, real] / np.sqrt(sizes[real])
    figures = variance / steps, lagged / steps, np.array(batches), np.array(counts), white
    return Half(values, steps, *figures)
