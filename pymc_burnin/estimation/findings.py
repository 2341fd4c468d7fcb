"""What can be wrong with a trace, as numbers. The report puts them into words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum


class Status(StrEnum):
    """The verdict on a run or a variable. Reasons are listed with the leading one first."""

    OK = "ok"
    NOT_MARKOV = "not a Markov chain"
    FROZEN = "frozen"
    PERIODIC = "periodic"
    NOT_SETTLED = "not settled"
    CHAINS_DISAGREE = "chains disagree"
    MISSED_MODE = "missed mode"
    CONTRADICTED = "constants contradicted"
    DIVERGENCES = "divergences"
    TOO_SHORT = "too short"
    MISSING_VALUES = "missing values"
    HEAVY_TAIL = "heavy tail"
    CONSTANT = "constant"

    def __repr__(self) -> str:
        return repr(self.value)


class Evidence(StrEnum):
    """The check that failed. Several lead to the same status."""

    NOT_MARKOV = "not Markov"
    ALL_CONSTANT = "all constant"
    HELD = "held"
    CYCLE = "cycle"
    LATE_ARRIVAL = "late arrival"
    DRIFT = "drift"
    ONE_VISIT = "one visit"
    OFFSET = "offset"
    SLOWER_THAN_SUPPLIED = "slower than supplied"
    DIVERGENCES = "divergences"
    FEW_DRAWS = "few draws"
    FEW_RELAXATIONS = "few relaxations"
    UNRESOLVED = "unresolved"
    RECIPE_TOO_LONG = "recipe too long"
    MISSING = "missing"
    UNDEFINED = "undefined"
    TAIL = "tail"
    NEVER_VARIES = "never varies"
    FAR_QUANTILE = "far quantile"

    @property
    def status(self) -> Status:
        return _STATUS[self]


_STATUS = {
    Evidence.NOT_MARKOV: Status.NOT_MARKOV,
    Evidence.ALL_CONSTANT: Status.FROZEN,
    Evidence.HELD: Status.FROZEN,
    Evidence.CYCLE: Status.PERIODIC,
    Evidence.LATE_ARRIVAL: Status.NOT_SETTLED,
    Evidence.DRIFT: Status.NOT_SETTLED,
    Evidence.ONE_VISIT: Status.NOT_SETTLED,
    Evidence.OFFSET: Status.CHAINS_DISAGREE,
    Evidence.SLOWER_THAN_SUPPLIED: Status.CONTRADICTED,
    Evidence.DIVERGENCES: Status.DIVERGENCES,
    Evidence.FEW_DRAWS: Status.TOO_SHORT,
    Evidence.FEW_RELAXATIONS: Status.TOO_SHORT,
    Evidence.UNRESOLVED: Status.TOO_SHORT,
    Evidence.RECIPE_TOO_LONG: Status.TOO_SHORT,
    Evidence.MISSING: Status.MISSING_VALUES,
    Evidence.UNDEFINED: Status.MISSING_VALUES,
    Evidence.TAIL: Status.HEAVY_TAIL,
    Evidence.NEVER_VARIES: Status.CONSTANT,
    Evidence.FAR_QUANTILE: Status.TOO_SHORT,
}
_POSITIONS = ("draw", "start", "end")


@dataclass(frozen=True)
class Finding:
    """One failed check. `column` and `chain` are positions; `draws_needed` is a chain's total."""

    evidence: Evidence
    column: int | None = None
    chain: int | None = None
    draws_needed: int | None = None
    figures: Mapping[str, float] = field(default_factory=dict)

    @property
    def voids_run(self) -> bool:
        """Whether it takes the bound from every variable, and not just from its own."""
        return self.evidence.status not in (Status.MISSING_VALUES, Status.HEAVY_TAIL)

    def shifted(self, draws: int) -> "Finding":
        """Count its positions from `draws` earlier."""
        moved = {name: self.figures[name] + draws for name in _POSITIONS if name in self.figures}
        needed = self.draws_needed and self.draws_needed + draws
        return replace(self, draws_needed=needed, figures={**self.figures, **moved})
