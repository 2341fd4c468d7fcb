"""The error bound against the number of draws, or against the cut."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from arviz_plots import PlotCollection

from pymc_burnin.adapters.known import KnownConstants
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.plots.canvas import Canvas
from pymc_burnin.plots.options import options_of
from pymc_burnin.plots.panel import Panel
from pymc_burnin.plots.wording import why_none
from pymc_burnin.report.curves import errors
from pymc_burnin.report.diagnose import diagnosed, options_in
from pymc_burnin.report.targets import Target

VISUALS = ("bound", "stationary", "burn_in", "now", "mcse", "target", "needed")


def plot_error_bound(
    data: Any,
    var_names: VarNames = None,
    *,
    kind: Literal["draws", "n0"] = "draws",
    target: Target | None = None,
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
    """Plot each mean's error bound, with its stationary and bias parts and ArviZ's MCSE.

    Parameters
    ----------
    data : draws or Diagnosis
    kind : {"draws", "n0"}, default "draws"
        Against the kept draws, past the present length; or against the cut, for the present run.
    target : float or dict, optional
        Mark this error, as in `draws_needed`, and the draws that reach it.
    max_vars : int, default 9
    visuals : dict, optional
        For "bound", "stationary", "burn_in", "now", "mcse", "target", "needed" and the labels.
    var_names, **pc_kwargs
        These and the other arguments are as in `plot_burnin`.

    Returns
    -------
    PlotCollection
    """
    if kind not in ("draws", "n0"):
        raise ValueError(f'kind must be "draws" or "n0", got {kind!r}.')
    canvas = Canvas(options_of(locals()), VISUALS)
    found = diagnosed(data, var_names, options_in(canvas.options))
    allowed = errors.allowed(found, target)
    chosen = canvas.choose(found, 9, *errors.relative_errors(found, allowed), found.figures.time)
    labels = [found.trace.label(column) for column in chosen]
    size = (350, 330 if len(chosen) == 1 else 270)
    for place, (panel, *_) in canvas.panels(found, labels, size).items():
        column = chosen[place]
        if kind == "draws":
            path = errors.by_length(found, column, allowed[column])
        else:
            path = errors.by_cut(found, column)
        _axes(panel, path, allowed[column], kind)
        if not np.isfinite(path.now[1]):
            panel.note(why_none(found, column))
        _curves(panel, path, "this run" if kind == "draws" else "n₀")
        _target(panel, path, allowed[column])
        panel.title(canvas.name(found.trace, column))
    return canvas.finish(found)


def _axes(panel: Panel, path: errors.ErrorPath, allowed: float, kind: str) -> None:
    x = path.bound.x if path.bound else path.mcse_x
    if kind == "draws":
        panel.axis("x", (x[0] / 1.2, x[-1] * 1.2), "Kept draws in each chain", log=True)
    else:
        margin = 0.03 * max(x[-1] - x[0], 1)
        panel.axis("x", (x[0] - margin, x[-1] + margin), "Draws discarded from each chain")
    heights = np.r_[path.bound.total if path.bound else [], path.mcse, path.now[1], allowed]
    heights = heights[np.isfinite(heights) & (heights > 0)]
    # The margins leave room for the bias part below and for a note above.
    limits = (heights.min() / 5, heights.max() * 2.5) if heights.size else (0.1, 10)
    panel.axis("y", limits, "Error of the mean", log=True)


def _curves(panel: Panel, path: errors.ErrorPath, now: str) -> None:
    if bound := path.bound:
        panel.draw(
            "bound", "line", bound.x, bound.total, label="bound", color="C0", width=4, alpha=0.6
        )
        for visual, part, label, color, dashes in (
            ("stationary", bound.stationary, "stationary part", "B1", "C2"),
            ("burn_in", bound.burn_in, "bias part", "C1", "C1"),
        ):
            panel.draw(
                visual, "line", bound.x, part, label=label, color=color, width=1.3, linestyle=dashes
            )
    if np.isfinite(path.mcse).any():
        panel.draw(
            "mcse", "scatter", path.mcse_x, path.mcse, label="ArviZ MCSE", color="B2", marker="C3"
        )
    if np.isfinite(path.now[1]):
        panel.draw("now", "scatter", [path.now[0]], [path.now[1]], label=now, color="B1")


def _target(panel: Panel, path: errors.ErrorPath, allowed: float) -> None:
    if allowed > 0:
        panel.draw("target", "hline", float(allowed), label="target", color="C2", width=1)
    if path.needed:
        panel.draw("needed", "scatter", [path.needed], [allowed], color="C2", marker="C4")
        panel.note(f"target met at {path.needed:,} draws")
    elif path.out_of_reach:
        panel.note("no number of draws meets the target")
