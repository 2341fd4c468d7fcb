"""What a run of `sample` leaves in its trace for later diagnoses."""

import xarray as xr

from pymc_burnin.adapters.trace import Trace
from pymc_burnin.report.problems import Problem, Status

# Attributes of the posterior group.
MODE_RECORD = MISSED_MODE, MISSED_MODE_REMEDY = "burnin_missed_mode", "burnin_missed_mode_remedy"


def recorded_mode(trace: Trace) -> Problem | None:
    """Return the mode that was found to be missed while these draws were made."""
    attrs = {**trace.origin, **trace.dataset.attrs}
    if MISSED_MODE not in attrs:
        return None
    evidence, remedy = str(attrs[MISSED_MODE]), str(attrs.get(MISSED_MODE_REMEDY, ""))
    return Problem(Status.MISSED_MODE, None, None, evidence, remedy)


def forget_mode(*posteriors: xr.Dataset | None) -> None:
    """Remove that record."""
    for posterior in filter(None, posteriors):
        posterior.attrs = {k: v for k, v in posterior.attrs.items() if k not in MODE_RECORD}
