"""The summary table."""

import numbers
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.known import KnownConstants
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.report import headline
from pymc_burnin.report.diagnose import examine, is_news, options_in
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.estimates import quantile_of, sd_of
from pymc_burnin.report.problems import Problem, warn
from pymc_burnin.report.table import SummaryTable, is_bound
from pymc_burnin.report.targets import check_probability


def summary(
    data: Any,
    var_names: VarNames = None,
    *,
    kind: Literal["bounds", "all"] = "bounds",
    by: Literal["scalar", "variable"] = "scalar",
    ci_prob: float | None = None,
    fmt: Literal["wide", "long", "xarray"] = "wide",
    round_to: int | Literal["none"] | None = None,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
    ignore: VarNames = None,
    n0: int | None = None,
    recipe: Recipe = "observed",
    p: float = 4,
    constants: KnownConstants = None,
    model: Any = None,
    random_seed: Any = None,
) -> pd.DataFrame | xr.Dataset:
    """Tabulate each scalar's mean and error bounds, with the rows of ``az.summary``.

    Parameters
    ----------
    data : draws or Diagnosis
    kind : {"bounds", "all"}, default "bounds"
        ``"all"`` adds ArviZ's credible interval, ``ess_bulk``, ``ess_tail`` and ``r_hat``, which
        ``az.summary`` computes from the kept draws.
    by : {"scalar", "variable"}, default "scalar"
        ``"variable"`` gives a row for each variable: its ``size``, its ``worst`` scalar, which has
        the largest bound in sds, and that scalar's figures.
    ci_prob : float, optional
        Also give the bound of the sd, and the ends of the equal-tailed credible interval of this
        probability, each followed by its bound.
    fmt : {"wide", "long", "xarray"}, default "wide"
        A row for each scalar, a column for each, or a Dataset along the dimension ``summary``,
        with each status in the coordinate ``<variable>_status``.
    round_to : int, optional
        Decimals to round to. Bounds are rounded up, so that they stay bounds.
    var_names, filter_vars, coords, group, ignore, n0, recipe, p, constants, model, random_seed
        As in `diagnose`.

    Returns
    -------
    DataFrame or Dataset
        ``mean``, ``sd``, ``rmse_bound`` and ``rmse_worst_case`` after the common cut; each
        scalar's own ``n0`` and ``gap``, which show what holds the run back; its ``status``; and
        ``ess``, the number of independent draws that would give this bound. If a tail is too heavy
        for a mean, that row also has a ``median`` and its ``median_bound``.
    """
    if fmt not in ("wide", "long", "xarray"):
        raise ValueError(f'fmt must be "wide", "long" or "xarray", got {fmt!r}.')
    if kind not in ("bounds", "all"):
        raise ValueError(f'kind must be "bounds" or "all", got {kind!r}.')
    if by not in ("scalar", "variable"):
        raise ValueError(f'by must be "scalar" or "variable", got {by!r}.')
    if by == "variable" and fmt == "xarray":
        raise ValueError('by="variable" gives a DataFrame; use fmt="wide" or fmt="long".')
    if not (isinstance(round_to, numbers.Integral) or round_to in (None, "none")):
        raise TypeError(f"round_to must be a whole number of decimals, got {round_to!r}.")
    if ci_prob is not None:
        check_probability(ci_prob, "ci_prob")
    options = options_in(locals())
    found = examine(data, var_names, **options)
    figures, further = _figures(found, ci_prob)
    news = is_news(data, options)
    warn(found.problems * news + further, found.notes * news, stacklevel=2)
    if kind == "all":
        figures |= {
            name: values for name, values in _of_arviz(found).items() if name not in figures
        }
    if round_to is not None and round_to != "none":
        figures = {name: _rounded(name, values, round_to) for name, values in figures.items()}
    if fmt == "xarray":
        statuses = found.trace.labelled(figures.pop("status").astype(str)).data_vars.variables
        table = found.trace.labelled(np.stack(list(figures.values())), summary=list(figures))
        return table.assign_coords({f"{name}_status": statuses[name] for name in statuses})
    frame = (
        _by_variable(found, figures)
        if by == "variable"
        else SummaryTable(figures, found.trace.labels())
    )
    frame.attrs["verdict"] = headline.caption(found)
    return frame if fmt == "wide" else frame.T


def _figures(found: Diagnosis, ci_prob: float | None) -> tuple[dict[str, Array], list[Problem]]:
    """Return the columns, and the problems that only the further columns have."""
    own = found.figures
    figures = {
        "mean": own.mean,
        "sd": own.sd,
        "rmse_bound": own.rmse,
        "rmse_worst_case": own.worst_case,
    }
    further = []
    if ci_prob is not None:
        name = f"eti{100 * ci_prob:g}"
        ends = {"lb": (1 - ci_prob) / 2, "ub": (1 + ci_prob) / 2}
        found.statistics([None, *ends.values()])
        spread = sd_of(found)
        figures["sd_bound"] = spread.flat_bound
        further += spread.problems
        for end, prob in ends.items():
            quantile = quantile_of(found, prob)
            figures[f"{name}_{end}"] = quantile.flat_value
            figures[f"{name}_{end}_bound"] = quantile.flat_bound
            further += quantile.problems
    figures |= {"n0": own.n0, "gap": own.gap, "status": own.status, "ess": own.ess}
    if not np.isnan(found.medians[0]).all():
        figures["median"], figures["median_bound"] = found.medians
    told = {(problem.status, problem.variable) for problem in found.problems}
    return figures, [p for p in dict.fromkeys(further) if (p.status, p.variable) not in told]


def _of_arviz(found: Diagnosis) -> dict[str, Array]:
    import arviz as az

    kept = found.trace.dataset.isel(draw=slice(found.n0, None))
    kept = kept.drop_vars(kept.coords)  # ArviZ takes fewer kinds of labels, and none is needed.
    kept = kept.assign_coords({dim: np.arange(kept.sizes[dim]) for dim in SAMPLE_DIMS})
    with np.errstate(all="ignore"):  # constants and missing values have their own status
        table = az.summary(
            kept.transpose(*SAMPLE_DIMS, ...).astype(float).compute(), round_to="none"
        )
    return {name: table[name].to_numpy(float) for name in table if not name.startswith("mcse")}


def _by_variable(found: Diagnosis, figures: dict[str, Array]) -> SummaryTable:
    own, parts = found.figures, [part for part, _ in found.trace.layout.values()]
    # A scalar with missing values is as bad as one without a bound, and a constant is the best.
    badness = np.nan_to_num(np.where(np.isnan(own.mean), np.inf, own.relative_error), nan=-1)
    order = np.lexsort([-np.nan_to_num(own.gap, nan=1), badness]).argsort()
    rows = [part.start + int(order[part].argmax()) for part in parts]
    leading = {
        "size": [p.stop - p.start for p in parts],
        "worst": list(map(found.trace.label, rows)),
    }
    worst = {name: values[rows] for name, values in figures.items()}
    return SummaryTable(leading | worst, list(map(str, found.trace.layout)))


def _rounded(name: str, values: Array, decimals: int) -> Array:
    if is_bound(name):
        return np.round(np.ceil(values * 10.0**decimals) / 10.0**decimals, decimals)
    return values if name in ("n0", "status") else np.round(values, decimals)
