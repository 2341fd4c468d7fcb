"""The traces with the cut, and the running mean inside its error band."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from arviz_plots import PlotCollection

from pymc_burnin.adapters.known import KnownConstants
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.plots.canvas import SIDE, Canvas
from pymc_burnin.plots.options import options_of
from pymc_burnin.plots.panel import Panel
from pymc_burnin.plots.wording import estimate, number, why_none
from pymc_burnin.report.curves.means import BAND_BOUNDS, MAX_CHAINS, Means, means
from pymc_burnin.report.diagnose import diagnosed, options_in
from pymc_burnin.report.diagnosis import Diagnosis

VISUALS = ("trace", "discarded", "n0", "mean", "band", "uncut_mean", "chain_mean", "mode")
SIDES = ("trace", "mean")


def plot_burnin(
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
    """Plot the traces with the burn-in shaded, and the running mean inside its error band.

    The axes fit the kept draws, so a far start runs off the scale and is named there. A run
    without a burn-in shows each chain's running mean, under the reason.

    Parameters
    ----------
    data : draws or Diagnosis
    var_names, filter_vars, coords
        Choose what is drawn, as in ArviZ.
    max_vars : int, default 8
        Of more scalars than this, those with the longest burn-in and then the largest bounds
        are drawn.
    backend : {"matplotlib", "bokeh", "plotly", "none"}, optional
        By default ``rcParams["plot.backend"]``.
    plot_collection : PlotCollection, optional
        Draw on this one, such as the result of ``arviz_plots.plot_trace``.
    visuals : dict, optional
        Keyword arguments, or False, for "trace", "discarded", "n0", "mean", "band", "uncut_mean",
        "chain_mean", "mode", "title", "xlabel", "ylabel" and "note"; False for "legend" and
        "caption".
    labeller, aes_by_visuals, **pc_kwargs
        As in arviz-plots; `pc_kwargs` are ``aes``, ``col_wrap`` and ``figure_kwargs``.
    group, ignore, n0, recipe, p, constants, model, random_seed
        As in `diagnose`.

    Returns
    -------
    PlotCollection
    """
    canvas = Canvas(options_of(locals()), VISUALS)
    found = diagnosed(data, var_names, options_in(canvas.options))
    chosen = canvas.choose(found, 8, found.figures.n0, found.figures.relative_error, panels=2)
    labels = [found.trace.label(column) for column in chosen]
    size = (460, 260 if len(chosen) == 1 else 195)
    for place, panels in canvas.panels(found, labels, size, SIDES).items():
        column = chosen[place]
        lines = means(found, column)
        sides = {panel.sel.get(SIDE): panel for panel in panels}
        if tuple(sides) == SIDES:
            _side_by_side(panels[0], panels[1], found, column, lines, place == len(chosen) - 1)
        else:
            _over_trace(sides.get("trace", panels[0]), found, lines)
    if found.chains > MAX_CHAINS and "trace" in canvas.artists:
        canvas.remarks.append(f"{MAX_CHAINS} of the chains are drawn.")
    return canvas.finish(found)


def _side_by_side(
    left: Panel, right: Panel, found: Diagnosis, column: int, lines: Means, bottom: bool
) -> None:
    chains = found.trace.dataset["chain"].values
    for chain, line in lines.traces.items():
        left.draw("trace", "line", *line, chain=chain, width=0.7, alpha=0.8)
    for chain, line in lines.by_chain.items():
        label = f"chain {chains[chain]}" if found.chains <= MAX_CHAINS else None
        right.draw("chain_mean", "line", *line, chain=chain, width=1.5, label=label)
    for place in lines.modes:
        left.draw("mode", "hline", place, label="missed mode", color="C3", linestyle="C1", width=2)
    for panel, limits in ((left, lines.trace_range), (right, lines.mean_range)):
        panel.axis("x", (0, max(found.draws - 1, 1)), "Draw" if bottom else None)
        panel.axis("y", limits)
    _pooled_mean(right, lines, lambda draw: draw, color="C0")
    if lines.uncut:
        _uncut_mean(right, *lines.uncut, lines.mean_range)
    if found.n0:
        left.mark_cut(0, found.n0)
        right.mark_cut(0, found.n0)
    _name_off_scale(left, lines)
    left.title(left.canvas.name(found.trace, column))
    mean, bound = found.figures.mean[column], found.figures.rmse[column]
    right.title(estimate(mean, bound) if np.isfinite(bound) else why_none(found, column))


def _over_trace(panel: Panel, found: Diagnosis, lines: Means) -> None:
    """Add to a panel of ``plot_trace``, whose axis holds the draws' labels if they are numbers."""
    labels = found.trace.dataset["draw"].values
    x = labels if labels.dtype.kind in "iuf" else np.arange(found.draws)
    _pooled_mean(panel, lines, lambda draw: x[draw], color="B1", **panel.backend.in_front)
    if found.n0:
        panel.mark_cut(float(x[0]), float(x[found.n0]))
    drawn = panel.collection.data["draw"].values if labels.dtype.kind in "iuf" else x
    panel.axis("x", (drawn.min(), drawn.max()))
    panel.axis("y", lines.trace_range)
    _name_off_scale(panel, lines)


def _pooled_mean(panel: Panel, lines: Means, x: Callable[[Array], Array], **band: Any) -> None:
    if lines.kept:
        draw, mean = lines.kept
        panel.draw("mean", "line", x(draw), mean, label="running mean", color="B1", width=1.5)
    if lines.band:
        draw, low, high = lines.band
        label = f"± {BAND_BOUNDS} error bounds"
        panel.draw("band", "fill_between_y", x(draw), low, high, label=label, alpha=0.3, **band)


def _uncut_mean(panel: Panel, draw: Array, mean: Array, limits: tuple[float, float]) -> None:
    inside = (limits[0] < mean) & (mean < limits[1])
    label = "without the cut" if inside.any() else None
    panel.draw("uncut_mean", "line", draw, mean, label=label, color="C1", width=1.5)
    if not inside[-1] and np.isfinite(mean[-1]):
        panel.note(f"mean without the cut: {number(mean[-1], limits)}")


def _name_off_scale(panel: Panel, lines: Means) -> None:
    if lines.off_scale is not None:
        above = lines.off_scale > lines.trace_range[1]
        text = f"off the scale: {'up' if above else 'down'} to "
        panel.note(text + number(lines.off_scale, lines.trace_range), y=0.96 if above else 0.04)
