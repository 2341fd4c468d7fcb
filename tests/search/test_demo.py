"""The demo's second fit passes R-hat and is caught."""

import re

import pytest

from pymc_burnin import demo


def test_the_demo_catches_a_fit_that_passes_r_hat():
    output = demo.report(seed=3)
    r_hat, mean, truth, shift = (
        float(re.search(rf"{words} \+?(\d+\.\d+)", output)[1])
        for words in ("R-hat is", "and the mean is", "true mean is", "would move by")
    )
    assert r_hat <= 1.01
    assert truth == pytest.approx(8.42, abs=0.01)
    assert mean + shift == pytest.approx(truth, abs=0.6)
    assert mean < 3
