"""The log density and its gradient, compiled once for each model."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph import clone_replace, rewrite_graph

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.sample import Sample
from pymc_burnin.search.space import Space, is_random


class UnsearchableError(Exception):
    """No search is possible. The message completes "No search was possible: ..."."""


class _Compiled(NamedTuple):
    made_of: list[Any]
    function: Any
    smooth: Array


_COMPILED: WeakKeyDictionary[Any, _Compiled] = WeakKeyDictionary()


class Density:
    """The log density over a `Space`, with the Jacobian.

    `smooth` marks the coordinates that have a gradient; it is 0 along the others. `error` is the
    last exception that the model raised.
    """

    def __init__(self, space: Space, function: Any = None) -> None:
        self.space = space
        self.error: Exception | None = None
        self._function, self.smooth = function, ~space.discrete
        if function is None:
            _, self._function, self.smooth = _compiled(space)
        self._limited, self._circular = space.discrete.any(), space.circular.any()

    def __call__(self, points: Array) -> Sample:
        """Evaluate each row. Where that fails, the log density is -inf and the gradient 0."""
        space, points = self.space, np.array(points, order="C")
        if self._circular:
            points[:, space.circular] = np.angle(np.exp(1j * points[:, space.circular]))
        valid = np.isfinite(points)
        if self._limited:
            valid &= (space.least <= points) & (points <= space.most)
        logp, gradient = np.full(len(points), -np.inf), np.zeros(points.shape)
        for row in valid.all(axis=1).nonzero()[0].tolist():
            try:
                logp[row], gradient[row] = self._function(points[row])
            except Exception as error:  # Far out, a solver or a user's own Op may raise anything.
                self.error = error
        failed = ~np.isfinite(logp + gradient.sum(axis=1))
        logp[failed], gradient[failed] = -np.inf, 0
        return Sample(points, logp, gradient)


def _compiled(space: Space) -> _Compiled:
    """Compile anew only if the model's graph or its shapes have changed.

    The function reads ``pm.Data`` at each call, so new data need no new function.
    """
    model = space.model
    terms = [*model.basic_RVs, *model.potentials]
    values = [model.rvs_to_values.get(term) for term in terms]
    made_of = [*terms, *values, *space.transforms, space.shapes, model.check_bounds]
    if model not in _COMPILED or _COMPILED[model].made_of != made_of:
        _COMPILED[model] = _Compiled(made_of, *_compile(space))
    return _COMPILED[model]


def _compile(space: Space) -> tuple[Any, Array]:
    """Build the graph as nutpie does, so that after its run the compiler finds all in its cache."""
    if trees := [rv.name for rv in space.rvs if str(rv.owner.op).startswith("BART")]:
        raise UnsearchableError(f"'{trees[0]}' is a sum of trees, which has no density")
    try:
        logp = space.model.logp()
    except NotImplementedError as error:
        raise UnsearchableError("PyMC cannot derive the model's density") from error
    if is_random(logp):
        raise UnsearchableError("the density is random, as with a simulator or minibatches")
    logp = rewrite_graph(logp, include=["canonicalize", "stabilize"])
    slopes = _gradients(logp, [value for value in space.values if value.dtype.startswith("float")])
    gradient = [
        pt.as_tensor(slopes[value], allow_xtensor_conversion=True).ravel()
        if value in slopes
        else pt.zeros(size)
        for value, size in zip(space.values, space.sizes, strict=True)
    ]
    point = pt.tensor("point", dtype="float64", shape=(space.size,))
    pieces = {
        value: value.type.filter_variable(point[part].reshape(shape).astype(value.dtype))
        for value, part, shape in zip(space.values, space.parts, space.shapes, strict=True)
    }
    # The model's `check_bounds` applies. A rewrite that fails is skipped, and need not be printed.
    with space.model, pytensor.config.change_flags(on_opt_error="ignore"):
        outputs = clone_replace([logp, pt.concatenate(gradient)], pieces)
        function = pm.compile([point], outputs)
    function.trust_input = True
    return function, space.spread([value in slopes for value in space.values])


def _gradients(logp: Any, values: list[Any]) -> dict[Any, Any]:
    """Differentiate by each of the variables that allows it."""
    try:
        return dict(zip(values, pt.grad(logp, values, disconnected_inputs="ignore"), strict=True))
    except NotImplementedError, NullTypeGradError:
        singly = [_gradients(logp, [value]) for value in values if len(values) > 1]
        return {value: slope for found in singly for value, slope in found.items()}
