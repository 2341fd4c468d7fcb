"""Chains that bring no new information: one that has stopped, or that replays itself."""

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.functions.features import Features

# A shorter final hold is an ordinary string of rejections, which the spectrum accounts for.
MIN_HOLD_SHARE = 0.05
# This many moves are neither missed nor repeated by chance: the odds are e**-30 or 2**-30.
MIN_MOVES = 30
# Staying at a value that holds this much of the other draws is what rare indicators do.
USUAL_VALUE_SHARE = 0.8


def final_holds(series: Array, column: Array) -> list[Finding]:
    """Find the chains that end on a value which they should long have left."""
    shortest, findings = max(MIN_MOVES, int(MIN_HOLD_SHARE * series.shape[2])), []
    held = (series[..., -shortest:] == series[..., -1:]).all(axis=2)
    for row in np.flatnonzero(held.any(axis=1)):
        moved = np.diff(series[row]) != 0
        for chain in np.flatnonzero(held[row] & moved.any()).tolist():
            there = series[row] == series[row, chain, -1]
            length = int(np.append(there[chain, ::-1], False).argmin())
            visits, others = there.sum() - length, there.size - length
            leaving = (moved & there[:, :-1]).sum() / visits if visits else moved.sum() / others
            if length * leaving >= MIN_MOVES and visits < USUAL_VALUE_SHARE * others:
                since = {"draw": series.shape[2] - length}
                findings.append(Finding(Evidence.HELD, int(column[row]), chain, figures=since))
    return findings


def frozen(holds: list[Finding]) -> list[Finding]:
    """Name each frozen chain once, with the column that it has held for longest."""
    earliest = {hold.chain: hold for hold in sorted(holds, key=lambda h: h.figures["draw"])[::-1]}
    return sorted(earliest.values(), key=lambda hold: hold.chain or 0)


def replayed(features: Features) -> list[Finding]:
    """Look for a chain whose last third repeats earlier draws, as after a seed was set again."""
    series, length = features.plain, features.values.shape[2] // 3
    recurs = series[..., length - 1 : -1] == series[..., -1:]
    for row, chain in np.argwhere(recurs.any(axis=2)).tolist():
        # Bytes are searched in linear time, however often a discrete value recurs.
        backwards = series[row, chain, ::-1]
        lag = backwards[1:].tobytes().find(backwards[:length].tobytes()) // series.itemsize + 1
        if lag > 0 and np.count_nonzero(np.diff(backwards[:length])) >= MIN_MOVES:
            return [
                Finding(Evidence.REPLAY, int(features.column[row]), chain, None, {"period": lag})
            ]
    return []
