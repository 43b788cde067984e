"""Dropout on the samplers' draws, and batch norm that folds into a layer's weights."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from medjax.arrays.draws import normal, uniform
from medjax.arrays.naming import saved_as

_MOMENTUM = 0.1


def dropout(seed: jax.Array, stream: int, x: jax.Array, rate: ArrayLike) -> jax.Array:
    return jnp.where(uniform(seed, _cells(x), stream) < rate, 0, x / (1 - rate))


def noise_like(seed: jax.Array, stream: ArrayLike, x: jax.Array) -> jax.Array:
    return normal(seed, _cells(x), stream)


@saved_as("mean", "covariance", "n_batches")
class Moments(NamedTuple):
    """Batch norm for a linear map, from the moments of its input.

    That folds it into the weights, so a wide output, such as a vocabulary, is never read for it.
    """

    mean: jax.Array
    covariance: jax.Array
    n_batches: jax.Array

    @classmethod
    def empty(cls, size: int) -> Moments:
        return cls(jnp.zeros(size), jnp.zeros((size, size)), jnp.float32(0))

    @classmethod
    def of(cls, x: jax.Array) -> Moments:
        centred = x - (mean := x.mean(axis=0))
        return cls(mean, centred.T @ centred / len(x), jnp.float32(1))

    def toward(self, batch: Moments) -> Moments:
        """A running mean, in which the first batches count alike."""
        rate = jnp.maximum(1 / (self.n_batches + 1), _MOMENTUM)
        moved = jax.tree.map(lambda old, new: old + rate * (new - old), self, batch)
        return moved._replace(n_batches=self.n_batches + 1)

    def variances(self, weight: jax.Array) -> jax.Array:
        """Of each output of an [outputs, inputs] `weight`."""
        return jnp.maximum((weight @ self.covariance * weight).sum(axis=1), 0)


def unit_rows(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt((x**2).sum(axis=-1, keepdims=True) + 1e-12)


def _cells(x: jax.Array) -> jax.Array:
    return jnp.arange(x.size).reshape(x.shape)
