"""What a model is told about a review. All that comes from the project is inside tags."""

from collections.abc import Sequence

from soloncode.review.diff import FileDiff, shown
from soloncode.review.parts import Excerpt, Part, size_of
from soloncode.review.rules import Rule
from soloncode.text import block

_READING = (
    "In a diff, + marks an added line and - a removed one; the other lines did not change. "
    "The numbers are those of the new file. Paths start at the repository's root{}."
)
_TEXT = "The text came on stdin. If it holds the change or the code, review it as the file `stdin`."
_SHARE = (
    "This is one part of the change. The other files and excerpts are reviewed separately: "
    "report only on what is shown here."
)
_WHOLE = "This is the whole change."
_RULES = (
    "Follow these rules too. Where the change breaks one, report it once for each place, "
    "with the rule's name in `rule`."
)
_MASKS = "Where it says [masked:...], the file holds a real secret, which is hidden only from you."
_MERGE = "The removed lines with <<<<<<< and >>>>>>> are a merge's conflicts. Judge how they were resolved."
_FINISH = (
    "Call finish. Give each problem as one entry of findings, not in the answer; with no problem, the list "
    "is empty. For a removed line, give the number of the next line.\n"
    "Severity is critical if the change must not go in (a wrong result, a crash, lost data, a security "
    "hole), warning if the harm is small or needs an unlikely input, and otherwise suggestion.\n"
    "The severities decide whether the change is stopped. So status is passed, even with findings, unless "
    "you could not do the review or were given another reason to fail."
)
FIXED_BYTES = size_of(_READING + _TEXT + _SHARE + _RULES + _MASKS + _MERGE + _FINISH)


class Wording:
    def __init__(
        self, instructions: str, files: Sequence[FileDiff], most_list_bytes: int, root_from_cwd: str
    ) -> None:
        self._instructions = instructions
        self._reading = _READING.format("" if root_from_cwd == "." else f", {root_from_cwd} from your folder")
        self._rows = [f"{shown(file.path)} ({_status(file)})" for file in files]
        self._row_of = {file.path: row for row, file in enumerate(files)}
        self.list_bytes = min(size_of("\n".join(self._rows)), most_list_bytes)

    def overview(self) -> str:
        """The task, for the session of a review that is read in parts."""
        return f"{self._instructions}\n\n{self._file_list(0)}"

    def prompt(self, part: Part, is_whole: bool) -> str:
        """What all parts share comes first, where a provider can cache it."""
        sections = [self._instructions]
        files_shown = sum(not subject.is_text for subject in part.subjects)
        if len(self._rows) > files_shown:
            sections.append(self._file_list(self._row_of.get(part.subjects[0].file.path, 0)))
        if part.rules:
            sections += [_RULES, *(_rule(rule, part) for rule in part.rules)]
        if files_shown:
            sections.append(f"{_WHOLE if is_whole else _SHARE} {self._reading}")
        if files_shown < len(part.subjects):
            sections.append(_TEXT)
        sections.append(change := "\n".join(map(_excerpt, part.excerpts)))
        if "[masked:" in change:
            sections.append(_MASKS)
        if " -<<<<<<< " in change:
            sections.append(_MERGE)
        return "\n\n".join([*sections, _FINISH])

    def _file_list(self, near: int) -> str:
        """Every changed file or, if they are too many to repeat in each part, those around this row."""
        first, last, used = near, near, 0
        while last - first < len(self._rows):
            goes_down = last < len(self._rows) and (first == 0 or last - near <= near - first)
            used += size_of(self._rows[last if goes_down else first - 1])
            if used > self.list_bytes:
                break
            first, last = (first, last + 1) if goes_down else (first - 1, last)
        rows = self._rows[first:last]
        if left_out := len(self._rows) - len(rows):
            rows.append(f"and {left_out:,} more")
        return block("changed-files", "\n".join(rows))


def closing(answer: str, wants_an_answer: bool) -> str:
    """Tells the main conversation what the parts found."""
    request = (
        " Do not repeat it. Call finish with the answer for the whole change." if wants_an_answer else ""
    )
    return f"The review has been done, with this result.{request}\n{block('review', answer)}"


def _status(file: FileDiff) -> str:
    if file.skip_reason:
        return f"not reviewed: {file.skip_reason}"
    facts = [fact.removesuffix(" mode 100644") for fact in file.facts]
    if file.old_path != file.path:
        facts.append(f"renamed from {shown(file.old_path)}")
    return ", ".join(facts).replace("mode 120000", "that is a symlink") or "edited"


def _excerpt(excerpt: Excerpt) -> str:
    file = excerpt.subject.file
    labels = {"excerpt": f"{excerpt.number} of {excerpt.total}"} if excerpt.total > 1 else {}
    if excerpt.subject.is_text:
        return block("text", excerpt.text, **labels)
    return block("diff", excerpt.text, path=shown(file.path), status=_status(file), **labels)


def _rule(rule: Rule, part: Part) -> str:
    labels = {"name": rule.name}
    if rule.severity:
        labels["severity"] = rule.severity
    covered = [shown(subject.file.path) for subject in part.subjects if rule in subject.rules]
    if len(covered) < len(part.subjects):
        labels["only-for"] = ", ".join(covered)
    return block("rule", rule.text, **labels)
