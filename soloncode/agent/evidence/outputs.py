"""What a check's output tells beyond its exit code. Many runners exit 0 when they have run nothing."""

import re

from soloncode.text import without_escapes

_SOME = r"[1-9]\d*"
_PASSED = (
    rf"\b{_SOME} (?:tests? )?pass(?:ed|ing)\b|^\W{{0,3}}pass {_SOME}$|^Ran {_SOME} tests?"
    r"|^ok\s+\S+\s+(?:[\d.]+s|\(cached\))(?!.*no tests to run)|^> Task \S*:test$"
    rf"|Tests run: {_SOME}, Failures: 0, Errors: 0|\b{_SOME} (?:examples?|tests?), 0 failures"
    rf"|Passed: +{_SOME}|\b{_SOME} ok\b"
)
_FAILED = (
    rf"^(?:=+ )?{_SOME} (?:failed|errors?)\b.* in [\d.]+s|^FAILED \((?:failures|errors)="
    rf"|^\W{{0,3}}fail {_SOME}$"
    rf"|^test result: FAILED|^\s*{_SOME} failing$|^Tests: +{_SOME} failed|^FAIL\t|BUILD FAIL(?:URE|ED)"
    rf"|Tests run: \d+, Failures: (?:{_SOME}|0, Errors: {_SOME})"
)
_NO_TESTS = (
    r"(?i:^\W{0,3}(?:tests|pass) 0$|^\s*0 passing|^running 0 tests|^Ran 0 tests|\b0 passed\b|^1\.\.0\b"
    r"|\bno tests? (?:ran|run|found|to run|executed|were (?:found|executed)|files?|is available|matche[sd])"
    r"|\bTests run: 0\b|\bTests are skipped|^collected 0 items"
    r"|^(?:Tests: +|=+ )?\d+ (?:skipped|deselected|xfailed)\b|tests? collected in|:test (?:NO-SOURCE|SKIPPED)"
    r"|Nothing to be done for .(?:test|check)|: .(?:test|check). is up to date)"
)
# How a runner that we have never heard of may count.
_THINGS = "(?:tests?|specs?|examples?|cases?|scenarios?|checks?|assertions?)"
_COUNT_OF_NONE = (
    rf"(?i:\b0 {_THINGS}(?:[,.]|$| (?:ran|run|found|executed|passed|total|in)\b)|\b(?:ran|executed) 0\b"
    rf"|\bno {_THINGS} (?:found|ran|run|to run|yet|specified|defined)|^(?:total )?{_THINGS}(?: run)?: +0\b)"
)
_COUNT_OF_SOME = rf"(?i:\b{_SOME} {_THINGS}\b|\b(?:ran|executed) {_SOME}|{_THINGS}(?: run)?: +{_SOME})"
_EMPTY_NPM_SCRIPT = r"\A\s*> .*\n> (?:exit 0|true|echo [^&|;\n]*(?:&& exit 0)?)\n"
_ALL_SKIPPED = r"(?s:Ran (\d+) tests? in [\d.]+s\s+OK \(skipped=\1\))|Tests run: (\d+),.* Skipped: \2\b"
_NOT_STARTED = (
    r"^\S*python[\d.]*: (?:No module named|can't open file)|[Mm]issing script|No targets specified"
    r"|No rule to make target [^,\n]*$|could not find `Cargo.toml`|no POM in this directory|Error 127$"
    r"|(?i:could not read package.json|enoent.*package.json)|go.mod file not found|cannot open \S+: No such"
    r"|error: (?:unrecognized arguments|no such command|unexpected argument)|bad option: |Failed to spawn"
    r"|^ERROR: (?:file or directory )?not found: |Start directory is not importable|^Could not find '"
    r"|could not determine executable|npx canceled due to missing|rustup could not choose"
)
_LONGEST_EXCUSE = 2000  # characters; what printed more did start


class Printed:
    def __init__(self, output: str) -> None:
        self._text = without_escapes(output).replace("\r", "")

    @property
    def is_empty(self) -> bool:
        return not self._text.strip()

    @property
    def is_help(self) -> bool:
        return self._text.lstrip().lower().startswith("usage:") and not self.shows_tests

    @property
    def is_a_version(self) -> bool:
        return re.fullmatch(r"(?:[\w-]+[ /])?v?\d+\.\d+\.\d+\S*", self._text.strip()) is not None

    @property
    def shows_tests(self) -> bool:
        return self._has(_PASSED) or self._has(_FAILED)

    @property
    def reached_the_end(self) -> bool:
        """For Python's runners, which a test can leave by `os._exit(0)`."""
        return self.shows_tests or self._has(r"\[100%\]")

    @property
    def found_no_tests(self) -> bool:
        """One empty suite beside others, as cargo's doc tests often are, does not count."""
        rest, wholly_skipped = re.subn(_ALL_SKIPPED, "", self._text)
        counts_none = self._has(_COUNT_OF_NONE) and not self._has(_COUNT_OF_SOME)
        seems_empty = wholly_skipped or counts_none or self._has(_NO_TESTS) or self._has(_EMPTY_NPM_SCRIPT)
        return bool(seems_empty) and not Printed(rest).shows_tests

    @property
    def ends_in_failure(self) -> bool:
        """Whether the last summary tells of a failed test. Earlier ones may be a test's own output."""
        for line in reversed(self._text.splitlines()[-200:]):
            if re.search(_FAILED, line):
                return True
            if re.search(_PASSED, line):
                return False
        return False

    def could_not_start(self, exit_code: int) -> bool:
        """Whether the runner, its script or its target is missing, or it refused its options."""
        if len(self._text) > _LONGEST_EXCUSE or self.shows_tests:
            return False
        is_missing = exit_code in (126, 127) and self._has("not found|No such file|Permission denied")
        return is_missing or self._has(_NOT_STARTED)

    def _has(self, pattern: str) -> bool:
        return re.search(pattern, self._text, re.MULTILINE) is not None
