"""Every accepted form of draws, brought to one labelled form. xarray begins here."""

from typing import TYPE_CHECKING, Any

import xarray as xr

if TYPE_CHECKING:
    Variable = xr.Variable[Any, Any]
else:
    Variable = xr.Variable  # It takes no type argument in the xarray that Python 3.11 gets.

SAMPLE_DIMS = ("chain", "draw")
