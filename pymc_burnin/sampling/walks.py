"""One chain of a step method. Each worker process imports this, so it loads nothing but PyMC."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from pymc.step_methods.compound import flatten_steps
from pymc.step_methods.hmc.base_hmc import BaseHMC
from pymc.step_methods.step_sizes import DualAverageAdaptation

Point = dict[str, Any]
Iteration = tuple[Point, list[dict[str, Any]]]


def reset_step(step: Any, target_accept: float) -> None:
    """Make a step tune afresh, even if an earlier run has used it."""
    for leaf in flatten_steps(step):
        if isinstance(leaf, BaseHMC) and target_accept > leaf.target_accept:
            leaf.target_accept = target_accept
            # The other arguments are the defaults of NUTS.
            leaf.step_adapt = DualAverageAdaptation(leaf.step_size, target_accept, 0.05, 0.75, 10)
        if hasattr(leaf, "reset_tuning"):
            leaf.reset_tuning()
        if getattr(leaf, "tune", None) is False:
            leaf.tune = True


def walk(
    step: Any, start: Point, rng: Any, tune: int, draws: int, accept: float, rewind: bool
) -> Iterator[Iteration]:
    """Yield a chain's iterations, without end. ``rewind`` returns to the start once tuned."""
    step.setup_chain(rng, tune, draws)
    reset_step(step, accept)

    def copied(point: Point) -> Point:
        # A step method may write into the arrays that it is given.
        return {name: np.array(point[name], np.asarray(start[name]).dtype) for name in start}

    point = copied(start)
    for index in count():
        if index == tune:
            step.stop_tuning()
            point = copied(start) if rewind else point
        point, stats = step.step(point)
        yield copied(point), stats
