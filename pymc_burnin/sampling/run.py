"""The loop shared by `sample` and `plan`: draw, check, and draw again."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from numbers import Real
from typing import Any

from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import Status
from pymc_burnin.report.targets import Target, check_target
from pymc_burnin.sampling import stopping
from pymc_burnin.sampling.choice import start_chains
from pymc_burnin.sampling.progress import Bar
from pymc_burnin.sampling.settings import Settings, check_count

# Unless told otherwise, stop at this many draws a chain, or at a trace of this size: a check
# holds a few copies of it.
DEFAULT_MAX_DRAWS = 100_000
DEFAULT_MAX_BYTES = 2 * 2**30


class Stop(StrEnum):
    """Why a run ended."""

    TARGET = "target"
    PROBLEM = "problem"
    MAX_DRAWS = "max_draws"
    MAX_TIME = "max_time"
    INTERRUPT = "interrupt"


@dataclass(frozen=True)
class Limits:
    """Draws a chain at the first check and at most, and the seconds allowed."""

    draws: int
    max_draws: int | None
    max_time: float | None

    def __post_init__(self) -> None:
        check_count("draws", self.draws, 1)
        if self.max_draws is not None:
            check_count("max_draws", self.max_draws, 1)
        if self.max_time is not None:
            if not isinstance(self.max_time, Real):
                raise TypeError(f"max_time must be a number of seconds, got {self.max_time!r}.")
            if not self.max_time > 0:
                raise ValueError(f"max_time must be positive, got {self.max_time}.")


@dataclass(frozen=True)
class Check:
    """The chains at one length. A run that ended while tuning has no diagnosis."""

    result: Any
    draws: int
    found: Diagnosis | None


class Run:
    """Chains that are extended until ``is_enough`` accepts them, or something stops them."""

    def __init__(self, settings: Settings, target: Target, limits: Limits) -> None:
        check_target(target, settings.names)
        self._target, self._limits = target, limits
        self._draws = min(limits.draws, limits.max_draws or limits.draws)
        self._expected = self._draws
        options = settings.options
        self._bar = Bar(target, shown=bool(options["progressbar"]) and not options["quiet"])
        self._history: list[tuple[int, set[Status]]] = []
        self._last: Check | None = None
        self._timings = [(0.0, 0.0)]
        self.chains = start_chains(settings, self._draws)
        self._started = time.perf_counter()

    def finish(self, is_enough: Callable[[Any, Diagnosis], bool]) -> tuple[Check, Stop]:
        """Run to the end, and return the longest check and the reason for stopping."""
        with closing(self.chains), self._bar:
            try:
                stop = self._extend(is_enough)
            except KeyboardInterrupt:
                if self._last is None and not min(self.chains.done):
                    raise
                stop = Stop.INTERRUPT
            if stop in (Stop.INTERRUPT, Stop.MAX_TIME):
                length = min(self.chains.done)
                if self._last is None or length > self.chains.tune + self._last.draws:
                    self._check(min(length, self.chains.tune + self._draws))
            assert self._last is not None
            self._bar.finish(self._last.draws)
        return self._last, stop

    def seconds_for(self, draws: int) -> float:
        """Predict the time to tune and make ``draws`` draws a chain, from the time so far."""
        done, seconds = self._timings[-1]
        tuned, tuned_at = self._timings[0]
        if not self.chains.resumable or done <= tuned:
            return seconds * (self.chains.tune + draws) / done
        pace = (seconds - tuned_at) / (done - tuned)
        return max(tuned_at + pace * (self.chains.tune + draws - tuned), pace * draws)

    def _extend(self, is_enough: Callable[[Any, Diagnosis], bool]) -> Stop:
        before = None
        while self._advance():
            check = self._check(self.chains.tune + self._draws)
            found = check.found
            assert found is not None
            if is_enough(check.result, found):
                return Stop.TARGET
            self._history.append((check.draws, {problem.status for problem in found.problems}))
            bounded = math.isfinite(found.shortfall(self._target))
            if not bounded and stopping.is_hopeless(self._history, found):
                return Stop.PROBLEM
            most = self._most_draws(check)
            if check.draws >= most:
                return Stop.MAX_DRAWS
            needed = stopping.total_needed(found, self._target)
            relaxations = found.chains * (found.draws - (found.n0 or 0)) * found.gap
            wanted = stopping.next_length(
                check.draws, needed, relaxations, resumable=self.chains.resumable, before=before
            )
            before = needed
            if (affordable := self._affordable_draws()) <= check.draws:
                break
            self._draws = min(wanted, most, affordable)
            self._expected = min(max(needed or 0, self._draws), most)
        return Stop.MAX_TIME

    def _advance(self) -> bool:
        """Draw up to the next check, and return whether there was time."""
        chains = self.chains
        spent = self._timings[-1][1] if chains.resumable else 0.0
        started = time.perf_counter()
        for _ in chains.advance(self._draws):
            # Kept: the moment that tuning ended, and the latest. Checks are not counted.
            now = (sum(chains.done) / len(chains.done), spent + time.perf_counter() - started)
            tuned = self._timings[0] if self._timings[0][0] >= chains.tune else now
            self._timings = [tuned, now]
            least, goal = min(chains.done), chains.tune + self._draws
            self._bar.show_draws(min(least, goal), chains.tune, self._expected)
            if 0 < least < goal and self._seconds_left() <= 0:
                return False
        return True

    def _check(self, length: int) -> Check:
        result = self.chains.collect(length, time.perf_counter() - self._started)
        draws = max(length - self.chains.tune, 0)
        found = examine(result) if draws else None
        self._last = Check(result, draws, found)
        if found is not None:
            self._bar.show_bound(found)
        return self._last

    def _seconds_left(self) -> float:
        return (self._limits.max_time or math.inf) - (time.perf_counter() - self._started)

    def _most_draws(self, check: Check) -> int:
        fitting = DEFAULT_MAX_BYTES * check.draws // int(check.result["posterior"].nbytes)
        return self._limits.max_draws or min(DEFAULT_MAX_DRAWS, fitting)

    def _affordable_draws(self) -> int:
        """A fresh run cannot be stopped part way, so it has to fit in the time that is left."""
        left = max(self._seconds_left(), 0.0)
        if math.isinf(left) or (self.chains.resumable and left):
            return sys.maxsize
        done, seconds = self._timings[-1]
        return int(left * done / seconds) - self.chains.tune
