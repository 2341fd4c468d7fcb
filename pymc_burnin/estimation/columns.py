"""How the estimator reads a trace: a block of columns at a time, so that any size fits."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import is_dataclass
from itertools import chain
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Standardised draws are held in single precision.
EPSILON = float(np.finfo(np.float32).eps)
# Values in a block: few enough to stay in cache, and enough to hide Python's overhead.
BLOCK_VALUES = 2**18


class Columns(Protocol):
    """A trace of `size` scalars, each with `chains` x `draws` values."""

    chains: int
    draws: int
    size: int
    epsilon: Array  # the relative precision in which each column is stored

    def map[Result](self, work: Callable[..., Result], *per_column: Array) -> Iterator[Result]:
        """Yield ``work(block, *parts)`` for each block in order, `per_column` cut to match."""


class _Later:
    """Columns without their first draws."""

    def __init__(self, source: Columns, start: int) -> None:
        self._source, self._start, self.epsilon = source, start, source.epsilon
        self.size, self.chains, self.draws = source.size, source.chains, source.draws - start

    def map[Result](self, work: Callable[..., Result], *per_column: Array) -> Iterator[Result]:
        start = self._start
        return self._source.map(lambda block, *parts: work(block[..., start:], *parts), *per_column)


def columns_from(columns: Columns, start: int) -> Columns:
    return _Later(columns, start) if start else columns


def concatenate[Result](records: Iterable[Result]) -> Result:
    """Join what each block gave: arrays by column, lists, or records of them and of constants."""
    parts: list[Any] = list(records)
    joined = parts[0]
    if len(parts) > 1 and is_dataclass(joined):
        joined = type(parts[0])(
            *map(concatenate, zip(*(vars(p).values() for p in parts), strict=True))
        )
    elif len(parts) > 1 and isinstance(joined, np.ndarray | list):
        joined = list(chain(*parts)) if isinstance(joined, list) else np.concatenate(parts)
    return cast(Result, joined)


def each(values: Array) -> Array:
    """Shape one value for each series so that it broadcasts over chains and draws."""
    return values[:, None, None]


def mean_square(series: Array) -> Array:
    """Average the squares of each series over chains and draws."""
    mean: Array = np.vecdot(series, series).sum(axis=1) / (series.shape[1] * series.shape[2])
    return mean


def grand_mean(series: Array) -> Array:
    """Average each series over chains and draws; a product is faster than a sum."""
    weights = np.full(series.shape[2], 1 / (series.shape[1] * series.shape[2]), series.dtype)
    mean: Array = (series @ weights).sum(axis=1)
    return mean


def restandardise(series: Array) -> Array:
    """Give each series, in place, mean 0 and variance 1; or zeros, if it only holds rounding."""
    series -= each(centre := grand_mean(series))
    sd = np.sqrt(mean_square(series))
    series *= each(1 / np.where(sd > np.sqrt(EPSILON) * np.abs(centre), sd, np.inf))
    return series


def batch_means(series: Array, length: int) -> Array:
    """Average runs of `length` draws, dropping any that are left over at the end."""
    count = series.shape[-1] // length
    runs = series[..., : count * length].reshape(*series.shape[:-1], count, length)
    means: Array = runs @ np.full(length, 1 / length, series.dtype)
    return means
