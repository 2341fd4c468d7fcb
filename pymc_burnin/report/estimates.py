"""Estimates with bounds and confidence intervals: means of any function, sds and quantiles."""

import numbers
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from pymc_burnin import theory
from pymc_burnin.adapters.slabs import SAMPLE_DIMS
from pymc_burnin.adapters.trace import Trace, VarNames
from pymc_burnin.estimation import derived
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.report.diagnose import Options, examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import Problem, describe, warn
from pymc_burnin.report.threads import one_blas_thread

# The bound of an sd or a quantile is the longer arm of its 95% interval over this.
Z_95 = float(ndtri(0.975))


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
        ends: Callable[[float], Array],
        findings: list[Finding],
    ) -> None:
        """`ends` gives the ends of the interval that spans so many bounds each way."""
        self.n0, self._trace, self._ends = found.n0, trace, ends
        whole_run = [finding for finding in found.assessment.findings if finding.voids_run]
        own = [finding for finding in findings if (finding.column or 0) < trace.size]
        self.problems: list[Problem] = describe(whole_run, found.trace) + describe(own, trace)
        self.flat_value = values[: trace.size]
        self.flat_bound = np.abs(ends(Z_95) - values).max(axis=0)[: trace.size] / Z_95

    @cached_property
    def value(self) -> xr.Dataset:
        """The estimates."""
        return self._trace.labelled(self.flat_value)

    @cached_property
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
        return repr(pd.DataFrame(table, self._trace.labels()))


def estimate_mean(
    data: Any,
    function: Callable[[xr.Dataset], Any] | None = None,
    var_names: VarNames = None,
    **options: Unpack[Options],
) -> Estimate:
    """Estimate posterior means, or the mean of a function, such as an event's probability.

    Parameters
    ----------
    data : draws or Diagnosis
    function : callable, optional
        Takes the draws as a Dataset and acts on each draw alone. It returns a DataArray, which
        is named ``"f"``, or a Dataset or dict of them, with the chain and draw dimensions.
    var_names, **options
        As in `diagnose`.

    Examples
    --------
    >>> draws = {"mu": np.random.default_rng(0).normal(size=(4, 1000))}
    >>> tail = estimate_mean(draws, lambda d: d["mu"] > 1)
    >>> bool(abs(tail.value["f"] - 0.1587) < 2 * tail.rmse_bound["f"] < 0.02)
    True
    """
    found = examine(data, var_names, **options)
    run, trace = found.assessment, found.trace
    if function is None:
        own = [finding for finding in run.findings if not finding.voids_run]
        means = derived.Derived(run.errors.mean, run.rmse, own)
    else:
        trace = _function_values(function, trace.dataset)
        with one_blas_thread():
            means = derived.bound_means(trace.columns(), run)
        unseen = np.flatnonzero(np.isnan(means.rmse) & ~np.isnan(means.mean))
        means.findings.extend(Finding(Evidence.NEVER_VARIES, int(column)) for column in unseen)

    def ends(reach: float) -> Array:
        return _spread(means.mean, reach * means.rmse)

    return _warned(Estimate(found, trace, means.mean, ends, means.findings), found)


def estimate_sd(data: Any, var_names: VarNames = None, **options: Unpack[Options]) -> Estimate:
    """Estimate posterior standard deviations. A bound needs a finite fourth moment.

    Parameters
    ----------
    data : draws or Diagnosis
    var_names, **options
        As in `diagnose`.
    """
    found = examine(data, var_names, **options)
    return _warned(sd_of(found), found)


def estimate_quantile(
    data: Any, prob: float, var_names: VarNames = None, **options: Unpack[Options]
) -> Estimate:
    """Estimate a posterior quantile, through the bound on the probability below it.

    Parameters
    ----------
    data : draws or Diagnosis
    prob : float
        Between 0 and 1.
    var_names, **options
        As in `diagnose`.
    """
    check_probability(prob, "prob")
    found = examine(data, var_names, **options)
    return _warned(quantile_of(found, prob), found)


def sd_of(found: Diagnosis) -> Estimate:
    sd = found.assessment.errors.sd
    with one_blas_thread():
        squares = derived.bound_variances(found.trace.columns(), found.assessment)

    def ends(reach: float) -> Array:
        with np.errstate(invalid="ignore"):  # a constant in a run without bounds: 0 x inf
            return sd * np.sqrt(np.maximum(_spread(1, reach * squares.rmse), 0))

    return Estimate(found, found.trace, sd, ends, squares.findings)


def quantile_of(found: Diagnosis, prob: float) -> Estimate:
    columns, n0 = found.trace.columns(), found.n0 or 0
    values = derived.quantiles(columns, n0, np.full((columns.size, 1), prob))[:, 0]
    with one_blas_thread():
        below = derived.bound_probabilities(columns, found.assessment, values)
    beyond = np.isfinite(below.rmse) & (Z_95 * below.rmse > min(prob, 1 - prob))
    findings = [Finding(Evidence.FAR_QUANTILE, int(column)) for column in np.flatnonzero(beyond)]

    def ends(reach: float) -> Array:
        return derived.quantiles(columns, n0, _spread(prob, reach * below.rmse).T).T

    return Estimate(found, found.trace, values, ends, below.findings + findings)


def check_probability(prob: float, name: str) -> None:
    if not (isinstance(prob, numbers.Real) and 0 < prob < 1):
        raise ValueError(f"{name} must be a number between 0 and 1, got {prob!r}.")


def _spread(centre: Array | float, half_width: Array) -> Array:
    return np.stack([centre - half_width, centre + half_width])


def _warned(estimate: Estimate, found: Diagnosis) -> Estimate:
    warn(estimate.problems, found.notes, stacklevel=3)
    return estimate


def _function_values(function: Callable[[xr.Dataset], Any], draws: xr.Dataset) -> Trace:
    if not callable(function):
        raise TypeError(f"function must be callable, got {function!r}; select with var_names=.")
    result = function(draws.copy())
    named = {"f": result} if isinstance(result, xr.DataArray) else result
    if not (hasattr(named, "items") and len(named)):
        raise TypeError(f"function must return xarray objects, got a {type(result).__name__}.")
    for name, values in named.items():
        whole = isinstance(values, xr.DataArray) and values.dtype.kind in "biuf"
        if not (whole and all(values.sizes.get(dim) == draws.sizes[dim] for dim in SAMPLE_DIMS)):
            raise ValueError(f"function must give a real {name!r} for every chain and draw.")
    return Trace(xr.Dataset(dict(named)))
