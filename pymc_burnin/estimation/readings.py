"""The two readings of a trace. Each gathers, a block at a time, what several stages need."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pymc_burnin.estimation.checks.frozen import final_holds
from pymc_burnin.estimation.columns import Array, Columns, columns_from, concatenate
from pymc_burnin.estimation.findings import Finding
from pymc_burnin.estimation.functions.features import Features, build_features, share_of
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
    holds: list[Finding]
    transients: list[Transient]  # of every column that may have one


def read_opening(columns: Columns) -> Opening:
    """Read all the draws, for what moves and for each column's transient."""
    work = partial(_open, tested=columns.size)
    return concatenate(columns.map(work, columns.epsilon, np.arange(columns.size)))


def read_kept(
    columns: Columns, found: Survey, cut: int, record: SamplerRecord
) -> tuple[Scalars, Features]:
    """Read the draws after a cut, for each column's spectrum and for the monitored functions."""
    chosen = screen(found.batches[..., -(-cut // batch_length(columns.draws)) :], found.distinct)
    work = partial(_keep, record=record, tested=int(found.distinct.sum()))
    per_column = (columns.epsilon, found.distinct, chosen.chosen, chosen.axes)
    kept, parts = columns_from(columns, cut), []

    def shares() -> Iterator[tuple[Array, Array]]:
        for scalars, share in kept.map(work, *per_column):
            parts.append(scalars)
            yield share

    features = build_features(shares(), chosen, kept.chains, kept.draws)
    return concatenate(parts), features


def read_moments(columns: Columns, cut: int) -> Moments:
    """Read the draws after a cut for their means and sds alone."""
    later = columns_from(columns, cut)
    return concatenate(later.map(lambda *block: standardise(*block)[1], columns.epsilon))


def _open(block: Array, epsilon: Array, column: Array, *, tested: int) -> Opening:
    series, found = survey(block, epsilon)
    return Opening(found, final_holds(series, column), fit_transients(series, column, tested))


def _keep(
    block: Array, epsilon: Array, *screened: Array, record: SamplerRecord, tested: int
) -> tuple[Scalars, tuple[Array, Array]]:
    series, moments = standardise(block, epsilon)
    return measure(series, moments, record, tested), share_of(series, *screened)
