"""One module for each program's files. A new module is found by being here.

Each defines one of these, which return None for a file that is not theirs:

- ``read_table(table: Table) -> Sheet | None`` says what the columns of a text file mean;
- ``read_file(path: Path) -> xarray.DataTree | None`` reads any other file.

It may also define ``chain_files(path: Path) -> list[Path] | None``, which returns the chains that
go with an index or a list of names.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any


def ask(question: str, subject: Any) -> Any:
    """Return the answer of the first format that has one."""
    answers = (function(subject) for function in _functions(question))
    return next((answer for answer in answers if answer is not None), None)


def existing(path: Path) -> Path | None:
    """Find a file in any letter case, as Windows and macOS do."""
    if path.is_file():
        return path
    return next((p for p in path.parent.iterdir() if p.name.lower() == path.name.lower()), None)


def numbered_files(folder: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """List files so that chain 10 comes after chain 9."""
    return sorted(filter(is_wanted, folder.iterdir()), key=lambda p: (len(p.name), p.name))


@functools.cache
def _functions(name: str) -> list[Callable[[Any], Any]]:
    found = pkgutil.iter_modules(__path__, f"{__name__}.")
    modules = [importlib.import_module(module.name) for module in found]
    return [getattr(module, name) for module in modules if hasattr(module, name)]
