"""What a search found, as plain values."""

from dataclasses import dataclass

import xarray as xr

from pymc_burnin.estimation.columns import Array


class ModelMismatchError(ValueError):
    """The draws are not of the model that was given with them."""


@dataclass(frozen=True, eq=False)
class Mode:
    """A region of the posterior.

    Attributes
    ----------
    weight : float
        Its estimated share of the mass in all the regions found, the draws' own included.
    log_weight : float
        The logarithm of `weight`, which does not underflow.
    log_error : float
        The standard error of the logarithm of its mass over that of the draws' own region.
    mean, sd : Dataset
        Of each variable in the region, labelled as in the draws.
    initvals : dict
        A typical draw of the free variables, as ``pm.sample`` takes it.
    relabelled : bool
        Whether it is the draws' own region with exchangeable labels swapped.
    isolated : bool
        Whether a chain settled there and stayed. If not, it may be a far slope of another mode.
    visited : float
        The share of the searched draws that lie in it.
    """

    weight: float
    log_weight: float
    log_error: float
    mean: xr.Dataset
    sd: xr.Dataset
    initvals: dict[str, Array]
    relabelled: bool = False
    isolated: bool = True
    visited: float = 0.0


@dataclass(frozen=True, eq=False)
class Search:
    """The result of `search_modes`.

    Attributes
    ----------
    modes : tuple of Mode
        The regions outside the draws, the heaviest first.
    home : Mode or None
        The draws' own region. It is weighed only if there are `modes`.
    scouts, lost : int
        How many short chains were sent out, and how many of them never found a usable density.
    failure : str or None
        Why no search was possible.
    """

    modes: tuple[Mode, ...] = ()
    home: Mode | None = None
    scouts: int = 0
    lost: int = 0
    failure: str | None = None
