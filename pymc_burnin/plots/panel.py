"""One panel of a plot, on any backend."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from pymc_burnin.plots.canvas import Canvas

Range = tuple[Any, Any]

# Over a smaller ratio than this, the backends' own log ticks are too few or uneven.
FEW_DECADES = 300

# How the legend shows each kind of visual: by which function, with how many arrays.
_SAMPLES = {
    "line": ("line", 2),
    "vline": ("line", 2),
    "hline": ("line", 2),
    "scatter": ("scatter", 2),
    "fill_between_y": ("fill_between_y", 3),
    "vspan": ("fill_between_y", 3),
}


class Panel:
    def __init__(self, canvas: Canvas, key: str, name: Hashable, sel: dict[Any, Any]) -> None:
        collection: Any = canvas.collection
        self.canvas, self.collection, self.backend = canvas, collection, canvas.backend
        self.key, self.name, self.sel = key, name, sel
        self.target = collection.get_target(name, sel)
        self._axes: dict[str, tuple[Range, bool]] = {}

    def draw(
        self,
        visual: str,
        function: str,
        *data: Any,
        label: str | None = None,
        chain: int | None = None,
        **defaults: Any,
    ) -> None:
        """Call a function of arviz-plots' backend. The user's `visuals` overrule `defaults`."""
        options = self.canvas.options
        if (own := (options.get("visuals") or {}).get(visual, True)) is False:
            return
        if function == "scatter":
            defaults.setdefault("size", self.backend.marker_size)
        mapped = self.collection.aes_set if chain is not None else ()
        aes = (options.get("aes_by_visuals") or {}).get(visual, mapped)
        chains = np.atleast_1d(self.collection.data.get("chain", 0))
        sel = self.sel | {"chain": chains[(chain or 0) % len(chains)]} if aes else {}
        style = defaults | self.collection.get_aes_kwargs(aes, self.name, sel)
        style |= {} if own is True else own
        if function in ("title", "xlabel", "ylabel") and "text" in style:
            data = (style.pop("text"),)
        artist = getattr(self.backend.draw, function)(*data, self.target, **style)
        self.canvas.artists[visual][self.key].append(artist)
        if label and label not in self.canvas.keys:
            sample, arrays = _SAMPLES[function]
            blank = [np.full(1, np.nan)] * arrays
            self.canvas.keys[label] = partial(getattr(self.backend.draw, sample), *blank, **style)

    def axis(self, axis: str, limits: Range, label: str | None = None, log: bool = False) -> None:
        self._axes[axis] = (float(limits[0]), float(limits[1])), log
        self.backend.axis(self.target, axis, *self._axes[axis])
        if log and limits[1] / limits[0] < FEW_DECADES:
            places = round_numbers(*limits)
            self.ticks(axis, places, [f"{place:,g}" for place in places])
        if label:
            self.draw(f"{axis}label", f"{axis}label", label)

    def ticks(self, axis: str, places: list[Any], labels: list[Any]) -> None:
        getattr(self.backend.draw, f"{axis}ticks")(places, labels, self.target)

    def title(self, text: Any) -> None:
        self.draw("title", "title", text)

    def from_top_right(self) -> tuple[int, int]:
        row, column = (
            self.collection.get_viz(f"{way}_index", self.name, self.sel) for way in ("row", "col")
        )
        return row, -column

    def note(self, text: str, x: float = 0.98, y: float = 0.96) -> None:
        """Write our own words in a corner, given as shares of the axes, once those are set."""
        self.draw(
            "note",
            "text",
            self._along("x", x),
            self._along("y", y),
            text,
            horizontal_align="right" if x > 0.5 else "left",
            vertical_align="top" if y > 0.5 else "bottom",
            size=self.backend.small_text,
            color="B1",
        )

    def mark_cut(self, first: float, cut: float) -> None:
        """Shade the discarded draws and mark n0."""
        self.draw("discarded", "vspan", first, cut, label="discarded", color="B3", alpha=0.25)
        style: dict[str, Any] = {"color": "B1", "width": 1, "linestyle": "C1"} | dict(
            self.backend.in_front
        )
        self.draw("n0", "vline", cut, label="n₀", **style)

    def _along(self, axis: str, share: float) -> float:
        (low, high), log = self._axes[axis]
        return float(low * (high / low) ** share if log else low + share * (high - low))


def round_numbers(low: float, high: float) -> list[float]:
    """Return a handful of ticks for a log axis."""
    steps = (
        (1, 2, 5) if high / low < FEW_DECADES / 3 else (1, 3) if high / low < FEW_DECADES else (1,)
    )
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    ticks = (float(f"{step}e{power}") for power in powers for step in steps)
    return [tick for tick in ticks if low <= tick <= high]
