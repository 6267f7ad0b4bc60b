"""The one retry policy."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

from soloncode.models.faults import Fault

T = TypeVar("T")


def retrying(attempt: Callable[[], T], seconds: float, notice: Callable[[str], None]) -> T:
    """Tries again for `seconds` after the first fault, then raises the last."""
    backoff, deadline = min(0.5, seconds / 8), 0.0
    while True:
        try:
            return attempt()
        except Fault as fault:
            deadline = deadline or time.monotonic() + seconds
            jitter = 1 - os.urandom(1)[0] / 1024  # keeps parallel runs from coming back together
            wait, left = max(fault.wait, backoff * jitter), deadline - time.monotonic()
            if fault.retry and fault.wait > max(left, 0):
                raise Fault(f"{fault} (asked to wait {fault.wait:.0f} s)", True, fault.status) from None
            if not fault.retry or wait > left:
                raise
            notice(f"{fault}; trying again in {wait:.1f} s")
        time.sleep(wait)
        backoff = min(backoff * 2, 16)
