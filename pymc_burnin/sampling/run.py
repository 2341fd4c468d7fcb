"""The loop shared by `sample` and `plan`: draw, check, mend, and draw again."""

import json
import logging
import math
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import Status
from pymc_burnin.report.recorded import forget_mode
from pymc_burnin.sampling import searching, stopping
from pymc_burnin.sampling.chains import start_chains
from pymc_burnin.sampling.checkpoint import Checkpoint
from pymc_burnin.sampling.checks import Check, Stop
from pymc_burnin.sampling.earlier import Earlier
from pymc_burnin.sampling.frontends import read_frontend
from pymc_burnin.sampling.goal import Goal
from pymc_burnin.sampling.groups import Groups, count_draws, join, split, with_unfinished
from pymc_burnin.sampling.guard import Guard
from pymc_burnin.sampling.mending import Mender
from pymc_burnin.sampling.progress import Bar, Pace
from pymc_burnin.sampling.resume import HIDDEN, RETUNED, take_up
from pymc_burnin.sampling.same_model import fingerprint
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.search import Search

log = logging.getLogger("pymc.burnin")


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
        self.notes += self._earlier.notes
        self._bar = Bar(goal.target, shown=bool(options["progressbar"]) and not options["quiet"])
        self._searches, self._mender = search, Mender(goal.target, retune=retune)
        self._stop, self._restarted = Stop.ERROR, False
        self.last = self._saved = Check(self._earlier.trace, self._earlier.burnin)
        self._start(self.settings, self._earlier)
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
            except BaseException as error:
                self.guard.failures.append(error)
            finally:
                self.chains.close()
            if not self.last.groups:
                raise self.guard.failures[0]
            with self.guard.attempt():
                if self.last.draws and self.last.found is None:
                    self._judge(self.goal.examine(self.last.groups, self.settings))
            self._bar.finish(self.last.draws)
        if self._search and self._search.failure:
            self.notes.append(f"No search for missed modes was possible: {self._search.failure}.")

    def assemble(self, check: Check, n0: int, **record: Any) -> tuple[Groups, dict[str, Any]]:
        """Return the groups and attrs of a result or a checkpoint."""
        groups, attrs = check.assemble(n0, record | {"target": self.goal.storable()})
        groups["posterior"].attrs["sampling_time"] = self._earlier.seconds + self._seconds()
        if hidden := self.settings.hidden:
            groups["posterior"].attrs[HIDDEN] = json.dumps(hidden)
        return groups, self._earlier.attrs | attrs

    def explain(self) -> str:
        return " ".join([*self.notes, self.last.explain(self.stop, self.guard.failures)])

    def _start(self, settings: Settings, earlier: Earlier) -> None:
        """Make new chains that follow on from ``earlier``. If that fails, nothing changes."""
        held = count_draws(earlier.trace)
        room = (self.goal.max_draws or sys.maxsize) - count_draws(earlier.burnin)
        length = max(min(self.goal.draws, room), held, 1)
        chains = start_chains(settings, max(length - held, 1))
        self.chains, self.settings, self._earlier = chains, settings, earlier
        self._length = self._expected = length
        self._history: list[stopping.Seen] = []
        self._search: Search | None = None
        self.pace = Pace()

    def _extend(self, is_enough: Callable[[Check], bool]) -> Stop:
        while self._advance():
            self.last = check = self._gather()
            if self.checkpoint and self.checkpoint.is_due:
                self._save(lambda: self.last)
            hopeless = self._check()
            spent = count_draws(check.burnin)
            most = self.goal.most_draws(check.groups["posterior"].nbytes / check.draws) - spent
            has_room = check.draws + self.goal.draws <= most and self._seconds_left() > 0
            tune = self.chains.tune
            if has_room and (mended := self._mender.mend(check, self.settings, tune, hopeless)):
                self._restart(*mended)
                continue
            if is_enough(check):
                return Stop.TARGET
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

    def _advance(self) -> bool:
        """Draw up to the next check, and return whether there was time."""
        chains, held = self.chains, count_draws(self._earlier.trace)
        if self._length == held:
            return True
        if self.last is not self._saved:
            self._save(lambda: self.last)
        for _ in self.pace.timed(chains, self._length - held):
            self.guard.repeat_interrupt()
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
            if self._restarted and "posterior" in made:
                made["posterior"].attrs[RETUNED] = self.settings.target_accept
            last = Check(join(earlier.trace, made), earlier.burnin)
        return replace(last, groups=with_unfinished(last.groups, chains.unfinished))

    def _check(self) -> bool:
        """Diagnose the draws, search the model if that is due, and say whether to give up."""
        check = self.last
        alone = self.goal.examine(check.groups, self.settings)
        seen = stopping.see(alone, self.goal.total_needed(alone))
        # Before that, the rest of the chains' own region could pass for another mode.
        if self._searches and self._search is None and seen.sound:
            self._bar.show_search()
            self._search = searching.search_from(check.groups, alone, self.settings, self.frontend)
            if not self._search.failure:  # It has the say over that of an earlier run.
                forget_mode(check.groups["posterior"], self._earlier.trace.get("posterior"))
        self._history.append(seen)
        if self._judge(alone).status is Status.MISSED_MODE:
            return True
        return check.needed is None and stopping.is_hopeless(self._history, alone)

    def _judge(self, found: Diagnosis) -> Diagnosis:
        goal, last = self.goal, self.last
        found = found if self._search is None else found.with_search(self._search)
        last.shortfall, last.needed = goal.shortfall(found), goal.total_needed(found)
        last.found = found
        self._bar.show_bound(last.shortfall, found.status)
        return found

    def _restart(self, settings: Settings, reason: str) -> None:
        """Set every draw so far aside. Until there are new ones, they remain the result."""
        check = self.last
        early, rest = split(check.groups, check.draws)
        del rest["posterior"]
        earlier = replace(self._earlier, trace=rest, burnin=join(check.burnin, early))
        if settings.past is self.settings.past:
            settings = replace(settings, past=self.frontend.to_sampler(early["posterior"]))
        self.chains.close()
        self._start(replace(settings, resumed=False), earlier)
        self._restarted = True
        self._say(f"After {check.draws:,} draws a chain, which count as burn-in: {reason}.")

    def _save(self, gather: Callable[[], Check]) -> None:
        def contents() -> tuple[Groups, dict[str, Any]]:
            self._saved = gather()
            record = {"target_met": 0, "status": "unchecked", "stopped_by": "running"}
            groups, attrs = self.assemble(self._saved, 0, **record)
            groups["posterior"].attrs |= fingerprint(groups, self.frontend, self.settings)
            if not attrs["burnin_n0"]:  # Empty variables take as long to write as small ones.
                groups.pop("burnin_sample_stats", None)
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
