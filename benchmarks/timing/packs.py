"""Installing packs, and what a thousand commands in packs cost every other call."""

from functools import partial

from timing.bench import Place
from timing.table import Row, within

CLICK = '`python -c "import click"`'
PER_PACK = 50
_TEXT = "---\ndescription: Task {n} of the pack\nargument-hint: [file]\n---\n" + "Look at $1 and act.\n" * 20


def _marketplace(bench, packs):
    """A repository of plugins, each half commands and half skills with a script."""
    source = bench.place()
    names = [f"pack{number}" for number in range(packs)]
    entries = ", ".join(f'{{"name": "{name}", "source": "./{name}"}}' for name in names)
    source.write(".claude-plugin/marketplace.json", f'{{"plugins": [{entries}]}}')
    for name in names:
        for n in range(0, PER_PACK, 2):
            source.write(f"{name}/commands/task{n}.md", _TEXT.format(n=n))
            source.write(f"{name}/skills/task{n + 1}/SKILL.md", _TEXT.format(n=n + 1))
            source.write(f"{name}/skills/task{n + 1}/scripts/run.sh", f"echo {name} {n}\n")
    source.commit()
    return source.project, names


def _add(place, source, names):
    if (place.project / ".soloncode/packs").exists():
        place.cli("pack", "remove", *names)
    return place.cli("pack", "add", source, *names, expect=f"/{names[-1]}:task{PER_PACK - 1}")


def packs(bench):
    """Packs.

    Each has 25 commands and 25 skills. They are installed from a repository on the same disk.
    """
    few, many = bench.place(), bench.place()
    small, large = bench.medians(
        partial(_add, few, *_marketplace(bench, 2)), partial(_add, many, *_marketplace(bench, 20))
    )
    yield Row("`pack add`, 20 packs", large, "2 packs", small, within(10))
    many.commit()
    last = f"/pack19:task{PER_PACK - 1}"
    click, tab, listed = bench.medians(
        many.import_click,
        partial(many.cli, "completion", "bash", "--rows", "commands", expect=last),
        partial(many.cli, "list", expect=last),
    )
    yield Row("Tab, 1,000 commands in packs", tab, CLICK, click, within(1.5))
    yield Row("`list`, 1,000 commands in packs", listed, CLICK, click, within(1.5))
    with_packs, without = bench.medians(many.task, partial(Place.task, bench.place()))
    yield Row("One turn, 1,000 commands in packs", with_packs, "no packs", without, within(1.1))
