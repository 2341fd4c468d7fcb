"""The keyword arguments that all four plots share."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict, cast

import numpy as np

from pymc_burnin.report.diagnose import Options
from pymc_burnin.report.diagnosis import Diagnosis

LABELS = ("title", "xlabel", "ylabel", "note", "legend", "caption")


class Drawing(TypedDict, total=False):
    max_vars: int
    backend: str | None
    labeller: Any
    visuals: Mapping[str, Mapping[str, Any] | bool] | None
    aes_by_visuals: Mapping[str, Sequence[str]] | None
    plot_collection: Any


class Layout(TypedDict, total=False):
    """Passed to PlotCollection, as are the values of any aesthetic in `aes`."""

    col_wrap: int
    figure_kwargs: Mapping[str, Any]
    aes: Mapping[str, Sequence[str]]


class PlotOptions(Options, Drawing, Layout, total=False):
    """Those of `diagnose`, and those of arviz-plots."""


def check(options: PlotOptions, visuals: Collection[str]) -> None:
    known = {*PlotOptions.__optional_keys__, "color", *options.get("aes", ())}
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"Unexpected arguments {unknown}; see help(pymc_burnin.plot_burnin).")
    for name in ("max_vars", "col_wrap"):
        count = options.get(name, 1)
        if isinstance(count, bool) or not isinstance(count, numbers.Integral) or count < 1:
            raise ValueError(f"{name} must be a whole number from 1, got {count!r}.")
    for given in (options.get("visuals") or {}, options.get("aes_by_visuals") or {}):
        if not isinstance(given, Mapping):
            raise TypeError(f"visuals and aes_by_visuals must be dicts by name, got {given!r}.")
        if unknown := sorted(given.keys() - {*visuals, *LABELS}):
            raise ValueError(f"There are no visuals {unknown}; there are {[*visuals, *LABELS]}.")


def options_of(arguments: Mapping[str, Any]) -> PlotOptions:
    """Gather a plot's options from its ``locals()``."""
    given = {key: value for key, value in arguments.items() if key in PlotOptions.__optional_keys__}
    if isinstance(arguments["data"], Diagnosis) and isinstance(coords := given["coords"], Mapping):
        # A single label would drop its dimension, and the panels keep the names that it gave.
        given["coords"] = {dim: [at] if np.isscalar(at) else at for dim, at in coords.items()}
    return cast(
        PlotOptions, {k: v for k, v in given.items() if v is not None} | arguments["pc_kwargs"]
    )


def layout(options: PlotOptions) -> dict[str, Any]:
    """Return the arguments for a new PlotCollection."""
    own = Options.__optional_keys__ | Drawing.__optional_keys__
    return {key: value for key, value in options.items() if key not in own}
