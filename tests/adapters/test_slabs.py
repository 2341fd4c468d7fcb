"""Traces that are read in slabs, from disk or through Dask, at a thousandth of the real sizes."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import dask
import dask.array
import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from xarray.core.indexing import LazilyIndexedArray, NumpyIndexingAdapter
from zarr.storage import LocalStore

import pymc_burnin as pb
from pymc_burnin.adapters import blocks, files, scratch, selection, slabs
from pymc_burnin.adapters.guarded_file import GuardedFile
from tests.memory import with_peak
from tests.traces import ar, assert_same_answer

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")
DIMS = ("chain", "draw", "unit")
LENGTH = 4 * 500
# The last draw of the first scalar is also looked at, for padding.
PASSES = 2
READS = Path("/proc/self/io")
counts_reads = pytest.mark.skipif(not READS.exists(), reason="needs the system's count of reads")


def so_far(counter):
    return int(dict(line.split(": ") for line in READS.read_text().splitlines())[counter])


@pytest.fixture(scope="module", autouse=True)
def _small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "MAX_LOADED_BYTES", 0)
        patch.setattr(selection, "MAX_LOADED_BYTES", 0)
        patch.setattr(slabs, "HELD_VALUES", 0)
        patch.setattr(slabs, "SLAB_VALUES", 20 * LENGTH)
        patch.setattr(slabs, "MAX_SLAB_VALUES", 40 * LENGTH)
        patch.setattr(slabs, "MAX_DASK_SLAB_VALUES", 50 * LENGTH)
        patch.setattr(blocks, "BLOCK_VALUES", 5 * LENGTH)
        patch.setattr(slabs, "RUN_VALUES", 10)
        yield


@pytest.fixture(scope="module")
def wide():
    values = ar(0.0, 4, 500, 120)
    values[..., 77] = ar(0.8, 4, 500, seed=1)
    values[:, :40, 5] += 25
    return xr.Dataset({"x": (DIMS, values)})


@pytest.fixture(scope="module")
def expected(wide):
    found = pb.diagnose(wide)
    assert (found.status, found.slowest.index[0]) == ("ok", "x[77]")
    assert 40 <= found.n0 <= 50
    return found


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_slabs_give_every_column_once_and_in_order(data):
    sizes = {"chain": 4, "draw": 500} | {dim: data.draw(st.integers(1, 7)) for dim in "abc"}
    dims = data.draw(st.permutations(list(sizes)))
    chunks = {dim: data.draw(st.integers(sizes[dim] // 4 + 1, sizes[dim])) for dim in dims}
    values = np.random.default_rng(0).random([sizes[dim] for dim in dims])
    lazy = LazilyIndexedArray(NumpyIndexingAdapter(values))
    variable = xr.Variable(dims, lazy, encoding={"preferred_chunks": chunks})
    columns = slabs.DatasetColumns([variable, variable.isel(a=0, b=0)])
    parts = list(columns.map(lambda block, index: (block, index), np.arange(columns.size)))
    joined, indices = (np.concatenate(part) for part in zip(*parts, strict=True))
    wanted = [v.transpose(..., "chain", "draw").values for v in (variable, variable.isel(a=0, b=0))]
    np.testing.assert_array_equal(joined, np.concatenate([w.reshape(-1, 4, 500) for w in wanted]))
    np.testing.assert_array_equal(indices, np.arange(len(joined)))


@pytest.mark.parametrize("encoding", [{}, {"zlib": True}, {"chunksizes": (1, 10, 120)}], ids=str)
def test_a_lazy_netcdf_file_is_never_loaded(tmp_path, wide, expected, encoding):
    wide.to_netcdf(tmp_path / "trace.nc", group="posterior", encoding={"x": encoding})
    assert_same_answer(pb.diagnose(tmp_path / "trace.nc"), expected, rtol=1e-3)
    with xr.open_datatree(tmp_path / "trace.nc") as lazy:
        trimmed = pb.trim(lazy)
        assert trimmed["posterior"].sizes["draw"] == 500 - expected.n0
        assert not any(t["posterior/x"].variable._in_memory for t in (lazy, trimmed))


@counts_reads
@pytest.mark.parametrize(
    ("draws", "scalars", "slab", "reads"),
    [(100, 10_000, 1000, PASSES), (10_000, 100, 5, 1 + PASSES)],
    ids=["wide", "long, and so copied"],
)
def test_how_many_bytes_of_a_file_without_chunks_are_read(
    tmp_path, monkeypatch, draws, scalars, slab, reads
):
    monkeypatch.setattr(slabs, "SLAB_VALUES", 4 * draws * slab)
    monkeypatch.setattr(slabs, "MAX_SLAB_VALUES", 4 * draws * slab)
    trace = xr.Dataset({"x": (DIMS, np.random.default_rng(0).normal(size=(4, draws, scalars)))})
    trace.to_netcdf(tmp_path / "trace.nc", group="posterior")
    expected, before = pb.diagnose(trace), so_far("rchar")
    found = pb.diagnose(tmp_path / "trace.nc")
    assert (so_far("rchar") - before) / trace.nbytes == pytest.approx(reads, abs=0.5)
    assert_same_answer(found, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("chunks", "reads"),
    [((2, 250, 15), PASSES), ((2, 250, 30), PASSES), ((2, 250, 60), 1), ((1, 50, 120), 1)],
    ids=["narrow", "wider than a slab", "too wide to hold", "by draw"],
)
def test_how_often_each_stored_chunk_is_read(tmp_path, monkeypatch, wide, expected, chunks, reads):
    wide.to_zarr(tmp_path / "trace.zarr", group="posterior", encoding={"x": {"chunks": chunks}})
    counts, get = Counter(), LocalStore.get

    async def counted(store, key, *arguments, **options):
        counts[key] += 1
        return await get(store, key, *arguments, **options)

    monkeypatch.setattr(LocalStore, "get", counted)
    # Zarr reads a local store without awaiting where it can.
    monkeypatch.delattr(LocalStore, "get_sync", raising=False)
    assert_same_answer(pb.diagnose(tmp_path / "trace.zarr"), expected, rtol=1e-3)
    stored = {key: count for key, count in counts.items() if "/x/c/" in key}
    assert len(stored) == wide["x"].size // np.prod(chunks)
    last = f"/{500 // chunks[1] - 1}/0"
    assert all(count == reads + key.endswith(last) for key, count in stored.items()), stored


@counts_reads
def test_the_last_chunks_of_a_copy_are_read_whole():
    """Each is larger than HDF5's own cache, and holds one scalar where there is room for two."""
    values = np.random.default_rng(0).random((1, 700_000, 3))
    copy = scratch.copy_unchunked(xr.Variable(DIMS, values), values.size - 1)
    before = so_far("syscr")
    np.testing.assert_array_equal(copy[..., 2:], values[..., 2:])
    assert 1 <= so_far("syscr") - before < 100


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch, wide):
    wide.to_zarr(
        tmp_path / "trace.zarr", group="posterior", encoding={"x": {"chunks": (1, 5, 120)}}
    )
    with open("/dev/full", "r+b") as full:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: full)
        with pytest.raises(OSError, match=r"No space left.*Set TMPDIR"):
            pb.diagnose(tmp_path / "trace.zarr")


def test_what_a_failed_write_left_out_is_read_as_zeros(tmp_path):
    with GuardedFile(tmp_path / "short", "w+") as file:
        file.write(b"ab")
        file.seek(1)
        file.readinto(buffer := bytearray(b"????"))
    assert buffer == b"b\0\0\0"


def test_loaded_draws_need_no_temporary_file(monkeypatch, wide, expected):
    loaded = wide.copy()
    loaded["x"].encoding["preferred_chunks"] = {"chain": 1, "draw": 1, "unit": 120}
    monkeypatch.setattr(slabs, "copy_unchunked", None)
    assert_same_answer(pb.diagnose(loaded), expected, rtol=1e-3)


def test_a_long_pass_shows_its_progress_in_a_terminal_only(monkeypatch, capsys, wide):
    monkeypatch.setattr(slabs, "PROGRESS_VALUES", 0)
    monkeypatch.setenv("TERM", "xterm")
    for terminal in "01":
        monkeypatch.setenv("TTY_COMPATIBLE", terminal)
        monkeypatch.setenv("FORCE_COLOR", terminal.strip("0"))
        list(slabs.DatasetColumns([wide["x"].variable]).map(len))
        out, err = capsys.readouterr()
        assert not out
        assert "Reading draws" in err if terminal == "1" else not err


@pytest.mark.parametrize("chunks", [{"unit": 10}, {"unit": 33}, {"chain": 1, "draw": 250}], ids=str)
def test_dask_gives_the_answer_in_memory(wide, expected, chunks):
    lazy = wide.chunk(chunks)
    assert_same_answer(pb.diagnose(lazy), expected, rtol=1e-3)
    assert pb.trim(lazy, n0=40)["x"].chunks is not None


@pytest.mark.parametrize(
    ("width", "limit", "first", "others"),
    [(10, 0, PASSES + 1, PASSES), (60, 0, 2, 1), (10, 2**28, 1, 1)],
    ids=["narrow", "too wide to hold", "small"],
)
def test_how_often_each_dask_chunk_is_computed(
    monkeypatch, wide, expected, width, limit, first, others
):
    monkeypatch.setattr(selection, "MAX_LOADED_BYTES", limit)
    counts = Counter()

    def counted(block, block_id=None):
        counts[block_id[2]] += 1
        return block

    values = dask.array.from_array(wide["x"].values, (4, 500, width))
    with dask.config.set(scheduler="synchronous"):
        found = pb.diagnose(values.map_blocks(counted, meta=values._meta))
    assert_same_answer(found, expected, rtol=1e-3)
    assert counts == {chunk: others if chunk else first for chunk in range(120 // width)}


def test_two_workers_give_the_answer_even_if_one_is_lost(tmp_path, wide, expected):
    wide.to_zarr(tmp_path / "trace.zarr", encoding={"x": {"chunks": (4, 500, 20)}})
    lazy = xr.open_zarr(tmp_path / "trace.zarr")
    workers, fuse = tmp_path / "workers", tmp_path / "fuse"
    workers.mkdir()
    test_process = os.getpid()

    def fragile(block, block_id=None):
        """End the worker that reads the fourth chunk in the second pass."""
        assert os.getpid() != test_process
        (workers / str(os.getpid())).touch()
        if block_id[2] == 3:
            with fuse.open("a") as file:
                file.write(".")
            if len(fuse.read_text()) == 2:
                os._exit(1)
        return block

    values = lazy["x"].data
    options = {"n_workers": 2, "threads_per_worker": 1, "local_directory": str(tmp_path)}
    with (
        # The survivor would wait for 30 seconds before it gives up on the lost worker's results.
        dask.config.set({"distributed.comm.timeouts.connect": "8s"}),
        LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        Client(cluster) as client,
    ):
        before = set(client.run(os.getpid).values())
        found = pb.diagnose(values.map_blocks(fragile, meta=values._meta))
        after = set(client.run(os.getpid).values())
    assert_same_answer(found, expected, rtol=1e-3)
    assert before <= {int(path.name) for path in workers.iterdir()}
    assert (len(before), len(before - after)) == (2, 1)


def test_reading_the_kept_draws_again_takes_little_more_memory(monkeypatch):
    """Chains that move together are read again, as an ensemble."""
    # With threads the peak would depend on their timing.
    monkeypatch.setattr(slabs, "in_threads", lambda tasks, ahead: (task() for task in tasks))
    apart, peaks = np.random.default_rng(0).normal(size=(4, 50_000, 20)), []
    for draws in (apart, apart + apart[0]):
        pb.diagnose(draws)  # Imports and tables are not counted.
        peaks.append(with_peak(pb.diagnose, draws)[1])
    assert peaks[1] == pytest.approx(peaks[0], rel=0.25)
