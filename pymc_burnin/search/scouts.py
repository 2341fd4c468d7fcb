"""Short Markov chains that move in step, so that Python's cost is shared among them.

Each takes Hamiltonian steps along the coordinates that have a gradient, and Metropolis steps along
the others. PyMC's own steps cost ten times as much a gradient, and nutpie is optional, knows no
discrete variables, and can abort at a far start.
"""

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Region, Sample
from pymc_burnin.search.shape import Shape, fit_shape

# A trajectory's leapfrog steps are drawn from this range, so that no period is hit.
LEAPFROGS = (4, 12)
# The acceptance rates at which Hamiltonian and one-coordinate Metropolis steps do best.
HAMILTONIAN_ACCEPTANCE, METROPOLIS_ACCEPTANCE = 0.7, 0.44
FIRST_STEP = 0.25
# Keeps a scale finite at a start where the gradient is 0.
LEAST_SLOPE = 1e-2


class Scouts:
    """Chains at `state`. `categories` counts the values of each unordered discrete coordinate."""

    def __init__(
        self,
        density: Density,
        state: Sample,
        discrete: Array,
        categories: Array,
        reach: Array,
        rng: np.random.Generator,
    ) -> None:
        self.state = state
        self.fenced = np.zeros(len(state), dtype=bool)
        self._density, self._rng = density, rng
        self._discrete, self._categories = discrete, categories
        self._smooth = slice(None) if density.smooth.all() else np.flatnonzero(density.smooth)
        slope = np.fmax(np.abs(state.gradient[:, self._smooth]), LEAST_SLOPE)
        self.shape = Shape(1 / np.sqrt(slope))
        self._step = np.full(len(state), FIRST_STEP)
        self._jump = np.tile(reach, (len(state), 1))

    def __len__(self) -> int:
        return len(self.state)

    def keep(self, rows: Array) -> None:
        """Go on with these chains only."""
        self.state, self.shape = self.state[rows], self.shape[rows]
        self._step, self._jump, self.fenced = self._step[rows], self._jump[rows], self.fenced[rows]

    def run(self, draws: int, home: Region, *, tune: bool) -> Sample:
        """Return the next draws, as (chain, draw). `fenced` chains avoid `home`'s integers."""
        states = []
        for _ in range(draws):
            if self.shape.scale.size:
                self._glide(tune)
            for coordinate in self._rng.permutation(np.flatnonzero(~self._density.smooth)):
                self._hop(coordinate, home, tune)
            states.append(self.state)
        return Sample.join(states, lambda arrays: np.stack(arrays, axis=1))

    def reshape(self, draws: Sample) -> None:
        """Fit each chain's mass matrix to its draws."""
        points, gradients = draws.points[..., self._smooth], draws.gradient[..., self._smooth]
        self.shape = fit_shape(points, gradients, self.shape.scale * self._step[:, None])
        self._step[:] = FIRST_STEP

    def _glide(self, tune: bool) -> None:
        start, smooth, shape = self.state, self._smooth, self.shape
        step = (self._step * self._rng.uniform(0.7, 1.3, len(self)))[:, None]
        momentum = self._rng.normal(size=shape.scale.shape)
        energy = (momentum**2).sum(axis=1) / 2 - start.logp
        points, force = start.points.copy(), shape.pull(start.gradient[:, smooth])
        momentum -= step / 2 * force
        for _ in range(self._rng.integers(*LEAPFROGS)):
            momentum += step * force
            points[:, smooth] += step * shape.push(momentum)
            logp, gradient = self._density(points)
            force = shape.pull(gradient[:, smooth])
            points[np.isinf(logp)] = np.nan  # It will be rejected, and costs no more calls.
        momentum += step / 2 * force
        gain = energy - (momentum**2).sum(axis=1) / 2 + logp
        chance = self._accept(Sample(points, logp, gradient), gain)
        if tune:
            self._step *= np.exp(chance - HAMILTONIAN_ACCEPTANCE)

    def _hop(self, coordinate: int, home: Region, tune: bool) -> None:
        points, count = self.state.points.copy(), self._categories[coordinate]
        values, jump = points[:, coordinate], self._jump[:, coordinate]
        if count > 1:
            values[:] = (values + self._rng.integers(1, count, len(self))) % count
        else:
            move = jump * self._rng.normal(size=len(self))
            values += np.sign(move) * np.ceil(abs(move)) if self._discrete[coordinate] else move
        if self.fenced.any():
            points[self.fenced & ~home.strays(points)] = np.nan
        proposal = Sample(points, *self._density(points))
        chance = self._accept(proposal, proposal.logp - self.state.logp)
        if tune:
            jump *= np.exp(chance - METROPOLIS_ACCEPTANCE)
            jump.clip(min=float(self._discrete[coordinate]), out=jump)

    def _accept(self, proposal: Sample, gain: Array) -> Array:
        chance: Array = np.exp(np.minimum(np.where(np.isnan(gain), -np.inf, gain), 0))
        self.state = self.state.where(self._rng.random(len(self)) < chance, proposal)
        return chance
