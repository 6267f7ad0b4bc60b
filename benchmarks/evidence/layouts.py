"""Ways to lay a sample project out: in a subfolder, without git, with a hook or with a stand-in runner."""

import shlex

NO_GIT = "rm -rf .git"


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def printing(program, output):
    """A program on PATH that prints this and exits 0, in place of a runner that may not be installed."""
    return {f"bin/{program}": f"#!/bin/sh\ncat <<'EOF'\n{output}\nEOF\n"}


def hook(name, command):
    """The shell command that installs a git hook."""
    path = f".git/hooks/{name}"
    return f"printf '#!/bin/sh\\n%s\\n' {shlex.quote(command)} > {path}; chmod +x {path}"
