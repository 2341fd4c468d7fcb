"""Labels that netCDF cannot hold, such as periods and intervals, as text and back."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


def with_text_labels(group: xr.Dataset) -> xr.Dataset:
    """Write out every label that is no plain number, time or text."""
    indexes = group.indexes.items()
    return group.assign_coords({dim: _text(index) for dim, index in indexes if _is_rich(index)})


def with_model_labels(group: xr.Dataset, model: Any) -> xr.Dataset:
    """Undo `with_text_labels`, where the text is that of the model's labels."""
    rich = {dim: index for dim, index in labels_of(model, group).items() if _is_rich(index)}
    return group.assign_coords({d: i for d, i in rich.items() if _text(i) == [*group.indexes[d]]})


def labels_of(model: Any, group: xr.Dataset) -> dict[Any, pd.Index]:
    """Return the model's labels of a group's dimensions, converted as PyMC converts them."""
    known = (dim for dim in group.indexes if model.coords.get(dim))
    return {dim: pd.Index(np.ravel(model.coords[dim])) for dim in known}


def _is_rich(index: pd.Index) -> bool:
    plain = isinstance(index.dtype, np.dtype) and index.dtype.kind != "O"
    return not (plain or all(isinstance(label, str) for label in index))


def _text(index: pd.Index) -> list[str]:
    # pandas turns None into NaN in some indexes and not in others.
    return ["nan" if label is None else str(label) for label in index]
