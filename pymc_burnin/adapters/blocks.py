"""A slab in memory, cut into the blocks that the estimator works on."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product

import numpy as np

from pymc_burnin.estimation.columns import BLOCK_VALUES, Array
from pymc_burnin.estimation.functions.screen import MAX_UNSCREENED

# A trace, or each slab of a large one, makes this many blocks. Smaller ones would leave the threads
# waiting for Python, and waste what is fetched from memory, which holds a draw's values together.
SLAB_BLOCKS = 8
# Each block of a wide trace adds to nine series of all its draws, so long chains share one.
LEAST_WIDE_COLUMNS = 4
# Values transposed at once, so that they stay in the fastest cache but one.
TILE_VALUES = 2**14
# NumPy copies rows that are shorter than its buffer, by default 8,192 values, which triples the
# time of arithmetic on chains of ordinary length.
BUFFER_VALUES = 2**9


def block_values(columns: int, length: int, slab_values: int) -> int:
    """Return the most values in a block, for columns that each hold `length`."""
    share = min(columns * length, slab_values) // SLAB_BLOCKS
    least = LEAST_WIDE_COLUMNS * length if columns > MAX_UNSCREENED else 0
    return max(BLOCK_VALUES, share, min(least, slab_values))


def block_tasks[Result](
    work: Callable[..., Result], block: int, values: Array, parts: list[Array]
) -> Iterator[Callable[[], Result]]:
    """Cut ``(column, chain, draw)`` into even blocks of at most `block` values."""
    count = math.ceil(len(values) / max(block // values[0].size, 1))
    for start, end in pairwise(len(values) * at // count for at in range(count + 1)):
        yield partial(_on_copy, work, *(array[start:end] for array in (values, *parts)))


def _on_copy[Result](work: Callable[..., Result], values: Array, *parts: Array) -> Result:
    """Hand `work` a contiguous copy in double precision, which it may overwrite."""
    block, step = np.empty(values.shape), max(TILE_VALUES // len(values), 1)
    for row, start in product(range(values.shape[1]), range(0, values.shape[2], step)):
        block[:, row, start : start + step] = values[:, row, start : start + step]
    with np.errstate():  # which also restores the buffer's size
        np.setbufsize(BUFFER_VALUES)
        return work(block, *parts)
