"""The Gaussian AR(1) chain ``X' = rho X + sqrt(1 - rho**2) N(0, I)`` from a point, in closed form.

A point has no density, so the theorems are restarted at a later step, where the chain has one.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import Floats, Numbers, as_count, as_floats, require, unwrap
from pymc_burnin.theory.decay import lp_decay
from pymc_burnin.theory.planning import least_draws
from pymc_burnin.theory.stationary import variance_of_mean

# Below this, five terms of the series for x - log(1 + x) are more accurate than the difference.
SERIES_BELOW = 1e-3


def ar1_log_density_norm(
    rho: ArrayLike, z: ArrayLike, steps: ArrayLike, q: ArrayLike = 2, *, dim: ArrayLike = 1
) -> Numbers:
    """Return ``log ||h||_q``, for h the density with respect to pi some steps after the start.

    Parameters
    ----------
    rho : float or array_like
        Autocorrelation, in (-1, 1). The chain's beta is ``|rho|``.
    z : float or array_like
        The start; in several dimensions, its distance from the origin.
    steps : int or array_like
        Steps taken, at least 1.
    q : float or array_like, default 2
        Order of the norm, in [1, inf].
    dim : int or array_like, default 1
        Number of dimensions.

    Returns
    -------
    float or ndarray
    """
    rho, z = _check(rho, z)
    q = as_floats("q", q)
    require(q >= 1, "q", q, "be at least 1")
    dim = as_count("dim", dim, 1)
    t = np.abs(rho) ** (2 * as_count("steps", steps, 1))
    with np.errstate(invalid="ignore"):
        s = (q - 1) * t
        spread = ((q - 1) * _log_deficit(-t) + _log_deficit(s)) / q
        finite = dim * spread + z**2 * s / (1 + s)
    supremum = np.where(rho == 0, 0, z**2 - dim * np.log1p(-t))
    return unwrap(np.where(q < np.inf, finite, supremum) / 2)


def ar1_log_chi(rho: ArrayLike, z: ArrayLike, steps: ArrayLike, *, dim: ArrayLike = 1) -> Numbers:
    """Return ``log ||h - 1||_2``, the distance that the Lp theorems take with ``log=True``.

    Parameters
    ----------
    rho, z, steps, dim
        As in `ar1_log_density_norm`.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> round(ar1_log_chi(0.5, z=100, steps=1), 2)
    1000.02
    """
    log_second_moment = 2 * np.asarray(ar1_log_density_norm(rho, z, steps, dim=dim))
    with np.errstate(divide="ignore"):
        return unwrap((log_second_moment + np.log(-np.expm1(-log_second_moment))) / 2)


def ar1_burn_in(
    rho: ArrayLike, z: ArrayLike, *, dim: ArrayLike = 1, sharp: bool = False
) -> Numbers:
    """Return the least burn-in that the recipe for p = 4 gives, over all steps to restart it at.

    Parameters
    ----------
    rho, z, dim
        As in `ar1_log_density_norm`.
    sharp : bool, default False
        Use this project's smaller constant in place of Rudolf's.

    Returns
    -------
    int or ndarray
        After this many draws, `burn_in_mse_bound` holds at the rate ``|rho|``.

    Examples
    --------
    >>> ar1_burn_in(0.9, z=100)
    74
    """
    rho, z = _check(rho, z)

    def constant_at(steps: Any) -> Floats:
        log_chi = ar1_log_chi(rho, z, steps, dim=dim)
        return lp_decay(np.abs(rho), log_chi, 4, sharp, log=True).remaining(np.zeros(()))

    # chi shrinks by at least |rho| a step, so restarting later never costs more than it saves.
    return least_draws(constant_at, 1)


def ar1_mse(rho: ArrayLike, z: ArrayLike, n: ArrayLike, n0: ArrayLike) -> Numbers:
    """Return the exact mean squared error of ``draws[n0 : n0 + n].mean()``, with ``draws[0] = z``.

    Parameters
    ----------
    rho, z
        As in `ar1_log_density_norm`, in one dimension.
    n, n0 : int or array_like
        Numbers of draws averaged, and discarded before them.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> round(ar1_mse(0.9, z=10, n=10, n0=0), 3)
    42.725
    """
    rho, z = _check(rho, z)
    n = as_count("n", n, 1)
    with np.errstate(divide="ignore"):
        forgotten = np.where(rho > 0, -np.expm1(n * np.log(np.abs(rho))), 1 - rho**n)
    pull = rho ** as_count("n0", n0, 0) * forgotten / (n * (1 - rho))
    variance = np.maximum(variance_of_mean(n, 1 - rho) - pull**2, 0)
    return unwrap(variance + (z * pull) ** 2)


def _check(rho: ArrayLike, z: ArrayLike) -> tuple[Floats, Floats]:
    rho, z = as_floats("rho", rho), as_floats("z", z)
    require(np.abs(rho) < 1, "rho", rho, "lie in (-1, 1)")
    return rho, require(np.isfinite(z), "z", z, "be finite")


def _log_deficit(x: Floats) -> Floats:
    """Return ``x - log(1 + x)``."""
    small = np.clip(x, -SERIES_BELOW, SERIES_BELOW)
    series = small**2 * np.polyval([1 / 6, -1 / 5, 1 / 4, -1 / 3, 1 / 2], small)
    return np.where(x == small, series, x - np.log1p(x))
