"""The cut in the terms of the user's own files, which is what they type into other programs."""

import math
from dataclasses import dataclass

from pymc_burnin.adapters.stacking import FILE_ROW, FILE_ROWS, FILE_STEP
from pymc_burnin.adapters.trace import Trace


@dataclass(frozen=True)
class FileCut:
    """The burn-in as a file counts it. Where chains differ, each figure suffices for all.

    Attributes
    ----------
    rows : int
        Rows to discard from each chain, after any saved warm-up.
    percent : float
        Those rows as a percentage of the chain's, rounded up to a tenth.
    step : int or None
        The step number of the first row to keep, if the file numbers its steps.
    """

    rows: int
    percent: float
    step: int | None

    def __str__(self) -> str:
        start = "" if self.step is None else f", and keep from step {self.step}"
        return f"In the file's terms: discard {self.percent:g}% ({self.rows:,} rows){start}."


def cut_in_file_units(trace: Trace, n0: int) -> FileCut | None:
    """Return where the first kept draw stands in its file; None unless it is another program's."""
    coords = trace.dataset.coords
    if FILE_ROW not in coords or FILE_ROWS not in coords:
        return None
    rows = coords[FILE_ROW].isel(draw=n0)
    tenths = math.ceil((1000 * rows / coords[FILE_ROWS]).max())
    step = math.ceil(coords[FILE_STEP].isel(draw=n0).max()) if FILE_STEP in coords else None
    return FileCut(int(rows.max()), tenths / 10, step)
