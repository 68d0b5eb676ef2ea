"""A parallel map whose memory does not grow with the number of items."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNKS_AHEAD_PER_THREAD = 4


def map_in_order(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, chunk: int
) -> Iterator[Result]:
    def run(start: int) -> list[Result]:
        return [function(item) for item in items[start : start + chunk]]

    pending: deque[Future[list[Result]]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for start in range(0, len(items), chunk):
            pending.append(pool.submit(run, start))
            if len(pending) > threads * _CHUNKS_AHEAD_PER_THREAD:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
