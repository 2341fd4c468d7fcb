"""One path or several, each handed to the reader of its format."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS, formats
from pymc_burnin.adapters.files import is_store, open_trace
from pymc_burnin.adapters.padding import WRITTEN
from pymc_burnin.adapters.text_files import Text, TextFiles, combine, read_text


def as_paths(data: Any) -> list[Path] | None:
    """Return the paths that `data` names, if it is a path or a list of them."""
    items = data if isinstance(data, list | tuple) else [data]
    if items and all(isinstance(item, str | PathLike) for item in items):
        return [Path(item).expanduser() for item in items]
    return None


def open_files(paths: Sequence[Path]) -> xr.DataTree | TextFiles:
    """Read files as the chains of one run."""
    opened = [_open(path) for path in _chain_files(paths)]
    texts = [one for one in opened if isinstance(one, Text)]
    if not texts:
        return _joined([one for one in opened if isinstance(one, xr.DataTree)])
    if len(texts) < len(opened):
        raise ValueError(f"'{texts[0].path}' is text, and cannot be read together with the others.")
    return combine(texts)


def _chain_files(paths: Sequence[Path]) -> list[Path]:
    """Check the paths. An index stands for its chains, unless some of them are named too."""
    seen, files = {}, []
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"There is no file or Zarr store at '{path}'.")
        if not (path.is_file() or path.is_dir()):
            raise ValueError(f"'{path}' is a pipe or a device. Save the draws to a file first.")
        if (real := path.resolve()) in seen:
            raise ValueError(f"'{path}' is given twice, and would count as two chains.")
        seen[real] = path
    for path in paths:
        chains = formats.ask("chain_files", path)
        if chains is None:
            files.append(path)
        elif not any(chain.resolve() in seen for chain in chains):
            files += chains
    return files


def _open(path: Path) -> xr.DataTree | Text:
    try:
        found: xr.DataTree | None = None if path.is_dir() else formats.ask("read_file", path)
        if found is None and not is_store(path):
            return read_text(path)
    except (ValueError, OSError) as error:
        if isinstance(error, PermissionError):
            raise
        raise ValueError(f"Cannot read '{path}'. {' '.join(str(error).split())}") from error
    return open_trace(path) if found is None else found


def _joined(trees: Sequence[xr.DataTree]) -> xr.DataTree:
    """Put the chains of several traces side by side. Any other group comes from its first file."""
    if len(trees) == 1:
        return trees[0]
    groups = {}
    for path in dict.fromkeys(path for tree in trees for path in tree.groups):
        parts = [tree[path].to_dataset() for tree in trees if path in tree.groups]
        groups[path] = first = parts[0]
        if "draw" in first.dims:
            alike = all(_shapes(part) == _shapes(first) for part in parts)
            alike &= len(parts) == len(trees) or "prior" in path
        else:
            alike = path != "/observed_data" or all(map(first.equals, parts))
        if not alike:
            raise ValueError(f"The files are not chains of one model: they differ in '{path}'.")
        if "draw" in first.dims:
            groups[path] = _side_by_side(parts)
    return xr.DataTree.from_dict(groups)


def _shapes(group: xr.Dataset) -> dict[Any, dict[Any, int]]:
    return {
        name: {dim: size for dim, size in variable.sizes.items() if dim not in SAMPLE_DIMS}
        for name, variable in group.data_vars.variables.items()
    }


def _side_by_side(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """Draws meet by position, since each file may number its own, and take the longest's labels."""
    labels = max((part["draw"].values for part in parts), key=len)
    chains = []
    for part in parts:
        part = part if "chain" in part.dims else part.expand_dims("chain")
        if WRITTEN in part.coords:
            part = part.where(part["draw"] < part[WRITTEN]).drop_vars(WRITTEN)
        chains.append(part.assign_coords(draw=np.arange(part.sizes["draw"])))
    joined = xr.concat(chains, "chain", "minimal", "different", "equals", join="outer")
    return joined.assign_coords(chain=np.arange(joined.sizes["chain"]), draw=labels)
