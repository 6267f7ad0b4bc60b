"""Reads a guide's examples, for the tests that run them."""

import re

from harness import ROOT


def examples_in(page):
    """Each fenced block's language and text."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / page).read_text())
