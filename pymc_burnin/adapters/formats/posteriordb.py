"""posteriordb's reference draws: zipped JSON, with an object of draws by name for each chain."""

import json
import zipfile
from pathlib import Path

import xarray as xr

from pymc_burnin.adapters.arrays import from_arrays

# Python holds parsed JSON in several times its size.
MAX_JSON_BYTES = 2**30


def read_file(path: Path) -> xr.DataTree | None:
    if not path.name.lower().endswith(".json.zip"):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            member = archive.infolist()[0]
            if member.file_size > MAX_JSON_BYTES:
                raise ValueError("It unpacks to more than the limit of 1 GB.")
            chains = json.loads(archive.read(member))
        draws = {name: [chain[name] for chain in chains] for name in chains[0]}
    except (zipfile.BadZipFile, LookupError, TypeError) as error:
        raise ValueError("It is no zipped list of chains, each with its draws by name.") from error
    return xr.DataTree.from_dict({"posterior": from_arrays(draws)})
