"""The chains at one length, and how they are handed to the caller in a trace and in words."""

import math
import traceback
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.headline import failures
from pymc_burnin.report.problems import Status, sentences
from pymc_burnin.sampling.groups import Groups, count_draws, join, set_aside, split


class Stop(StrEnum):
    """Why a run ended."""

    TARGET = "target"
    PROBLEM = "problem"
    MAX_DRAWS = "max_draws"
    MAX_TIME = "max_time"
    INTERRUPT = "interrupt"
    ERROR = "error"


REASONS = {
    Stop.TARGET: "met the target",
    Stop.PROBLEM: "gave up, as more draws are unlikely to help,",
    Stop.MAX_DRAWS: "reached max_draws",
    Stop.MAX_TIME: "reached max_time",
    Stop.INTERRUPT: "was interrupted",
    Stop.ERROR: "ended with an error",
}


@dataclass
class Check:
    """The whole trace at one length, the draws set aside before it, and its diagnosis if any."""

    groups: Groups
    burnin: Groups
    found: Diagnosis | None = None
    shortfall: float = math.inf
    needed: int | None = None

    @property
    def draws(self) -> int:
        return count_draws(self.groups)

    @property
    def n0(self) -> int:
        return (self.found and self.found.n0) or 0

    @property
    def kept(self) -> Groups:
        return split(self.groups, self.n0)[1]

    def assemble(self, n0: int, record: dict[str, Any]) -> tuple[Groups, dict[str, Any]]:
        """Return the groups and attrs of a result, with ``n0`` more draws set aside."""
        groups = dict(self.groups)
        if "posterior" not in groups:  # Stopped while tuning.
            groups["posterior"] = groups["warmup_posterior"].isel(draw=slice(0))
        early, groups = split(groups, n0)
        burnin = join(self.burnin, early)
        attrs = {f"burnin_{key}": v for key, v in (record | {"n0": count_draws(burnin)}).items()}
        groups["posterior"] = groups["posterior"].assign_attrs(attrs)
        return groups | set_aside(burnin, "burnin"), attrs

    def explain(self, stop: Stop, errors: list[BaseException]) -> str:
        """Say what ended the run, how far it got, and what stands in the way."""
        if self.draws:
            parts = [f"Sampling {REASONS[stop]} at {self.draws:,} draws a chain."]
        else:
            parts = [f"Sampling {REASONS[stop]} while tuning, so there are no posterior draws."]
            parts.append("The tuning draws are in warmup_posterior.")
        if "unfinished_posterior" in self.groups:
            parts.append("The draws of a run that was cut short are in unfinished_posterior.")
        if 1 < self.shortfall < math.inf:
            parts.append(f"The largest error bound is {self.shortfall:.3g} times the target.")
            if self.needed:
                parts.append(f"About {self.needed:,} draws a chain would meet it.")
            elif self.found and (counted := failures(self.found)):
                parts.append(f"It has {counted}, whose bias more draws will not shrink.")
                parts.append("Reparameterise, or raise target_accept.")
        parts += sentences(self.found.problems if self.found else [])
        if self.found and self.found.search and self.found.status is Status.MISSED_MODE:
            parts.append("pb.diagnose(trace, model=model).problems[0] is that problem.")
        for error in [error for error in errors if not isinstance(error, KeyboardInterrupt)][:1]:
            parts.append(f"The cause:\n{''.join(traceback.format_exception(error))}")
        return " ".join(parts)
