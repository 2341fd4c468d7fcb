"""What a run is to achieve, and what it may spend."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.targets import Target, check_probability, check_target
from pymc_burnin.sampling.groups import Groups, as_result
from pymc_burnin.sampling.settings import Settings, check_count, check_names

# Unless told otherwise, stop at this many draws a chain, or at a trace of this size: a check
# holds a few copies of it.
DEFAULT_MAX_DRAWS = 100_000
DEFAULT_MAX_BYTES = 2 * 2**30


@dataclass
class Goal:
    """The arguments that `sample` and `plan` share, under the same names."""

    target: Target
    target_vars: str | Sequence[str] | None
    quantiles: Sequence[float] | None
    draws: int
    max_draws: int | None
    max_time: float | None

    def check(self, settings: Settings) -> None:
        """Refuse now what would otherwise fail at the first diagnosis."""
        check_count("draws", self.draws, 1)
        if self.max_draws is not None:
            check_count("max_draws", self.max_draws, 1)
        if self.max_time is not None:
            if not isinstance(self.max_time, Real):
                raise TypeError(f"max_time must be a number of seconds, got {self.max_time!r}.")
            if not self.max_time > 0:
                raise ValueError(f"max_time must be positive, got {self.max_time}.")
        if self.quantiles is not None:
            given = np.ravel(self.quantiles).tolist()
            self.quantiles = [check_probability(prob, "Each of quantiles") for prob in given]
        names = settings.names
        if self.target_vars is not None:
            names = self.target_vars = check_names("target_vars", self.target_vars, names)
        check_target(self.target, names)
        if isinstance(self.target, Mapping):
            self.target_vars = list(self.target)
            _check_shapes(self.target, settings.model)

    def examine(self, groups: Groups, settings: Settings) -> Diagnosis:
        """Diagnose what the caller will see."""
        return examine(as_result(settings.asked_for(groups)), self.target_vars)

    def shortfall(self, found: Diagnosis) -> float:
        return found.shortfall(self.target, self.quantiles)

    def total_needed(self, found: Diagnosis) -> int | None:
        """Return the draws a chain that the target needs, burn-in included, if that can be told."""
        try:
            return found.draws_needed(self.target, self.quantiles) + (found.n0 or 0)
        except ValueError:  # There is no bound, or no length would do.
            return None

    def storable(self) -> float | str:
        """Return the target in a form that netCDF can hold."""
        if isinstance(self.target, Mapping):
            return json.dumps({name: np.asarray(v).tolist() for name, v in self.target.items()})
        return float(self.target)

    def most_draws(self, bytes_a_draw: float) -> int:
        return self.max_draws or min(DEFAULT_MAX_DRAWS, int(DEFAULT_MAX_BYTES / bytes_a_draw))


def _check_shapes(target: Mapping[str, Any], model: Any) -> None:
    for name, errors in target.items():
        if given := np.shape(errors):
            shape = tuple(model[name].shape.eval(mode="FAST_COMPILE").tolist())
            if given != shape:
                raise ValueError(f"target of {name!r} has shape {given}, not {shape}.")
