"""Samplers that cannot be continued: each longer run replaces the one before."""

from collections.abc import Iterator
from typing import Any

import pymc as pm

from pymc_burnin.sampling.settings import Settings


class FreshRuns:
    """Whole calls of ``pm.sample``, for NumPyro, BlackJAX and population steps."""

    resumable = False

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._result: Any = None
        self.tune = 0
        self.done = [0] * settings.chains

    def advance(self, draws: int) -> Iterator[None]:
        settings = self._settings
        ours = {
            "model": settings.model,
            "chains": settings.chains,
            # A new seed, so that the run does not repeat the draws that chose its length.
            "random_seed": int(settings.rngs[0].integers(2**30)),
            "idata_kwargs": settings.idata_kwargs,
            "compute_convergence_checks": False,
            "progressbar": False,
            "quiet": True,
        }
        self._result = pm.sample(draws, **settings.given | ours)
        self.tune = int(self._result["posterior"].attrs["tuning_steps"])
        self.done = [self.tune + draws] * settings.chains
        yield

    def collect(self, length: int, seconds: float) -> Any:
        return self._result

    def close(self) -> None:
        self._result = None
