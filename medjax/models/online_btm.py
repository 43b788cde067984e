"""Online BTM (Cheng et al. 2014): `models.mixture` on one slice of time after another.

Call `init` on the first slice's pairs of words, `step` for each sweep, and `next_slice` between.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from medjax.arrays.naming import saved_as
from medjax.engines.items import Chain, Items, Tallies
from medjax.models import mixture
from medjax.models.mixture import Config, Info


class Hyper(NamedTuple):
    alpha: ArrayLike
    beta: ArrayLike
    carry: ArrayLike  # the weight of a slice's counts in the priors of later ones
    past: Tallies | None = None  # what slices before the first have left


@saved_as("chain", "carried")
class State(NamedTuple):
    chain: Chain  # of the present slice
    carried: Tallies  # what earlier slices add to its priors


def init(key: jax.Array, items: Items, hyper: Hyper, config: Config) -> State:
    """Give each pair a random topic."""
    chain = mixture.init(key, items, mixture.Hyper(hyper.alpha, hyper.beta), config)
    nothing = jax.tree.map(lambda counts: jnp.zeros(counts.shape, jnp.float32), chain.counts)
    return State(chain, hyper.past or nothing)


def step(
    key: jax.Array, state: State, items: Items, hyper: Hyper, config: Config
) -> tuple[State, Info]:
    """Resample the present slice once."""
    priors = mixture.Hyper(hyper.alpha, hyper.beta, state.carried)
    chain, info = mixture.step(key, state.chain, items, priors, config)
    return State(chain, state.carried), info


def next_slice(key: jax.Array, state: State, items: Items, hyper: Hyper, config: Config) -> State:
    """Move the present counts into the priors, and start on `items`."""
    return init(key, items, hyper._replace(past=total(state, hyper.carry)), config)


def total(state: State, weight: ArrayLike = 1) -> Tallies:
    """What was carried, plus `weight` times the present slice's counts."""
    return jax.tree.map(
        lambda old, new: (old + weight * new).astype("float32"), state.carried, state.chain.counts
    )
