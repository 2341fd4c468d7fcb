"""The public `FiniteChain`: the theory's, with labelled output."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from pymc_burnin import theory
from pymc_burnin.theory.arguments import as_single_count
from pymc_burnin.theory.finite.simulation import sample_paths


class FiniteChain(theory.FiniteChain):
    """A Markov chain with a known transition matrix: exact constants, errors and bounds.

    In every method, `f` holds a function's value in each state, and `start` is a state or a
    distribution. The estimate is ``f[draws[n0 : n0 + n]].mean()`` with ``draws[0] ~ start``,
    averaged over `chains` independent chains. The counts `n` and `n0` broadcast.

    Parameters
    ----------
    matrix : array_like or scipy.sparse matrix
        Irreducible, with rows that sum to 1.

    Examples
    --------
    >>> chain = FiniteChain([[0.9, 0.1], [0.3, 0.7]])
    >>> chain.simulate(start=1, draws=100, random_seed=1).posterior["state"].shape
    (4, 100)
    """

    def simulate(
        self,
        start: ArrayLike,
        draws: int = 1000,
        chains: int = 4,
        *,
        f: ArrayLike | None = None,
        random_seed: int | np.random.Generator | None = None,
    ) -> xr.DataTree:
        """Run independent chains.

        Parameters
        ----------
        start : int or array_like
            The first draw's state, or its distribution.
        draws, chains : int
            Length and number of the chains.
        f : array_like, optional
            A function's value in each state, to record too.
        random_seed : int or numpy.random.Generator, optional

        Returns
        -------
        xarray.DataTree
            Its posterior group holds ``state``, and ``f`` if given, by chain and draw.
        """
        draws, chains = as_single_count("draws", draws, 1), as_single_count("chains", chains, 1)
        functions = {"state": np.arange(self.states)}
        recorded = functions if f is None else functions | {"f": self._as_function(f)}
        rng = np.random.default_rng(random_seed)
        paths = sample_paths(self._matrix, self._as_start(start), chains, draws, rng)
        posterior = xr.Dataset(
            {name: (("chain", "draw"), values[paths]) for name, values in recorded.items()},
            coords={"chain": np.arange(chains), "draw": np.arange(draws)},
        )
        return xr.DataTree.from_dict({"posterior": posterior})

    def error_table(
        self,
        f: ArrayLike,
        start: ArrayLike,
        n: ArrayLike,
        n0: ArrayLike,
        chains: int = 1,
        *,
        p: float = 4,
    ) -> pd.DataFrame:
        """Return `bounds` as a table of mean squared errors, with a row for each pair (n, n0)."""
        columns = self.bounds(f, start, n, n0, as_single_count("chains", chains, 1), p=p)
        counts = [np.ravel(count).astype(np.int64) for count in np.broadcast_arrays(n, n0)]
        index = pd.MultiIndex.from_arrays(counts, names=["n", "n0"])
        return pd.DataFrame({name: np.ravel(mse) for name, mse in columns.items()}, index=index)
