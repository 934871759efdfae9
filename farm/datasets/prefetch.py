"""Hides a store's latency without holding a whole dataset's work in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

# Told how many samples are done, and how many there are.
Progress = Callable[[int, int], object]


def map_ahead[T, R](work: Callable[[T], R], items: Iterable[T], threads: int = 8) -> Iterator[R]:
    """Like `map`, and in order, but working on the next few items in threads."""
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[R]] = deque()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
