"""The progress of a run: its pace, and a bar with the bound against the target."""

import math
import time
from collections.abc import Iterator
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from pymc_burnin.report.targets import Target
from pymc_burnin.sampling.chains import Chains


class Pace:
    """The seconds that an iteration of all chains takes, checks not counted."""

    def __init__(self) -> None:
        # Iterations and seconds, when tuning had ended and now.
        self._tuned = self._now = (0.0, 0.0)

    @property
    def overall(self) -> float:
        return self._now[1] / self._now[0]

    def timed(self, chains: Chains, draws: int) -> Iterator[None]:
        """Advance the chains."""
        started = time.perf_counter() - self._now[1] * chains.continues
        for _ in chains.advance(draws):
            self._now = (sum(chains.done) / len(chains.done), time.perf_counter() - started)
            if self._tuned[0] < chains.tune or not chains.continues:
                self._tuned = self._now
            yield

    def seconds_for(self, tune: int, draws: int) -> float:
        """Predict the time of a whole run."""
        (tuned, tuned_at), (done, seconds) = self._tuned, self._now
        if done <= tuned:
            return self.overall * (tune + draws)
        pace = (seconds - tuned_at) / (done - tuned)
        return max(tuned_at + pace * (tune + draws - tuned), pace * draws)


class Bar:
    """One line, whose end is the length that the target is now expected to need."""

    def __init__(self, target: Target, *, shown: bool) -> None:
        self._target = target
        self._progress = Progress(
            TextColumn("{task.description}"),
            BarColumn(bar_width=20),
            TimeElapsedColumn(),
            TextColumn("{task.fields[verdict]}"),
            console=Console(),
            refresh_per_second=4,
            disable=not shown,
        )
        self._task = self._progress.add_task("Tuning", start=False, verdict="")

    def __enter__(self) -> Self:
        self._progress.start_task(self._task)
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:  # Stopping prints a blank line even then.
            self._progress.stop()

    def show_draws(self, done: int, tune: int, expected: int) -> None:
        text = f"Tuning {done:,}/{tune:,}" if done < tune else f"{done - tune:,}/{expected:,} draws"
        # Until `finish`, stay short of the end, where rich would stop its clock.
        total = max(tune + expected, done) + 0.1
        self._progress.update(self._task, description=text, completed=done, total=total)

    def finish(self, draws: int) -> None:
        self._progress.update(self._task, description=f"{draws:,} draws", completed=1, total=1)

    def show_search(self) -> None:
        self._progress.update(self._task, verdict="searching for missed modes")

    def show_bound(self, ratio: float, status: str) -> None:
        target = self._target
        if not math.isfinite(ratio):
            verdict = f"no bound yet: {status}"
        elif isinstance(target, int | float):
            verdict = f"bound {ratio * target:.3g} sd, target {target:g}"
        else:
            verdict = f"bound {ratio:.2f} times the target"
        self._progress.update(self._task, verdict=verdict)
