"""Every accepted form of draws, brought to one labelled form. xarray begins here."""

from typing import Any

import xarray as xr

type Variable = xr.Variable[Any, Any]

SAMPLE_DIMS = ("chain", "draw")
