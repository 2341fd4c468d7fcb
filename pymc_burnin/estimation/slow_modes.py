"""The slowest rate of the monitored functions, its limits, and the modes that carry it."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation import ritz
from pymc_burnin.estimation.columns import Array, restandardise
from pymc_burnin.estimation.cosine import Frequencies, across_chains, transform
from pymc_burnin.estimation.features import Features, Kind
from pymc_burnin.estimation.spectrum import FOR_RATES, Z_LIMIT, Fit, fit_spectrum
from pymc_burnin.estimation.tails import variance_doubt

# A second rate needs this many times more evidence to be reported than to widen a limit.
REPORT_CAUTION = 4
# Rayleigh-Ritz approaches a rate from below, as the slowest function is seldom exactly among the
# features. On finite chains the time falls a few percent short, which the upper limit allows for.
RITZ_ALLOWANCE = 1.05
# Single features that the checks look at.
SUSPECTS = 3
# A column with this share of a combination's low-frequency power is as good, within the noise.
AS_PURE = 0.7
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
    bands = ritz.cutoffs(grid, rotated.shape[1])
    crossed = ritz.cross_checked(rotated, grid, bands, features)
    suspects = _slowest_alone(coefficients, grid, features.kind, rivals)

    # The best combination, the best cross-checked feature and the top suspect get the fine fit.
    coarse = fit_spectrum(crossed, grid)
    finalists = coarse.time_lower(1).reshape(2, -1).argmax(axis=1) + np.array([0, len(bands)])
    fine = fit_spectrum(
        np.concatenate([crossed[finalists], rotated[suspects[:1]]]), grid, FOR_RATES
    )
    checked, single, tried = fine[:-1], fine[-1:], REPORT_CAUTION * len(crossed)
    best = int(checked.time_lower(tried).argmax())
    modes = ritz.leading_modes(rotated, grid, bands[finalists[0]], features)
    leaders = np.stack([modes[0], np.arange(len(features.kind)) == suspects[0]])

    # The rate of a series with heavy tails rests on its few excursions, which Whittle ignores.
    doubt = variance_doubt(restandardise(features.combine(leaders)[..., cut:], 0))[1]
    time = checked.time(tried)[best]
    # The coarse fit leans on the low frequencies, where a tail of slower rates would show.
    limits = [
        *checked.time(tried),
        checked.time_upper()[best],
        coarse.time_upper()[finalists[best]],
    ]
    margin = np.hypot(np.log(max(limits) / time), Z_LIMIT * np.sqrt(doubt.sum()))
    # One fold alone can hold the evidence, as when two chains disagree.
    floor = single.time_lower(rivals, doubt[1])[0]
    of_single = single.time_upper(rivals) if floor > time else single.time(rivals)
    upper = max(RITZ_ALLOWANCE * time * np.exp(margin), of_single[0])

    in_sample = fit_spectrum(np.tensordot(modes, rotated, axes=1), grid).time()
    honest = in_sample <= MAX_OVERFIT * upper
    # Screened axes fit the noise of thousands of columns, so a column that does as well wins.
    if Kind.AXIS in features.kind and _as_pure(
        single, checked[best:], crossed[finalists[best]], grid
    ):
        modes[0], honest[0] = leaders[1], True
    return SlowModes(
        time=max(time, floor),
        time_lower=max(checked.time_lower(tried, doubt[0])[best], floor),
        time_upper=upper,
        mode_time=max(*checked.time(), floor),
        slowest=modes[0] if honest[0] and in_sample[0] >= floor else leaders[1],
        modes=modes[honest],
        suspects=suspects,
        coefficients=coefficients,
        grid=grid,
    )


def _slowest_alone(coefficients: Array, grid: Frequencies, kind: Array, rivals: int) -> Array:
    singles = np.flatnonzero(~np.isin(kind, ritz.NOT_ALONE))
    log_time, spread = fit_spectrum(coefficients[singles], grid).log_time(rivals)
    return singles[np.argsort(Z_LIMIT * spread - log_time)[:SUSPECTS]]


def _as_pure(single: Fit, combined: Fit, coefficients: Array, grid: Frequencies) -> bool:
    """Tell whether a feature has as much of its variance near frequency 0 as a combination has."""
    variance = (coefficients**2 * grid.weights).sum(axis=1).mean() / grid.length
    return bool(np.exp(single.log_density[0] - combined.log_density[0]) * variance > AS_PURE)
