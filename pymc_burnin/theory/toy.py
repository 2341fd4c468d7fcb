"""Rosenthal's toy chain, the worked example of Rudolf's slides."""

from typing import NamedTuple

import numpy as np

from pymc_burnin.theory.arguments import Floats, as_single_count


class Toy(NamedTuple):
    """A transition matrix, each state's place in [-1, 1], a start, and the slides' constants."""

    matrix: Floats
    points: Floats
    start: Floats
    alpha: float = 0.5
    M: float = 3.0


def rosenthal_toy(nodes: int = 3) -> Toy:
    """Return the chain on [-1, 1] that stays put or jumps uniformly into the other half.

    The states are Gauss-Legendre nodes, so the errors of polynomials of degree below `nodes`
    are exactly those of the continuous chain.

    Parameters
    ----------
    nodes : int, default 3
        Number of states in each quarter of the interval.

    Returns
    -------
    Toy
        Its start is uniform on [-1/2, 1/2], which has ``sup |d nu / d pi - 1| = 1``.
    """
    offsets, weights = np.polynomial.legendre.leggauss(as_single_count("nodes", nodes, 1))
    points = (np.array([[-3], [-1], [1], [3]]) + offsets).ravel() / 4
    pi = np.tile(weights, 4) / 8
    crosses = np.outer(points, points) < 0
    return Toy(np.eye(pi.size) / 2 + crosses * pi, points, 2 * pi * (np.abs(points) < 0.5))
