"""Window means of series, and how they scatter in the second half of the run."""

import numpy as np

from pymc_burnin.estimation.columns import Array, sum_of_squares

# Each window is this many times the last, so one is always within 1.7 of a transient's length.
WINDOW_GROWTH = 3
# The second half must hold this many windows, over all chains, to show their noise.
MIN_WINDOWS = 6
# An even sample of this many windows in each chain shows their noise well enough.
MAX_WINDOWS = 512
# Stands for the noise of a series that is constant in the second half.
TINY_VARIANCE = 1e-12
# Most transients are over within this many draws, however long the run.
FIRST_LOOK = 1024


class Windows:
    """Means of any windows of some series, less their mean in the second half.

    A *lane* is a chain; with several chains, their average is one more lane, the last.
    """

    def __init__(self, series: Array) -> None:
        count, self.chains, self.draws = series.shape
        self.series, self.reference = series, self.draws - self.draws // 2
        self.sums = np.empty((count, self.chains + (self.chains > 1), self.draws + 1), series.dtype)
        self.sums[..., -1] = 0
        # Summing from the end keeps a far start out of the precision of later windows.
        np.cumsum(series[..., ::-1], axis=2, out=self.sums[:, : self.chains, -2::-1])
        if self.chains > 1:
            np.mean(self.sums[:, :-1], axis=1, out=self.sums[:, -1])
        self.centre = self.sums[:, -1, self.draws // 2] / self.reference
        rungs = WINDOW_GROWTH ** np.arange(int(np.log(self.draws)) + 1)
        enough = self.reference // rungs >= max(2, MIN_WINDOWS / self.chains)
        self.lengths = rungs[enough | (rungs == 1)]

    def opening(self, lengths: Array) -> Array:
        """Return the first window of each length, as ``(length, series, lane)``."""
        totals = (self.sums[..., :1] - self.sums[..., lengths]) / lengths
        return np.moveaxis(totals, 2, 0) - self.centre[:, None]  # type: ignore[no-any-return]

    def sliding(self, rows: Array, lanes: Array, length: int, count: int) -> Array:
        """Return the windows that start at each of the first `count` draws."""
        totals = self.sums[rows, lanes, :count] - self.sums[rows, lanes, length : length + count]
        return totals / length - self.centre[rows, None]  # type: ignore[no-any-return]

    def noise(self) -> tuple[Array, Array, Array]:
        """Return the variance in a chain and in the average, by length, and the windows seen."""
        squares, seen = [], []
        for length in self.lengths.tolist():
            totals = self._second_half(slice(None), length)
            squares.append(np.vecdot(totals, totals) / length**2)
            seen.append(totals.shape[2])
        sums, windows = np.array(squares, dtype=float), np.array(seen)[:, None]
        chain = sums[..., : self.chains].sum(axis=2) / (windows * self.chains - 1) + TINY_VARIANCE
        # Chains that move together scatter more, pooled, than independent ones would.
        pooled = np.maximum(chain / self.chains, sums[..., -1] / windows)
        return chain, pooled * (1 + 1 / windows), windows  # the reference mean is uncertain too

    def extreme(self, rows: Array, lanes: Array, length: int) -> Array:
        """Return the largest window of the second half, in any chain or else in the average."""
        distinct, where = np.unique(rows, return_inverse=True)
        largest = np.abs(self._second_half(distinct, length)).max(axis=2) / length
        largest[:, : self.chains] = largest[:, : self.chains].max(axis=1, keepdims=True)
        return largest[where, lanes]  # type: ignore[no-any-return]

    def _second_half(self, rows: Array | slice, length: int) -> Array:
        """Return the sums over an even sample of its windows, as ``(series, lane, window)``."""
        stride = max(length, self.reference // MAX_WINDOWS)
        first = self.draws - self.reference // stride * stride
        totals: Array = (
            self.sums[rows, :, first:-1:stride] - self.sums[rows, :, first + length :: stride]
        )
        totals -= length * self.centre[rows, None, None]
        return totals

    def usual_step(self) -> Array:
        """Return the mean squared step in the second half."""
        stride, first = max(1, self.reference // MAX_WINDOWS), self.draws // 2
        steps = self.series[..., first + 1 :: stride] - self.series[..., first:-1:stride]
        usual: Array = sum_of_squares(steps) / steps[0].size + TINY_VARIANCE
        return usual

    def opening_step(self, rows: Array, lanes: Array, length: int) -> Array:
        """Return the mean squared step in the first window; for the average, over all chains."""
        distinct, where = np.unique(rows, return_inverse=True)
        steps = np.diff(self.series[distinct, :, :length])
        by_chain = np.vecdot(steps, steps) / (length - 1)
        return np.column_stack([by_chain, by_chain.mean(axis=1)])[where, lanes]

    def first_within(
        self, rows: Array, lanes: Array, length: int, limit: Array, start: Array | int = 0
    ) -> Array:
        """Return the first draw from `start` whose window is within `limit`; at most the middle."""
        middle = self.draws // 2
        count = min(middle, FIRST_LOOK)
        while True:
            within = np.abs(self.sliding(rows, lanes, length, count)) <= limit[:, None]
            within &= np.arange(count) >= np.reshape(start, (-1, 1))
            reached = within.any(axis=1)
            if count == middle or reached.all():
                return np.where(reached, within.argmax(axis=1), middle)
            count = middle
