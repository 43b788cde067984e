"""From an auto-encoder's Gaussian draws h, [documents, topics], to what its decoder reads.

Each is built from a key and K, and called with h and the number of topics in use.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.naming import saved_as
from medjax.networks.simplex import break_stick, even_breaks, sparsemax


class Latent(eqx.Module):
    """h itself, which is signed."""

    def __init__(self, key: jax.Array, n_topics: int) -> None:
        pass

    def __call__(self, h: jax.Array, n_active: ArrayLike) -> jax.Array:
        return h

    def proportions(self, codes: jax.Array) -> jax.Array:
        """Weights, none below 0, that stand for what a call returned."""
        return jax.nn.softmax(codes)


class _NonNegative(Latent):
    def proportions(self, codes: jax.Array) -> jax.Array:
        return codes


class Rectified(_NonNegative):
    def __call__(self, h: jax.Array, n_active: ArrayLike) -> jax.Array:
        return jax.nn.relu(h)


class Softmax(_NonNegative):
    def __call__(self, h: jax.Array, n_active: ArrayLike) -> jax.Array:
        return jax.nn.softmax(h)


@saved_as("linear")
class GaussianSoftmax(_NonNegative):
    linear: eqx.nn.Linear

    def __init__(self, key: jax.Array, n_topics: int) -> None:
        # From the identity, no topic starts out of the encoder's reach.
        linear = eqx.nn.Linear(n_topics, n_topics, use_bias=False, key=key)
        self.linear = eqx.tree_at(lambda x: x.weight, linear, jnp.eye(n_topics))

    def __call__(self, h: jax.Array, n_active: ArrayLike) -> jax.Array:
        return jax.nn.softmax(jax.vmap(self.linear)(h))


@saved_as("linear")
class GaussianSparsemax(GaussianSoftmax):
    def __call__(self, h: jax.Array, n_active: ArrayLike) -> jax.Array:
        # Of many unit normals, sparsemax would keep only one or two.
        return sparsemax(min(5 / h.shape[1], 1) * jax.vmap(self.linear)(h))


@saved_as("linear")
class Sticks(GaussianSoftmax):
    def __call__(self, h: jax.Array, n_active: ArrayLike) -> jax.Array:
        return _broken(jax.vmap(self.linear)(h), n_active)


@saved_as("cell", "start", "cues")
class Sequence(eqx.Module):
    """Any number of vectors from one LSTM.

    Each step reads a fixed random vector. An LSTM with no input may settle, and repeat itself.
    """

    cell: eqx.nn.LSTMCell
    start: jax.Array
    cues: jax.Array

    def __init__(self, key: jax.Array, length: int, size: int) -> None:
        cell_key, cue_key = jax.random.split(key)
        self.cell = eqx.nn.LSTMCell(size, size, key=cell_key)
        self.start, self.cues = jnp.zeros((2, size)), jax.random.normal(cue_key, (length, size))

    def __call__(self) -> jax.Array:
        def emit(state: tuple, cue: jax.Array) -> tuple:
            state = self.cell(cue, state)
            return state, state[0]

        return lax.scan(emit, tuple(self.start), lax.stop_gradient(self.cues))[1]


@saved_as("directions")
class RecurrentSticks(_NonNegative):
    directions: Sequence

    def __init__(self, key: jax.Array, n_topics: int) -> None:
        self.directions = Sequence(key, n_topics, n_topics)

    def __call__(self, h: jax.Array, n_active: ArrayLike) -> jax.Array:
        return _broken(h @ self.directions().T, n_active)


def _broken(logits: jax.Array, n_active: ArrayLike) -> jax.Array:
    return break_stick(logits + even_breaks(logits.shape[1], n_active), n_active)
