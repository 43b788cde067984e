"""The devices that a compiled program is spread over, and sizes of work that suit them."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

AXIS = "shards"
_ACCELERATOR_WIDTH = 16
_SMALL = 2**16


def widened(size: int) -> int:
    """A size of work that suits a CPU's cache, made large enough to fill an accelerator."""
    return by_device(size, size * _ACCELERATOR_WIDTH)


def by_device(on_cpu: int, on_accelerator: int) -> int:
    return on_cpu if jax.default_backend() == "cpu" else on_accelerator


@jax.tree_util.register_static
@dataclass(frozen=True)
class Shards:
    """The devices that each hold some documents, as a program under `shard_map` sees them.

    Attributes:
        count: how many there are.
        round_tiles: the tiles of a round, on all of them together, if there are several.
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
