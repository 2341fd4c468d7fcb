"""A netCDF file that always holds a whole trace of the run so far."""

import glob
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import xarray as xr
from pandas.api.types import infer_dtype

from pymc_burnin.adapters.writing import write_trace
from pymc_burnin.sampling.groups import WARNING_STAT, Groups, drop_variables
from pymc_burnin.sampling.labels import with_text_labels

# Between two checks the file is renewed this often, or less if a write takes over 2% of that.
INTERVAL_SECONDS = 10.0
INTERVAL_PER_WRITE = 50
DRAFT_PREFIX = ".pymc-burnin-checkpoint-"


class Checkpoint:
    """Writes to ``path``. A file that is there already is moved aside, unless it is ``resume``."""

    def __init__(self, path: str | os.PathLike[str], resume: Any, say: Callable[[str], None]):
        self._path, self._say = Path(path).expanduser().resolve(), say
        if self._path.is_dir() or self._path.suffix.lower() == ".zarr":
            raise ValueError(f"checkpoint must name a netCDF file, such as run.nc, not '{path}'.")
        if not self._path.parent.is_dir():
            raise FileNotFoundError(f"There is no folder '{self._path.parent}' for the checkpoint.")
        self._draft().cleanup()  # Fails now if the folder cannot be written to.
        # A job that was killed while it wrote has left a draft, which can be as large as the trace.
        for draft in [*self._path.parent.glob(f"{DRAFT_PREFIX}*/{glob.escape(self._path.name)}")]:
            shutil.rmtree(draft.parent, ignore_errors=True)
        is_path = isinstance(resume, str | os.PathLike)
        self._ours = is_path and Path(resume).expanduser().resolve() == self._path
        self._due = time.perf_counter() + INTERVAL_SECONDS

    @property
    def is_due(self) -> bool:
        return time.perf_counter() >= self._due

    def write(self, gather: Callable[[], tuple[Groups, dict[str, Any]]]) -> None:
        """Replace the file. A failure, such as a full disk, leaves the old one and the run."""
        started = time.perf_counter()
        try:
            groups, attrs = gather()
            groups = drop_variables(groups, WARNING_STAT + _objects_in(groups), "sample_stats")
            groups = {name: with_text_labels(group) for name, group in groups.items()}
            tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **groups})
            with self._draft() as folder:
                draft = Path(folder, self._path.name)
                write_trace(tree, draft)
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())  # Or a power cut could leave the name on an empty file.
                self._spare_older_file()
                draft.replace(self._path)
        except Exception as error:
            self._say(f"The checkpoint '{self._path}' could not be written: {error}")
        now = time.perf_counter()
        self._due = now + max(INTERVAL_SECONDS, INTERVAL_PER_WRITE * (now - started))

    def _draft(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=self._path.parent)

    def _spare_older_file(self) -> None:
        if not self._ours and self._path.exists() and self._path.stat().st_size:
            names = (self._path.with_stem(f"{self._path.stem}.{number}") for number in count(1))
            spared = self._path.rename(next(name for name in names if not name.exists()))
            self._say(f"The file that was at '{self._path}' is now '{spared.name}'.")
        self._ours = True


def _objects_in(groups: Groups) -> list[Any]:
    """Name the variables that hold objects other than text, as a step's statistics may."""
    variables = (item for group in groups.values() for item in group.data_vars.variables.items())
    objects = ((name, v.values.ravel()) for name, v in variables if v.dtype.kind == "O")
    return [name for name, values in objects if infer_dtype(values) not in ("string", "empty")]
