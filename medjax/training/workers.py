"""Other fits, run on spare cores beside the main one. XLA and NumPy let go of Python's lock."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from threadpoolctl import threadpool_limits

type Submit = Callable[..., Future[Any]]  # as `Executor.submit`
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def spare_cores() -> int:
    return (os.process_cpu_count() or 1) - 1


def run_now(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """A `Submit` with no thread."""
    done: Future[Any] = Future()
    done.set_result(function(*arguments))
    return done


@contextlib.contextmanager
def threads(count: int) -> Iterator[Submit]:
    """Jobs go to so many threads, or with 0 run at once. Leaving the block stops what is left."""
    if not count:
        yield run_now
        return
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(count, initializer=_abandoned.set, initargs=(abandoned,))
    # The limit is the whole process's, so one thread must not lift it while another relies on it.
    with threadpool_limits(1):
        try:
            yield pool.submit
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def is_worker() -> bool:
    return _abandoned.get() is not None


def stop_if_abandoned() -> None:
    """A long job calls this as it goes, so that an error or Ctrl-C need not wait for its end."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError
