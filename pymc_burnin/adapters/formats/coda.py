"""CODA, from JAGS and BUGS: rows of step and value, and an index of each variable's rows."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from pymc_burnin.adapters.formats import existing, numbered_files
from pymc_burnin.adapters.sheet import Companion, Sheet, from_long
from pymc_burnin.adapters.table import Table
from pymc_burnin.estimation.columns import Array

CHAIN = re.compile(r"chain\d+(?=\.txt$)", re.IGNORECASE)
ENTRY = re.compile(r"(?<![^\r\n])([^\r\n]*?\S)([ \t]+)(\d+)([ \t]+)(\d+)(?=[ \t]*(?:[\r\n]|$))")


def index_of(path: Path) -> Path:
    """``CODAchain1.txt`` goes with ``CODAindex.txt``, and ``line.out`` with ``line.ind``."""
    name = CHAIN.sub("index", path.name)
    return path.with_suffix(".ind") if name == path.name else path.with_name(name)


def chain_files(path: Path) -> list[Path] | None:
    name = path.name.lower()
    if not name.endswith((".ind", "index.txt")):
        return None
    chains = numbered_files(
        path.parent,
        lambda p: p.suffix.lower() in (".out", ".txt") and index_of(p).name.lower() == name,
    )
    return chains or None


def read_table(table: Table) -> Sheet | None:
    frame = table.frame
    if table.named or frame.shape[1] != 2 or not (index := existing(index_of(table.path))):
        return None
    text = index.read_bytes().decode(errors="surrogateescape")
    entries = [(m[1].strip('\ufeff" \t'), int(m[3]), int(m[5])) for m in ENTRY.finditer(text)]
    if not entries or any(re.search("[\udc80-\udcff]", name) for name, _, _ in entries):
        raise ValueError(f"'{index}' is no CODA index in UTF-8, of names with first and last rows.")
    names, firsts, lasts = map(np.array, zip(*sorted(entries, key=lambda e: e[1]), strict=True))
    if (firsts != np.append(0, lasts[:-1]) + 1).any() or lasts[-1] != len(frame):
        raise ValueError(
            f"It has {len(frame):,} rows, but '{index}' does not list each of them once: "
            f"it ends at row {lasts[-1]:,}."
        )

    def renumbered(kept: Array) -> bytes:
        before = np.append(0, np.cumsum(kept))

        def entry(m: re.Match[str]) -> str:
            return f"{m[1]}{m[2]}{before[int(m[3]) - 1] + 1}{m[4]}{before[int(m[5])]}"

        return ENTRY.sub(entry, text).encode(errors="surrogateescape")

    variable = np.repeat(names.astype(object), lasts - firsts + 1)
    sheet = from_long(None, frame[0].to_numpy(), variable, frame[1].to_numpy())
    return replace(sheet, companion=Companion(index_of, renumbered))
