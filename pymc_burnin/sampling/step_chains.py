"""Chains of step methods, each kept alive between the checks."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from multiprocessing.connection import wait
from typing import Any

from pymc.backends import init_traces
from pymc.sampling.mcmc import setup_cores_blas_cores
from pymc.sampling.parallel import Draw
from pymc.stats.convergence import log_warning_stats

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.groups import Groups, label_traces
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.steps import Assignment, copy_step
from pymc_burnin.sampling.walks import Iteration, walk
from pymc_burnin.sampling.workers import TURN_SECONDS, Worker, started, take_turn

# A turn is this many iterations, or this share of the chain if that is more: enough to hide the
# cost of a message, and little to lose when the chains are cut to equal length.
TURN_ITERATIONS = 50
TURN_SHARE = 0.02


class StepChains:
    """The chains that ``pm.sample`` would draw from the same seed, of open length."""

    continues = True

    def __init__(self, settings: Settings, assignment: Assignment, draws: int) -> None:
        self._settings = settings
        self.unfinished: Groups = {}
        model, options, chains = settings.model, settings.options, settings.chains
        context = internals.process_context(options)
        limiter, cores, blas_threads = setup_cores_blas_cores(
            options["blas_cores"], chains, settings.cores, context
        )
        with ExitStack() as cleanup:
            cleanup.enter_context(limiter())
            rngs, seeds = settings.seed_chains()
            starts, step, self.tune = assignment.build(settings, seeds)
            _, (*self._traces, trial) = init_traces(
                backend=None, chains=chains + 1, expected_length=1, step=step,
                initial_point=starts[0], model=model, trace_vars=settings.stored_values(),
            )  # fmt: skip
            if settings.idata_kwargs:  # Dims that do not fit must fail now, and not after the run.
                trial.record(starts[0], [], in_warmup=False)
                try:
                    label_traces([trial], 0, 1, **settings.idata_kwargs)
                except (KeyError, ValueError) as error:
                    raise ValueError(f"idata_kwargs do not fit the model: {error!r}") from error

            # Another's step may keep state that belongs to the point where its warm-up ended.
            rewind = settings.resumed and assignment.all_pymcs
            self._walks: list[Iterator[Iteration]] = []
            self._workers: list[Worker] = []
            for chain, (start, rng) in enumerate(zip(starts, rngs, strict=True)):
                course = (start, rng, self.tune, draws, settings.target_accept, rewind)
                if cores > 1:
                    worker = Worker(partial(walk, step, *course), chain, context, blas_threads)
                    cleanup.callback(worker.close)
                    self._workers.append(worker)
                else:
                    self._walks.append(started(walk(copy_step(step, model), *course)))
            for worker in self._workers:
                worker.receive()
            self.close = cleanup.pop_all().close

    @property
    def done(self) -> list[int]:
        return [len(trace) for trace in self._traces]

    def advance(self, draws: int) -> Iterator[None]:
        goal = self.tune + draws
        for trace in self._traces:
            trace.setup(goal - len(trace), trace.chain, trace.sampler_vars)
        return self._in_parallel(goal) if self._workers else self._in_turns(goal)

    def collect(self, length: int) -> Groups:
        warmup = {"save_warmup": not self._settings.options["discard_tuned_samples"]}
        return label_traces(self._traces, self.tune, length, **warmup | self._settings.idata_kwargs)

    def _in_turns(self, goal: int) -> Iterator[None]:
        while (least := min(self.done)) < goal:
            chain = self.done.index(least)
            self._record(chain, take_turn(self._walks[chain], _turn(least, goal)))
            yield

    def _in_parallel(self, goal: int) -> Iterator[None]:
        received = self.done
        busy: dict[Any, Worker] = {}
        turns: dict[int, list[Iteration]] = {}
        while min(self.done) < goal:
            # Workers get their next turn before the last is recorded, so that they never wait.
            idle = [w for w in self._workers if w.pipe not in busy and received[w.chain] < goal]
            idle.sort(key=lambda worker: received[worker.chain])
            for worker in idle[: self._settings.cores - len(busy)]:
                worker.request(_turn(received[worker.chain], goal))
                busy[worker.pipe] = worker
            while turns:
                self._record(*turns.popitem())
            yield
            for pipe in wait(list(busy), TURN_SECONDS) if busy else []:
                worker = busy.pop(pipe)
                turns[worker.chain] = worker.receive()
                received[worker.chain] += len(turns[worker.chain])

    def _record(self, chain: int, turn: list[Iteration]) -> None:
        trace, callback = self._traces[chain], self._settings.options["callback"]
        for index, (point, stats) in enumerate(turn, len(trace)):
            tuning = index < self.tune
            trace.record(point, stats, in_warmup=tuning)
            log_warning_stats(stats)
            if callback is not None:
                callback(trace=trace, draw=Draw(chain, False, index, tuning, stats, point))


def _turn(done: int, goal: int) -> int:
    return min(goal - done, max(TURN_ITERATIONS, int(TURN_SHARE * done)))
