"""Chains of PyMC's own step methods, extended exactly where they stopped."""

from collections.abc import Iterator
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import Any

from pymc.stats.convergence import log_warning_stats

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.walkers import TURN_SECONDS, Block, Walker, Worker, copy_step

# A turn is this many iterations, or this share of the chain if that is more: enough to hide the
# cost of a message, and little to lose when the chains are cut to equal length.
TURN_ITERATIONS = 50
TURN_SHARE = 0.02


class StepChains:
    """The chains that ``pm.sample`` would draw from the same seed, of open length."""

    resumable = True

    def __init__(self, settings: Settings, assignment: internals.Assignment, draws: int) -> None:
        self._settings = settings
        model, options, chains = settings.model, settings.options, settings.chains
        context, limiter, blas_threads = internals.process_setup(options, chains, settings.cores)
        with ExitStack() as cleanup:
            cleanup.enter_context(limiter())
            starts, step = assignment.build(options, settings.step_kwargs, settings.seeds)
            self.tune = internals.tuning_steps(step, options["tune"])
            self._traces = internals.empty_traces(
                model, step, starts[0], chains, options["var_names"]
            )
            self._walkers = [Walker(copy_step(step, model), start, self.tune) for start in starts]
            for walker, rng in zip(self._walkers, settings.rngs, strict=True):
                internals.seed_step(walker.step, rng, self.tune, draws)
            self._workers: list[Worker] = []
            for chain in range(chains if settings.cores > 1 else 0):
                self._workers.append(Worker(self._walkers[chain], chain, context, blas_threads))
                cleanup.callback(self._workers[-1].close)
            self._cleanup = cleanup.pop_all()
        self.done = [0] * chains

    def advance(self, draws: int) -> Iterator[None]:
        goal = self.tune + draws
        for trace in self._traces:
            trace.setup(goal - len(trace), trace.chain, trace.sampler_vars)
        return self._in_parallel(goal) if self._workers else self._in_turns(goal)

    def collect(self, length: int, seconds: float) -> Any:
        options = self._settings.options
        return internals.package(
            self._traces,
            length,
            self.tune,
            t_sampling=seconds,
            discard_tuned_samples=options["discard_tuned_samples"] and length > self.tune,
            keep_warning_stat=options["keep_warning_stat"],
            idata_kwargs=self._settings.idata_kwargs,
        )

    def close(self) -> None:
        self._cleanup.close()

    def _in_turns(self, goal: int) -> Iterator[None]:
        while (least := min(self.done)) < goal:
            chain = self.done.index(least)
            self._record(chain, self._walkers[chain].walk(_turn(least, goal)))
            yield

    def _in_parallel(self, goal: int) -> Iterator[None]:
        received = list(self.done)
        busy: dict[Any, Worker] = {}
        blocks: dict[int, Block] = {}
        while min(self.done) < goal:
            # Workers get their next turn before the last is recorded, so that they never wait.
            idle = [w for w in self._workers if w.pipe not in busy and received[w.chain] < goal]
            idle.sort(key=lambda worker: received[worker.chain])
            for worker in idle[: self._settings.cores - len(busy)]:
                worker.pipe.send(_turn(received[worker.chain], goal))
                busy[worker.pipe] = worker
            while blocks:
                self._record(*blocks.popitem())
            yield
            for pipe in wait(list(busy), TURN_SECONDS) if busy else []:
                worker = busy.pop(pipe)
                blocks[worker.chain] = worker.receive()
                received[worker.chain] += len(blocks[worker.chain])

    def _record(self, chain: int, block: Block) -> None:
        trace, callback = self._traces[chain], self._settings.options["callback"]
        for point, stats in block:
            index = self.done[chain]
            tuning = index < self.tune
            trace.record(point, stats, in_warmup=tuning)
            self.done[chain] += 1
            log_warning_stats(stats)
            if callback is not None:
                draw = internals.Draw(chain, False, index, tuning, stats, point)
                callback(trace=trace, draw=draw)


def _turn(done: int, goal: int) -> int:
    return min(goal - done, max(TURN_ITERATIONS, int(TURN_SHARE * done)))
