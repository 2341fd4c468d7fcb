"""Run lengths: the least for a target error, and the best split of a fixed budget."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import (
    MAX_COUNT,
    Floats,
    Numbers,
    as_exact_count,
    as_floats,
    as_log_norm,
    require,
    unwrap,
)
from pymc_burnin.theory.bounds import pooled_mse, squared_bias_bound
from pymc_burnin.theory.decay import Decay, l2_decay, lp_decay

# Growing the bracket faster than by doubling saves about a third of the calls.
BRACKET_GROWTH = 16


class RunLength(NamedTuple):
    """Draws per chain to discard and to keep, with the bound on the mean squared error."""

    n0: Numbers
    n: Numbers
    mse: Numbers


def least_draws(mse_of_n: Callable[[Any], ArrayLike], target_mse: ArrayLike) -> Numbers:
    """Return the least ``n >= 1`` with ``mse_of_n(n) <= target_mse``.

    Parameters
    ----------
    mse_of_n : callable
        Decreasing in n, element by element. It is given an integer array: first of the shape
        of `target_mse`, then of that shape broadcast with its own result.
    target_mse : float or array_like
        Mean squared error to reach, above 0.

    Returns
    -------
    int or ndarray

    Raises
    ------
    ValueError
        If a target is not reached within 2**53 draws.

    Examples
    --------
    >>> least_draws(lambda n: 1 / n, [0.1, 0.003])
    array([ 10, 334])
    """
    target = as_floats("target_mse", target_mse)
    require(target > 0, "target_mse", target, "be above 0")
    reached = np.less_equal(mse_of_n(np.ones(target.shape, dtype=np.int64)), target)
    enough = np.ones(reached.shape, dtype=np.int64)
    too_few = enough - 1
    while not reached.all():
        require(reached | (enough < MAX_COUNT), "target_mse", target, "be met within 2**53 draws")
        too_few = np.where(reached, too_few, enough)
        enough = np.where(reached, enough, np.minimum(BRACKET_GROWTH * enough, MAX_COUNT))
        reached = np.less_equal(mse_of_n(enough), target)
    while (enough - too_few > 1).any():
        middle = (too_few + enough + 1) // 2
        reached = np.less_equal(mse_of_n(middle), target)
        too_few, enough = np.where(reached, too_few, middle), np.where(reached, middle, enough)
    return unwrap(enough)


def plan_l2(
    target_rmse: ArrayLike,
    alpha: ArrayLike,
    M: ArrayLike,
    distance: ArrayLike,
    *,
    chains: ArrayLike = 1,
    log: bool = False,
) -> RunLength:
    """Return the burn-in of `burn_in_l2`, and the least n whose bound then meets a target.

    Parameters
    ----------
    target_rmse : float or array_like
        Root mean square error to reach, in standard deviations of the function.
    alpha, M, distance, log
        As in `burn_in_l2`.
    chains : int or array_like, default 1
        Number of independent chains to be pooled.

    Returns
    -------
    RunLength
        ``(n0, n, mse)``.

    Examples
    --------
    >>> plan_l2(0.1, alpha=0.5, M=3, distance=1)[:2]
    (2, 301)
    """
    decay = l2_decay(alpha, M, distance, log)
    return _plan(decay, as_log_norm("distance", distance, log), target_rmse, chains)


def plan_lp(
    target_rmse: ArrayLike,
    beta: ArrayLike,
    distance: ArrayLike,
    p: ArrayLike = 4,
    *,
    chains: ArrayLike = 1,
    sharp: bool = False,
    log: bool = False,
) -> RunLength:
    """Return the burn-in of `burn_in_lp`, and the least n whose bound then meets a target.

    Parameters
    ----------
    target_rmse : float or array_like
        Root mean square error to reach, in units of the function's Lp norm.
    beta, distance, p, sharp, log
        As in `burn_in_lp`.
    chains : int or array_like, default 1
        Number of independent chains to be pooled.

    Returns
    -------
    RunLength
        ``(n0, n, mse)``.
    """
    decay = lp_decay(beta, distance, p, sharp, log)
    return _plan(decay, as_log_norm("distance", distance, log), target_rmse, chains)


def split_l2(
    budget: ArrayLike, alpha: ArrayLike, M: ArrayLike, distance: ArrayLike, *, log: bool = False
) -> RunLength:
    """Split a budget into the n0 + n that minimise ``2 / (n (1 - alpha))`` plus `start_term_l2`.

    Parameters
    ----------
    budget : int or array_like
        Length of the chain.
    alpha, M, distance, log
        As in `burn_in_l2`.

    Returns
    -------
    RunLength
        ``(n0, n, mse)``, where mse is the minimum.

    Examples
    --------
    >>> split_l2(10_000, alpha=0.99, M=1, distance=1e30)[:2]
    (6867, 3133)
    """
    return _split(l2_decay(alpha, M, distance, log), budget)


def split_lp(
    budget: ArrayLike,
    beta: ArrayLike,
    distance: ArrayLike,
    p: ArrayLike = 4,
    *,
    sharp: bool = False,
    log: bool = False,
) -> RunLength:
    """Split a budget into the n0 + n that minimise ``2 / (n (1 - beta))`` plus `start_term_lp`.

    Parameters
    ----------
    budget : int or array_like
        Length of the chain.
    beta, distance, p, sharp, log
        As in `burn_in_lp`.

    Returns
    -------
    RunLength
        ``(n0, n, mse)``, where mse is the minimum.
    """
    return _split(lp_decay(beta, distance, p, sharp, log), budget)


def _plan(decay: Decay, log_chi: Floats, target_rmse: ArrayLike, chains: ArrayLike) -> RunLength:
    target = as_floats("target_rmse", target_rmse)
    require(target > 0, "target_rmse", target, "be above 0")
    n0 = decay.burn_in()

    def bound(n: Any) -> Numbers:
        squared_bias = squared_bias_bound(n, n0, decay.rate, log_chi, log=True)
        return pooled_mse(decay.mse_bound(n, n0.astype(float)), squared_bias, chains)

    n = np.asarray(least_draws(bound, target**2))
    return RunLength(unwrap(n0 + np.zeros_like(n)), unwrap(n), bound(n))


def _split(decay: Decay, budget: ArrayLike) -> RunLength:
    total = as_exact_count("budget", budget, 1)
    gap = 1 - decay.rate

    def gain_over_cost(dropped: Any) -> Floats:
        """Compare what dropping the last of these draws saves and costs, free of cancellation."""
        left = np.maximum(total - dropped, 1)
        with np.errstate(all="ignore"):
            saved = -np.expm1(decay.power * np.log(decay.rate) + 2 * np.log1p(1 / left))
            ratio = decay.remaining(dropped - 1) * saved * left / ((left + 1) * gap)
        return np.where((dropped < total) & (saved > 0), ratio, 0)

    # The bound is convex in n0, so the first draw not worth dropping marks its minimum.
    n0 = np.asarray(least_draws(gain_over_cost, 1)) - 1
    n = total - n0
    mse = 2 / (n * gap) + decay.start_term(n, n0)
    return RunLength(unwrap(n0), unwrap(n.astype(np.int64)), unwrap(mse))
