"""A PlotCollection in the making: its panels, and the legend and caption that they add up to."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from arviz_base import rcParams, xarray_sel_iter
from arviz_base.labels import BaseLabeller
from arviz_plots import PlotCollection

from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.columns import Array
from pymc_burnin.plots.backends import BACKENDS, boxed
from pymc_burnin.plots.options import PlotOptions, check, layout
from pymc_burnin.plots.panel import Panel
from pymc_burnin.report import headline
from pymc_burnin.report.curves.scalars import worst
from pymc_burnin.report.diagnosis import Diagnosis

# Longer names are shortened in the middle, to leave room for the plot.
MAX_NAME = 40
# The dimension along which one variable has several panels.
SIDE = "column"


class Canvas:
    def __init__(self, options: PlotOptions, visuals: Collection[str]) -> None:
        check(options, visuals)
        self.options, self.collection = options, options.get("plot_collection")
        given = self.collection.backend if self.collection is not None else None
        name = options.get("backend") or given or rcParams["plot.backend"]
        if name not in BACKENDS or given not in (None, name):
            allowed = f"that of plot_collection, {given!r}" if given else f"in {list(BACKENDS)}"
            raise ValueError(f"backend must be {allowed}, got {name!r}.")
        self.backend = BACKENDS[name](resize="figsize" not in options.get("figure_kwargs", {}))
        self.remarks: list[str] = []
        self._panels: list[Panel] = []
        self.keys: dict[str, Callable[..., Any]] = {}
        self.artists: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def choose(self, found: Diagnosis, default: int, *badness: Array, panels: int = 1) -> list[int]:
        """Keep the worst few columns, each of which takes some `panels`, and say so."""
        count = self.options.get("max_vars", default)
        if panels and rcParams["plot.max_subplots"]:
            count = min(count, max(rcParams["plot.max_subplots"] // panels, 1))
        if panels and self.collection is not None:
            return list(range(found.trace.size))
        if count < found.trace.size:
            self.remarks.append(f"Showing the worst {count} of {found.trace.size:,} variables.")
        return worst(found, count, *badness).tolist()  # type: ignore[no-any-return]

    def name(self, trace: Trace, column: int) -> Any:
        """Return a scalar's name as the backend must be given it."""
        variable, isel = trace.locate(column)
        sel = {dim: trace.dataset[dim].values[index] for dim, index in isel.items()}
        labeller = self.options.get("labeller") or BaseLabeller()
        text, half = str(labeller.make_label_flat(str(variable), sel, isel)), MAX_NAME // 2
        if "$" in text and "$" not in trace.label(column):
            return text  # the labeller's own mathematics
        short = text if len(text) <= MAX_NAME else f"{text[: half - 1]}…{text[-half:]}"
        return self.backend.plain(short)

    def panels(
        self,
        found: Diagnosis,
        labels: Sequence[str],
        size: tuple[float, float],
        sides: Sequence[str] = (),
    ) -> dict[int, list[Panel]]:
        """Return the panels of each label that has any, by its position; make them if need be."""
        keys = _keys(labels)
        if self.collection is None:
            self.collection = self._new(found, keys, size, sides)
        plots = self.collection.viz["plot"]
        if not isinstance(plots, xr.DataTree):
            raise ValueError("plot_collection must have its panels by variable, as plot_trace has.")
        places, panels = {key: place for place, key in enumerate(keys)}, defaultdict(list)
        for name, sel, _ in xarray_sel_iter(plots.to_dataset(), skip_dims=set()):
            if (key := _key_of(found.trace, name, sel)) in places:
                panels[places[key]].append(Panel(self, key, name, sel))
        if not panels:
            raise ValueError(f"plot_collection has no panel for any of {keys[:5]}.")
        self._panels = [panel for group in panels.values() for panel in group]
        return panels

    def finish(self, found: Diagnosis) -> PlotCollection:
        """Add the verdict and the legend, and file each artist under its visual and scalar."""
        collection: Any = self.collection
        visuals, problems = self.options.get("visuals") or {}, found.problems
        if visuals.get("caption") is not False:
            verdict = " ".join([headline.cut(found), *self.remarks])
            more = f" And {len(problems) - 1:,} more: print the diagnosis." * (len(problems) > 1)
            reasons = [f"{problem}{more}" for problem in problems[:1]]
            caveats = filter(None, [headline.divergences(found), headline.ignored(found)])
            title = self.backend.caption(collection, [verdict, *caveats, *reasons, *found.notes])
            collection.viz["caption"] = boxed(title)
        has_legend = "visuals" in collection.viz.children.get("legend", ())
        if visuals.get("legend") is not False and self.keys and not has_legend:
            corner = min(self._panels, key=Panel.from_top_right).target
            targets = [panel.target for panel in self._panels]
            legend = self.backend.legend(collection, self.keys, targets, corner)
            collection.viz["legend/visuals"] = boxed(legend)
        for visual, by_key in self.artists.items():
            # The visuals of another plot, such as its titles, stay where they are.
            if visual not in collection.viz.children:
                stored = {key: _stored(key, artists) for key, artists in by_key.items()}
                collection.viz[visual] = xr.DataTree(xr.Dataset(stored))
        return collection

    def _new(
        self,
        found: Diagnosis,
        keys: list[str],
        size: tuple[float, float],
        sides: Sequence[str],
    ) -> PlotCollection:
        given = layout(self.options)
        wrap = given.pop("col_wrap", len(sides) or (2 if len(keys) == 4 else 3))
        count = len(keys) * max(len(sides), 1)
        columns, rows = min(wrap, count), -(-count // wrap)
        width = max(size[0] * columns, 640)
        figure = self.backend.figure(width, size[1] * rows, rows, columns)
        if not self.backend.resize:
            figure.pop("figsize_units", None)
        figure |= given.pop("figure_kwargs", {})
        coords = {"chain": np.arange(found.chains)} | ({SIDE: list(sides)} if sides else {})
        blank = xr.DataArray(0.0, coords, list(coords))
        return PlotCollection.wrap(
            xr.Dataset(dict.fromkeys(keys, blank)),
            cols=["__variable__", *[SIDE] * bool(sides)],
            col_wrap=wrap,
            backend=self.backend.name,
            figure_kwargs=figure,
            aes={"color": ["chain"]} | dict(given.pop("aes", {})),
            **given,
        )


def _keys(labels: Iterable[str]) -> list[str]:
    """Make labels fit to be a DataTree's variables: distinct, and without a path's slash."""
    keys: dict[str, None] = {}
    for label in labels:
        key = label.replace("/", "∕")
        while key in keys or key in ("chain", SIDE):
            key += "′"
        keys[key] = None
    return list(keys)


def _key_of(trace: Trace, name: Hashable, sel: dict[Hashable, Any]) -> str:
    """Return the key of the scalar in a panel of ours, or of arviz-plots."""
    own = trace.layout[name][1] if name in trace.layout else {}
    if not own:
        return _keys([str(name)])[0]
    if missing := [dim for dim in own if dim not in sel]:
        raise ValueError(f"plot_collection must have a panel for each {missing} of {name!r}.")
    ordered = {dim: sel[dim] for dim in own}
    return _keys([BaseLabeller().make_label_flat(str(name), ordered, dict.fromkeys(own, 0))])[0]


def _stored(key: str, artists: list[Any]) -> Any:
    if len(artists) == 1:
        return (), boxed(artists[0])
    return f"{key}_artist", np.stack([boxed(artist) for artist in artists])
