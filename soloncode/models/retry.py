"""Tries a request again while its fault may pass. Every wire and route has this one policy."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

from soloncode.events import Events, Retry
from soloncode.models.faults import Fault, Hiccup, Silence

T = TypeVar("T")
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 16  # seconds
_MOST_HICCUPS = 3


def retrying(attempt: Callable[[], T], seconds: float, events: Events) -> T:
    """Tries again for `seconds` after the first fault, then raises the last."""
    backoff, deadline = min(_FIRST_WAIT, seconds / 8), 0.0
    hiccups = 0
    while True:
        try:
            return attempt()
        except Fault as fault:
            # Whoever allows so little time for retries would not sit through such a silence twice.
            is_too_slow = isinstance(fault, Silence) and fault.seconds > 10 * seconds
            hiccups += isinstance(fault, Hiccup)
            if not fault.retry or is_too_slow or hiccups == _MOST_HICCUPS:
                raise
            deadline = deadline or time.monotonic() + seconds
            left = deadline - time.monotonic()
            if fault.wait > max(left, 0):
                raise Fault(f"{fault} (asked to wait {fault.wait:.0f} s)", status=fault.status) from None
            jitter = 1 - os.urandom(1)[0] / 1024  # keeps parallel runs from coming back together
            wait = max(fault.wait, backoff * jitter)
            if wait > left:
                raise
            events.notice(f"{fault}; trying again in {wait:.1f} s")
            events.emit(Retry(fault.status, wait))
        time.sleep(wait)
        backoff = min(backoff * 2, _LONGEST_WAIT)
