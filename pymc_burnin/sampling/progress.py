"""The progress bar: draws made, and the bound against the target."""

import math
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.targets import Target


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

    def show_bound(self, found: Diagnosis) -> None:
        ratio = found.shortfall(self._target)
        if not math.isfinite(ratio):
            verdict = f"no bound yet: {found.status}"
        elif isinstance(self._target, int | float):
            verdict = f"bound {ratio * self._target:.3g} sd, target {self._target:g}"
        else:
            verdict = f"bound {ratio:.2f} × target"
        self._progress.update(self._task, verdict=verdict)
