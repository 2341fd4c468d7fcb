"""Search a PyMC model for modes that its chains never reached.

PyMC is loaded by the first search, so that the records can be read without it.
"""

from typing import Any

import xarray as xr

from pymc_burnin.search.records import Mode, ModelMismatchError, Search

__all__ = ["Mode", "ModelMismatchError", "Search", "search_modes"]


def search_modes(
    model: Any,
    draws: xr.Dataset,
    *,
    random_seed: Any = None,
    progressbar: bool = False,
    stats: xr.Dataset | None = None,
    compiled: Any = None,
) -> Search:
    """Send short chains out from the prior, and weigh the regions where they stay.

    Parameters
    ----------
    model : pymc.Model
        It is not changed. Its compiled density is kept for later searches.
    draws : Dataset
        The posterior group after the burn-in, with every free variable of the model.
    random_seed : int or Generator, optional
    progressbar : bool, default False
    stats : Dataset, optional
        The sample statistics. Their log density shows exactly whether the model made the draws.
    compiled : callable, optional
        A sampler's own function from the joined value variables to the log density and its
        gradient, which saves compiling another.

    Raises
    ------
    ModelMismatchError
        If the draws are not of this model.
    """
    from pymc_burnin.search.stages import search

    return search(model, draws, stats, compiled, random_seed, progressbar)
