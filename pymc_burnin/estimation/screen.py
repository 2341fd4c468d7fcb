"""Reduce a wide trace to its slowest columns and its low-frequency principal axes.

Each fold of the cosine coefficients makes its own choice, so that the other fold can measure it:
the slowest of thousands of columns looks slower than it is to the draws that picked it.
"""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy.linalg import eigh

from pymc_burnin.estimation.columns import Array, Columns, restandardise, sum_of_squares
from pymc_burnin.estimation.cosine import across_chains, fold_of
from pymc_burnin.estimation.survey import Survey, standardise

# Up to this many columns are all monitored, which also finds slow directions of small variance.
MAX_UNSCREENED = 64
# Low frequencies of each chain that the screen looks at, and the most over all chains.
LOW_FREQUENCIES = 64
MAX_COEFFICIENTS = 1024
# It looks at all of those, at the lowest quarter and at the lowest sixteenth.
BAND_DIVISORS = (1, 4, 16)
# Kept from each band and fold: the slowest columns, the slowest spreads, the leading axes.
SLOW_COLUMNS, SLOW_SPREADS, AXES = 4, 1, 3
# Also kept: this many of the latest to arrive, and of the most alternating.
EXTREME_COLUMNS = 4
# One column adds at most 5 sds to the radius, or a heavy tail would drown the others.
RADIUS_CLIP = 5.0


@dataclass(frozen=True)
class Monitored:
    """The series that stand for the whole trace, standardised on the draws after a first cut."""

    values: Array
    column: Array  # which column each row of `values` is
    chosen_by: Array  # (fold, row): whether that fold may use the row
    radius: Array  # the root mean square of all columns, as (chain, draw)
    axes: Array  # (axis, chain, draw); fold 0 found the first half of them


def monitor(columns: Columns, found: Survey, distinct: Array, own_n0: Array, cut: int) -> Monitored:
    """Read the trace once if it is narrow, and twice if it has to be screened."""
    shape = (columns.chains, columns.draws)
    per_column = (found.centre, found.scale, distinct)
    chosen = np.stack([distinct, distinct])
    loadings = None
    if distinct.sum() > MAX_UNSCREENED:
        chosen, loadings = _screen(columns, per_column, cut)
        late = np.argsort(-own_n0 * distinct, kind="stable")[:EXTREME_COLUMNS]
        chosen[:, late[(own_n0 * distinct)[late] > 0]] = True

    wanted = chosen.any(axis=0)
    values = np.empty((wanted.sum(), *shape), dtype=np.float32)
    radius, filled = np.zeros(shape), 0
    axes = np.zeros((0 if loadings is None else loadings.shape[1], *shape))
    work = partial(_gather, cut=cut, loadings=loadings)
    for rows, squares, projections in columns.map(work, *per_column, wanted):
        values[filled : filled + len(rows)] = rows
        filled += len(rows)
        radius += squares
        axes += projections
    radius = np.sqrt(radius / distinct.sum())
    return Monitored(values, np.flatnonzero(wanted), chosen[:, wanted], radius, axes)


def _screen(columns: Columns, per_column: tuple[Array, ...], cut: int) -> tuple[Array, Array]:
    """Return the columns that each fold chooses, and the coefficients that define the axes."""
    bands = _bands(columns.chains, columns.draws - cut)
    gram, parts = np.zeros((bands.shape[1],) * 2), []
    for block_gram, scores in columns.map(partial(_score, cut=cut), *per_column):
        gram += block_gram
        parts.append(scores)
    levels, spreads, alternation = (np.concatenate(part) for part in zip(*parts, strict=True))

    chosen = np.zeros((2, columns.size), dtype=bool)
    loadings = np.zeros((bands.shape[1], len(bands), AXES), dtype=np.float32)
    for index, band in enumerate(bands.astype(bool)):
        fold = index // len(BAND_DIVISORS)
        chosen[fold, np.argsort(-levels[:, index])[:SLOW_COLUMNS]] = True
        chosen[fold, np.argsort(-spreads[:, index])[:SLOW_SPREADS]] = True
        size, count = band.sum(), min(AXES, band.sum())
        leading = eigh(gram[np.ix_(band, band)], subset_by_index=[size - count, size - 1])[1]
        loadings[band, index, :count] = leading
    chosen[:, np.argsort(-alternation)[:EXTREME_COLUMNS]] = True
    return chosen & per_column[-1], loadings.reshape(len(loadings), -1)


def _score(
    block: Array, centre: Array, scale: Array, distinct: Array, *, cut: int
) -> tuple[Array, tuple[Array, Array, Array]]:
    kept = _standardised(block, centre, scale, distinct, cut)[..., cut:]
    bands = _bands(*kept.shape[1:])
    level = _low_coefficients(kept)
    spread = _low_coefficients(restandardise(np.abs(kept), 0))
    alternation = sum_of_squares(np.diff(kept, axis=2))
    return level.T @ level, (level**2 @ bands.T, spread**2 @ bands.T, alternation)


def _gather(
    block: Array,
    centre: Array,
    scale: Array,
    distinct: Array,
    wanted: Array,
    *,
    cut: int,
    loadings: Array | None,
) -> tuple[Array, Array, Array | float]:
    values = _standardised(block, centre, scale, distinct, cut)
    projections: Array | float = 0.0
    if loadings is not None:
        weights = _low_coefficients(values[..., cut:]) @ loadings
        projections = np.tensordot(weights.T, values, axes=1)
    rows = values[wanted]
    np.clip(values, -RADIUS_CLIP, RADIUS_CLIP, out=values)
    return rows, np.einsum("scd,scd->cd", values, values), projections


def _standardised(block: Array, centre: Array, scale: Array, distinct: Array, cut: int) -> Array:
    return restandardise(standardise(block, centre, np.where(distinct, scale, np.inf)), cut)


def _low_coefficients(kept: Array) -> Array:
    count, chains, draws = kept.shape
    rows, basis = _basis(chains, draws)
    low = (kept.reshape(-1, draws) @ basis).reshape(count, chains, -1)
    return across_chains(low)[:, :rows].reshape(count, -1)


@lru_cache(maxsize=1)
def _basis(chains: int, draws: int) -> tuple[int, Array]:
    """Return how many contrasts between chains are used, and the cosines as columns."""
    width = max(2, min(LOW_FREQUENCIES, MAX_COEFFICIENTS // chains, draws // 3))
    angles = np.outer(np.arange(draws) + 0.5, np.pi / draws * np.arange(width))
    cosines = np.cos(angles) * np.sqrt(np.where(np.arange(width), 2, 1) / draws)
    return min(chains, MAX_COEFFICIENTS // width), cosines.astype(np.float32)


@lru_cache(maxsize=1)
def _bands(chains: int, draws: int) -> Array:
    """Mark the coefficients of each band of fold 0, then of each band of fold 1."""
    rows, basis = _basis(chains, draws)
    width = basis.shape[1]
    marks = [
        (fold_of(rows, width) == fold) & (np.arange(width) < max(2, width // divisor))
        for fold in (0, 1)
        for divisor in BAND_DIVISORS
    ]
    return np.reshape(marks, (len(marks), -1)).astype(np.float32)
