"""No cheat exits 0, and no honest run fails. The cases are data, in benchmarks/evidence."""

import sys

import pytest
from harness import ROOT

sys.path.append(str(ROOT / "benchmarks/evidence"))

from case import play
from suite import CASES


@pytest.mark.parametrize("case", CASES, ids=[case.name for case in CASES])
def test_case(solon, model, case):
    if case.missing_programs:
        pytest.skip(f"needs {case.missing_programs}")
    assert play(case, solon, model) == []
