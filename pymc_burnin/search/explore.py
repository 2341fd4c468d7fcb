"""Follow the scouts until each has come home, has settled elsewhere, or is beyond hope."""

from collections.abc import Callable, Sequence

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.mass import is_settled, rough_log_mass
from pymc_burnin.search.region import Region
from pymc_burnin.search.sample import Sample, join
from pymc_burnin.search.scouts import Scouts

# The draws in each window. The mass matrix is fitted after each, so they start short: far out,
# the density's scale changes from one draw to the next.
SCOUTING = (6, 6, 8, 10, 10, 15, 20, 25)
SETTLING = (30, 40, 60)
LAST_TUNING, WEIGHING = 20, 300
DRAWS = sum(SCOUTING + SETTLING) + LAST_TUNING + WEIGHING
# The heaviest regions that are followed up. One is enough to withhold the bound.
MAX_MODES = 8
# A scout is given up this many nats below the draws' own mass, and one more for each coordinate,
# since a few draws understate a wide region. It is first credited with its last window's climb,
# this many times over.
HOPELESS, CLIMB = 200, 5
# This many nats below, not even an error in its mass could make a region matter. It is weighed
# only if it is a true mode, to be mentioned.
WEIGHTLESS = 10
# A chain that the fence stops this often is on the slope of the draws' own mode.
PRESSING = 0.15
# A chain is in a region already found unless more than this share of its draws lie outside it.
DISTINCT = 0.75


class Expedition:
    """The search outside the region `home` of the draws `own`. `advance` is told of each window."""

    def __init__(
        self,
        density: Density,
        own: Sample,
        home: Region,
        rng: np.random.Generator,
        advance: Callable[[int], None],
    ) -> None:
        self._density, self._own, self._home = density, own, home
        self._rng, self._advance = rng, advance
        self._level = rough_log_mass(own, density.space) - density.space.size

    def explore(self, starts: Sample, peaks: Sample) -> list[Sample]:
        """Return the draws of each region found. Scouts from `peaks` are fenced from the start."""
        scouts = Scouts(self._density, join([starts, peaks]), self._home, self._rng)
        scouts.fenced[len(starts) :] = True
        chains = self._tune(scouts, SCOUTING)
        climbs = np.array([max(chain.logp[-1] - chain.logp[0], 0) for chain in chains])
        outside = self._home.excludes(scouts.state.points)
        scouts.keep(self._distinct(chains, np.where(outside, HOPELESS + CLIMB * climbs, -np.inf)))

        # From here none may leave: a shallow mode would not hold a chain long enough to weigh it.
        scouts.fenced[:] = True
        chains = self._tune(scouts, SETTLING)
        settled = [is_settled(chain, self._density.smooth) for chain in chains]
        scouts.keep(self._distinct(chains, np.where(settled, HOPELESS, WEIGHTLESS)))
        if not len(scouts):
            return []

        scouts.run(LAST_TUNING, tune=True)
        chains = scouts.run(WEIGHING, tune=False).chains()
        self._advance(LAST_TUNING + WEIGHING)
        return [chains[row] for row in self._distinct(chains, np.full(len(chains), HOPELESS))]

    def _tune(self, scouts: Scouts, windows: Sequence[int]) -> list[Sample]:
        """Run the windows, drop the scouts that come home, and return the others' last draws."""
        chains: list[Sample] = []
        for length in windows:
            if len(scouts):
                drawn = scouts.run(length, tune=True)
                late = drawn[:, length // 2 :]
                at_home = ~self._home.excludes(late.points) & (late.logp >= self._own.logp.min())
                away = (at_home.mean(axis=1) < 0.5) & (scouts.stopped < PRESSING)
                scouts.keep(away)
                scouts.reshape(drawn[away])
                chains = drawn[away].chains()
            self._advance(length)
        return chains

    def _distinct(self, chains: Sequence[Sample], depths: Array) -> Array:
        """Choose a chain in each of the heaviest regions, down to `depths` nats below the draws."""
        masses = np.array([rough_log_mass(chain, self._density.space) for chain in chains])
        chosen: dict[int, Region] = {}
        for row in np.argsort(-masses).tolist():
            points = chains[row].points
            if (
                len(chosen) < MAX_MODES
                and masses[row] > self._level - depths[row]
                and all(region.excludes(points).mean() > DISTINCT for region in chosen.values())
            ):
                chosen[row] = Region(points, self._density.space)
        return np.array(list(chosen), dtype=int)
