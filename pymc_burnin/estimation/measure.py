"""Everything that the draws alone can say: the cut, the rates, and what is wrong with the run."""

from dataclasses import dataclass, replace

import numpy as np

from pymc_burnin.estimation import checks
from pymc_burnin.estimation.arrival import Arrival
from pymc_burnin.estimation.columns import EPSILON, Array, Columns
from pymc_burnin.estimation.coupling import average_chain, coupling
from pymc_burnin.estimation.errors import Context
from pymc_burnin.estimation.excursion import lone_visit
from pymc_burnin.estimation.features import Kind
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.one_step import one_step
from pymc_burnin.estimation.settle import Settled, Transient, settle
from pymc_burnin.estimation.spectrum import fit_spectrum
from pymc_burnin.estimation.survey import Survey


@dataclass(frozen=True)
class Rate:
    """A rate in [0, 1] with its one-sided 95% limits."""

    value: float
    lower: float
    upper: float

    @classmethod
    def of_times(cls, time: float, lower: float, upper: float) -> "Rate":
        return cls(*(float(1 - 1 / max(t, 1)) for t in (time, lower, upper)))

    @property
    def time(self) -> float:
        """The relaxation time."""
        return 1 / (1 - self.value)

    def at_least(self, other: "Rate") -> "Rate":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Rate(*(float(max(pair)) for pair in pairs))


NO_GAP = Rate(1.0, 0.0, 1.0)


@dataclass(frozen=True)
class Measured:
    cut: int
    own: Arrival
    last: Transient | None
    beta: Rate  # the norm of P - S
    decay: Rate  # the slowest decay without oscillation, which is what a mean feels
    Lambda: float
    independent_chains: float
    slowest: Array  # the slowest series, as (chain, draw)
    slowest_column: int | None
    loadings: dict[int, float]  # its largest correlation with a function of each monitored column
    states: Array | None
    context: Context
    findings: list[Finding]


def measure(columns: Columns, found: Survey, distinct: Array, ensemble: bool) -> Measured:
    settled = settle(columns, found, distinct)
    features, slow, cut = settled.features, settled.slow, settled.cut
    rivals = int(distinct.sum())
    step = one_step(features, cut)
    decay = Rate.of_times(slow.time, slow.time_lower, slow.time_upper)
    weights = step.weights if step.norm_lower > decay.upper else slow.slowest
    slowest = slow.transformed(slow.slowest[None])
    together = float(coupling(slowest)[0])
    context = Context.of(slow, weights, cut, rivals, coupled=ensemble or together > 1)

    correlation = np.abs(np.tensordot(slow.coefficients, context.slowest, axes=2))
    named = np.flatnonzero(features.column >= 0)
    order = named[np.argsort(correlation[named])]
    loadings = dict(zip(features.column[order].tolist(), correlation[order].tolist(), strict=True))
    column = int(features.column[order[-1]])

    if context.coupled:
        fit = fit_spectrum(average_chain(slowest), slow.grid)
        lower = float(fit.time_lower(1)[0])
        decay = decay.at_least(Rate.of_times(lower, lower, fit.time()[0]))
    cycle = checks.cycle(step.eigenvalue, columns.chains, columns.draws - cut, column)
    findings = [cycle, *_unsettled(settled, rivals, column, context.coupled)]
    beta = decay.at_least(Rate(step.norm, step.norm_lower, step.norm_upper))
    return Measured(
        cut=cut,
        own=settled.own,
        last=settled.last,
        beta=replace(beta, value=1.0, upper=1.0) if cycle else beta,
        decay=decay,
        # The spectrum cannot tell a negative Lambda from 0.
        Lambda=step.top if step.top < 0 and decay.lower < -step.top / 2 else decay.value,
        independent_chains=max(1.0, columns.chains / together),
        slowest=features.combine(weights[None])[0],
        slowest_column=column,
        loadings=loadings,
        states=features.states,
        context=context,
        findings=[finding for finding in findings if finding],
    )


def _unsettled(settled: Settled, rivals: int, slowest: int, coupled: bool) -> list[Finding]:
    """Look for a transient that has not ended, a lone visit, a drift and offsets, in that order."""
    features, slow, cut, last = settled.features, settled.slow, settled.cut, settled.last
    chains, draws = features.values.shape[1:]
    advice = checks.ADVICE_FACTOR * draws
    lanes = slice(None) if last is None or last.chain is None else [last.chain]
    decay_time = max(last.time, settled.own.time[settled.own.n0.argmax()]) if last else 0
    if last and (
        not settled.arrived
        or (not last.fitted and checks.drift_continues(last.series[lanes], cut, decay_time))
    ):
        return [Finding(Evidence.LATE_ARRIVAL, last.column, last.chain, advice, {"draw": cut})]

    plain = np.isin(features.kind[slow.suspects], [Kind.VALUE, Kind.FOLDED])
    columns = dict.fromkeys([*features.column[slow.suspects[plain]].tolist(), slowest])
    rows = [int(np.flatnonzero(features.column == column)[0]) for column in columns]
    for column, row in zip(columns, rows, strict=True):
        series, coefficients = features.values[row, :, cut:], slow.coefficients[row : row + 1]
        visit = lone_visit(series)
        if visit and visit[2] - visit[1] < series.shape[1] * checks.WHOLE_CHAIN:
            span = {"start": cut + visit[1], "end": cut + visit[2]}
            return [Finding(Evidence.ONE_VISIT, column, visit[0], advice, span)]
        if not coupled and checks.shared_drift(coefficients, rivals)[0]:
            rise = {"rise": float(checks.slope(series) / series.std())}
            return [Finding(Evidence.DRIFT, column, None, advice, rise)]
        stuck = checks.too_short(slow.time, slow.time_upper, chains, draws, cut, column)
        if stuck and checks.chain_offsets(coefficients, rivals)[0]:
            means = series.mean(axis=1)
            offsets = np.abs(means - np.median(means))
            within = max(float(np.sqrt(series.var(axis=1).mean())), EPSILON)
            apart = {"apart": float(np.ptp(means)) / within}
            return [Finding(Evidence.OFFSET, column, int(offsets.argmax()), None, apart)]
    return []
