"""A diagnosis as a table, as CSV and as JSON."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import NoAnswerError
from pymc_burnin.report.summary import summary
from pymc_burnin.report.table import DISPLAYED
from pymc_burnin.report.targets import Target

# A spreadsheet runs a cell that starts with one of these.
FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Goal:
    """How a run stands against ``--target``."""

    met: bool
    draws_needed: int | None

    @classmethod
    def of(cls, found: Diagnosis, target: Target) -> "Goal":
        try:
            needed = found.draws_needed(target)
        except NoAnswerError:
            needed = None
        return cls(found.shortfall(target) <= 1, needed)

    def __str__(self) -> str:
        if self.met:
            return "Target met."
        if self.draws_needed is None:
            return "Target missed: there is no bound to hold against it."
        return f"Target missed: it takes {self.draws_needed:,} kept draws a chain."


def as_table(found: Diagnosis, _: Goal | None) -> str:
    return "\n".join([*found.headline(), "", _table(found).to_string(float_format=DISPLAYED)])


def as_csv(found: Diagnosis, _: Goal | None) -> str:
    table = _table(found).rename(_inert)
    return str(table.to_csv(index_label="variable", na_rep="nan", lineterminator="\n"))[:-1]


def as_json(found: Diagnosis, goal: Goal | None) -> str:
    names = ("status", "n0", "chains", "draws", "beta", "beta_upper", "gap", "notes")
    document = {name: getattr(found, name) for name in names} | {
        "problems": [asdict(problem) for problem in found.problems],
        "target": goal and asdict(goal),
        "variables": _table(found).reset_index(names="variable").to_dict("records"),
    }
    return json.dumps(_finite(document), indent=2, allow_nan=False, default=str)


WRITERS = {"table": as_table, "csv": as_csv, "json": as_json}


def _table(found: Diagnosis) -> pd.DataFrame:
    return pd.DataFrame(summary(found))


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
