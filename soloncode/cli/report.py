"""`soloncode report`: merges JSON results, and prints or posts them."""

import os
from collections.abc import Callable

import click

from soloncode.cli.output import err, out
from soloncode.errors import UsageError
from soloncode.reports import results
from soloncode.reports.annotations import annotations
from soloncode.reports.formats import FORMATS
from soloncode.reports.identity import with_code
from soloncode.reports.inert import for_log
from soloncode.reports.report import Report, merge
from soloncode.workspace.project import find_project


@click.command("report")
@click.argument("files", metavar="RESULT.json...", nargs=-1, required=True, type=click.Path(allow_dash=True))
@click.option("--format", "format_name", type=click.Choice(list(FORMATS)), help="What to print (markdown).")
@click.option("--post", is_flag=True, help="Post to the pull or merge request that the CI variables name.")
@click.option("--name", metavar="TEXT", help="Keeps this report apart from others there (the /command).")
@click.option("--shard-alone", is_flag=True, hidden=True)  # for the Action, which runs in each shard's job
def command(
    files: tuple[str, ...], format_name: str | None, post: bool, name: str | None, shard_alone: bool
) -> None:
    """Merge the results that `run --output-format json` wrote, and print or post them. `-` is stdin.

    Exits 0 once the report is made, whatever it says: the run's own exit code is the gate. But a
    missing shard is exit 2, since its job may have left no exit code.
    """
    root = find_project().root
    runs = [run for file in dict.fromkeys(files) for run in results.read(file)]
    report = with_code(merge(runs, name, shard_alone), root)
    if format_name or not post:
        out(FORMATS[format_name or "markdown"](report), end="")
    if post:
        # GitHub reads annotations on either stream, and stdout may be another format's file.
        _post(report, root, {None: out, "annotations": None}.get(format_name, err))
    if report.gaps:
        raise UsageError(f"{'; '.join(report.gaps)}; give the result of every shard of the run")


def _post(report: Report, root: str, fallback: Callable[[str, str], None] | None) -> None:
    """What cannot be posted is printed as annotations, so that no finding is lost."""
    from soloncode.reports.posting.post import post
    from soloncode.reports.posting.rest import ServiceError

    try:
        post(report, root, os.environ, _notice)
    except ServiceError as error:
        if fallback:
            fallback(annotations(report), "")
        if error.code != 403:
            raise
        _notice(f"{error}; the token may not write (a fork's never may), so the findings are annotations")


def _notice(text: str) -> None:
    err(for_log(f"soloncode: {text}"))
