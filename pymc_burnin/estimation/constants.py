"""The constants of the theorems: supplied, or from the chain coarse-grained on its slow mode."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.measure import Measured

Source = Literal["estimated", "supplied", "exact"]
Recipe = Literal["observed", "l2", "lp"]

# A continuous slow mode is cut into this many equally likely states.
COARSE_STATES = 8
# Spread over all transitions, this keeps the coarse chain irreducible and changes nothing else.
PSEUDO_COUNT = 1e-3
# Flows that differ from their reverses by this many sds, on average, are not reversible.
MAX_ASYMMETRY = 3.0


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
class Settings:
    """What the user asks of an assessment."""

    n0: int | None = None
    recipe: Recipe = "observed"
    p: float = 4
    known: Mapping[str, Constant] = field(default_factory=dict)
    norm: Array | None = None  # of each column; nan where unknown


def distance_order(settings: Settings) -> float:
    """Return which norm of the start's density the recipe needs."""
    p = min(settings.p, 4)
    return p / (p - 2) if settings.recipe == "lp" else np.inf


def find_constants(
    measured: Measured | None, beta: float, settings: Settings, skip: int
) -> Constants:
    """Fill in what is not known. `measured` counts its draws from `skip`."""
    known = dict(settings.known)
    estimates = {"Lambda": 1.0, "beta": beta, "alpha": 1.0, "M": np.inf, "distance": np.inf}
    restart = 0
    if measured is not None:
        estimates["Lambda"] = min(measured.Lambda, known.get("beta", Constant(1, "exact")).value)
    if measured is not None and beta < 1:
        states, restart = _coarse_states(measured)
        chain = _empirical_chain(states[:, measured.cut :])
        starts = np.unique(states[:, restart])
        estimates["distance"] = max(chain.distance(s, distance_order(settings)) for s in starts)
        if chain.beta < 1:
            # Merging states hides some of the memory, and M stays valid for any larger alpha.
            floor = known["beta"].value if "beta" in known else beta
            estimates |= {"alpha": max(chain.alpha, floor), "M": chain.M}
    estimated = {name: Constant(float(value), "estimated") for name, value in estimates.items()}
    restart = 0 if "distance" in known else restart + skip
    return Constants(**(estimated | known), restart=restart)


def _coarse_states(measured: Measured) -> tuple[Array, int]:
    """Return each draw's state, and the first draw whose states all recur after the cut."""
    if measured.states is not None:
        unseen = np.flatnonzero((measured.states < 0).any(axis=0))
        return measured.states, int(unseen[-1]) + 1 if unseen.size else 0
    kept = measured.slowest[:, measured.cut :]
    edges = np.quantile(kept, np.arange(COARSE_STATES) / COARSE_STATES, method="lower")
    states = np.searchsorted(np.unique(edges)[1:], measured.slowest, side="right")
    return states, min(measured.last.entry, measured.cut) if measured.last else 0


def _empirical_chain(states: Array) -> theory.FiniteChain:
    size = max(int(states.max()) + 1, 2)
    pairs = (states[:, :-1] * size + states[:, 1:]).ravel()
    counts = np.bincount(pairs, minlength=size**2).reshape(size, size) + PSEUDO_COUNT / size**2
    both_ways = counts + counts.T
    travelled = np.triu(both_ways >= 1, k=1)
    asymmetry = ((counts - counts.T) ** 2 / both_ways)[travelled]
    if asymmetry.sum() <= MAX_ASYMMETRY**2 * asymmetry.size:
        counts = both_ways
    return theory.FiniteChain(counts / counts.sum(axis=1, keepdims=True))
