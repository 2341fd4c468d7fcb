"""How a summary is displayed."""

from typing import Any

import numpy as np
import pandas as pd

from pymc_burnin.report.headline import as_html

DISPLAYED = "{:.4g}".format
_DISPLAY = {"display.html.use_mathjax": False, "display.max_columns": None, "display.width": 120}


class SummaryTable(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that shows the verdict and the digits that its bounds support, and keeps all."""

    @property
    def _constructor(self) -> type["SummaryTable"]:
        return SummaryTable

    def __repr__(self) -> str:
        with pd.option_context(*sum(_DISPLAY.items(), ())):
            return "\n".join([*self.attrs.get("verdict", ()), repr(self.displayed())])

    def _repr_html_(self) -> Any:
        with pd.option_context(*sum(_DISPLAY.items(), ())):
            table = self.displayed()._repr_html_()
        return table and as_html(self.attrs.get("verdict", ())) + table

    def displayed(self) -> pd.DataFrame:
        """Return the table as text."""
        shown = pd.DataFrame(self).map(lambda x: DISPLAYED(x) if isinstance(x, float) else x)
        floats = self.select_dtypes(float)
        for name in floats.columns if self.columns.is_unique else ():
            bound = "rmse_bound" if name in ("mean", "value") else f"{name}_bound"
            if bound in floats:
                shown[name] = list(map(to_within, floats[name], floats[bound]))
            elif is_bound(str(name)):
                shown[name] = [to_within(_raised(x), x) for x in floats[name]]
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


def _raised(bound: float) -> float:
    """Round a bound up to two digits, so that it stays a bound."""
    if not np.finfo(float).tiny < bound < np.inf:
        return bound
    unit = 10.0 ** (np.floor(np.log10(bound)) - 1)
    return float(np.ceil(bound / unit - 1e-9) * unit)
