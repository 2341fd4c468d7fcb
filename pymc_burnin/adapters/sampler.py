"""What a sampler records about its own run, under the names that ArviZ's converters give."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from pymc_burnin.adapters import SAMPLE_DIMS, Variable
from pymc_burnin.estimation.columns import Array

# The statistic by which SMC is known.
SMC_STAT = "log_marginal_likelihood"
# The attribute that a reader sets on draws that it knows to come from an approximation.
APPROXIMATE = "approximate_draws"
# Groups that pymc-extras adds to Pathfinder's draws and to a Laplace approximation.
APPROXIMATION_GROUPS = ("pathfinder", "lbfgs", "optimizer_result")
# The mean acceptance of a trajectory, as PyMC and nutpie name it.
ACCEPTANCE = ("acceptance_rate", "mean_tree_accept")
# NUTS is tuned to accept 80%. One bad trajectory can be an unlucky momentum, but this many in a row
# that accept under this share show a place where the step is far too long.
STALL_DRAWS, STALL_ACCEPTANCE = 3, 0.01


def is_markov(stats: xr.Dataset, origin: Mapping[Any, Any]) -> bool:
    """Rule out SMC and variational draws, which have no order and look perfectly mixed."""
    # Whatever pm.sample returns has a count of tuning steps, or the statistics of its steps.
    unmarked = is_untuned(origin) and not stats.data_vars
    return not (unmarked or SMC_STAT in stats or APPROXIMATE in origin)


def is_untuned(origin: Mapping[Any, Any]) -> bool:
    """Recognise what PyMC made other than by pm.sample: a log likelihood too, or SMC draws."""
    return origin.get("inference_library") == "pymc" and "tuning_steps" not in origin


def is_ensemble(origin: Mapping[Any, Any]) -> bool:
    """Recognise emcee's walkers. DEMetropolis leaves no mark, and is found by how it moves."""
    return origin.get("inference_library") == "emcee"


def flag(
    stats: xr.Dataset, *names: str, where: Callable[[Array], Array] = lambda values: values == 1
) -> Array | None:
    """Return where a statistic is set by any step method, as ``(chain, draw)``."""
    found = None
    for variable in _recorded(stats, names):
        values = variable.transpose(*SAMPLE_DIMS, ...).values
        is_set = where(values).reshape(*values.shape[:2], -1).any(axis=2)
        found = is_set if found is None else found | is_set
    return found


def failures(stats: xr.Dataset) -> Array | None:
    """Mark each divergence and the first draw of each stall; None if the sampler has neither."""
    diverging = flag(stats, "diverging")
    rejected = flag(stats, *ACCEPTANCE, where=lambda rate: rate < STALL_ACCEPTANCE)
    if diverging is None or rejected is None:
        return diverging
    padded = np.pad(rejected, [(0, 0), (1, STALL_DRAWS - 1)])
    windows = sliding_window_view(padded, STALL_DRAWS + 1, axis=1)
    return np.asarray(diverging | (windows[..., 1:].all(axis=2) & ~windows[..., 0]))


def adapting_draws(stats: xr.Dataset) -> int:
    """Count the leading draws that were made while any chain was being tuned."""
    tuning = flag(stats, "tune", "tuning", "in_warmup")
    return 0 if tuning is None else int(np.logical_and.accumulate(tuning.any(axis=0)).sum())


def log_density(stats: xr.Dataset) -> list[Variable]:
    """Return the log density, if recorded. The zeros of a compound step drop out as a constant."""
    found = _recorded(stats, ("lp", "logp", "model_logp"))
    # Where another sampler took over there is a gap, which says nothing about the draws.
    return [v for v in found if v.ndim == len(SAMPLE_DIMS) and not np.isnan(v.values).any()][:1]


def _recorded(stats: xr.Dataset, names: tuple[str, ...]) -> list[Variable]:
    return [
        variable
        for name, variable in stats.data_vars.variables.items()
        # A ZarrTrace prefixes each statistic with its step method.
        if str(name).rpartition("__")[2] in names and set(SAMPLE_DIMS) <= set(variable.dims)
    ]
