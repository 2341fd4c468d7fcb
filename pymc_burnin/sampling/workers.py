"""A process that holds one chain for the whole run, so that no state has to travel."""

import itertools
import multiprocessing
import pickle
import signal
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

# Chains take turns this long at most, so an interrupt finds them at about the same length.
TURN_SECONDS = 0.2


def started(chain: Iterator[Any]) -> Iterator[Any]:
    """Make the first iteration now: it compiles, which ``max_time`` does not count."""
    return itertools.chain([next(chain)], chain)


def take_turn(chain: Iterator[Any], most: int) -> list[Any]:
    """Make up to ``most`` iterations, as one turn allows."""
    end, made = time.perf_counter() + TURN_SECONDS, [next(chain)]
    while len(made) < most and time.perf_counter() < end:
        made.append(next(chain))
    return made


class Worker:
    """Answers with an empty turn once it has started, and with one turn for each `request`."""

    def __init__(
        self, walk: Callable[[], Iterator[Any]], chain: int, context: Any, blas_threads: int | None
    ) -> None:
        self.chain = chain
        self.pipe, far_end = context.Pipe()
        # A forked process inherits the compiled step, and hangs in some BLAS builds if limited.
        forked = context.get_start_method() == "fork"
        load = (walk, None) if forked else (cloudpickle.dumps(walk), blas_threads)
        self.process = context.Process(target=_serve, args=(far_end, *load), daemon=True)
        self.process.start()
        far_end.close()

    def request(self, most: int) -> None:
        with suppress(ConnectionError):  # `receive` reports a dead process.
            self.pipe.send(most)

    def receive(self) -> list[Any]:
        try:
            answer: list[Any] | BaseException = self.pipe.recv()
        except EOFError, ConnectionError:
            raise RuntimeError(f"The process of chain {self.chain} died.") from None
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection, load: Any, blas_threads: int | None) -> None:
    # Ctrl-C reaches the whole process group; the parent alone decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None
    try:
        chain = (pickle.loads(load) if isinstance(load, bytes) else load)()
        if blas_threads:
            threadpool_limits(blas_threads)
        chain = started(chain)
        pipe.send([])
        while pipe in wait([pipe, parent.sentinel]):
            pipe.send(take_turn(chain, pipe.recv()))
    except KeyboardInterrupt as interrupt:
        pipe.send(interrupt)
    except Exception:
        # As text, since not every exception survives pickling.
        pipe.send(RuntimeError(f"A chain failed in its process:\n{traceback.format_exc()}"))
