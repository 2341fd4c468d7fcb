"""A series' distance from stationarity by draw, with the envelope and the recipe over it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.survey import MAX_CUT_SHARE
from pymc_burnin.report.curves.means import Line
from pymc_burnin.report.curves.scalars import draws_of, outline, worst
from pymc_burnin.report.diagnosis import Diagnosis

# Chance that a stationary draw has its average, or any chain, above the noise floor.
ABOVE_FLOOR = 0.05
# The picture spans this many times n0, or this many relaxation times, or this many draws.
SPAN_N0, SPAN_RELAXATIONS, SPAN_DRAWS = 2.5, 10, 50
# The envelope is followed from this many times the largest distance down to this distance.
ENVELOPE_ABOVE, ENVELOPE_END = 10, 0.01


@dataclass(frozen=True)
class Distances:
    """Each distance is in sds of its own stationary noise: the average's, or one chain's."""

    average: Line
    farthest: Line | None  # the chain that is farthest out at each draw
    floor: float
    envelope: Line | None  # the least K beta**k above the transient
    recipe: Line | None  # from the entry draw m until K has decayed to 1


def decisive(found: Diagnosis) -> int | None:
    """Return the scalar that decided n0, or its refusal; None for a function of several."""
    run, size = found.assessment, found.trace.size
    named = any(finding.voids_run and finding.column is not None for finding in run.findings)
    if run.measured is None or (found.n0 is None and named):
        column = int(worst(found, np.arange(len(run.rmse)), 1)[0])
        if column < size or run.measured is None:
            return min(column, size - 1)
    last = run.measured.last
    return last.column if last and last.column is not None and last.column < size else None


def telling(found: Diagnosis) -> list[int | None]:
    """Return the decisive series, after the latest scalar if it is a function of several.

    The joint radius caps each variable's distance, so alone it would hide how far the start was.
    """
    column, own_n0 = decisive(found), found.assessment.own_n0[: found.trace.size]
    return [int(own_n0.argmax()), None] if column is None and own_n0.any() else [column]


def joint_name(found: Diagnosis) -> str:
    """Name the series that `distances` follows when it is given no column."""
    last = found.assessment.measured and found.assessment.measured.last
    if not last:
        return "slowest mode"
    return (
        "a combination of the variables" if last.column is None else found.trace.label(last.column)
    )


def distances(found: Diagnosis, column: int | None) -> Distances | None:
    """Return None for a series that is missing, or has no noise to measure by."""
    run, n0 = found.assessment, found.n0
    last = run.measured.last if run.measured else None
    if column is not None:
        start, series = 0, draws_of(found.trace, column)
    elif run.measured:
        start, series = run.skipped, (last.series if last else run.measured.slowest).astype(float)
    else:
        return None
    if (scores := _scores(found, series, start)) is None:
        return None
    span = max(SPAN_N0 * (n0 or 0), start + SPAN_RELAXATIONS * found.relaxation_time, SPAN_DRAWS)
    scores = scores[:, : found.draws if n0 is None else int(min(span, found.draws)) - start]
    average, farthest = np.abs(scores.mean(axis=0)) * np.sqrt(found.chains), np.abs(scores).max(0)
    floor = float(-ndtri(ABOVE_FLOOR / (2 * (found.chains + (found.chains > 1)))))

    envelope = recipe = None
    if n0 is not None:
        end = n0 if column is None else max(int(run.own_n0[column]), run.skipped)
        if last and column in (None, last.column):
            end = run.skipped + last.entry
            # The recipe weighs a lone chain by its effect on the average.
            unit = 1 if last.chain is None else np.sqrt(found.chains)
            ends = end + np.array([0, last.time * np.log(last.displacement)])
            recipe = (ends, unit * np.array([last.displacement, 1]))
        transient = np.maximum(average, farthest)[: max(end - start, 0)]
        envelope = _envelope(transient, floor, found.beta, start)
    lines = [(start + (at := outline(line)), line[at]) for line in (average, farthest)]
    return Distances(lines[0], lines[1] if found.chains > 1 else None, floor, envelope, recipe)


def _scores(found: Diagnosis, series: Array, start: int) -> Array | None:
    """Standardise by the settled draws or, for want of any, by the end of the run."""
    run = found.assessment
    if found.n0 is not None and run.measured:
        settled = run.skipped + run.measured.cut - start
    else:
        settled = int(MAX_CUT_SHARE * series.shape[1])
    centred = series - series[:, settled:].mean()
    if not (span := np.ptp(centred[:, settled:])) > 0 or np.isnan(centred).any():
        return None
    # Chains that disagree would pass their distance apart off as noise.
    variance = np.var(centred[:, settled:] / span, axis=1 if found.n0 is None else None).mean()
    return centred / (span * np.sqrt(variance)) if variance > np.finfo(float).eps else None


def _envelope(distance: Array, floor: float, beta: float, start: int) -> Line | None:
    above = np.flatnonzero(distance > floor)
    if above.size == 0 or not 0 < beta < 1:
        return None
    # K itself overflows after a long, slow approach, so it stays a logarithm.
    decay = -np.log(beta)
    log_k = (np.log(distance[above]) + decay * above).max()
    heights = np.array([min(log_k, np.log(ENVELOPE_ABOVE * distance.max())), np.log(ENVELOPE_END)])
    return start + (log_k - heights) / decay, np.exp(heights)
