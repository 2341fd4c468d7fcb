"""A table of draws whose columns have been given their meaning, and the chains that it holds."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pymc_burnin.estimation.columns import Array

# The name of an array's element: the array's name, then whole numbers.
BRACKETED = r"(.+)\[(\d+(?:, *\d+)*)\]"


@dataclass(frozen=True)
class Companion:
    """A second file, without which a chain file cannot be read."""

    beside: Callable[[Path], Path]  # its path, for a chain file at this path
    content: Callable[[Array], bytes]  # what it holds when only the marked rows are kept


@dataclass(frozen=True)
class Chain:
    label: Any
    rows: Array  # positions in the frame, in the order of the draws
    warm_up: Array


@dataclass(frozen=True)
class Sheet:
    """Each array holds one value for each row of `frame`, whose index names rows in messages."""

    frame: pd.DataFrame
    variables: Sequence[Hashable]
    records: Mapping[str, Any] = field(default_factory=dict)  # the sampler's, as ArviZ names them
    chain: Any = None
    step: Any = None
    repeats: Any = None
    warm_up: Any = None
    markov: bool = True
    element: str = BRACKETED
    notes: Sequence[str] = ()
    companion: Companion | None = None
    # Where several rows of the input make up one draw: the row of `frame` that each went into.
    gathered: Array | None = None

    def __post_init__(self) -> None:
        if self.repeats is None:
            return
        weights = np.asarray(self.repeats, dtype=float)
        if not (counts := is_whole(weights) & (weights >= 0)).all():
            raise ValueError(
                f"{self._row(counts.argmin())} has the weight {weights[counts.argmin()]:g}. Only "
                "whole numbers, which count repeats, can be read as a Markov chain; use the chain "
                "as it was before any reweighting. If the column is a variable, rename it."
            )

    @cached_property
    def chains(self) -> list[Chain]:
        """The chains: by their labels, or else wherever the step number starts again."""
        size = len(self.frame)
        step = np.arange(size) if self.step is None else np.asarray(self.step)
        chain = np.zeros(size, dtype=int) if self.chain is None else np.asarray(self.chain)
        if (absent := pd.isna(step) | pd.isna(chain)).any():
            raise ValueError(f"{self._row(absent.argmax())} has no chain or no draw.")
        # Points between the thousands would put a file's rows in another order.
        if self.frame.index.name == "line" and not (whole := is_whole(step)).all():
            row = whole.argmin()
            raise ValueError(
                f"{self._row(row)} has the step {step[row]}, which is no whole number."
            )
        if self.chain is None:
            chain = _restarts(step)
        codes, labels = pd.factorize(chain, sort=True)
        order = np.lexsort((step, codes))
        same_chain = np.diff(codes[order]) == 0
        if (twice := same_chain & (np.diff(step[order]) == 0)).any():
            row = order[twice.argmax() + 1]
            raise ValueError(
                f"{self._row(row)} repeats draw {step[row]:.15g} of chain {chain[row]}, which then "
                "has more than one row. Give one row for each draw, and a column for each variable."
            )
        early = np.zeros(size, dtype=bool) if self.warm_up is None else self.warm_up
        return [
            Chain(label, rows[~early[rows]], rows[early[rows]])
            for label, rows in zip(
                labels, np.split(order, np.flatnonzero(~same_chain) + 1), strict=True
            )
        ]

    def counts(self, rows: Array) -> Array:
        """Return how many draws each of these rows stands for."""
        if self.repeats is None:
            return np.ones(len(rows))
        return np.asarray(self.repeats, dtype=float)[rows]

    def kept(self, n0: int) -> Array:
        """Mark the input's rows that stay: all but those that hold only burn-in."""
        kept = np.ones(len(self.frame), dtype=bool)
        for chain in self.chains if n0 else []:
            kept[chain.rows] = np.cumsum(self.counts(chain.rows)) > n0
        return kept if self.gathered is None else kept[self.gathered]

    def _row(self, position: Any) -> str:
        if self.frame.index.name == "line":
            return f"Line {self.frame.index[position]}"
        return f"Row {position}"


def from_long(chain: Any, step: Any, name: Any, value: Any) -> Sheet:
    """Gather a table that has a row for each variable of each draw."""
    keys = pd.DataFrame({"chain": 0 if chain is None else chain, "draw": step, "name": name})
    if (twice := keys.duplicated() | keys.isna().any(axis=1)).any():
        chain, step, name = keys[twice].iloc[0]
        raise ValueError(f"{name!r} has no row of its own for draw {step} of chain {chain}.")
    row, draws = pd.MultiIndex.from_frame(keys[["chain", "draw"]]).factorize()
    column, names = pd.factorize(keys["name"])
    values = np.full((len(draws), len(names)), np.nan)
    values[row, column] = value
    chains, steps = (draws.get_level_values(level) for level in (0, 1))
    return Sheet(pd.DataFrame(values, columns=names), list(names), {}, chains, steps, gathered=row)


def is_whole(values: Array) -> Array:
    return np.asarray(np.isfinite(values) & (values == np.round(values)))


def _restarts(step: Array) -> Array:
    """Number the chains that were joined end to end."""
    starts = np.flatnonzero(np.diff(step) < 0) + 1
    # Shuffled rows repeat no step, and a run resumed from a checkpoint goes back only part-way.
    joined = starts.size and not pd.Index(step).is_unique and (step[starts] <= step[1]).all()
    return np.searchsorted(starts if joined else [], np.arange(len(step)), side="right")
