"""From one set of constants to the burn-in and the error of several chains, by either theorem."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pymc_burnin.theory.bounds import pooled_mse, squared_bias_bound, start_term_l2, start_term_lp
from pymc_burnin.theory.recipes import burn_in_l2, burn_in_lp
from pymc_burnin.theory.stationary import stationary_mse

Source = Literal["estimated", "supplied", "exact"]


@dataclass(frozen=True)
class Constant:
    """A value, and whether it is ``"estimated"``, ``"supplied"`` or ``"exact"``."""

    value: float
    source: Source

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class Constants:
    """The constants of Rudolf's theorems, by attribute or by key.

    Attributes
    ----------
    Lambda, beta : Constant
        The top of the spectrum of P - S, and its norm on L2.
    alpha, M : Constant
        ``||P**k - S|| <= M alpha**k`` on L1.
    distance : Constant
        The norm of ``d nu / d pi - 1`` that the recipe needs, at draw `restart`: the supremum,
        or for ``recipe="lp"`` the norm of order ``max(2, p / (p - 2))``.
    restart : int
        The draw from which the theorems are applied; 0 if the distance is known.
    """

    Lambda: Constant
    beta: Constant
    alpha: Constant
    M: Constant
    distance: Constant
    restart: int

    def __getitem__(self, name: str) -> Constant:
        return self.as_dict()[name]

    def as_dict(self) -> dict[str, Constant]:
        """Return the five constants by name."""
        return {name: value for name, value in vars(self).items() if name != "restart"}


@dataclass(frozen=True)
class Theorem:
    """The L2 theorem, or with an order `p` the Lp theorem, at these constants."""

    constants: Constants
    p: float | None = None

    @property
    def rate(self) -> Constant:
        return self.constants.alpha if self.p is None else self.constants.beta

    def burn_in(self) -> float:
        """Return the recipe's n0, from the first stored draw; inf if the constants allow none."""
        rate, M, distance = map(float, (self.rate, self.constants.M, self.constants.distance))
        if rate >= 1 or np.isinf(distance) or (self.p is None and np.isinf(M)):
            return np.inf
        more = (
            burn_in_l2(rate, M, distance) if self.p is None else burn_in_lp(rate, distance, self.p)
        )
        return self.constants.restart + float(more)

    def mse(self, n: int, n0: int, chains: int, beta_upper: float) -> tuple[float, float]:
        """Return the pooled MSE as multiples of the variance and of the squared norm, to be added.

        An estimated rate is taken at `beta_upper`, if that is larger.
        """
        known = self.constants
        rate = max(self.rate.value, beta_upper * (self.rate.source == "estimated"))
        if rate >= 1 or np.isinf(self.burn_in()):
            return np.inf, np.inf
        elapsed, distance = max(n0 - known.restart, 0), known.distance.value
        if self.p is None:
            start = start_term_l2(n, elapsed, rate, known.M.value, distance)
        else:
            start = start_term_lp(n, elapsed, rate, distance, self.p)
        # Lambda gives the stationary error only if the chain is reversible, as L2 assumes.
        sharper = self.p is None and known.Lambda.source != "estimated"
        stationary = stationary_mse(n, 1 - (known.Lambda.value if sharper else rate))
        bias = squared_bias_bound(n, elapsed, rate, distance)
        return float(pooled_mse(stationary, bias, chains)), float(start) / chains


def restarted_mse(n: int, chains: int, beta: float) -> float:
    """Return the pooled MSE for unit variance, once a recipe has brought the distance to 1."""
    if beta >= 1:
        return np.inf
    one_chain = stationary_mse(n, 1 - beta) + start_term_l2(n, 0, beta, M=1, distance=1)
    return float(pooled_mse(one_chain, squared_bias_bound(n, 0, beta, 1), chains))


def rate_for(mse: float, n: int) -> float:
    """Return a rate at which the mean of n stationary draws of variance 1 has at least this MSE."""
    # For a relaxation time T, n x MSE is at least 2T - 1 - 2T(T - 1) / n.
    room = (n + 1) ** 2 - 2 * n * (n * mse + 1)
    return float(1 - 2 / max(n + 1 - np.sqrt(room), 2)) if room > 0 else 1.0
