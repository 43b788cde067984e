"""Train a network with Adam, an epoch at a time, and keep the one that does best on held-out text.

A model is a hashable `config` with the two methods of `Model`.
"""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.draws import make_seeds
from medjax.engines.minibatches import Documents, Minibatch

_LEAST_GAIN = 1e-4  # A smaller share of the held-out loss is no progress.
_SLOWING = 0.7  # multiplies the rate after an epoch without any


class Moment(NamedTuple):
    """When a loss is asked for."""

    seed: jax.Array  # for `arrays.draws`
    epoch: Any  # from 1
    training: bool  # or else there is no dropout, and buffers are only read


class Model(Protocol):
    def build(self, key: jax.Array, constants: Any) -> tuple[Any, Any]:
        """The weights, which Adam moves, and the buffers, which `loss` does."""

    def loss(
        self, weights: Any, buffers: Any, constants: Any, batch: Minibatch, now: Moment
    ) -> tuple[jax.Array, Any]:
        """The mean over the documents, and the next buffers."""


class Schedule(NamedTuple):
    learning_rate: ArrayLike
    momentum: ArrayLike
    warm_up: ArrayLike  # The loss changes in these first epochs, so each counts as progress.


class Data(NamedTuple):
    training: Documents
    held_out: Documents


class State(NamedTuple):
    network: tuple[Any, Any]  # the weights and the buffers
    optimiser: Any
    best: tuple[Any, Any]
    best_loss: jax.Array
    rate: jax.Array
    epochs: jax.Array
    stale_epochs: jax.Array


class Info(NamedTuple):
    training_loss: jax.Array  # of a document, with dropout
    held_out_loss: jax.Array
    stale_epochs: jax.Array  # since the last progress


def init(key: jax.Array, data: Data, schedule: Schedule, constants: Any, config: Model) -> State:
    network, zero = config.build(key, constants), jnp.int32(0)
    optimiser, rate = optax.scale_by_adam().init(network[0]), jnp.float32(schedule.learning_rate)
    return State(network, optimiser, network, jnp.float32(jnp.inf), rate, zero, zero)


def step(
    key: jax.Array, state: State, data: Data, schedule: Schedule, constants: Any, config: Model
) -> tuple[State, Info]:
    """One epoch."""
    order_key, noise_key = jax.random.split(key)
    order, epoch = data.training.epoch(order_key), state.epochs + 1
    adam = optax.chain(optax.scale_by_adam(schedule.momentum), optax.scale(-state.rate))

    def descend(carry: Any, inputs: tuple[jax.Array, jax.Array]) -> Any:
        ((weights, buffers), moments), (docs, seed) = carry, inputs
        (loss, buffers), gradients = jax.value_and_grad(config.loss, has_aux=True)(
            weights, buffers, constants, data.training.minibatch(docs), Moment(seed, epoch, True)
        )
        updates, (moments, _) = adam.update(gradients, (moments, optax.EmptyState()))
        return ((optax.apply_updates(weights, updates), buffers), moments), loss

    (network, optimiser), losses = lax.scan(
        descend, (state.network, state.optimiser), (order, make_seeds(noise_key, len(order)))
    )

    def judge(docs: jax.Array) -> jax.Array:
        # Every epoch gets the same noise, so that two are told apart by their weights alone.
        now = Moment(docs[:1].repeat(2).astype(jnp.uint32) << 20, epoch, False)
        return config.loss(*network, constants, data.held_out.minibatch(docs), now)[0]

    loss = lax.map(judge, data.held_out.strata.T).mean()
    improved = (loss < state.best_loss - _LEAST_GAIN * jnp.abs(loss)) | (epoch <= schedule.warm_up)
    best, least = optax.tree.where(improved, (network, loss), (state.best, state.best_loss))
    rate = jnp.where(improved, state.rate, state.rate * _SLOWING)
    stale = jnp.where(improved, 0, state.stale_epochs + 1)
    return State(network, optimiser, best, least, rate, epoch, stale), Info(
        losses.mean(), loss, stale
    )
