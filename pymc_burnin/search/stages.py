"""The stages of a search, in order."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr
from rich.console import Console
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from pymc_burnin.search import explore, matching
from pymc_burnin.search.density import Density, UnsearchableError
from pymc_burnin.search.records import ModelMismatchError, Search
from pymc_burnin.search.region import Region
from pymc_burnin.search.scan import other_peaks
from pymc_burnin.search.space import Space
from pymc_burnin.search.starts import spread_out, usable_starts
from pymc_burnin.search.weigh import weigh

# These miss a basin that holds a twentieth of the starts once in 60 searches.
SCOUTS = 80
# With fewer, little is left but the starts on the draws' own scale.
LEAST_SCOUTS = 20
# The scan's highest peaks, which get a scout each.
PEAKS = 12


def search(
    model: Any,
    draws: xr.Dataset,
    stats: xr.Dataset | None,
    compiled: Any,
    seed: Any,
    progressbar: bool,
) -> Search:
    """See `search_modes`."""
    matching.check_model(model)
    rng = np.random.default_rng(seed)
    # Overflow is routine far out, and small matrices gain nothing from threads.
    quiet = warnings.catch_warnings(action="ignore")
    with quiet, np.errstate(all="ignore"), threadpool_limits(1), _progress(progressbar) as advance:
        try:
            return _search(model, matching.thin(draws), stats, compiled, rng, advance)
        except UnsearchableError as reason:
            return Search(failure=str(reason))
        except ModelMismatchError as error:
            if draws.attrs.get("modeling_interface") == "bambi":
                raise matching.mismatch("the trace is Bambi's", matching.BAMBI) from error
            raise


def _search(
    model: Any,
    draws: xr.Dataset,
    stats: xr.Dataset | None,
    compiled: Any,
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Search:
    shapes = model.eval_rv_shapes()
    values = matching.free_values(model, draws, shapes)
    space = Space(model, shapes)
    density = Density(space, compiled)
    own = matching.own_sample(space.unconstrain(values), density, draws, stats, rng)
    home = Region(own.points, space)

    spread = spread_out(space, own, SCOUTS, rng)
    starts = usable_starts(spread, density, own, home, rng)
    peaks = other_peaks(density, own, home, spread, rng)[:PEAKS]
    found = explore.Expedition(density, own, home, rng, advance).explore(starts, peaks)
    lost = SCOUTS - len(starts)
    if regions := weigh(found, own, home, density, draws, rng):
        return Search(tuple(regions[1:]), regions[0], SCOUTS, lost)
    if len(starts) < LEAST_SCOUTS:
        failure = f"the model has no density at {lost} of the {SCOUTS} starts"
        return Search(scouts=SCOUTS, lost=lost, failure=failure)
    return Search(scouts=SCOUTS, lost=lost)


@contextmanager
def _progress(shown: bool) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    # A bar that is disabled, or sent to a file, would still print a blank line.
    if not (shown and (console.is_terminal or console.is_jupyter)):
        yield lambda _: None
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task("Searching for modes", total=explore.DRAWS)
        yield lambda draws: bar.advance(task, draws)
