"""Exact errors of a finite chain, and the theorems applied to it."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import (
    Floats,
    Numbers,
    as_count,
    as_exact_count,
    as_floats,
    as_moment,
    as_single_count,
    require,
    unwrap,
)
from pymc_burnin.theory.bounds import pooled_mse, squared_bias_bound
from pymc_burnin.theory.decay import Decay, l2_decay, lp_decay
from pymc_burnin.theory.finite import exact
from pymc_burnin.theory.finite.constants import ChainConstants
from pymc_burnin.theory.recipes import burn_in_mse_bound
from pymc_burnin.theory.stationary import variance_of_mean

Recipe = Literal["l2", "lp"]


class FiniteChain(ChainConstants):
    """The part of `pymc_burnin.FiniteChain` that returns plain arrays; see there for arguments.

    Examples
    --------
    >>> chain = FiniteChain([[0.9, 0.1], [0.3, 0.7]])
    >>> round(chain.beta, 12), round(chain.mse([0, 1], start=1, n=1, n0=1), 12)
    (0.6, 0.4125)
    """

    def mse(
        self, f: ArrayLike, start: ArrayLike, n: ArrayLike, n0: ArrayLike, chains: ArrayLike = 1
    ) -> Numbers:
        """Return the exact mean squared error of the estimate."""
        chains = as_count("chains", chains, 1)
        mse, bias = self._errors(f, start, n, n0)
        return pooled_mse(mse, bias**2, chains)

    def bias(self, f: ArrayLike, start: ArrayLike, n: ArrayLike, n0: ArrayLike) -> Numbers:
        """Return the exact expectation of the estimate, less the stationary mean of f."""
        return unwrap(self._errors(f, start, n, n0)[1])

    def total_variation(self, start: ArrayLike, steps: ArrayLike) -> Numbers:
        """Return the total variation distance, in [0, 1], between pi and ``draws[steps]``."""
        distinct, where = _distinct("steps", steps, 0)
        offsets = exact.laws_after(self._matrix, self._as_start(start) - self.pi, distinct, "steps")
        return unwrap(np.abs(offsets).sum(axis=1)[where] / 2)

    def best_burn_in(self, f: ArrayLike, start: ArrayLike, budget: int, chains: int = 1) -> int:
        """Return the n0 with the least exact error, when each chain has `budget` draws in all."""
        budget, chains = as_single_count("budget", budget, 1), as_single_count("chains", chains, 1)
        g, nu = self._centred(f), self._as_start(start)
        mse, bias = exact.errors_by_burn_in(self._matrix, self.pi, g, nu, budget)
        return int(np.argmin(pooled_mse(mse, bias**2, chains)))

    def burn_in(
        self, start: ArrayLike, recipe: Recipe = "l2", *, p: float = 4, sharp: bool = False
    ) -> int:
        """Return the burn-in of `burn_in_l2` or `burn_in_lp`, at this chain's constants.

        Raises
        ------
        ValueError
            If the chain has no gap, or the recipe is "l2" and the chain is not reversible.
        """
        return int(self._decay(start, recipe, p, sharp).burn_in())

    def bounds(
        self,
        f: ArrayLike,
        start: ArrayLike,
        n: ArrayLike,
        n0: ArrayLike,
        chains: ArrayLike = 1,
        *,
        p: float = 4,
    ) -> dict[str, Numbers]:
        """Return the exact mean squared error, and each bound on it that applies to this chain.

        Returns
        -------
        dict
            ``"exact"``; with a gap, ``"lp"`` and ``"lp_sharp"`` at the given p; if also
            reversible, ``"l2"`` and ``"burn_in_theorem"``, which is inf before its burn-in.
        """
        table = {"exact": self.mse(f, start, n, n0, chains)}
        g, order = self._centred(f), as_moment(p)
        if self.beta == 1:
            return table
        n, n0 = as_count("n", n, 1), as_count("n0", n0, 0)
        variance = self.pi @ g**2
        gap = self._ends[0] if self.reversible else self.gap
        stationary = variance * variance_of_mean(n, np.asarray(gap))
        bounds = {}
        if self.reversible:
            decay = self._decay(start, "l2", p, sharp=False)
            bounds["l2"] = stationary + _scaled(variance, decay.start_term(n, n0))
            theorem = variance * burn_in_mse_bound(n, self.alpha)
            bounds["burn_in_theorem"] = np.where(n0 >= decay.burn_in(), theorem, np.inf)
        with np.errstate(divide="ignore"):
            squared_norm = np.exp(2 * self._log_norm(np.log(np.abs(g)), order))
        for name, sharp in (("lp", False), ("lp_sharp", True)):
            start_term = self._decay(start, "lp", p, sharp).start_term(n, n0)
            bounds[name] = stationary + _scaled(squared_norm, start_term)
        log_chi = self.distance(start, 2, log=True)
        shared = _scaled(variance, squared_bias_bound(n, n0, self.beta, log_chi, log=True))
        return table | {name: pooled_mse(mse, shared, chains) for name, mse in bounds.items()}

    def _errors(
        self, f: ArrayLike, start: ArrayLike, n: ArrayLike, n0: ArrayLike
    ) -> tuple[Floats, Floats]:
        g, nu = self._centred(f), self._as_start(start)
        (counts, by_count), (cuts, by_cut) = _distinct("n", n, 1), _distinct("n0", n0, 0)
        laws = exact.laws_after(self._matrix, nu, cuts, "n0")[by_cut]
        first, second = exact.sum_moments(self._matrix, self.pi, g, counts)
        kept = counts[by_count].astype(np.float64)
        mse = np.maximum(np.vecdot(laws, second[by_count]), 0) / kept**2
        return mse, np.vecdot(laws - self.pi, first[by_count]) / kept

    def _decay(self, start: ArrayLike, recipe: Recipe, p: float, sharp: bool) -> Decay:
        if recipe == "l2":
            self._require_reversible('recipe "l2"')
            return l2_decay(self.alpha, self.M, self.distance(start, log=True), log=True)
        if recipe != "lp":
            raise ValueError(f'recipe must be "l2" or "lp", got {recipe!r}.')
        self._require_gap('recipe "lp"')
        order = np.minimum(as_moment(p), 4)
        log_distance = self.distance(start, order / (order - 2), log=True)
        return lp_decay(self.beta, log_distance, p, sharp, log=True)

    def _as_function(self, f: ArrayLike) -> Floats:
        values = as_floats("f", f)
        self._require_one_per_state("f", values)
        return require(np.isfinite(values), "f", values, "be finite")

    def _centred(self, f: ArrayLike) -> Floats:
        values = self._as_function(f)
        # Removing one of the values first is exact, so a large offset costs no precision.
        shifted: Floats = values - values[np.argmax(self.pi)]
        return shifted - self.pi @ shifted


def _distinct(name: str, value: ArrayLike, least: int) -> tuple[Any, Any]:
    """Return the distinct counts in order, and where each given one is among them."""
    counts = as_exact_count(name, value, least)
    distinct, where = np.unique(counts.astype(np.int64), return_inverse=True)
    return distinct, where.reshape(counts.shape)


def _scaled(squared_norm: Any, term: Any) -> Any:
    """Multiply, so that a constant function has no error even where `term` has overflowed."""
    with np.errstate(over="ignore"):
        return squared_norm * np.where(squared_norm > 0, term, 0)
