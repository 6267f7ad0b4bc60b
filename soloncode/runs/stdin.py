"""Reads what the caller piped in, and leaves alone a stdin that was never meant for us."""

import os
import select
import stat
from collections.abc import Callable

from soloncode.errors import LimitError

MAX_BYTES = 16 << 20


def _speaks(seconds: float) -> bool:
    return bool(select.select([0], [], [], seconds)[0])


def read_stdin(notice: Callable[[str], None]) -> str:
    mode = os.fstat(0).st_mode
    if stat.S_ISSOCK(mode):
        is_ours = _speaks(1)  # else a parent program merely left it open
    elif stat.S_ISREG(mode):
        is_ours = os.lseek(0, 0, os.SEEK_CUR) == 0  # else it feeds the caller's `while read` loop
    else:
        is_ours = stat.S_ISFIFO(mode)
    if not is_ours:
        return ""
    data, told = bytearray(), False
    while True:
        if not told and not _speaks(2):
            notice("waiting for the end of stdin; --no-stdin runs without it")
            told = True
        select.select([0], [], [])  # the descriptor may be non-blocking
        if not (chunk := os.read(0, 1 << 20)):
            return data.decode("utf-8-sig", errors="replace")
        data += chunk
        check_size(len(data))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError("the input is over the limit of 16 MiB; give less, or name a file in the prompt")
