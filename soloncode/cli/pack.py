"""`soloncode pack`: installs other people's commands into the project, and keeps them current."""

import json
import os

import click

from soloncode.cli.output import err, out
from soloncode.display import counted, some_of
from soloncode.errors import UsageError
from soloncode.packs.download import NamesNeeded, download_new, download_updates
from soloncode.packs.install import Installed, install, uninstall
from soloncode.packs.record import NAME, differing, digests_on_disk, read_record
from soloncode.packs.repository import full_url
from soloncode.packs.summary import holds_shell, summary
from soloncode.text import near, one_line
from soloncode.workspace import steering
from soloncode.workspace.git import GitError, git
from soloncode.workspace.project import Project, find_project
from soloncode.workspace.secrets import Secrets

_only_users = click.option("--user", is_flag=True, help="Only your own packs, not the project's.")


@click.group("pack", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Install, update or remove other people's commands, skills, subagents and rules."""
    if context.invoked_subcommand is None:
        out(context.get_help())


@command.command("add")
@click.argument("url")
@click.argument("plugins", nargs=-1, metavar="[PLUGIN]...")
@click.option("--ref", metavar="REF", help="A branch, tag or commit.")
@click.option("--user", is_flag=True, help="Put it in ~/.soloncode/packs, for every project.")
def add(url: str, plugins: tuple[str, ...], ref: str | None, user: bool) -> None:
    """Copy a git repository's commands into this project. They run as /NAME:command."""
    project = find_project()
    folder = steering.users_path(steering.PACKS) if user else os.path.join(project.root, steering.PACKS)
    try:
        downloads = download_new(full_url(url, project.cwd), plugins, ref, folder, _notice)
    except NamesNeeded as question:
        width = max(len(plugin.name) for plugin in question.plugins)
        for plugin in question.plugins:
            out(f"{one_line(plugin.name):{width}}  {one_line(plugin.description, 100)}".rstrip())
        raise
    for installed in install(downloads):
        _report(installed, project)


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def list_(as_json: bool) -> None:
    """List the packs, with their sources and commits."""
    rows = []
    for pack in steering.packs(find_project()):
        name = os.path.basename(pack.path)
        row: dict[str, object] = {"name": name, "source": pack.source, "path": pack.path}
        try:
            record = read_record(pack.path)
        except UsageError as error:
            row |= {"url": None, "ref": None, "commit": None, "edited": []}
            origin = str(error)
        else:
            edited = differing(record.files, digests_on_disk(pack.path))
            row |= {"url": record.url, "ref": record.ref, "commit": record.commit, "edited": edited}
            origin = f"{record.url} at {record.commit[:12]}"
            origin += f" ({record.ref})" if record.ref else ""
            origin += f"; edited: {some_of(edited, 3)}" if edited else ""
        rows.append(row)
        if not as_json:
            out(one_line(f"{name} ({pack.source}): {_contents(pack.path)}; {origin}"))
    if as_json:
        out(json.dumps(rows))
    elif not rows:
        err("No packs. Install one with: soloncode pack add URL")


@command.command("update")
@click.argument("packs", nargs=-1, metavar="[NAME]...")
@click.option("--ref", metavar="REF", help="Move to this branch, tag or commit.")
@_only_users
def update(packs: tuple[str, ...], ref: str | None, user: bool) -> None:
    """Fetch these packs again, or all of them. Local edits are kept."""
    project = find_project()
    folders = _chosen(packs, user, project)
    if not packs:
        folders = [folder for folder in folders if os.path.isfile(os.path.join(folder, NAME))]
    if ref and not packs and len(folders) > 1:
        raise UsageError("--ref needs the name of the pack that it is for")
    if not folders:
        err("No packs to update.")
    for installed in install(download_updates(folders, ref)):
        _report(installed, project)


@command.command("remove")
@click.argument("packs", nargs=-1, required=True, metavar="NAME...")
@_only_users
def remove(packs: tuple[str, ...], user: bool) -> None:
    """Delete these packs, unless they have local edits."""
    folders = _chosen(packs, user, find_project())
    uninstall(folders)
    for folder in folders:
        out(one_line(f"Removed {folder}"))


def _chosen(names: tuple[str, ...], only_users: bool, project: Project) -> list[str]:
    """The folders of these packs, or of all. Of two with one name, the project's is meant."""
    paths = [pack.path for pack in steering.packs(project) if pack.source == "user" or not only_users]
    by_name = {os.path.basename(path): path for path in paths}
    for name in names:
        if name not in by_name:
            guess = near(name, by_name)
            fix = f"did you mean {guess[0]}?" if guess else "see `soloncode pack list`"
            raise UsageError(f"no pack {name}; {fix}")
    return [by_name[name] for name in dict.fromkeys(names)] or paths


def _notice(text: str) -> None:
    err(one_line(f"soloncode: {text}"))


def _contents(folder: str) -> str:
    commands, agents, rules = summary(folder)
    skills = sum(bool(each.skill_folder) for each in commands)
    counts = {"command": len(commands) - skills, "skill": skills, "agent": agents, "rule": rules}
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count) or "empty"


def _report(installed: Installed, project: Project) -> None:
    folder, record, _, notes = installed.download
    name, before = os.path.basename(folder), installed.before
    if before is None:
        where = folder.removeprefix(project.cwd + os.sep)
        lines = [f"Added {name} at {record.commit[:12]} to {where}: {_contents(folder)}"]
    elif before == record:
        out(one_line(f"{name} is up to date, at {record.commit[:12]}"))
        return
    else:
        changed = counted(len(installed.changed), "file")
        lines = [f"Updated {name} from {before.commit[:12]} to {record.commit[:12]}: {changed} changed"]
    commands = summary(folder).commands
    listed = {
        "Kept your edits": installed.kept_edits,
        "Commands": [f"/{each.name}" for each in commands if before is None],
        "These hold shell, which runs when they do": [f"/{c.name}" for c in commands if holds_shell(c)],
        "These let a task reach more hosts": [
            f"/{c.name}" for c in commands if "allow_host" in c.file.settings
        ],
    }
    lines += [f"{title}: {' '.join(names)}" for title, names in listed.items() if names]
    out("\n  ".join(map(one_line, lines)))
    for note in (*notes, *(each.file.error for each in commands if each.file.error)):
        _notice(f"{name}: {note}")
    is_the_projects = folder.startswith(os.path.join(project.root, ""))
    if is_the_projects and (ignored := _ignored([NAME, *record.files], folder)):
        what = folder if NAME in ignored else f"{some_of(ignored, 3)} in {folder}"
        _notice(f"git ignores {what}, so it will not reach CI or your team without `git add --force`")


def _ignored(paths: list[str], folder: str) -> list[str]:
    """A project's pattern such as `lib/` also matches inside a pack."""
    asked = os.fsencode("".join(f"./{path}\0" for path in paths))
    try:
        listed = git("check-ignore", "-z", "--stdin", cwd=folder, secrets=Secrets(os.environ), input=asked)
    except GitError:  # none is ignored, or it is not in a repository
        return []
    return [path.removeprefix("./") for path in os.fsdecode(listed).split("\0")[:-1]]
