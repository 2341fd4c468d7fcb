"""The relaxation times of the run and of its scalars, and the make-up of the slowest mode."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.risks import Z_LIMIT
from pymc_burnin.report.diagnosis import Diagnosis


@dataclass(frozen=True)
class Rates:
    """Times are ``1 / (1 - rate)``, as (estimate, lower, upper); inf for no gap, nan if unseen."""

    slowest: Array
    own: Array  # (3, scalar)
    share: Array  # of each scalar in the slowest mode; 0 unless `Diagnosis.slowest` has it


def rates(found: Diagnosis) -> Rates:
    """Limits are one-sided, at 95% each."""
    own = found.figures
    with np.errstate(divide="ignore"):
        slowest, time = (
            1 / (1 - np.array([found.beta, found.rate.lower, found.beta_upper])),
            1 / own.gap,
        )
    limits = own.time * np.exp(np.outer([-Z_LIMIT, Z_LIMIT], own.log_time_sd))
    # Where alternation sets the rate, the limits of the fitted decay say nothing about it.
    limits = np.where(np.isclose(time, own.time), np.maximum(limits, 1), time)
    weights = found.slowest.to_dict()
    share = np.array([weights.get(label, 0.0) for label in found.trace.labels()])
    return Rates(slowest, np.vstack([time, limits]), share)
