"""Estimates with bounds and confidence intervals: means of any function, sds and quantiles."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr
from scipy.special import ndtri

from pymc_burnin import theory
from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.known import KnownConstants
from pymc_burnin.adapters.threads import one_blas_thread
from pymc_burnin.adapters.trace import Coords, Trace, VarNames
from pymc_burnin.estimation.bounds import derived
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import ONE_COLUMN, Evidence, Finding
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.report.diagnose import examine, options_in
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import Problem, describe, warn
from pymc_burnin.report.table import SummaryTable
from pymc_burnin.report.targets import check_probability


class Estimate:
    """Values from the kept draws, with bounds on their Monte Carlo errors.

    Attributes
    ----------
    n0 : int or None
        The draws that were discarded from each chain.
    problems : list of Problem
        Why any bound is withheld.
    """

    def __init__(
        self,
        found: Diagnosis,
        trace: Trace,
        values: Array,
        bounds: Array,
        ends: Callable[[float], Array],
        findings: list[Finding],
    ) -> None:
        """`ends` gives the ends of the interval that spans so many bounds each way."""
        self.n0, self._trace, self._ends = found.n0, trace, ends
        of_run = [problem for problem in found.problems if problem.status not in ONE_COLUMN]
        own = [finding for finding in findings if (finding.column or 0) < trace.size]
        self.problems: list[Problem] = of_run + describe(own, trace)
        self.flat_value, self.flat_bound = values[: trace.size], bounds[: trace.size]

    @property
    def value(self) -> xr.Dataset:
        """The estimates."""
        return self._trace.labelled(self.flat_value)

    @property
    def rmse_bound(self) -> xr.Dataset:
        """The 95% upper limit on the root mean square error of each `value`."""
        return self._trace.labelled(self.flat_bound)

    def interval(
        self, prob: float = 0.95, method: Literal["normal", "chebyshev"] = "normal"
    ) -> xr.Dataset:
        """Return a confidence interval for the true value, along the dimension ``ci_bound``.

        ``"normal"`` takes the error to be normal. ``"chebyshev"`` holds for any law of the error,
        and at 95% is 2.3 times as wide.
        """
        check_probability(prob, "prob")
        if method not in ("normal", "chebyshev"):
            raise ValueError(f'method must be "normal" or "chebyshev", got {method!r}.')
        normal = method == "normal"
        reach = ndtri((1 + prob) / 2) if normal else theory.chebyshev_half_width(1.0, prob)
        return self._trace.labelled(self._ends(float(reach)), ci_bound=["lower", "upper"])

    def __repr__(self) -> str:
        table = {"value": self.flat_value, "rmse_bound": self.flat_bound}
        return repr(SummaryTable(table, self._trace.labels()))


def estimate_mean(
    data: Any,
    function: Callable[[xr.Dataset], Any] | VarNames = None,
    var_names: VarNames = None,
    *,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
    ignore: VarNames = None,
    n0: int | None = None,
    recipe: Recipe = "observed",
    p: float = 4,
    constants: KnownConstants = None,
) -> Estimate:
    """Estimate posterior means, or the mean of a function, such as an event's probability.

    Parameters
    ----------
    data : draws or Diagnosis
    function : callable, str or list of str, optional
        Takes the draws as a Dataset and acts on each draw alone. It returns a DataArray, which
        is named ``"f"``, or a Dataset or dict of them, with the chain and draw dimensions.
        Names in its place stand for `var_names`.
    var_names, filter_vars, coords, group, ignore, n0, recipe, p, constants
        As in `diagnose`.

    Examples
    --------
    >>> draws = {"mu": np.random.default_rng(0).normal(size=(4, 1000))}
    >>> tail = estimate_mean(draws, lambda d: d["mu"] > 1)
    >>> bool(abs(tail.value["f"] - 0.1587) < 2 * tail.rmse_bound["f"] < 0.02)
    True
    """
    if isinstance(function, str | list | tuple) and var_names is None:
        function, var_names = None, function
    found = examine(data, var_names, **options_in(locals()))
    if function is None:
        trace, mean, rmse = found.trace, found.figures.mean, found.figures.rmse
        estimate = Estimate(found, trace, mean, rmse, partial(_spread, mean, rmse), [])
        estimate.problems = found.problems
        return _warned(estimate, found)
    trace = _function_values(function, found.trace.dataset)
    with one_blas_thread():
        means = derived.bound_means(trace.columns(), found.usable)
    unseen = np.flatnonzero(np.isnan(means.rmse) & ~np.isnan(means.mean)).tolist()
    findings = means.findings + [Finding(Evidence.NEVER_VARIES, column) for column in unseen]
    ends = partial(_spread, means.mean, means.rmse)
    return _warned(Estimate(found, trace, means.mean, means.rmse, ends, findings), found)


def estimate_sd(
    data: Any,
    var_names: VarNames = None,
    *,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
    ignore: VarNames = None,
    n0: int | None = None,
    recipe: Recipe = "observed",
    p: float = 4,
    constants: KnownConstants = None,
) -> Estimate:
    """Estimate posterior standard deviations. A bound needs a finite fourth moment.

    Parameters
    ----------
    data : draws or Diagnosis
    var_names, filter_vars, coords, group, ignore, n0, recipe, p, constants
        As in `diagnose`.
    """
    found = examine(data, var_names, **options_in(locals()))
    return _warned(sd_of(found), found)


def estimate_quantile(
    data: Any,
    prob: float,
    var_names: VarNames = None,
    *,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
    ignore: VarNames = None,
    n0: int | None = None,
    recipe: Recipe = "observed",
    p: float = 4,
    constants: KnownConstants = None,
) -> Estimate:
    """Estimate a posterior quantile, through the bound on the probability below it.

    Parameters
    ----------
    data : draws or Diagnosis
    prob : float
        Between 0 and 1.
    var_names, filter_vars, coords, group, ignore, n0, recipe, p, constants
        As in `diagnose`.
    """
    check_probability(prob, "prob")
    found = examine(data, var_names, **options_in(locals()))
    return _warned(quantile_of(found, prob), found)


def sd_of(found: Diagnosis) -> Estimate:
    sd = found.assessment.sd[found.columns]
    [squares] = found.statistics([None])
    ends = partial(_sd_ends, sd, squares.rmse)
    bounds = np.abs(ends(derived.Z_95) - sd).max(axis=0) / derived.Z_95
    return Estimate(found, found.trace, sd, bounds, ends, squares.findings)


def quantile_of(found: Diagnosis, prob: float) -> Estimate:
    [quantile] = found.statistics([prob])
    ends = partial(_quantile_ends, found.trace, found.n0 or 0, prob, quantile.sd)
    return Estimate(found, found.trace, quantile.mean, quantile.rmse, ends, quantile.findings)


def _spread(centre: Array | float, bound: Array, reach: float) -> Array:
    return np.stack([centre - reach * bound, centre + reach * bound])


def _sd_ends(sd: Array, of_variance: Array, reach: float) -> Array:
    with np.errstate(invalid="ignore"):  # a constant in a run without bounds: 0 x inf
        return np.asarray(sd * np.sqrt(np.maximum(_spread(1, of_variance, reach), 0)))


def _quantile_ends(trace: Trace, n0: int, prob: float, below: Array, reach: float) -> Array:
    def ends(block: Array, probs: Array) -> Array:
        return derived.order_statistics(np.sort(block[..., n0:].reshape(len(block), -1)), probs.T)

    return np.hstack(list(trace.columns().map(ends, _spread(prob, below, reach).T)))


def _warned(estimate: Estimate, found: Diagnosis) -> Estimate:
    warn(estimate.problems, found.notes, stacklevel=3)
    return estimate


def _function_values(function: Any, draws: xr.Dataset) -> Trace:
    if not callable(function):
        raise TypeError(f"function must be callable, or name variables, got {function!r}.")
    # A function that writes to its argument meets an error, and not the user's own draws.
    draws = draws.copy()
    for variable in draws.data_vars.variables.values():
        if variable.chunks is None:
            variable.data = np.broadcast_to(variable.values, variable.shape)
    result = function(draws)
    named = {"f": result} if isinstance(result, xr.DataArray) else result
    if not (hasattr(named, "items") and len(named)):
        raise TypeError(f"function must return xarray objects, got a {type(result).__name__}.")
    # Taking each DataArray from a Dataset would cost the square of their number.
    each = named.data_vars.variables if isinstance(named, xr.Dataset) else named
    for name, values in each.items():
        whole = isinstance(values, xr.DataArray | xr.Variable) and values.dtype.kind in "biuf"
        if not (whole and all(values.sizes.get(dim) == draws.sizes[dim] for dim in SAMPLE_DIMS)):
            raise ValueError(f"function must give a real {name!r} for every chain and draw.")
    return Trace(named if isinstance(named, xr.Dataset) else xr.Dataset(dict(named)))
