"""What can be wrong with a trace, as numbers. The report puts them into words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum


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


class Evidence(Enum):
    """The check that failed. Several lead to the same status."""

    NOT_MARKOV = 1, Status.NOT_MARKOV
    ALL_CONSTANT = 2, Status.FROZEN
    HELD = 3, Status.FROZEN
    CYCLE = 4, Status.PERIODIC
    REPLAY = 5, Status.PERIODIC
    LATE_ARRIVAL = 6, Status.NOT_SETTLED
    ONE_VISIT = 7, Status.NOT_SETTLED
    OFFSET = 8, Status.CHAINS_DISAGREE
    SLOWER_THAN_SUPPLIED = 9, Status.CONTRADICTED
    DIVERGENCES = 10, Status.DIVERGENCES
    FEW_DRAWS = 11, Status.TOO_SHORT
    FEW_RELAXATIONS = 12, Status.TOO_SHORT
    RECIPE_TOO_LONG = 13, Status.TOO_SHORT
    MISSING = 14, Status.MISSING_VALUES
    UNDEFINED = 15, Status.MISSING_VALUES
    TAIL = 16, Status.HEAVY_TAIL
    NEVER_VARIES = 17, Status.CONSTANT
    FAR_QUANTILE = 18, Status.TOO_SHORT

    def __init__(self, _: int, status: Status) -> None:
        self.status = status


ONE_COLUMN = (Status.MISSING_VALUES, Status.HEAVY_TAIL)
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
    def of_one_column(self) -> bool:
        """Whether it says nothing of the run, and so counts only if its column is reported."""
        return self.evidence.status in ONE_COLUMN

    @property
    def voids_run(self) -> bool:
        """Whether it takes the bound from every column."""
        return not self.of_one_column and self.evidence is not Evidence.DIVERGENCES

    def shifted(self, draws: int) -> Finding:
        """Count its positions from `draws` earlier."""
        moved = {name: self.figures[name] + draws for name in _POSITIONS if name in self.figures}
        needed = self.draws_needed and self.draws_needed + draws
        return replace(self, draws_needed=needed, figures={**self.figures, **moved})


def voided(findings: list[Finding]) -> bool:
    return any(finding.voids_run for finding in findings)
