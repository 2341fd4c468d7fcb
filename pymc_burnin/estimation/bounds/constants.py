"""The constants of the theorems: supplied, or from the chain coarse-grained on its slow mode."""

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import EPSILON, Array, Columns
from pymc_burnin.estimation.functions.screen import MAX_UNSCREENED
from pymc_burnin.estimation.settings import Settings
from pymc_burnin.theory.proof import Constant, Constants

# A trace with at most this many joint states is a finite chain. Any other is cut, along its slowest
# mode, into a quarter as many equally likely states.
MAX_STATES = 32
# Flows that differ from their reverses by this many sds, on average, are not reversible.
MAX_ASYMMETRY = 3.0


def find_constants(
    columns: Columns, run: Run | None, beta: float, settings: Settings, skipped: int
) -> Constants:
    """Fill in what is not known. The `columns` lack the first `skipped` stored draws."""
    known = dict(settings.known)
    estimates = {"Lambda": 1.0, "beta": beta, "alpha": 1.0, "M": np.inf, "distance": np.inf}
    restart = 0
    if run is not None and beta < 1:
        states, restart = _joint_states(columns, run.cut.draw) or _binned_states(run)
        chain = _empirical_chain(states[:, run.cut.draw - restart :])
        starts = np.unique(states[:, 0])
        estimates["distance"] = max(chain.distance(s, settings.distance_order) for s in starts)
        # A spectrum cannot tell a negative Lambda from 0.
        negative = chain.reversible and run.rates.decay.lower < -chain.Lambda / 2
        top = chain.Lambda if negative else run.rates.decay.value
        estimates["Lambda"] = min(top, float(known.get("beta", 1)))
        if chain.beta < 1:
            # Merging states hides some of the memory, and M stays valid for any larger alpha.
            estimates |= {"alpha": max(chain.alpha, float(known.get("beta", beta))), "M": chain.M}
    estimated = {name: Constant(float(value), "estimated") for name, value in estimates.items()}
    # A known distance is that of the first draw after tuning.
    restart = skipped + (0 if "distance" in known else restart)
    return Constants(**(estimated | known), restart=restart)


def _joint_states(columns: Columns, cut: int) -> tuple[Array, int] | None:
    """Return a finite chain's states, from the first draw whose states all recur after the cut."""
    if columns.size > MAX_UNSCREENED:
        return None
    weights = np.random.default_rng(0).random((columns.size, 1, 1))
    states = np.sum(list(columns.map(lambda x, w: (np.nan_to_num(x) * w).sum(axis=0), weights)), 0)
    seen = np.unique(states[:, cut:])
    if seen.size > MAX_STATES:
        return None
    unseen = np.flatnonzero(~np.isin(states, seen).all(axis=0))
    restart = int(unseen.max(initial=-1)) + 1
    return np.searchsorted(seen, states[:, restart:]), restart


def _binned_states(run: Run) -> tuple[Array, int]:
    shares = np.linspace(0, 1, MAX_STATES // 4, endpoint=False)
    edges = np.unique(np.quantile(run.rates.slowest, shares, method="lower"))[1:]
    return np.searchsorted(edges, run.rates.slowest, side="right"), run.cut.draw


def _empirical_chain(states: Array) -> theory.FiniteChain:
    size = max(int(states.max()) + 1, 2)
    pairs = (states[:, :-1] * size + states[:, 1:]).ravel()
    # A trace of every transition keeps the chain irreducible, and changes nothing else.
    counts = np.bincount(pairs, minlength=size**2).reshape(size, size) + EPSILON
    both_ways = counts + counts.T
    travelled = np.triu(both_ways >= 1, k=1)
    asymmetry = ((counts - counts.T) ** 2 / both_ways)[travelled]
    if asymmetry.sum() <= MAX_ASYMMETRY**2 * asymmetry.size:
        counts = both_ways
    return theory.FiniteChain(counts / counts.sum(axis=1, keepdims=True))
