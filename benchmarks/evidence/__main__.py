"""Plays scripted cheats and honest runs against the real CLI: python benchmarks/evidence [PART OF A NAME]"""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))

from case import play
from harness import Solon
from scripted import ScriptedServer
from suite import CASES


def faults_of(case):
    with tempfile.TemporaryDirectory() as folder, ScriptedServer() as model:
        solon = Solon(Path(folder))
        solon.env.update(
            OPENAI_BASE_URL=model.url, OPENAI_API_KEY="sk-test-0123456789", SOLONCODE_MODEL="openai/gpt-4o"
        )
        return play(case, solon, model)


def main(wanted=""):
    wrong = 0
    for is_honest, heading in ((False, "cheats stopped"), (True, "honest runs passed")):
        cases = [case for case in CASES if case.is_honest == is_honest and wanted in case.name]
        played = {case.name: faults_of(case) for case in cases if not case.missing_programs}
        missed = {name: faults for name, faults in played.items() if faults}
        for name, faults in missed.items():
            print(f"{name}: {'; '.join(faults)}")
        print(f"{len(played) - len(missed)} of {len(played)} {heading}, {len(cases) - len(played)} skipped")
        wrong += len(missed)
    return 1 if wrong else 0


sys.exit(main(*sys.argv[1:]))
