"""Whether the chains move together, as ensemble walkers and runs with one seed do."""

from functools import lru_cache

import numpy as np
from scipy.special import betainccinv

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.risks import MISFIT_RISK

# Frequencies tested together: coupling may show at the lowest only, or faintly at all.
BAND_SIZES = (8, 32, 128)


def coupling(coefficients: Array) -> Array:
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
    sizes = np.minimum(BAND_SIZES, shares.shape[1])
    mean = np.minimum(np.cumsum(shares, axis=1)[:, sizes - 1] / sizes, 1).astype(float)
    coupled = mean > _chance_share(chains, tuple(sizes))
    ratio: Array = np.where(coupled, chains * mean, 1).max(axis=1)
    return ratio


@lru_cache(maxsize=8)
def _chance_share(chains: int, sizes: tuple[int, ...]) -> Array:
    """Return the mean share that chance allows: nearly Beta too, with a smaller variance."""
    concentration = np.array(sizes) * (chains + 2) / 2 - 1
    shape = concentration / chains
    share: Array = betainccinv(shape, concentration - shape, MISFIT_RISK / len(sizes))
    return share
