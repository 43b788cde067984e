"""The descent engine with other optimisers and other data than a topic model's."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.tree_util import Partial

import medjax
from medjax.engines import descent
from medjax.training import loop


class Rows(NamedTuple):
    x: np.ndarray
    y: np.ndarray

    def epoch(self, key):
        return (jnp.arange(40) if key is None else jax.random.permutation(key, 40))[None]

    def minibatch(self, rows):
        return self.x[rows], self.y[rows]


class LeastSquares(NamedTuple):
    def build(self, key, constants):
        return jnp.zeros(3), None

    def loss(self, weights, buffers, constants, batch, now):
        return ((batch[0] @ weights - batch[1]) ** 2).mean(), None


@pytest.mark.parametrize("make", [optax.sgd, optax.adamw, optax.polyak_sgd, optax.lbfgs])
@pytest.mark.slow
def test_any_optimiser_takes_its_own_steps_on_dense_rows(make):
    x = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    rows, schedule = Rows(x, x @ [1, -2, 0.5]), descent.Schedule(0.2, 0, 3, Partial(make))
    inputs = (descent.Data(rows, rows), schedule, None)
    state, _ = loop.train(loop.Program(descent.init, descent.step, inputs, LeastSquares()), 0, 3)

    def loss(weights):
        return ((rows.x @ weights - rows.y) ** 2).mean()

    @jax.jit
    def by_hand(weights, own):
        value, grad = jax.value_and_grad(loss)(weights)
        updates, own = optimiser.update(grad, own, weights, value=value, grad=grad, value_fn=loss)
        return weights + updates, own

    optimiser, weights = optax.with_extra_args_support(make(0.2)), jnp.zeros(3)
    own = optimiser.init(weights)
    for _ in range(3):
        weights, own = by_hand(weights, own)
    assert loss(weights) < loss(np.zeros(3))
    np.testing.assert_allclose(state.best.weights, weights, atol=1e-4)


@pytest.mark.slow
def test_a_model_trains_with_the_optimiser_that_it_is_given(planted, tmp_path):
    def frozen(rate):
        return optax.set_to_zero()

    checkpoint = medjax.Checkpoint(tmp_path, resume=True)
    model = medjax.NVDM(n_topics=8, n_iter=3, optimiser=frozen).fit(
        planted.counts, None, checkpoint
    )
    assert len({row["held_out_loss"] for row in model.history_}) == 1
    model.save(tmp_path)
    with pytest.raises(ValueError, match="made with optimiser=frozen"):
        medjax.load(tmp_path).fit(planted.counts, None, checkpoint)
