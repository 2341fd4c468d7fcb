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

# A mode's log weight is raised by this many standard errors before it is called negligible.
CAUTION = 2.0
# A weight whose logarithm has a larger error than this is given as a range.
ROUGH = 0.5
# A mode's mean is known to about a tenth of its sd, so an offset under this many sd may be noise.
LEAST_OFFSET = 0.5
# A scalar without a bound is held to the error of a hundred independent draws, in sd.
DEFAULT_ERROR = 0.1
# The chains have reached a mode once they give it this share of its weight. From there on, the
# draws show for themselves how well they mix.
REACHED = 0.5
# A draw counts as in a mode within this many of its sd. That can be told only in scalars where the
# mode and the draws are further apart than this many times their two sds together.
WITHIN, SEPARATE = 2.5, 1.5
# A mode is the main one if all the others together have less than this weight.
OUTWEIGHED = 0.01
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
        A start for each chain of a new run, with at least one in the draws' own mode and in each
        that matters. The first is in the heaviest.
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
    threats = {one: _in_units(one.utmost, allowed).max() for one in missed}
    missed.sort(key=lambda one: -threats[one])
    shift = sum((one.pull for one in missed), np.zeros(trace.size))
    # Modes that are each harmless can add up.
    if missed and max(threats[missed[0]], _in_units(shift, allowed).max()) > 1:
        grave = missed[:1] + [one for one in missed[1:] if threats[one] > 1]
        problem = _problem(grave, shift, search.home, trace, sd, allowed)
        return Judgement(problem, (), f"{searched} and found a mode that no chain reached.")
    if slight := [one for one in missed if one.mode.isolated]:
        note = (
            f"The model has another mode at {slight[0].where()}, with a weight of "
            f"{_weight(slight[0].mode)}. It would move no mean by as much as its bound."
            + _others(len(slight) - 1)
        )
        return Judgement(None, (note,), f"{searched} and found no missed mode that matters.")
    return Judgement(None, (), clear)


class _Comparison:
    """One mode beside the trace.

    `pull` is how far it would move each column's mean: NaN if the model has no such variable.
    `utmost` is how far it could.
    """

    def __init__(
        self, mode: Mode, home: Mode, trace: Trace, mean: Array, sd: Array, n0: int
    ) -> None:
        self.mode, self._scalars = mode, Trace(home.mean)
        self._there, self._here, self._spread, home_sd = (
            _columns(values, self._scalars) for values in (mode.mean, home.mean, mode.sd, home.sd)
        )
        apart = _in_units(self._there - self._here, self._spread + home_sd)
        # The place is given in the variables that the user wrote priors for.
        free = np.repeat(
            [name in mode.initvals for name in self._scalars.layout],
            [part.stop - part.start for part, _ in self._scalars.layout.values()],
        )
        first, *rest = np.argsort(np.where(free, -apart, 1), kind="stable")[:MAX_NAMED].tolist()
        self._named = [
            first,
            *(c for c in rest if free[c] and apart[c] > LEAST_NAMED * apart[first]),
        ]
        self.visited = self._share_of_draws(trace, n0) if apart[first] > SEPARATE else mode.visited

        offset = _columns(mode.mean, trace) - mean
        offset[_in_units(offset, _columns(mode.sd, trace)) < LEAST_OFFSET] *= 0
        self.pull = max(mode.weight - self.visited, 0) * offset
        # A variable that the model does not know may differ as much as any that it does.
        farthest = min(_in_units(self._there - self._here, home_sd).max(), 1e300)
        unknown = ~np.isfinite(offset)
        most = _weight_range(mode)[1] if mode.isolated else mode.weight
        self.utmost = max(most - self.visited, 0) * np.where(unknown, farthest * sd, offset)

    def place(self) -> dict[str, float]:
        return {self._scalars.label(scalar): float(self._there[scalar]) for scalar in self._named}

    def where(self) -> str:
        return ", ".join(
            "'{}' = {} (the draws have {})".format(
                self._scalars.label(scalar), *_apart(self._there[scalar], self._here[scalar])
            )
            for scalar in self._named
        )

    def _share_of_draws(self, trace: Trace, n0: int) -> float:
        """Return the share of the kept draws that lie in the mode, in all its named scalars."""
        inside = []
        for scalar in self._named:
            name, position = self._scalars.locate(scalar)
            if name in trace.layout and trace.layout[name][1] == self._scalars.layout[name][1]:
                values = trace.dataset[name].isel({**position, "draw": slice(n0, None)})
                drawn = values.transpose("chain", "draw").values
                distance = np.abs(drawn - self._there[scalar])
                nearer = distance < np.abs(drawn - self._here[scalar])
                inside.append(nearer & (distance <= WITHIN * self._spread[scalar]))
        return float(np.all(inside, axis=0).mean()) if inside else self.mode.visited


def _problem(
    grave: Sequence[_Comparison], shift: Array, home: Mode, trace: Trace, sd: Array, allowed: Array
) -> MissedMode:
    first, modes = grave[0], tuple(one.mode for one in grave)
    evidence = (
        f"no chain reached the mode at {first.where()}, whose weight is {_weight(first.mode)}."
        + _others(len(grave) - 1)
    )
    column = int(_in_units(shift, allowed).argmax())
    if abs(shift[column]) > allowed[column]:
        evidence += (
            f" The mean of '{trace.label(column)}' would move by {shift[column]:+.3g}, which is "
            f"{_rounded(_in_units(shift, sd)[column])} sd of the draws."
        )
    if relabelled := all(mode.relabelled for mode in modes):
        evidence += " Only labels are swapped, so quantities that ignore the labels are right."
        remedy = "Order the components, as with an ordered transform, and sample again."
    elif first.mode.weight > 1 - OUTWEIGHED and first.mode.log_error < ROUGH:
        remedy = (
            "The chains sit in a minor mode. Start them in the main one, with "
            'pm.sample(initvals=p.initvals[0], init="adapt_diag"), where p is this problem.'
        )
    else:
        remedy = (
            "Rule a mode out with the prior, or use a sampler that crosses between modes, such as "
            "pm.sample_smc. To start a chain in each mode, call pm.sample(initvals=p.initvals, "
            'chains=len(p.initvals), init="adapt_diag"), where p is this problem.'
        )
    starts = sorted([home, *modes], key=lambda mode: -mode.log_weight)
    chains = max(trace.dataset.sizes["chain"], len(starts))
    return MissedMode(
        Status.MISSED_MODE, next(iter(first.place())), None, evidence, remedy,
        place=first.place(), weight=first.mode.weight, shift=trace.labelled(shift),
        initvals=[dict(starts[chain % len(starts)].initvals) for chain in range(chains)],
        relabelled=relabelled, modes=modes,
    )  # fmt: skip


def _columns(values: xr.Dataset, trace: Trace) -> Array:
    """Lay labelled values out as the trace's columns; NaN where the model has no such variable."""
    flat = np.full(trace.size, np.nan)
    for name, (part, own) in trace.layout.items():
        if name in values and set((one := values.variables[name]).dims) == set(own):
            if dict(one.sizes) != own:
                one = values[name].reindex_like(trace.dataset[name]).variable
            flat[part] = one.transpose(*own).values.ravel()
    return flat


def _in_units(offset: Array, unit: Array) -> Array:
    """Return ``|offset| / unit``, with 0 where either is unknown."""
    with np.errstate(all="ignore"):
        ratio: Array = np.abs(offset) / unit
    return np.where(np.isnan(ratio), 0, ratio)


def _weight_range(mode: Mode) -> Array:
    log_odds = mode.log_weight - math.log(max(1 - mode.weight, 1e-16))
    limits: Array = special.expit(log_odds + CAUTION * mode.log_error * np.array([-1, 1]))
    return limits


def _weight(mode: Mode) -> str:
    least, most = _weight_range(mode)
    if least > 0.99:
        return "over 99%"
    if mode.log_error > ROUGH:
        return f"between {_share(least)} and {_share(most)}"
    return f"about {_share(mode.weight)}"


def _share(weight: float) -> str:
    return f"{_rounded(100 * weight)}%" if weight >= 0.001 else f"{weight:.0e}"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"


def _apart(first: float, second: float) -> tuple[str, str]:
    """Write two numbers with three digits, or as many more as tell them apart."""
    ratio = max(abs(first), abs(second)) / abs(first - second) if first != second else 1
    digits = max(3, 2 + math.ceil(math.log10(ratio))) if math.isfinite(ratio) else 3
    return f"{first:.{digits}g}", f"{second:.{digits}g}"


def _others(count: int) -> str:
    return f" {count} more such mode{'s were' if count > 1 else ' was'} found." * (count > 0)
