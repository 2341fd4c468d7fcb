"""Tell a mode that only swaps exchangeable labels."""

import numpy as np
from scipy import optimize

from pymc_burnin.estimation.columns import Array

# Two means within this many sd are one place: well above their error, and well below a move.
SAME_PLACE = 0.6
# A relabelled mode has the same weight, up to the error of its estimate and mild priors.
MAX_LOG_RATIO = 2.0
# Among more scalars than this, each finds another's place by chance.
MAX_MOVED = 500


def is_relabelled(home: Array, mode: Array, log_ratio: float) -> bool:
    """Whether each scalar that moved took the place of another. The arrays are (draw, scalar)."""
    here, there = home.mean(axis=0), mode.mean(axis=0)
    moved = np.abs(there - here) > SAME_PLACE * np.fmax(home.std(axis=0), mode.std(axis=0))
    if abs(log_ratio) > MAX_LOG_RATIO or not 2 <= moved.sum() <= MAX_MOVED:
        return False
    tolerance = SAME_PLACE * mode.std(axis=0)
    # The share of one of two components becomes the other's.
    is_share = ((home > 0) & (home < 1)).all(axis=0)
    flipped = is_share & (np.abs(1 - here - there) < tolerance)
    # Cycles can pass through scalars that are too close to count as moved.
    fits = np.abs(there[moved, None] - here) < tolerance[moved, None]
    swapped = fits.any(axis=1)
    fits[np.flatnonzero(flipped[moved]), np.flatnonzero(moved & flipped)] = True
    rows, columns = optimize.linear_sum_assignment(fits, maximize=True)
    return bool(fits[rows, columns].all() and swapped.sum() >= 2)
