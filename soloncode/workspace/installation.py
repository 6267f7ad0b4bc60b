"""Where soloncode itself is installed. What a task left there would run unconfined, with the model's key."""

import os
import sys

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def installed_paths(root: str) -> list[str]:
    """The real paths of the code that starts with soloncode, for a task whose project is `root`."""
    is_a_venv = sys.prefix != sys.base_prefix
    site_folders = [path for path in sys.path if path.endswith(("/site-packages", "/dist-packages"))]
    paths = [
        *([sys.prefix] if is_a_venv else []),
        *site_folders,
        os.path.dirname(os.__file__),
        sys.executable,
    ]
    is_the_projects_source = os.path.realpath(_PACKAGE).startswith(f"{root}/")
    if not is_the_projects_source:
        paths.append(_PACKAGE)
    found: list[str] = []
    for path in map(os.path.realpath, paths):
        holds_the_project = f"{root}/".startswith(f"{path}/")
        is_listed = any(f"{path}/".startswith(f"{outer}/") for outer in found)
        if not (holds_the_project or is_listed):
            found.append(path)
    return found
