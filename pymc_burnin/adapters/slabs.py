"""A Dataset as columns, read in slabs: from memory, from disk, or on a Dask scheduler."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from pymc_burnin.adapters import Variable
from pymc_burnin.adapters.scratch import copy_unchunked, stored_chunk, with_progress
from pymc_burnin.estimation.columns import BLOCK_VALUES, Array, Result, map_blocks

SAMPLE_DIMS = ("chain", "draw")
# Values read at once: 64 MB, or up to 512 MB where that avoids decoding a stored chunk twice.
SLAB_VALUES = 2**23
MAX_SLAB_VALUES = 2**26
# Chunks that each pass would decode more often than this, as a ZarrTrace's, are copied out once.
MAX_DECODINGS = 2
# A trace this small (16 MB) is held as slabs between passes.
HELD_VALUES = 2**21
# Slabs handed to Dask at once, which bounds the results that wait in memory.
DASK_BATCH = 16
# A pass over this many values takes seconds, and shows its progress.
PROGRESS_VALUES = 2**27


@dataclass(frozen=True)
class _Slab:
    pieces: list[Variable]
    columns: slice


class DatasetColumns:
    """The scalars of some variables, in order, each variable flattened as NumPy would."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.chains, self.draws = (variables[0].sizes[dim] for dim in SAMPLE_DIMS)
        self._slabs: list[_Slab] = []
        self._on_dask = any(map(on_dask, variables))
        sizes = [variable.size // (self.chains * self.draws) for variable in variables]
        self.epsilon = np.repeat([_epsilon(variable.dtype) for variable in variables], sizes)
        self.size, length = 0, self.chains * self.draws
        for piece in (piece for variable in variables for piece in _split(variable)):
            start, self.size = self.size, self.size + piece.size // length
            pieces = [piece]
            # Many small variables share a slab, so that they share a block.
            if self._slabs and (self.size - self._slabs[-1].columns.start) * length <= BLOCK_VALUES:
                last = self._slabs.pop()
                start, pieces = last.columns.start, [*last.pieces, piece]
            self._slabs.append(_Slab(pieces, slice(start, self.size)))

    @cached_property
    def _held(self) -> list[Array] | None:
        """The slabs of a small trace, gathered once, since many variables make that slow."""
        values = self.size * self.chains * self.draws
        if self._on_dask or values > HELD_VALUES:
            return None
        return [_gathered(*_arguments(slab, ())[:2]) for slab in self._slabs]

    def map(self, work: Callable[..., Result], *per_column: Array) -> Iterator[Result]:
        """Yield ``work(block, *parts)`` for each block of columns, in order."""
        step = DASK_BATCH if self._on_dask else 1
        starts: Iterable[int] = range(0, len(self._slabs), step)
        if self.size * self.chains * self.draws > PROGRESS_VALUES:
            starts = with_progress(starts, "Reading draws")
        for start in starts:
            slabs = self._slabs[start : start + step]
            if self._on_dask:
                yield from _on_scheduler(work, slabs, per_column)
            elif self._held:
                parts = (array[slabs[0].columns] for array in per_column)
                yield from map_blocks(work, self._held[start], *parts)
            else:
                yield from _run(work, *_arguments(slabs[0], per_column))


def on_dask(variable: Variable) -> bool:
    # Asking an array in memory for its chunks is slow enough to show in a trace of many names.
    return not variable._in_memory and variable.chunks is not None


@cache
def _epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0


def _arguments(slab: _Slab, per_column: Sequence[Array]) -> tuple[list[Any], ...]:
    """Return a slab's arrays, where chain and draw are in each, and its share of `per_column`."""
    # Reading through a copy keeps xarray from caching what comes from disk in the slab itself.
    arrays = [p.values if p._in_memory else p.copy(deep=False).data for p in slab.pieces]
    axes = [piece.get_axis_num(SAMPLE_DIMS) for piece in slab.pieces]
    return arrays, axes, [array[slab.columns] for array in per_column]


def _run(
    work: Callable[..., Result], arrays: list[Array], axes: list[Any], parts: list[Array]
) -> Iterator[Result]:
    return map_blocks(work, _gathered(arrays, axes), *parts)


def _gathered(arrays: list[Array], axes: list[Any]) -> Array:
    pairs = zip(arrays, axes, strict=True)
    moved = [x.transpose(*(a for a in range(x.ndim) if a not in at), *at) for x, at in pairs]
    flat = [array.reshape(-1, *array.shape[-2:]) for array in moved]
    return flat[0] if len(flat) == 1 else np.concatenate(flat)


def _on_scheduler(
    work: Callable[..., Result], slabs: list[_Slab], per_column: Sequence[Array]
) -> Iterator[Result]:
    import dask

    task = dask.delayed(lambda *arguments: list(_run(work, *arguments)), pure=False)
    for results in dask.compute(*(task(*_arguments(slab, per_column)) for slab in slabs)):
        yield from results


def _split(variable: Variable) -> Iterator[Variable]:
    """Cut a variable along its leading dimensions into slabs of consecutive columns."""
    dim = next((dim for dim in variable.dims if dim not in SAMPLE_DIMS), None)
    if dim is None or variable.size <= SLAB_VALUES:
        yield variable
        return
    row, stored = variable.size // variable.sizes[dim], stored_chunk(variable, dim)
    if stored > 1 and stored * row > MAX_DECODINGS * MAX_SLAB_VALUES and variable.chunks is None:
        yield from _split(copy_unchunked(variable, SLAB_VALUES))
    elif row > (SLAB_VALUES if stored == 1 else MAX_SLAB_VALUES):
        for index in range(variable.sizes[dim]):
            yield from _split(variable.isel({dim: index}))
    else:
        whole_chunks = max(SLAB_VALUES // (row * stored), 1) * stored
        step = math.ceil(whole_chunks / math.ceil(whole_chunks * row / MAX_SLAB_VALUES))
        for start in range(0, variable.sizes[dim], step):
            yield variable.isel({dim: slice(start, start + step)})
