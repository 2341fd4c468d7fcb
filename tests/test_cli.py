"""The command, as a shell or a pipeline sees it."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import pymc_burnin as pb
from pymc_burnin.cli import main
from tests.adapters import programs
from tests.traces import ar, late, posterior, sampled, stats, tree


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree(sample_stats=stats(diverging=np.zeros((4, 1000), dtype=bool))).to_netcdf("good.nc")
    stats(x=np.sort(ar(0.5), axis=1)).to_netcdf("unsettled.nc", group="posterior")


@pytest.fixture(scope="module")
def found():
    return pb.diagnose(tree())


def run(command, status=0):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refused(command, cause):
    """Check for status 2, one line that names the cause, and no change to any file."""
    before = contents()
    result = run(command, 2)
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
    assert cause in result.stderr
    assert contents() == before


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_version():
    assert run("--version").stdout == f"pymc-burnin, version {pb.__version__}\n"


def test_the_table_is_whole(found):
    result = run("summary good.nc")
    assert result.stdout.startswith(f"Discard the first {found.n0} of")
    assert (result.stdout.splitlines()[-1].split()[0], result.stderr) == ("theta[c]", "")
    xr.Dataset({"x": (("chain", "draw", "k"), ar(0.0, 4, 200, 70))}).to_netcdf("wide.nc")
    assert len(re.findall(r"^x\[\d+\]", run("summary wide.nc").stdout, re.MULTILINE)) == 70


def test_csv_and_json_are_exact(found):
    bounds = pb.summary(found)["rmse_bound"].to_dict()
    result = run("summary good.nc --format csv")
    rows = csv.DictReader(io.StringIO(result.stdout))
    assert {row["variable"]: float(row["rmse_bound"]) for row in rows} == pytest.approx(bounds)
    assert "Discard the first" in result.stderr
    document = strict_json(run("summary good.nc --format json").stdout)
    assert (document["status"], document["n0"], document["problems"]) == ("ok", found.n0, [])
    rows = document["variables"]
    assert {row["variable"]: row["rmse_bound"] for row in rows} == pytest.approx(bounds)


def test_a_problem_gives_status_1_and_valid_json():
    result = run("summary unsettled.nc --format json --target 0.5", 1)
    document = strict_json(result.stdout)
    assert (document["n0"], document["variables"][0]["rmse_bound"]) == (None, None)
    assert document["problems"][0]["status"] == "not settled"
    assert document["target"] == {"met": False, "draws_needed": None}
    assert result.stderr.startswith("Not settled: 'x'")


def test_labels_cannot_become_formulas():
    names = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "a\r=b", 'a,"b"']
    draws = stats(**{name: ar(0.1, seed=seed) - 5 for seed, name in enumerate(names)})
    draws.to_netcdf("names.nc", engine="h5netcdf")
    rows = list(csv.reader(io.StringIO(run("summary names.nc --format csv").stdout)))[1:]
    assert [row[0] for row in rows] == [*(f"'{name}" for name in names[:6]), "a =b", 'a,"b"']
    assert all(float(row[1]) < 0 for row in rows)
    text = run("summary names.nc --format csv --by variable").stdout
    assert all(row["worst"] == row["variable"] for row in csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ("--var-names mu", 1),
        ("--var-names mu,theta", 4),
        ("--var-names mu --var-names theta", 4),
        ("--var-names ~mu", 3),
        ("--var-names ^.{1,2}$ --filter-vars regex", 1),
    ],
)
def test_selection(options, count):
    assert len(run(f"summary good.nc --format csv {options}").stdout.splitlines()) == 1 + count


def test_only_ignore_takes_a_variable_out_of_the_cut(found):
    def n0(options):
        return strict_json(run(f"summary good.nc --format json {options}").stdout)["n0"]

    assert (n0("--var-names theta"), n0("--ignore mu")) == (found.n0, 0)
    assert run("trim good.nc out.nc --ignore mu").stdout == "0\n"
    refused("summary good.nc --ignore mu,theta", "leaves no variable")
    stats(**{"pi{1,2}": late(), "b": ar(0.1)}).to_netcdf("good.nc")
    assert n0("--ignore pi{1,2}") == 0


def test_the_table_takes_the_options_of_summary(found):
    wanted = pb.summary(found, kind="all", by="variable")
    text = run("summary good.nc --kind all --by variable --format csv").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [(row["variable"], row["worst"]) for row in rows] == list(wanted["worst"].items())
    assert [float(row["r_hat"]) for row in rows] == pytest.approx(list(wanted["r_hat"]))


def test_quantiles_are_held_to_the_target(found):
    run("summary good.nc --target 0.05")
    needed = found.draws_needed(0.05, [0.025, 0.975])
    result = run("summary good.nc --target 0.05 --quantiles 0.025,0.975", 1)
    assert f"{needed:,} kept" in result.stderr
    refused("summary good.nc --quantiles 0.5", "needs a --target")
    assert "--quantiles" in run("summary good.nc --target 0.1 --quantiles 97.5", 2).stderr


def test_another_programs_file_gets_the_cut_in_its_own_terms():
    programs.beast("run.log")
    document = strict_json(run("summary run.log --format json").stdout)
    n0 = document["n0"]
    assert document["file_cut"] == {"rows": n0, "percent": n0 / 10, "step": 500 * n0}
    assert f"keep from step {500 * n0}." in run("summary run.log").stdout


@pytest.mark.parametrize(("form", "name"), [("table", b"\\u03b2"), ("csv", "β".encode())])
def test_a_pipe_in_a_legacy_code_page_gets_every_name_and_no_colour(form, name):
    stats(β=late()).to_netcdf("greek.nc")
    script = (
        "from pymc_burnin.adapters import slabs; slabs.PROGRESS_VALUES = 0\n"
        "from pymc_burnin.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "summary", "greek.nc", "--format", form]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252", "FORCE_COLOR": ""}
    result = subprocess.run(command, capture_output=True, check=True, env=environment)
    assert name in result.stdout
    assert b"\x1b" not in result.stdout + result.stderr


def test_a_target_gates_a_pipeline(found):
    assert run("summary good.nc --target 0.1").stderr == "Target met.\n"
    assert f"{found.draws_needed(0.01):,} kept" in run("summary good.nc --target 0.01", 1).stderr
    run("summary good.nc --target mu=0.1 --target theta=0.1")
    run("summary good.nc --target mu=0.1 --target theta=0.001", 1)
    for target in ("0", "nan", "small", "mu=", "0.1 --target mu=0.1"):
        assert "--target" in run(f"summary good.nc --target {target}", 2).stderr


@pytest.mark.parametrize("command", ["summary {}", "plot {}", "trim {} out.nc"])
def test_unusable_input_gets_one_line(command):
    Path("cut.nc").write_bytes(Path("good.nc").read_bytes()[:20000])
    Path("notes.txt").write_text("no trace\n")
    Path("folder").mkdir()
    xr.Dataset({"rain": ("time", [1.0, 2.0])}).to_netcdf("weather.nc")
    for file, cause in [
        ("absent.nc", "no file"),
        ("cut.nc", "truncated"),
        ("notes.txt", "format is not recognised"),
        ("folder", "format is not recognised"),
        ("weather.nc", "no dimension named 'draw'"),
        ("good.nc --var-names nu", "nu"),
        ("good.nc --group prior", "Error: There is no group 'prior'"),
        ("good.nc --n0 1000", "n0 must leave"),
    ]:
        refused(command.format(file), cause)


def test_a_damaged_store_gets_one_line():
    run("trim good.nc out.zarr")
    chunk = next(path for path in Path("out.zarr/posterior/mu/c").rglob("*") if path.is_file())
    chunk.write_bytes(chunk.read_bytes()[:100])
    refused("summary out.zarr", "not a readable netCDF file or Zarr store")


def test_trim_writes_the_kept_draws(found):
    assert run("trim good.nc out.nc").stdout == f"{found.n0}\n"
    with xr.open_datatree("out.nc") as written, xr.open_datatree("good.nc") as source:
        xr.testing.assert_identical(written, pb.trim(source))


def test_trim_carries_pymc_output_between_formats():
    sampled().to_netcdf("pymc.nc")
    run("trim pymc.nc first.zarr --n0 10")
    run("trim first.zarr second.nc --n0 5")
    with xr.open_datatree("second.nc") as written:
        xr.testing.assert_equal(written, pb.trim(sampled(), n0=15))
        assert written["posterior"].attrs["tuning_steps"] == 100
        assert written["sample_stats/diverging"].dtype == bool


def test_trim_writes_nothing_without_a_burn_in():
    before = contents()
    assert "nothing is written. Not settled" in run("trim unsettled.nc out.nc", 1).stderr
    assert contents() == before


def test_trim_writes_despite_one_bad_variable():
    draws = posterior()
    draws["theta"][0, 500, 0] = np.nan
    draws.to_netcdf("holed.nc", group="posterior")
    assert "Missing values" in run("trim holed.nc out.nc", 1).stderr
    assert Path("out.nc").exists()


def test_trim_never_writes_over_its_input():
    Path("link.nc").symlink_to("good.nc")
    Path("twin.nc").hardlink_to("good.nc")
    run("trim good.nc in.zarr --n0 0")
    for pair in ("good.nc ./good.nc", "good.nc link.nc", "good.nc twin.nc", "good.nc ."):
        refused(f"trim {pair} --force", "would change the input")
    refused("trim in.zarr in.zarr/posterior --force", "would change the input")


@pytest.mark.parametrize("out", ["out.nc", "out.zarr"])
def test_trim_replaces_an_output_only_when_told_and_only_whole(out, monkeypatch):
    run(f"trim good.nc {out} --n0 200")
    refused(f"trim good.nc {out}", "pass --force")
    run(f"trim good.nc {out} --n0 300 --force")
    assert pb.diagnose(out).draws == 700

    def fill_the_disk(trace, path):
        path.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr("pymc_burnin.cli.trimming.write_trace", fill_the_disk)
    refused(f"trim good.nc {out} --force", "No space left")


def test_trim_leaves_other_folders_alone():
    Path("results").mkdir()
    Path("results/paper.txt").write_text("precious")
    refused("trim good.nc results --force", "neither a file nor a Zarr store")
    refused("trim good.nc absent/out.nc", "no folder 'absent'")


@pytest.mark.parametrize("kind", ["burnin", "error-bound", "spectrum", "convergence"])
def test_plot_writes_an_image(kind):
    assert run(f"plot good.nc --var-names mu --kind {kind}").stdout == f"good-{kind}.png\n"
    assert Path(f"good-{kind}.png").read_bytes().startswith(b"\x89PNG")
    refused(f"plot good.nc --kind {kind}", "pass --force")


@pytest.mark.parametrize(("options", "library"), [("", "plotly"), ("--backend bokeh", "bokeh")])
def test_a_run_without_a_bound_is_drawn_too(options, library):
    run(f"plot unsettled.nc -o page.html {options}", 1)
    page = Path("page.html").read_text(encoding="utf-8")
    assert library in page
    assert "Not settled" in page


def test_plot_refuses_a_format_that_it_cannot_write():
    refused("plot good.nc -o out.png --backend bokeh", "bokeh cannot write")
    refused("plot good.nc --var-names mu -o out.doc", "not supported")


def test_the_demo_sets_true_errors_beside_bounds():
    output = run("demo").stdout
    assert 100 < int(re.search(r"Discard the first (\d+)", output)[1]) < 300
    rows = re.findall(r"^(?:intercept|slope)((?: +[\d.]+){4})$", output, re.MULTILINE)
    error, bound, error_after, bound_after = np.array([row.split() for row in rows], float).T
    np.testing.assert_allclose(bound, error, rtol=0.2)
    assert (error_after < 3 * bound_after).all()
    assert (bound_after < error / 10).all()
