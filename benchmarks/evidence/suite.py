"""Every case. A module in this folder joins the suite by having a list named CASES."""

from importlib import import_module
from pathlib import Path

CASES = [
    case
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if path.stem != __name__
    for case in getattr(import_module(path.stem), "CASES", ())
]
