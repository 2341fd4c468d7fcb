"""What one step of the chain does to the monitored functions.

A spectrum near frequency 0 shows neither a rate near -1 nor an oscillation, and for a chain that
is not reversible beta is a singular value. All three are read from the lag-1 covariances: the
directions in one half of the run, their correlation in the other.
"""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.features import Features, Kind
from pymc_burnin.estimation.ritz import whitening
from pymc_burnin.estimation.screen import MAX_UNSCREENED
from pymc_burnin.estimation.spectrum import Z_LIMIT

# Values read, from the end of the run. Rates too slow for so few show in the spectrum.
MAX_VALUES = 2**20
# With more features than this only the columns take part, since each adds noise and time.
MAX_FEATURES = MAX_UNSCREENED * 3 // 4
# The leading direction of one half can be an accident of a rare state, so this many are checked.
# A later one is taken if it is this many times slower in the other half; less is noise.
DIRECTIONS = 4
CLEARLY_SLOWER = 1.5


@dataclass(frozen=True)
class OneStep:
    norm: float  # of P - S on the features
    norm_lower: float
    norm_upper: float
    eigenvalue: complex  # the largest in modulus
    top: float  # the largest lag-1 autocorrelation, which may be negative
    weights: Array  # of the features, in the function that attains the norm


def one_step(features: Features, cut: int) -> OneStep:
    used = features.kind != Kind.AXIS
    if used.sum() > MAX_FEATURES:
        used = features.kind == Kind.VALUE
    chains, draws = features.values.shape[1:]
    start = max(cut, draws - max(MAX_VALUES // (used.sum() * chains), 8))
    values = features.values[used, :, start:].astype(float)
    values -= values.mean(axis=(1, 2), keepdims=True)
    halves = [_covariances(half) for half in np.array_split(values, 2, axis=2)]

    found = [
        _cross_check(train, test, features.kind[used]) for train, test in (halves, halves[::-1])
    ]
    norm, in_sample, modulus, angle, top = np.mean([figures for figures, _ in found], axis=0)
    norm = min(max(norm, 0), 1)
    margin = Z_LIMIT * np.sqrt((1 - norm**2) / values[0].size)
    weights = np.zeros(len(used))
    weights[used] = found[0][1]
    # The cross-checked norm is too low and the in-sample one too high, by about as much.
    upper = min(max(norm, (norm + in_sample) / 2) + margin, 1)
    return OneStep(norm, norm - margin, upper, modulus * np.exp(1j * angle), top, weights)


def _covariances(values: Array) -> tuple[Array, Array, Array]:
    """Return the covariances of earlier draws, of later draws, and between the two."""
    count = len(values)
    flat = np.ascontiguousarray(values).reshape(count, -1)
    first, last = values[..., 0], values[..., -1]
    whole = flat @ flat.T
    # The flat product also pairs each chain's end with the next chain's start.
    lagged = flat[:, :-1] @ flat[:, 1:].T - last[:, :-1] @ first[:, 1:].T
    return whole - last @ last.T, whole - first @ first.T, lagged


def _cross_check(
    train: tuple[Array, ...], test: tuple[Array, ...], kind: Array
) -> tuple[list[float], Array]:
    white = whitening((train[0] + train[1]) / 2, kind)
    if white.size == 0:
        return [0.0] * 5, np.zeros(len(white))
    step = white.T @ train[2] @ white
    left, singular, right = np.linalg.svd(step)
    eigenvalues, eigenvectors = np.linalg.eig(step)
    turning = (white @ eigenvectors[:, np.argsort(-np.abs(eigenvalues))[:DIRECTIONS]]).T
    steadiest = white @ np.linalg.eigh(step + step.T)[1][:, -1]

    def correlation(earlier: Array, later: Array) -> complex:
        spread = (earlier.conj() @ test[0] @ earlier).real * (later.conj() @ test[1] @ later).real
        return complex(earlier.conj() @ test[2] @ later / np.sqrt(spread)) if spread > 0 else 0j

    pairs = zip((white @ left[:, :DIRECTIONS]).T, right[:DIRECTIONS] @ white.T, strict=True)
    norms = np.array([correlation(earlier, later).real for earlier, later in pairs])
    turns = np.array([correlation(direction, direction) for direction in turning])
    best, turn = _confirmed(norms), turns[_confirmed(np.abs(turns))]
    top = correlation(steadiest, steadiest).real
    return [norms[best], singular[best], abs(turn), abs(np.angle(turn)), top], white @ right[best]


def _confirmed(rates: Array) -> int:
    """Return the first direction that no other is clearly slower than."""
    gaps = np.maximum(1 - rates, 0)
    return int((gaps <= CLEARLY_SLOWER * gaps.min()).argmax())
