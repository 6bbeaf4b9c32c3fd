"""Run a job over chunks of texts, in order, in this process or in several."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import parent_process
from typing import Any

from ..core.errors import NegscopeError

_MOST_TEXTS, _MOST_CHARACTERS = 256, 150_000
_job: Any = None  # in a worker


def chunks(items: Iterable[Any]) -> Iterator[list[Any]]:
    """Groups of items that have a `text`."""
    chunk, size = [], 0
    for item in items:
        chunk.append(item)
        size += len(item.text)
        if len(chunk) >= _MOST_TEXTS or size >= _MOST_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _start(job: Callable[[list[Any]], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides how to stop
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _work(chunk: list[Any]) -> Any:
    return _job(chunk)


def run_chunks(
    job: Callable[[list[Any]], Any], inputs: Iterable[list[Any]], processes: int
) -> Iterator[Any]:
    """If reading fails, the chunks before that are still given. Few are held at a time."""
    if processes < 2:
        yield from map(job, inputs)
        return
    pool = ProcessPoolExecutor(processes, initializer=_start, initargs=(job,))
    waiting: deque[Future] = deque()
    try:
        try:
            for chunk in inputs:
                waiting.append(pool.submit(_work, chunk))
                if len(waiting) > 2 * processes:
                    yield waiting[0].result()
                    waiting.popleft()
        except NegscopeError:
            yield from (future.result() for future in waiting)
            raise
        yield from (future.result() for future in waiting)
    except BrokenProcessPool:
        raise NegscopeError(
            "A worker process died, perhaps for lack of memory. Try fewer processes."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)
