"""Exchanges between the processes of a run, outside any compiled program."""

import io
import json
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
lazy from jax.experimental.multihost_utils import process_allgather


@dataclass(frozen=True)
class ProcessGroup:
    """The processes that each hold some documents. All must make the same calls, in one order."""

    size: int = 1

    @property
    def rank(self) -> int:
        return jax.process_index() if self.size > 1 else 0

    def gather(self, array: Any) -> list[np.ndarray]:
        """Each process's array. They may differ in shape."""
        if self.size == 1:
            return [np.asarray(array)]
        np.save(file := io.BytesIO(), array, allow_pickle=False)
        longest = int(process_allgather(np.int32(file.tell())).max())
        padded = np.zeros(2 ** (longest - 1).bit_length(), np.uint8)  # Each size compiles.
        padded[: file.tell()] = file.getbuffer()
        return [np.load(io.BytesIO(part), allow_pickle=False) for part in process_allgather(padded)]

    def gather_json(self, value: Any) -> list[Any]:
        if self.size == 1:
            return [value]
        parts = self.gather(np.frombuffer(json.dumps(value).encode(), np.uint8))
        return [json.loads(part.tobytes()) for part in parts]

    def concatenate(self, array: np.ndarray) -> np.ndarray:
        return np.concatenate(self.gather(array)) if self.size > 1 else array

    def sum(self, array: Any) -> Any:
        first, *rest = self.gather(array)
        return sum(rest, first)

    def agree(self, what: str, value: Any) -> None:
        values = self.gather_json(value)
        if any(other != values[0] for other in values):
            raise ValueError(f"the processes differ in {what}; start them all alike")
