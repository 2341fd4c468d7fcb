"""From the chains of some sheets to labelled groups. Shorter chains are padded with NaN."""

import itertools
import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.sampler import APPROXIMATE
from pymc_burnin.adapters.sheet import Sheet
from pymc_burnin.estimation.columns import Array

# Numbers held at once (16 GB). Weights and padding can make far more of them than a file has.
MAX_VALUES = 2**31
# Coordinates that say where each draw stands in its file: the step number, the rows of its chain
# that come before it, and all the rows of its chain.
FILE_STEP, FILE_ROW, FILE_ROWS = "file_step", "file_row", "file_rows"

Part = tuple[Sheet, Array]  # a chain: its sheet and its rows


def stack(sheets: Sequence[Sheet], from_files: bool = False) -> dict[str, xr.Dataset]:
    """Return the posterior and its statistics, and those of the warm-up if it was saved."""
    chains = [(sheet, chain) for sheet in sheets for chain in sheet.chains]
    labels = [chain.label for _, chain in chains] if len(sheets) == 1 else range(len(chains))
    runs = {
        "": [(sheet, chain.rows) for sheet, chain in chains],
        "warmup_": [(sheet, chain.warm_up) for sheet, chain in chains],
    }
    groups = {}
    for prefix, parts in runs.items():
        length = _length(parts)
        if length or not prefix:
            both = _stacked(parts, list(labels), length, from_files)
            groups[f"{prefix}posterior"], groups[f"{prefix}sample_stats"] = both
    if not all(sheet.markov for sheet in sheets):
        groups["posterior"].attrs[APPROXIMATE] = 1
    return groups


def _length(parts: Sequence[Part]) -> int:
    length = max(sheet.counts(rows).sum() for sheet, rows in parts)
    check_values(len(parts) * length * parts[0][0].frame.shape[1])
    return int(length)


def check_values(count: float) -> None:
    if count > MAX_VALUES:
        raise ValueError(
            f"These chains come to {count:.3g} numbers, and the limit is {MAX_VALUES:.3g}. "
            "Thin them, or save them as netCDF or Zarr, which are read piece by piece."
        )


def _stacked(
    parts: Sequence[Part], labels: list[Any], length: int, from_files: bool
) -> tuple[xr.Dataset, xr.Dataset]:
    first, sheets = parts[0][0], list({id(sheet): sheet for sheet, _ in parts}.values())
    repeats = [sheet.counts(rows).astype(int) for sheet, rows in parts]
    draws = [np.repeat(rows, counts) for (_, rows), counts in zip(parts, repeats, strict=True)]

    def padded(values_of: Any, fill: Any = np.nan) -> Array:
        """Arrange what `values_of` gives for a sheet, rows last, by chain and draw."""
        values = {id(sheet): np.asarray(values_of(sheet)) for sheet in sheets}
        dtype = object if isinstance(fill, str) else float
        if len(parts) == 1:
            return np.asarray(values[id(first)][..., None, _as_slice(draws[0])], dtype)
        result = np.empty((*values[id(first)].shape[:-1], len(parts), length), dtype)
        for chain, ((sheet, _), rows) in enumerate(zip(parts, draws, strict=True)):
            result[..., chain, : len(rows)] = values[id(sheet)][..., _as_slice(rows)]
            result[..., chain, len(rows) :] = fill
        return result

    text = {n for s in sheets for n, dtype in s.frame.dtypes.items() if dtype.kind not in "biuf"}
    arrays = _arrays(first.variables, first.element if from_files else None, text)
    numeric = [name for names, _ in arrays.values() for name in names if name not in text]
    block = padded(lambda sheet: sheet.frame[numeric].to_numpy(dtype=float, na_value=np.nan).T)
    samples: dict[str, Any] = {"chain": labels, "draw": np.arange(length)}
    coords = dict(samples)
    variables, start = {}, 0
    for name, (names, indices) in arrays.items():
        own = {f"{name}_dim_{axis}": index for axis, index in enumerate(indices)}
        if names[0] in text:
            values = padded(lambda sheet, name=names[0]: sheet.frame[name].map(str), "")
        else:
            values = block[start : (start := start + len(names))]
            values = values.reshape(*map(len, indices), len(parts), length)
        values = values.transpose(-2, -1, *range(len(own)))
        variables[f"{name}_" if name in SAMPLE_DIMS else name] = ((*SAMPLE_DIMS, *own), values)
        coords |= own
    places: dict[str, Any] = {}
    if from_files:
        before = np.full((len(parts), length), np.nan)
        for row, counts in zip(before, repeats, strict=True):
            row[: counts.sum()] = np.repeat(np.arange(len(counts)), counts)
        places = {FILE_ROW: (SAMPLE_DIMS, before), FILE_ROWS: ("chain", list(map(len, repeats)))}
        if all(sheet.step is not None for sheet in sheets):
            places[FILE_STEP] = (SAMPLE_DIMS, padded(lambda sheet: sheet.step))
    stats = {
        name: (SAMPLE_DIMS, padded(lambda sheet, name=name: sheet.records[name]))
        for name in first.records
    }
    return xr.Dataset(variables, coords | places), xr.Dataset(stats, samples)


def _as_slice(rows: Array) -> Any:
    """Spare a copy of rows that follow each other."""
    return slice(rows[0], rows[-1] + 1) if rows.size and (np.diff(rows) == 1).all() else rows


def _arrays(
    names: Sequence[Hashable], element: str | None, text: set[Hashable]
) -> dict[str, tuple[list[Hashable], list[list[int]]]]:
    """Return each variable's columns, in NumPy's order, and its labels along each axis."""
    found: dict[str, list[tuple[tuple[int, ...], Hashable]]] = {}
    for name in names:
        match = element and name not in text and re.fullmatch(element, str(name))
        index = tuple(map(int, re.findall(r"\d+", match[2]))) if match else ()
        found.setdefault(match[1] if match else str(name), []).append((index, name))
    arrays: dict[str, tuple[list[Hashable], list[list[int]]]] = {}
    for array, members in found.items():
        indices, columns = zip(*sorted(members, key=lambda member: member[0]), strict=True)
        axes = [sorted(set(axis)) for axis in zip(*indices, strict=False)]
        if indices == tuple(itertools.islice(itertools.product(*axes), len(indices) + 1)):
            arrays[array] = (list(columns), axes)
        else:  # Some elements are absent, so the others stay as they are named.
            arrays |= {str(name): ([name], []) for _, name in members}
    return arrays
