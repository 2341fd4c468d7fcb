"""Files and stores that are unusual, damaged or not traces."""

import json

import numpy as np
import pytest
import zarr

import pymc_burnin as pb
from tests.traces import ar, assert_same_answer, posterior, tree


def test_a_file_without_groups_is_the_posterior(tmp_path):
    posterior().to_netcdf(tmp_path / "flat.nc")
    assert_same_answer(pb.diagnose(str(tmp_path / "flat.nc")), pb.diagnose(posterior()))


def test_a_small_file_is_closed_after_reading(tmp_path):
    path = tmp_path / "trace.nc"
    tree().to_netcdf(path)
    trimmed = pb.trim(path)
    trimmed.to_netcdf(path)
    assert pb.diagnose(path).draws == 1000 - trimmed.attrs["burnin_n0"] < 901


def test_the_layout_of_pymc_5s_zarr_trace(tmp_path):
    """Zeros are draws although they are the fill value, and pickles are passed over."""
    flips = (ar(0.3) > 0).astype(int)
    root = zarr.open_group(str(tmp_path), zarr_format=2)
    dims = {"_ARRAY_DIMENSIONS": ["chain", "draw"]}
    for name in ("posterior/b", "sample_stats/warning"):
        array = zarr.zeros(flips.shape, dtype=int, store=root.store, path=name, zarr_format=2)
        array[:] = flips
        array.attrs.update(dims)
    zarr.zeros((), dtype=int, store=root.store, path="_sampling_state/tuning_steps", zarr_format=2)
    metadata = tmp_path / "sample_stats" / "warning" / ".zarray"
    pickled = {"dtype": "|O", "fill_value": None, "filters": [{"id": "pickle", "protocol": 5}]}
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | pickled))
    assert_same_answer(pb.diagnose(tmp_path), pb.diagnose(flips))


@pytest.mark.filterwarnings("ignore::UserWarning:zarr")
def test_packed_values_are_unpacked(tmp_path):
    packing = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -9999}
    draws = posterior()[["mu"]]
    draws.to_zarr(tmp_path / "packed.zarr", encoding={"mu": packing})
    sd = pb.diagnose(tmp_path / "packed.zarr").sd["mu"]
    np.testing.assert_allclose(sd, pb.diagnose(draws).sd["mu"], rtol=1e-3)


def test_unreadable_paths_name_the_cause(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no file or Zarr store at .*absent\.nc"):
        pb.diagnose(tmp_path / "absent.nc")
    with pytest.raises(ValueError, match="format is not recognised"):
        pb.diagnose(tmp_path)
    path = tmp_path / "trace.nc"
    tree().to_netcdf(path)
    whole = path.read_bytes()
    for content, cause in [(whole[:9000], "truncated"), (b"a,b\n", "format"), (b"", "format")]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"not a readable netCDF file .*{cause}"):
            pb.diagnose(path)
