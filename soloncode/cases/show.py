"""Scores as text for people, and as JUnit XML for CI."""

import shlex
from collections import Counter

from soloncode.cases.scores import Score, cost_of, model_totals
from soloncode.display import duration, money, table
from soloncode.text import one_line, plain

_MOST_LINES = 25


def headline(score: Score, names_model: bool) -> str:
    parts = [f"{score.status:6}", one_line(score.name)]
    if names_model:
        parts.append(f"({score.model})")
    if len(score.trials) > 1:
        parts.append(f"{score.passes}/{len(score.trials)}")
    return "  ".join(parts)


def details(score: Score) -> str:
    """What was expected, what came, and how to see more. Empty if every run passed."""
    trial = score.first_bad
    if trial is None:
        return ""
    if trial.miss:
        facts = {"expected": trial.miss.expected, "got": trial.miss.got}
    else:
        facts = {"not judged": (trial.result and trial.result.error) or ""}
    if trial.kept_in and trial.result:
        facts["transcript"] = f"cd {shlex.quote(trial.kept_in)} && soloncode log {trial.result.session_id}"
    elif trial.kept_in:
        facts["files"] = trial.kept_in
    return "\n".join(f"  {label + ':':12}{_under_label(text)}" for label, text in facts.items())


def _under_label(text: str) -> str:
    """Later lines stand behind a bar, so that a CI runner takes none of them for a command to itself."""
    first, *rest = plain(text).strip().split("\n")
    if len(rest) > _MOST_LINES:
        rest[_MOST_LINES:] = [f"[{len(rest) - _MOST_LINES} more lines]"]
    return "\n            | ".join(line[:500] for line in (first, *rest))


def model_table(scores: list[Score]) -> str:
    rows = [("MODEL", "PASSED", "RATE", "FALSE PASSES", "COST", "TIME")]
    for totals in model_totals(scores):
        passed, runs = totals["passed"], totals["runs"]
        cost, time = money(totals["total_cost_usd"]), duration(totals["duration_ms"] / 1000)
        rows.append(
            (
                totals["model"],
                f"{passed}/{runs}",
                f"{passed / runs:.0%}",
                str(totals["false_passes"]),
                cost,
                time,
            )
        )
    return table(rows)


def closing(scores: list[Score], seconds: float) -> str:
    counts = Counter(score.status for score in scores)
    errors = f", {counts['error']} not judged" if counts["error"] else ""
    cost = cost_of([trial for score in scores for trial in score.trials])
    spent = f", {money(cost)}" if cost else ""
    return f"{counts['passed']} passed, {counts['failed']} failed{errors} in {duration(seconds)}{spent}"


def junit(scores: list[Score]) -> bytes:
    from xml.etree import ElementTree

    root = ElementTree.Element("testsuites")
    for model in dict.fromkeys(score.model for score in scores):
        own = [score for score in scores if score.model == model]
        counts, name = Counter(score.status for score in own), _as_xml(model or "soloncode")
        totals = {"tests": len(own), "failures": counts["failed"], "errors": counts["error"]}
        suite = ElementTree.SubElement(
            root, "testsuite", {key: str(n) for key, n in totals.items()}, name=name
        )
        for score in own:
            seconds = f"{sum(trial.seconds for trial in score.trials):.3f}"
            case = ElementTree.SubElement(
                suite, "testcase", name=_as_xml(score.name), classname=name, time=seconds
            )
            if score.status != "passed":
                tag = "failure" if score.status == "failed" else "error"
                message = f"{score.passes} of {len(score.trials)} run(s) passed"
                ElementTree.SubElement(case, tag, message=message).text = _as_xml(details(score))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _as_xml(text: str) -> str:
    """Without the characters that XML forbids, even escaped."""
    return plain(text).encode(errors="replace").decode().replace("\ufffe", "?").replace("\uffff", "?")
