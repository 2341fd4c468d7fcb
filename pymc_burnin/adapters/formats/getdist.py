"""GetDist, CosmoMC and Cobaya: a row's repeats, minus its log density, then the variables."""

import re
from pathlib import Path

from pymc_burnin.adapters.formats import existing, numbered_files
from pymc_burnin.adapters.sheet import Companion, Sheet
from pymc_burnin.adapters.table import Table

LEADING = ["weight", "minuslogpost"]


def names_of(path: Path) -> Path:
    """``root_1.txt`` and ``root.txt`` go with ``root.paramnames``."""
    own = path.with_suffix(".paramnames")
    return own if own.exists() else own.with_stem(re.sub(r"(?<=.)[._]\d+$", "", path.stem))


def chain_files(path: Path) -> list[Path] | None:
    if path.suffix.lower() != ".paramnames":
        return None
    chain = re.compile(rf"{re.escape(path.stem)}([._]\d+)?\.txt", re.IGNORECASE)
    return numbered_files(path.parent, lambda p: bool(chain.fullmatch(p.name))) or None


def read_table(table: Table) -> Sheet | None:
    frame, companion = table.frame, None
    if not table.named and (listing := existing(names_of(table.path))):
        content = listing.read_bytes()
        lines = content.decode("utf-8-sig", errors="replace").splitlines()
        # A star marks a derived parameter, and its label in LaTeX follows the name.
        names = [line.split()[0].rstrip("*") for line in lines if line.strip()[:1] not in "#"]
        if len(names) != frame.shape[1] - 2:
            raise ValueError(
                f"It has {frame.shape[1] - 2} parameters, but '{listing}' names {len(names)}."
            )
        frame = frame.set_axis([" weight", " minuslogpost", *names], axis=1)
        companion = Companion(names_of, lambda _: content)
    elif [str(name).lower() for name in frame.columns[:2]] != LEADING or any(
        str(name).lower() == "chain" for name in frame.columns
    ):
        return None
    return Sheet(
        frame,
        list(frame.columns[2:]),
        {"lp": -frame.iloc[:, 1]},
        chain=table.part,
        repeats=frame.iloc[:, 0],
        companion=companion,
    )
