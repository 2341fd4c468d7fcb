"""The cosine transform of each chain, and its squares pooled in logarithmic bins."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from pymc_burnin.estimation.columns import Array, blocks, each

# Bins this much wider than the last resolve an AR(1) spectrum's corner.
BIN_GROWTH = 1.42
# More frequencies than this in one bin add nothing, so long chains keep an even sample.
MAX_BIN_FREQUENCIES = 400
# Across this few chains, a matrix product beats the fast transform.
MAX_MATRIX_CHAINS = 64


@dataclass(frozen=True, eq=False)
class Frequencies:
    """The frequencies kept for chains of one length, and their bins."""

    length: int  # of the transform: the draws, mirrored at the end up to a fast size
    edges: Array  # bin b holds the frequencies edges[b] <= k < edges[b + 1]
    kept: Array
    starts: Array  # of each bin, as positions in `kept`
    counts: Array  # kept in each bin
    weights: Array  # how many frequencies each kept one stands for

    def power(self, coefficients: Array) -> Array:
        """Return the mean square in each bin, over chains, as ``(series, bin)``."""
        squares = np.einsum("sck,sck->sk", coefficients, coefficients)
        totals = np.add.reduceat(squares, self.starts, axis=1)
        power: Array = totals / (self.counts * coefficients.shape[1])
        return power

    def below(self, frequency: float) -> int:
        """Count the kept frequencies under `frequency`."""
        return int(np.searchsorted(self.kept, frequency))


@lru_cache(maxsize=16)
def frequencies(length: int) -> Frequencies:
    bins = int(np.log(length) / np.log(BIN_GROWTH))
    edges = np.unique(np.r_[0, np.geomspace(1, length, bins + 1).round().astype(int)])
    widths = np.diff(edges)
    counts = np.minimum(widths, MAX_BIN_FREQUENCIES)
    starts = np.cumsum(counts) - counts
    weights = np.repeat(widths / counts, counts)
    within = np.arange(counts.sum()) - np.repeat(starts, counts)
    kept = np.repeat(edges[:-1], counts) + (within * weights).astype(int)
    return Frequencies(length, edges, kept, starts, counts, weights)


def transform(series: Array) -> tuple[Array, Frequencies]:
    """Return the orthonormal cosine coefficients of each chain about the grand mean."""
    count, chains, draws = series.shape
    grid = frequencies(fft.next_fast_len(draws))
    coefficients = np.empty((count, chains, grid.kept.size), dtype=np.float32)
    for rows in blocks(series):
        part = series[rows]
        mirror = part[..., : 2 * draws - grid.length - 1 : -1]
        padded = np.concatenate([part, mirror], axis=2, dtype=np.float32)
        padded -= each(padded.mean(axis=(1, 2)))
        whole = fft.dct(padded, norm="ortho", overwrite_x=True)
        thinned = whole if grid.kept.size == grid.length else whole[..., grid.kept]
        coefficients[rows] = thinned
    return coefficients, grid


def across_chains(coefficients: Array) -> Array:
    """Rotate the chains into their average (row 0) and independent contrasts between them."""
    chains = coefficients.shape[1]
    if chains > MAX_MATRIX_CHAINS:
        return fft.dct(coefficients, axis=1, norm="ortho")  # type: ignore[no-any-return]
    rotated: Array = fft.dct(np.eye(chains, dtype=np.float32), axis=0, norm="ortho") @ coefficients
    return rotated


def fold_of(rows: int, columns: int) -> Array:
    """Split rotated coefficients into two independent halves, like a chessboard.

    Each half sees every chain, every part of the run and every time scale.
    """
    fold: Array = np.add.outer(np.arange(rows), np.arange(columns)) % 2
    return fold
