"""Bounds on the mean squared error of ``draws[n0 : n0 + n].mean()``, where ``draws[0] ~ nu``."""

import numpy as np
from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import (
    Numbers,
    as_count,
    as_error,
    as_log_norm,
    as_rate,
    unwrap,
)
from pymc_burnin.theory.decay import Decay, l2_decay, lp_decay


def mse_bound_l2(
    n: ArrayLike,
    n0: ArrayLike,
    alpha: ArrayLike,
    M: ArrayLike,
    distance: ArrayLike,
    *,
    log: bool = False,
) -> Numbers:
    """Bound the mean squared error for ``||f||_2 <= 1``; multiply by the variance of any other f.

    Assumes a reversible chain with ``||P**k - S|| <= M alpha**k`` on L1.

    Parameters
    ----------
    n, n0 : int or array_like
        Numbers of draws averaged, and discarded before them.
    alpha, M, distance, log
        As in `burn_in_l2`.

    Returns
    -------
    float or ndarray
        ``stationary_mse(n, 1 - alpha)`` plus `start_term_l2`.

    Examples
    --------
    >>> round(mse_bound_l2(100, 2, alpha=0.5, M=3, distance=1), 4)
    0.0302
    """
    decay = l2_decay(alpha, M, distance, log)
    return unwrap(decay.mse_bound(as_count("n", n, 1), as_count("n0", n0, 0)))


def start_term_l2(
    n: ArrayLike,
    n0: ArrayLike,
    alpha: ArrayLike,
    M: ArrayLike,
    distance: ArrayLike,
    *,
    log: bool = False,
) -> Numbers:
    """Bound what the start adds to the stationary mean squared error, for ``||f||_2 <= 1``.

    Parameters
    ----------
    n, n0, alpha, M, distance, log
        As in `mse_bound_l2`.

    Returns
    -------
    float or ndarray
        ``2 max(M, 1) distance alpha**n0 / (n (1 - alpha))**2``.
    """
    decay = l2_decay(alpha, M, distance, log)
    return unwrap(decay.start_term(as_count("n", n, 1), as_count("n0", n0, 0)))


def mse_bound_lp(
    n: ArrayLike,
    n0: ArrayLike,
    beta: ArrayLike,
    distance: ArrayLike,
    p: ArrayLike = 4,
    *,
    sharp: bool = False,
    log: bool = False,
) -> Numbers:
    """Bound the mean squared error for ``||f||_p <= 1``; it scales with ``||f - c||_p**2``.

    Assumes only a spectral gap. The standard deviation cannot stand in for the norm.

    Parameters
    ----------
    n, n0 : int or array_like
        Numbers of draws averaged, and discarded before them.
    beta, distance, p, sharp, log
        As in `burn_in_lp`.

    Returns
    -------
    float or ndarray
        ``stationary_mse(n, 1 - beta)`` plus `start_term_lp`.

    Examples
    --------
    >>> round(mse_bound_lp(100, 2, beta=0.5, distance=1), 4)
    0.0342
    """
    decay = lp_decay(beta, distance, p, sharp, log)
    return unwrap(decay.mse_bound(as_count("n", n, 1), as_count("n0", n0, 0)))


def start_term_lp(
    n: ArrayLike,
    n0: ArrayLike,
    beta: ArrayLike,
    distance: ArrayLike,
    p: ArrayLike = 4,
    *,
    sharp: bool = False,
    log: bool = False,
) -> Numbers:
    """Bound what the start adds to the stationary mean squared error, for ``||f||_p <= 1``.

    Parameters
    ----------
    n, n0, beta, distance, p, sharp, log
        As in `mse_bound_lp`.

    Returns
    -------
    float or ndarray
        ``K distance beta**(r n0) / (n (1 - beta))**2``. For ``p >= 4``, r is 1 and K is 46
        (8 if sharp). Below, r is ``2 (p - 2) / p`` and K is ``16 p**2 / (p - 2)``
        (a sixteenth of that if sharp).
    """
    decay = lp_decay(beta, distance, p, sharp, log)
    return unwrap(decay.start_term(as_count("n", n, 1), as_count("n0", n0, 0)))


def squared_bias_bound(
    n: ArrayLike, n0: ArrayLike, beta: ArrayLike, chi: ArrayLike, *, log: bool = False
) -> Numbers:
    """Bound the squared bias of one chain's average, for a function of variance 1.

    Parameters
    ----------
    n, n0 : int or array_like
        Numbers of draws averaged, and discarded before them.
    beta : float or array_like
        ``||P - S||`` on L2, in [0, 1). The chain need not be reversible.
    chi : float or array_like
        L2 norm of ``d nu / d pi - 1``, or any higher norm.
    log : bool, default False
        Whether `chi` is given as its natural logarithm.

    Returns
    -------
    float or ndarray
        ``(chi beta**n0 (1 - beta**n) / (n (1 - beta)))**2``.

    Examples
    --------
    >>> squared_bias_bound(2, 0, beta=0.5, chi=1)
    0.5625
    """
    n, beta = as_count("n", n, 1), as_rate("beta", beta)
    first = Decay(beta, as_log_norm("chi", chi, log)).remaining(as_count("n0", n0, 0))
    with np.errstate(divide="ignore", over="ignore"):
        return unwrap((first * np.expm1(n * np.log(beta)) / (n * (1 - beta))) ** 2)


def pooled_mse(mse: ArrayLike, squared_bias: ArrayLike, chains: ArrayLike) -> Numbers:
    """Return the mean squared error of the average of independent chains.

    Their variance averages out and their bias does not. Bounds in give a bound out.

    Parameters
    ----------
    mse, squared_bias : float or array_like
        Of one chain; the largest of each if the chains start differently.
    chains : int or array_like
        Number of chains.

    Returns
    -------
    float or ndarray
        ``mse / chains + (1 - 1 / chains) squared_bias``.

    Examples
    --------
    >>> pooled_mse(1.0, squared_bias=0.5, chains=4)
    0.625
    """
    chains = as_count("chains", chains, 1)
    # One chain has no shared part, even where the bound on its bias is infinite.
    shared = np.where(chains > 1, as_error("squared_bias", squared_bias), 0)
    return unwrap(as_error("mse", mse) / chains + (1 - 1 / chains) * shared)
