"""Blocks are worked on side by side, since NumPy and pandas release the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from operator import call
from typing import Any

from threadpoolctl import ThreadpoolController

# More threads would mostly wait for that lock.
THREADS = min(os.process_cpu_count() or 1, 4)

_controller = cache(ThreadpoolController)


def in_threads[Result](
    tasks: Iterable[Callable[[], Result]], ahead: int = THREADS
) -> Iterator[Result]:
    """Yield each task's result in order, with at most `ahead` later tasks taken up."""
    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(call, tasks, buffersize=ahead)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Small products gain nothing from threads, and on busy cores they get ten times slower."""
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit
