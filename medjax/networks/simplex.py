"""Maps from real vectors to proportions, along the last axis."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike


def break_stick(logits: jax.Array, n_active: ArrayLike) -> jax.Array:
    """θ_k = η_k Π_{j<k} (1 - η_j), with η = sig(logits). The last active topic takes the rest."""
    topics = jnp.arange(logits.shape[-1])
    kept = jax.nn.log_sigmoid(-logits)
    before = jnp.cumsum(kept, axis=-1) - kept
    shares = jnp.exp(before + jnp.where(topics < n_active - 1, jax.nn.log_sigmoid(logits), 0))
    return jnp.where(topics < n_active, shares, 0)


def even_breaks(size: int, n_active: ArrayLike) -> jax.Array:
    """The logits for which `break_stick` gives every active topic the same share."""
    return -jnp.log(jnp.maximum(n_active - 1 - jnp.arange(size), 1))


def sparsemax(x: jax.Array) -> jax.Array:
    """The nearest proportions, max(x - τ, 0), of which many are exactly 0.

    Newton's method finds τ exactly in a few steps (Michelot 1986), with no sort.
    """

    def threshold(x: jax.Array, support: jax.Array) -> jax.Array:
        total, size = (y.sum(axis=-1, keepdims=True) for y in (jnp.where(support, x, 0), support))
        return (total - 1) / size

    def rise(bounds: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        return bounds[1], jnp.maximum(threshold(fixed, fixed > bounds[1]), bounds[1])

    x -= lax.stop_gradient(x.max(axis=-1, keepdims=True))
    fixed, lowest = lax.stop_gradient(x), jnp.full((*x.shape[:-1], 1), -1, x.dtype)
    level = lax.while_loop(lambda b: (b[1] > b[0]).any(), rise, (lowest - 1, lowest))[1]
    return jnp.where(fixed > level, jnp.maximum(x - threshold(x, fixed > level), 0), 0)
