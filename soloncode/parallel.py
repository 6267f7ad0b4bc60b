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

    pool = ThreadPoolExecutor(most)
    try:
        futures = [pool.submit(work, item) for item in items]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def is_in_shard(name: str, shard: str | None) -> bool:
    """Whether the share `K/N` holds this name. Its hash decides, so other names coming or going do not."""
    if shard is None:
        return True
    from hashlib import sha256

    share, shares = map(int, shard.split("/"))
    return int(sha256(name.encode(errors="replace")).hexdigest(), 16) % shares == share - 1
