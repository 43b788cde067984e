"""What RSB and SCHOLAR add to an auto-encoder's loss. Each reads its numbers by name."""

import jax
import jax.numpy as jnp
import optax

from medjax.engines.autoencoder import Autoencoder, Buffers, Forward, LossTerm, Numbers, Weights

_NEGLIGIBLE = 0.05  # Under the sparse prior, a smaller weight is 0.


def _start_small(config: Autoencoder, numbers: Numbers, buffers: Buffers) -> tuple[None, Buffers]:
    n_active = jnp.minimum(numbers["first_topics"], config.n_topics).astype(jnp.int32)
    return None, buffers._replace(n_active=n_active)


def _grow(forward: Forward, buffers: Buffers) -> tuple[float, Buffers]:
    """Add a topic if the last one gains a share `growth_threshold` of the loss."""
    if not forward.training:
        return 0.0, buffers
    config, fewer = forward.config, _merge_last_topic(forward.codes, buffers.n_active)
    gain = forward.likelihood - config.likelihood(forward.decoder, fewer, forward.batch).mean()
    grown = buffers.n_active + (gain > forward.numbers["growth_threshold"] * jnp.abs(forward.elbo))
    return 0.0, buffers._replace(n_active=jnp.minimum(grown, config.n_topics))


def _merge_last_topic(codes: jax.Array, n_active: jax.Array) -> jax.Array:
    """The proportions with one topic fewer: the last one's share goes to the one before."""
    places = jnp.arange(codes.shape[1]) - (n_active - 1)
    return codes + codes[:, n_active - 1, None] * ((places == -1) * 1 - (places == 0))


GROWTH = LossTerm("growth", _grow, _start_small)


def classifier(weights: Weights) -> jax.Array:
    """[tasks, topics]. Proportions are small, so their weights must move faster than the rest."""
    unscaled = weights.terms[LABELS.name]
    return unscaled * unscaled.shape[1] ** 0.5


def _no_classifier(
    config: Autoencoder, numbers: Numbers, buffers: Buffers
) -> tuple[jax.Array, Buffers]:
    return jnp.zeros((config.n_tasks, config.n_topics)), buffers


def _label_loss(forward: Forward, buffers: Buffers) -> tuple[jax.Array | float, Buffers]:
    """`c` times the cross-entropy of the known labels."""
    if not forward.config.n_tasks:
        return 0.0, buffers
    labels = forward.batch.features[:, : forward.config.n_tasks]
    scores = forward.codes @ classifier(forward.weights).T
    if forward.config.exclusive:
        losses = optax.softmax_cross_entropy(scores, labels > 0)
    else:
        losses = (jnp.abs(labels) * jax.nn.softplus(-labels * scores)).sum(axis=1)
    return forward.numbers["c"] * losses.mean(), buffers


LABELS = LossTerm("labels", _label_loss, _no_classifier)


def _sparse_prior(forward: Forward, buffers: Buffers) -> tuple[jax.Array, Buffers]:
    """Its gradient is that of Σ ωB² with ω = 1 / 2B² held fixed, which is SAGE's reweighting."""
    tables = (forward.weights.topics(), forward.weights.effects)
    size = sum(jnp.log1p((table / _NEGLIGIBLE) ** 2).sum() / 2 for table in tables)
    weight = forward.numbers["sparsity"] / forward.numbers["n_docs"]
    return weight * (buffers.normalising == 0) * size, buffers


def _zero_small(table: jax.Array, numbers: Numbers) -> jax.Array:
    return jnp.where(jnp.abs(table) < _NEGLIGIBLE * jnp.sign(numbers["sparsity"]), 0, table)


SPARSE_PRIOR = LossTerm("sparse_prior", _sparse_prior, prune=_zero_small)
