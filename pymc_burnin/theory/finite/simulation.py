"""Paths of a finite chain."""

from bisect import bisect_right

import numpy as np
from numpy.typing import NDArray

from pymc_burnin.theory.arguments import Floats
from pymc_burnin.theory.finite.structure import Sparse


def sample_paths(
    matrix: Sparse, start: Floats, chains: int, draws: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Return the states visited, by chain and draw."""
    # A bisection on plain lists is ten times quicker than a NumPy call for each draw.
    cumulative = np.concatenate([[0], matrix.data.cumsum()]).tolist()
    row_starts, targets = matrix.indptr.tolist(), matrix.indices.tolist()
    paths = np.empty((chains, draws), dtype=np.int64)
    for chain, state in enumerate(rng.choice(start.size, chains, p=start).tolist()):
        path = [state]
        for uniform in rng.random(draws - 1).tolist():
            first, end = row_starts[state], row_starts[state + 1]
            entry = bisect_right(cumulative, cumulative[first] + uniform, first + 1, end) - 1
            state = targets[entry]
            path.append(state)
        paths[chain] = path
    return paths
