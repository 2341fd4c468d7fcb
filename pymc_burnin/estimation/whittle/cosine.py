"""The cosine transform of each chain, and its squares pooled in logarithmic bins."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from pymc_burnin.estimation.columns import Array, each

# Two bins an octave resolve the corner of an AR(1) spectrum.
BIN_GROWTH = 2**0.5
# This many frequencies fix a bin's power to 7% in one chain, so long chains keep an even sample.
MAX_BIN_FREQUENCIES = 400
# From about this length SciPy's DCT is nearly twice as slow as Makhoul's (1980) route, by its FFT.
LONG_CHAIN = 15_000


@dataclass(frozen=True, eq=False)
class Frequencies:
    """The frequencies kept for chains of one length, and their bins."""

    length: int  # of the transform: the draws, mirrored at the end up to a fast size
    edges: Array  # bin b holds the frequencies edges[b] <= k < edges[b + 1]
    kept: Array
    starts: Array  # of each bin, as positions in `kept`
    counts: Array  # kept in each bin

    def power(self, coefficients: Array) -> Array:
        """Return the mean square in each bin, over chains, as ``(series, bin)``."""
        squares = np.einsum("sck,sck->sk", coefficients, coefficients)
        totals = np.add.reduceat(squares, self.starts, axis=1)
        power: Array = totals / (self.counts * coefficients.shape[1])
        return power


@lru_cache(maxsize=16)
def frequencies(length: int) -> Frequencies:
    bins = int(np.log(length) / np.log(BIN_GROWTH))
    edges = np.unique(np.append(0, np.rint(length ** (np.arange(bins + 1) / bins)).astype(int)))
    widths = np.diff(edges)
    counts = np.minimum(widths, MAX_BIN_FREQUENCIES)
    starts = np.cumsum(counts) - counts
    within = np.arange(counts.sum()) - np.repeat(starts, counts)
    kept = np.repeat(edges[:-1], counts) + (within * np.repeat(widths / counts, counts)).astype(int)
    return Frequencies(length, edges, kept, starts, counts)


def transform(series: Array) -> tuple[Array, Frequencies]:
    """Return the orthonormal cosine coefficients of each chain about the grand mean."""
    draws = series.shape[2]
    grid = frequencies(fft.next_fast_len(draws, real=True))
    mirror = series[..., : 2 * draws - grid.length - 1 : -1]
    if (n := grid.length) < LONG_CHAIN:
        padded = np.concatenate([series, mirror], axis=2, dtype=np.float32)
        whole = fft.dct(padded, norm="ortho", overwrite_x=True)
        kept = whole if grid.kept.size == n else whole.take(grid.kept, axis=2)
    else:
        even, odd = ([series[..., at::2], mirror[..., (draws + at) % 2 :: 2]] for at in (0, 1))
        folded = np.concatenate(even + [np.flip(x, 2) for x in odd[::-1]], 2, dtype=np.float32)
        k = np.where(2 * grid.kept > n, -grid.kept, grid.kept)
        turn = (np.exp(-0.5j * np.pi * k / n) * np.sqrt((2 - (k == 0)) / n)).astype(np.complex64)
        kept = (fft.rfft(folded).take(np.minimum(abs(k), n - abs(k)), axis=2) * turn).real.copy()
    kept[..., :1] -= each(kept[..., 0].mean(axis=1))
    return kept, grid
