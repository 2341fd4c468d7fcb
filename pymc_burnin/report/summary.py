"""The summary table."""

import numbers
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters.trace import VarNames
from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.diagnose import Options, examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.estimates import check_probability, quantile_of, sd_of
from pymc_burnin.report.problems import Problem, warn

DISPLAYED = "{:.4g}".format
_DISPLAY = (
    "display.float_format",
    DISPLAYED,
    "display.html.use_mathjax",
    False,
    "display.max_columns",
    None,
)


class SummaryTable(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that shows four digits and keeps them all."""

    @property
    def _constructor(self) -> type["SummaryTable"]:
        return SummaryTable

    def __repr__(self) -> str:
        with pd.option_context(*_DISPLAY):
            return str(super().__repr__())

    def _repr_html_(self) -> Any:
        with pd.option_context(*_DISPLAY):
            return super()._repr_html_()


def summary(
    data: Any,
    var_names: VarNames = None,
    *,
    ci_prob: float | None = None,
    fmt: Literal["wide", "long", "xarray"] = "wide",
    round_to: int | Literal["none"] | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame | xr.Dataset:
    """Tabulate each scalar's mean and error bounds, with the rows of ``az.summary``.

    Parameters
    ----------
    data : draws or Diagnosis
    ci_prob : float, optional
        Also give the bound of the sd, and the ends of the equal-tailed credible interval of this
        probability, each followed by its bound.
    fmt : {"wide", "long", "xarray"}, default "wide"
        A row for each scalar, a column for each, or a Dataset along the dimension ``summary``,
        with each status in the coordinate ``<variable>_status``.
    round_to : int, optional
        Decimals to round to. Bounds are rounded up, so that they stay bounds.
    var_names, **options
        As in `diagnose`.

    Returns
    -------
    DataFrame or Dataset
        ``mean``, ``sd``, ``rmse_bound`` and ``rmse_worst_case`` after the common cut; each
        scalar's own ``n0`` and ``gap``, which show what holds the run back; and its ``status``.
    """
    if fmt not in ("wide", "long", "xarray"):
        raise ValueError(f'fmt must be "wide", "long" or "xarray", got {fmt!r}.')
    if not (isinstance(round_to, numbers.Integral) or round_to in (None, "none")):
        raise TypeError(f"round_to must be a whole number of decimals, got {round_to!r}.")
    if ci_prob is not None:
        check_probability(ci_prob, "ci_prob")
    found = examine(data, var_names, **options)
    figures, further = _figures(found, ci_prob)
    fresh = found is not data
    warn(found.problems * fresh + further, found.notes * fresh, stacklevel=2)
    if round_to is not None and round_to != "none":
        figures = {name: _rounded(name, values, round_to) for name, values in figures.items()}
    if fmt == "xarray":
        table = found.trace.labelled(np.stack(list(figures.values())), summary=list(figures))
        statuses = found.trace.labelled(found.statuses().astype(str)).data_vars.variables
        return table.assign_coords({f"{name}_status": statuses[name] for name in statuses})
    frame = SummaryTable(figures | {"status": found.statuses()}, index=found.trace.labels())
    return frame if fmt == "wide" else frame.T


def _figures(found: Diagnosis, ci_prob: float | None) -> tuple[dict[str, Array], list[Problem]]:
    """Return the numeric columns, and the problems that only the further columns have."""
    run = found.assessment
    figures = {
        "mean": run.errors.mean,
        "sd": run.errors.sd,
        "rmse_bound": run.rmse,
        "rmse_worst_case": run.worst_case,
    }
    further = []
    if ci_prob is not None:
        name = f"eti{100 * ci_prob:g}"
        spread = sd_of(found)
        figures["sd_bound"] = spread.flat_bound
        further += spread.problems
        for end, prob in (("lb", (1 - ci_prob) / 2), ("ub", (1 + ci_prob) / 2)):
            quantile = quantile_of(found, prob)
            figures[f"{name}_{end}"] = quantile.flat_value
            figures[f"{name}_{end}_bound"] = quantile.flat_bound
            further += quantile.problems
    figures |= {"n0": run.own_n0, "gap": run.own_gap()}
    told = {(problem.status, problem.variable) for problem in found.problems}
    new = [p for p in dict.fromkeys(further) if (p.status, p.variable) not in told]
    return {name: values[: found.trace.size] for name, values in figures.items()}, new


def _rounded(name: str, values: Array, decimals: int) -> Array:
    if name.startswith("rmse") or name.endswith("_bound"):
        return np.round(np.ceil(values * 10.0**decimals) / 10.0**decimals, decimals)
    return values if name == "n0" else np.round(values, decimals)
