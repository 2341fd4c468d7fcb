"""The accuracy that a user asks for."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

from pymc_burnin.adapters.known import check_sizes, per_column
from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.columns import Array

Target = float | Mapping[str, Any]


def check_target(target: Target, names: Collection[Hashable]) -> None:
    """Check a number of posterior sds, or a dict from some of `names` to errors in their units."""
    check_sizes(target, names, "target")


def allowed_errors(target: Target, trace: Trace, sd: Array) -> Array:
    """Return the error allowed in each column's units; nan where it has no target."""
    allowed = per_column(trace, target, "target")[: trace.size]
    return allowed if isinstance(target, Mapping) else allowed * sd
