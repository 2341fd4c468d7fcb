"""A ``trace=`` for ``pm.sample`` whose draws can be reached if the call fails.

A callback would not do, since a population such as DEMetropolis never makes one.
"""

from dataclasses import dataclass, field
from typing import Any

from pymc.backends.ndarray import NDArray

from pymc_burnin.sampling.settings import Settings


@dataclass
class Recording:
    """What one call has stored so far."""

    traces: dict[int, Any] = field(default_factory=dict)
    tune: int = 0
    cut_short: bool = False

    def backend(self, settings: Settings, initvals: Any) -> Any:
        # PyMC finds shapes by evaluating the model, which may fail at its default point.
        start = settings.points.initial(initvals, [0] * settings.chains)[0]
        trace = _Trace(model=settings.model, vars=settings.stored_values(), test_point=start)
        trace.recording = self
        return trace


class _Trace(NDArray):  # type: ignore[misc]
    recording: Recording

    def setup(self, draws: int, chain: int, sampler_vars: Any = None) -> None:
        self.samples: dict[str, Any] = {}  # Each chain is given a shallow copy.
        super().setup(draws, chain, sampler_vars)

    def record(self, point: Any, sampler_stats: Any = None, *, in_warmup: bool) -> None:
        # On one core, Ctrl-C ends only the current chain, and PyMC starts the next.
        if self.recording.cut_short:
            raise KeyboardInterrupt
        super().record(point, sampler_stats, in_warmup=in_warmup)
        self.recording.traces[self.chain] = self
        self.recording.tune = max(self.recording.tune, len(self) * in_warmup)

    def close(self) -> None:
        self.recording.cut_short |= len(self) < self.draws
        super().close()
