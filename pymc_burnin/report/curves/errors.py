"""One scalar's error bound, against the number of kept draws or against the cut."""

from dataclasses import dataclass, replace

import numpy as np
from arviz_stats.sampling_diagnostics import mcse as arviz_mcse

from pymc_burnin import theory
from pymc_burnin.estimation.bounds.curve import ErrorCurve
from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.curves.scalars import whole_numbers
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.targets import Target, allowed_errors

# The curve runs from this many times fewer draws than there are to this many times more.
SHORTER, LONGER = 32, 10
# Cuts are shown up to this many times n0, and up to this share of the run.
CUTS_PAST_N0, MAX_CUT_SHARE = 10, 0.9
MCSE_POINTS = 6
# ArviZ gives no MCSE for fewer draws.
MIN_MCSE_DRAWS = 4


@dataclass(frozen=True)
class Bound:
    """In the scalar's units; ``total**2 = stationary**2 + burn_in**2``."""

    x: Array
    total: Array
    stationary: Array
    burn_in: Array

    @classmethod
    def of(cls, curve: ErrorCurve, x: Array, kept: Array) -> Bound:
        stationary, burn_in = (curve.scale * np.sqrt(np.maximum(p, 0)) for p in curve.parts(kept))
        return cls(x, curve.rmse(kept), stationary, burn_in)


@dataclass(frozen=True)
class ErrorPath:
    """`now` is where the run stands, with its `rmse_bound`; `needed` draws meet the target."""

    bound: Bound | None
    now: tuple[int, float]
    mcse_x: Array
    mcse: Array
    needed: int | None = None
    out_of_reach: bool = False  # whether the bias from divergences alone is over the target


def curve_of(found: Diagnosis, column: int) -> ErrorCurve | None:
    """Return a scalar's curve, unless its bound was withheld."""
    run = found.figures
    if found.n0 is None or not np.isfinite(run.rmse[column]):
        return None
    return run.curve[np.array([column])]


def allowed(found: Diagnosis, target: Target | None) -> Array:
    """Return the error that the target allows each scalar; nan where it sets none."""
    sd = found.figures.curve.scale
    if target is None:
        return np.full(len(sd), np.nan)
    return np.where(sd > 0, allowed_errors(target, found.trace, sd), np.nan)


def relative_errors(found: Diagnosis, allowed: Array) -> tuple[Array, Array]:
    """Return each bound over its target, and over its sd."""
    return found.figures.rmse / allowed, found.figures.relative_error


def by_length(found: Diagnosis, column: int, allowed: float = np.nan) -> ErrorPath:
    """Follow the bound as the kept draws grow, past the present run and past the target."""
    values = found.trace.draws_of(column)[:, found.n0 or 0 :]
    kept, curve = values.shape[1], curve_of(found, column)
    shortest = max(kept // SHORTER, 1)
    lengths = np.unique(np.geomspace(shortest, kept, MCSE_POINTS).round().astype(int))
    mcse = np.array([_mcse(values[:, :length]) for length in lengths])
    path = ErrorPath(None, (kept, float(found.figures.rmse[column])), lengths, mcse)
    if curve is None:
        return path
    marks = [shortest, kept, LONGER * kept]
    floor = curve.floor[0] * curve.scale[0]
    path = replace(path, out_of_reach=bool(allowed <= floor))
    if allowed > floor:
        needed = int(theory.least_draws(lambda n: (curve.rmse(n)[0] / allowed) ** 2, 1.0))
        path = replace(path, needed=needed)
        marks += [max(needed // 2, 1), needed, 2 * needed]
    n = np.union1d(whole_numbers(min(marks), max(marks)), marks)
    return replace(path, bound=Bound.of(curve, n, n))


def by_cut(found: Diagnosis, column: int) -> ErrorPath:
    """Follow the bound as the cut moves through the present run."""
    run, n0, values = found.figures, found.n0 or 0, found.trace.draws_of(column)
    last = max(n0, int(min(MAX_CUT_SHARE * found.draws, CUTS_PAST_N0 * n0 or np.inf)))
    first = min(found.trace.record.adapting, n0)
    some = np.unique(np.r_[np.linspace(first, last, MCSE_POINTS).astype(int), n0])
    mcse = np.array([_mcse(values[:, cut:]) for cut in some])
    path = ErrorPath(None, (n0, float(run.rmse[column])), some, mcse)
    # The theorem's curve holds for the recipe's cut alone.
    by_theorem = found.proven and run.rmse[column] == run.worst_case[column]
    if (curve := curve_of(found, column)) is None or found.settled is None or by_theorem:
        return path
    cuts = np.union1d(whole_numbers(first + 1, last + 1) - 1, [n0])
    # A cut before the chains settle leaves their displacement in the sum, as it does in diagnose.
    settled, average = found.settled, values.mean(axis=0)
    displacement = (average[:settled] - average[settled:].mean()) / curve.scale
    leftover = np.r_[displacement[::-1].cumsum()[::-1], 0][np.minimum(cuts, settled)]
    # A later cut leaves less of the start, at the rate at which it decays.
    chi = curve.chi * curve.decay_rate ** np.maximum(cuts - n0, 0)
    own = curve.leftover if n0 >= settled else 0
    moved = replace(curve, leftover=np.abs(leftover) + own, chi=chi)
    return replace(path, bound=Bound.of(moved, cuts, found.draws - cuts))


def _mcse(values: Array) -> float:
    span = np.ptp(values)
    if values.shape[1] < MIN_MCSE_DRAWS or not span > 0:
        return np.nan
    # ArviZ takes a tiny range for a constant, and squares a huge one.
    scaled = (values - values[0, -1]) / span
    return float(span * arviz_mcse(scaled, method="mean"))  # type: ignore[no-untyped-call]
