"""The one labelled form: selected numeric draws, with the labels of their columns."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from arviz_base.labels import BaseLabeller
from arviz_base.utils import _var_names

from pymc_burnin.adapters import sampler
from pymc_burnin.adapters.files import MAX_LOADED_BYTES
from pymc_burnin.adapters.groups import family, read_groups
from pymc_burnin.adapters.slabs import SAMPLE_DIMS, DatasetColumns
from pymc_burnin.estimation.assess import SamplerRecord
from pymc_burnin.estimation.columns import Array

VarNames = str | Sequence[str] | None
Coords = Mapping[str, Any] | None


@dataclass(frozen=True)
class Trace:
    """`notes` tell what was done to the input; `hidden` are monitored but not reported."""

    dataset: xr.Dataset
    hidden: Sequence[xr.Variable] = ()
    record: SamplerRecord = SamplerRecord()  # noqa: RUF009 (it is frozen)
    notes: Sequence[str] = ()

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

    def labelled(self, values: Array, **leading: Any) -> xr.Dataset:
        """Label a value for each column. `leading` gives the coordinates of any axes before it."""
        variables = {
            name: ((*leading, *own), values[..., part].reshape((*values.shape[:-1], *own.values())))
            for name, (part, own) in self.layout.items()
        }
        along_samples = [
            name for name, c in self.dataset.coords.items() if set(c.dims) & set(SAMPLE_DIMS)
        ]
        coords = self.dataset.coords.to_dataset().drop_vars(along_samples).coords
        return xr.Dataset(variables, coords).assign_coords(leading)

    def labels(self) -> list[str]:
        """Name every column as the rows of ``az.summary`` are named."""
        labeller, labels = BaseLabeller(), []
        for name, (_, own) in self.layout.items():
            texts = [[labeller.dim_coord_to_str(d, v, 0) for v in self._along(d)] for d in own]
            rows = (f"{name}[{', '.join(row)}]" for row in itertools.product(*texts))
            labels += rows if own else [str(name)]
        return labels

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
        sel = {dim: self._along(dim)[index] for dim, index in isel.items()}
        return str(BaseLabeller().make_label_flat(str(name), sel, isel))

    @cached_property
    def _names(self) -> list[Hashable]:
        return list(self.layout)

    @cached_property
    def _ends(self) -> Array:
        return np.array([part.stop for part, _ in self.layout.values()])

    def _along(self, dim: Hashable) -> Any:
        variables = self.dataset.variables
        return variables[dim].values if dim in variables else range(self.dataset.sizes[dim])


def read_trace(
    data: Any,
    var_names: VarNames = None,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
) -> Trace:
    """Select draws as ArviZ does, and keep those that are numbers."""
    groups = read_groups(data, group)
    draws, stats = _with_sample_dims(groups.draws), groups.stats
    markov = sampler.is_markov(stats, groups.origin, draws.sizes["chain"])
    stats = _matching(stats, draws) if markov else xr.Dataset()
    if (names := _var_names(var_names, draws, filter_vars)) is not None:
        if not names:
            raise ValueError(f"var_names={var_names!r} selects none of {list(draws.data_vars)}.")
        draws = draws[list(dict.fromkeys(names))]
    if coords:
        draws, stats = _select(draws, stats, coords, groups.draws)

    draws, notes = _numeric(draws)
    if draws.nbytes <= MAX_LOADED_BYTES and not any(v.chunks for v in draws.variables.values()):
        draws = draws.compute()
    if unpadded := _unpadded(draws):
        draws, stats = draws.isel(unpadded), stats.isel(unpadded, missing_dims="ignore")
        chains, length = (draws.sizes[dim] for dim in SAMPLE_DIMS)
        notes.append(
            f"The chains differ in length: the first {length} draws of {chains} chains are used."
        )
    adapting = sampler.adapting_draws(stats)
    if family(group) == "warmup" or adapting == draws.sizes["draw"]:
        adapting = 0
        notes.append(
            "These draws were made while the sampler was being tuned, so the bounds are only "
            "indicative. A short transient here is no reason to tune less."
        )
    hidden = sampler.log_density(stats)
    record = SamplerRecord(markov, sampler.flag(stats, "diverging"), adapting, len(hidden))
    return Trace(draws, hidden, record, notes)


def _with_sample_dims(draws: xr.Dataset) -> xr.Dataset:
    if "draw" in draws.coords and "sample" in draws.indexes:
        draws = draws.unstack("sample")
    if "draw" not in draws.dims:
        raise ValueError(
            f"The draws have no dimension named 'draw'; their dimensions are {list(draws.dims)}."
        )
    return draws if "chain" in draws.dims else draws.expand_dims("chain")


def _matching(stats: xr.Dataset, draws: xr.Dataset) -> xr.Dataset:
    """Return the statistics of exactly these draws, which may have been thinned or cut."""
    if "draw" not in stats.dims:
        return xr.Dataset()
    stats = _with_sample_dims(stats)
    for dim in SAMPLE_DIMS:
        if dim in stats.indexes and dim in draws.indexes and stats.indexes[dim].is_unique:
            if stats.indexes[dim].equals(draws.indexes[dim]):
                continue
            if draws.indexes[dim].isin(stats.indexes[dim]).all():
                stats = stats.sel({dim: draws.indexes[dim]})
    return stats if all(stats.sizes[d] == draws.sizes[d] for d in SAMPLE_DIMS) else xr.Dataset()


def _select(
    draws: xr.Dataset, stats: xr.Dataset, coords: Mapping[str, Any], whole: xr.Dataset
) -> tuple[xr.Dataset, xr.Dataset]:
    if unknown := [dim for dim in coords if dim not in whole.dims and dim not in whole.coords]:
        raise KeyError(f"coords names {unknown}, but the dimensions are {list(whole.dims)}.")
    # Positions stand in for missing labels, so that the statistics and `trim` can follow.
    positions = {d: np.arange(draws.sizes[d]) for d in SAMPLE_DIMS if d not in draws.coords}
    draws = draws.assign_coords(positions)
    wanted = {
        dim: [labels] if dim in SAMPLE_DIMS and np.isscalar(labels) else labels
        for dim, labels in coords.items()
        if dim in draws.dims or dim in draws.coords
    }
    if stats.data_vars:
        stats = stats.assign_coords({dim: draws[dim].values for dim in SAMPLE_DIMS})
        stats = stats.sel({dim: wanted[dim] for dim in SAMPLE_DIMS if dim in wanted})
    try:
        return draws.sel(wanted), stats
    except (KeyError, IndexError) as error:
        raise KeyError(f"coords={dict(coords)!r} names a label that is not there.") from error


def _numeric(draws: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    if not all(draws.sizes.get(dim) for dim in SAMPLE_DIMS):
        raise ValueError("There are no draws to analyse.")
    others = [
        name
        for name in draws.data_vars
        if (variable := draws.variables[name]).dtype.kind not in "biuf"
        or variable.size == 0
        or not set(SAMPLE_DIMS) <= set(variable.dims)
    ]
    if len(others) == len(draws.data_vars):
        raise ValueError(f"None of the variables {others} holds a real number for each draw.")
    names = ", ".join(f"'{name}'" for name in others)
    notes = [f"Left out, as they do not hold a real number for each draw: {names}."]
    return (draws.drop_vars(others), notes) if others else (draws, [])


def _unpadded(draws: xr.Dataset) -> dict[str, Any]:
    """Select the draws that all chains have, if some end in padding: NaN in every variable."""
    lengths = np.zeros(draws.sizes["chain"], dtype=int)
    for name in draws.data_vars:
        variable = draws.variables[name]
        if variable.dtype.kind != "f":
            continue
        if (
            variable.isel(draw=-1)
            .notnull()
            .transpose("chain", ...)
            .values.reshape(len(lengths), -1)
            .any(axis=1)
            .all()
        ):
            return {}
        first = variable.isel({dim: 0 for dim in variable.dims if dim not in SAMPLE_DIMS})
        present = first.notnull().transpose(*SAMPLE_DIMS).values
        lengths = np.maximum(
            lengths, np.logical_or.accumulate(present[:, ::-1], axis=1).sum(axis=1)
        )
    started = np.flatnonzero(lengths)
    if started.size == 0 or lengths.min() == draws.sizes["draw"]:
        return {}
    chains = slice(None) if started.size == lengths.size else started
    return {"chain": chains, "draw": slice(int(lengths[started].min()))}
