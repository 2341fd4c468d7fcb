"""Chains that bring no new information: one that has stopped, or that replays itself."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.functions.features import Features

# A shorter final hold is an ordinary string of rejections, which the spectrum accounts for.
MIN_HOLD_SHARE = 0.05
# This many moves are neither missed nor repeated by chance: the odds are e**-30 or 2**-30.
MIN_MOVES = 30
# Staying at a value that holds this much of the other draws is what rare indicators do.
USUAL_VALUE_SHARE = 0.8


@dataclass(frozen=True)
class Holds:
    """Per column: a chain that ends on a value which it should long have left, or -1."""

    chain: Array
    since: Array


def final_holds(series: Array, moves: Array) -> Holds:
    count, chains, draws = series.shape
    holds = Holds(np.full(count, -1), np.full(count, -1))
    shortest = max(MIN_MOVES, int(MIN_HOLD_SHARE * draws))
    held = (series[..., -shortest:] == series[..., -1:]).all(axis=2) & moves[:, None]
    for chain in np.flatnonzero(held.any(axis=0))[::-1]:
        columns = np.flatnonzero(held[:, chain])
        values = series[columns]
        there = values == values[:, chain : chain + 1, -1:]
        length = np.logical_and.accumulate(there[:, chain, ::-1], axis=1).sum(axis=1)
        moved = values[..., 1:] != values[..., :-1]
        visits, others = there.sum(axis=(1, 2)) - length, chains * draws - length
        leaving = np.where(
            visits > 0,
            (moved & there[..., :-1]).sum(axis=(1, 2)) / np.maximum(visits, 1),
            moved.sum(axis=(1, 2)) / np.maximum(others, 1),
        )
        frozen = (length * leaving >= MIN_MOVES) & (visits < USUAL_VALUE_SHARE * others)
        holds.chain[columns[frozen]], holds.since[columns[frozen]] = chain, draws - length[frozen]
    return holds


def frozen(holds: Holds) -> list[Finding]:
    """Name each frozen chain once, with the column that it has held for longest."""
    findings = []
    for chain in np.unique(holds.chain[holds.chain >= 0]).tolist():
        column = int(np.where(holds.chain == chain, holds.since, np.inf).argmin())
        findings.append(
            Finding(Evidence.HELD, column, chain, figures={"draw": holds.since[column]})
        )
    return findings


def replayed(features: Features) -> list[Finding]:
    """Look for a chain whose last third repeats earlier draws, as after a seed was set again."""
    draws = features.values.shape[2]
    length = max(draws // 3, MIN_MOVES + 1)
    recurs = features.plain[..., length - 1 : -1] == features.plain[..., -1:]
    for row, chain in np.argwhere(recurs.any(axis=2)).tolist():
        series, starts = features.plain[row, chain], np.flatnonzero(recurs[row, chain])
        moves = np.flatnonzero(np.diff(series[-length:]))
        windows = sliding_window_view(series, length)
        for move in moves[-MIN_MOVES:] if moves.size >= MIN_MOVES else ():
            starts = starts[
                (windows[starts, move : move + 2] == windows[-1, move : move + 2]).all(1)
            ]
            if starts.size == 0:
                break
        if moves.size >= MIN_MOVES and starts.size and (windows[starts[-1]] == windows[-1]).all():
            period = {"period": draws - length - starts[-1]}
            return [Finding(Evidence.REPLAY, int(features.column[row]), chain, figures=period)]
    return []
