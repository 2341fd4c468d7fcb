"""A model's free variables as one unconstrained vector."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import ancestors, clone_replace
from pytensor.tensor.random.type import RandomType

from pymc_burnin.estimation.columns import Array

Shapes = Mapping[str, tuple[int, ...]]


def interpreted(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[Array]]:
    """Return a function that costs almost nothing to build, for graphs that are seldom run."""
    function: Callable[..., list[Array]] = pytensor.function(
        inputs, outputs, mode="FAST_COMPILE", on_unused_input="ignore", accept_inplace=True
    )
    return function


def is_random(graph: Any) -> bool:
    """Whether it is drawn anew each time, as the density of a simulator or of minibatches is."""
    return any(isinstance(source.type, RandomType) for source in ancestors([graph]))


class Space:
    """The coordinates: the model's value variables, flattened in order.

    `shapes` are those of the value variables. Each mask and limit has a value for each coordinate.

    Attributes
    ----------
    discrete : array
        Marks whole numbers, which are held as floats. They lie from `least` to `most`.
    unordered : array
        Marks those among them that name a category.
    circular : array
        Marks angles, whose density repeats outside (-pi, pi].
    """

    def __init__(self, model: Any, shapes: Shapes) -> None:
        self.model, self.rvs = model, list(model.free_RVs)
        self.values = [model.rvs_to_values[rv] for rv in self.rvs]
        self.transforms = [model.rvs_to_transforms.get(rv) for rv in self.rvs]
        self.shapes = [tuple(map(int, shapes[value.name])) for value in self.values]
        self.sizes = [math.prod(shape) for shape in self.shapes]
        ends = np.cumsum(self.sizes).tolist()
        self.parts = [slice(end - size, end) for end, size in zip(ends, self.sizes, strict=True)]
        self.size: int = ends[-1]
        self.discrete = self.spread([not rv.dtype.startswith("float") for rv in self.rvs])
        self.unordered = self.spread([is_unordered(rv) for rv in self.rvs])
        self.circular = self.spread([getattr(t, "name", "") == "circular" for t in self.transforms])
        self.least, self.most = np.hstack(
            list(map(self._limits, self.rvs, self.shapes, strict=True))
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
        rows = (self._forward(*map(np.asarray, row)) for row in zip(*typed, strict=True))
        return np.array([np.concatenate(row, axis=None) for row in rows], dtype=float)

    def evaluator(self, names: Sequence[str]) -> Callable[[Array], dict[str, Array]]:
        """Return a function from points to these variables in their own units, a row for each."""
        outputs = self.model.replace_rvs_by_values([self.model[name] for name in names])
        function = interpreted(self.values, outputs)

        def evaluate(points: Array) -> dict[str, Array]:
            rows = [function(*self.split(point)) for point in points]
            return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))

        return evaluate

    @cached_property
    def _forward(self) -> Callable[..., list[Array]]:
        # A transform can depend on other variables, as an interval does on its limits.
        outputs = [
            rv if transform is None else transform.forward(rv, *rv.owner.inputs)
            for rv, transform in zip(self.rvs, self.transforms, strict=True)
        ]
        given = {rv: rv.type() for rv in self.rvs}
        observed = {rv: self.model.rvs_to_values[rv] for rv in self.model.observed_RVs}
        outputs = clone_replace(outputs, given | observed, rebuild_strict=False)
        return interpreted(list(given.values()), outputs)

    def _limits(self, rv: Any, shape: tuple[int, ...]) -> Array:
        """Such variables often index an array, and compiled code may not check its indices."""
        op, inputs = rv.owner.op, rv.owner.inputs
        limits: Sequence[Any] = (-np.inf, np.inf)
        if isinstance(op, pm.Bernoulli):
            limits = (0, 1)
        elif isinstance(op, pm.Categorical):
            limits = (0, self._known(inputs[-1].shape[-1], constant=False) - 1)
        elif isinstance(op, pm.DiscreteUniform):
            limits = (-self._known(-inputs[-2]), self._known(inputs[-1]))
        elif isinstance(op, pm.Binomial | pm.BetaBinomial):
            limits = (0, self._known(op.dist_params(rv.owner)[0]))
        return np.array([np.broadcast_to(limit, shape).ravel() for limit in limits], dtype=float)

    def _known(self, limit: Any, *, constant: bool = True) -> Any:
        """Evaluate an upper limit; it is infinite if it must be `constant` and is not."""
        if constant and set(ancestors([limit])) & set(self.rvs):
            return np.inf
        outputs = self.model.replace_rvs_by_values([limit])
        return interpreted(self.values, outputs)(*self.split(np.zeros(self.size)))[0]


def is_unordered(rv: Any) -> bool:
    return isinstance(rv.owner.op, pm.Bernoulli | pm.Categorical)
