"""Sees to it that no hook and no dangerous git setting outlives the run that made it."""

import os
from typing import Any

from soloncode.events import Events
from soloncode.state.snapshot import running
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.snapshot.guarded import Guarded, Places, find_places, guarded_from_json
from soloncode.state.snapshot.walk import Listing
from soloncode.workspace.policy import within


class Guard:
    def __init__(self, folder: SnapshotFolder, before: Guarded, opened: list[str]) -> None:
        self._folder = folder
        self._before = before
        self._opened = opened  # by --add-dir

    @classmethod
    def start(cls, folder: SnapshotFolder, listing: Listing) -> "Guard":
        """A run that is under way may have planted something, so what that run found is what counts."""
        policy = folder.shell.policy
        for other in running.live(folder.project):
            if other.guarded and not other.guarded["opened"]:
                return cls(folder, guarded_from_json(other.guarded, folder.stand_ins), policy.added)
        root, installations = folder.project.root, policy.exposed_installation
        places = find_places(root, listing.git_folders, listing.repositories, installations)
        return cls(folder, Guarded(places, places.read()), policy.added)

    @classmethod
    def from_json(cls, folder: SnapshotFolder, data: dict[str, Any]) -> "Guard":
        return cls(folder, guarded_from_json(data, folder.stand_ins), data["opened"])

    def to_json(self) -> dict[str, Any]:
        places = self._before.places
        is_lifted = [
            path for path in self._opened if "/.git" in path or path in places.git_folders + places.hooks
        ]
        return {**self._before.to_json(self._folder.stand_ins), "opened": is_lifted}

    def has_changed(self) -> bool:
        """Whether git would now run other programs, or know other hosts, than at the start."""
        places = self._before.places
        if (now := places.read()) == self._before.files:
            return False
        from soloncode.state.snapshot.put_back import PutBack

        difference = PutBack(self._before, places, now, self._folder.shell)
        return any(map(difference.matters, difference.changed()))

    def put_back(
        self, listing: Listing, events: Events, whose: str = "the run", until: float = float("inf")
    ) -> bool:
        """False if all was as before. The repositories that the run made count too.

        A hook that was written after `until`, when a crashed run could no longer act, is the user's.
        """
        places = self._with_new_repositories(listing)
        places.delete_bytecode(since=self._folder.time)
        if (now := places.read()) == self._before.files:
            return False
        from soloncode.state.snapshot.put_back import PutBack

        PutBack(self._before, places, now, self._folder.shell).run(self._opened, events, whose, until)
        return True

    def _with_new_repositories(self, listing: Listing) -> Places:
        places, in_project = self._before.places, self._folder.in_project
        # The run may have pointed `.git` at someone else's repository, which is not ours to mend.
        ours = [self._folder.project.root, *places.git_folders]
        folders = [path for path in map(in_project, listing.git_folders) if within(path, ours)]
        pointers = (os.path.join(in_project(repository), ".git") for repository in listing.repositories)
        return places._replace(
            git_folders=sorted({*places.git_folders, *folders}),
            pointers=sorted({*places.pointers, *pointers}),
        )
