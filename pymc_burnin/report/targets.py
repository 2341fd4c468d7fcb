"""The accuracy that a user asks for."""

import numbers
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from pymc_burnin.adapters.known import check_sizes, per_column
from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.columns import Array

Target = float | Mapping[str, Any]


def check_target(target: Target, names: Collection[Hashable]) -> None:
    """Check a number of posterior sds, or a dict from some of `names` to errors in their units."""
    check_sizes(target, names, "target")


def check_probability(prob: float, name: str) -> float:
    if not (isinstance(prob, numbers.Real) and 0 < prob < 1):
        raise ValueError(f"{name} must be a number between 0 and 1, got {prob!r}.")
    return prob


def allowed_errors(target: Target, trace: Trace, sd: Array) -> Array:
    """Return the error allowed in each column's units; nan where it has no target."""
    allowed = per_column(trace, target, "target")[: trace.size]
    return allowed if isinstance(target, Mapping) else allowed * sd
