"""The two readings of a trace. Each gathers, a block at a time, what several stages need."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pymc_burnin.estimation.checks.frozen import Holds, final_holds
from pymc_burnin.estimation.columns import Array, Columns, columns_from, concatenate
from pymc_burnin.estimation.functions.features import Features, Share, build_features, share_of
from pymc_burnin.estimation.functions.moments import Moments, standardise
from pymc_burnin.estimation.functions.screen import screen
from pymc_burnin.estimation.functions.survey import Survey, batch_length, survey
from pymc_burnin.estimation.settings import SamplerRecord
from pymc_burnin.estimation.spectrum.scalars import Scalars, measure
from pymc_burnin.estimation.transient.cut import Transient, fit_transients


@dataclass(frozen=True)
class Opening:
    """What the first reading shows."""

    survey: Survey
    holds: Holds
    transients: list[Transient]  # of every column that may have one
    distinct: Array


def read_opening(columns: Columns) -> Opening:
    """Read all the draws, for what moves and for each column's transient."""
    work = partial(_open, tested=columns.size)
    surveys, holds, fitted = zip(
        *columns.map(work, columns.epsilon, np.arange(columns.size)), strict=True
    )
    found = concatenate(surveys)
    transients = [transient for block in fitted for transient in block]
    return Opening(found, concatenate(holds), transients, found.distinct())


def read_kept(
    columns: Columns, opening: Opening, cut: int, record: SamplerRecord
) -> tuple[Scalars, Features]:
    """Read the draws after a cut, for each column's spectrum and for the monitored functions."""
    distinct, first = opening.distinct, -(-cut // batch_length(columns.draws))
    chosen = screen(opening.survey.batches[..., first:], distinct)
    work = partial(_keep, record=record_from(record, cut), tested=int(distinct.sum()))
    per_column = (columns.epsilon, distinct, chosen.chosen, chosen.axes)
    parts, total = [], None
    for scalars, share in columns_from(columns, cut).map(work, *per_column):
        parts.append(scalars)
        total = share if total is None else total + share
    assert total is not None
    return concatenate(parts), build_features(total, chosen)


def read_scalars(columns: Columns, cut: int, record: SamplerRecord, tested: int) -> Scalars:
    """Read the draws after a cut for each column's spectrum alone."""
    work = partial(_measure, record=record_from(record, cut), tested=tested)
    return concatenate(columns_from(columns, cut).map(work, columns.epsilon))


def read_moments(columns: Columns, cut: int) -> Moments:
    """Read the draws after a cut for their means and sds alone."""
    return concatenate(columns_from(columns, cut).map(_moments, columns.epsilon))


def record_from(record: SamplerRecord, start: int) -> SamplerRecord:
    """Drop the first `start` draws from a sampler's record."""
    diverging = None if record.diverging is None else record.diverging[:, start:]
    return replace(record, diverging=diverging, adapting=0)


def _open(
    block: Array, epsilon: Array, column: Array, *, tested: int
) -> tuple[Survey, Holds, list[Transient]]:
    series, found = survey(block, epsilon)
    return found, final_holds(series, found.moves), fit_transients(series, column, tested)


def _keep(
    block: Array, epsilon: Array, *screened: Array, record: SamplerRecord, tested: int
) -> tuple[Scalars, Share]:
    series, moments = standardise(block, epsilon)
    return measure(series, moments, record, tested), share_of(series, *screened)


def _measure(block: Array, epsilon: Array, *, record: SamplerRecord, tested: int) -> Scalars:
    return measure(*standardise(block, epsilon), record, tested)


def _moments(block: Array, epsilon: Array) -> Moments:
    return standardise(block, epsilon)[1]
