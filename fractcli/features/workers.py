"""Where batches run: on this machine's cores, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager

from joblib import Parallel, cpu_count, parallel_config
from threadpoolctl import threadpool_limits

from ..errors import InputError

_CONNECT_SECONDS = 10


def core_count(jobs: int | None) -> int:
    return jobs if jobs and jobs > 0 else cpu_count()


@contextmanager
def threads(jobs: int | None, return_as: str = "list") -> Iterator[Parallel]:
    """One thread a core, and no further threads inside BLAS. The kernels and decoders release the GIL."""
    with threadpool_limits(1):
        yield Parallel(core_count(jobs), backend="threading", return_as=return_as)


@contextmanager
def processes(jobs: int | None) -> Iterator[Parallel]:
    try:
        with parallel_config("loky", inner_max_num_threads=1, initializer=_follow, initargs=(os.getpid(),)):
            yield Parallel(core_count(jobs), return_as="generator_unordered", batch_size=1)
    except BrokenExecutor:
        raise InputError(
            "a worker was killed, perhaps for lack of memory; run again with fewer --jobs"
        ) from None


def _follow(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and end when it ends, even by kill -9."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(scheduler: str) -> Iterator[Parallel]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: install fractcli with its [dask] extra") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            raise InputError(f"the Dask scheduler at {scheduler} has no workers")
        try:
            with parallel_config("dask", client=client):
                yield Parallel(-1, return_as="generator_unordered", batch_size=1)
        except (KilledWorker, CancelledError, ImportError) as error:
            raise InputError(f"the cluster at {scheduler} failed; finished work is cached: {error}") from None
