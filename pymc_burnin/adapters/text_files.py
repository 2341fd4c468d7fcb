"""Chains in text files: read together, and written back without their burn-in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from pymc_burnin.adapters import formats
from pymc_burnin.adapters.frames import frame_sheet
from pymc_burnin.adapters.sheet import Companion, Sheet, is_whole
from pymc_burnin.adapters.stacking import stack
from pymc_burnin.adapters.table import Table, copy_lines, read_table
from pymc_burnin.estimation.columns import Array

Writer = Callable[[Path, int], None]  # writes to a path, without this many draws


@dataclass(frozen=True)
class Text:
    path: Path
    lines: Array  # of its rows
    sheet: Sheet

    def write(self, target: Path, n0: int) -> None:
        copy_lines(self.path, target, self.lines[~self.sheet.kept(n0)])

    def write_companion(self, companion: Companion, target: Path, n0: int) -> None:
        target.write_bytes(companion.content(self.sheet.kept(n0)))


@dataclass(frozen=True)
class TextFiles:
    texts: Sequence[Text]
    groups: dict[str, xr.Dataset]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for text in self.texts for note in text.sheet.notes))

    @property
    def paths(self) -> list[Path]:
        """Every file that was read."""
        beside = (t.sheet.companion.beside(t.path) for t in self.texts if t.sheet.companion)
        return [text.path for text in self.texts] + [formats.existing(p) or p for p in beside]

    def writers(self, targets: Sequence[Path]) -> dict[Path, Writer]:
        """Return what writes each file, given where each chain file is to go."""
        writers: dict[Path, Writer] = {}
        for text, target in zip(self.texts, targets, strict=True):
            if companion := text.sheet.companion:
                if companion.beside(target) == target:
                    raise ValueError(f"'{target}' is a name for the file that goes with a chain.")
                writers[companion.beside(target)] = partial(text.write_companion, companion)
            writers[target] = text.write
        return writers

    def to_tree(self) -> xr.DataTree:
        # A tree takes a slash for a path, so its look-alike stands in.
        return xr.DataTree.from_dict(
            {
                group: data.rename(
                    {n: str(n).replace("/", "∕") for n in data.variables if "/" in str(n)}
                )
                for group, data in self.groups.items()
            }
        )


def read_text(path: Path) -> Text:
    table = read_table(path)
    sheet = formats.ask("read_table", table) or _plain(table)
    if (twice := sheet.frame.columns.duplicated()).any():
        raise ValueError(f"It has more than one column named {sheet.frame.columns[twice][0]!r}.")
    notes = [*table.notes, *sheet.notes]
    if sheet.chain is None and len(sheet.chains) > 1:
        notes.append(f"'{path.name}' is read as {len(sheet.chains)} chains, joined end to end.")
    return Text(path, table.frame.index.to_numpy(), replace(sheet, notes=notes))


def combine(texts: Sequence[Text]) -> TextFiles:
    first, sheets = texts[0], [text.sheet for text in texts]
    for text in texts[1:]:
        names = ({*one.sheet.variables, *one.sheet.records} for one in (first, text))
        if odd := sorted(map(str, set.symmetric_difference(*names))):
            raise ValueError(
                f"'{first.path}' and '{text.path}' are not chains of one model: "
                f"only one of them has {odd[0]!r}."
            )
    groups = stack(sheets, from_files=True)
    if groups["posterior"].sizes["draw"] == 0:
        raise ValueError(f"'{first.path}' has no draws after its warm-up yet.")
    return TextFiles(texts, groups)


def _plain(table: Table) -> Sheet:
    frame, notes = table.frame, []
    if not table.named:
        first = frame[0].to_numpy()
        counts = first.dtype.kind == "f" and is_whole(first).all() and (first >= 0).all()
        if counts and frame.shape[1] > 1 and (np.diff(first) <= 0).any():
            raise ValueError(
                "It has no header, and its first column may hold weights or step numbers. Add a "
                "header; a CODA chain needs its index beside it, and a GetDist one its .paramnames."
            )
        frame = frame.rename(columns="x[{}]".format)
        notes = ["The columns have no names, so they are called x[0], x[1] and so on."]
    sheet = frame_sheet(frame)
    unplaced = sheet.chain is None and sheet.step is None and table.headers
    if unplaced:
        notes.append(f"'{table.path.name}' is read as a new chain wherever its header comes again.")
    chain = table.part if unplaced else sheet.chain
    return replace(sheet, chain=chain, notes=[*notes, *sheet.notes])
