"""The relaxation times of the run and of its scalars, and the make-up of the slowest mode."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.spectrum import Z_LIMIT
from pymc_burnin.report.diagnosis import Diagnosis


@dataclass(frozen=True)
class Rates:
    """Times are ``1 / (1 - rate)``, as (estimate, lower, upper); inf for no gap, nan if unseen."""

    slowest: Array
    own: Array  # (3, scalar)
    share: Array  # of each scalar in the slowest mode; 0 unless `Diagnosis.slowest` has it

    def prominence(self) -> Array:
        """Rank the scalars so that the slowest and those with most of the mode both lead."""
        ranks = [np.argsort(np.argsort(np.nan_to_num(key))) for key in (self.own[0], self.share)]
        return np.maximum(ranks[0], ranks[1] * (self.share > 0))  # type: ignore[no-any-return]


def rates(found: Diagnosis) -> Rates:
    """Limits are one-sided, at 95% each."""
    run, size = found.assessment, found.trace.size
    beta = np.array([run.beta.value, run.beta.lower, run.beta.upper])
    with np.errstate(divide="ignore"):
        slowest, time = 1 / (1 - beta), 1 / run.own_gap()
    limits = run.errors.time * np.exp(np.outer([-Z_LIMIT, Z_LIMIT], run.errors.log_time_sd))
    # Where alternation sets the rate, the limits of the fitted decay say nothing about it.
    limits = np.where(np.isclose(time, run.errors.time), np.maximum(limits, 1), time)
    weights = found.slowest.to_dict()
    share = np.array([weights.get(label, 0.0) for label in found.trace.labels()])
    return Rates(slowest, np.vstack([time, limits])[:, :size], share)
