"""A Dataset as columns, read in slabs: from memory, from disk, or on a Dask scheduler."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from pymc_burnin.adapters import SAMPLE_DIMS, Variable
from pymc_burnin.adapters.blocks import SLAB_BLOCKS, block_tasks, block_values
from pymc_burnin.adapters.scratch import copy_unchunked, stored_chunk, with_progress
from pymc_burnin.adapters.threads import THREADS, in_threads
from pymc_burnin.estimation.columns import Array

# Values read at once: 64 MB, or up to 128 MB where that avoids decoding a stored chunk twice.
# Chunks that span more than that, as a ZarrTrace's do, are copied out once.
SLAB_VALUES = 2**23
MAX_SLAB_VALUES = 2**24
# A file without chunks holds each draw's values together, and fewer than this cost as much to read.
RUN_VALUES = 128
# Reading it whole for each of this many slabs is still quicker than a copy.
FEW_SLABS = 8
# A copy would take the work away from a Dask cluster, so its slabs may be four times as large.
MAX_DASK_SLAB_VALUES = 2**26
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
        sizes = [variable.size // (self.chains * self.draws) for variable in variables]
        self.epsilon = np.repeat([_epsilon(variable.dtype) for variable in variables], sizes)
        self.size, length = 0, self.chains * self.draws
        self._block = block_values(sum(sizes), length, SLAB_VALUES)
        for piece in (piece for variable in variables for piece in _split(variable)):
            start, self.size = self.size, self.size + piece.size // length
            pieces = [piece]
            # Many small variables share a slab, so that they share a block.
            if self._slabs and (self.size - self._slabs[-1].columns.start) * length <= self._block:
                last = self._slabs.pop()
                start, pieces = last.columns.start, [*last.pieces, piece]
            self._slabs.append(_Slab(pieces, slice(start, self.size)))
        self._stored = not all(variable._in_memory for variable in variables)
        self._on_dask = any(on_dask(piece) for slab in self._slabs for piece in slab.pieces)

    @cached_property
    def _held(self) -> list[Array] | None:
        """The slabs of a small trace, gathered once, since many variables make that slow."""
        values = self.size * self.chains * self.draws
        if self._on_dask or values > HELD_VALUES:
            return None
        return [_gathered(*_arrays(slab)) for slab in self._slabs]

    def map[Result](self, work: Callable[..., Result], *per_column: Array) -> Iterator[Result]:
        """Yield ``work(block, *parts)`` for each block of columns, in order."""
        starts: Iterable[int] = range(0, len(self._slabs), DASK_BATCH if self._on_dask else 1)
        if self.size * self.chains * self.draws > PROGRESS_VALUES:
            starts = with_progress(starts, "Reading draws")
        cut = partial(block_tasks, work, self._block)
        if self._on_dask:
            batches = (self._slabs[start : start + DASK_BATCH] for start in starts)
            return chain.from_iterable(_on_scheduler(cut, slabs, per_column) for slabs in batches)
        tasks = (task for at in starts for task in cut(*self._read(at, per_column)))
        if self.size * self.chains * self.draws <= self._block:
            return (task() for task in tasks)
        # The next slab is read while the threads work on this one. Results that wait take memory.
        ahead = min(SLAB_VALUES // self._block, SLAB_BLOCKS) if self._stored else 0
        return in_threads(tasks, ahead=max(ahead, THREADS + 1))

    def _read(self, at: int, per_column: Sequence[Array]) -> tuple[Array, list[Array]]:
        slab = self._slabs[at]
        values = self._held[at] if self._held else _gathered(*_arrays(slab))
        return values, [array[slab.columns] for array in per_column]


def on_dask(variable: Variable) -> bool:
    # Asking an array in memory for its chunks is slow enough to show in a trace of many names.
    return not variable._in_memory and variable.chunks is not None


@cache
def _epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0


def _arrays(slab: _Slab) -> tuple[list[Any], list[Any]]:
    """Return a slab's arrays, and where chain and draw are in each."""
    # Reading through a copy keeps xarray from caching what comes from disk in the slab itself.
    arrays = [p.values if p._in_memory else p.copy(deep=False).data for p in slab.pieces]
    return arrays, [piece.get_axis_num(SAMPLE_DIMS) for piece in slab.pieces]


def _gathered(arrays: list[Array], axes: list[Any]) -> Array:
    pairs = zip(arrays, axes, strict=True)
    moved = [x.transpose(*(a for a in range(x.ndim) if a not in at), *at) for x, at in pairs]
    flat = [array.reshape(-1, *array.shape[-2:]) for array in moved]
    return flat[0] if len(flat) == 1 else np.concatenate(flat)


def _on_scheduler[Result](
    cut: Callable[..., Iterator[Callable[[], Result]]],
    slabs: list[_Slab],
    per_column: Sequence[Array],
) -> Iterator[Result]:
    import dask

    @dask.delayed(pure=False)  # type: ignore[untyped-decorator]
    def run(arrays: list[Array], axes: list[Any], parts: list[Array]) -> list[Result]:
        return [task() for task in cut(_gathered(arrays, axes), parts)]

    runs = (run(*_arrays(slab), [array[slab.columns] for array in per_column]) for slab in slabs)
    for results in dask.compute(*runs):
        yield from results


def _split(variable: Variable) -> Iterator[Variable]:
    """Cut a variable along its leading dimensions into slabs of consecutive columns."""
    dim = next((dim for dim in variable.dims if dim not in SAMPLE_DIMS), None)
    if dim is None or variable.size <= SLAB_VALUES:
        yield variable
        return
    row, stored = variable.size // variable.sizes[dim], _read_together(variable, dim)
    most = MAX_DASK_SLAB_VALUES if on_dask(variable) else MAX_SLAB_VALUES
    if stored > 1 and stored * row > most:
        yield from _split(copy_unchunked(variable, SLAB_VALUES))
    elif row > SLAB_VALUES and stored == 1:
        for index in range(variable.sizes[dim]):
            yield from _split(variable.isel({dim: index}))
    else:
        step = max(SLAB_VALUES // (row * stored), 1) * stored
        for start in range(0, variable.sizes[dim], step):
            yield variable.isel({dim: slice(start, start + step)})


def _read_together(variable: Variable, dim: Hashable) -> int:
    """Return how many steps along `dim` cost as much to read as one."""
    chunked = variable._in_memory or variable.chunks or "preferred_chunks" in variable.encoding
    few = variable.size <= FEW_SLABS * SLAB_VALUES
    if chunked or few or variable.dims.index(dim) < variable.dims.index("draw"):
        return stored_chunk(variable, dim)
    step = math.prod(variable.shape[variable.dims.index(dim) + 1 :])
    return min(math.ceil(RUN_VALUES / step), variable.sizes[dim])
