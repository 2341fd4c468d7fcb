"""Short Markov chains that move in step, so that Python's cost is shared among them.

Each takes Hamiltonian steps along the coordinates that have a gradient, and Metropolis steps along
the others. PyMC's own steps cost several times as much a gradient, and nutpie is optional, knows no
discrete variables, and can abort at a far start.
"""

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Region
from pymc_burnin.search.sample import Sample, join
from pymc_burnin.search.shape import Shape, fit_shape

# A trajectory's leapfrog steps and their length vary, so that it matches no period of the density.
LEAPFROGS, STEP_JITTER = (4, 12), (0.7, 1.3)
# The acceptance rates at which Hamiltonian and one-coordinate Metropolis steps do best.
HAMILTONIAN_ACCEPTANCE, METROPOLIS_ACCEPTANCE = 0.7, 0.44
# The step length, in fitted sds, from which each window of tuning starts.
FIRST_STEP = 0.25
# Leapfrog steps of 2 sd are unstable, and tuning can end on one. A fixed step keeps well clear.
MAX_FIXED_STEP = 0.7
# Keeps the first scale finite at a start where the gradient is 0.
LEAST_SLOPE = 1e-2


class Scouts:
    """Chains that start at `state`.

    A chain marked in `fenced` may not enter `home`, so it samples the rest of the posterior.
    `stopped` is the share of the last run's Hamiltonian steps that the fence refused.
    """

    def __init__(
        self, density: Density, state: Sample, home: Region, rng: np.random.Generator
    ) -> None:
        self.state = state
        self.fenced, self.stopped = np.zeros(len(state), dtype=bool), np.zeros(len(state))
        self._density, self._home, self._rng = density, home, rng
        self._smooth = slice(None) if density.smooth.all() else np.flatnonzero(density.smooth)
        slope = np.fmax(np.abs(state.gradient[:, self._smooth]), LEAST_SLOPE)
        self._shape = Shape(1 / np.sqrt(slope))
        self._step = np.full(len(state), FIRST_STEP)
        self._jump = np.tile(np.fmax(home.sd, density.space.discrete), (len(state), 1))

    def __len__(self) -> int:
        return len(self.state)

    def keep(self, rows: Array) -> None:
        """Go on with these chains only."""
        self.state, self._shape = self.state[rows], self._shape[rows]
        self._step, self._jump = self._step[rows], self._jump[rows]
        self.fenced, self.stopped = self.fenced[rows], self.stopped[rows]

    def run(self, draws: int, *, tune: bool) -> Sample:
        """Return the next draws, as (chain, draw). With `tune`, the step lengths adapt."""
        states, self.stopped = [], np.zeros(len(self))
        if not tune:
            self._step = np.fmin(self._step, MAX_FIXED_STEP)
        for _ in range(draws):
            if self._shape.scale.size:
                self.stopped += self._glide(tune) / draws
            for axis in self._rng.permutation(np.flatnonzero(~self._density.smooth)):
                self._hop(axis, tune)
            states.append(self.state)
        return join(states, np.stack, axis=1)

    def reshape(self, draws: Sample) -> None:
        """Fit each chain's mass matrix to its draws."""
        points, gradients = draws.points[..., self._smooth], draws.gradient[..., self._smooth]
        self._shape = fit_shape(points, gradients, self._shape.scale * self._step[:, None])
        self._step[:] = FIRST_STEP

    def _glide(self, tune: bool) -> Array:
        end, smooth, shape = self.state, self._smooth, self._shape
        step = (self._step * self._rng.uniform(*STEP_JITTER, len(self)))[:, None]
        momentum = self._rng.normal(size=shape.scale.shape)
        energy = (momentum**2).sum(axis=1) / 2 - end.logp
        points, force = end.points.copy(), shape.pull(end.gradient[:, smooth])
        momentum -= step / 2 * force
        for _ in range(self._rng.integers(*LEAPFROGS)):
            momentum += step * force
            points[:, smooth] += step * shape.push(momentum)
            end = self._density(points)
            force = shape.pull(end.gradient[:, smooth])
            points[np.isinf(end.logp)] = np.nan  # It will be refused, and costs no more calls.
        momentum += step / 2 * force
        chance, stopped = self._accept(end, energy - (momentum**2).sum(axis=1) / 2 + end.logp)
        if tune:
            self._step *= np.exp(chance - HAMILTONIAN_ACCEPTANCE)
        return stopped

    def _hop(self, axis: int, tune: bool) -> None:
        space, points = self._density.space, self.state.points.copy()
        values, jump = points[:, axis], self._jump[:, axis]
        if space.unordered[axis]:
            count = int(space.most[axis]) + 1
            values[:] = (values + self._rng.integers(1, max(count, 2), len(self))) % count
        else:
            move = jump * self._rng.normal(size=len(self))
            values += np.sign(move) * np.ceil(abs(move)) if space.discrete[axis] else move
        proposal = self._density(points)
        chance, _ = self._accept(proposal, proposal.logp - self.state.logp)
        if tune:
            jump[:] = np.fmax(jump * np.exp(chance - METROPOLIS_ACCEPTANCE), space.discrete[axis])

    def _accept(self, proposal: Sample, gain: Array) -> tuple[Array, Array]:
        """Take the Metropolis decision. Return its chance, and whether the fence overruled it."""
        chance = np.exp(np.minimum(np.fmax(gain, -np.inf), 0))
        taken = self._rng.random(len(self)) < chance
        stopped = taken & self.fenced
        if stopped.any():
            stopped[stopped] = ~self._home.excludes(proposal.points[stopped])
        self.state = self.state.where(taken & ~stopped, proposal)
        return chance, stopped
