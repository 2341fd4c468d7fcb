"""The loop shared by `sample` and `plan`: draw, check, mend, and draw again."""

import logging
import math
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from os import PathLike
from typing import Any

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import Status, sentences
from pymc_burnin.sampling import stopping
from pymc_burnin.sampling.chains import start_chains
from pymc_burnin.sampling.checkpoint import Checkpoint
from pymc_burnin.sampling.frontends import read_frontend
from pymc_burnin.sampling.goal import Goal
from pymc_burnin.sampling.groups import (
    WARNING_STAT,
    Groups,
    as_result,
    count_draws,
    drop_variables,
    join,
    set_aside,
    split,
)
from pymc_burnin.sampling.guard import Guard
from pymc_burnin.sampling.mending import Mender
from pymc_burnin.sampling.progress import Bar, Pace
from pymc_burnin.sampling.resume import FINGERPRINT, fingerprint, take_up
from pymc_burnin.sampling.settings import Settings

log = logging.getLogger("pymc.burnin")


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


class Run:
    """Chains that are extended until they are enough, or something stops them.

    Making a run checks every argument and compiles the model. From then on nothing raises that
    would cost a draw: `last` holds the draws, and `guard` what went wrong.
    """

    def __init__(
        self,
        goal: Goal,
        arguments: dict[str, Any],
        *,
        search: bool,
        retune: bool = False,
        checkpoint: str | PathLike[str] | None = None,
    ) -> None:
        self.goal, self.guard, self.frontend = goal, Guard(), read_frontend(arguments)
        self.notes: list[str] = []
        resume = arguments.get("resume")
        self.checkpoint = None if checkpoint is None else Checkpoint(checkpoint, resume, self._say)
        self.settings, self._earlier = take_up(resume, self.frontend)
        goal.check(self.settings)
        options = self.settings.options
        self._bar = Bar(goal.target, shown=bool(options["progressbar"]) and not options["quiet"])
        self._mender = Mender() if retune else None
        self._stop = Stop.ERROR
        self.last = self._saved = Check(self._earlier.trace, self._earlier.burnin)
        self._start(self.settings)
        self._started = time.perf_counter()

    @property
    def stop(self) -> Stop:
        failures = self.guard.failures
        if not all(isinstance(failure, KeyboardInterrupt) for failure in failures):
            return Stop.ERROR
        return Stop.INTERRUPT if failures else self._stop

    def finish(self, is_enough: Callable[[Check], bool]) -> None:
        """Run to the end. Only a run that failed before its first draw raises."""
        with self._bar:
            with self.guard.attempt():
                self._stop = self._extend(is_enough)
            try:
                if self.stop in (Stop.MAX_TIME, Stop.INTERRUPT, Stop.ERROR):
                    self.last = self._gather()
            except Exception as error:
                self.guard.failures.append(error)
            finally:
                self.chains.close()
            if not self.last.groups:
                raise self.guard.failures[0]
            with self.guard.attempt():
                if self.last.draws and self.last.found is None:
                    self._diagnose()
            self._bar.finish(self.last.draws)

    def shown(self, groups: Groups) -> Groups:
        """Leave out what the caller did not ask for."""
        groups = drop_variables(groups, self.settings.hidden, "posterior")
        unwanted = [] if self.settings.options["keep_warning_stat"] else WARNING_STAT
        return drop_variables(groups, unwanted, "sample_stats")

    def assemble(self, check: Check, n0: int, **record: Any) -> tuple[Groups, dict[str, Any]]:
        """Return the groups and attrs of a result, with the burn-in set aside."""
        groups = dict(check.groups)
        if "posterior" not in groups:  # Stopped while tuning.
            groups["posterior"] = groups["warmup_posterior"].isel(draw=slice(0))
        early, groups = split(groups, n0)
        burnin = join(check.burnin, early)
        record = {f"burnin_{key}": value for key, value in record.items()}
        record |= {"burnin_n0": count_draws(burnin), "burnin_target": self.goal.storable()}
        before = self._earlier.trace.get("posterior")
        seconds = self._seconds() + (0 if before is None else before.attrs.get("sampling_time", 0))
        groups["posterior"] = groups["posterior"].assign_attrs(record, sampling_time=seconds)
        groups["posterior"].attrs.pop(FINGERPRINT, None)
        return groups | set_aside(burnin, "burnin"), self._earlier.attrs | record

    def mark(self, groups: Groups) -> None:
        groups["posterior"].attrs |= fingerprint(groups, self.frontend, self.settings)

    def explain(self) -> str:
        """Say what ended the run, how far it got, and what stands in the way."""
        last, draws = self.last, self.last.draws
        tuning = "while tuning, so there are no posterior draws. Those of the tuning are in "
        where = f"at {draws:,} draws a chain." if draws else f"{tuning}warmup_posterior."
        parts = [*self.notes, f"Sampling {REASONS[self.stop]} {where}"]
        if "unfinished_posterior" in self.last.groups:
            parts.append("The draws of a run that was cut short are in unfinished_posterior.")
        if 1 < last.shortfall < math.inf:
            parts.append(f"The largest error bound is {last.shortfall:.3g} times the target.")
            if last.needed:
                parts.append(f"About {last.needed:,} draws a chain would meet it.")
        parts += sentences(last.found.problems if last.found else [])
        errors = [e for e in self.guard.failures if not isinstance(e, KeyboardInterrupt)][:1]
        causes = [
            f"The cause: {error!r}\n{''.join(traceback.format_exception(error))}"
            for error in errors
        ]
        return " ".join(parts + causes)

    def _start(self, settings: Settings) -> None:
        """Make new chains, which follow on from the earlier trace."""
        held = count_draws(self._earlier.trace)
        room = (self.goal.max_draws or sys.maxsize) - count_draws(self._earlier.burnin)
        self._length = self._expected = max(min(self.goal.draws, room), held, 1)
        self._history: list[stopping.Seen] = []
        self.chains = start_chains(settings, max(self._length - held, 1))
        self.settings, self.pace = settings, Pace()

    def _extend(self, is_enough: Callable[[Check], bool]) -> Stop:
        while self._advance():
            self.last = check = self._gather()
            if self.checkpoint and self.checkpoint.is_due:
                self._save(lambda: self.last)
            found = self._diagnose()
            self._history.append(stopping.see(found, check.needed))
            if is_enough(check):
                return Stop.TARGET
            spent = count_draws(check.burnin)
            most = self.goal.most_draws(check.groups["posterior"].nbytes / check.draws) - spent
            hopeless = math.isinf(check.shortfall) and stopping.is_hopeless(self._history, found)
            has_room = check.draws + self.goal.draws <= most and self._seconds_left() > 0
            if has_room and (mended := self._mend(found, most, hopeless)):
                self._restart(*mended)
                continue
            if hopeless:
                return Stop.PROBLEM
            if check.draws >= most:
                return Stop.MAX_DRAWS
            if (affordable := self._affordable_draws()) <= check.draws:
                break
            wanted = stopping.next_length(self._history, continues=self.chains.continues)
            self._length = min(wanted, most, affordable)
            self._expected = min(max(check.needed or 0, self._length), most)
        return Stop.MAX_TIME

    def _mend(self, found: Diagnosis, most: int, hopeless: bool) -> tuple[Settings, str] | None:
        if self._mender is None:
            return None
        check, tune = self.last, self.chains.tune
        state, needed = (
            (self.settings, split(check.groups, found.n0 or 0)[1], tune),
            check.needed or math.inf,
        )
        # The bias of divergences does not shrink, so it can put the target beyond any length.
        biased = math.isfinite(check.shortfall) and needed > most
        diverges = any(problem.status is Status.DIVERGENCES for problem in found.problems)
        mended = self._mender.smaller_steps(*state) if biased or diverges or hopeless else None
        # Starting again pays only if most of the work is still to come.
        if mended is None and needed > 4 * (check.draws + tune):
            mended = self._mender.longer_warmup(*state, found if hopeless else None)
        return mended

    def _restart(self, settings: Settings, reason: str) -> None:
        """Set every draw so far aside. Until there are new ones, they remain the result."""
        check = self.last
        self._say(f"After {check.draws:,} draws a chain, which count as burn-in: {reason}.")
        early, rest = split(check.groups, check.draws)
        rest = {name: group for name, group in rest.items() if name != "posterior"}
        self._earlier = replace(self._earlier, trace=rest, burnin=join(check.burnin, early))
        if settings.past is self.settings.past:
            settings = replace(settings, past=self.frontend.to_sampler(early["posterior"]))
        self.chains.close()
        self._start(replace(settings, resumed=False))

    def _advance(self) -> bool:
        """Draw up to the next check, and return whether there was time."""
        chains, held = self.chains, count_draws(self._earlier.trace)
        if self._length == held:
            return True
        if self.last is not self._saved:
            self._save(lambda: self.last)
        for _ in self.pace.timed(chains, self._length - held):
            least, goal = min(chains.done), chains.tune + self._length - held
            made = min(least, goal) + held * (least >= chains.tune)
            self._bar.show_draws(made, chains.tune, self._expected)
            if 0 < least < goal:
                if self._seconds_left() <= 0:
                    return False
                if self.checkpoint and self.checkpoint.is_due:
                    self._save(self._gather)
        return True

    def _gather(self) -> Check:
        """Return the trace as it stands, or the last check if there is nothing to add to it."""
        chains, earlier, last = self.chains, self._earlier, self.last
        held = count_draws(earlier.trace)
        length = min(*chains.done, chains.tune + self._length - held)
        had = last.draws if last.burnin is earlier.burnin else 0  # A restart counts from 0.
        if length - chains.tune > max(had - held, 0) or (length and not last.draws):
            made = self.frontend.to_caller(chains.collect(length))
            last = Check(join(earlier.trace, made), earlier.burnin)
        return replace(last, groups=last.groups | chains.unfinished)

    def _diagnose(self) -> Diagnosis:
        goal, last = self.goal, self.last
        found = goal.examine(as_result(self.shown(last.groups)))
        last.found, last.shortfall, last.needed = (
            found,
            goal.shortfall(found),
            goal.total_needed(found),
        )
        self._bar.show_bound(last.shortfall, found.status)
        return found

    def _save(self, gather: Callable[[], Check]) -> None:
        def contents() -> tuple[Groups, dict[str, Any]]:
            record = {"target_met": 0, "status": "unchecked", "stopped_by": "running"}
            self._saved = gather()
            groups, attrs = self.assemble(self._saved, 0, **record)
            self.mark(groups)
            return groups, attrs

        if self.checkpoint:
            self.checkpoint.write(contents)

    def _say(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            if not self.settings.options["quiet"]:
                log.warning(note)

    def _seconds(self) -> float:
        return time.perf_counter() - self._started

    def _seconds_left(self) -> float:
        return (self.goal.max_time or math.inf) - self._seconds()

    def _affordable_draws(self) -> int:
        """A fresh run cannot be stopped part way, so it has to fit in the time that is left."""
        left = max(self._seconds_left(), 0.0)
        if left and (math.isinf(left) or self.chains.continues or not any(self.chains.done)):
            return sys.maxsize
        iterations = int(left / self.pace.overall) if left else 0
        return iterations - self.chains.tune + count_draws(self._earlier.trace)
