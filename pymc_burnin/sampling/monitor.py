"""A ``pm.sample`` callback that keeps a diagnosis of the run so far."""

import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import xarray as xr
from pymc.backends.ndarray import NDArray

from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import BurninWarning, NoAnswerError
from pymc_burnin.report.targets import Target
from pymc_burnin.sampling import groups

# Draws over all chains before the first assessment, and their growth from one to the next. With
# geometric growth, all assessments together cost a fixed multiple of the last.
FIRST_DRAWS = 200
GROWTH = 1.5
# An assessment is put off while those so far have taken more than this share of the run.
# A run counts as this many seconds at least, so that a short one gets its updates too.
TIME_SHARE = 0.02
SHORTEST_RUN = 10.0

NEVER_CALLED = (
    "The monitor was never called. Pass it as pm.sample(callback=monitor). Only PyMC's own step "
    "methods call back: nutpie, NumPyro, BlackJAX and DEMetropolis do not. For those, use "
    "pb.sample, or pb.diagnose on the result."
)


class BurninMonitor:
    """Watch a run of ``pm.sample``: pass the monitor as ``callback``. It never interrupts.

    While sampling goes on, the attributes describe the latest assessment. Once it has ended they
    describe the whole run, as ``diagnose`` would. Each raises `NoAnswerError`, with the reason,
    if there is nothing to assess.

    Parameters
    ----------
    var_names, filter_vars, coords, ignore : optional
        The variables to report, and those to leave out, as in ``diagnose``.
    on_update : callable, optional
        Called with each new `Diagnosis` during the run; ``print`` will do. If it raises, that
        becomes a warning.
    """

    _draws: int
    _due: float

    def __init__(
        self,
        var_names: str | Sequence[str] | None = None,
        *,
        filter_vars: Any = None,
        coords: Any = None,
        ignore: str | Sequence[str] | None = None,
        on_update: Callable[[Diagnosis], object] | None = None,
    ) -> None:
        self._selection = {"var_names": var_names, "filter_vars": filter_vars, "coords": coords}
        self._selection["ignore"] = ignore
        self._on_update = on_update
        self._reset()

    def __call__(self, trace: Any, draw: Any) -> None:
        """Take note of one draw."""
        if self._traces.get(draw.chain, trace) is not trace:
            self._reset()  # The monitor has been handed to another run.
        if not self._traces:
            self._started = time.perf_counter()
        self._traces[draw.chain] = trace
        if draw.tuning:
            return
        if not self._draws:
            self._tune = draw.draw_idx
        self._draws += 1
        if self._draws >= self._due and self._has_time():
            self._due = GROWTH * self._draws
            # A failure must not end the user's run. Reading `diagnosis` meets it again.
            with suppress(Exception):
                self._assess()
            if self._on_update is not None and self._latest and self._assessed == self._draws:
                try:
                    self._on_update(self._latest)
                except Exception:
                    message = f"on_update failed, and sampling goes on.\n{traceback.format_exc()}"
                    warnings.warn(message, BurninWarning, stacklevel=2)

    @property
    def diagnosis(self) -> Diagnosis:
        """The current diagnosis."""
        if self._latest is None or (self._assessed < self._draws and self._has_ended()):
            return self._assess()
        return self._latest

    @property
    def n0(self) -> int | None:
        """Draws to discard from each chain after tuning; None if the chains have not settled."""
        return self.diagnosis.n0

    @property
    def rmse_bound(self) -> xr.Dataset:
        """The current error bound of each mean."""
        return self.diagnosis.rmse_bound

    def draws_left(self, target: Target) -> int:
        """Return how many more draws each of the assessed chains needs to meet ``target``."""
        found = self.diagnosis
        if found.shortfall(target) <= 1:
            return 0
        return max(found.draws_needed(target) + (found.n0 or 0) - found.draws, 1)

    def _reset(self) -> None:
        self._traces: dict[int, Any] = {}
        self._latest: Diagnosis | None = None
        self._tune = self._draws = self._assessed = 0
        self._due = FIRST_DRAWS
        self._started = self._spent = 0.0

    def _has_time(self) -> bool:
        return self._spent <= TIME_SHARE * max(time.perf_counter() - self._started, SHORTEST_RUN)

    def _has_ended(self) -> bool:
        # PyMC gives no signal. A trace has no room left once it is full, or closed by Ctrl-C.
        return all(len(t.get_values(t.varnames[0])) == len(t) for t in self._traces.values())

    def _assess(self) -> Diagnosis:
        traces = [self._traces[chain] for chain in sorted(self._traces)]
        if not traces:
            raise NoAnswerError(NEVER_CALLED)
        if not isinstance(traces[0], NDArray):
            raise NoAnswerError(
                f"The monitor reads PyMC's default trace, not a {type(traces[0]).__name__}. "
                "Use pb.diagnose on the result."
            )
        if not self._draws:
            raise NoAnswerError("The monitor has seen only tuning draws, which are not assessed.")
        started = time.perf_counter()
        try:
            kept, length = groups.usable_traces(traces, self._tune)
            result = groups.as_result(groups.label_traces(kept, self._tune, length))
            self._latest = examine(result, **self._selection)
        finally:
            self._spent += time.perf_counter() - started
        self._assessed = self._draws
        return self._latest
