"""Reduce a wide trace to its slowest columns and the principal axes of its batch means.

The slowest of thousands of columns looks slower than it is to the draws that picked it. So each
half of the run makes its own choice, and the other half measures it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pymc_burnin.estimation.columns import BLOCK_VALUES, Array, batch_means, mean_square

# Up to this many columns are all monitored, which also finds slow directions of small variance.
MAX_UNSCREENED = 64
# Time scales grow by this factor, so one is always within a factor 2 of any other time.
GROWTH = 4
# Columns, and axes, that each half keeps from each time scale.
LEADING = 4


@dataclass(frozen=True)
class Screen:
    chosen: Array  # (column, half): whether that half of the kept draws picked the column
    axes: Array  # (column, half, axis): the weights that each half found


def screen(batches: Array, distinct: Array) -> Screen:
    """Choose what to monitor, from the batch means of the kept draws."""
    chosen = np.column_stack([distinct, distinct])
    if distinct.sum() <= MAX_UNSCREENED:
        return Screen(chosen, np.zeros((len(distinct), 2, 0), np.float32))
    picked, axes, middle = np.zeros_like(chosen), [], batches.shape[2] // 2
    for length in (1, min(GROWTH, middle)):
        found = []
        for half, part in enumerate((batches[..., :middle], batches[..., middle:])):
            means = part.astype(np.float32)
            means = batch_means(means, length) if length > 1 else means
            means -= means.mean(axis=(1, 2), keepdims=True)
            means[~distinct] = 0
            picked[np.argsort(-mean_square(means))[:LEADING], half] = True
            found.append(_principal_axes(means))
        # Turn the second half's axes to match the first's, so that each pair makes one series.
        turn = linalg.orthogonal_procrustes(found[1], found[0])[0]
        axes.append(np.stack([found[0], found[1] @ turn], axis=1))
    return Screen(chosen & picked, np.concatenate(axes, axis=2, dtype=np.float32))


def _principal_axes(means: Array) -> Array:
    """Return unit weights of the columns, as ``(column, axis)``."""
    flat = means.reshape(len(means), -1)
    tall = flat if len(flat) >= flat.shape[1] else flat.T
    parts = (part.astype(float) for part in np.array_split(tall, -(-tall.size // BLOCK_VALUES)))
    gram = sum(part.T @ part for part in parts)
    size = tall.shape[1]
    leading = linalg.eigh(gram, subset_by_index=[max(size - LEADING, 0), size - 1])[1]
    weights = flat @ leading.astype(np.float32) if tall is flat else leading
    unit: Array = weights / np.maximum(np.linalg.norm(weights, axis=0), np.finfo(np.float32).tiny)
    return unit
