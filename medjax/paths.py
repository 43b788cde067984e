"""Paths as users type them, and files that are written whole or not at all."""

import contextlib
import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import psutil

type PathLike = str | os.PathLike[str]

_DRAFT_ENDING = re.compile(r"(?:(?P<pid>\d{1,9})\.)?[0-9a-f]{32}")


def as_path(path: PathLike) -> Path:
    """With ~ as the home folder, which a shell leaves unexpanded in `--out=~/model`."""
    return Path(os.path.expanduser(path))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft to write, which takes the place of `path` in one step if the block succeeds."""
    if path.exists() and not path.is_file():  # A device or a pipe must stay one.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.{uuid.uuid4().hex}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        remove_dead_drafts(target)
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write them all out before any takes its name."""
    with contextlib.ExitStack() as stack:
        for path, content in contents.items():
            file = stack.enter_context(replacing(path))
            file.write(content)
            file.flush()


def remove_dead_drafts(path: Path) -> None:
    """Delete the drafts of `path` that killed processes left."""
    prefix = f".{path.name}."
    for draft in path.parent.glob(f"{glob.escape(prefix)}*"):
        ending = _DRAFT_ENDING.fullmatch(draft.name.removeprefix(prefix))
        # In a container, each run may have the same process id.
        writer = int(ending["pid"] or os.getpid()) if ending else None
        if writer and (writer == os.getpid() or not psutil.pid_exists(writer)):
            draft.unlink(missing_ok=True)
