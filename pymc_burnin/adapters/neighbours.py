"""Whether neighbouring values are alike, which shows along which axis a Markov chain runs.

Only each value's rank in its chain is used, so tails and scale do not matter.
"""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.estimation.columns import Array

# The first few scalars, and their last draws, are enough to tell.
SCALARS, DRAWS = 16, 4096
# Standard errors by which a likeness must differ from 0: by chance, once in 15,000 tests.
SIGNIFICANT = 4
# No ensemble is run for fewer steps, and a few chains can be alike through a shared seed.
LEAST_STEPS = 10
# The rank correlation of a walker's successive steps is far above this.
LEAST_LIKENESS = 0.2


def looks_swapped(draws: xr.Dataset) -> bool:
    """Tell whether the chains follow each other as draws should, and the draws do not."""
    if draws.sizes.get("chain", 0) < LEAST_STEPS:
        return False
    return any(
        _likeness(ranks.T) > max(2 * abs(_likeness(ranks)), LEAST_LIKENESS)
        for ranks in _ranks(draws)
    )


def looks_serial(draws: xr.Dataset) -> bool:
    """Tell whether each draw depends on the one before it."""
    ranks = list(_ranks(draws))
    if not ranks:
        return False
    # NUTS can leave no trace in the values, but does in how far out they lie.
    far = np.abs(ranks) - np.abs(ranks).mean(axis=-1, keepdims=True)
    return any(_likeness(series) != 0 for series in (np.stack(ranks), far))


def _ranks(draws: xr.Dataset) -> Iterator[Array]:
    scalars = (
        ordered[(slice(None), slice(-DRAWS, None), *index)]
        for variable in draws.data_vars.variables.values()
        if variable.dtype.kind in "biuf" and variable.size and {*SAMPLE_DIMS} <= {*variable.dims}
        for ordered in [variable.transpose(*SAMPLE_DIMS, ...)]
        for index in np.ndindex(ordered.shape[2:])
    )
    for scalar in itertools.islice(scalars, SCALARS):
        ranks = pd.DataFrame(scalar.values.astype(float)).rank(axis=1)
        yield ranks.sub(ranks.mean(axis=1), axis=0).fillna(0).to_numpy()


def _likeness(ranks: Array) -> float:
    """Return the correlation of neighbours along the last axis, or 0 if chance explains it."""
    # Several scalars are pooled draw by draw, since they may depend on each other.
    products = (ranks[..., 1:] * ranks[..., :-1]).sum(axis=tuple(range(ranks.ndim - 2)))
    total = products.sum()
    significant = abs(total) > SIGNIFICANT * np.sqrt((products**2).sum())
    return float(total / (ranks**2).sum()) if significant else 0.0
