"""The points at which a sampler stands: at its start, or at the draws of a trace."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from pymc.initial_point import make_initial_point_fns_per_chain

from pymc_burnin.estimation.columns import Array
from pymc_burnin.sampling.walks import Point
from pymc_burnin.search.matching import free_values
from pymc_burnin.search.space import Space, interpreted, is_random


class Points:
    """Functions of a model's draws. Each is built when it is first needed."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def initial(self, initvals: Any, seeds: list[int]) -> list[Point]:
        """Return where each chain starts, without jitter."""
        makers = make_initial_point_fns_per_chain(
            model=self._model, overrides=initvals, jitter_rvs=set(), chains=len(seeds)
        )
        return [make(seed) for make, seed in zip(makers, seeds, strict=True)]

    def unconstrained(self, draws: xr.Dataset) -> list[Point]:
        """Return the value variables at each draw, chain after chain."""
        with np.errstate(all="ignore"):
            rows = self._space.unconstrain(free_values(self._model, draws, self._shapes))
        names = [value.name for value in self._space.values]
        return [dict(zip(names, self._space.split(row), strict=True)) for row in rows]

    def last(self, draws: xr.Dataset) -> list[Point]:
        """Return where each chain stands."""
        return self.unconstrained(draws.isel(draw=[-1]))

    def log_density(self, points: list[Point]) -> Array | None:
        """Return what samplers record as ``lp``, the Jacobian included; None if that is random."""
        if self._log_density is None:
            return None
        with np.errstate(all="ignore"):
            return np.array([self._log_density(*point.values())[0] for point in points])

    @cached_property
    def _shapes(self) -> Any:
        return self._model.eval_rv_shapes()

    @cached_property
    def _space(self) -> Space:
        return Space(self._model, self._shapes)

    @cached_property
    def _log_density(self) -> Callable[..., list[Array]] | None:
        graph = self._model.logp()
        return None if is_random(graph) else interpreted(self._space.values, [graph])
