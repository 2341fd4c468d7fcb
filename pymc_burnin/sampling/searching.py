"""The search for missed modes within a run, and the move to a heavier one."""

from dataclasses import replace

import numpy as np
import xarray as xr

from pymc_burnin.adapters.groups import with_distinct_dims
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.sampling import internals
from pymc_burnin.sampling.frontends import Frontend
from pymc_burnin.sampling.groups import Groups, split
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.search import Mode, Search, search_modes

# Chains whose mode holds less of the posterior than this have not finished their burn-in.
NEGLIGIBLE_WEIGHT = 0.01


def search_from(groups: Groups, found: Diagnosis, settings: Settings, frontend: Frontend) -> Search:
    """Search from the settled draws. A model that cannot be searched is still sampled."""
    kept = split(groups, found.n0 or 0)[1]
    draws = with_distinct_dims(frontend.to_sampler(kept["posterior"]))
    seed = settings.rng.spawn(1)[0]
    try:
        compiled = internals.nutpie_density(settings.compiled.get("nutpie"), settings.model)
        search = search_modes(settings.model, draws, random_seed=seed, compiled=compiled)
    except Exception as error:
        return Search(failure=f"it raised {error!r}")

    def for_caller(mode: Mode) -> Mode:
        as_draw = {"posterior": mode.mean.expand_dims(chain=[0], draw=[0])}
        mean = frontend.to_caller(as_draw)["posterior"].isel(chain=0, draw=0, drop=True)
        return replace(mode, mean=mean)

    home = search.home and for_caller(search.home)
    return replace(search, home=home, modes=tuple(map(for_caller, search.modes)))


def move_to_main_mode(search: Search, settings: Settings) -> tuple[Settings, str] | None:
    """Start every chain in the heaviest mode, if their own is negligible."""
    if search.home is None:
        return None
    main = search.modes[0]
    # Two standard errors, as a weight in hundreds of dimensions is rough.
    if search.home.log_weight - main.log_weight + 2 * main.log_error > np.log(NEGLIGIBLE_WEIGHT):
        return None
    past = xr.Dataset(
        {
            name: ([f"{name}_{axis}" for axis in range(np.ndim(value))], value)
            for name, value in main.initvals.items()
        }
    ).expand_dims(chain=settings.chains, draw=1)
    reason = (
        f"the chains sat in a mode with under {NEGLIGIBLE_WEIGHT:.0%} of the posterior, so they "
        "were restarted in the main mode, which a search of the model found"
    )
    return replace(settings, past=past), reason
