"""No window opens, and no test competes with another for cores."""

import os
import signal

import pytest
from threadpoolctl import threadpool_limits

# Child processes, and libraries that are not loaded yet, read these.
os.environ.update(MPLBACKEND="Agg", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# Benchmarks are programs with no doctests.
collect_ignore_glob = ["benchmarks/[!t]*.py"]


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    # A pytest plugin may have loaded NumPy before this file.
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_interrupts():
    # A shell starts background jobs, as CI's are, with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
