"""The error of a chain that starts in its stationary distribution."""

import numpy as np
from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import Floats, Numbers, as_count, as_floats, require, unwrap

# The closed form loses a factor 2 / (n * gap) of its precision, so a series takes over below this.
SERIES_BELOW = 0.05
# The first term left out is under 1e-17 of the sum.
SERIES_ORDERS = np.arange(1.0, 10.0)


def stationary_mse(n: ArrayLike, gap: ArrayLike) -> Numbers:
    """Return the worst mean squared error of an average of n stationary draws.

    The worst case is over ``||f||_2 <= 1``, and is attained if the chain is reversible.
    For any other chain, ``gap = 1 - beta`` gives an upper bound.

    Parameters
    ----------
    n : int or array_like
        Number of draws averaged.
    gap : float or array_like
        ``1 - Lambda`` in (0, 2], with Lambda the top of the spectrum on mean-zero functions.

    Returns
    -------
    float or ndarray
        ``(1 + Lambda) / (n gap) - 2 Lambda (1 - Lambda**n) / (n gap)**2``, to 1e-12 relative.

    Examples
    --------
    >>> stationary_mse(2, gap=0.5)
    0.75
    """
    gap = as_floats("gap", gap)
    require((gap > 0) & (gap <= 2), "gap", gap, "lie in (0, 2]")
    return unwrap(variance_of_mean(as_count("n", n, 1), gap))


def variance_of_mean(n: Floats, gap: Floats) -> Floats:
    """Evaluate `stationary_mse` on arguments that are already checked."""
    span = n * gap
    with np.errstate(all="ignore"):
        # |Lambda|**n - 1, without forming a Lambda that has rounded to 1 or -1.
        change = np.expm1(n * np.log1p(np.maximum(-gap, gap - 2)))
        change = np.where((gap > 1) & (n % 2 == 1), -2 - change, change)
        mse = np.asarray((2 - gap + 2 * (1 - gap) * change / span) / span)
    short = span < SERIES_BELOW
    if np.count_nonzero(short):
        n, gap = np.broadcast_arrays(n, gap)
        mse[short] = _binomial_series(n[short], gap[short])
    return mse


def _binomial_series(n: Floats, gap: Floats) -> Floats:
    """Expand ``(1 - gap)**n``, whose first two terms cancel in the closed form."""
    ratios = gap[:, None] * (SERIES_ORDERS + 1 - n[:, None]) / (SERIES_ORDERS + 2)
    series: Floats = 1 + ratios.cumprod(axis=1).sum(axis=1)
    return (1 + (1 - gap) * (n - 1) * series) / n
