"""Confidence intervals that need nothing but a bound on the root mean square error."""

import numpy as np
from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import (
    Floats,
    Numbers,
    as_count,
    as_error,
    as_floats,
    require,
    unwrap,
)


def chebyshev_half_width(rmse: ArrayLike, prob: ArrayLike = 0.95) -> Numbers:
    """Return the half-width of an interval around an estimate, by Chebyshev's inequality.

    Parameters
    ----------
    rmse : float or array_like
        Bound on the estimate's root mean square error, bias included.
    prob : float or array_like, default 0.95
        Least probability that the interval covers the true mean, in (0, 1).

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> chebyshev_half_width(0.1, prob=0.75)
    0.2
    """
    return unwrap(as_error("rmse", rmse) / np.sqrt(_miss_probability(prob)))


def median_half_width(rmse: ArrayLike, chains: ArrayLike, prob: ArrayLike = 0.95) -> Numbers:
    """Return the half-width of an interval around the median of independent chains' means.

    Parameters
    ----------
    rmse : float or array_like
        Bound on the root mean square error of each single chain, bias included.
    chains : int or array_like
        Number of chains, odd or even.
    prob : float or array_like, default 0.95
        Least probability that the interval covers the true mean, in (0, 1).

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> round(median_half_width(1.0, chains=5, prob=0.99), 2)
    3.08
    """
    from scipy.special import betaincinv  # slow to import, and needed only here

    chains = as_count("chains", chains, 1)
    # The median misses only if at least half of the chains do.
    half = np.ceil(chains / 2)
    each_misses = betaincinv(half, chains - half + 1, _miss_probability(prob))
    return unwrap(as_error("rmse", rmse) / np.sqrt(each_misses))


def _miss_probability(prob: ArrayLike) -> Floats:
    prob = as_floats("prob", prob)
    return 1 - require((prob > 0) & (prob < 1), "prob", prob, "lie in (0, 1)")
