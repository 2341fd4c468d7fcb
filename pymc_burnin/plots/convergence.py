"""The distance from stationarity by draw: the picture of the recipe."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from arviz_plots import PlotCollection

from pymc_burnin.adapters.known import KnownConstants
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.plots.canvas import Canvas
from pymc_burnin.plots.options import options_of
from pymc_burnin.plots.panel import Panel
from pymc_burnin.report.curves.distances import Distances, distances, joint_name, telling
from pymc_burnin.report.diagnose import diagnosed, options_in
from pymc_burnin.report.diagnosis import Diagnosis

VISUALS = ("distance", "farthest", "noise", "envelope", "recipe", "entry", "discarded", "n0")
# Distances below this many sds are all alike.
LOWEST = 0.1


def plot_convergence(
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
    """Plot the distance from stationarity under the envelope ``K beta**k``, down to the noise.

    Without `var_names` or `coords`, this shows the series that decided the burn-in and, if that
    is a function of several variables, the latest scalar. With them, it shows each selected scalar.

    Parameters
    ----------
    data : draws or Diagnosis
    max_vars : int, default 6
    visuals : dict, optional
        For "distance", "farthest", "noise", "envelope", "recipe", "entry", "discarded", "n0" and
        the labels.
    var_names, **pc_kwargs
        These and the other arguments are as in `plot_burnin`.

    Returns
    -------
    PlotCollection
    """
    canvas = Canvas(options_of(locals()), VISUALS)
    found = diagnosed(data, var_names, options_in(canvas.options))
    chosen = telling(found)
    if var_names is not None or coords or canvas.collection is not None:
        by_scalar = canvas.choose(found, 6, found.figures.n0, found.figures.time)
        chosen = [*by_scalar, *[None] * (canvas.collection is not None)]
    labels = [joint_name(found) if c is None else found.trace.label(c) for c in chosen]
    size = (760, 340) if len(chosen) == 1 else (420, 290)
    for place, (panel, *_) in canvas.panels(found, labels, size).items():
        column = chosen[place]
        if lines := distances(found, column):
            _observed(panel, found, lines)
            _recipe(panel, found, lines)
        else:
            _axes(panel, found, found.draws - 1, 1)
            panel.note("no distance: the draws are missing or do not vary")
        panel.title(labels[place] if column is None else canvas.name(found.trace, column))
    return canvas.finish(found)


def _axes(panel: Panel, found: Diagnosis, last: float, highest: float) -> None:
    panel.axis("x", (0, max(last, 1)), "Draw")
    origin = "the run's end" if found.n0 is None else "stationarity"
    panel.axis("y", (LOWEST, max(3 * highest, 12)), f"Distance from {origin}, sd", log=True)


def _observed(panel: Panel, found: Diagnosis, lines: Distances) -> None:
    draw, distance = lines.average
    highest = max(line[1].max() for line in (lines.average, lines.farthest) if line)
    _axes(panel, found, draw[-1], highest)
    noise = [0, draw[-1]], np.full(2, LOWEST), np.full(2, lines.floor)
    panel.draw("noise", "fill_between_y", *noise, label="noise floor", color="C0", alpha=0.15)
    if lines.farthest:
        x, y = lines.farthest
        panel.draw("farthest", "line", x, _seen(y), label="farthest chain", color="B3", width=1)
    label = "chain average" if lines.farthest else "observed"
    panel.draw("distance", "line", draw, _seen(distance), label=label, color="C0", width=1.5)


def _recipe(panel: Panel, found: Diagnosis, lines: Distances) -> None:
    if lines.envelope:
        x, y = lines.envelope
        panel.draw("envelope", "line", x, y, label="envelope K·β^k", color="B1", linestyle="C2")
    if lines.recipe:
        x, y = lines.recipe
        panel.draw("recipe", "line", x, y, label="recipe from m", color="C1", width=2.5)
        panel.draw("entry", "scatter", x[:1], y[:1], color="C1")
        panel.note(f"m = {x[0]:,.0f}, n₀ = {found.n0:,}")
    elif found.n0 == 0:
        panel.note("the start cannot be told from stationarity")
    if found.n0:
        panel.mark_cut(0, found.n0)


def _seen(distance: Any) -> Any:
    """Keep a zero, which a log axis cannot place, just below the panel."""
    return np.maximum(distance, LOWEST / 2)
