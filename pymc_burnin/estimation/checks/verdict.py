"""The checks in order."""

import numpy as np

from pymc_burnin.estimation.checks import mixing, visits
from pymc_burnin.estimation.checks.divergences import divergences
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.functions.moments import Moments
from pymc_burnin.estimation.risks import MIN_DRAWS
from pymc_burnin.estimation.settings import SamplerRecord
from pymc_burnin.estimation.spectrum.scalars import Scalars

# Advised when a run is too short to show any rate: PyMC's default.
FIRST_ADVICE = 1000

# A run that fails one of these looks as if it failed the later ones too, so only the first counts.
CHECKS = (
    mixing.cycle,
    mixing.unended,
    visits.lone_visit,
    visits.offsets,
    mixing.contradiction,
    mixing.few_relaxations,
)


def unreadable(chains: int, draws: int, record: SamplerRecord) -> list[Finding]:
    """Return the reason, if any, why such draws can show no rate, whatever their values."""
    if not record.markov:
        return [Finding(Evidence.NOT_MARKOV)]
    if draws < (needed := MIN_DRAWS * (2 if chains == 1 else 1)):
        figures = {"kept": draws, "needed": needed}
        return [Finding(Evidence.FEW_DRAWS, None, None, FIRST_ADVICE, figures)]
    return []


def motionless(moves: Array, missing: Array) -> list[Finding]:
    """Say so if no column that has its values moves."""
    if moves.any() or missing.all():
        return []
    return [Finding(Evidence.ALL_CONSTANT, int(missing.argmin()))]


def of_run(run: Run) -> list[Finding]:
    if findings := motionless(run.scalars.sd > 0, np.isnan(run.scalars.sd)):
        return findings
    leading = next(filter(None, (check(run) for check in CHECKS)), None)
    return list(filter(None, [leading, divergences(run)]))


def missing_values(moments: Moments, draws: int, start: int) -> list[Finding]:
    """Locate each column's first missing value among its `draws` from `start` on."""
    columns = np.flatnonzero(moments.first_missing >= 0).tolist()
    places = (divmod(int(moments.first_missing[column]), draws) for column in columns)
    return [
        Finding(Evidence.MISSING, column, chain, figures={"draw": start + draw})
        for column, (chain, draw) in zip(columns, places, strict=True)
    ]


def heavy_tails(scalars: Scalars) -> list[Finding]:
    """Name the columns without a variance. A value between 0 and 1 always has one."""
    return [
        Finding(Evidence.TAIL, column, figures={"shape": scalars.tail_shape[column]})
        for column in np.flatnonzero(scalars.tail_shape * ~scalars.in_unit_interval).tolist()
    ]
