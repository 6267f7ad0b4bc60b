"""From a model's name to a GGUF file on disk, downloaded once."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from filelock import FileLock, Timeout
from huggingface_hub.utils.tqdm import tqdm

from soloncode.errors import UsageError

REPO = "HuggingFaceTB/SmolLM3-3B"
CONVERTED = "SmolLM3-3B-Q4_0.v1.gguf"  # a change to convert.py or to the template needs a new version

Notice = Callable[[str], None]


def locate(source: str, notice: Notice) -> str:
    """`source` is what follows `local/`: nothing, a path, or OWNER/REPO/FILE."""
    path = os.path.expanduser(source)
    if os.path.isfile(path):
        return path
    parts = source.split("/", 2)
    on_hub = len(parts) == 3 and source.endswith(".gguf") and source[0] not in "/.~"
    if source and not on_hub:
        raise UsageError(f"no file {source}; use local, local/PATH.gguf or local/OWNER/REPO/FILE.gguf")
    try:
        return _download("/".join(parts[:2]), parts[2], notice) if source else _default(notice)
    except Exception as error:  # the hub's client passes on its HTTP library's errors, and the disk's
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            f"cannot get {source or REPO}: {cause}\nCheck the name, the network and the free disk space."
        ) from None


def _default(notice: Notice) -> str:
    target = hub.cached_assets_path("soloncode") / CONVERTED
    if target.exists():
        return str(target)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notice("waiting for another run that is preparing the embedded model")
        lock.acquire()
    try:
        if not target.exists():
            _prepare(target, notice)
    finally:
        lock.release()
    return str(target)


def _prepare(target: Path, notice: Notice) -> None:
    from soloncode.models.local.convert import convert

    notice(f"first use: fetching {REPO} (6.2 GB) and converting it to {target} (1.9 GB)")
    partial = target.with_suffix(".partial")
    convert(lambda name: _download(REPO, name, notice), partial)
    partial.replace(target)


def _download(repo: str, name: str, notice: Notice) -> str:
    class Bar(tqdm):
        """Drawn as notices, a tenth at a time, since the terminal belongs to the run's printer."""

        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)  # type: ignore[no-untyped-call]
            self.tenths = -1

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if (self.total or 0) > 10**8 and (tenths := int(10 * self.n / self.total)) > self.tenths:
                self.tenths = tenths
                notice(f"[{'#' * tenths:.<10}] {self.n / 1e9:.1f} of {self.total / 1e9:.1f} GB  {name}")

    cached = hub.try_to_load_from_cache(repo, name)
    return cached if isinstance(cached, str) else hub.hf_hub_download(repo, name, tqdm_class=Bar)
