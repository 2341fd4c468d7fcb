"""The stages in order. Every summary, plot, monitor and driver goes through `assess`."""

from dataclasses import replace

import numpy as np

from pymc_burnin.estimation.bounds.assessment import Assessment, bound
from pymc_burnin.estimation.checks import verdict
from pymc_burnin.estimation.checks.frozen import frozen, replayed
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Columns, columns_from
from pymc_burnin.estimation.findings import Finding
from pymc_burnin.estimation.readings import read_kept, read_opening
from pymc_burnin.estimation.settings import SamplerRecord, Settings
from pymc_burnin.estimation.spectrum.rates import find_rates
from pymc_burnin.estimation.spectrum.scalars import with_slow_share
from pymc_burnin.estimation.transient.cut import best_cut, credible, shared_drift, with_joint


def assess(whole: Columns, settings: Settings, record: SamplerRecord) -> Assessment:
    """Find the burn-in, the rates and each column's bounds, or the reasons why there are none."""
    # The stages count draws from here, and `bound` counts them from the first stored draw again.
    skipped = max(settings.n0 or 0, record.adapting)
    columns = columns_from(whole, skipped)
    run, findings = _measure(columns, settings, record)
    return bound(columns, run, findings, settings, skipped)


def _measure(
    columns: Columns, settings: Settings, record: SamplerRecord
) -> tuple[Run | None, list[Finding]]:
    chains, draws = columns.chains, columns.draws
    if findings := verdict.unreadable(chains, draws, record):
        return None, findings
    opening = read_opening(columns)
    found = opening.survey
    if (findings := frozen(opening.holds)) or not found.moves.any():
        return None, findings or verdict.motionless(found.moves, found.missing)
    tested = int(found.distinct.sum())
    transients = credible(opening.transients, tested)
    once = [transient for transient in transients if found.distinct[transient.column]]
    cut = replace(best_cut(once, draws, found.defined_from.max()), transients=transients)

    scalars, features = read_kept(columns, found, cut.draw, record)
    rates = find_rates(features, scalars, tested)
    # The joint functions can show a later cut, or coupled chains, that no column shows alone.
    coupled = rates.independent_chains < chains and not record.ensemble
    joint = [rates.mode, features.values[-1]]
    if not (coupled or record.ensemble):
        joint.append(shared_drift(scalars.batches, scalars.density, draws - cut.draw))
    first, cut = cut, with_joint(cut, np.stack(joint), draws)
    if cut.draw > first.draw or coupled:
        record = replace(record, ensemble=record.ensemble or coupled)
        del features, joint  # They can be as large as the trace.
        scalars, features = read_kept(columns, found, cut.draw, record)
        rates = find_rates(features, scalars, tested)

    scalars = with_slow_share(scalars, rates.mode, rates.mode_density, rates.decay.time)
    run = Run(chains, draws, tested, record, settings, cut, scalars, rates)
    return run, replayed(features) or verdict.of_run(run)
