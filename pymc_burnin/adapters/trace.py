"""The one labelled form: selected numeric draws, with the labels of their columns."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS, Variable
from pymc_burnin.adapters.slabs import DatasetColumns
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.settings import SamplerRecord

VarNames = str | Sequence[str] | None
Coords = Mapping[str, Any] | None


@dataclass(frozen=True)
class Trace:
    """`notes` tell what was done to the input; `hidden` are monitored but not reported."""

    dataset: xr.Dataset
    hidden: Sequence[Variable] = ()
    record: SamplerRecord = SamplerRecord()  # noqa: RUF009 (it is frozen)
    notes: Sequence[str] = ()
    ignored: Mapping[str, Any] = field(default_factory=dict)  # what the user left out
    left_out: Sequence[Hashable] = ()  # variables that hold no number for each draw
    stats: xr.Dataset = field(default_factory=xr.Dataset)  # the sampler's, for these draws
    origin: Mapping[Any, Any] = field(default_factory=dict)  # the posterior's attrs

    @cached_property
    def layout(self) -> dict[Hashable, tuple[slice, dict[Hashable, int]]]:
        """Each variable's columns, and the sizes of its dimensions other than chain and draw."""
        layout, start = {}, 0
        for name in self.dataset.data_vars:
            sizes = self.dataset.variables[name].sizes
            own = {dim: size for dim, size in sizes.items() if dim not in SAMPLE_DIMS}
            layout[name] = (slice(start, start := start + math.prod(own.values())), own)
        return layout

    @property
    def size(self) -> int:
        return int(next(reversed(self.layout.values()))[0].stop)

    def columns(self) -> DatasetColumns:
        return DatasetColumns([*(self.dataset.variables[n] for n in self.layout), *self.hidden])

    def draws_of(self, column: int) -> Array:
        """Read one scalar, and no other, as ``(chain, draw)``. Infinite values become nan."""
        if column >= self.size:
            variable = self.hidden[column - self.size]
        else:
            name, position = self.locate(column)
            variable = self.dataset.variables[name].isel(position)
        values = variable.transpose(*SAMPLE_DIMS).values.astype(float)
        return np.where(np.isfinite(values), values, np.nan)

    def labelled(self, values: Array, **leading: Any) -> xr.Dataset:
        """Label a value for each column. `leading` gives the coordinates of any axes before it."""
        if taken := [name for name in leading if name in self.layout or name in self.dataset.dims]:
            raise ValueError(f"The result needs the name {taken[0]!r}; rename it in the draws.")
        values = values.copy()  # so that a caller who changes the result changes nothing else
        variables = {
            name: ((*leading, *own), values[..., part].reshape((*values.shape[:-1], *own.values())))
            for name, (part, own) in self.layout.items()
        }
        result = xr.Dataset(variables, self._own_coords)
        return result.assign_coords(leading) if leading else result

    def labels(self) -> list[str]:
        """Name every column as the rows of ``az.summary`` are named."""
        return [
            _row_name(name, row)
            for name, (_, own) in self.layout.items()
            for row in itertools.product(*([f"{v}" for v in self._along(dim)] for dim in own))
        ]

    def locate(self, column: int) -> tuple[Hashable, dict[Hashable, int]]:
        """Return a column's variable and its position along each dimension."""
        name = self._names[int(np.searchsorted(self._ends, column, side="right"))]
        part, own = self.layout[name]
        position = np.unravel_index(column - part.start, tuple(own.values()))
        return name, dict(zip(own, map(int, position), strict=True))

    def label(self, column: int) -> str:
        if column >= self.size:
            return "log density"
        name, isel = self.locate(column)
        return _row_name(name, [f"{self._along(dim)[index]}" for dim, index in isel.items()])

    @cached_property
    def _own_coords(self) -> xr.Coordinates:
        coords = self.dataset.coords
        # Taking each as a DataArray would cost the square of their number.
        along_samples = [n for n, c in coords.variables.items() if set(c.dims) & set(SAMPLE_DIMS)]
        return coords.to_dataset().drop_vars(along_samples).coords

    @cached_property
    def _names(self) -> list[Hashable]:
        return list(self.layout)

    @cached_property
    def _ends(self) -> Array:
        return np.array([part.stop for part, _ in self.layout.values()])

    def _along(self, dim: Hashable) -> Any:
        variables = self.dataset.variables
        return variables[dim].values if dim in variables else range(self.dataset.sizes[dim])


def _row_name(name: Hashable, labels: Sequence[str]) -> str:
    # As ArviZ's BaseLabeller, without the cost of its import.
    return f"{name}[{', '.join(labels)}]" if labels else str(name)
