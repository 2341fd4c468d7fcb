"""How many draws to discard: Rudolf's burn-in theorem and its Lp counterparts."""

from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import Numbers, as_count, as_logarithm, as_rate, unwrap
from pymc_burnin.theory.decay import Decay, l2_decay, lp_decay


def burn_in(rate: ArrayLike, log_c: ArrayLike) -> Numbers:
    """Return the least ``n0 >= 0`` with ``C * rate**n0 <= 1``.

    Parameters
    ----------
    rate : float or array_like
        Convergence rate, in [0, 1).
    log_c : float or array_like
        Natural logarithm of C.

    Returns
    -------
    int or ndarray

    Examples
    --------
    >>> burn_in(0.9, log_c=1000)
    9492
    """
    return unwrap(Decay(as_rate("rate", rate), as_logarithm("log_c", log_c)).burn_in())


def burn_in_l2(
    alpha: ArrayLike, M: ArrayLike, distance: ArrayLike, *, log: bool = False
) -> Numbers:
    """Return the burn-in of Rudolf's theorem, after which `burn_in_mse_bound` holds.

    Assumes a reversible chain with ``||P**k - S|| <= M alpha**k`` on L1.

    Parameters
    ----------
    alpha : float or array_like
        Rate of L1-exponential convergence, in [0, 1).
    M : float or array_like
        Its constant. A value below 1 counts as 1.
    distance : float or array_like
        ``sup |d nu / d pi - 1|`` of the start nu.
    log : bool, default False
        Whether `distance` is given as its natural logarithm.

    Returns
    -------
    int or ndarray

    Examples
    --------
    >>> burn_in_l2(alpha=0.5, M=3, distance=1)
    2
    """
    return unwrap(l2_decay(alpha, M, distance, log).burn_in())


def burn_in_lp(
    beta: ArrayLike,
    distance: ArrayLike,
    p: ArrayLike = 4,
    *,
    sharp: bool = False,
    log: bool = False,
) -> Numbers:
    """Return the burn-in after which `burn_in_mse_bound` holds for ``||f||_p <= 1``.

    Assumes only a spectral gap; the chain need not be reversible.

    Parameters
    ----------
    beta : float or array_like
        ``||P - S||`` on L2, in [0, 1).
    distance : float or array_like
        Norm of ``d nu / d pi - 1``: in L2 for ``p >= 4``, else in ``L_{p / (p - 2)}``.
    p : float or array_like, default 4
        Order of the function's norm, in (2, inf].
    sharp : bool, default False
        Use this project's smaller constants in place of Rudolf's.
    log : bool, default False
        Whether `distance` is given as its natural logarithm.

    Returns
    -------
    int or ndarray

    Examples
    --------
    >>> burn_in_lp(0.9, distance=100), burn_in_lp(0.9, distance=100, sharp=True)
    (74, 57)
    """
    return unwrap(lp_decay(beta, distance, p, sharp, log).burn_in())


def burn_in_mse_bound(n: ArrayLike, rate: ArrayLike) -> Numbers:
    """Return the burn-in theorem's bound on the mean squared error, for a function of norm 1.

    Parameters
    ----------
    n : int or array_like
        Number of draws averaged after the burn-in.
    rate : float or array_like
        The alpha given to `burn_in_l2`, or the beta given to `burn_in_lp`.

    Returns
    -------
    float or ndarray
        ``2 / (n (1 - rate)) + 2 / (n (1 - rate))**2``.

    Examples
    --------
    >>> burn_in_mse_bound(4, rate=0.5)
    1.5
    """
    span = as_count("n", n, 1) * (1 - as_rate("rate", rate))
    return unwrap(2 / span * (1 + 1 / span))
