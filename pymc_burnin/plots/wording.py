"""Numbers and verdicts, short enough for a panel."""

import numpy as np

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import Status


def number(value: float, scale: tuple[float, float]) -> str:
    """Write a value that lies outside `scale`, with the digits that tell it from there."""
    return _to_within(value, abs(value - sum(scale) / 2))


def estimate(mean: float, bound: float) -> str:
    return f"mean {_to_within(mean, bound)}, error bound {_to_within(bound, bound)}"


def why_none(found: Diagnosis, column: int) -> str:
    constant = found.assessment.errors.sd[column] == 0 and found.draws * found.chains > 1
    return f"no bound: {Status.CONSTANT if constant else found.statuses()[column]}"


def _to_within(value: float, error: float) -> str:
    """Keep the digits of `value` down to the second of `error`."""
    if not (value and error):
        return f"{value:g}"
    magnitude = int(np.floor(np.log10(abs(value))))
    digits = int(np.clip(magnitude - np.floor(np.log10(error)) + 2, 1, 16))
    if 1e-4 <= abs(value) < 1e9:
        decimals = digits - 1 - magnitude
        return f"{round(value, decimals):,.{max(decimals, 0)}f}"
    return f"{value:.{digits}g}"
