"""The mass of a region, by bridge sampling against a normal density fitted to its draws."""

import math
from collections.abc import Callable

import numpy as np
from scipy import optimize, special

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.sample import Sample
from pymc_burnin.search.shape import fit_shape
from pymc_burnin.search.space import Space

# These draws have covered their region, so its true spread is not much wider than theirs.
MAX_WIDENING = 2.0
# Stein's identities give 1 and 0 for these two. The limits lie five errors from that for a hundred
# independent draws, so that a thousand coordinates can all pass.
LEAST_COVERED, MAX_LEANING = 0.3, 0.7
# Two regions are alike if their correlations account for the same mass within this many nats for
# each coordinate, as a short chain's slow mixing alone can.
ALIKE = 0.1
# A scout's draws are worth about this many independent ones in such a region.
EFFECTIVE_DRAWS = 20


class Approximation:
    """A normal density, times the draws' own frequencies for each discrete coordinate."""

    def __init__(self, draws: Sample, space: Space) -> None:
        self._discrete = space.discrete
        real, self._whole = draws.points[:, ~space.discrete], draws.points[:, space.discrete]
        self._centre = real.mean(axis=0)
        least = 1e-12 * (1 + np.abs(self._centre))
        self._shape = fit_shape(real, draws.gradient[:, ~space.discrete], least, MAX_WIDENING)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        points = np.empty((count, len(self._discrete)))
        noise = rng.normal(size=(count, len(self._centre)))
        points[:, ~self._discrete] = self._centre + self._shape.push(noise)
        rows = rng.integers(len(self._whole), size=(count, self._whole.shape[1]))
        points[:, self._discrete] = np.take_along_axis(self._whole, rows, axis=0)
        return points

    def logp(self, points: Array) -> Array:
        z = (points[:, ~self._discrete] - self._centre) / self._shape.scale
        volume = np.log(self._shape.scale * np.sqrt(2 * np.pi)).sum()
        if (mixing := self._shape.mixing) is not None:
            z, volume = z @ np.linalg.pinv(mixing).T, volume + np.linalg.slogdet(mixing)[1]
        logp: Array = -(z**2).sum(axis=1) / 2 - volume
        for seen, values in zip(self._whole.T, points[:, self._discrete].T, strict=True):
            logp += np.log((values[:, None] == seen).mean(axis=1))
        return logp


def is_settled(draws: Sample, smooth: Array) -> bool:
    """Whether a chain has covered a mode, rather than crept along a slope.

    Over a whole mode, each gradient has mean 0 and covariance -1 with its coordinate (Stein).
    """
    x, g = draws.points[:, smooth], draws.gradient[:, smooth]
    covered = -((x - x.mean(axis=0)) * (g - g.mean(axis=0))).mean(axis=0)
    return bool(np.all(covered > LEAST_COVERED) and leaning(draws, smooth) < MAX_LEANING)


def leaning(draws: Sample, smooth: Array) -> float:
    """Return the largest mean gradient in any coordinate, in nats for each sd of the draws."""
    slopes = draws.gradient.mean(axis=0) * draws.points.std(axis=0)
    return float(np.abs(slopes[smooth]).max(initial=0))


def rough_log_mass(draws: Sample, space: Space) -> float:
    """Return the mean log density plus the fitted entropy: enough to rank regions by."""
    return float(np.mean(draws.logp - Approximation(draws, space).logp(draws.points)))


def log_ratio_if_alike(draws: Sample, other: Sample, space: Space) -> tuple[float, float] | None:
    """Return the log ratio of two regions' masses and its error, if they have one shape.

    In hundreds of correlated coordinates no bridge spans the gap to a normal density. Each
    coordinate's spread given the others is still well known, from its gradient, and what that
    leaves out cancels between regions that are correlated alike.
    """

    def conditional(sample: Sample) -> float:
        sd = np.fmin(sample.points.std(axis=0), 1 / sample.gradient.std(axis=0))
        return float(sample.logp.mean() + np.log(sd[~space.discrete]).sum())

    ratio = conditional(draws) - conditional(other)
    # The rough mass errs the other way with correlation, so the two differ if the shapes do.
    if (
        abs(rough_log_mass(draws, space) - rough_log_mass(other, space) - ratio)
        < ALIKE * space.size
    ):
        return ratio, math.sqrt(space.size / EFFECTIVE_DRAWS)
    return None


def log_mass(
    draws: Sample,
    contains: Callable[[Array], Array],
    density: Density,
    rng: np.random.Generator,
    *,
    settled: bool,
) -> tuple[float, float]:
    """Return the log mass of the region that `draws` sample, and its standard error.

    Bennett's (1976) estimator, the optimal bridge of Meng and Wong (1996). One half of the draws
    fits the normal density and the other is compared with it, and then the halves change places.
    """
    half = len(draws) // 2
    own, proposed = [], []
    for fitted, compared in ((draws[:half], draws[half:]), (draws[half:], draws[:half])):
        normal = Approximation(fitted, density.space)
        points = normal.draw(len(compared), rng)
        valid = contains(points) & (np.abs(points[:, density.space.circular]) <= np.pi).all(axis=1)
        own.append(compared.logp - normal.logp(compared.points))
        proposed.append(np.where(valid, density(points).logp, -np.inf) - normal.logp(points))
    ratios = np.fmax(np.concatenate(proposed), -np.inf)
    estimate, error = _bridge(np.fmin(np.concatenate(own), np.inf), ratios)
    if not settled:
        # The bridge trusts the draws. Importance sampling does not, and seldom errs upwards.
        estimate = min(estimate, special.logsumexp(ratios) - np.log(len(ratios)))
    return estimate, error


def _bridge(own: Array, proposed: Array) -> tuple[float, float]:
    """Both hold log ratios of the density to the normal one: at its own draws, and the normal's."""
    if not (np.isfinite(own).any() and np.isfinite(proposed).any()):
        return -np.inf, np.inf

    def overlaps(log_mass: float) -> Array:
        terms = special.log_expit([proposed - log_mass, log_mass - own])
        return np.asarray(special.logsumexp(terms, axis=1))

    finite = np.concatenate([own[np.isfinite(own)], proposed[np.isfinite(proposed)]])
    room = 2 * np.log(2 * len(own)) + 1e-9 * np.abs(finite).max()
    root = optimize.brentq(
        lambda c: np.subtract(*overlaps(c)), finite.min() - room, finite.max() + room, disp=False
    )
    # For independent draws the variance is under 1 / overlap. Twice that allows for correlation.
    # Without overlap, the two sets of ratios spread as the root of the gap between them.
    gap = -overlaps(root)[0]
    return float(root), float(np.sqrt(2 * (np.exp(gap) if gap < 0 else 1 + gap)))
