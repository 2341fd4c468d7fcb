"""What ``pymc-burnin trim`` writes for other programs' files and large ones, and when it fails."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import pymc_burnin as pb
from pymc_burnin.adapters import files, writing
from pymc_burnin.adapters.groups import read_groups
from tests.adapters import programs
from tests.adapters.programs import PROGRAMS, run_of, weights
from tests.test_cli import contents, refused, run
from tests.traces import ar, tree

posix = pytest.mark.skipif(sys.platform == "win32", reason="Uses POSIX signals and limits.")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def names(paths):
    return " ".join(map(str, paths))


@pytest.mark.parametrize("program", PROGRAMS)
def test_text_is_written_back_less_the_burn_in(program):
    paths = run_of(program, ".")
    run(f"trim {names(paths)} same --n0 0")
    assert all(copy.read_bytes() == Path(copy.name).read_bytes() for copy in Path("same").iterdir())
    run(f"trim {names(paths)} kept --n0 100")
    weighted = program in (programs.cobaya, programs.getdist)
    for chain, path in enumerate(paths):
        # A row stays if any of its repeats does.
        ends = np.cumsum(weights(chain) if weighted else np.ones(1000, int))
        whole, kept = (read_groups(p, "posterior").draws for p in (path, "kept" / path))
        wanted = whole.isel(draw=slice(ends[ends <= 100][-1], None))
        for name in whole:
            np.testing.assert_array_equal(kept[name], wanted[name])


def test_comments_warm_up_and_line_ends_stay_as_they_came():
    path = programs.stan("a.csv")
    lines = [
        b"\xef\xbb\xbf# caf\xe9\r\n",
        *path.read_bytes().replace(b"\n", b"\r\n").splitlines(True),
    ]
    path.write_bytes(b"".join(lines))
    n0 = int(run("trim a.csv kept.csv").stdout)
    assert 100 <= n0 <= 125
    first = lines.index(b"# 1, 1, 1\r\n") + 1
    assert Path("kept.csv").read_bytes() == b"".join(lines[:first] + lines[first + n0 :])


def test_one_coda_chain_gets_an_index_of_its_own():
    programs.coda("line.out")
    run("trim line.out kept.out --n0 100")
    assert Path("kept.ind").read_text() == "mu 1 900\ntheta[1] 901 1800\ntheta[2] 1801 2700\n"
    for out in ("line.ind", "line.txt"):
        refused(f"trim line.out {out} --force", "line.ind")


def test_several_files_go_into_a_folder_or_one_store():
    paths = []
    for chain in range(3):
        Path(f"run{chain}").mkdir()
        paths.append(programs.mrbayes(f"run{chain}/a.p", chain))
    refused(f"trim {names(paths)} --force", "written into a folder")
    refused(f"trim {names(paths)} . --force", "would change the input")
    run(f"trim {names(paths)} kept --n0 100")
    refused(f"trim {names(paths)} kept --n0 100", "pass --force")
    run(f"trim {names(paths)} kept.nc --n0 100")
    assert pb.diagnose(["kept" / path for path in paths]).draws == 900
    assert pb.diagnose("kept.nc").trace.dataset["r(A∕C)"].shape == (3, 900)


def test_a_tilde_does_not_hide_the_input(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    tree().to_netcdf("fit.nc")
    for pair in ("~/fit.nc fit.nc", "fit.nc ~/fit.nc"):
        refused(f"trim {pair} --force", "would change the input")


def large():
    x = ar(0, 2, 300, 150)
    dims = ("chain", "draw", "unit")
    variables = {"x": (dims, x, {"units": "m"}), "on": (dims, x > 0), "k": (dims, x.astype("i2"))}
    return tree(predictions=xr.Dataset(variables, {"draw": 3 * np.arange(300)}))


@pytest.mark.parametrize("out", ["out.nc", "out.zarr"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_trace_that_stays_on_disk_is_copied_in_regions(out, compressed, monkeypatch):
    large().to_netcdf("large.nc", encoding={"/predictions": {"x": {"zlib": compressed}}})
    monkeypatch.setattr(files, "MAX_LOADED_BYTES", 0)
    monkeypatch.setattr(writing, "REGION_VALUES", 10_000)
    run(f"trim large.nc {out} --n0 30")
    with xr.open_datatree(out, engine="zarr" if "zarr" in out else None) as written:
        xr.testing.assert_identical(written, pb.trim(large(), n0=30))
        assert written["predictions/on"].dtype == bool


@pytest.mark.filterwarnings("ignore:Duplicate dimension names")
def test_a_compressed_matrix_with_one_dimension_twice_is_copied(monkeypatch):
    x = ar(0, 2, 300, 144).reshape(2, 300, 12, 12)
    matrix = xr.Dataset({"x": (("chain", "draw", "axis", "axis"), x)})
    matrix.to_netcdf("large.nc", group="posterior", encoding={"x": {"zlib": True}})
    monkeypatch.setattr(files, "MAX_LOADED_BYTES", 0)
    run("trim large.nc out.nc --n0 10")
    with xr.open_datatree("out.nc") as written:
        np.testing.assert_array_equal(written["posterior/x"].values, x[:, 10:])


def in_process(preparation, *words):
    script = f"{preparation}\nfrom pymc_burnin.cli import main\nmain()"
    # Without -B, a limit on file sizes would leave cut-off bytecode in Python's caches.
    command = [sys.executable, "-B", "-c", script, *words]
    return subprocess.run(command, capture_output=True, text=True)


@posix
@pytest.mark.parametrize(("out", "room"), [("o.nc", 5_000), ("o.nc", 500_000), ("o.zarr", 5_000)])
def test_a_full_disk_gets_one_line(out, room):
    large().to_netcdf("large.nc")
    before = contents()
    limit = (
        "import resource, pymc_burnin.adapters.files as files; files.MAX_LOADED_BYTES = 0\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    )
    result = in_process(limit, "trim", "large.nc", out, "--n0", "30")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
    assert "File too large" in result.stderr
    assert contents() == before


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_leaves_nothing_behind_even_inside_a_finaliser(number):
    tree().to_netcdf("fit.nc")
    Path("old.nc").write_text("precious")
    before = contents()
    stopping = f"""
import signal, pymc_burnin.cli.trimming as trimming
class Stopping:
    def __del__(self):
        signal.raise_signal({int(number)})
def write_trace(trace, path):
    path.write_text("half")
    Stopping()
trimming.write_trace = write_trace"""
    result = in_process(stopping, "trim", "fit.nc", "old.nc", "--n0", "1", "--force")
    assert (result.returncode, contents()) == (-number, before)
