"""Run a model's `init` and `step` from a seed, with progress and a check on every iteration."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike
from tqdm import tqdm

type History = list[dict[str, float]]


def key_for(seed: ArrayLike, iteration: int) -> jax.Array:
    return jax.random.fold_in(jax.random.key(seed), iteration)


def train(
    init: Callable[..., Any],
    step: Callable[..., tuple[Any, Any]],
    inputs: tuple[Any, ...] | Callable[[int], tuple[Any, ...]],
    config: Any,
    seed: int,
    n_iter: int,
    progress: bool = False,
    resumed: tuple[Any, History] | None = None,
    after_step: Callable[[Any, History], None] = lambda *_: None,
    jit: bool = True,
    is_done: Callable[[History], bool] = lambda _: False,
) -> tuple[Any, History]:
    """Return the last state, and what each iteration reported.

    `init` gets the key of iteration 0, and the steps those from 1 on. So a `resumed` state and
    history go on as if unbroken. The run ends early once `is_done`.
    `after_step` must not keep the state, whose memory the next step reuses.

    `inputs` may be a function of the iteration. Without `jit`, the two functions run on the host,
    and may feed compiled ones with data as they go.
    """
    start, advance = _compiled(init, step) if jit else _seeded(init, step)
    inputs_at = inputs if callable(inputs) else lambda _: inputs
    state, history = resumed or (None, [])
    bar = tqdm(
        None, "training", n_iter, initial=len(history), unit="iteration", disable=not progress
    )
    with bar:
        state = state or start(np.uint32(seed), inputs_at(0), config)
        for iteration in range(len(history) + 1, n_iter + 1):
            if is_done(history):
                break
            state, info = advance(np.uint32(seed), iteration, state, inputs_at(iteration), config)
            history.append(checked(info, iteration))
            after_step(state, history)
            bar.update()
    return jax.block_until_ready(state), history


def _seeded(init: Callable[..., Any], step: Callable[..., Any]) -> tuple[Any, Any]:
    def start(seed: jax.Array, inputs: tuple[Any, ...], config: Any) -> Any:
        return init(key_for(seed, 0), *inputs, config)

    def advance(seed: jax.Array, iteration: int, state: Any, inputs: Any, config: Any) -> Any:
        return step(key_for(seed, iteration), state, *inputs, config)

    return start, advance


@cache
def _compiled(init: Callable[..., Any], step: Callable[..., Any]) -> tuple[Any, Any]:
    start, advance = _seeded(init, step)
    return (
        jax.jit(start, static_argnames="config"),
        jax.jit(advance, static_argnames="config", donate_argnames="state"),
    )


def checked(info: Any, iteration: int) -> dict[str, float]:
    """An iteration's report as plain numbers, all finite."""
    report = {
        jax.tree_util.keystr(path[-1:], simple=True): _number(value)
        for path, value in jax.tree.leaves_with_path(info)
    }
    for name, value in report.items():
        if not math.isfinite(value):
            raise FloatingPointError(
                f"{name} became {value} in iteration {iteration}; use less extreme settings"
            )
    return report


def _number(value: Any) -> float:
    """Of a scalar, or of the copies of one that are stacked over shards."""
    copy = value.addressable_data(0) if isinstance(value, jax.Array) else value
    return float(np.asarray(copy).item())
