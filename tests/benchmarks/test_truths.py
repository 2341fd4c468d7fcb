"""The benchmarks' own answers are right, and their scores tell a wrong error from a right one."""

import numpy as np
import pytest

from tests.benchmarks import chains, held_out_chains, scoring
from tests.benchmarks.cases import LEVELS

RUNS = 40
Z_LIMIT = 5  # some 600 t statistics on 39 degrees of freedom: under 1% that any passes it
CASES = [case for case in chains.CASES + held_out_chains.CASES if case.answerable]


def z_score(values):
    """How far the mean of (run, chain, draw, variable) is from 0, judged by independent runs."""
    means = values.mean(axis=(1, 2))
    return means.mean(axis=0) / (means.std(axis=0, ddof=1) / np.sqrt(RUNS) + 1e-12)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_late_draws_have_the_stated_moments_and_quantiles(case):
    trace = case.simulate(np.random.default_rng(0), RUNS)
    late = trace[:, :, trace.shape[2] // 2 :]
    standard = ((late - case.mean) / case.sd)[..., : scoring.SCORED]
    assert np.abs(z_score(standard)).max() < Z_LIMIT
    assert np.abs(z_score(standard**2 - 1)).max() < Z_LIMIT
    if case.quantiles is not None:
        for level, quantile in zip(LEVELS, case.quantiles, strict=True):
            assert z_score((late < quantile) - level)[: scoring.SCORED].max() < Z_LIMIT
            assert z_score((late <= quantile) - level)[: scoring.SCORED].min() > -Z_LIMIT


@pytest.mark.parametrize(("factor", "miss"), [(0.5, 0.327), (1, 0.05), (2, 0.0)])
def test_scores_of_a_known_error_on_independent_draws(factor, miss):
    paths = np.random.default_rng(0).standard_normal((4000, 110, 1))
    paths[:, :10] += 50
    answers = [scoring.Answer(10, np.array([factor / 10]))] * len(paths)
    row = scoring.accuracy(scoring.errors_by_cut(paths), 1.0, answers)
    expected = {"n0": 10, "best_n0": 10, "excess": 0, "miss": miss, "width": factor, "refused": 0}
    assert row == pytest.approx(expected, rel=0.04, abs=0.015)
