"""The spectral fit against exact spectra."""

import numpy as np
import pytest
from scipy import fft, linalg
from scipy.stats import qmc

from pymc_burnin import theory
from pymc_burnin.estimation.whittle.candidates import even_sample, expected_power
from pymc_burnin.estimation.whittle.cosine import frequencies, transform
from pymc_burnin.estimation.whittle.fit import FOR_RATES, fit_spectrum
from tests.traces import ar


@pytest.mark.parametrize("rate", [-0.9, 0, 0.5, 0.99, 0.99999])
def test_expected_power_is_the_diagonal_of_the_transformed_covariance(rate):
    grid = frequencies(64)
    cosines = fft.dct(np.eye(64), axis=0, norm="ortho")
    diagonal = np.diag(cosines @ linalg.toeplitz(rate ** np.arange(64)) @ cosines.T)
    binned = np.add.reduceat(diagonal, grid.starts) / grid.counts
    np.testing.assert_allclose(expected_power(np.array([1 - rate]), grid)[:, 0], binned, rtol=0.07)


@pytest.mark.parametrize("count", [1, 243, 256, 4096])
def test_the_even_sample_is_haltons(count):
    exact = qmc.Halton(3, scramble=False).random(count + 1)[1:].T
    np.testing.assert_allclose(even_sample(count), exact, atol=1e-15)


@pytest.mark.parametrize("draws", [17, 2_001, 15_000, 15_001, 15_624, 15_625, 17_662])
def test_the_coefficients_are_those_of_the_mirrored_chain(draws):
    series = np.moveaxis(ar(0.5, 2, draws, 3), 2, 0)
    coefficients, grid = transform(series)
    mirrored = np.pad(series, [(0, 0), (0, 0), (0, grid.length - draws)], "symmetric")
    exact = fft.dct(mirrored - mirrored.mean(axis=(1, 2), keepdims=True), norm="ortho")
    np.testing.assert_allclose(coefficients, exact[..., grid.kept], atol=1e-5)


@pytest.mark.parametrize("draws", [997, 20_011])
def test_power_adds_up_to_the_variance_when_padded_and_thinned(draws):
    coefficients, grid = transform(np.moveaxis(ar(0.5, 4, draws, 20), 2, 0))
    variance = (grid.power(coefficients) @ np.diff(grid.edges)).mean() / grid.length
    assert variance == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("slow", "share"), [(0.5, 1), (0.95, 1), (0.98, 0.1)])
def test_limits_cover_the_truth_and_are_not_inflated(slow, share):
    series = np.sqrt(share) * ar(slow, 4, 2000, 200) + np.sqrt(1 - share) * ar(
        0, 4, 2000, 200, seed=1
    )
    coefficients, grid = transform(np.moveaxis(series, 2, 0))
    density = 2000 * share * theory.stationary_mse(2000, 1 - slow) + 1 - share
    upper = fit_spectrum(coefficients, grid).density_upper() / density
    assert np.mean(upper >= 1) > 0.88
    assert np.median(upper) < 1.8
    times = fit_spectrum(coefficients, grid, FOR_RATES).time() * (1 - slow)
    assert np.median(times) == pytest.approx(1, abs=0.1)
