"""Numbers and verdicts, short enough for a panel."""

import numpy as np

from pymc_burnin.report.diagnosis import Diagnosis


def number(value: float, scale: tuple[float, float]) -> str:
    """Write a value that lies outside `scale`, with the digits that tell it from there."""
    return _to_within(value, abs(value - sum(scale) / 2) / 10)


def estimate(mean: float, bound: float) -> str:
    return f"mean {_to_within(mean, bound)}, error bound {bound:.2g}"


def why_none(found: Diagnosis, column: int) -> str:
    return f"no bound: {found.statuses()[column]}"


def _to_within(value: float, error: float) -> str:
    """Keep the digits of `value` down to the second of `error`."""
    if not (value and error):
        return f"{value:g}"
    digits = np.floor(np.log10(abs(value))) - np.floor(np.log10(error)) + 2
    return f"{value:.{int(np.clip(digits, 1, 16))}g}"
