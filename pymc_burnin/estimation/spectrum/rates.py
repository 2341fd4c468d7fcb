"""The slowest rate of the monitored functions, its limits, and the mode that carries it."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.functions.features import Features
from pymc_burnin.estimation.risks import MIN_RELAXATIONS, Z_LIMIT
from pymc_burnin.estimation.spectrum import ritz
from pymc_burnin.estimation.spectrum.scalars import Scalars
from pymc_burnin.estimation.spectrum.tails import variance_error
from pymc_burnin.estimation.whittle.cosine import transform
from pymc_burnin.estimation.whittle.coupling import coupling
from pymc_burnin.estimation.whittle.fit import (
    FOR_RATES,
    SECOND_RATE_EVIDENCE,
    fit_average,
    fit_spectrum,
)

# Johnson's (1978) term (1 + 2 z**2) / 6z for a 95% interval, times the 2 by which a mean of
# autocorrelated draws is more skewed than one of as many effective independent draws.
SKEW_ALLOWANCE = 1.5


@dataclass(frozen=True)
class Rate:
    """A rate in [0, 1] with its one-sided 95% limits."""

    value: float
    lower: float
    upper: float

    @classmethod
    def of_times(cls, time: float, lower: float, upper: float) -> Rate:
        return cls(*(float(1 - 1 / max(t, 1)) for t in (time, lower, upper)))

    @classmethod
    def cautious(cls, lower: float, time: float) -> Rate:
        """Take a time that was picked for being long at its `lower` limit."""
        return cls.of_times(lower, lower, time)

    @property
    def time(self) -> float:
        """The relaxation time."""
        return 1 / (1 - self.value)

    def at_least(self, other: Rate) -> Rate:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Rate(*(float(max(pair)) for pair in pairs))


NO_GAP = Rate(1.0, 0.0, 1.0)


@dataclass(frozen=True)
class Rates:
    """What the settled draws show jointly. Series are standardised, as ``(chain, draw)``."""

    beta: Rate  # the norm of P - S
    decay: Rate  # the slowest decay without oscillation, which is what a mean feels
    eigenvalue: complex  # the largest in modulus, if beta is so near 1 that it may be a cycle
    mode: Array  # the series that shows `decay`
    mode_density: float  # upper limit
    slowest: Array  # the series that shows `beta`
    correlations: Array  # of that series with each column, or with a function of it
    independent_chains: float


def find_rates(features: Features, scalars: Scalars, tested: int) -> Rates:
    """Estimate the slowest rate. `tested` counts the columns that the features came from."""
    chains, draws = features.values.shape[1:]
    halves = ritz.halves_of(features)
    column = scalars.time_lower[features.column[: len(features.plain)]].argmax()
    # A combination is noisy where one column would do, and blind to what only one half shows.
    series = np.stack([ritz.slowest_mode(halves), features.plain[column]])
    coefficients, grid = transform(series)
    fine, coarse = fit_spectrum(coefficients, grid, FOR_RATES), fit_spectrum(coefficients, grid)
    error = variance_error(series)[1]
    # A second rate that is reported needs twice the evidence of one that only widens the limit.
    caution = int(np.exp(SECOND_RATE_EVIDENCE))
    lower = [fine.time_lower(caution, error)[0], fine.time_lower(caution * tested, error)[1]]
    times, best = [fine.time(caution)[0], fine.time(caution * tested)[1]], int(np.argmax(lower))
    # The coarse fit leans on the low frequencies, where a tail of slower rates would show.
    upper = max(fine.time_upper(error)[best], coarse.time_upper(error)[best], *times)
    density, mode = coarse.density_upper(error)[best], series[best]
    # A run that has seen too little of a skewed mode's long tail understates its time and error.
    mse = density / mode.size
    skewness = max((np.vdot(mode**2, mode) / mode.size) ** 2 - 2 * Z_LIMIT**2 * mse, 0) ** 0.5
    allowance = (1 + min(SKEW_ALLOWANCE * skewness * np.sqrt(mse), 1)) ** 2
    decay = Rate.of_times(times[best], lower[best], upper)
    # A wide trace was only screened, so each column's own fit has its say.
    own = scalars.time_lower.argmax()
    decay = decay.at_least(Rate.cautious(scalars.time_lower[own], scalars.time[own]))

    if (together := coupling(coefficients)[best]) > 1:
        shared = fit_average(coefficients[[best]], grid)
        density = max(density, shared.density_upper()[0])
        decay = decay.at_least(Rate.cautious(shared.time_lower(1)[0], shared.time()[0]))

    norm, in_sample, weights = ritz.one_step(halves)
    margin = Z_LIMIT * np.sqrt((1 - norm**2) / (2 * halves[0].steps))
    # The measured norm is too low and the in-sample one too high, by about as much.
    step = Rate(norm, norm - margin, min(max(norm, (norm + in_sample) / 2) + margin, 1))
    slowest = ritz.crossed(halves, *weights) if step.lower > decay.upper else mode
    turns = np.linalg.eigvals(halves[0].step()) if (1 - norm) * draws < MIN_RELAXATIONS else [0]

    correlations, named = np.zeros(len(scalars.sd)), features.column >= 0
    products = np.abs(features.values.reshape(len(named), -1) @ slowest.ravel()) / slowest.size
    np.maximum.at(correlations, features.column[named], products[named])
    beta = decay.at_least(step).at_least(Rate.cautious(1, allowance * upper))
    eigenvalue, density = complex(max(turns, key=abs)), float(allowance * density)
    worth = max(chains / float(together), 1.0)
    return Rates(beta, decay, eigenvalue, mode, density, slowest, correlations, worth)
