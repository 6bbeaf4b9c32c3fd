"""Batches that need no padding, and the threads that share them out."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import parent_process
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


def default_threads() -> int:
    """One in a worker process, since its siblings have the other cores."""
    if parent_process() is not None:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def runs(lengths: Mapping[Key, int], size: int) -> Iterator[list[Key]]:
    """The keys in order, cut whenever their lengths add up to `size`."""
    batch: list[Key] = []
    total = 0
    for key, length in lengths.items():
        batch.append(key)
        total += length
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def equal_lengths(lengths: Mapping[Key, int], size: int) -> list[list[Key]]:
    """Batches of keys of one length. The largest come first, so that threads end together."""
    groups: dict[int, dict[Key, int]] = defaultdict(dict)
    for key, length in lengths.items():
        groups[length][key] = length
    batches = [batch for group in groups.values() for batch in runs(group, size)]
    return sorted(batches, key=lambda batch: -len(batch) * lengths[batch[0]])


def share_out(
    work: Callable[[list[Key]], None], batches: Sequence[list[Key]], threads: int
) -> None:
    """The threads end with the work, so that a later fork can strand none."""
    waiting = iter(batches)

    def drain() -> None:
        try:
            for batch in waiting:
                work(batch)
        finally:  # after an error or Ctrl-C, leave nothing for the other threads
            deque(waiting, maxlen=0)

    helpers = min(threads, len(batches)) - 1
    if helpers < 1:
        return drain()
    with ThreadPoolExecutor(helpers) as pool:
        futures = []
        with suppress(RuntimeError):  # no pool takes work once the main thread has ended
            futures = [pool.submit(drain) for _ in range(helpers)]
        drain()
        for future in futures:
            future.result()
