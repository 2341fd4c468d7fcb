"""Checks on a transition matrix, its graph, and its stationary distribution."""

from typing import Any

import numpy as np

from pymc_burnin.theory.arguments import Floats, as_floats, require

# A scipy.sparse.csr_array with sorted indices and no stored zeros.
type Sparse = Any

# Up to here a dense copy takes 72 MB and a product about a second; past it, sparse methods only.
MAX_DENSE_STATES = 3000
# Probabilities may miss a total of 1, and flows their balance, by rounding and no more.
ROUNDING = 1e-9
# An iterated stationary distribution must balance every state to this relative error.
BALANCED = 1e-11
# Enough for a gap of about 0.005, in half a minute for a million nonzero entries.
MAX_BALANCING_STEPS = 20_000


def as_transition_matrix(matrix: Any) -> Sparse:
    """Return a checked copy of an irreducible transition matrix."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    if not sparse.issparse(matrix):
        matrix = as_floats("matrix", matrix)
    if matrix.ndim != 2 or not 2 <= matrix.shape[0] == matrix.shape[1]:
        raise ValueError(f"matrix must be square with at least 2 states, got shape {matrix.shape}.")
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.data = as_floats("matrix", matrix.data)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    require(matrix.data > 0, "matrix", matrix.data, "hold probabilities")
    totals = matrix @ np.ones(matrix.shape[0])
    worst = np.argmax(np.abs(totals - 1))
    if abs(totals[worst] - 1) > ROUNDING:
        raise ValueError(f"matrix rows must sum to 1, but row {worst} sums to {totals[worst]}.")
    matrix.data /= totals[sources(matrix)]
    classes, labels = connected_components(matrix, connection="strong")
    if classes > 1:
        raise ValueError(
            f"matrix must be irreducible, but it is reducible to {classes} classes: states 0 and "
            f"{np.argmax(labels != labels[0])} cannot both reach each other."
        )
    return matrix


def sources(matrix: Sparse) -> Any:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def period(matrix: Sparse) -> int:
    """Return the greatest common divisor of the lengths of all cycles."""
    if matrix.diagonal().any():
        return 1
    depth = _tree_sums(matrix, np.ones(matrix.nnz))
    return int(np.gcd.reduce((depth[sources(matrix)] + 1 - depth[matrix.indices]).astype(int)))


def has_gap(matrix: Sparse) -> bool:
    """Tell exactly whether beta < 1: no proper set of states has its successors to itself."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    if matrix.diagonal().all():
        return True
    pointers = np.pad(matrix.indptr, (matrix.shape[0], 0))
    before_and_after = sparse.csr_array(
        (matrix.data, matrix.indices, pointers), shape=(2 * matrix.shape[0],) * 2
    )
    return bool(connected_components(before_and_after, directed=False)[0] == 1)


def reversible_log_pi(matrix: Sparse) -> Floats | None:
    """Return log pi from detailed balance, or None if the chain is not reversible."""
    reverse = matrix.tocsc()
    if not np.array_equal(matrix.indices, reverse.indices):
        return None
    rises = np.log(matrix.data) - np.log(reverse.data)
    log_pi = _tree_sums(matrix, rises)
    imbalance = log_pi[matrix.indices] - log_pi[sources(matrix)] - rises
    if np.abs(imbalance).max() > ROUNDING:
        return None
    return _normalised(log_pi)


def general_log_pi(matrix: Sparse) -> Floats:
    """Return log pi of any irreducible chain, with small relative error in every state."""
    if matrix.shape[0] <= MAX_DENSE_STATES:
        return _normalised(_eliminate(matrix.toarray()))
    reverse = matrix.T.tocsr()
    pi = np.ones(matrix.shape[0])
    for _ in range(MAX_BALANCING_STEPS):
        inflow = reverse @ pi
        if (np.abs(inflow - pi) < BALANCED * pi).all():
            return _normalised(np.log(pi))
        pi = (pi + 3 * inflow) / 4  # holding some mass back damps a periodic chain
    raise ValueError(
        f"matrix is not reversible, and the stationary distribution of its {pi.size} states did "
        f"not settle in {MAX_BALANCING_STEPS} steps: it mixes too slowly, or has states too rare "
        "for a float."
    )


def _eliminate(matrix: Floats) -> Floats:
    """Run the Grassmann-Taksar-Heyman elimination, which never subtracts, in Crout's order."""
    size = len(matrix)
    for k in range(size - 1, 0, -1):
        matrix[k, :k] += matrix[k, k + 1 :] @ matrix[k + 1 :, :k]
        matrix[:k, k] += matrix[:k, k + 1 :] @ matrix[k + 1 :, k]
        matrix[:k, k] /= matrix[k, :k].sum()
    with np.errstate(divide="ignore"):
        log_flows = np.log(matrix)
    log_pi = np.zeros(size)
    for k in range(1, size):
        log_pi[k] = np.logaddexp.reduce(log_pi[:k] + log_flows[:k, k])
    return log_pi


def _tree_sums(matrix: Sparse, weights: Floats) -> Floats:
    """Sum the entries' weights along a shortest path from state 0 to each state."""
    from scipy.sparse.csgraph import breadth_first_order

    parents = breadth_first_order(matrix, 0)[1]
    in_tree = parents[matrix.indices] == sources(matrix)
    sums = np.zeros(matrix.shape[0])
    sums[matrix.indices[in_tree]] = weights[in_tree]
    parents[0] = 0
    while parents.any():  # each pass doubles the stretch of path that is summed
        sums, parents = sums + sums[parents], parents[parents]
    return sums


def _normalised(log_weights: Floats) -> Floats:
    shifted: Floats = log_weights - log_weights.max()
    return shifted - float(np.log(np.exp(shifted).sum()))
