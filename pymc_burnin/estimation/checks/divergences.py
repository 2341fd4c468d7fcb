"""The bias that divergences stand for. Each is a failed attempt to enter a region."""

import numpy as np

from pymc_burnin.estimation.checks.mixing import GROSS_ERROR
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.risks import MIN_CHAIN_RELAXATIONS
from pymc_burnin.estimation.spectrum.scalars import Scalars


def divergence_bias(run: Run, scalars: Scalars) -> Array:
    """Return, in each column's sds, the missed mass times how far out the divergences lie."""
    if run.record.diverging is None:
        return np.zeros(len(scalars.sd))
    # Each stands for a visit that would have lasted until the chain had forgotten it.
    share = run.record.diverging[:, run.cut.draw :].mean()
    visits = share * MIN_CHAIN_RELAXATIONS * run.rates.decay.time
    missed = visits / (1 + visits)
    # The more is missed, the less its edge tells of where it lies, up to an sd either way.
    return np.asarray(missed * np.hypot(scalars.divergent, missed))


def divergences(run: Run) -> Finding | None:
    """Check that the bias is not gross in any column."""
    bias = divergence_bias(run, run.scalars)
    if run.record.diverging is None or bias[: -run.record.hidden or None].max() <= GROSS_ERROR:
        return None
    column = int(bias[: -run.record.hidden or None].argmax())
    counts = run.record.diverging[:, run.cut.draw :].sum(axis=1)
    figures = {"count": counts.sum(), "total": run.chains * run.kept, "bias": bias[column]}
    return Finding(Evidence.DIVERGENCES, column, int(counts.argmax()), None, figures)
