"""The first look at each column: whether it moves, is a copy, or starts undefined."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pymc_burnin.estimation.columns import Array, batch_means
from pymc_burnin.estimation.functions.moments import standardise
from pymc_burnin.estimation.risks import FAR, MAX_CUT_SHARE

# Each chain is remembered as about this many batch means, which show what is slow in it.
BATCHES = 48


@dataclass(frozen=True)
class Survey:
    """Per column."""

    moves: Array
    missing: Array  # in the second half of the run, where no cut can be expected to help
    defined_from: Array  # the first draw after an opening stretch of NaN or infinite values
    fingerprint: Array
    batches: Array  # (column, chain, batch), in sds of the end of the run

    @cached_property
    def distinct(self) -> Array:
        """Mark the columns that move, one from each set of affine copies."""
        moving = np.flatnonzero(self.moves)
        mask = np.zeros(len(self.moves), dtype=bool)
        mask[moving[np.unique(self.fingerprint[moving], return_index=True)[1]]] = True
        return mask


def batch_length(draws: int) -> int:
    return max(draws // BATCHES, 1)


def survey(block: Array, epsilon: Array) -> tuple[Array, Survey]:
    """Survey a block of raw columns, overwriting it; also return them standardised."""
    chains, draws = block.shape[1:]
    defined_from = _fill_early_gaps(block)
    # The end of the run sets the scale, since any acceptable burn-in is over by then.
    series, moments = standardise(block, epsilon, int(MAX_CUT_SHARE * draws))
    by_draw, by_chain = _projections(chains, draws)
    projected = (series.reshape(-1, draws) @ by_draw).reshape(len(series), chains, -1)
    projected = np.abs((projected * by_chain).sum(axis=1))
    # Copies agree to single precision, and four projections that agree to half are no accident.
    digits = np.log1p(projected).astype(np.float16)
    fingerprint = digits.view(f"V{digits[0].nbytes}")[:, 0]
    batches = batch_means(series, batch_length(draws)).clip(-FAR, FAR).astype(np.float16)
    missing = moments.first_missing >= 0
    return series, Survey(projected.any(axis=1), missing, defined_from, fingerprint, batches)


def _fill_early_gaps(block: Array) -> Array:
    """Replace missing values that a cut may remove by their chain's last draw."""
    defined_from, half = np.zeros(len(block), dtype=int), block.shape[2] // 2
    with np.errstate(over="ignore", invalid="ignore"):
        rows = np.flatnonzero(~np.isfinite(block[..., :half] @ np.ones(half)).all(axis=1))
    for row in rows:
        finite = np.isfinite(block[row])
        if finite[:, half:].all():
            defined_from[row] = finite.argmax(axis=1).max()
            block[row] = np.where(finite, block[row], block[row, :, -1:])
    return defined_from


@lru_cache(maxsize=1)
def _projections(chains: int, draws: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    by_draw, by_chain = (rng.random((size, 4), np.float32) - 0.5 for size in (draws, chains))
    return by_draw, by_chain
