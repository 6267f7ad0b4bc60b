"""Decides which changed files are left out. What a change says about its own files is not believed."""

import os
import re
from tempfile import TemporaryDirectory

from soloncode.review.diff import FileDiff
from soloncode.review.repository import Repository
from soloncode.workspace.secret_names import is_credential_file

BINARY = "binary"
_LOCK_FILE = re.compile(
    r".+\.(lock|lockb|lockfile)|go(\.work)?\.sum|npm-shrinkwrap\.json|shrinkwrap\.yaml|Package\.resolved"
    r"|(package|pnpm)-lock\.(json|yaml)|packages\.lock\.json|\.terraform\.lock\.hcl|pylock(\..+)?\.toml"
)
_GENERATED_NAME = re.compile(
    r".+(\.min\.(js|mjs|css)|\.(js|mjs|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?)"
)
_GENERATED_MARK = re.compile(rb"(?im)^[/#*;<!\- \t]+(@generated\b|.{0,200}generated.{0,200}do not edit)")
_MARK_LINES = 5
_KEY_FILE = re.compile(r"id_\w+|gha-creds-.+\.json|.+\.(p12|pfx|tfstate(\.backup)?)")
_SOURCE_FILE = re.compile(
    r"(?i)(.*\.)?(makefile|dockerfile|jenkinsfile|rakefile|gemfile)|.+\.([cm]?[jt]sx?|vue|svelte|html?|css|py|rb"
    r"|php|pl|pm|lua|r|sh|bash|zsh|ps[dm]?1|bat|cmd|vbs?|[ch](pp|xx)?|cc|cs|mm|go|rs|java|kts?|scala|groovy"
    r"|gradle|swift|dart|exs?|hs|sql|tf|mk|cmake)"
)
_VIDEO_START = "G@"  # of an MPEG stream, which shares `.ts` with TypeScript
_SAMPLE = 8000  # as much as git looks at
_ATTRIBUTES = ("linguist-generated", "gitlab-generated", "diff", "filter")
_YES, _NO = ("set", "true"), ("unset", "false")


def reasons(files: list[FileDiff], repository: Repository | None, base: str | None) -> dict[str, str]:
    """Why each path is left out, by its name and by what the base says about it."""
    attributes: dict[str, dict[str, str]] = {}
    marked: set[str] = set()
    if repository and base and files:
        attributes = _attributes(files, repository, base)
        marked = _marked_as_generated(files, repository, base)
    found = {}
    for file in files:
        # A rename must not carry a file out of sight, so both of its names need a reason.
        names = (file.old_path, file.path)
        why = [_reason(path, file, attributes.get(path, {}), file.path in marked) for path in names]
        if why[0] and why[1]:
            found[file.path] = why[1]
    return found


def may_hold_a_key(path: str) -> bool:
    """For a file that git does not track, and that nobody has chosen to share."""
    name = os.path.basename(path).lower()
    return is_credential_file(name) or bool(_KEY_FILE.fullmatch(name))


def looks_binary(path: str, content: str) -> bool:
    """Git takes one NUL for proof, but code with a comment full of NULs still runs, and so does UTF-16."""
    return is_mostly_unreadable(content) and not _is_source(path, content)


def is_mostly_unreadable(content: str) -> bool:
    sample = content[:_SAMPLE]
    unreadable = len(re.findall(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]", sample))
    return "\0" in sample and unreadable > len(sample) / 10


def _is_source(path: str, content: str) -> bool:
    name = os.path.basename(path)
    if "." not in name and _start_on_disk(path, 2) == b"#!":
        return True
    is_video = name.endswith((".ts", ".mts")) and content.startswith(_VIDEO_START)
    return bool(_SOURCE_FILE.fullmatch(name)) and not is_video


def is_text_on_disk(path: str) -> bool | None:
    """None if there is no such file to look at."""
    start = _start_on_disk(path, _SAMPLE)
    return None if start is None else not looks_binary(path, start.decode(errors="replace"))


def _start_on_disk(path: str, size: int) -> bytes | None:
    if os.path.islink(path) or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        return file.read(size)


def _reason(path: str, file: FileDiff, attributes: dict[str, str], is_marked: bool) -> str | None:
    name = os.path.basename(path)
    generated = {attributes.get("linguist-generated"), attributes.get("gitlab-generated")}
    is_filtered = attributes.get("filter", "unspecified") != "unspecified"  # git-crypt, for one
    if file.is_binary and is_filtered:
        return BINARY
    if generated.intersection(_NO):
        return None
    if _LOCK_FILE.fullmatch(name):
        return "lock file"
    if generated.intersection(_YES) or is_marked or _GENERATED_NAME.fullmatch(name):
        return "generated"
    if attributes.get("diff") == "unset" and not is_filtered:
        return "marked -diff or binary in .gitattributes"
    return None


def _attributes(files: list[FileDiff], repository: Repository, base: str) -> dict[str, dict[str, str]]:
    """`check-attr --source` needs git 2.40, so the base goes into an index of its own."""
    paths = {path for file in files for path in (file.old_path, file.path) if _is_inside(path)}
    with TemporaryDirectory(prefix="soloncode-") as folder:
        at_base = repository._replace(cwd=repository.root).with_index(os.path.join(folder, "index"))
        at_base.raw("read-tree", base)
        asked = "".join(path + "\0" for path in paths).encode(errors="replace")
        fields = at_base.text("check-attr", "--cached", "-z", "--stdin", *_ATTRIBUTES, input=asked).split(
            "\0"
        )
    found: dict[str, dict[str, str]] = {}
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        found.setdefault(path, {})[name] = value
    return found


def _marked_as_generated(files: list[FileDiff], repository: Repository, base: str) -> set[str]:
    """The files whose first lines said so at the base, unless the change takes that line away."""
    edited = [file for file in files if file.hunks and not file.is_new and _is_inside(file.old_path)]
    objects = repository.objects([f"{base}:{file.old_path}" for file in edited])
    marked = set()
    for file, (_, content) in zip(edited, objects, strict=True):
        if _GENERATED_MARK.search(b"\n".join(content[:_SAMPLE].split(b"\n")[:_MARK_LINES])):
            removed, added = (_has_mark(file, sign) for sign in "-+")
            if file.is_deleted or added or not removed:
                marked.add(file.path)
    return marked


def _has_mark(file: FileDiff, sign: str) -> bool:
    lines = (line[1:] for line in file.hunks[0].lines if line[0] == sign)
    return any(_GENERATED_MARK.match(line.encode(errors="replace")) for line in lines)


def _is_inside(path: str) -> bool:
    """A piped diff may name any path, and git refuses one that leaves the repository."""
    return not {"", ".", ".."} & set(path.split("/")) and "\0" not in path
