"""Two relatives of the hinge loss, as rules for `hinge.ascend`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
lazy from optax.projections import projection_simplex

from medjax.arrays.indexing import take
from medjax.duals.hinge import Block, Problem


class CrammerSinger(NamedTuple):
    """max_l (ℓ [l ≠ y] + s_l - s_y): the true class must lead every other by ℓ.

    A document's own class has a multiplier of at most 2c, which is the sum of the others'.
    """

    @property
    def coupled(self) -> bool:
        return True

    def best(self, problem: Problem, block: Block) -> jax.Array:
        free = block.multipliers + (problem.margin / 2 - block.scores) / block.curvature
        # What the own class leaves of 2c, and the others' multipliers, lie on a simplex.
        own, limit = block.labels > 0, 2 * problem.c
        parts = jax.vmap(projection_simplex, (0, None))(jnp.where(own, limit - free, free), limit)
        others = jnp.where(own | (limit == 0), 0, parts)
        return jnp.where(own, others.sum(axis=1, keepdims=True), others)

    def gains(self, problem: Problem, docs: jax.Array, multipliers: jax.Array) -> jax.Array:
        return multipliers * problem.margin / 2


class Insensitive(NamedTuple):
    """max(0, |y - s| - ε), with the problem's margin for ε. A multiplier is from -2c to 2c.

    The problem's label is 1 where y is known, and otherwise 0.
    """

    values: jax.Array  # y, [documents, tasks]; any finite number where it is unknown

    @property
    def coupled(self) -> bool:
        return False

    def best(self, problem: Problem, block: Block) -> jax.Array:
        free = block.multipliers + (take(self.values, block.docs) - block.scores) / block.curvature
        size = jnp.clip(jnp.abs(free) - problem.margin / block.curvature, 0, 2 * problem.c)
        return jnp.sign(free) * size

    def gains(self, problem: Problem, docs: jax.Array, multipliers: jax.Array) -> jax.Array:
        return take(self.values, docs) * multipliers - problem.margin * jnp.abs(multipliers)
