"""What arviz-plots does not do alike on every backend: log axes, captions, legends, plain text."""

import html
import textwrap
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

# Draws an empty sample of a visual on a target, and returns its artist.
Keys = Mapping[str, Callable[..., Any]]


class Backend:
    """The backend "none", which records calls. Sizes are in pixels, or hundredths of an inch."""

    name = "none"
    small_text: float | str = 11.0
    marker_size = 36.0
    in_front: Mapping[str, Any] = {}  # keeps a visual from being hidden by the traces

    def __init__(self, resize: bool) -> None:
        """With `resize`, the figure grows to hold its caption and legend."""
        self.resize = resize
        self.draw = import_module(f"arviz_plots.backend.{self.name}")

    def plain(self, text: str) -> Any:
        """Keep text from being read as markup or mathematics."""
        return text

    def figure(self, width: float, height: float, rows: int, columns: int) -> dict[str, Any]:
        return {"figsize": (width, height), "figsize_units": "dots"}

    def axis(self, target: Any, axis: str, limits: tuple[float, float], log: bool) -> None:
        getattr(self.draw, f"{axis}lim")(limits, target)

    def legend(self, collection: Any, keys: Keys, targets: Sequence[Any], corner: Any) -> Any:
        """Add one legend for all `targets`, of which `corner` is the top right one."""
        return list(keys)

    def caption(self, collection: Any, paragraphs: list[str]) -> Any:
        return "\n".join(paragraphs)


class Matplotlib(Backend):
    name = "matplotlib"
    small_text = "small"
    in_front: Mapping[str, Any] = {"zorder": 2.5}
    marker_size = 25.0

    def plain(self, text: str) -> str:
        return text.replace("$", r"\$")

    def figure(self, width: float, height: float, rows: int, columns: int) -> dict[str, Any]:
        from matplotlib import rcParams
        from matplotlib.font_manager import FontProperties

        # A style with larger labels needs a larger figure.
        inch = 1000 / FontProperties(size=rcParams["axes.labelsize"]).get_size_in_points()
        return {"figsize": (width / inch, height / inch)}

    def axis(self, target: Any, axis: str, limits: tuple[float, float], log: bool) -> None:
        if log:
            target.set(**{f"{axis}scale": "log"})
            getattr(target, f"{axis}axis").set_ticks([], minor=True)  # slow to lay out
        else:
            target.locator_params(axis, nbins=5)  # Ticks take most of the time of drawing.
        super().axis(target, axis, limits, log)

    def legend(self, collection: Any, keys: Keys, targets: Sequence[Any], corner: Any) -> Any:
        figure = collection.viz["figure"].item()
        samples = [key(corner) for key in keys.values()]
        rows = -(-sum(len(label) + 9 for label in keys) // self._letters(figure, 0.56))
        legend = figure.legend(
            samples,
            [self.plain(label) for label in keys],
            loc="outside lower center",
            ncols=-(-len(keys) // rows),
            frameon=False,
        )
        for sample in samples:
            sample.remove()
        self._grow(figure, 2 + rows)
        return legend

    def caption(self, collection: Any, paragraphs: list[str]) -> Any:
        figure = collection.viz["figure"].item()
        figure.set_layout_engine("constrained", h_pad=0.07, w_pad=0.07)
        lines = _wrapped(paragraphs, self._letters(figure, 0.56))
        title = figure.suptitle(self.plain("\n".join(lines)), x=0.01, ha="left", weight="normal")
        title.set_fontsize(figure.axes[0].xaxis.label.get_fontsize())
        self._grow(figure, 1 + len(lines))
        return title

    def _grow(self, figure: Any, lines: int) -> None:
        inches = lines * figure.axes[0].xaxis.label.get_fontsize() / 60
        figure.set_figheight(figure.get_figheight() + inches * self.resize)

    @staticmethod
    def _letters(figure: Any, em: float) -> int:
        """Return how many letters, each `em` of the font size wide, fit across the figure."""
        return int(72 * figure.get_figwidth() / (em * figure.axes[0].xaxis.label.get_fontsize()))


class Bokeh(Backend):
    name = "bokeh"
    marker_size = 7.0

    def plain(self, text: str) -> Any:
        from bokeh.models import PlainText

        return PlainText(text=text)

    def axis(self, target: Any, axis: str, limits: tuple[float, float], log: bool) -> None:
        from bokeh.models import LogScale, LogTicker, LogTickFormatter

        if log:
            setattr(target, f"{axis}_scale", LogScale())
            ruler = getattr(target, f"{axis}axis")[0]
            ruler.update(ticker=LogTicker(), formatter=LogTickFormatter())
            getattr(target, f"{axis}grid")[0].update(axis=ruler, ticker=None)
        # Changing the range in place keeps any link between panels.
        getattr(target, f"{axis}_range").update(start=limits[0], end=limits[1])

    def legend(self, collection: Any, keys: Keys, targets: Sequence[Any], corner: Any) -> Any:
        from bokeh.models import Legend  # type: ignore[attr-defined]

        legend = Legend(items=[(label, [key(corner)]) for label, key in keys.items()])
        legend.update(location="top_left", border_line_color=None, label_text_font_size="12px")
        legend.ncols = -(-len(keys) * 24 // max(corner.height - 70, 24))
        corner.add_layout(legend, "right")
        # Otherwise the legend and long labels take their room from the panels.
        for target in targets:
            target.frame_width = target.width - 70
        return legend

    def caption(self, collection: Any, paragraphs: list[str]) -> Any:
        from bokeh.layouts import column
        from bokeh.models import Div  # type: ignore[attr-defined]

        text = "<br>".join(map(html.escape, paragraphs))
        title = Div(text=text, disable_math=True, styles={"max-width": "800px"})
        collection.viz["figure"] = boxed(column(title, collection.viz["figure"].item()))
        return title


class Plotly(Backend):
    name = "plotly"
    marker_size = 49.0

    def plain(self, text: str) -> str:
        return html.escape(text, quote=False).replace("$", "&#36;").replace("\n", "<br>")

    def figure(self, width: float, height: float, rows: int, columns: int) -> dict[str, Any]:
        width, height = width + 200, height + 25 * rows + 90
        gaps = {"plot_hspace": 85 / width, "vertical_spacing": 75 / height}
        return super().figure(width, height, rows, columns) | gaps

    def axis(self, target: Any, axis: str, limits: tuple[float, float], log: bool) -> None:
        update = getattr(target, f"update_{axis}axes")
        if log:
            update(type="log", exponentformat="power", dtick=int(np.ptp(np.log10(limits)) // 8) + 1)
        update(range=np.log10(limits).tolist() if log else limits, zeroline=False)

    def legend(self, collection: Any, keys: Keys, targets: Sequence[Any], corner: Any) -> Any:
        figure = collection.viz["figure"].item()
        for label, key in keys.items():
            key(corner, name=self.plain(label), showlegend=True)
        figure.update_layout(legend={"traceorder": "normal", "itemclick": False})
        return figure.layout.legend

    def caption(self, collection: Any, paragraphs: list[str]) -> Any:
        figure = collection.viz["figure"].item()
        lines = _wrapped(paragraphs, int((figure.layout.width or 800) / 7.8))
        place = {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 32}, "font": {"size": 13}}
        figure.update_layout(
            title={"text": self.plain("\n".join(lines)), **place},
            margin={"t": 55 + 17 * len(lines), "b": 55},
            height=(figure.layout.height or 450) + 17 * len(lines) * self.resize,
        )
        return figure.layout.title


BACKENDS = {backend.name: backend for backend in (Matplotlib, Bokeh, Plotly, Backend)}


def boxed(artist: Any) -> Any:
    """Hold any object in an array without dimensions, as a PlotCollection stores it."""
    box = np.empty((), dtype=object)
    box[()] = artist
    return box


def _wrapped(paragraphs: list[str], letters: int) -> list[str]:
    return [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, letters)]
