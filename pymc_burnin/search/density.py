"""The log density and its gradient, compiled once for each model."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph import clone_replace, rewrite_graph

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.space import Space

_COMPILED: WeakKeyDictionary[Any, tuple[list[Any], "Density"]] = WeakKeyDictionary()


class Density:
    """The log density of points in a `Space`, with the Jacobian.

    `smooth` marks the coordinates that have a gradient. It is 0 along the others.
    """

    def __init__(self, model: Any, space: Space) -> None:
        logp = rewrite_graph(model.logp(), include=["canonicalize", "stabilize"])
        slopes = _gradients(logp, space)
        self.smooth = space.spread([value in slopes for value in space.values])
        gradient = pt.concatenate(
            [
                pt.as_tensor(slopes[value], allow_xtensor_conversion=True).ravel()
                if value in slopes
                else pt.zeros(size)
                for value, size in zip(space.values, space.sizes, strict=True)
            ]
        )
        point = pt.tensor("point", dtype="float64", shape=(space.size,))
        pieces = {
            value: value.type.filter_variable(point[part].reshape(shape).astype(value.dtype))
            for value, part, shape in zip(space.values, space.parts, space.shapes, strict=True)
        }
        with model:  # Its `check_bounds` applies.
            self._function = pm.compile([point], clone_replace([logp, gradient], pieces))
        self._function.trust_input = True
        self.error: Exception | None = None

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """Return the log density and the gradient of each row: -inf and 0 where either fails."""
        points = np.ascontiguousarray(points)
        logp, gradient = np.full(len(points), -np.inf), np.zeros(points.shape)
        for row in np.flatnonzero(np.isfinite(points).all(axis=1)).tolist():
            try:
                logp[row], gradient[row] = self._function(points[row])
            except Exception as error:  # Far out, a user's own Op or a solver may raise anything.
                self.error = error.with_traceback(None)
        failed = ~np.isfinite(logp + gradient.sum(axis=1))
        logp[failed], gradient[failed] = -np.inf, 0
        return logp, gradient


def density_of(model: Any, space: Space) -> Density:
    """Return the model's density, compiled anew only if its graph or its shapes have changed.

    The function reads ``pm.Data`` at each call, so new data need no new function.
    """
    terms = [*model.basic_RVs, *model.potentials]
    made_of = [
        *terms,
        *map(model.rvs_to_values.get, terms),
        *space.transforms,
        space.shapes,
        model.check_bounds,
    ]
    if model not in _COMPILED or _COMPILED[model][0] != made_of:
        _COMPILED[model] = made_of, Density(model, space)
    return _COMPILED[model][1]


def _gradients(logp: Any, space: Space) -> dict[Any, Any]:
    """Differentiate by every continuous variable that allows it."""

    def attempt(values: list[Any]) -> dict[Any, Any]:
        try:
            slopes = pt.grad(logp, values, disconnected_inputs="ignore")
        except (NotImplementedError, NullTypeGradError):
            return {k: v for one in values if len(values) > 1 for k, v in attempt([one]).items()}
        return dict(zip(values, slopes, strict=True))

    return attempt([value for value in space.values if value.dtype.startswith("float")])
