"""Whether the run is long enough for its transient and for its rates."""

import numpy as np

from pymc_burnin.estimation.checks.run import ADVICE_FACTOR, Run
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.risks import MIN_CHAIN_RELAXATIONS, MIN_RELAXATIONS
from pymc_burnin.estimation.spectrum.rates import Rate

# A rate seen in a single excursion has an upper limit that is far too high to plan by.
MAX_TIME_MARGIN = 2.5
# A supplied rate is contradicted if even the trace's lower limit is this many times slower.
CONTRADICTION = 1.5


def unended(run: Run) -> Finding | None:
    """Check that the transient ends in time for the rest of the run to show it."""
    if run.cut.ended or (last := run.cut.latest) is None:
        return None
    column = last.column if last.column >= 0 else run.slowest_column
    advice = ADVICE_FACTOR * run.draws
    return Finding(Evidence.LATE_ARRIVAL, column, last.chain, advice, {"draw": run.cut.draw})


def cycle(run: Run) -> Finding | None:
    """Check for an oscillation that turns many times within the run and does not die out."""
    turn, rate = abs(np.angle(run.rates.eigenvalue)), abs(run.rates.eigenvalue)
    needed = max(MIN_RELAXATIONS / run.chains, MIN_CHAIN_RELAXATIONS)
    if turn * run.kept < 2 * np.pi * MIN_CHAIN_RELAXATIONS or (1 - rate) * run.kept >= needed:
        return None
    return Finding(Evidence.CYCLE, run.slowest_column, figures={"period": 2 * np.pi / turn})


def contradiction(run: Run) -> Finding | None:
    """Hold any supplied rate against those of the trace."""
    for name in ("beta", "alpha", "Lambda"):
        seen = (run.rates.decay if name == "Lambda" else run.rates.beta).lower
        supplied = float(run.settings.known.get(name, 1))
        if CONTRADICTION * (1 - seen) < 1 - max(supplied, 0):
            figures = {"supplied": supplied, "seen": seen}
            return Finding(Evidence.SLOWER_THAN_SUPPLIED, run.slowest_column, figures=figures)
    return None


def few_relaxations(run: Run) -> Finding | None:
    """Check that the kept draws span enough relaxation times of the slowest mode."""
    return too_slow(run, run.rates.decay, run.slowest_column)


def too_slow(run: Run, decay: Rate, column: int) -> Finding | None:
    """Check that they span enough relaxation times of a `decay` that is seen in `column`."""
    known = float(run.settings.known.get("beta", 1))
    time, upper = (1 / (1 - min(rate, known)) for rate in (decay.value, decay.upper))
    in_all = MIN_RELAXATIONS * min(upper, MAX_TIME_MARGIN * time) / run.rates.independent_chains
    if run.kept >= (needed := max(in_all, MIN_CHAIN_RELAXATIONS * time)):
        return None
    advice = run.cut.draw + ADVICE_FACTOR * int(min(needed, MIN_RELAXATIONS * run.draws))
    figures = {"time": time, "time_upper": upper, "kept": run.kept, "needed": needed}
    return Finding(Evidence.FEW_RELAXATIONS, column, None, advice, figures)
