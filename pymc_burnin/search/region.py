"""Points with their density, and the region that they cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pymc_burnin.estimation.columns import Array

# A region reaches at least this many sd from its mean: a short run's range falls short of it.
LEAST_REACH = 4.0
# It reaches this much further than its own draws, which an unseen draw seldom does.
MARGIN = 1.1
# Among thousands of coordinates some always leave their range, so the reach is widened until it
# holds this share of draws that had no part in setting it.
HELD_OUT_SHARE = 0.95
# A covariance matrix is estimated only from this many draws for each coordinate.
DRAWS_PER_COORDINATE = 4


@dataclass
class Sample:
    """Points along the last axis, each with its log density and gradient."""

    points: Array
    logp: Array
    gradient: Array

    def __len__(self) -> int:
        return len(self.logp)

    def __getitem__(self, rows: Any) -> "Sample":
        return Sample(self.points[rows], self.logp[rows], self.gradient[rows])

    def where(self, taken: Array, other: "Sample") -> "Sample":
        """Return these rows, with those of `other` where `taken`."""
        return Sample(
            np.where(taken[:, None], other.points, self.points),
            np.where(taken, other.logp, self.logp),
            np.where(taken[:, None], other.gradient, self.gradient),
        )

    @staticmethod
    def join(samples: Sequence["Sample"], how: Any = np.concatenate) -> "Sample":
        """Join samples with ``np.concatenate`` or ``np.stack``."""
        return Sample(
            *map(how, zip(*((s.points, s.logp, s.gradient) for s in samples), strict=True))
        )


class Region:
    """What a set of draws covers: a box, cut down to an ellipsoid.

    The box tells a mode that is far in one coordinate. The ellipsoid tells one that is a little
    off in many, or off a narrow ridge.
    """

    def __init__(self, points: Array, discrete: Array) -> None:
        self._discrete = discrete
        fitted, held_out = points[::2], points[1::2]
        real = fitted[:, ~discrete]
        self._centre = real.mean(axis=0)
        self._sd = np.fmax(real.std(axis=0), 1e-12 * (1 + np.abs(self._centre)))
        self._whiten = None
        if 1 < real.shape[1] <= len(real) / DRAWS_PER_COORDINATE:
            z = self._standard(fitted)
            variances, axes = np.linalg.eigh(z.T @ z / len(z))
            self._whiten = axes / np.sqrt(np.fmax(variances, 1e-12))
        self._enclose(fitted)
        reach, strays, radius = self._measure(held_out)
        self._enclose(points)
        self._limits = (
            max(MARGIN, np.quantile(reach, HELD_OUT_SHARE)),
            np.quantile(strays, HELD_OUT_SHARE),
            MARGIN * max(radius.max(), self._measure(fitted)[2].max(), LEAST_REACH),
        )

    def excludes(self, points: Array) -> Array:
        """Return whether each point is outside."""
        reach, strays, radius = map(np.greater, self._measure(points), self._limits)
        outside: Array = reach | strays | radius
        return outside

    def strays(self, points: Array) -> Array:
        """Return whether each point is outside by its discrete coordinates alone."""
        outside: Array = self._count_strays(points) > self._limits[1]
        return outside

    def _standard(self, points: Array) -> Array:
        z: Array = (points[..., ~self._discrete] - self._centre) / self._sd
        return z

    def _enclose(self, points: Array) -> None:
        z, whole = self._standard(points), points[:, self._discrete]
        self._low, self._high = z.min(0, initial=-LEAST_REACH), z.max(0, initial=LEAST_REACH)
        self._least, self._most = whole.min(axis=0), whole.max(axis=0)

    def _count_strays(self, points: Array) -> Array:
        whole = points[..., self._discrete]
        count: Array = ((whole < self._least) | (whole > self._most)).sum(axis=-1)
        return count

    def _measure(self, points: Array) -> tuple[Array, Array, Array]:
        z = self._standard(points)
        reach = np.fmax(z / self._low, z / self._high).max(axis=-1, initial=0)
        radius = np.linalg.norm(z if self._whiten is None else z @ self._whiten, axis=-1)
        return reach, self._count_strays(points), radius
