"""Keep a run's progress on disk, so that it can go on after it was stopped."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from medjax.arrays.processes import ProcessGroup
from medjax.paths import PathLike, as_path
from medjax.storage import archive
from medjax.storage.parts import Arrays

DIGESTS = {"data", "documents"}  # Of the rows in order, which only one process knows, and in any.
_WORK_PER_WRITE = 20  # So that writing never takes over a twentieth of the time.


class Checkpoint:
    """Where and how often a fit saves its progress. Pass one to `fit`.

    Args:
        folder: holds the file, checkpoint.npz.
        resume: whether to go on from a checkpoint that is there. If not, one is refused.
        seconds: the least time between two writes. The first follows the first iteration.
    """

    def __init__(self, folder: PathLike, resume: bool = False, seconds: float = 10) -> None:
        self.path, self.resume, self.seconds = as_path(folder) / archive.CHECKPOINT, resume, seconds
        self._due = -math.inf

    def saved_run(self, **expected: Any) -> dict[str, Any]:
        """What the checkpoint was made from, which must agree with `expected`; empty if none."""
        if not self.path.exists():
            return {}
        if not self.resume:
            raise FileExistsError(f"{self.path} holds an unfinished run; resume it, or delete it")
        saved = archive.read(self.path, ())[0].get("run", {})
        digests = [
            saved[name] == expected[name] for name in DIGESTS & saved.keys() & expected.keys()
        ]
        if not all(digests) or (DIGESTS & expected.keys() and not digests):
            raise ValueError(
                f"{self.path} was made from other documents or labels, or split them into other "
                "words; resume with the same, or delete it"
            )
        for name, value in expected.items():
            if saved.get(name, value) != value:
                raise ValueError(
                    f"{self.path} was made with {name}={saved[name]}, not {value}; "
                    "resume with the same settings, or delete it"
                )
        return saved

    def read(self, run: dict[str, Any]) -> tuple[Arrays, list[dict[str, float]]] | None:
        """The arrays and history to go on from, if any. They must be of the same `run`."""
        if not self.saved_run(**run):
            return None
        header, arrays = archive.read(self.path)
        return arrays, header["history"]

    def order(self) -> np.ndarray | None:
        """The keys of the documents, in the order of the run that wrote it."""
        return archive.read(self.path, ["order"])[1].get("order") if self.path.exists() else None

    def write_if_due(
        self,
        run: dict[str, Any],
        arrays: Callable[[], Arrays],
        history: list[dict[str, float]],
        group: ProcessGroup = ProcessGroup(),
    ) -> None:
        """Every process helps to make the arrays, and the first decides when and writes them."""
        if group.gather((start := time.monotonic()) >= self._due)[0]:
            collected = arrays()
            if group.rank == 0:
                archive.write(self.path, {"run": run, "history": history}, collected)
            end = time.monotonic()
            self._due = end + (self.seconds and max(self.seconds, _WORK_PER_WRITE * (end - start)))

    def remove(self) -> None:
        """Delete the file; call this once the model is saved."""
        archive.remove(self.path)
