"""The estimated rates with their limits, and the variables in the slowest mode."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from arviz_plots import PlotCollection

from pymc_burnin.adapters.known import KnownConstants
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.plots.canvas import MAX_NAME, Canvas
from pymc_burnin.plots.options import options_of
from pymc_burnin.plots.panel import Panel, round_numbers
from pymc_burnin.report.curves.rates import rates
from pymc_burnin.report.diagnose import diagnosed, options_in
from pymc_burnin.report.diagnosis import Diagnosis

VISUALS = ("rate", "limits", "beta", "gap", "share")


def plot_spectrum(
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
    model: Any = None,
    random_seed: Any = None,
    max_vars: int | None = None,
    backend: str | None = None,
    labeller: Any = None,
    visuals: Mapping[str, Mapping[str, Any] | bool] | None = None,
    aes_by_visuals: Mapping[str, Sequence[str]] | None = None,
    plot_collection: Any = None,
    **pc_kwargs: Any,
) -> PlotCollection:
    """Plot the rate of the slowest mode and of each variable, and what that mode is made of.

    The axis is the relaxation time ``1 / (1 - rate)``, on which rates near 1 stay apart.

    Parameters
    ----------
    data : draws or Diagnosis
    max_vars : int, default 15
    visuals : dict, optional
        For "rate", "limits", "beta", "gap", "share" and the labels.
    var_names, **pc_kwargs
        These and the other arguments are as in `plot_burnin`.

    Returns
    -------
    PlotCollection
    """
    canvas = Canvas(options_of(locals()), VISUALS)
    found = diagnosed(data, var_names, options_in(canvas.options))
    seen = rates(found)
    chosen = canvas.choose(found, 15, seen.own[0], seen.share, panels=0)
    chosen.sort(key=lambda column: (-np.nan_to_num(seen.own[0, column]), -seen.share[column]))
    longest = min(max(len(found.trace.label(column)) for column in chosen), MAX_NAME)
    size = (430 + 4 * longest, 120 + 22 * max(len(chosen), 4))
    left, right = canvas.panels(found, ["spectrum"], size, ("rate", "share"))[0]
    _rates(left, found, np.column_stack([seen.slowest, seen.own[:, chosen]]))
    _shares(right, seen.share[chosen])
    rows = -np.arange(len(chosen) + 1)
    names = ["slowest mode", *(canvas.name(found.trace, column) for column in chosen)]
    for panel, labels in ((left, names), (right, [""] * len(names))):
        panel.axis("y", (rows[-1] - 0.7, 0.7))
        panel.ticks("y", rows.tolist(), labels)
    return canvas.finish(found)


def _rates(panel: Panel, found: Diagnosis, times: Array) -> None:
    """Draw `times` as (estimate, lower, upper) by row, the slowest mode first."""
    end = max(10, 2 * times[np.isfinite(times)].max(initial=1))
    panel.axis("x", (0.9, end), "Relaxation time in draws, and rate", log=True)
    ticks = round_numbers(1, end)[:: 1 + int(np.log10(end)) // 5]
    labels = [
        panel.backend.plain(f"{tick:,.0f}\n{round(1 - 1 / tick, len(str(int(tick))) + 1):.15g}")
        for tick in ticks
    ]
    panel.ticks("x", ticks, labels)

    rows, (time, lower, upper) = -np.arange(times.shape[1]), times
    if found.settled is not None:
        # One line, broken between the rows. A limit that is not there runs off the scale.
        x = np.column_stack([lower, upper, np.full(len(rows), np.nan)]).clip(max=2 * end).ravel()
        panel.draw("limits", "line", x, rows.repeat(3), label="95% limits", color="C0", width=2)
    if (seen := np.isfinite(time) & (rows < 0)).any():
        panel.draw("rate", "scatter", time[seen], rows[seen], label="own rate", color="C0")
    if found.beta < 1:
        panel.draw("beta", "scatter", time[:1], rows[:1], label="β", color="B1", marker="C4")
        panel.draw("gap", "vspan", time[0], end, label="gap, β to 1", color="C2", alpha=0.12)
        least = f"at least {1 - found.beta_upper:.2g}" if found.beta_upper < 1 else "or none"
        gap = f"gap {found.gap:.2g} ({least})"
        panel.title(f"β = {found.beta:.{1 - int(np.floor(np.log10(found.gap)))}f}, {gap}")
    else:
        panel.title("no rate could be measured" if found.settled is None else "no gap")


def _shares(panel: Panel, shares: Array) -> None:
    for row, share in enumerate(shares, start=1):
        edges = (np.full(2, side - row) for side in (-0.35, 0.35))
        panel.draw("share", "fill_between_y", [0, share], *edges, color="C0", alpha=0.8)
    panel.axis("x", (0, 1.05 * shares.max() or 1), "Share of the slowest mode")
    panel.title("make-up of the slowest mode")
