"""The burn-in that a recipe gives, and the theorem's bound for any function after it."""

from collections.abc import Callable

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.constants import Constant, Constants, Settings
from pymc_burnin.estimation.errors import Errors
from pymc_burnin.estimation.measure import Measured

LazyConstants = Callable[[], Constants]


def burn_in(
    measured: Measured | None, settings: Settings, constants: LazyConstants, skipped: int
) -> float:
    """Return n0, counted from the first stored draw; inf if the constants allow none."""
    if settings.n0 is not None:
        return skipped
    if settings.recipe != "observed":
        return _slides_burn_in(constants(), settings)
    if measured is None:
        return skipped
    if measured.last is None or "beta" not in settings.known:
        return skipped + measured.cut
    more = theory.burn_in(settings.known["beta"].value, np.log(measured.last.displacement))
    return skipped + max(measured.cut, measured.last.entry + float(more))


def is_proven(settings: Settings, reported: int) -> bool:
    """Tell whether every constant of the theorem is known, for the first `reported` columns."""
    needed = {"distance", "alpha", "M"} if settings.recipe == "l2" else {"distance", "beta"}
    norms = settings.norm is not None and bool(np.isfinite(settings.norm[:reported]).all())
    return norms and needed <= settings.known.keys()


def worst_case(
    errors: Errors,
    settings: Settings,
    constants: LazyConstants,
    beta_upper: float,
    *,
    chains: int,
    n: int,
    n0: int,
) -> Array:
    """Apply the theorem to the whole of each column, at the upper limit of the rate."""
    sd = norm = errors.scale
    if settings.recipe == "lp":
        # The fourth norm bounds those below it, and the theorem needs none above it.
        norm = sd * np.maximum(errors.kurtosis, 1) ** 0.25
    if settings.norm is not None:
        sd, norm = (np.where(np.isnan(settings.norm), size, settings.norm) for size in (sd, norm))
    if settings.recipe == "observed":
        of_variance, of_norm = _restarted_theorem(n, beta_upper, chains), 0.0
    else:
        of_variance, of_norm = _slides_theorem(n, n0, constants(), settings, beta_upper, chains)
    if np.isinf(of_variance + of_norm):
        return np.full(len(sd), np.inf)
    worst: Array = np.hypot(sd * np.sqrt(of_variance), norm * np.sqrt(of_norm))
    return worst


def _rate(constants: Constants, settings: Settings) -> Constant:
    return constants.alpha if settings.recipe == "l2" else constants.beta


def _slides_burn_in(constants: Constants, settings: Settings) -> float:
    rate, distance = _rate(constants, settings).value, constants.distance.value
    if rate >= 1 or np.isinf(distance) or (settings.recipe == "l2" and np.isinf(constants.M.value)):
        return np.inf
    if settings.recipe == "l2":
        return constants.restart + float(theory.burn_in_l2(rate, constants.M.value, distance))
    return constants.restart + float(theory.burn_in_lp(rate, distance, settings.p))


def _restarted_theorem(n: int, beta: float, chains: int) -> float:
    """Return the pooled MSE for unit variance, once the recipe has brought K to 1."""
    if beta >= 1:
        return np.inf
    one_chain = theory.mse_bound_l2(n, 0, beta, M=1, distance=1)
    return float(theory.pooled_mse(one_chain, theory.squared_bias_bound(n, 0, beta, 1), chains))


def _slides_theorem(
    n: int, n0: int, constants: Constants, settings: Settings, beta_upper: float, chains: int
) -> tuple[float, float]:
    """Return the pooled MSE as multiples of the variance and of the squared norm, to be added."""
    rate = _rate(constants, settings)
    upper = max(rate.value, beta_upper) if rate.source == "estimated" else rate.value
    if upper >= 1 or np.isinf(_slides_burn_in(constants, settings)):
        return np.inf, np.inf
    elapsed, distance = max(n0 - constants.restart, 0), constants.distance.value
    if settings.recipe == "l2":
        start = theory.start_term_l2(n, elapsed, upper, constants.M.value, distance)
    else:
        start = theory.start_term_lp(n, elapsed, upper, distance, settings.p)
    bias = theory.squared_bias_bound(n, elapsed, upper, distance)
    # Lambda gives the stationary error only if the chain is reversible, which "l2" assumes.
    sharper = settings.recipe == "l2" and constants.Lambda.source != "estimated"
    stationary = theory.stationary_mse(n, 1 - (constants.Lambda.value if sharper else upper))
    return float(theory.pooled_mse(stationary, bias, chains)), float(start) / chains
