"""From the draws of a trace back to the points at which a sampler stood."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from pymc.pytensorf import rvs_in_graph

Point = dict[str, Any]


class Points:
    """Functions of a model's draws. Arrays go in and come out as ``(chain, draw, ...)``."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def unconstrained(self, draws: xr.Dataset) -> Point:
        """Return the values of each value variable."""
        return self._forward({str(name): values.values for name, values in draws.items()})

    def last(self, draws: xr.Dataset) -> list[Point]:
        """Return where each chain stands."""
        last = self.unconstrained(draws.isel(draw=[-1])).items()
        chains = range(draws.sizes["chain"])
        return [{name: np.array(values[chain, 0]) for name, values in last} for chain in chains]

    def log_density(self, draws: xr.Dataset) -> Any:
        """Return what samplers record as ``lp``, the Jacobian included."""
        return self._log_density(self.unconstrained(draws))["lp"]

    def deterministics(self, draws: xr.Dataset) -> Point:
        """Compute again the deterministics that ``draws`` holds, unless they are random."""
        model = self._model
        held = [var for var in model.deterministics if var.name in draws]
        pairs = zip(held, model.replace_rvs_by_values(held) if held else [], strict=True)
        outputs = {var.name: graph for var, graph in pairs if not rvs_in_graph(graph)}
        return self._over_draws(model.value_vars, outputs)(self.unconstrained(draws))

    @cached_property
    def _forward(self) -> Callable[[Point], Point]:
        outputs = {}
        for rv in self._model.free_RVs:
            value, transform = self._model.rvs_to_values[rv], self._model.rvs_to_transforms[rv]
            forward = rv if transform is None else transform.forward(rv, *rv.owner.inputs)
            outputs[value.name] = forward.astype(value.dtype)
        return self._over_draws(self._model.free_RVs, outputs)

    @cached_property
    def _log_density(self) -> Callable[[Point], Point]:
        return self._over_draws(self._model.value_vars, {"lp": self._model.logp()})

    def _over_draws(self, inputs: list[Any], outputs: Point) -> Callable[[Point], Point]:
        # It is called a few hundred times at most, so compiling would cost more than it saves.
        options = {"mode": "FAST_COMPILE", "on_unused_input": "ignore", "point_fn": False}
        function = self._model.compile_fn([*outputs.values()], inputs=inputs, **options)

        def evaluate(draws: Point) -> Point:
            shape = draws[inputs[0].name].shape[:2]
            with np.errstate(all="ignore"):
                rows = [
                    function(*(np.asarray(draws[var.name][at], var.dtype) for var in inputs))
                    for at in np.ndindex(shape)
                ]
            columns = zip(outputs, zip(*rows, strict=True), strict=True)
            return {name: np.reshape(rows, shape + np.shape(rows[0])) for name, rows in columns}

        return evaluate
