"""Numbers and verdicts, short enough for a panel."""

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.headline import rounded_up
from pymc_burnin.report.problems import Status
from pymc_burnin.report.table import to_within


def number(value: float, scale: tuple[float, float]) -> str:
    """Write a value that lies outside `scale`, with the digits that tell it from there."""
    return to_within(value, abs(value - sum(scale) / 2))


def estimate(mean: float, bound: float) -> str:
    return f"mean {to_within(mean, bound)}, error bound {to_within(rounded_up(bound), bound)}"


def why_none(found: Diagnosis, column: int) -> str:
    constant = found.figures.sd[column] == 0 and found.draws * found.chains > 1
    return f"no bound: {Status.CONSTANT if constant else found.statuses()[column]}"
