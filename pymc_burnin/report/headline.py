"""A diagnosis in a few lines."""

import html
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pymc_burnin.adapters import sampler
from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.causes import remedy_for

if TYPE_CHECKING:
    from pymc_burnin.report.diagnosis import Diagnosis
    from pymc_burnin.report.figures import Approach

# Stan warns of an E-BFMI below this (Betancourt 2016).
MIN_BFMI = 0.3
# ArviZ warns of an ESS below this (Vehtari et al. 2021), so from here a cause is worth seeking.
MIN_ESS = 400
# A low ESS with a shorter relaxation time only means that the run is short.
MIN_SLOW_TIME = 5
# A chain is still on its way if it is at least this share as far out as the farthest.
LATE_SHARE = 1 / 3


def lines(found: Diagnosis) -> list[str]:
    parts = (
        cut,
        _file_cut,
        _last_to_settle,
        _gap,
        _largest_error,
        _cause,
        divergences,
        _depth,
        _energy,
        ignored,
    )
    return list(filter(None, [*(part(found) for part in parts), found.searched]))


def caption(found: Diagnosis) -> list[str]:
    """Return the lines that stand above a summary."""
    gap = f"; the run's gap is {found.gap:.2g}" * (found.beta < 1)
    own = f"The columns n0 and gap are each scalar's own{gap}."
    parts = [f"Status: {found.status}. {cut(found)}", divergences(found), ignored(found), own]
    return list(filter(None, parts))


def cut(found: Diagnosis) -> str:
    size = f"{found.draws:,} draws" + (f" in each of {found.chains} chains" * (found.chains > 1))
    if found.n0 is None:
        return f"No burn-in and no error bound from {size}."
    return f"Discard the first {found.n0:,} of {size}." if found.n0 else f"Keep all {size}."


def next_step(found: Diagnosis) -> str:
    trim = "pb.trim makes the cut; " if found.n0 else ""
    if _mostly_bias(found):
        return (
            f"Next: {trim}remove the {_kinds(found)}, since more draws will not shrink their bias."
        )
    return f"Next: {trim}pb.draws_needed gives the length for a smaller error."


def out_of_reach(found: Diagnosis, row: int) -> str:
    """Say why no number of draws meets the target of the scalar in `row`."""
    return (
        f"No number of draws. The {_kinds(found)} may bias '{found.trace.label(row)}' by "
        f"{found.figures.curve.floor[row]:.2g} sd, which is over its target and does not shrink "
        "with more draws. Raise target_accept, or reparameterise."
    )


def as_html(text: Sequence[str]) -> str:
    # The classes keep notebooks from typesetting a name that contains a dollar sign.
    return f'<p class="tex2jax_ignore mathjax_ignore">{"<br>".join(map(html.escape, text))}</p>'


def rounded_up(bound: float) -> float:
    """Round a bound up to two digits, so that it stays a bound."""
    if not np.finfo(float).tiny < bound < np.inf:
        return bound
    unit = 10.0 ** (np.floor(np.log10(bound)) - 1)
    return float(np.ceil(bound / unit - 1e-9) * unit)


def _file_cut(found: Diagnosis) -> str | None:
    return str(found.file_cut) if found.n0 and found.file_cut else None


def _last_to_settle(found: Diagnosis) -> str | None:
    last = found.approach if found.n0 and found.n0 == found.settled else None
    if last is None or last.entry is None:
        return None
    name = last.name if last.column is None else f"'{last.name}'"
    if found.chains == 1:
        return f"Last to settle: {name}."
    late = _late_chains(found, last) if last.chain is None else [last.chain]
    if len(late) in (0, found.chains):
        return f"Last to settle: {name}{', in all chains alike' * bool(late)}."
    labels = found.whole.dataset["chain"].values[late]
    if len(late) > 1:
        return f"Last to settle: {name} in {len(late)} chains, most of all in chain {labels[0]}."
    return f"Last to settle: {name} in chain {labels[0]}."


def _late_chains(found: Diagnosis, last: Approach) -> list[int]:
    """List the chains that carry a transient of their average, the farthest out first."""
    series, start = last.series, last.start
    if series is None:
        series, start = found.whole.draws_of(last.column or 0), 0
    end = max(last.end - start, 1)
    out = np.abs(series[:, :end].mean(axis=1) - series[:, end:].mean())
    return [chain for chain in np.argsort(-out).tolist() if out[chain] > LATE_SHARE * out.max()]


def _depth(found: Diagnosis) -> str | None:
    saturated = sampler.flag(found.whole.stats, "reached_max_treedepth", "maxdepth_reached")
    if saturated is None or not (count := int(saturated[:, found.n0 or 0 :].sum())):
        return None
    return (
        f"{count:,} draws reached the maximum tree depth. That slows the run and biases nothing: "
        "rescale or reparameterise the model."
    )


def _energy(found: Diagnosis) -> str | None:
    energy = found.whole.stats.get("energy")
    if energy is None or set(energy.dims) != {"chain", "draw"} or found.settled is None:
        return None
    kept = energy.transpose("chain", "draw").values[:, found.settled :]
    with np.errstate(all="ignore"):  # ArviZ's formula, without the second that its import takes
        lowest = (np.square(np.diff(kept)).mean(axis=1) / kept.var(axis=1, ddof=1)).min()
    if not lowest < MIN_BFMI:
        return None
    return (
        f"E-BFMI is as low as {lowest:.2f}, so the sampler may not reach the tails, and no draw "
        "would show it: reparameterise."
    )


def _gap(found: Diagnosis) -> str | None:
    if found.beta == 1 or len(found.slowest) == 0:
        return None
    slowest = found.slowest.index[0]
    if found.relaxation_time > found.draws and found.n0 is None:
        return f"The chains do not relax within this run, least of all in '{slowest}'."
    limit = f"at most {_count(1 / (1 - found.beta_upper))}" if found.beta_upper < 1 else "or more"
    return (
        f"Spectral gap {found.gap:.2g}: the chains relax in {_count(found.relaxation_time)} "
        f"draws ({limit}), most slowly in '{slowest}'."
    )


def _largest_error(found: Diagnosis) -> str | None:
    if (row := _largest(found.figures.relative_error)) is None:
        return None
    own, relative = found.figures.rmse[row], found.figures.relative_error[row]
    return (
        f"Largest error bound: {rounded_up(own):.2g} for the mean of "
        f"'{found.trace.label(row)}' ({rounded_up(relative):.2g} posterior sd)."
    ) + " The worst-case bounds are proven for the constants given." * found.proven


def _cause(found: Diagnosis) -> str | None:
    """Say why a run that has its bounds mixes poorly. A problem gives its own remedy."""
    run, row = found.assessment.run, _largest(found.figures.relative_error)
    if run is None or row is None or _has_remedy(found) or _mostly_bias(found):
        return None
    if not found.figures.ess[row] < MIN_ESS or found.figures.time[row] < MIN_SLOW_TIME:
        return None
    return remedy_for(found.whole, run, found.settled or 0, int(found.rows[row]))


def _has_remedy(found: Diagnosis) -> bool:
    """Tell whether a problem speaks of the whole run, and not only of one scalar."""
    return found.void is not None or found.status == "divergences"


def _largest(values: Array) -> int | None:
    finite = np.isfinite(values)
    return int(np.where(finite, values, -1).argmax()) if finite.any() else None


def _mostly_bias(found: Diagnosis) -> bool:
    """Tell whether the largest bias from divergences is the greater part of its scalar's bound."""
    floor, relative = found.figures.curve.floor, found.figures.relative_error
    row = _largest(np.where(np.isfinite(relative), floor, np.nan))
    return row is not None and bool(0 < relative[row] ** 2 <= 2 * floor[row] ** 2)


def failures(found: Diagnosis) -> str:
    """Count the divergences and the stalls in words; empty if there are none."""
    counts = {"divergence": found.divergences, "stall": found.stalls}
    return " and ".join(f"{n:,} {kind}{'s' * (n > 1)}" for kind, n in counts.items() if n)


def _kinds(found: Diagnosis) -> str:
    counts = {"divergences": found.divergences, "stalls": found.stalls}
    return " and ".join(kind for kind, count in counts.items() if count)


def divergences(found: Diagnosis) -> str | None:
    if not (counted := failures(found)):
        return None
    line = f"{counted} in the kept draws"
    floor = np.where(np.isfinite(found.figures.rmse), found.figures.curve.floor, 0)
    if not floor.any():
        return line + "."
    row = int(floor.argmax())
    name = found.trace.label(row)
    line += f": the bounds allow for a bias of up to {floor[row]:.2g} sd, in '{name}'."
    # A problem gives its own remedy, and a bias that is the lesser part of a bound needs none.
    if _has_remedy(found) or not _mostly_bias(found):
        return line
    return f"{line} {found.funnel() or 'Raise target_accept, or reparameterise.'}"


def ignored(found: Diagnosis) -> str | None:
    names = ", ".join(f"'{name}'" for name in found.whole.ignored)
    return f"Ignored as asked, so nothing was checked in: {names}." if names else None


def _count(draws: float) -> str:
    return f"{draws:.1f}" if draws < 10 else f"{draws:,.0f}"
