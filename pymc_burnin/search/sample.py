"""Points of the unconstrained space, each with its log density and gradient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pymc_burnin.estimation.columns import Array


@dataclass(frozen=True)
class Sample:
    """The leading axes are those of `logp`; the other two arrays end in the coordinates."""

    points: Array
    logp: Array
    gradient: Array

    def __len__(self) -> int:
        return len(self.logp)

    def __getitem__(self, rows: Any) -> Sample:
        return Sample(self.points[rows], self.logp[rows], self.gradient[rows])

    def chains(self) -> list[Sample]:
        """Split along the first axis."""
        return [self[row] for row in range(len(self))]

    def where(self, taken: Array, other: Sample) -> Sample:
        """Return these rows, with those of `other` where `taken`."""
        return Sample(
            np.where(taken[:, None], other.points, self.points),
            np.where(taken, other.logp, self.logp),
            np.where(taken[:, None], other.gradient, self.gradient),
        )


def join(samples: Sequence[Sample], how: Any = np.concatenate, axis: int = 0) -> Sample:
    """Join samples with ``np.concatenate`` or ``np.stack``."""
    fields = zip(*((one.points, one.logp, one.gradient) for one in samples), strict=True)
    return Sample(*(how(arrays, axis=axis) for arrays in fields))
