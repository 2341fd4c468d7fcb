"""What each program's files mean."""

import json
import zipfile

import emcee
import numpy as np
import pytest
import xarray as xr

import pymc_burnin as pb
from pymc_burnin.adapters.groups import read_groups
from pymc_burnin.report.units import FileCut, cut_in_file_units
from tests.adapters import programs
from tests.adapters.programs import PROGRAMS, rows, run_of, weights, write
from tests.traces import ar, assert_same_answer, late, posterior, tree

pytestmark = pytest.mark.filterwarnings("ignore::pymc_burnin.BurninWarning")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draws_of(paths, name="mu"):
    return read_groups(paths, "posterior").draws[name].values


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_file_is_a_chain(program):
    paths = run_of(program, ".")
    weighted = program in (programs.cobaya, programs.getdist)
    values = draws_of(paths, "r(A/C)" if program is programs.mrbayes else "mu")
    for chain in range(2):
        wanted = np.repeat(late()[chain], weights(chain) if weighted else 1)
        np.testing.assert_allclose(values[chain, : len(wanted)], wanted, rtol=1e-9)
        assert np.isnan(values[chain, len(wanted) :]).all()
    found = pb.diagnose(paths)
    assert 100 <= cut_in_file_units(found.trace, found.n0).rows <= 125
    assert pb.trim(paths)["posterior"].sizes["draw"] == values.shape[1] - found.n0


@pytest.mark.parametrize(
    ("program", "names", "densities"),
    [
        (programs.beast, ["mu", "freq.1"], 1),
        (programs.mrbayes, ["LnL", "LnPr", "r(A/C)"], 1),
        (programs.coda, ["mu", "theta[1]", "theta[2]"], 0),
        (programs.cobaya, ["mu"], 1),
        (programs.getdist, ["mu"], 1),
        (programs.plain, ["mu", "sigma"], 0),
    ],
)
def test_records_and_counters_are_no_variables(program, names, densities):
    found = pb.diagnose(run_of(program, ".", chains=1)[0])
    assert (list(pb.summary(found).index), len(found.trace.hidden)) == (names, densities)
    assert found.notes == []


def test_stans_elements_make_arrays_and_its_weight_is_a_parameter():
    found = pb.diagnose(run_of(programs.stan, "."))
    assert (found.status, list(found.mean)) == ("ok", ["mu", "weight", "Z"])
    np.testing.assert_allclose(found.mean["Z"], [[11, 12, 13], [21, 22, 23]], atol=0.1)
    assert pb.summary(found).loc["Z[2, 1]", "mean"] == pytest.approx(21, abs=0.1)


@pytest.mark.parametrize(
    "options",
    [{}, {"marked": False}, {"marked": False, "thin": 3}, {"warm_up": 0, "marked": False}],
)
def test_stans_warm_up_does_not_count(options):
    np.testing.assert_allclose(draws_of(programs.stan("a.csv", **options))[0], late()[0])


def test_stans_warm_up_is_a_group_of_its_own():
    path = programs.stan("a.csv")
    assert pb.trim(path, n0=5)["warmup_posterior/mu"].values.tolist() == [[-500] * 50]
    write(path, *path.read_text().splitlines()[:40])
    with pytest.raises(ValueError, match="no draws after its warm-up yet"):
        pb.diagnose(path)


def test_stans_divergences_count():
    assert pb.diagnose(programs.stan("a.csv", diverged=2), n0=0).divergences == 200


@pytest.mark.parametrize(
    "top",
    [
        ["# stan_version_major = 2", "# method = laplace", "lp__,log_p__,mu"],
        ["lp_approx__,lp__,mu"],
        ["lp__,log_g__,mu"],
    ],
)
def test_stans_approximations_are_no_chains(top):
    assert pb.diagnose(write("a.csv", *top, *rows(*ar(0, 3, 1000)))).status == "not a Markov chain"


@pytest.mark.parametrize(("first", "density"), [("state", "joint"), ("Iteration", "Posterior")])
def test_the_logs_of_beast_1_and_revbayes(first, density):
    found = pb.diagnose(programs.beast("a.log", first=first, density=density))
    assert_same_answer(found, pb.diagnose(programs.beast("b.log")))


def test_revbayes_replicates_are_chains():
    body = rows(
        np.repeat(range(1000), 2), [0, 1] * 1000, *[late()[:2].T.ravel()] * 2, separator="\t"
    )
    path = write("a.log", "Iteration\tReplicate_ID\tPosterior\tmu", *body)
    np.testing.assert_allclose(draws_of(path), late()[:2])


@pytest.mark.parametrize(
    "program", [programs.stan, programs.beast, programs.mrbayes, programs.cobaya, programs.plain]
)
def test_files_joined_end_to_end(program):
    paths = run_of(program, ".")
    joined = write(
        "joined.txt", *(line for p in paths for line in p.read_text("utf-8").splitlines())
    )
    assert_same_answer(pb.diagnose(joined), pb.diagnose(paths))


def test_a_run_that_goes_back_part_way_is_not_taken_for_two():
    lines = programs.beast("a.log").read_text("utf-8").splitlines()
    with pytest.raises(ValueError, match="Line 504 repeats draw 198500"):
        pb.diagnose(write("a.log", *lines[:503], *lines[400:]))


def test_the_cut_in_the_files_own_units():
    paths = [programs.beast("a.log"), programs.beast("b.log", 1, length=700)]
    cut = cut_in_file_units(pb.diagnose(paths).trace, 100)
    assert cut == FileCut(rows=100, percent=14.3, step=50000)
    assert str(cut) == "In the file's terms: discard 14.3% (100 rows), and keep from step 50000."
    selected = pb.diagnose(paths, coords={"chain": 0, "draw": slice(10, None, 2)})
    assert cut_in_file_units(selected.trace, 45) == FileCut(100, 10.0, 50000)
    weighted = pb.diagnose(programs.cobaya("a.txt"))
    assert cut_in_file_units(weighted.trace, weights()[:70].sum()) == FileCut(70, 7.0, None)
    assert cut_in_file_units(pb.diagnose(late()).trace, 100) is None


def test_fractional_weights_are_refused():
    path = write("a.txt", "# weight minuslogpost mu", "1 2.5 0.1", "0.37 2.5 0.2", "1 2.5 0.3")
    with pytest.raises(ValueError, match=r"Line 3 has the weight 0\.37"):
        pb.diagnose(path)


def test_weights_past_the_limit_are_refused():
    path = write("a.txt", "# weight minuslogpost mu", "1 2.5 0.1", "1e12 2.5 0.2", "1 2.5 0.3")
    with pytest.raises(ValueError, match="the limit is"):
        pb.diagnose(path)


@pytest.mark.parametrize(
    ("program", "second"), [(programs.coda, "CODAindex.txt"), (programs.getdist, "root.paramnames")]
)
def test_the_file_that_goes_with_the_chains(program, second, tmp_path):
    paths = run_of(program, ".")
    for named in (second, [second, *paths]):
        assert_same_answer(pb.diagnose(named), pb.diagnose(paths))
    write(second, "a 1 10", "b 11 20")
    with pytest.raises(ValueError, match=second):
        pb.diagnose(paths)
    (tmp_path / second).unlink()
    with pytest.raises(ValueError, match="needs its index beside it"):
        pb.diagnose(paths)


def test_emcees_file_is_an_ensemble_up_to_its_last_step():
    start = emcee.State(np.random.default_rng(0).normal(size=(8, 2)))
    start.random_state = np.random.RandomState(0).get_state()
    backend = emcee.backends.HDFBackend("run.h5", name="first_try")
    sampler = emcee.EnsembleSampler(8, 2, lambda x: -(x**2).sum() / 2, backend=backend)
    sampler.run_mcmc(start, 30)
    backend.grow(100, None)
    trace = pb.diagnose("run.h5").trace
    np.testing.assert_array_equal(trace.dataset["x"], sampler.get_chain().swapaxes(0, 1))
    np.testing.assert_array_equal(trace.hidden[0], sampler.get_log_prob().T)
    assert trace.record.ensemble


def test_an_array_and_posteriordbs_draws():
    np.save("a.npy", late())
    with zipfile.ZipFile("a.json.zip", "w") as archive:
        archive.writestr("a.json", json.dumps([{"x": chain} for chain in late().tolist()]))
    for path in ("a.npy", "a.json.zip"):
        assert_same_answer(pb.diagnose(path), pb.diagnose(late()))


def test_netcdf_files_of_a_chain_each():
    data = xr.Dataset({"y": ("unit", [1.0, 2.0])})
    for chain in range(4):
        one = posterior().isel(chain=[chain]).assign_coords(chain=[0])
        tree(posterior=one, observed_data=data).to_netcdf(f"{chain}.nc")
    joined = pb.trim([f"{chain}.nc" for chain in range(4)], n0=0)
    xr.testing.assert_equal(joined, tree(observed_data=data))
    tree(posterior=posterior()[["mu"]], observed_data=data).to_netcdf("other.nc")
    tree(observed_data=data + 1).to_netcdf("refit.nc")
    for other, group in [("other.nc", "posterior"), ("refit.nc", "observed_data")]:
        with pytest.raises(ValueError, match=f"not chains of one model: .*{group}"):
            pb.diagnose(["0.nc", other])
    tree(posterior=posterior().isel(draw=slice(200, None))).to_netcdf("shorter.nc")
    np.testing.assert_array_equal(draws_of(["0.nc", "shorter.nc"])[1:, :800], late()[:, 200:])


def test_files_that_do_not_belong_together():
    tree().to_netcdf("a.nc")
    log = programs.beast("a.log")
    for other, cause in [
        (programs.plain("b.csv"), "only one of them has 'freq.1'"),
        ("./a.log", "given twice"),
        ("a.nc", "cannot be read together"),
    ]:
        with pytest.raises(ValueError, match=cause):
            pb.diagnose([log, other])
