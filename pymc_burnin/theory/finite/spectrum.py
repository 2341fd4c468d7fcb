"""The ends of a chain's spectrum on mean-zero functions, as distances from 1 and -1."""

from collections.abc import Callable

import numpy as np

from pymc_burnin.theory.arguments import Floats
from pymc_burnin.theory.finite.structure import MAX_DENSE_STATES, Sparse, sources

# Eigenvalues carry an error near 1e-16 of the largest, so a gap below this share has no 3 digits.
RESOLUTION = 1e-13
# The Lanczos residual, as a share of the gap, at which to stop, and the most to accept at the end.
CONVERGED, ACCEPTABLE = 1e-9, 1e-2
# Enough for a gap of about 1e-6, in half a minute for a million nonzero entries.
MAX_LANCZOS_STEPS = 10_000
# Checks cost little at this spacing, and an end of the spectrum has time to show before the first.
CHECK_EVERY = 100


def reversible_ends(matrix: Sparse, log_pi: Floats) -> tuple[float, float]:
    """Return the least and greatest eigenvalue of I - P on mean-zero functions."""
    size, rows = matrix.shape[0], sources(matrix)
    moves = rows != matrix.indices
    # Summing the moves keeps a gap that 1 - P[x, x] would round away.
    leaving = np.bincount(rows, matrix.data * moves)
    coupling = matrix.copy()
    coupling.data = np.sqrt(matrix.data) * np.sqrt(matrix.tocsc().data) * moves
    if size <= MAX_DENSE_STATES:
        low, high = np.linalg.eigvalsh(np.diag(leaving) - coupling.toarray())[[1, -1]]
    elif np.abs(rows - matrix.indices).max() == 1:
        # Birth-and-death spectra are too crowded for Lanczos, and already tridiagonal.
        low, high = (_eigenpair(leaving, coupling.diagonal(1), k)[0] for k in (1, size - 1))
    else:
        low, high = _lanczos(lambda v: leaving * v - coupling @ v, np.exp(log_pi / 2))
    return resolved(low, high), min(float(high), 2.0)


def singular_gap(matrix: Sparse, log_pi: Floats) -> float:
    """Return 1 - beta, with beta the largest singular value of P - S on L2(pi)."""
    balanced, root = on_l2(matrix, log_pi), np.exp(log_pi / 2)
    if root.size <= MAX_DENSE_STATES:
        beta = np.linalg.norm(balanced.toarray() - np.outer(root, root), 2)
    else:
        adjoint = balanced.T.tocsr()
        beta = np.sqrt(max(1 - _lanczos(lambda v: v - adjoint @ (balanced @ v), root)[0], 0))
    return resolved(1 - float(beta))


def on_l2(matrix: Sparse, log_pi: Floats) -> Sparse:
    """Return P in an orthonormal basis of L2(pi), in which the constant function is sqrt(pi)."""
    balanced = matrix.copy()
    balanced.data *= np.exp((log_pi[sources(matrix)] - log_pi[matrix.indices]) / 2)
    return balanced


def resolved(gap: float, scale: float = 1.0) -> float:
    """Return a computed gap, unless it is lost in the rounding of eigenvalues of size `scale`."""
    if gap < RESOLUTION * scale:
        raise ValueError(
            f"matrix has a spectral gap below {RESOLUTION * scale:.0e}, "
            "which floating point cannot resolve."
        )
    return float(gap)


def _lanczos(apply: Callable[[Floats], Floats], root: Floats) -> tuple[float, float]:
    """Enclose the spectrum, within [0, 2], of a symmetric operator on the complement of `root`.

    Both ends come from one run, and storing no basis makes a step far cheaper than ARPACK's.
    """
    vector = np.random.default_rng(0).standard_normal(root.size)
    vector -= (root @ vector) * root
    vector /= np.linalg.norm(vector)
    previous = np.zeros(root.size)
    diagonal, beside = np.zeros(MAX_LANCZOS_STEPS), np.zeros(MAX_LANCZOS_STEPS + 1)
    for k in range(1, MAX_LANCZOS_STEPS + 1):
        image = apply(vector) - beside[k - 1] * previous
        diagonal[k - 1] = vector @ image
        image -= diagonal[k - 1] * vector
        image -= (root @ image) * root
        beside[k] = np.linalg.norm(image)
        exhausted = beside[k] <= RESOLUTION * diagonal[0]
        if exhausted or k % CHECK_EVERY == 0:
            low, low_weight = _eigenpair(diagonal[:k], beside[1:k], 0)
            high, high_weight = _eigenpair(diagonal[:k], beside[1:k], k - 1)
            low_error, high_error = beside[k] * low_weight, beside[k] * high_weight
            # The far end need not be precise while it is clear that it does not set the gap.
            clearance = max(CONVERGED * (2 - high), ACCEPTABLE * (2 - high - low), RESOLUTION)
            if exhausted or (low_error <= CONVERGED * low and high_error <= clearance):
                break
        previous, vector = vector, image / beside[k]
    if low_error > ACCEPTABLE * low:
        raise ValueError(
            f"matrix has {root.size} states and a spectral gap below {low:.1e}, "
            f"too small to find in {MAX_LANCZOS_STEPS} Lanczos steps."
        )
    return low - low_error, high + high_error


def _eigenpair(diagonal: Floats, beside: Floats, index: int) -> tuple[float, float]:
    """Return one eigenvalue of a tridiagonal matrix, and the size of its vector's last entry."""
    from scipy.linalg import eigh_tridiagonal

    values, vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=(index, index))
    return float(values[0]), abs(float(vectors[-1, 0]))
