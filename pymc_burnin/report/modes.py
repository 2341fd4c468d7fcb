"""Judge the modes that a search found against the bounds, and word the verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from scipy import special

from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.problems import Problem, Status
from pymc_burnin.search.records import Mode, Search

# A mode's log weight is raised by this many standard errors before it is called negligible...
CAUTION = 2.0
# ...but by no more than this: a region that could hardly be weighed is no ground for an alarm.
MAX_RAISE = 3.0
# A scalar without a bound is held to the error of a hundred independent draws, in sd.
DEFAULT_ERROR = 0.1
# The chains have reached a mode once they give it this share of its weight. From there on, the
# draws show for themselves how well they mix.
REACHED = 0.5
# A mode's place is given in this many scalars at most, down to this share of the first's distance.
MAX_NAMED, LEAST_NAMED = 3, 0.25

NOT_SEARCHED = "The model was not searched for missed modes; pass model= to search it."


@dataclass(frozen=True)
class MissedMode(Problem):
    """A mode that no chain reached, and that could move a mean by more than its bound.

    Attributes
    ----------
    place : dict
        The mode's mean in the scalars that differ most from the draws, named as in the summary.
    weight : float
        Its estimated share of the posterior.
    shift : Dataset
        How far each mean would move, with every mode that was found at its estimated weight.
    initvals : list of dict
        A start for each chain of a new run, with at least one in each mode that matters.
    relabelled : bool
        Whether every mode that matters only swaps labels.
    modes : tuple of Mode
        All the modes that matter, this one first.
    """

    place: dict[str, float] = field(default_factory=dict, compare=False)
    weight: float = math.nan
    shift: xr.Dataset = field(default_factory=xr.Dataset, compare=False, repr=False)
    initvals: list[dict[str, Array]] = field(default_factory=list, compare=False, repr=False)
    relabelled: bool = False
    modes: tuple[Mode, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Judgement:
    """What a search means for a diagnosis. `line` says what was checked."""

    problem: MissedMode | None
    notes: Sequence[str]
    line: str


def judge(
    search: Search | None, trace: Trace, mean: Array, sd: Array, rmse: Array, n0: int | None = 0
) -> Judgement:
    """Say whether the modes found could move a mean by more than its bound.

    The arrays hold a value for each column of `trace`, from its draws after `n0`. The trace may
    have grown since the search.
    """
    if search is None:
        return Judgement(None, (), NOT_SEARCHED)
    if search.failure:
        note = f"No search for missed modes was possible: {search.failure}."
        return Judgement(None, (note,), "The model could not be searched for missed modes.")
    searched = f"Searched the model from {search.scouts - search.lost} starts"
    clear = f"{searched} and found no missed mode, which does not prove that there is none."
    if search.home is None:
        return Judgement(None, (), clear)

    mean, sd, rmse = (np.asarray(a, dtype=float)[: trace.size] for a in (mean, sd, rmse))
    seen = [_Comparison(mode, search.home, trace, mean, sd, n0 or 0) for mode in search.modes]
    missed = [one for one in seen if one.visited <= REACHED * one.mode.weight]
    # Where others have bounds, a scalar without one has nothing to lose.
    bounded = np.isfinite(rmse) & (sd > 0)
    allowed = np.where(bounded, rmse, np.inf) if bounded.any() else DEFAULT_ERROR * sd
    missed.sort(key=lambda one: -one.threat(allowed))
    # Modes that are each harmless can add up.
    together = _in_units(sum((one.pull for one in missed), np.zeros(trace.size)), allowed).max()
    if missed and max(together, missed[0].threat(allowed)) > 1:
        grave = missed[:1] + [one for one in missed[1:] if one.threat(allowed) > 1]
        problem = _problem(grave, missed, search.home, trace, sd, allowed)
        return Judgement(problem, (), f"{searched} and found a mode that no chain reached.")
    if slight := [one for one in missed if one.mode.isolated]:
        note = (
            f"The model has another mode at {slight[0].where()}, but its weight of "
            f"{_weight(slight[0].mode)} is too small to move a mean by its bound."
            + _others(len(slight) - 1)
        )
        return Judgement(None, (note,), f"{searched} and found no missed mode that matters.")
    return Judgement(None, (), clear)


class _Comparison:
    """One mode beside the trace, column by column."""

    def __init__(
        self, mode: Mode, home: Mode, trace: Trace, mean: Array, sd: Array, n0: int
    ) -> None:
        self.mode, self._trace, self._mean = mode, trace, mean
        self._there = _columns(mode.mean, trace)
        here = _columns(home.mean, trace)
        self._offset = np.nan_to_num(self._there - mean, posinf=0, neginf=0)
        apart = _in_units(self._there - here, _columns(home.sd, trace) + _columns(mode.sd, trace))
        farthest = np.argsort(-apart, kind="stable")[:MAX_NAMED].tolist()
        self.named = [c for c in farthest if apart[c] >= LEAST_NAMED * apart[farthest[0]]]
        self.visited = self._share_of_draws(_columns(mode.sd, trace), here, n0)
        self.pull = max(mode.weight - self.visited, 0) * self._offset
        raised = min(CAUTION * math.hypot(mode.log_error, home.log_error), MAX_RAISE)
        odds = mode.log_weight - math.log(max(1 - mode.weight, 1e-300))
        self._most = max(special.expit(odds + raised) - self.visited, 0)

    def threat(self, allowed: Array) -> float:
        """Return the largest ratio of the shift that it could cause to the error allowed."""
        return float(_in_units(self._most * self._offset, allowed).max())

    def place(self) -> dict[str, float]:
        return {self._trace.label(column): float(self._there[column]) for column in self.named}

    def where(self) -> str:
        return ", ".join(
            "'{}' = {} (the draws have {})".format(
                self._trace.label(column), *_apart(self._there[column], self._mean[column])
            )
            for column in self.named
        )

    def _share_of_draws(self, spread: Array, here: Array, n0: int) -> float:
        """Return the share of the kept draws that lie in the mode, in all its named scalars."""
        inside: Array = np.array(True)
        for column in self.named:
            name, position = self._trace.locate(column)
            values = self._trace.dataset[name].isel({**position, "draw": slice(n0, None)})
            drawn = values.transpose("chain", "draw").values
            distance = np.abs(drawn - self._there[column])
            inside = (
                inside & (distance <= 2 * spread[column]) & (distance < abs(drawn - here[column]))
            )
        return float(inside.mean())


def _problem(
    grave: Sequence[_Comparison],
    missed: Sequence[_Comparison],
    home: Mode,
    trace: Trace,
    sd: Array,
    allowed: Array,
) -> MissedMode:
    first, modes = grave[0], tuple(one.mode for one in grave)
    shift = np.sum([one.pull for one in missed], axis=0)
    column = int(_in_units(shift, allowed).argmax())
    relabelled = all(mode.relabelled for mode in modes)
    evidence = (
        f"no chain reached the mode at {first.where()}, whose weight is {_weight(first.mode)}."
        f"{_others(len(grave) - 1)} The mean of '{trace.label(column)}' would move by "
        f"{shift[column]:+.3g} ({_in_units(shift, sd)[column]:,.2f} sd of the draws)."
    )
    rerun = 'pm.sample(initvals=p.initvals, chains=len(p.initvals), init="adapt_diag")'
    if relabelled:
        evidence += " It only swaps labels, so quantities that ignore the labels are not affected."
        remedy = "Order the components, as with an ordered transform, and sample again."
    else:
        remedy = (
            "Rule a mode out with the prior, or use a sampler that crosses between modes, such as "
            f"pm.sample_smc. To start a chain in each mode, call {rerun}, where p is this problem."
        )
    starts = sorted([home, *modes], key=lambda mode: -mode.log_weight)
    chains = max(trace.dataset.sizes["chain"], len(starts))
    return MissedMode(
        Status.MISSED_MODE, trace.label(first.named[0]), None, evidence, remedy,
        place=first.place(), weight=first.mode.weight, shift=trace.labelled(shift),
        initvals=[dict(starts[chain % len(starts)].initvals) for chain in range(chains)],
        relabelled=relabelled, modes=modes,
    )  # fmt: skip


def _columns(values: xr.Dataset, trace: Trace) -> Array:
    """Lay labelled values out as the trace's columns; NaN where the model has no such variable."""
    flat = np.full(trace.size, np.nan)
    for name, (part, own) in trace.layout.items():
        if name in values and set(values[name].dims) == set(own):
            flat[part] = (
                values[name].reindex_like(trace.dataset[name]).transpose(*own).values.ravel()
            )
    return flat


def _in_units(offset: Array, unit: Array) -> Array:
    """Return ``|offset| / unit``, with 0 where either is unknown."""
    with np.errstate(all="ignore"):
        ratio: Array = np.abs(offset) / unit
    return np.where(np.isnan(ratio), 0, ratio)


def _apart(first: float, second: float) -> tuple[str, str]:
    """Write two numbers with three digits, or as many more as tell them apart."""
    ratio = max(abs(first), abs(second)) / abs(first - second) if first != second else 1
    digits = max(3, 2 + math.ceil(math.log10(ratio))) if math.isfinite(ratio) else 3
    return f"{first:.{digits}g}", f"{second:.{digits}g}"


def _weight(mode: Mode) -> str:
    if mode.weight > 0.995:
        return "over 99%"
    if mode.weight >= 0.001:
        return f"about {float(f'{100 * mode.weight:.2g}'):g}%"
    return f"about {mode.weight:.0e}" if mode.weight > 1e-300 else "under 1e-300"


def _others(count: int) -> str:
    return f" {count} more such mode{'s were' if count > 1 else ' was'} found." * (count > 0)
