"""How a summary is displayed."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pymc_burnin.report.headline import as_html, rounded_up

DISPLAYED = "{:.4g}".format
IN_UNITS = re.compile(r"mean|value|sd|(eti|hdi).*(lb|ub|%)")
_DISPLAY = {"display.html.use_mathjax": False, "display.max_columns": None, "display.width": 120}


class SummaryTable(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that shows the verdict and the digits that its bounds support, and keeps all."""

    @property
    def _constructor(self) -> type[SummaryTable]:
        return SummaryTable

    def __repr__(self) -> str:
        with pd.option_context(*sum(_DISPLAY.items(), ())):
            return "\n".join([*self.attrs.get("verdict", ()), repr(self._visible())])

    def _repr_html_(self) -> Any:
        with pd.option_context(*sum(_DISPLAY.items(), ())):
            table = self._visible()._repr_html_()
        return table and as_html(self.attrs.get("verdict", ())) + table

    def _visible(self) -> pd.DataFrame:
        """Format only the ends of a long table, since pandas shows no other rows."""
        every, most = np.arange(len(self)), pd.get_option("display.max_rows") or len(self)
        ends = every[np.minimum(every, every[::-1]) < most]
        return self.iloc[ends].displayed().iloc[np.searchsorted(ends, every)].set_axis(self.index)

    def displayed(self) -> pd.DataFrame:
        """Return the table as text."""
        shown = pd.DataFrame(self).map(lambda x: DISPLAYED(x) if isinstance(x, float) else x)
        floats = self.select_dtypes(float)
        for name in floats.columns if self.columns.is_unique else ():
            bound = f"{name}_bound"
            # An sd or the end of an interval is known about as well as the mean.
            if bound not in floats and IN_UNITS.fullmatch(str(name)):
                bound = "rmse_bound"
            if bound in floats:
                shown[name] = list(map(to_within, floats[name], floats[bound], strict=True))
            elif is_bound(str(name)):
                shown[name] = [to_within(rounded_up(x), x) for x in floats[name]]
            elif str(name).startswith("ess"):
                shown[name] = floats[name].map("{:.0f}".format)
            elif name in ("gap", "r_hat"):
                shown[name] = floats[name].map(("{:.2g}" if name == "gap" else "{:.3f}").format)
        return shown


def is_bound(column: str) -> bool:
    return column.startswith("rmse") or column.endswith("_bound")


def to_within(value: float, error: float) -> str:
    """Keep the digits of `value` down to the second of `error`."""
    if not (value and error and np.isfinite([value, error]).all()):
        return DISPLAYED(value)
    magnitude, last = (int(np.floor(np.log10(abs(x)))) for x in (value, error))
    if error >= 1e-5 and abs(value) < 1e9:
        return f"{round(value, 1 - last) + 0:,.{max(1 - last, 0)}f}"
    return f"{value:.{int(np.clip(magnitude - last + 1, 0, 15))}e}"
