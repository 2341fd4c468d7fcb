"""Blocks are worked on side by side, since NumPy and pandas release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from pymc_burnin.estimation.columns import Result

# More threads would mostly wait for that lock.
THREADS = min(os.cpu_count() or 1, 4)

_controller = cache(ThreadpoolController)


def in_threads(tasks: Iterable[Callable[[], Result]], ahead: int = THREADS) -> Iterator[Result]:
    """Yield each task's result in order, with at most `ahead` later tasks taken up."""
    waiting: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(THREADS)
    try:
        for task in tasks:
            waiting.append(pool.submit(task))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[Any]:
    """Small products gain nothing from threads, and on busy cores they get ten times slower."""
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit
