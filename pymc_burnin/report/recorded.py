"""What a run of `sample` leaves in its trace for later diagnoses."""

from pymc_burnin.adapters.trace import Trace
from pymc_burnin.report.problems import Problem, Status

# Attributes of the posterior group.
MISSED_MODE, MISSED_MODE_REMEDY = "burnin_missed_mode", "burnin_missed_mode_remedy"


def recorded_mode(trace: Trace) -> Problem | None:
    """Return the mode that was found to be missed while these draws were made."""
    attrs = trace.dataset.attrs
    if MISSED_MODE not in attrs:
        return None
    evidence, remedy = str(attrs[MISSED_MODE]), str(attrs.get(MISSED_MODE_REMEDY, ""))
    return Problem(Status.MISSED_MODE, None, None, evidence, remedy)
