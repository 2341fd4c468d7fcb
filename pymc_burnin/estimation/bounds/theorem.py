"""The burn-in that a recipe gives, and the theorem's bound for any function after it."""

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.bounds.constants import Constants
from pymc_burnin.estimation.bounds.curve import ErrorCurve
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.risks import LIMIT_RISK
from pymc_burnin.estimation.settings import Constant, Settings
from pymc_burnin.estimation.spectrum.scalars import Scalars


def recipe(constants: Constants, settings: Settings) -> float:
    """Return the slides' burn-in, from the first stored draw; inf if the constants allow none."""
    rate, distance = _rate(constants, settings).value, constants.distance.value
    if rate >= 1 or np.isinf(distance) or (settings.recipe == "l2" and np.isinf(constants.M.value)):
        return np.inf
    if settings.recipe == "l2":
        return constants.restart + float(theory.burn_in_l2(rate, constants.M.value, distance))
    return constants.restart + float(theory.burn_in_lp(rate, distance, settings.p))


def rayleigh_limit(stationary: Array, n: int, chains: int) -> float:
    """Return a rate that accounts for these upper limits of the MSE of functions of variance 1.

    No function's error exceeds that of a pure mode at rate beta, so an upper limit of beta must
    allow for theirs. One in twenty of them may be too high by chance.
    """
    usual = np.sort(stationary)[: stationary.size - int(LIMIT_RISK * stationary.size)]
    integrated = n * chains * usual.max(initial=0)
    # A mode of time T has an integrated time of at least 2T - 1 - 2T(T - 1) / n.
    room = (n + 1) ** 2 - 2 * n * (integrated + 1)
    return float(1 - 2 / max(n + 1 - np.sqrt(room), 2)) if room > 0 else 1.0


def worst_case(
    curve: ErrorCurve,
    scalars: Scalars | None,
    constants: Constants | None,
    settings: Settings,
    beta: float,
    chains: int,
    n0: int,
    n: int,
) -> Array:
    """Apply the theorem to the whole of each column: the slides' own, if given their constants."""
    sd = norm = curve.scale if scalars is None else curve.scale * scalars.sd_upper
    if scalars is not None and settings.recipe == "lp":
        # The fourth norm bounds those below it, and the theorem needs none above it.
        norm = sd * np.maximum(scalars.kurtosis, 1) ** 0.25
    if settings.norm is not None:
        sd, norm = (np.where(np.isnan(settings.norm), size, settings.norm) for size in (sd, norm))
    if beta >= 1:
        return np.full(len(sd), np.inf)
    if constants is None:
        of_variance, of_norm = _restarted_bound(n, chains, beta), 0.0
    else:
        of_variance, of_norm = _slides_bound(n, n0, constants, settings, beta, chains)
    # A known start needs no help from the trace; an estimated one owes the bias that was seen.
    seen = 0 if "distance" in settings.known else curve.parts(n)[1]
    with np.errstate(invalid="ignore"):  # a constant under an infinite bound
        return np.asarray(np.hypot(sd * np.sqrt(of_variance + seen), norm * np.sqrt(of_norm)))


def _restarted_bound(n: int, chains: int, beta: float) -> float:
    """Return the pooled MSE for unit variance, once the recipe has brought K to 1."""
    one_chain = theory.mse_bound_l2(n, 0, beta, M=1, distance=1)
    return float(theory.pooled_mse(one_chain, theory.squared_bias_bound(n, 0, beta, 1), chains))


def _slides_bound(
    n: int, n0: int, constants: Constants, settings: Settings, beta_upper: float, chains: int
) -> tuple[float, float]:
    """Return the pooled MSE as multiples of the variance and of the squared norm, to be added."""
    rate = _rate(constants, settings)
    upper = max(rate.value, beta_upper) if rate.source == "estimated" else rate.value
    if upper >= 1 or np.isinf(recipe(constants, settings)):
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


def _rate(constants: Constants, settings: Settings) -> Constant:
    return constants.alpha if settings.recipe == "l2" else constants.beta
