"""Whether the chains move together, as ensemble walkers and runs with one seed do."""

import numpy as np
from scipy.special import betaincc

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.cosine import Frequencies

# Chance of taking independent chains for coupled ones, which only widens a bound.
FALSE_COUPLING = 0.002
# Frequencies tested together: coupling may show at the lowest only, or faintly at all.
BAND_SIZES = (8, 32, 128, 512)


def coupling(coefficients: Array, grid: Frequencies) -> Array:
    """Return how many times noisier the chains' average is than independence allows; 1 if not.

    At each frequency the average holds a Beta-distributed share of the power, with mean
    1 / chains whatever the spectrum.
    """
    count, chains, _ = coefficients.shape
    if chains == 1:
        return np.ones(count)
    low = coefficients[..., 1 : BAND_SIZES[-1] + 1]
    power = np.einsum("sck,sck->sk", low, low)
    shares = low.sum(axis=1) ** 2 / (chains * np.maximum(power, np.finfo(np.float32).tiny))
    sizes = np.unique(np.minimum(BAND_SIZES, shares.shape[1]))
    mean = np.minimum(np.cumsum(shares, axis=1)[:, sizes - 1] / sizes, 1).astype(float)
    # The mean of several shares is nearly Beta, with the same mean and a smaller variance.
    concentration = sizes * (chains + 2) / 2 - 1
    chance = betaincc(concentration / chains, concentration * (1 - 1 / chains), mean)
    ratio: Array = np.where(chance < FALSE_COUPLING / len(sizes), chains * mean, 1).max(axis=1)
    return ratio


def average_chain(coefficients: Array) -> Array:
    """Return the chains' average as one chain, scaled to have their density if independent."""
    pooled: Array = coefficients.sum(axis=1, keepdims=True) / coefficients.shape[1] ** 0.5
    return pooled
