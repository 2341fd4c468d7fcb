"""A trace that is to be extended, read into groups whose draws line up."""

from dataclasses import dataclass, field
from typing import Any, NoReturn

import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.groups import opened, with_draw
from pymc_burnin.adapters.padding import without_padding
from pymc_burnin.adapters.sampler import is_markov
from pymc_burnin.adapters.selection import of_same_draws
from pymc_burnin.sampling.groups import DRAWN, Groups, count_draws, read_groups, with_unfinished
from pymc_burnin.sampling.labels import with_model_labels


@dataclass(frozen=True)
class Earlier:
    """What a run starts with: a trace to extend, and the draws already set aside."""

    trace: Groups = field(default_factory=dict)
    burnin: Groups = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    notes: tuple[str, ...] = ()


def read_earlier(resume: Any, model: Any) -> Earlier:
    result = opened(resume)
    if not isinstance(result, xr.DataTree):
        kind = type(resume).__name__
        raise TypeError(f"resume takes what pm.sample returns, or its path, not a {kind}.")
    trace, burnin = {}, {}
    for name, group in read_groups(result).items():
        group = with_model_labels(group.compute(), model)
        if name.startswith("burnin_"):
            burnin[name.removeprefix("burnin_")] = _draws_first(with_draw(group))
        else:
            trace[name] = _draws_first(group)
    if result is not resume:
        result.close()  # The file may be the checkpoint too.
    drawn = [trace[name] for name in ("posterior", "warmup_posterior") if name in trace]
    if not (drawn and "chain" in drawn[0].dims and any(g.sizes.get("draw") for g in drawn)):
        refuse("it has no posterior with the dimensions chain and draw")
    origin, notes = drawn[0].attrs, []
    if not is_markov(trace.get("sample_stats", xr.Dataset()), origin):
        refuse("its draws are not a Markov chain, but come from SMC or an approximation")
    # On Ctrl-C, nutpie fills up its shorter chains with NaN.
    if count_draws(trace) and (common := without_padding(posterior := trace["posterior"])):
        trace["posterior"] = posterior.isel(common)
        chains, draws = (trace["posterior"].sizes[dim] for dim in SAMPLE_DIMS)
        notes.append(f"Some chains of the trace end early: {chains} go on from {draws:,} draws.")
        if draws < posterior.sizes["draw"]:
            trace = with_unfinished(trace, {"posterior": posterior.isel(draw=slice(draws, None))})
    if count_draws(burnin) and burnin["posterior"].sizes["chain"] != drawn[0].sizes["chain"]:
        refuse("its burn-in has other chains. Select them in every group, with isel(chain=...)")
    seconds = origin.get("sampling_time", 0.0)
    return Earlier(_lined_up(trace), _lined_up(burnin), dict(result.attrs), seconds, tuple(notes))


def refuse(cause: str) -> NoReturn:
    raise ValueError(f"This trace cannot be resumed: {cause}.")


def _draws_first(group: xr.Dataset) -> xr.Dataset:
    """Transpose only what needs it, since a matrix with one dimension twice cannot be."""
    drawn = {n: v for n, v in group.data_vars.variables.items() if {*SAMPLE_DIMS} <= {*v.dims}}
    return group.assign(
        {n: v.transpose(*SAMPLE_DIMS, ...) for n, v in drawn.items() if v.dims[:2] != SAMPLE_DIMS}
    )


def _lined_up(groups: Groups) -> Groups:
    """Give each growing group the posterior's draws, so that new rows land beside their own."""
    if not count_draws(groups):
        return groups
    posterior = groups["posterior"]
    blank = xr.Dataset(coords={dim: posterior[dim].values for dim in SAMPLE_DIMS})
    beside = (name for name in DRAWN if name in groups and name != "posterior")
    lined_up = {name: of_same_draws(groups[name], posterior) or blank for name in beside}
    return groups | {"sample_stats": blank} | lined_up
