"""The monitored functions of the kept draws: what the slow modes are sought among."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array, restandardise
from pymc_burnin.estimation.functions.screen import Screen
from pymc_burnin.estimation.risks import FAR


@dataclass(frozen=True)
class Features:
    """Standardised series: the chosen columns, the axes, the columns folded, and the radius."""

    values: Array
    column: Array  # the column that each is a function of, or -1 for several
    chosen: Array  # (feature, half): whether that half may build on it
    linear: int  # how many are columns or axes

    @property
    def plain(self) -> Array:
        """The monitored columns themselves."""
        return self.values[: np.count_nonzero(self.column[: self.linear] >= 0)]

    @property
    def radius(self) -> Array:
        """The root mean square of all columns."""
        return self.values[-1:]


@dataclass(frozen=True)
class Share:
    """What some columns add to the features."""

    chosen: list[Array]
    squares: Array
    axes: Array

    def __add__(self, other: "Share") -> "Share":
        return Share(
            self.chosen + other.chosen, self.squares + other.squares, self.axes + other.axes
        )


def share_of(series: Array, distinct: Array, chosen: Array, axes: Array) -> Share:
    """Take a block's share, and clip the block."""
    # Clipping keeps a heavy tail from drowning the other columns, and the rest of its own.
    kept = series.clip(-FAR, FAR, out=series)[chosen.any(axis=1)]
    series[~distinct] = 0
    squares = np.einsum("sct,sct->ct", series, series)
    # Each half of the run is projected on the axes that the other half found.
    halves = zip(np.array_split(series, 2, axis=2), (axes[:, 1], axes[:, 0]), strict=True)
    projected = [weights.T @ half.swapaxes(0, 1) for half, weights in halves]
    return Share([kept], squares, np.concatenate(projected, axis=2).swapaxes(0, 1))


def build_features(share: Share, screen: Screen) -> Features:
    columns = np.flatnonzero(screen.chosen.any(axis=1))
    count, linear = len(columns), len(columns) + len(share.axes)
    values = np.empty((linear + count + 1, *share.squares.shape), np.float32)
    np.concatenate([*share.chosen, share.axes], out=values[:linear])
    np.abs(values[:count], out=values[linear:-1])
    np.sqrt(share.squares, out=values[-1])
    restandardise(values)
    joint = np.full(len(share.axes), -1)
    column = np.concatenate([columns, joint, columns, columns if count == 1 else [-1]])
    return Features(values, column, screen.chosen[column] | (column < 0)[:, None], linear)
