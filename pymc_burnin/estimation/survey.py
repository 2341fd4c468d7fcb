"""The first look at each column: its scale, and whether it is missing, constant or a copy."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pymc_burnin.estimation.columns import Array, each, sum_of_squares

# A burn-in longer than this leaves too little of the run to show that it has ended.
MAX_CUT_SHARE = 0.75
# A range this small beside the value is rounding, as in the sum of a simplex.
ROUNDING = 8 * np.finfo(float).eps
# Standardised draws are single precision; beyond this their squares could overflow in a sum.
MAX_DISTANCE = 1e12
# Copies agree to rounding error; three projections that agree this closely are no accident.
FINGERPRINT_DECIMALS = 5
# A shorter final hold is an ordinary string of rejections, which the spectrum accounts for.
MIN_HOLD_SHARE = 0.05
# A chain that should have left a value this many times, and did not (odds e^-30), is frozen.
MIN_MISSED_MOVES = 30
# Staying at a value that holds this much of the other draws is what rare indicators do.
USUAL_VALUE_SHARE = 0.8


@dataclass(frozen=True)
class Survey:
    """Per column. Positions are -1 where there is nothing to report."""

    centre: Array
    scale: Array  # inf for a missing or constant column, which then standardises to zeros
    first_missing: Array  # position in the flattened (chain, draw)
    frozen_chain: Array
    frozen_since: Array
    fingerprint: Array

    def distinct(self) -> Array:
        """Mark the columns that move, one from each set of affine copies."""
        moving = np.flatnonzero(np.isfinite(self.scale))
        first = np.unique(self.fingerprint[moving], axis=0, return_index=True)[1]
        mask = np.zeros(len(self.scale), dtype=bool)
        mask[moving[first]] = True
        return mask


def survey(block: Array) -> Survey:
    """Survey a block of raw columns, overwriting it."""
    count, _, draws = block.shape
    low, high = block.min(axis=(1, 2)), block.max(axis=(1, 2))
    missing = ~(np.isfinite(low) & np.isfinite(high))
    first_missing = np.full(count, -1)
    if missing.any():
        first_missing[missing] = np.isfinite(block[missing]).reshape(missing.sum(), -1).argmin(1)
        block[missing] = low[missing] = high[missing] = 0
    moving = ~is_constant(low, high)
    frozen_chain, frozen_since = _final_holds(block, moving)

    # The end of the run sets the scale, since any acceptable burn-in is over by then.
    centre, sd = moments(block[..., int(MAX_CUT_SHARE * draws) :].copy())
    scale = np.where(moving, np.where(sd > 0, sd, high - low), np.inf)
    block -= each(centre)
    by_draw, by_chain = _projections(*block.shape[1:])
    fingerprint = np.abs(((block @ by_draw) * by_chain).sum(axis=1)) / scale[:, None]
    rounded = np.log1p(fingerprint).round(FINGERPRINT_DECIMALS)
    return Survey(centre, scale, first_missing, frozen_chain, frozen_since, rounded)


def is_constant(low: Array, high: Array) -> Array:
    """Tell from its range whether a column is constant."""
    constant: Array = high - low <= ROUNDING * np.maximum(np.abs(low), np.abs(high))
    return constant


def moments(block: Array) -> tuple[Array, Array]:
    """Return each column's mean and sd (0 if constant), and standardise the block in place."""
    low, high = block.min(axis=(1, 2)), block.max(axis=(1, 2))
    constant = is_constant(low, high)
    mean = np.where(constant, low, block.mean(axis=(1, 2)))
    # Dividing by the range first keeps the squares of 1e200 and of 1e-200 in range.
    span = np.where(constant, np.inf, high - low)
    block -= each(mean)
    block *= each(1 / span)
    spread = np.sqrt(sum_of_squares(block) / max(block[0].size - 1, 1))
    block *= each(1 / np.where(constant, 1, spread))
    return mean, spread * np.where(constant, 0, span)


def standardise(block: Array, centre: Array, scale: Array, most: float = MAX_DISTANCE) -> Array:
    """Return single-precision distances from the centre, overwriting the raw block."""
    block[np.isinf(scale)] = 0
    block -= each(centre)
    block *= each(1 / scale)
    return np.clip(block, -most, most, out=block).astype(np.float32)


@lru_cache(maxsize=1)
def _projections(chains: int, draws: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    return rng.standard_normal((draws, 3)), rng.standard_normal((chains, 3))


def _final_holds(block: Array, moving: Array) -> tuple[Array, Array]:
    """Find, for each column, a chain that ends on a value which it should long have left."""
    count, chains, draws = block.shape
    frozen_chain, frozen_since = np.full(count, -1), np.full(count, -1)
    shortest = max(MIN_MISSED_MOVES, int(MIN_HOLD_SHARE * draws))
    if shortest > draws:
        return frozen_chain, frozen_since
    held = (block[..., -shortest:] == block[..., -1:]).all(axis=2) & moving[:, None]
    for chain in np.flatnonzero(held.any(axis=0))[::-1]:
        columns = np.flatnonzero(held[:, chain])
        values = block[columns]
        there = values == values[:, chain : chain + 1, -1:]
        length = np.logical_and.accumulate(there[:, chain, ::-1], axis=1).sum(axis=1)
        moves = values[..., 1:] != values[..., :-1]
        visits = there.sum(axis=(1, 2)) - length
        others = chains * draws - length
        leaving = np.where(
            visits > 0,
            (moves & there[..., :-1]).sum(axis=(1, 2)) / np.maximum(visits, 1),
            moves.sum(axis=(1, 2)) / others,
        )
        frozen = (length * leaving >= MIN_MISSED_MOVES) & (visits < USUAL_VALUE_SHARE * others)
        frozen_chain[columns[frozen]] = chain
        frozen_since[columns[frozen]] = draws - length[frozen]
    return frozen_chain, frozen_since
