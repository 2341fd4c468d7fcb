import pickle

import pymc as pm
import pytest

from pymc_burnin import plan
from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.problems import NoAnswerError


def test_the_planned_run_meets_the_target_without_much_waste(quick, normal):
    kwargs = quick | {"step": pm.Metropolis(scaling=3, model=normal), "tune": 0}
    kwargs["initvals"] = {"x": 100.0}
    planned = plan(target=0.05, **kwargs)
    assert 50 < planned.n0 < 300
    assert planned.pilot.draws < planned.draws
    assert f"draws={planned.draws}, tune=0, chains=2" in str(planned)
    assert pickle.loads(pickle.dumps(planned)) == planned
    result = pm.sample(planned.draws, **kwargs | {"random_seed": 2})
    assert 0.4 < examine(result, n0=planned.n0).shortfall(0.05) <= 1


def test_a_loose_target_still_gets_a_run_that_gives_a_bound(quick, normal):
    kwargs = quick | {"step": pm.Metropolis(model=normal), "tune": 300}
    planned = plan(target=0.9, search=False, **kwargs)
    result = pm.sample(planned.draws, **kwargs | {"random_seed": 2})
    assert examine(result).shortfall(0.9) <= 1
    assert planned.draws < 2000


def test_draws_and_time_grow_with_the_square_of_the_accuracy(quick):
    coarse, fine = (plan(target=target, **quick) for target in (0.01, 0.0001))
    assert fine.draws / coarse.draws == pytest.approx(1e4, rel=0.1)
    assert fine.seconds > 100 * coarse.seconds > 0


def test_a_pilot_without_a_bound_gives_no_plan(quick, normal):
    stuck = pm.Metropolis(scaling=1e9, model=normal)
    with pytest.raises(NoAnswerError, match=r"No plan.*gave up"):
        plan(100, target=0.05, **quick | {"step": stuck, "tune": 0})
