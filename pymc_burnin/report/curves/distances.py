"""A series' distance from stationarity by draw, with the envelope and the recipe over it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.risks import MAX_CUT_SHARE
from pymc_burnin.report.curves.means import Line
from pymc_burnin.report.curves.scalars import blamed, outline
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


def telling(found: Diagnosis) -> list[int | None]:
    """Return the row that decided n0 or its refusal, or None for a series that is no row.

    Such a series comes after the latest row, since alone it would hide how far the start was.
    """
    last, own_n0 = found.approach, found.figures.n0
    if last is None or (found.n0 is None and blamed(found).any()):
        return [int(blamed(found).argmax())]
    if last.row is not None:
        return [last.row]
    return [int(own_n0.argmax()), None] if own_n0.any() else [None]


def joint_name(found: Diagnosis) -> str:
    """Name the series that `distances` follows when it is given no row."""
    return found.approach.name if found.approach else "slowest mode"


def distances(found: Diagnosis, column: int | None) -> Distances | None:
    """Return None for a series that is missing, or has no noise to measure by."""
    last, n0 = found.approach, found.n0
    if column is not None:
        start, series = 0, found.trace.draws_of(column)
    elif last is None:
        return None
    elif last.series is None:
        start, series = 0, found.whole.draws_of(last.column or 0)
    else:
        start, series = last.start, last.series.astype(float)
    if (scores := _scores(found, series, start)) is None:
        return None
    span = max(SPAN_N0 * (n0 or 0), start + SPAN_RELAXATIONS * found.relaxation_time, SPAN_DRAWS)
    scores = scores[:, : found.draws if n0 is None else int(min(span, found.draws)) - start]
    average, farthest = np.abs(scores.mean(axis=0)) * np.sqrt(found.chains), np.abs(scores).max(0)
    floor = float(-ndtri(ABOVE_FLOOR / (2 * (found.chains + (found.chains > 1)))))

    envelope = recipe = None
    if n0 is not None:
        end = n0 if column is None else int(found.figures.n0[column])
        if last and last.entry is not None and column in (None, last.row):
            end = last.entry
            height = min((last.end - last.entry) / last.time, np.log(max(average.max(), 1)))
            recipe = (np.array([last.entry, last.end]), np.exp([height, 0]))
        transient = np.maximum(average, farthest)[: max(end - start, 0)]
        envelope = _envelope(transient, floor, found.beta, start)
    lines = [(start + (at := outline(line)), line[at]) for line in (average, farthest)]
    return Distances(lines[0], lines[1] if found.chains > 1 else None, floor, envelope, recipe)


def _scores(found: Diagnosis, series: Array, start: int) -> Array | None:
    """Standardise by the settled draws or, for want of any, by the end of the run."""
    if found.n0 is not None and found.settled is not None:
        settled = found.settled - start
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
