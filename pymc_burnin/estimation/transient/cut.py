"""Each series' transient, and the common cut with the least error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from pymc_burnin.estimation.columns import EPSILON, Array, restandardise
from pymc_burnin.estimation.functions.screen import GROWTH, LEADING
from pymc_burnin.estimation.functions.survey import batch_length
from pymc_burnin.estimation.risks import FAR, LIMIT_RISK, MAX_CUT_SHARE, MIN_DRAWS, MIN_RELAXATIONS
from pymc_burnin.estimation.transient.arrival import arrival, displaced
from pymc_burnin.estimation.transient.decays import Decay, fit_decay
from pymc_burnin.estimation.transient.noise import Noise, noise_of

# Prior odds that a run which shows no far start has a transient all the same: one run in three.
TRANSIENT_ODDS = 0.5
# Joint functions have negative numbers in place of a column, the slowest mode first.
MODE = -1
# Of many transients, this share with the largest forecasts is left to the slowest mode to confirm.
TRIMMED_SHARE = 0.2


@dataclass(frozen=True)
class Transient:
    """One series' transient, in the units of its noise."""

    column: int
    entry: int  # where it arrived from a far start
    chain: int | None  # the last to arrive; None for their average
    far: bool
    noise: Noise
    decay: Decay
    probability: float = 1.0
    series: Array | None = None  # of a joint function, up to the end of the run

    def squared_bias(self, cut: Array | int) -> Array:
        """Return the posterior mean square of the bias that a cut leaves in the mean."""
        log_bias = np.interp(cut, self.decay.cuts, self.decay.log_bias)
        return np.asarray(self.probability * np.exp(log_bias))

    def time(self, cut: int) -> float:
        """Return the decay time of what is left after a cut."""
        return float(np.interp(cut, self.decay.cuts, self.decay.times))

    def relative_bias(self, cut: Array | int, draws: int) -> Array:
        """Return that square over the stationary variance of the whole run's mean."""
        return np.asarray(self.squared_bias(cut) * draws * self.noise.chains / self.noise.density)


@dataclass(frozen=True)
class Cut:
    """The answer of the second stage."""

    draw: int
    ended: bool  # False if the error still falls at the longest acceptable cut
    transients: Sequence[Transient]
    draws: int

    @cached_property
    def own(self) -> list[int]:
        """The cut that each transient would need alone."""
        return [best_cut([transient], self.draws).draw for transient in self.transients]

    @property
    def latest(self) -> Transient | None:
        """The transient that needs the longest cut."""
        return self.transients[int(np.argmax(self.own))] if self.transients else None


def fit_transients(series: Array, column: Array, tested: int, start: int = 0) -> list[Transient]:
    """Fit those of the series, standardised by their end, that may have a transient.

    `tested` series are being examined in all, and these begin at draw `start`.
    """
    rows = np.flatnonzero(displaced(series, TRANSIENT_ODDS / tested))
    noises = noise_of(series[rows]) if rows.size else []
    return [
        _fit(series[r], n, int(column[r]), tested, start) for r, n in zip(rows, noises, strict=True)
    ]


def _fit(series: Array, noise: Noise, column: int, tested: int, start: int) -> Transient:
    entry, chain = arrival(series, noise, tested)
    # The approach tells most about what is left, where it follows the model.
    beyond = np.abs(series[:, :entry].mean(axis=0) - noise.centre) > 2 * FAR * noise.variance**0.5
    for first in dict.fromkeys([int(np.flatnonzero(beyond).max(initial=-1)) + 1, entry]):
        decay = fit_decay(series[:, first:], noise, start + first, far=entry > 0)
        if decay.p_value > LIMIT_RISK:
            break
    return Transient(column, start + entry, chain, entry > 0, noise, decay)


def credible(transients: Sequence[Transient], tested: int) -> list[Transient]:
    """Keep the far starts, and the transients that are more likely than not."""
    log_prior = np.log(TRANSIENT_ODDS / tested)
    odds = ((t, t.decay.log_evidence + (0 if t.far else log_prior)) for t in transients)
    return [replace(t, probability=float(expit(log))) for t, log in odds if t.far or log > 0]


def best_cut(transients: Sequence[Transient], draws: int, least: int = 0) -> Cut:
    """Minimise the transients' summed squared errors, each relative to its stationary one."""
    longest = min(int(MAX_CUT_SHARE * draws), draws - MIN_DRAWS // 2)
    least = max([least, *(transient.entry for transient in transients)])
    if not transients or least >= longest:
        return Cut(min(least, longest), least < longest, transients, draws)
    # The cuts that are tried are a draw apart at first, and a few percent of their length later.
    cuts = least - 1 + np.rint((longest + 1 - least) ** (np.arange(257) / 256))
    bias = np.sort([transient.relative_bias(cuts, draws) for transient in transients], axis=0)
    bias = bias[: len(bias) - int(TRIMMED_SHARE * len(bias))].mean(axis=0)
    best = int(cuts[(draws / (draws - cuts) + bias).argmin()])
    return Cut(best, best < longest, transients, draws)


def shared_drift(batches: Array, density: Array, draws: int) -> Array:
    """Project each chain's batch means on the direction in which the other chains start out."""
    count = batches.shape[2]
    shape = np.exp(-np.arange(count) * MIN_RELAXATIONS / (2 * count))
    opening = np.einsum("scb,b->sc", batches, shape - shape.mean()) / density[:, None].clip(EPSILON)
    others = (opening.sum(axis=1, keepdims=True) - opening).astype(np.float32)
    others /= np.linalg.norm(others, axis=0).clip(EPSILON)
    projected = restandardise(np.einsum("sc,scb->cb", others, batches)[None])[0]
    return np.asarray(projected[:, np.minimum(np.arange(draws) // batch_length(draws), count - 1)])


def with_joint(cut: Cut, series: Array, draws: int) -> Cut:
    """Add the transients that only joint functions of the kept draws show."""
    if not cut.ended:
        return cut
    # Each was chosen for being slow, so it counts as the series that it was chosen among.
    tested = GROWTH * LEADING * len(series)
    fitted = fit_transients(series, MODE - np.arange(len(series)), tested, cut.draw)
    joint = [replace(t, series=series[MODE - t.column]) for t in credible(fitted, tested)]
    # Moving the cut costs another reading, which a small bias is not worth: the bounds carry it.
    worth = any(t.entry > cut.draw or t.relative_bias(cut.draw, draws) > LIMIT_RISK for t in joint)
    moved = best_cut(joint, draws, cut.draw) if worth else cut
    return replace(moved, transients=[*cut.transients, *joint])
