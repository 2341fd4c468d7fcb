"""The mass of a region, by bridge sampling against a normal density fitted to its draws."""

from collections.abc import Callable

import numpy as np
from scipy import optimize, special

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Sample
from pymc_burnin.search.shape import fit_shape

# These draws have covered their region, so its true spread is not much wider than theirs.
MAX_WIDENING = 2.0


class Approximation:
    """A normal density, times the draws' own frequencies for each discrete coordinate."""

    def __init__(self, draws: Sample, discrete: Array) -> None:
        self._discrete = discrete
        real, self._whole = draws.points[:, ~discrete], draws.points[:, discrete]
        self._centre = real.mean(axis=0)
        least = 1e-12 * (1 + np.abs(self._centre))
        self._shape = fit_shape(real, draws.gradient[:, ~discrete], least, MAX_WIDENING)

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
    covered = -((x - x.mean(axis=0)) * g).mean(axis=0)
    return bool(np.all((covered > 0.3) & (np.abs(g.mean(axis=0)) * x.std(axis=0) < 0.7)))


def rough_log_mass(draws: Sample, discrete: Array) -> float:
    """Return the mean log density plus the fitted entropy: enough to rank regions by."""
    return float(np.mean(draws.logp - Approximation(draws, discrete).logp(draws.points)))


def log_mass(
    draws: Sample,
    contains: Callable[[Array], Array],
    density: Density,
    discrete: Array,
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
        normal = Approximation(fitted, discrete)
        points = normal.draw(len(compared), rng)
        own.append(compared.logp - normal.logp(compared.points))
        proposed.append(
            np.where(contains(points), density(points)[0], -np.inf) - normal.logp(points)
        )
    ratios = np.fmax(np.concatenate(proposed), -np.inf)
    estimate, error = _bridge(np.concatenate(own), ratios)
    if not settled:
        # The bridge trusts the draws. Importance sampling does not, and seldom errs upwards.
        estimate = min(estimate, special.logsumexp(ratios) - np.log(len(ratios)))
    return estimate, error


def _bridge(own: Array, proposed: Array) -> tuple[float, float]:
    """Both hold log ratios of the density to the normal one: at its own draws, and the normal's."""
    own = np.fmin(own, np.inf)
    if not (np.isfinite(own).any() and np.isfinite(proposed).any()):
        return -np.inf, np.inf

    def overlaps(log_mass: float) -> Array:
        terms = special.log_expit([proposed - log_mass, log_mass - own])
        return np.asarray(special.logsumexp(terms, axis=1))

    finite = np.concatenate([own[np.isfinite(own)], proposed[np.isfinite(proposed)]])
    room = 2 * np.log(2 * len(own))
    root = optimize.brentq(
        lambda c: np.subtract(*overlaps(c)), finite.min() - room, finite.max() + room, disp=False
    )
    # 1/overlap - 2/n is the variance for independent draws; the rest allows for correlation.
    return float(root), float(np.sqrt(2 * np.exp(-overlaps(root)[0])))
