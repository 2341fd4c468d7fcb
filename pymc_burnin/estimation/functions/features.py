"""The monitored functions of the kept draws: what the slow modes are sought among."""

from collections.abc import Iterable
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
    share = np.empty((axes.shape[2] + 1, *series.shape[1:]), np.float32)
    # Each half of the run is projected on the axes that the other half found.
    halves, sums = (np.array_split(x.swapaxes(0, 1), 2, axis=2) for x in (series, share[:-1]))
    for half in (0, 1):
        np.matmul(axes[:, 1 - half].T, halves[half], out=sums[half])
    np.einsum("sct,sct->ct", series, series, out=share[-1])
    return picked, share


def build_features(shares: Iterable[tuple[Array, Array]], screen: Screen, *shape: int) -> Features:
    """Fill in each block's share as it comes, while the next blocks are worked on."""
    columns, joint = np.flatnonzero(screen.chosen.any(axis=1)), np.full(screen.axes.shape[2], -1)
    count, linear, filled = len(columns), len(columns) + len(joint), 0
    values = np.zeros((linear + count + 1, *shape), np.float32)
    for picked, share in shares:
        rows = slice(filled, filled := filled + len(picked))
        values[rows] = picked
        np.abs(picked, out=values[linear:][rows])
        values[count:linear] += share[:-1]
        values[-1] += share[-1]
    np.sqrt(values[-1], out=values[-1])
    restandardise(values)
    column = np.concatenate([columns, joint, columns, columns if count == 1 else [-1]])
    return Features(values, column, screen.chosen[column] | (column < 0)[:, None], linear)
