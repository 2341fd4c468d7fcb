"""The estimator's matrix products are small. Threads gain nothing on them, and when the cores are
busy, as they are beside a sampler, waiting for each other makes them ten times slower."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _controller().limit(limits=1, user_api="blas")
    return limit
