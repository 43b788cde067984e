"""Train a network on minibatches, an epoch at a time, and keep the one that does best held out.

A model is a hashable `config` with the two methods of `Model`. Its data is any `Examples`, such as
`engines.minibatches.Documents`, and its optimiser any of optax's.
"""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jax.tree_util import Partial
from jax.typing import ArrayLike

from medjax.arrays.draws import make_seeds
from medjax.arrays.naming import saved_as

_LEAST_GAIN = 1e-4  # A smaller share of the held-out loss is no progress.
_SLOWING = 0.7  # multiplies the rate after an epoch without any


class LossContext(NamedTuple):
    """When a loss is asked for."""

    seed: jax.Array  # for `arrays.draws`
    epoch: Any  # from 1
    training: bool  # or else there is no dropout, and buffers are only read


class Examples[Batch](Protocol):
    """A tree of arrays from which minibatches of one shape are cut."""

    def epoch(self, key: jax.Array | None) -> jax.Array:
        """[minibatches, rows] numbers of examples: shuffled by `key`, or else in a fixed order."""

    def minibatch(self, rows: jax.Array) -> Batch:
        """What `Model.loss` is given for these examples."""


class Model[Batch](Protocol):
    def build(self, key: jax.Array, constants: Any) -> tuple[Any, Any]:
        """The weights, which the optimiser moves, and the buffers, which `loss` does."""

    def loss(
        self, weights: Any, buffers: Any, constants: Any, batch: Batch, now: LossContext
    ) -> tuple[jax.Array, Any]:
        """The mean over the examples, and the next buffers."""


class Schedule(NamedTuple):
    learning_rate: ArrayLike  # at the start
    momentum: ArrayLike  # Adam's β₁
    warm_up: ArrayLike  # The loss changes in these first epochs, so each counts as progress.
    optimiser: Partial | None = None  # from a rate, as `Partial(optax.sgd)`; in place of Adam

    def optimiser_at(self, rate: jax.Array) -> optax.GradientTransformationExtraArgs:
        chosen = self.optimiser(rate) if self.optimiser else optax.adam(rate, self.momentum)
        return optax.with_extra_args_support(chosen)


class Data(NamedTuple):
    training: Examples
    held_out: Examples


@saved_as("weights", "buffers")
class Network(NamedTuple):
    weights: Any
    buffers: Any


@saved_as("network", "optimiser", "best", "best_loss", "rate", "epochs", "stale_epochs")
class State(NamedTuple):
    network: Network
    optimiser: optax.OptState
    best: Network
    best_loss: jax.Array
    rate: jax.Array
    epochs: jax.Array
    stale_epochs: jax.Array


class Info(NamedTuple):
    training_loss: jax.Array  # of an example, with dropout
    held_out_loss: jax.Array
    stale_epochs: jax.Array  # since the last progress


def init(key: jax.Array, data: Data, schedule: Schedule, constants: Any, config: Model) -> State:
    """Build the network. `constants` is any tree, and goes to the model's two methods."""
    network, zero = Network(*config.build(key, constants)), jnp.int32(0)
    rate = jnp.float32(schedule.learning_rate)
    optimiser = schedule.optimiser_at(rate).init(network.weights)
    return State(network, optimiser, network, jnp.float32(jnp.inf), rate, zero, zero)


def step(
    key: jax.Array, state: State, data: Data, schedule: Schedule, constants: Any, config: Model
) -> tuple[State, Info]:
    """One epoch."""
    order_key, noise_key = jax.random.split(key)
    order, epoch = data.training.epoch(order_key), state.epochs + 1
    optimiser = schedule.optimiser_at(state.rate)

    def descend(carry: tuple[Network, Any], inputs: tuple[jax.Array, jax.Array]) -> Any:
        (network, optimiser_state), (rows, seed) = carry, inputs
        batch, now = data.training.minibatch(rows), LossContext(seed, epoch, True)

        def loss_at(weights: Any) -> tuple[jax.Array, Any]:
            return config.loss(weights, network.buffers, constants, batch, now)

        (loss, buffers), gradients = jax.value_and_grad(loss_at, has_aux=True)(network.weights)
        # Line searches and Polyak's step also need these.
        extras = {"value": loss, "grad": gradients, "value_fn": lambda x: loss_at(x)[0]}
        updates, optimiser_state = optimiser.update(
            gradients, optimiser_state, network.weights, **extras
        )
        weights = optax.apply_updates(network.weights, updates)
        return (Network(weights, buffers), optimiser_state), loss

    (network, optimiser_state), losses = lax.scan(
        descend, (state.network, state.optimiser), (order, make_seeds(noise_key, len(order)))
    )

    def judge(rows: jax.Array) -> jax.Array:
        # Every epoch gets the same noise, so that two are told apart by their weights alone.
        now = LossContext(rows[:1].repeat(2).astype(jnp.uint32) << 20, epoch, False)
        return config.loss(*network, constants, data.held_out.minibatch(rows), now)[0]

    loss = lax.map(judge, data.held_out.epoch(None)).mean()
    improved = (loss < state.best_loss - _LEAST_GAIN * jnp.abs(loss)) | (epoch <= schedule.warm_up)
    best, least = optax.tree.where(improved, (network, loss), (state.best, state.best_loss))
    rate = jnp.where(improved, state.rate, state.rate * _SLOWING)
    stale = jnp.where(improved, 0, state.stale_epochs + 1)
    state = State(network, optimiser_state, best, least, rate, epoch, stale)
    return state, Info(losses.mean(), loss, stale)
