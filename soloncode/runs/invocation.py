"""What a caller asked for, whether by the command line, a hook or another run."""

from typing import TYPE_CHECKING, Any, NamedTuple

from soloncode.workspace.project import Project

if TYPE_CHECKING:
    from soloncode.review.change import Change


class Invocation(NamedTuple):
    words: tuple[str, ...]  # a /name and its arguments, or a prompt
    options: dict[str, Any]  # the settings that were given, parsed, by field name
    project: Project
    literal_words: int = 0  # how many of the last words followed `--`
    late_options: frozenset[str] = frozenset()  # those that came after the first word
    stdin: str | None = None  # given in place of the process's own stdin
    from_web: bool = False
    batch_snapshot: str | None = None  # set for an item of a batch
    replay: str | None = None  # a file of recorded replies, which stand in for the model
    change: "Change | None" = None  # what a hook is about; `stdin` is the same as text

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def before_dashes(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """These last words of the input, without the ones that followed `--`."""
        if self.literal_words >= len(self.words):  # the first word too, which may have been split since
            return ()
        return words[: len(words) - self.literal_words]
