from functools import partial

import arviz_plots as azp
import numpy as np
import pytest
import xarray as xr
from arviz_base import rc_context
from arviz_base.labels import MapLabeller
from bokeh.models import LogScale

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from tests.plots.runs import ar1, diagnosis, schools

PLOTS = {
    "burnin": pb.plot_burnin,
    "draws": partial(pb.plot_error_bound, target=0.02),
    "n0": partial(pb.plot_error_bound, kind="n0"),
    "spectrum": pb.plot_spectrum,
    "convergence": pb.plot_convergence,
}
each_plot = pytest.mark.parametrize("plot", PLOTS.values(), ids=PLOTS)
each_backend = pytest.mark.parametrize("backend", ["matplotlib", "bokeh", "plotly"])


def caption(collection):
    title = collection.viz["caption"].item()
    text = title if isinstance(title, str) else getattr(title, "text", None) or title.get_text()
    return text.replace("<br>", " ").replace("\n", " ")


def drawn(collection):
    return list(collection.viz["plot"].data_vars)


@each_plot
@each_backend
@pytest.mark.parametrize("run", ["far", "apart"])
def test_every_plot_is_saved_with_its_verdict(plot, backend, run, tmp_path):
    found = diagnosis(run)
    collection = plot(found, "mu", backend=backend)
    path = tmp_path / ("plot.png" if backend == "matplotlib" else "plot.html")
    collection.savefig(path, **{"plotly": {"include_plotlyjs": False}}.get(backend, {}))
    assert path.stat().st_size > 5000
    assert (f"first {found.n0} of" if found.n0 else "Chains disagree") in caption(collection)


def _with(index, value, values):
    values[index] = value
    return values


AWKWARD = {
    "one draw": np.ones((1, 1)),
    "five draws": ar1(0.5, shape=(2, 5)),
    "one chain": ar1(0.5, 50)[0],
    "constant": np.ones((4, 200)),
    "frozen chain": _with(2, 0.3, ar1(0.5)),
    "all missing": np.full((4, 200), np.inf),
    "missing and constant": {
        "nan": _with((1, 7), np.nan, ar1(0.5)),
        "one": np.ones((4, 1000)),
        "far": ar1(0.5, 100, seed=1),
    },
    "heavy tail": np.random.default_rng(0).standard_cauchy((4, 1000)),
    "periodic": np.tile([0, 1], (4, 200)),
    "flags": ar1(0.5) > 1,
    "huge": 1e200 * ar1(0.5, 30),
    "tiny": 1e-200 * ar1(0.5, 30),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_runs_are_drawn_on_usable_axes(name):
    found = examine(AWKWARD[name])
    for plot in PLOTS.values():
        collection = plot(found, backend="none")
        assert all(str(problem) in caption(collection) for problem in found.problems[:1])
        for plots in collection.viz["plot"].data_vars.values():
            for calls in plots.values.ravel():
                limits = np.array([call["lims"] for call in calls if "lims" in call])
                assert len(limits) == 2
                assert np.isfinite(limits).all()
                assert (limits[:, 0] < limits[:, 1]).all()


def test_burnin_marks_the_cut_and_keeps_the_settled_draws_readable():
    found = diagnosis("far")
    collection = pb.plot_burnin(found, "mu")
    axes = collection.get_target("mu", {"column": "trace"})
    assert 15 < np.ptp(axes.get_ylim()) < 60
    assert [line.get_xdata()[0] for line in collection.viz["n0"]["mu"].values] == [found.n0] * 2
    assert collection.viz["discarded"]["mu"].values[0].get_width() == found.n0
    assert "off the scale: up to 3,000,000" in [text.get_text() for text in axes.texts]
    assert len({line.get_color() for line in collection.viz["trace"]["mu"].values}) == 4


@each_backend
def test_error_bound_has_log_axes_that_hold_the_bound(backend):
    target = pb.plot_error_bound(diagnosis("far"), "mu", backend=backend).get_target("mu", {})
    if backend == "matplotlib":
        logs, (low, high) = [target.get_xscale() == target.get_yscale() == "log"], target.get_ylim()
    elif backend == "bokeh":
        logs = [isinstance(scale, LogScale) for scale in (target.x_scale, target.y_scale)]
        low, high = target.y_range.start, target.y_range.end
    else:
        logs = [target.figure.layout[axis].type == "log" for axis in ("xaxis", "yaxis")]
        low, high = 10 ** np.array(target.figure.layout.yaxis.range)
    assert all(logs)
    assert high / 1000 < low < diagnosis("far").rmse_bound["mu"] < high


@each_backend
def test_burnin_draws_onto_plot_trace_at_the_labels_of_the_draws(backend):
    draws = schools(1e6).assign_coords(draw=5000 + 2 * np.arange(1000))
    tree = xr.DataTree.from_dict({"posterior": draws})
    traces = azp.plot_trace(tree, coords={"school": ["C"]}, backend=backend)
    found = pb.diagnose(tree)
    assert pb.plot_burnin(found, plot_collection=traces) is traces
    assert list(traces.viz["mean"].data_vars) == ["mu", "theta[C]"]
    assert "chain" in traces.viz["trace"].dims
    if backend == "matplotlib":
        assert traces.get_viz("n0", "mu").get_xdata()[0] == 5000 + 2 * found.n0
        line = traces.get_viz("mean", "theta[C]")
        assert line.axes is traces.get_target("theta", {"school": "C"})
        assert line.get_ydata()[-1] == pytest.approx(found.mean["theta"].sel(school="C").item())


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({"var_names": "~theta"}, ["mu"]),
        ({"var_names": "th", "filter_vars": "like", "coords": {"school": "B"}}, ["theta[B]"]),
        ({"coords": {"school": ["C", "A"]}}, ["mu", "theta[C]", "theta[A]"]),
    ],
)
def test_a_selection_from_a_diagnosis_only_chooses_what_is_drawn(selection, expected):
    found = diagnosis("far")
    collection = pb.plot_error_bound(found, backend="none", **selection)
    assert drawn(collection) == expected
    assert f"first {found.n0} of" in caption(collection)


def test_a_bound_that_divergences_hold_up_is_explained():
    draws = schools()
    stats = (draws["theta"].sel(school="A", drop=True) > 2.5).to_dataset(name="diverging")
    found = examine(xr.DataTree.from_dict({"posterior": draws, "sample_stats": stats}))
    collection = pb.plot_error_bound(found, coords={"school": "A"}, target=0.01)
    assert f"{found.divergences} divergences" in caption(collection)
    notes = [text.get_text() for text in collection.get_target("theta[A]", {}).texts]
    assert notes == ["no number of draws meets the target"]


def test_options_reach_the_diagnosis():
    ignoring = caption(pb.plot_burnin(schools(1e6), ignore="mu", backend="none"))
    assert "Keep all" in ignoring
    assert "nothing was checked in: 'mu'" in ignoring
    assert "first 300 of" in caption(pb.plot_burnin(schools(), "mu", n0=300, backend="none"))


def test_of_many_variables_the_worst_are_drawn_within_the_limit_on_subplots():
    values = ar1(0.1, shape=(4, 500, 300))
    values[..., 123] = ar1(0.8, 100, shape=(4, 500), seed=1)
    found = examine(values)
    with rc_context({"plot.max_subplots": 6, "plot.backend": "none"}):
        burnin, bound = pb.plot_burnin(found), pb.plot_error_bound(found, max_vars=2)
        spectrum = pb.plot_spectrum(found)
    assert drawn(burnin)[0] == drawn(bound)[0] == "x[123]"
    assert "worst 3 of 300" in caption(burnin)
    assert "worst 2 of 300" in caption(bound)
    assert "worst 15 of 300" in caption(spectrum)
    calls = spectrum.viz["plot"]["spectrum"].values[0]
    labels = next(call["labels"] for call in calls if call["function"] == "yticks")
    assert list(labels[:2]) == ["slowest mode", "x[123]"]


def test_visuals_and_the_labeller_change_what_is_drawn():
    collection = pb.plot_error_bound(
        diagnosis("healthy"),
        "mu",
        labeller=MapLabeller(var_name_map={"mu": r"$\mu$"}),
        visuals={"mcse": False, "bound": {"color": "red"}},
        figure_kwargs={"figsize": (5, 3)},
    )
    assert collection.get_viz("title", "mu").get_text() == r"$\mu$"
    assert collection.get_viz("bound", "mu").get_color() == "red"
    figure = collection.get_viz("figure")
    assert list(figure.get_size_inches()) == [5, 3]
    assert "mcse" not in collection.viz
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend == ["bound", "stationary part", "bias part", "this run"]


def test_aesthetics_are_mapped_as_in_arviz_plots():
    collection = pb.plot_error_bound(
        diagnosis("healthy"),
        coords={"school": "A"},
        aes={"color": ["__variable__"]},
        color=["red", "blue"],
        aes_by_visuals={"bound": ["color"]},
    )
    colours = [collection.get_viz("bound", key).get_color() for key in ("mu", "theta[A]")]
    assert colours == ["red", "blue"]


@each_plot
def test_a_second_run_is_drawn_on_the_panels_of_the_first(plot):
    collection = plot(diagnosis("far"), "mu")
    figure = collection.get_viz("figure")
    before = len(figure.axes[0].lines)
    plot(diagnosis("healthy"), plot_collection=collection)
    assert len(figure.axes[0].lines) > before
    assert len(figure.legends) == 1


@each_backend
def test_names_stay_text(backend):
    name = r"$$\a/b$$<b>"
    found = examine({name: ar1(0.5) + np.array([[0], [0], [0], [10]])})
    collection = pb.plot_error_bound(found, backend=backend)
    title = collection.viz["title"][drawn(collection)[0]].item()
    if backend == "matplotlib":
        collection.get_viz("figure").canvas.draw()  # fails on \a as mathematics
        assert title.get_text() == name.replace("$", r"\$")
    else:
        assert "&lt;b&gt;" in caption(collection)
        shown = title.text.text if backend == "bokeh" else title.text
        assert shown == (name if backend == "bokeh" else r"&#36;&#36;\a/b&#36;&#36;&lt;b&gt;")


@each_plot
def test_draws_without_a_bound_warn_their_caller_once(plot):
    with pytest.warns(pb.BurninWarning, match="Frozen") as caught:
        plot(np.ones((4, 100)), backend="none")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"kind": "n"}, ValueError, "kind must"),
        ({"target": -1}, ValueError, "target must"),
        ({"backend": "svg"}, ValueError, "backend must"),
        ({"max_vars": 0}, ValueError, "max_vars must"),
        ({"col_wrap": 0}, ValueError, "col_wrap must"),
        ({"visuals": {"bond": False}}, ValueError, "no visuals .'bond'"),
        ({"var_name": "mu"}, TypeError, "var_name"),
        ({"var_names": "nu"}, KeyError, "nu"),
        ({"coords": {"school": "Z"}}, KeyError, "Z"),
        ({"coords": {"chain": 0}}, ValueError, "already computed"),
        ({"n0": 5}, ValueError, "already computed"),
    ],
)
def test_bad_arguments_are_named(options, error, words):
    with pytest.raises(error, match=words):
        pb.plot_error_bound(diagnosis("healthy"), **options)


def test_a_collection_without_these_scalars_is_refused():
    other = azp.PlotCollection.wrap(xr.Dataset({"nu": 0}), ["__variable__"], backend="none")
    with pytest.raises(ValueError, match="no panel"):
        pb.plot_burnin(diagnosis("far"), plot_collection=other)
    compact = azp.PlotCollection.wrap(schools(), ["__variable__"], backend="none")
    with pytest.raises(ValueError, match="school"):
        pb.plot_burnin(diagnosis("far"), plot_collection=compact)
