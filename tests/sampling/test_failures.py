"""Whatever goes wrong after the first draw, the caller gets the draws."""

import multiprocessing
import os
import signal

import numpy as np
import pymc as pm
import pytest
from pytensor.raise_op import Assert

from pymc_burnin import sample
from pymc_burnin.report.problems import BurninWarning
from pymc_burnin.sampling import checks, goal, run


@pytest.fixture
def far(quick):
    return quick | {"target": 1e-4, "draws": 200, "search": False}


def failing(model, fail, after):
    class Failing(pm.Slice):
        calls = 0

        def step(self, point):
            Failing.calls += 1
            if Failing.calls > after:
                fail()
            return super().step(point)

    return Failing(model=model)


class UnpicklableError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def raise_unpicklable():
    raise UnpicklableError("solver", "gave up")


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (raise_unpicklable, "(?s)in raise_unpicklable.*solver gave up"),
        (lambda: os._exit(1), "died"),
    ],
)
def test_a_failing_worker_leaves_every_chain_and_no_process(far, normal, whole, fail, cause):
    before = set(multiprocessing.active_children())
    with pytest.warns(BurninWarning, match=cause):
        result = sample(**far | {"step": failing(normal, fail, 750), "cores": 2})
    assert set(multiprocessing.active_children()) <= before
    assert result.attrs["burnin_stopped_by"] == "error"
    assert whole(result).shape[0] == 2
    assert 400 <= whole(result).shape[1] <= 700
    assert result.attrs["burnin_status"] == "ok"


def test_an_error_inside_nutpie_leaves_every_chain(nutpie, whole):
    with pm.Model():
        x = pm.Normal("x")
        # About one draw in 30,000 fails.
        pm.Deterministic("copy", Assert("the solver gave up")(x, abs(x - 1) > 6e-5))
        options = {"nuts_sampler": "nutpie", "tune": 200, "chains": 2, "cores": 2, "search": False}
        with pytest.warns(BurninWarning, match="ended with an error"):
            result = sample(10**5, target=1e-3, random_seed=1, progressbar=False, **options)
    assert result.attrs["burnin_stopped_by"] == "error"
    assert whole(result).shape[1] > 500
    np.testing.assert_array_equal(whole(result), whole(result, "copy"))


@pytest.mark.parametrize("cores", [1, 2])
def test_a_failing_callback_leaves_the_draws_before_it(far, whole, cores):
    seen = {0: [], 1: []}

    def callback(trace, draw):
        seen[draw.chain].append(draw.point["x"])
        if min(map(len, seen.values())) == 400:
            raise OSError("disk full")

    with pytest.warns(BurninWarning, match="(?s)error at 350 draws.*in callback.*disk full"):
        result = sample(callback=callback, **far | {"cores": cores})
    np.testing.assert_array_equal(whole(result), [seen[0][50:400], seen[1][50:400]])


@pytest.mark.parametrize(("fail", "stop"), [(lambda: 1 / 0, "error"), (ctrl_c, "interrupt")])
def test_a_fresh_run_that_is_cut_short_is_kept_beside_the_last_whole_one(far, normal, fail, stop):
    once = iter([fail])
    step = failing(normal, lambda: next(once, int)(), 2 * 250 + 50 + 300)
    with pytest.warns(BurninWarning, match="unfinished_posterior"):
        result = sample(**far | {"step": step, "max_draws": 1000})
    assert result.attrs["burnin_stopped_by"] == stop
    assert result["posterior"].sizes == {"chain": 2, "draw": 200}
    assert result["unfinished_posterior"].sizes == {"chain": 1, "unfinished_draw": 300}


def test_a_second_failure_keeps_the_unfinished_draws_of_the_first(far, normal):
    result = None
    for draws_before_failure in (2 * 250 + 50 + 300, 50 + 120):
        once = iter([lambda: 1 / 0])
        step = failing(normal, lambda once=once: next(once, int)(), draws_before_failure)
        with pytest.warns(BurninWarning, match="unfinished_posterior"):
            result = sample(resume=result, **far | {"step": step, "max_draws": 1000})
    assert result["unfinished_posterior"].sizes["unfinished_draw"] == 120
    assert result["unfinished_1_posterior"].sizes["unfinished_draw"] == 300
    assert result["unfinished_1_sample_stats"].sizes["unfinished_draw"] == 300


def test_a_first_fresh_run_that_fails_gives_the_chains_that_it_made(far, normal, whole):
    with pytest.warns(BurninWarning, match="ZeroDivisionError"):
        result = sample(**far | {"step": failing(normal, lambda: 1 / 0, 250 + 50 + 150)})
    assert whole(result).shape == (2, 150)


@pytest.mark.parametrize(("fail", "stop"), [(lambda: 1 / 0, "error"), (ctrl_c, "interrupt")])
def test_a_population_that_is_cut_short_gives_its_draws(far, normal, whole, fail, stop):
    made = []

    class Failing(pm.DEMetropolis):
        def step(self, point):
            if len(made) == 4 * (50 + 120):
                fail()
            point, stats = super().step(point)
            made.append(point["x"])
            return point, stats

    with pytest.warns(BurninWarning, match="at 120 draws"):
        result = sample(**far | {"step": Failing(model=normal), "chains": 4})
    assert result.attrs["burnin_stopped_by"] == stop
    np.testing.assert_array_equal(whole(result), np.reshape(made, (-1, 4))[50:].T)


def test_a_fresh_run_evaluates_the_model_only_where_initvals_start_it(quick):
    with pm.Model() as model:
        x = pm.Normal("x", 0, 1)
        pm.Deterministic("checked", Assert("x is too small")(x, x > 5))
        pm.Normal("y", x, 0.1, observed=10.0)
    kwargs = quick | {"model": model, "step": failing(model, int, 0), "initvals": {"x": 10.0}}
    result = sample(target=0.1, search=False, **kwargs)
    assert result["posterior"]["checked"].mean() == pytest.approx(10 / 1.01, abs=0.03)


def test_an_error_before_any_draw_is_raised(far, normal):
    with pytest.raises(ZeroDivisionError):
        sample(**far | {"step": failing(normal, lambda: 1 / 0, 0)})


def test_a_failing_diagnosis_leaves_the_draws(far, whole, monkeypatch):
    def examine(*_):
        raise MemoryError

    monkeypatch.setattr(goal, "examine", examine)
    with pytest.warns(BurninWarning, match="MemoryError"):
        result = sample(**far)
    assert whole(result).shape == (2, 200)
    assert result.attrs["burnin_target_met"] == 0


def test_ctrl_c_again_and_again_leaves_the_draws(far, whole, monkeypatch):
    def callback(trace, draw):
        if (draw.chain, draw.draw_idx) == (1, 349):
            for module, name in ((goal, "examine"), (run, "join"), (checks, "split")):
                real = getattr(module, name)
                monkeypatch.setattr(module, name, lambda *a, real=real: ctrl_c() or real(*a))
            ctrl_c()

    with pytest.warns(BurninWarning, match="interrupted at 300 draws"):
        result = sample(callback=callback, **far)
    assert whole(result).shape == (2, 300)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_ctrl_c_that_a_destructor_swallows_still_ends_the_run(far, whole):
    class Swallowing:
        def __del__(self):
            ctrl_c()

    def callback(trace, draw):
        if (draw.chain, draw.draw_idx) == (1, 349):
            Swallowing()

    with pytest.warns(BurninWarning, match="interrupted at 300 draws"):
        result = sample(callback=callback, max_draws=1000, **far)
    assert whole(result).shape == (2, 300)


@pytest.mark.parametrize(("fail", "stop"), [(ctrl_c, "interrupt"), (raise_unpicklable, "error")])
def test_a_restart_that_fails_leaves_each_draw_once(far, normal, whole, monkeypatch, fail, stop):
    def start_once(*arguments, start=run.start_chains):
        monkeypatch.setattr(run, "start_chains", lambda *_: fail())
        return start(*arguments)

    monkeypatch.setattr(run, "start_chains", start_once)
    untuned = {"step": pm.Metropolis(scaling=1e-3, model=normal), "tune": 10}
    with pytest.warns(BurninWarning, match="at 200 draws"):
        result = sample(**far | untuned)
    assert result.attrs["burnin_stopped_by"] == stop
    assert whole(result).shape == (2, 200)
