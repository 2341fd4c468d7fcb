"""A model's free variables as one unconstrained vector."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import graph_replace

from pymc_burnin.estimation.columns import Array

Shapes = Mapping[str, tuple[int, ...]]


def interpreted(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[Array]]:
    """Return a function that costs almost nothing to build, for graphs that are seldom run."""
    function: Callable[..., list[Array]] = pytensor.function(
        inputs, outputs, mode="FAST_COMPILE", on_unused_input="ignore", allow_input_downcast=True
    )
    return function


class Space:
    """The coordinates: the model's value variables, flattened in order.

    `shapes` are those of the value variables. Discrete values are held as floats.
    """

    def __init__(self, model: Any, shapes: Shapes) -> None:
        self.rvs = list(model.free_RVs)
        self.values = [model.rvs_to_values[rv] for rv in self.rvs]
        self.transforms = [model.rvs_to_transforms.get(rv) for rv in self.rvs]
        self.shapes = [tuple(shapes[value.name]) for value in self.values]
        self.sizes = [math.prod(shape) for shape in self.shapes]
        ends = np.cumsum(self.sizes).tolist()
        self.parts = [slice(end - size, end) for end, size in zip(ends, self.sizes, strict=True)]
        self.size: int = ends[-1]
        self.discrete = self.spread(
            [value.dtype.startswith(("int", "uint", "bool")) for value in self.values]
        )

    def spread(self, of_variables: Sequence[Any]) -> Array:
        """Repeat a value for each variable over its coordinates."""
        return np.repeat(of_variables, self.sizes)

    def split(self, point: Array) -> list[Array]:
        """Return the value variables at a point."""
        layout = zip(self.values, self.parts, self.shapes, strict=True)
        return [point[part].reshape(shape).astype(value.dtype) for value, part, shape in layout]

    def unconstrain(self, draws: Sequence[Array]) -> Array:
        """Return a point for each row of the free variables, given in their own units."""
        typed = [np.asarray(rows, rv.dtype) for rows, rv in zip(draws, self.rvs, strict=True)]
        rows = (self._forward(*row) for row in zip(*typed, strict=True))
        return np.array([np.concatenate(row, axis=None) for row in rows], dtype=float)

    def evaluate(self, model: Any, names: Sequence[str], points: Array) -> dict[str, Array]:
        """Return free variables and deterministics in their own units, a row for each point."""
        function = interpreted(self.values, model.replace_rvs_by_values([model[n] for n in names]))
        rows = [function(*self.split(point)) for point in points]
        return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))

    def categories(self, model: Any, point: Array) -> Array:
        """Return how many unordered values each coordinate takes, or 0 if they have an order."""
        counts = [2 * isinstance(rv.owner.op, pm.Bernoulli) for rv in self.rvs]
        for index, rv in enumerate(self.rvs):
            if isinstance(rv.owner.op, pm.Categorical):
                shares = model.replace_rvs_by_values([rv.owner.inputs[-1]])
                counts[index] = interpreted(self.values, shares)(*self.split(point))[0].shape[-1]
        return self.spread(counts)

    @cached_property
    def _forward(self) -> Callable[..., list[Array]]:
        # A transform can depend on other variables, as an interval on its limits.
        outputs = [
            rv if transform is None else transform.forward(rv, *rv.owner.inputs)
            for rv, transform in zip(self.rvs, self.transforms, strict=True)
        ]
        given = {rv: rv.type() for rv in self.rvs}
        return interpreted(list(given.values()), graph_replace(outputs, given, strict=False))
