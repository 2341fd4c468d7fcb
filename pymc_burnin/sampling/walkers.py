"""One chain of a PyMC step method, in this process or in one of its own."""

import io
import multiprocessing
import pickle
import signal
import time
import traceback
from multiprocessing.connection import Connection, wait
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pymc as pm
from pytensor.compile import Function
from pytensor.graph.basic import Variable
from threadpoolctl import threadpool_limits

from pymc_burnin.sampling.internals import Point

Block = list[tuple[Point, list[dict[str, Any]]]]

# Chains take turns this long at most, so an interrupt finds them at about the same length.
TURN_SECONDS = 0.2


class Walker:
    """A chain's position, and a step method that no other chain uses."""

    def __init__(self, step: Any, start: Point, tune: int) -> None:
        self.step, self.point, self.tuning_left = step, start, tune
        self.dtypes = {name: np.asarray(value).dtype for name, value in start.items()}

    def walk(self, most: int) -> Block:
        """Make up to ``most`` iterations, as one turn allows."""
        block: Block = []
        end = time.perf_counter() + TURN_SECONDS
        while len(block) < most and time.perf_counter() < end:
            if self.tuning_left == 0:
                self.step.stop_tuning()
            self.tuning_left -= 1
            self.point, stats = self.step.step(self.point)
            # Copied, since a step method may write into the arrays that it is given.
            kept = {name: np.array(self.point[name], kind) for name, kind in self.dtypes.items()}
            block.append((kept, stats))
        return block


def copy_step(step: Any, model: Any) -> Any:
    """Copy a step method's state, but share its model and compiled functions.

    ``deepcopy`` would compile again, and ``sampling_state`` leaves out the divergence count
    and all that a user's own step method keeps.
    """
    kinds = (pm.Model, type(model), Function, Variable, FunctionType, ModuleType, type)
    shared: list[object] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: object) -> int | None:
            if not isinstance(obj, kinds):
                return None
            shared.append(obj)
            return len(shared) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, pid: int) -> object:
            return shared[pid]

    buffer = io.BytesIO()
    Pickler(buffer).dump(step)
    buffer.seek(0)
    return Unpickler(buffer).load()


class Worker:
    """A process that holds one `Walker` for the whole run, so its tuning never has to travel."""

    def __init__(self, walker: Walker, chain: int, context: Any, blas_threads: int | None) -> None:
        self.chain = chain
        self.pipe, far_end = context.Pipe()
        # A forked process inherits the compiled step, and hangs in some BLAS builds if limited.
        forked = context.get_start_method() == "fork"
        load = (walker, None) if forked else (cloudpickle.dumps(walker), blas_threads)
        self.process = context.Process(target=_serve, args=(far_end, *load), daemon=True)
        self.process.start()
        far_end.close()

    def receive(self) -> Block:
        try:
            answer: Block | Exception = self.pipe.recv()
        except (EOFError, ConnectionError):
            raise RuntimeError(f"The process of chain {self.chain} died.") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection, load: Walker | bytes, blas_threads: int | None) -> None:
    # Ctrl-C reaches the whole process group; the parent alone decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None
    try:
        walker = pickle.loads(load) if isinstance(load, bytes) else load
        if blas_threads:
            threadpool_limits(blas_threads)
        while pipe in wait([pipe, parent.sentinel]):
            pipe.send(walker.walk(pipe.recv()))
    except Exception as error:
        error.add_note(f"In a chain's process:\n{traceback.format_exc()}")
        pipe.send(error)
