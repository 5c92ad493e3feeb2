"""Using more than one core.

The job's arrays are small, so whole pieces of work run side by side, and each multiplies its
matrices on one core. Left alone, the linear algebra library's own threads would wait for each
other at every product, which on a busy machine takes ten times as long.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock, current_thread
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

MOST_THREADS = 4  # more would mostly wait for the interpreter, and each needs its own memory

Item = TypeVar("Item")
Result = TypeVar("Result")

_limiting = Lock()
_libraries = cache(ThreadpoolController)


@contextmanager
def one_core_for_each_product() -> Iterator[None]:
    """The setting holds for the whole process, so only the outermost use makes and undoes it."""
    if not _limiting.acquire(blocking=False):
        yield
        return
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limiting.release()


@one_core_for_each_product()
def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The result for each item, in order. Work that is already beside other work is not split."""
    items = list(items)
    if len(items) < 2 or current_thread().name.startswith(__name__):
        return [work(item) for item in items]
    with ThreadPoolExecutor(min(cpu_count(), MOST_THREADS), __name__) as pool:
        return list(pool.map(work, items))


@one_core_for_each_product()
def meanwhile(aside: Callable[[], Item], work: Callable[[], Result]) -> tuple[Item, Result]:
    """Both results. `work` stays on this thread, where it can be interrupted and split further."""
    with ThreadPoolExecutor(1, __name__) as pool:
        waiting = pool.submit(aside)
        done = work()
        return waiting.result(), done
