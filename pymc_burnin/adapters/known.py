"""The options of a diagnosis, checked: an imposed cut, a recipe, and known constants."""

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pymc_burnin import theory
from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.settings import Recipe, Settings
from pymc_burnin.theory.proof import Constant

KnownConstants = Mapping[str, Any] | tuple[theory.FiniteChain, Any] | None

_RANGES = {
    "Lambda": (-1, 1),
    "beta": (0, 1),
    "alpha": (0, 1),
    "M": (0, np.inf),
    "distance": (0, np.inf),
}
_KEYS = [*_RANGES, "norm", "chain", "start"]


def check_n0(n0: Any, draws: int) -> int:
    if isinstance(n0, bool) or not isinstance(n0, numbers.Integral):
        raise TypeError(f"n0 must be a whole number of draws, got {n0!r}.")
    if not 0 <= int(n0) < draws:
        raise ValueError(f"n0 must leave some of the {draws} draws in each chain, got {n0}.")
    return int(n0)


def read_settings(
    trace: Trace, rows: Array, n0: int | None, recipe: Recipe, p: float, constants: KnownConstants
) -> Settings:
    """Check the options for a trace whose columns `rows` are reported."""
    if recipe not in ("observed", "l2", "lp"):
        raise ValueError(f'recipe must be "observed", "l2" or "lp", got {recipe!r}.')
    if not (isinstance(p, numbers.Real) and p > 2):
        raise ValueError(f"p must be a number above 2, got {p!r}.")
    settings = Settings(
        None if n0 is None else check_n0(n0, trace.dataset.sizes["draw"]), recipe, p
    )
    given = _as_mapping(constants)
    known = {name: _supplied(name, given[name]) for name in _RANGES if name in given}
    chain = given.get("chain")
    # A known start distance stands in for the observed one, which leaves a recipe of the slides.
    if recipe == "observed" and (chain is not None or "distance" in known):
        only_beta = "beta" in known and "alpha" not in known
        by_gap = only_beta if chain is None else not chain.reversible
        settings = replace(settings, recipe="lp" if by_gap else "l2")
    if chain is not None:
        known = _exact(chain, given["start"], settings) | known
    if "alpha" in known:
        known.setdefault("beta", known["alpha"])  # beta <= alpha for a reversible chain
    if known.keys() >= {"Lambda", "beta"} and known["Lambda"].value > known["beta"].value + 1e-12:
        raise ValueError(
            f"Lambda cannot exceed beta, got {known['Lambda'].value} and {known['beta'].value}."
        )
    norm = per_column(trace, given["norm"], "norm") if "norm" in given else None
    needed = {"distance", "alpha", "M"} if settings.recipe == "l2" else {"distance", "beta"}
    proven = needed <= known.keys() and norm is not None and bool(np.isfinite(norm[rows]).all())
    return replace(settings, known=known, norm=norm, proven=proven)


def check_sizes(sizes: Any, names: Any, what: str) -> None:
    """Check a positive number, or a dict from some of `names` to positive numbers."""
    if isinstance(sizes, Mapping):
        if not sizes:
            raise ValueError(f"{what} names no variable.")
        if unknown := [name for name in sizes if name not in names]:
            raise KeyError(f"{what} names {unknown}, but the variables are {list(names)}.")
    for value in sizes.values() if isinstance(sizes, Mapping) else [sizes]:
        array = np.asarray(value)
        if array.dtype.kind not in "iuf" or (array.ndim and value is sizes):
            raise TypeError(f"{what} must be a number, or a dict of them by name; got {value!r}.")
        if not np.all((array > 0) & np.isfinite(array)):
            raise ValueError(f"{what} must be positive and finite, got {value!r}.")


def per_column(trace: Trace, sizes: Any, what: str) -> Array:
    """Spread a number, or a dict by variable name, over the columns; nan where it has none."""
    check_sizes(sizes, trace.layout, what)
    values = np.full(trace.size + len(trace.hidden), np.nan)
    for name, (part, own) in trace.layout.items():
        size = sizes.get(name, np.nan) if isinstance(sizes, Mapping) else sizes
        shape = tuple(own.values())
        if np.ndim(size) and np.shape(size) != shape:
            raise ValueError(f"{what} of {name!r} has shape {np.shape(size)}, not {shape}.")
        values[part] = np.ravel(size)
    return values


def _as_mapping(constants: KnownConstants) -> Mapping[str, Any]:
    if isinstance(constants, tuple) and len(constants) == 2:
        constants = dict(zip(("chain", "start"), constants, strict=True))
    if not isinstance(constants, Mapping | None):
        raise TypeError(
            f"constants must be a dict or a pair (FiniteChain, start), got {constants!r}."
        )
    given = constants or {}
    if unknown := [name for name in given if name not in _KEYS]:
        raise ValueError(f"constants has {unknown}; it takes {_KEYS}.")
    if ("chain" in given) != ("start" in given):
        raise ValueError("constants needs 'chain' and 'start' together.")
    if "chain" in given and not isinstance(given["chain"], theory.FiniteChain):
        raise TypeError(f"The chain in constants must be a FiniteChain, got {given['chain']!r}.")
    return given


def _supplied(name: str, value: Any) -> Constant:
    low, high = _RANGES[name]
    if not isinstance(value, numbers.Real | Constant):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    if not low <= float(value) < high:
        raise ValueError(f"{name} must lie in [{low}, {high}), got {value}.")
    return value if isinstance(value, Constant) else Constant(float(value), "supplied")


def _exact(chain: theory.FiniteChain, start: Any, settings: Settings) -> dict[str, Constant]:
    # This raises where the recipe does not apply to the chain.
    chain.burn_in(start, "l2" if settings.recipe == "l2" else "lp", p=settings.p)
    values = {
        "Lambda": chain.Lambda if chain.reversible else chain.beta,
        "beta": chain.beta,
        "alpha": chain.alpha,
        "M": chain.M,
        "distance": chain.distance(start, settings.distance_order),
    }
    return {name: Constant(float(value), "exact") for name, value in values.items()}
