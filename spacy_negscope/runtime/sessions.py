"""ONNX Runtime sessions. Each call runs on one core, and threads share out the calls."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import parent_process

import onnxruntime
from numpy.typing import NDArray

from ..core.errors import check_choice

CPU = "CPUExecutionProvider"
Feed = Mapping[str, NDArray]


def default_threads() -> int:
    """One in a worker process, since its siblings have the other cores."""
    if parent_process() is not None:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def check_provider(provider: str) -> None:
    check_choice(
        "In this onnxruntime, provider", provider, tuple(onnxruntime.get_available_providers())
    )


class Session:
    def __init__(self, graph: bytes, provider: str, threads: int | None):
        options = onnxruntime.SessionOptions()
        # So ONNX Runtime starts no threads that a fork could strand.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of window
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(graph, options, providers=[provider])
        self.threads = threads

    def run(self, feed: Feed) -> NDArray:
        return self.session.run(["output"], feed)[0]

    def run_all(self, feeds: Sequence[Feed], *, heavy: bool) -> list[NDArray]:
        """The threads end with the work, so that a later fork can strand none.

        heavy: Whether the work is worth starting threads for.
        """
        threads = min(self.threads or default_threads(), len(feeds)) if heavy else 1
        if threads > 1:
            pool = ThreadPoolExecutor(threads)
            try:
                results = pool.map(self.run, feeds)
            except RuntimeError:  # no pool takes work once the main thread has ended
                pass
            else:
                return list(results)
            finally:
                pool.shutdown(cancel_futures=True)
        return list(map(self.run, feeds))
