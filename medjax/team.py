"""What training is spread over: shards inside a compiled program, and processes outside it."""

import io
import json
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
lazy from jax.experimental.multihost_utils import process_allgather

AXIS = "shards"
_ACCELERATOR_WIDTH = 16
_SMALL = 2**16


def widened(size: int) -> int:
    """A size of work that suits a CPU's cache, made large enough to fill an accelerator."""
    return size if jax.default_backend() == "cpu" else size * _ACCELERATOR_WIDTH


@jax.tree_util.register_static
@dataclass(frozen=True)
class Shards:
    """The devices that each hold some documents, as a program under `shard_map` sees them.

    Attributes:
        count: how many there are.
        round_tiles: the tiles of a round, on all of them together.
    """

    count: int = 1
    round_tiles: int = 0

    def sum(self, tree: Any) -> Any:
        def add(array: jax.Array) -> jax.Array:
            if jax.default_backend() != "cpu" or array.size > _SMALL:
                return lax.psum(array, AXIS)
            return self.concatenate(array[None]).sum(axis=0, dtype=array.dtype)

        return jax.tree.map(add, tree) if self.count > 1 else tree

    def concatenate(self, array: jax.Array) -> jax.Array:
        if jax.default_backend() != "cpu":
            return lax.all_gather(array, AXIS, tiled=True)
        # On a busy core, Gloo's all-gather and all-reduce wait out a time slice; this does not.
        return lax.all_to_all(jnp.concatenate([array] * self.count), AXIS, 0, 0, tiled=True)


@dataclass(frozen=True)
class Team:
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
