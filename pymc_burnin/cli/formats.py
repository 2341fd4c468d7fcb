"""A diagnosis as a table, as CSV and as JSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import NoAnswerError
from pymc_burnin.report.table import SummaryTable
from pymc_burnin.report.targets import Target

# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Goal:
    """How a run stands against ``--target``."""

    met: bool
    draws_needed: int | None
    reason: str | None = None  # why no number of draws can be given

    @classmethod
    def of(cls, found: Diagnosis, target: Target, quantiles: Sequence[float] | None) -> Goal:
        met = found.shortfall(target, quantiles) <= 1
        try:
            return cls(met, found.draws_needed(target, quantiles))
        except NoAnswerError as error:
            # The run's own problems are printed anyway.
            known = str(error) == str(found.no_answer("number of draws"))
            return cls(met, None, "There is no bound to hold against it." if known else str(error))

    def __str__(self) -> str:
        if self.met:
            return "Target met."
        if self.draws_needed is None:
            return f"Target missed. {self.reason}"
        return f"Target missed: it takes {self.draws_needed:,} kept draws a chain."


def as_table(found: Diagnosis, table: SummaryTable, _: Goal | None) -> str:
    return "\n".join([*found.headline(), "", table.displayed().to_string()])


def as_csv(_found: Diagnosis, table: SummaryTable, _: Goal | None) -> str:
    inert = pd.DataFrame(table).rename(_inert)
    if "worst" in inert:
        inert = inert.assign(worst=inert["worst"].map(_inert))
    return str(inert.to_csv(index_label="variable", na_rep="nan", lineterminator="\n"))[:-1]


def as_json(found: Diagnosis, table: SummaryTable, goal: Goal | None) -> str:
    names = (
        "status",
        "n0",
        "chains",
        "draws",
        "beta",
        "beta_upper",
        "gap",
        "divergences",
        "stalls",
        "notes",
    )
    document = {name: getattr(found, name) for name in names} | {
        "file_cut": found.file_cut and asdict(found.file_cut),
        "problems": [asdict(problem) for problem in found.problems],
        "target": goal and {"met": goal.met, "draws_needed": goal.draws_needed},
        "variables": table.reset_index(names="variable").to_dict("records"),
    }
    return json.dumps(_finite(document), indent=2, allow_nan=False, default=str)


WRITERS = {"table": as_table, "csv": as_csv, "json": as_json}


def _inert(label: str) -> str:
    label = label.replace("\r", " ")  # which the csv module does not quote here
    return f"'{label}" if label.startswith("\t") or label.lstrip()[:1] in FORMULA_STARTS else label


def _finite(value: Any) -> Any:
    """Replace inf and nan, which JSON lacks, by null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
