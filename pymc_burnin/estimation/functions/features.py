"""The monitored functions of the kept draws: what the slow modes are sought among."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array, restandardise
from pymc_burnin.estimation.functions.screen import Screen
from pymc_burnin.estimation.risks import FAR


@dataclass(frozen=True)
class Features:
    """Standardised series: chosen columns, axes, the columns folded, and the radius of all."""

    values: Array
    column: Array  # the column that each is a function of, or -1 for several
    chosen: Array  # (feature, half): whether that half may build on it
    linear: int  # how many are columns or axes

    @property
    def plain(self) -> Array:
        """The monitored columns themselves."""
        return self.values[: np.count_nonzero(self.column[: self.linear] >= 0)]


def share_of(series: Array, distinct: Array, chosen: Array, axes: Array) -> tuple[Array, Array]:
    """Return a block's chosen columns, and what it adds to the axes and to the squared radius."""
    # Clipping keeps a heavy tail from drowning the other columns, and the rest of its own.
    picked = series.clip(-FAR, FAR, out=series)[chosen.any(axis=1)]
    series[~distinct] = 0
    # Each half of the run is projected on the axes that the other half found.
    halves = zip(np.array_split(series, 2, axis=2), (axes[:, 1], axes[:, 0]), strict=True)
    projected = np.concatenate([w.T @ half.swapaxes(0, 1) for half, w in halves], axis=2)
    squares = np.einsum("sct,sct->ct", series, series)
    return picked, np.vstack([projected.swapaxes(0, 1), squares[None]])


def build_features(picked: list[Array], shares: Array, screen: Screen) -> Features:
    columns, axes = np.flatnonzero(screen.chosen.any(axis=1)), shares[:-1]
    count, linear = len(columns), len(columns) + len(axes)
    values = np.empty((linear + count + 1, *shares.shape[1:]), np.float32)
    np.concatenate([*picked, axes], out=values[:linear])
    np.abs(values[:count], out=values[linear:-1])
    np.sqrt(shares[-1], out=values[-1])
    restandardise(values)
    joint = np.full(len(axes), -1)
    column = np.concatenate([columns, joint, columns, columns if count == 1 else [-1]])
    return Features(values, column, screen.chosen[column] | (column < 0)[:, None], linear)
