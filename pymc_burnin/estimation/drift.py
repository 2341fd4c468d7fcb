"""A slow transient, followed below the noise of any window by fitting its whole decay.

Each chain is fitted as a common level plus its own multiple of one exponential.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from pymc_burnin.estimation.arrival import SLOW_TRANSIENT, restarted_recipe
from pymc_burnin.estimation.checks import FALSE_REFUSAL
from pymc_burnin.estimation.columns import Array, restandardise
from pymc_burnin.estimation.cosine import transform
from pymc_burnin.estimation.spectrum import Z_LIMIT, fit_spectrum
from pymc_burnin.estimation.tails import variance_doubt

# The run is fitted as the means of this many stretches, which need a few draws each.
STRETCHES = 64
MIN_DRAWS = 3 * STRETCHES
# Decay times tried, in stretches and 5% apart. The slowest is a straight line within the run.
TIMES = np.geomspace(0.5, 2 * STRETCHES, 114)
# Windows follow a transient to its end if it decays within this share of the run.
SLOW_SHARE = 0.06
# An approach is taken as exponential from the earliest stretch that no later one rejects at this
# risk. Random walks and escapes from a trap are so only at their very end.
MISFIT_RISK = 0.01
# The kept draws overrule a forecast that they fit worse than a constant by this much chi-squared.
CONTRADICTED = 3.0
# An approach whose decay time has fallen by this factor is speeding up, and ends where it seems to.
QUICKENING = 1.15
# A decay is slow only if its time is two standard errors above half the least slow one.
CLEARLY_SLOW = 4.0

_DECAYS = np.exp(-np.arange(STRETCHES)[:, None] / TIMES)  # (stretch, time)


@dataclass(frozen=True)
class Drift:
    """From draw `entry`, a `displacement` in sds of the chain average decays in `time` draws."""

    entry: int
    displacement: float
    time: float
    time_upper: float
    whole: bool  # the fit holds from the start, but for a wild first stretch

    @property
    def n0(self) -> int:
        return int(restarted_recipe(self.entry, self.displacement, self.time))


def steepest(series: Array, cut: int, rivals: int) -> list[int]:
    """List the one series whose kept draws slope most, unless uncorrelated noise would do that."""
    first = _first_kept(series, cut)
    means = _stretch_means(series).mean(axis=1)[:, first:]
    means -= means.mean(axis=1, keepdims=True)
    shapes = (_DECAYS[first:] / _DECAYS[first])[:, TIMES >= SLOW_SHARE * STRETCHES]
    shapes -= shapes.mean(axis=0)
    explained = ((means @ shapes) ** 2 / np.vecdot(shapes.T, shapes.T)).max(axis=1)
    noise = (np.vecdot(means, means) - explained) / (means.shape[1] - 3)
    evidence = explained / np.maximum(noise, np.finfo(np.float32).tiny)
    return [int(row) for row in evidence.argsort()[-1:] if evidence[row] > _least_evidence(rivals)]


def fit_drift(series: Array, cut: int, rivals: int) -> Drift | None:
    """Fit one ``(chain, draw)`` series; None unless it decays far more slowly than its noise."""
    chains, draws = series.shape
    stretch, means = draws / STRETCHES, _stretch_means(series)
    fits = _Fits.of(means, _first_kept(series, cut))
    places = (np.arange(cut, draws) + 0.5) / stretch - 0.5
    residuals = series[:, cut:] - np.outer(fits.size[-1], np.exp(-places / TIMES[fits.time[-1]]))
    density, noise_time, margin = _noise(residuals)
    # Removing a trend takes low-frequency power with it, which one sd more makes up for.
    variance = density * margin / stretch

    entry = fits.earliest(means, variance)
    if TIMES[fits.time[entry // 2]] > QUICKENING * TIMES[fits.time[entry]]:
        return None
    time, excess = TIMES[fits.time[entry]] * stretch, fits.squares[entry] - fits.least[entry]
    slow = max(SLOW_SHARE * draws, SLOW_TRANSIENT * noise_time)
    if time < slow or not excess[TIMES * stretch <= slow / 2].min() > CLEARLY_SLOW * variance > 0:
        return None
    # Only what the chains share biases their mean; the rest shows in the spectrum. If they move
    # together, their average is noisier than any of them suggests.
    shape = fits.size[entry].mean() * _DECAYS[entry:, fits.time[entry]]
    of_average = max(variance / chains, _noise(residuals.mean(axis=0, keepdims=True))[0] / stretch)
    if shape.size * shape.var() < _least_evidence(rivals) * of_average:
        return None
    # The sd of the chain average, were the noise as slow as the drift.
    unit = np.sqrt(of_average * stretch / (2 * time))
    upper = TIMES[excess < Z_LIMIT**2 * variance].max() * stretch
    displacement = max(abs(shape[0]) / unit, 1.0)
    return Drift(int((entry + 0.5) * stretch), displacement, time, upper, whole=entry <= 1)


@dataclass(frozen=True)
class _Fits:
    """Least squares from each stretch on, up to the first that is wholly kept."""

    squares: Array  # (start, time): the misfit with each decay time
    least: Array
    time: Array  # the best, as a place in `TIMES`
    level: Array
    size: Array  # (start, chain)

    @classmethod
    def of(cls, means: Array, last: int) -> "_Fits":
        y = means.T[:, None, :]
        terms = np.ones((STRETCHES, 1)), _DECAYS, _DECAYS**2, y.mean(axis=2), (y**2).sum(axis=2)
        count, x, xx, total, yy = (_sums_to_end(term)[: last + 1] for term in terms)
        xy = _sums_to_end(_DECAYS[..., None] * y)[: last + 1]
        level = (total - x * xy.mean(axis=2) / xx) / (count - x**2 / xx)
        size = (xy - (level * x)[..., None]) / xx[..., None]
        squares = yy - len(means) * level * total - np.vecdot(size, xy)
        best = np.arange(last + 1), squares.argmin(axis=1)
        return cls(squares, squares[best], best[1], level[best], size[best])

    def earliest(self, means: Array, variance: float) -> int:
        """Return the first start whose fit holds for the rest of the run."""
        chains, starts = len(means), np.arange(len(self.time))
        curves = self.level[:, None, None] + self.size[..., None] * _DECAYS.T[self.time, None]
        # Row j, column s: the misfit of the fit from stretch s, over the stretches from j on.
        misfit = _sums_to_end(((means - curves) ** 2).sum(axis=1).T)[starts]
        beaten = np.tril(misfit - self.least[:, None]).max(axis=0)
        kept = means[:, starts[-1] :]
        holds = (
            (beaten < chdtri(chains + 2, MISFIT_RISK) * variance)
            & (self.least < chdtri(chains * (STRETCHES - starts - 1) - 2, MISFIT_RISK) * variance)
            & (misfit[-1] - kept.size * kept.var() < CONTRADICTED * variance)
        )
        return int(holds.argmax() if holds.any() else starts[-1])


def _noise(residuals: Array) -> tuple[float, float, float]:
    """Return a chain's spectral density at 0, its time, and the factor of one sd in the density."""
    values = restandardise(residuals[None].astype(np.float32), 0)
    fit = fit_spectrum(*transform(values))
    margin = np.exp(np.sqrt(fit.log_density_sd**2 + variance_doubt(values)[1]))
    return residuals.var() * np.exp(fit.log_density[0]), fit.time()[0], margin[0]


def _least_evidence(rivals: int) -> float:
    return float(chdtri(1, FALSE_REFUSAL / rivals))


def _first_kept(series: Array, cut: int) -> int:
    return int(np.ceil(cut * STRETCHES / series.shape[-1]))


def _stretch_means(series: Array) -> Array:
    edges = np.linspace(0, series.shape[-1], STRETCHES + 1).astype(int)
    means: Array = np.add.reduceat(series, edges[:-1], axis=-1) / np.diff(edges)
    return means


def _sums_to_end(values: Array) -> Array:
    return np.cumsum(values[::-1], axis=0)[::-1]
