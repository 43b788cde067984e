"""The run loop."""

from typing import NamedTuple

import jax.numpy as jnp
import pytest

from medjax.training import loop


class Info(NamedTuple):
    loss: float


def test_a_non_finite_value_stops_the_run_and_names_the_iteration():
    def step(key, state, config):
        return state - 1, Info(jnp.log(state - 1))

    with pytest.raises(FloatingPointError, match="loss became -inf in iteration 3"):
        loop.train(loop.Program(lambda key, config: jnp.float32(3), step, (), None), 0, 9)
