"""From a bag of words, and anything else that is known of it, to a Gaussian."""

from collections.abc import Callable
from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp

from medjax.arrays.indexing import sum_tiles, take
from medjax.arrays.naming import saved_as
from medjax.networks.gaussians import Gaussian
from medjax.networks.layers import Moments

_LOG_VARIANCE_RANGE = (-12, 6)
_VARIANCE_FLOOR = 1e-5
_FIRST_SPREAD = 0.1


@saved_as("words", "features", "layers", "heads")
class Encoder(eqx.Module):
    words: eqx.nn.Embedding
    features: eqx.nn.Linear  # of a document's length, and then its features
    layers: tuple[eqx.nn.Linear, ...]
    heads: eqx.nn.Linear
    activation: Callable = eqx.field(static=True)

    def __init__(
        self,
        key: jax.Array,
        shape: tuple[int, int, int, int],
        depth: int,
        activation: Callable,
        vectors: jax.Array | None = None,
    ) -> None:
        """`shape` is the words, features, hidden units and outputs. Words start from `vectors`."""
        (n_words, n_features, width, size), keys = shape, jax.random.split(key, depth + 2)
        rows = n_words if vectors is None else vectors.shape[1]
        start = _FIRST_SPREAD * jax.random.normal(keys[0], (rows, width))
        self.words = eqx.nn.Embedding(weight=start if vectors is None else vectors @ start)
        features = eqx.nn.Linear(1 + n_features, width, key=keys[1])
        self.features = jax.tree.map(jnp.zeros_like, features)  # Or they would drown the words.
        self.heads = eqx.nn.Linear(width, 2 * size, key=keys[2])
        self.layers = tuple(eqx.nn.Linear(width, width, key=each) for each in keys[3:])
        self.activation = activation

    def hidden(
        self, words: jax.Array, counts: jax.Array, rows: jax.Array, features: jax.Array
    ) -> jax.Array:
        """Counts are damped and scaled, so that no length of document can saturate a unit."""
        by_row = partial(sum_tiles, rows=rows, n_rows=len(features))
        damped = jnp.log1p(counts)[..., None]
        lengths = jnp.sqrt(by_row(damped**2) + 1e-6)
        x = by_row(take(self.words.weight, words) * damped) / lengths
        x = self.activation(x + jax.vmap(self.features)(jnp.hstack([jnp.log1p(lengths), features])))
        for layer in self.layers:
            x = self.activation(jax.vmap(layer)(x))
        return x

    def gaussian(self, hidden: jax.Array, moments: Moments | None) -> Gaussian:
        """With the `moments` of the hidden units, the heads have batch norm."""
        heads = self.heads
        if moments:
            scales = jax.lax.rsqrt(moments.variances(heads.weight) + _VARIANCE_FLOOR)
            heads = eqx.tree_at(lambda x: x.weight, heads, heads.weight * scales[:, None])
            hidden -= moments.mean
        mean, log_variance = jnp.split(jax.vmap(heads)(hidden), 2, axis=1)
        return Gaussian(mean, jnp.clip(log_variance, *_LOG_VARIANCE_RANGE))
