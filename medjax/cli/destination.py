"""Hold `--out` for one training run."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

lazy import filelock

from medjax.paths import remove_dead_drafts
from medjax.storage import archive

_LOCK = ".training.lock"


@contextlib.contextmanager
def claimed(out: Path, resume: bool, overwrite: bool) -> Iterator[None]:
    """Refuse now, and not after training, if the model cannot be saved or would replace another.

    The system frees the lock of a process that is killed.
    """
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    with contextlib.ExitStack() as stack:
        stack.callback(_remove_if_empty, made)
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(out / _LOCK, blocking=False))
        except filelock.Timeout:
            raise ValueError(
                f"another run is training into {out}; wait for it, or choose another --out"
            ) from None
        except OSError as error:
            raise ValueError(
                f"cannot write to {out} ({error.strerror}); choose another --out"
            ) from None
        stack.callback(_remove_lock, out / _LOCK)
        _check_contents(out, resume, overwrite)
        yield


def _check_contents(out: Path, resume: bool, overwrite: bool) -> None:
    model, checkpoint = out / archive.MODEL, out / archive.CHECKPOINT
    for path in (model, checkpoint):
        archive.check_replaceable(path)
        remove_dead_drafts(path)
    if checkpoint.exists() and not (resume or overwrite):
        raise ValueError(f"{out} holds an unfinished run; add --resume, or --overwrite")
    if model.exists() and not (overwrite or checkpoint.exists()):
        raise ValueError(f"{out} already holds a model; choose another --out, or add --overwrite")


def _remove_lock(path: Path) -> None:
    with contextlib.suppress(OSError):  # On Windows, filelock does this once it has closed it.
        path.unlink()


def _remove_if_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()
