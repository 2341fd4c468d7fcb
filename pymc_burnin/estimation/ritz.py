"""Rayleigh-Ritz on the monitored functions: the combinations with the most low-frequency power.

A combination found in one fold of the cosine coefficients is measured in the other, since it
always looks slower than it is to the coefficients that chose it.
"""

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.cosine import Frequencies, fold_of
from pymc_burnin.estimation.features import Features, Kind

# Directions with less than this share of the largest variance are single-precision rounding.
MIN_VARIANCE = 1e-9
# Slowness is power below a cut-off. Cut-offs fall by this factor while a fold keeps this many
# coefficients under them, so that a slow mode under noise and a clean fast one both get a turn.
BAND_RATIO = 4
MIN_BAND_COEFFICIENTS = 12
# Each function that is not a column adds noise to the search, so only the slowest take part.
MAX_NONLINEAR = 8
# Those functions carry this much added noise in the search. Without it, their small differences
# single out one rare excursion and pass it off as a slow mode.
NONLINEAR_RIDGE = 0.005
# Not judged alone: an axis is fitted to the draws, and a state's indicator is too far from normal.
NOT_ALONE = (Kind.AXIS, Kind.STATE)
# Modes that are split off each variable; those beyond are left to its own fit.
MODES = 3


def whitening(covariance: Array, kind: Array) -> Array:
    """Return uncorrelated unit combinations of features, leaving out degenerate directions."""
    variances, directions = np.linalg.eigh(covariance)
    real = directions[:, variances > max(MIN_VARIANCE * variances[-1], 0)]
    ridge = NONLINEAR_RIDGE * np.diag(covariance) * ~np.isin(kind, [Kind.VALUE, Kind.AXIS])
    factor = np.linalg.cholesky(real.T @ (covariance + np.diag(ridge)) @ real)
    white: Array = np.linalg.solve(factor, real.T).T
    return white


def cutoffs(grid: Frequencies, chains: int) -> list[int]:
    """Return, for each cut-off, how many kept frequencies lie under it."""
    limits = [grid.length / BAND_RATIO]
    while limits[-1] / BAND_RATIO >= max(2, 2 * MIN_BAND_COEFFICIENTS / chains):
        limits.append(limits[-1] / BAND_RATIO)
    return [grid.below(cutoff) for cutoff in limits]


def cross_checked(rotated: Array, grid: Frequencies, bands: list[int], features: Features) -> Array:
    """Return candidate series whose coefficients in each fold follow the other fold's choice.

    The first half are combinations, one for each band; the second half are single features.
    """
    folds = fold_of(*rotated.shape[1:])
    found = [
        _search(rotated, grid, bands, folds == f, features, features.chosen_by[f]) for f in (0, 1)
    ]
    return np.where(folds == 1, *(np.tensordot(weights, rotated, axes=1) for weights in found))


def _search(
    rotated: Array,
    grid: Frequencies,
    bands: list[int],
    part: Array,
    features: Features,
    usable: Array,
) -> Array:
    """Return the slowest combination for each band, then the slowest single feature for each."""
    frequency, row = np.nonzero(part.T)
    sample = rotated[:, row, frequency] * np.sqrt(grid.weights[frequency])
    ends = np.searchsorted(frequency, bands)
    energy = np.cumsum(sample**2, axis=1)
    total = np.maximum(energy[:, -1], np.finfo(float).tiny)
    shares = energy[:, ends - 1] / total[:, None] * usable[:, None]

    weights = np.zeros((2, len(bands), len(sample)), dtype=np.float32)
    used = _participants(features.kind, usable, np.log1p(shares * energy.shape[1] / ends).sum(1))
    for index, directions in enumerate(_ritz(sample[used], ends, features.kind[used])):
        weights[0, index, used] = directions[:, -1]
    single = (shares * ~np.isin(features.kind, NOT_ALONE)[:, None]).argmax(axis=0)
    weights[1, np.arange(len(bands)), single] = 1 / np.sqrt(np.maximum(total[single], 1e-20))
    return weights.reshape(-1, len(sample))


def _participants(kind: Array, usable: Array, slowness: Array) -> Array:
    nonlinear = usable & np.isin(kind, [Kind.FOLDED, Kind.SCORE, Kind.RADIUS])
    ranked = np.flatnonzero(nonlinear)[np.argsort(-slowness[nonlinear])]
    used = usable.copy()
    used[ranked[MAX_NONLINEAR:]] = False
    return used


def _ritz(sample: Array, ends: Array, kind: Array) -> list[Array]:
    """For each band, unit-variance directions in rising order of their power within it."""
    white = whitening(sample @ sample.T, kind)
    if white.size == 0:
        return [np.zeros((len(sample), 1))] * len(ends)
    low = white.T @ sample[:, : ends.max()]
    return [white @ np.linalg.eigh(low[:, :end] @ low[:, :end].T)[1] for end in ends]


def leading_modes(rotated: Array, grid: Frequencies, band: int, features: Features) -> Array:
    """Return the slowest combinations in all the coefficients, with unit variance."""
    count, chains, _ = rotated.shape
    sample = (rotated * np.sqrt(grid.weights / (chains * grid.length))).swapaxes(1, 2)
    sample = sample.reshape(count, -1)
    slowness = np.vecdot(sample[:, : band * chains], sample[:, : band * chains])
    used = _participants(features.kind, np.ones(count, dtype=bool), slowness)
    directions = _ritz(sample[used], np.array([band * chains]), features.kind[used])[0][
        :, : -MODES - 1 : -1
    ]
    modes = np.zeros((directions.shape[1], count), dtype=np.float32)
    modes[:, used] = directions.T
    return modes
