"""The region that a set of draws covers."""

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.shape import DRAWS_PER_COORDINATE
from pymc_burnin.search.space import Space

# A region reaches at least this many sd from its mean, as all but 1e-4 of a normal density does.
LEAST_REACH = 4.0
# Among many or skewed coordinates one is always far out, so each limit is this margin beyond what
# holds for this share of the draws that had no part in the fit.
MARGIN, HELD_OUT_SHARE = 1.1, 0.95
# A pattern of categories is outside once it is this many nats rarer than the usual ones: as rare as
# one category that a few hundred draws never took.
RARER = 5.0
# A whole number that never moved is outside at the next but one.
LEAST_DISCRETE_SD = 0.25


class Region:
    """A box, cut down to an ellipsoid, with the usual patterns of the categories.

    The box tells a mode that is far off in one coordinate. The ellipsoid tells one that is a little
    off in many, or that lies beside a narrow ridge.
    """

    def __init__(self, points: Array, space: Space) -> None:
        self._unordered = space.unordered
        fitted, held_out = points[::2], points[1::2]
        self.centre = fitted.mean(axis=0)
        least = np.where(space.discrete, LEAST_DISCRETE_SD, 1e-12 * (1 + np.abs(self.centre)))
        self.sd = np.fmax(fitted.std(axis=0), least)

        z, self._whiten = self._standard(fitted), None
        if 1 < z.shape[1] <= len(z) / DRAWS_PER_COORDINATE:
            correlation = z.T @ z / len(z)
            np.fill_diagonal(correlation, 1)
            variances, axes = np.linalg.eigh(correlation)
            self._whiten = axes / np.sqrt(np.fmax(variances, 1e-12))

        categories = np.arange(space.most[space.unordered].max(initial=0) + 1)
        counts = (points[:, space.unordered, None] == categories).sum(axis=0)
        self._rarity = -np.log((counts + 0.5) / len(points))

        self._usual = 0.0
        reach, radius, rarity = np.quantile(self._measure(held_out), HELD_OUT_SHARE, axis=1)
        self._usual = rarity
        self._limits = (*np.fmax([MARGIN * reach, MARGIN * radius], LEAST_REACH), RARER)

    def excludes(self, points: Array) -> Array:
        """Return whether each point is outside."""
        return self.distance(points) > 1

    def distance(self, points: Array) -> Array:
        """Return how far out each point is, on a scale where the region ends at 1."""
        ratios: Array = np.max(
            list(map(np.divide, self._measure(points), self._limits, strict=True)), axis=0
        )
        return ratios

    def _standard(self, points: Array) -> Array:
        z: Array = ((points - self.centre) / self.sd)[..., ~self._unordered]
        return z

    def _measure(self, points: Array) -> tuple[Array, Array, Array]:
        z = self._standard(points)
        radius = np.linalg.norm(z if self._whiten is None else z @ self._whiten, axis=-1)
        coordinates, categories = self._rarity.shape
        taken = points[..., self._unordered].astype(int).clip(0, categories - 1)
        rarity = self._rarity[np.arange(coordinates), taken].sum(axis=-1)
        return np.abs(z).max(axis=-1, initial=0), radius, rarity - self._usual
