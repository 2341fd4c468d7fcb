"""Rayleigh-Ritz on the monitored functions: the slowest combinations, and how slow they are.

A combination found in one fold of the cosine coefficients is measured in the other, since it
always looks slower than it is to the coefficients that chose it.
"""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array, restandardise
from pymc_burnin.estimation.cosine import Frequencies, across_chains, fold_of, transform
from pymc_burnin.estimation.features import Features, Kind
from pymc_burnin.estimation.spectrum import FOR_RATES, Z_LIMIT, fit_spectrum
from pymc_burnin.estimation.tails import variance_doubt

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
# A second rate needs this many times more evidence to be reported than to widen a limit.
REPORT_CAUTION = 4
# Candidates that get the fine fit, and modes that are split off each variable.
FINALISTS = 2
MODES = 3
# A mode that looks this many times slower in-sample than any cross-checked one is overfitted.
MAX_OVERFIT = 3.0


@dataclass(frozen=True)
class SlowModes:
    """The slowest rate on the draws after a cut. Times are relaxation times."""

    time: float
    time_lower: float
    time_upper: float
    mode_time: float  # as `time`, but on evidence enough to widen a bound and not to refuse one
    slowest: Array  # weights of the features in the slowest series
    modes: Array  # (mode, feature): weights of the leading modes
    suspects: Array  # the slowest single features
    coefficients: Array  # of every feature
    grid: Frequencies

    def transformed(self, weights: Array) -> Array:
        """Return the cosine coefficients of the series with these ``(series, feature)`` weights."""
        return np.tensordot(weights.astype(np.float32), self.coefficients, axes=1)


def find_slow_modes(features: Features, cut: int, rivals: int) -> SlowModes:
    """Estimate the slowest rate. `rivals` counts the functions that the features came from."""
    coefficients, grid = transform(features.values[..., cut:])
    # A feature that only moved before the cut is left with rounding, which has no spectrum.
    coefficients[np.ptp(features.values[..., cut:], axis=(1, 2)) == 0] = 0
    rotated = across_chains(coefficients)
    bands = _bands(grid, rotated.shape[1])
    folds = fold_of(*rotated.shape[1:])
    found = [
        _search(rotated, grid, bands, folds == f, features, features.chosen_by[f]) for f in (0, 1)
    ]
    crossed = np.where(folds == 1, *(np.tensordot(w, rotated, axes=1) for w in found))
    coarse = fit_spectrum(crossed, grid)
    finalists = np.argsort(-coarse.time_lower(1))[:FINALISTS]
    singles = np.flatnonzero(~np.isin(features.kind, NOT_ALONE))
    log_time, spread = fit_spectrum(coefficients[singles], grid).log_time(rivals)
    suspects = singles[np.argsort(Z_LIMIT * spread - log_time)[: FINALISTS + 1]]
    fit = fit_spectrum(np.concatenate([crossed[finalists], rotated[suspects[:1]]]), grid, FOR_RATES)
    checked, single = fit[:-1], fit[-1:]
    tried = REPORT_CAUTION * len(crossed)
    best = int(checked.time_lower(tried).argmax())
    modes = _leading_modes(rotated, grid, bands[finalists[best] % len(bands)], features)
    in_sample = fit_spectrum(np.tensordot(modes, rotated, axes=1), grid).time()

    # The rate of a series with heavy tails rests on its few excursions, which Whittle ignores.
    leaders = np.stack([modes[0], np.arange(len(features.kind)) == suspects[0]])
    doubt = variance_doubt(restandardise(features.combine(leaders)[..., cut:], 0))[1]
    time, lower_limit = checked.time(tried)[best], checked.time_lower(tried, doubt[0])[best]
    # The coarse fit leans on the low frequencies, where a tail of slower rates would show.
    upper = max(time, *checked.time_upper(), *coarse[finalists].time_upper())
    upper = time * np.exp(np.hypot(np.log(upper / time), Z_LIMIT * np.sqrt(doubt.sum())))
    # One fold alone can hold the evidence, as when two chains disagree.
    floor = single.time_lower(rivals, doubt[1])[0]
    upper = max(upper, single.time_upper(rivals)[0] if floor > time else single.time(rivals)[0])
    honest = in_sample <= MAX_OVERFIT * upper
    # Screened axes fit the noise of thousands of columns, so one that is as slow names the mode.
    rival = single.time_upper(rivals)[0] if Kind.AXIS in features.kind else 0
    joint = honest[0] and in_sample[0] >= floor and time > rival
    return SlowModes(
        time=max(time, floor),
        time_lower=max(lower_limit, floor),
        time_upper=upper,
        mode_time=max(*checked.time(), floor),
        slowest=leaders[0 if joint else 1],
        modes=modes[honest] if joint or not rival else leaders[1:],
        suspects=suspects,
        coefficients=coefficients,
        grid=grid,
    )


def whitening(covariance: Array) -> Array:
    """Return W with ``W.T @ covariance @ W = I``, leaving out degenerate directions."""
    variances, directions = np.linalg.eigh(covariance)
    real = variances > max(MIN_VARIANCE * variances[-1], 0)
    white: Array = directions[:, real] / np.sqrt(variances[real])
    return white


def _bands(grid: Frequencies, chains: int) -> list[int]:
    """Return, for each cut-off, how many kept frequencies lie under it."""
    cutoffs = [grid.length / BAND_RATIO]
    while cutoffs[-1] / BAND_RATIO >= max(2, 2 * MIN_BAND_COEFFICIENTS / chains):
        cutoffs.append(cutoffs[-1] / BAND_RATIO)
    return [grid.below(cutoff) for cutoff in cutoffs]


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
    covariance = sample @ sample.T
    covariance[np.diag_indices(len(kind))] *= 1 + NONLINEAR_RIDGE * ~np.isin(
        kind, [Kind.VALUE, Kind.AXIS]
    )
    white = whitening(covariance)
    if white.size == 0:
        return [np.zeros((len(sample), 1))] * len(ends)
    low = white.T @ sample[:, : ends.max()]
    return [white @ np.linalg.eigh(low[:, :end] @ low[:, :end].T)[1] for end in ends]


def _leading_modes(rotated: Array, grid: Frequencies, band: int, features: Features) -> Array:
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
