"""The error rates that the estimator's tests and limits are held to."""

import numpy as np
from scipy.special import ndtri

from pymc_burnin.estimation.columns import Array

# Limits are one-sided, at 95%.
LIMIT_RISK = 0.05
Z_LIMIT = float(-ndtri(LIMIT_RISK))
# Chance of rejecting a model that is right, where the price is only a wider bound.
MISFIT_RISK = 0.005
# Chance that a check refuses a stationary run.
FALSE_REFUSAL = 0.0005
# Chains must span this many relaxation times in all for an error to be known to about 25%.
MIN_RELAXATIONS = 15
# Each chain must span this many, after which it remembers under 5% of its start.
MIN_CHAIN_RELAXATIONS = 3
# A cut past this share of the run leaves too little to show that the transient has ended.
MAX_CUT_SHARE = 0.75
# Below this many draws a chain, or twice as many in all, a spectrum has too few bins to fit.
MIN_DRAWS = 16
# A normal variable is this many sds out about once in 1e9 draws, which no trace has.
FAR = 6.0


def record_factor(tests: Array | int, seen: Array | int, risk: float) -> Array:
    """Return by how much one of `tests` new values may pass the largest of `seen` earlier ones.

    Skewed and sticky series have tails that are exponential rather than normal.
    """
    return np.asarray(np.maximum(np.log(tests / risk) / np.log(np.maximum(seen, 2)), 1))
