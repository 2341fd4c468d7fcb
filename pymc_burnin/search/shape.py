"""The local shape of a density, from points and their gradients.

For a normal density, the geometric mean of the points' covariance and the inverse covariance of
their gradients is the true covariance, wherever the points lie. So a few dozen correlated points
suffice, even from a chain that is still on its way. nutpie adapts its mass matrix in this way.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pymc_burnin.estimation.columns import Array

# A covariance matrix is estimated only from this many draws for each coordinate.
DRAWS_PER_COORDINATE = 4
# Gradients do not see a hard wall, so they may widen the points' own spread by this factor at most.
MAX_WIDENING = 10.0
# Added to both covariances, on the scale of 1, so that unexplored directions keep their scale.
RIDGE = 1e-5


@dataclass
class Shape:
    """A square root of a covariance: ``diag(scale) @ mixing``, for each leading index."""

    scale: Array
    mixing: Array | None = None

    def __getitem__(self, rows: Any) -> Shape:
        return Shape(self.scale[rows], None if self.mixing is None else self.mixing[rows])

    def push(self, z: Array) -> Array:
        """Turn standard vectors into displacements."""
        mixed = z if self.mixing is None else (self.mixing @ z[..., None])[..., 0]
        moved: Array = self.scale * mixed
        return moved

    def pull(self, gradient: Array) -> Array:
        """Turn gradients into those of the standard coordinates."""
        scaled: Array = self.scale * gradient
        return scaled if self.mixing is None else (scaled[..., None, :] @ self.mixing)[..., 0, :]


def fit_shape(
    points: Array, gradients: Array, fallback: Array, widening: float = MAX_WIDENING
) -> Shape:
    """Fit arrays of (..., point, coordinate). A coordinate that never moved gets `fallback`."""
    x, g = (a - a.mean(axis=-2, keepdims=True) for a in (points, gradients))
    spread, steepness = x.std(axis=-2), g.std(axis=-2)
    scale = np.fmin(np.sqrt(spread / steepness), widening * spread)
    scale = np.where(steepness > 0, scale, spread)
    scale = np.where(np.isfinite(scale) & (scale > 0), scale, fallback)
    count, size = x.shape[-2:]
    if not 1 < size <= count / DRAWS_PER_COORDINATE:
        return Shape(scale)
    x, g = x / scale[..., None, :], g * scale[..., None, :]
    cov, information = (_covariance(a) for a in (x, g))
    root = _power(cov, 0.5)
    # Where the density is flat the product is near 0, and the floor limits the widening.
    return Shape(scale, root @ _power(root @ information @ root, -0.25, floor=widening**-4))


def _covariance(centred: Array) -> Array:
    """Return the covariance with its ridge, small enough that a product of three stays finite."""
    cov = np.nan_to_num(centred.mT @ centred / centred.shape[-2]).clip(-1e100, 1e100)
    size = np.fmax(np.diagonal(cov, axis1=-2, axis2=-1).mean(axis=-1), RIDGE)
    ridged: Array = cov + RIDGE * size[..., None, None] * np.eye(cov.shape[-1])
    return ridged


def _power(matrix: Array, exponent: float, floor: float = 1e-300) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    powered: Array = (vectors * np.fmax(values, floor)[..., None, :] ** exponent) @ vectors.mT
    return powered
