"""What the estimator is told: the user's options, known constants and the sampler's record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.theory.proof import Constant

Recipe = Literal["observed", "l2", "lp"]


@dataclass(frozen=True)
class Settings:
    """What the user asks of an assessment."""

    n0: int | None = None
    recipe: Recipe = "observed"
    p: float = 4
    known: Mapping[str, Constant] = field(default_factory=dict)
    norm: Array | None = None  # of each column; nan where unknown
    proven: bool = False  # every constant of the theorem is known, for every reported column

    @property
    def distance_order(self) -> float:
        """Which norm of the start's density the recipe needs."""
        p = min(self.p, 4)
        return p / (p - 2) if self.recipe == "lp" else np.inf


@dataclass(frozen=True)
class SamplerRecord:
    """What the sampler says of its own run."""

    markov: bool = True
    failures: Array | None = None  # (chain, draw): where NUTS diverged, or began to stall
    adapting: int = 0  # leading draws made while the kernel was still being tuned
    ensemble: bool = False  # the chains are walkers that propose from each other
    hidden: int = 0  # trailing columns, such as the log density, that are no variables

    def failed(self, last: int) -> Array:
        """Mark the failures among the `last` draws of each chain."""
        return np.zeros((1, 1), dtype=bool) if self.failures is None else self.failures[:, -last:]
