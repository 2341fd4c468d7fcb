"""The bias that divergences and stalls stand for. Each is a failed attempt to enter a region."""

import numpy as np

from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.risks import MIN_CHAIN_RELAXATIONS
from pymc_burnin.estimation.spectrum.scalars import Scalars

# A bias of half an sd is the error of four independent draws: the trace has not shown the law.
GROSS_ERROR = 0.5


def divergence_bias(run: Run, scalars: Scalars) -> Array:
    """Return, in each column's sds, the missed mass times how far out the failures lie."""
    # Each stands for a visit that would have lasted until the chain had forgotten it.
    share = run.record.failed(run.kept).mean()
    visits = share * MIN_CHAIN_RELAXATIONS * run.rates.decay.time
    # The more draws fail, the nearer their mean is to that of all, and the less it tells.
    return np.asarray(visits / (1 + visits) * np.sqrt(scalars.divergent**2 + share))


def divergences(run: Run) -> Finding | None:
    """Check that the bias is not gross in any column."""
    bias = divergence_bias(run, run.scalars)[: -run.record.hidden or None]
    if bias.max() <= GROSS_ERROR:
        return None
    counts = run.record.failed(run.kept).sum(axis=1)
    figures = {"count": counts.sum(), "total": run.chains * run.kept, "bias": bias.max()}
    return Finding(Evidence.DIVERGENCES, int(bias.argmax()), int(counts.argmax()), None, figures)
