"""Does work side by side, on threads."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


def side_by_side(work: Callable[[Item], Value], items: Sequence[Item], most: int = 8) -> list[Value]:
    """The values, in the items' order. After the first error no more work starts, and none is waited for."""
    if len(items) < 2 or most < 2:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor, as_completed

    waiting, has_ended = enumerate(items), False
    values: dict[int, Value] = {}

    def work_through() -> None:  # a future for each item would be a third of a large batch's memory
        for number, item in waiting:
            if has_ended:
                return
            values[number] = work(item)

    pool = ThreadPoolExecutor(most)
    try:
        for worker in as_completed(pool.submit(work_through) for _ in items[:most]):
            worker.result()
        return [values[number] for number in range(len(items))]
    finally:
        has_ended = True
        pool.shutdown(wait=False)


def is_in_shard(name: str, shard: str | None) -> bool:
    """Whether the share `K/N` holds this name. Its hash decides, so other names coming or going do not."""
    if shard is None:
        return True
    from hashlib import sha256

    share, shares = map(int, shard.split("/"))
    return int(sha256(name.encode(errors="replace")).hexdigest(), 16) % shares == share - 1
