"""The one run loop: a model's `init` and `step` from a seed, with progress and checkpoints."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike
from tqdm import tqdm

from medjax.arrays.compiling import bounded_jit
from medjax.arrays.processes import ProcessGroup
from medjax.storage import parts
from medjax.storage.checkpoint import Checkpoint
from medjax.training import workers

type History = list[dict[str, float]]
type Inputs = tuple[Any, ...]
_log = logging.getLogger("medjax")


@dataclass(frozen=True)
class Program[State]:
    """What the loop needs to train a model.

    Attributes:
        init: `(key, *inputs, config) -> state`.
        step: `(key, state, *inputs, config) -> (state, info)`; `info` is a tree of named scalars.
        inputs: arrays; or a function that gives them for an iteration, with 0 for `init`.
        config: hashable, and static under `jit`.
        finish: turns the last state into the result.
        jit: if not, `init` and `step` run on the host, and may feed compiled functions as they go.
        is_done: whether the history so far is reason to stop early.
        after_step: sees each new state. It must not keep it, since the next step reuses its memory.
        pack: gives a state's arrays for a checkpoint; by default all its leaves.
        unpack: the reverse, if `pack` is given.
        end: a second half that `init` and `step` share, so that it is compiled once. It is like
            `step`, and is given the key that the first half had.
    """

    init: Callable[..., State]
    step: Callable[..., tuple[State, Any]]
    inputs: Inputs | Callable[[int], Inputs]
    config: Any
    finish: Callable[[State], Any] = lambda state: state
    jit: bool = True
    is_done: Callable[[History], bool] = lambda history: False
    after_step: Callable[[State, History], None] = lambda state, history: None
    pack: Callable[[State], parts.Arrays] = parts.pack_state
    unpack: Callable[[parts.Arrays], State] | None = None
    end: Callable[..., tuple[State, Any]] | None = None


@bounded_jit
def key_for(seed: ArrayLike, iteration: int) -> jax.Array:
    """The key of an iteration's `step`, from 1; `init` has that of 0."""
    return jax.random.fold_in(jax.random.key(seed), iteration)


def train(
    program: Program,
    seed: int,
    n_iter: int,
    progress: bool = False,
    checkpoint: Checkpoint | None = None,
    identity: dict[str, Any] | None = None,
    group: ProcessGroup = ProcessGroup(),
) -> tuple[Any, History]:
    """Return the program's result, and what each iteration reported.

    Args:
        program: what to run.
        seed: gives each iteration its key, so a resumed run goes on as if unbroken.
        n_iter: the most iterations.
        progress: whether to show a bar on stderr.
        checkpoint: where to keep the state, and to resume from.
        identity: what a checkpoint must have been made from.
        group: the processes, which all make this call.
    """
    init, step, end = program.init, program.step, program.end
    if program.jit:
        advancing = partial(bounded_jit, static=(-1,), donated=(1,))
        init, step, end = bounded_jit(init, (-1,)), advancing(step), end and advancing(end)
    fixed = () if callable(program.inputs) else jax.device_put(program.inputs)
    inputs_at = program.inputs if callable(program.inputs) else lambda _: fixed
    identity = identity or {}
    arrays, history = (checkpoint and checkpoint.read(identity)) or (None, [])
    group.agree("their checkpoints, so give them one shared folder", len(history))
    if history:
        _log.info("resuming after iteration %d", len(history))
    hidden = not progress or group.rank > 0
    with tqdm(
        None, "training", n_iter, initial=len(history), unit="iteration", disable=hidden
    ) as bar:
        if arrays is None:
            key, inputs = key_for(np.uint32(seed), 0), inputs_at(0)
            state = init(key, *inputs, program.config)
            state = end(key, state, *inputs, program.config)[0] if end else state
        else:
            state = _restore(program, arrays, inputs_at(len(history)))
        for iteration in range(len(history) + 1, n_iter + 1):
            if program.is_done(history):
                break
            workers.stop_if_abandoned()
            key, inputs = key_for(np.uint32(seed), iteration), inputs_at(iteration)
            state, info = step(key, state, *inputs, program.config)
            state, more = end(key, state, *inputs, program.config) if end else (state, None)
            history.append(checked(info, iteration) | checked(more, iteration))
            program.after_step(state, history)
            if checkpoint:
                checkpoint.write_if_due(identity, partial(program.pack, state), history, group)
            bar.update()
    return program.finish(jax.block_until_ready(state)), history


def _restore(program: Program, arrays: parts.Arrays, inputs: Inputs) -> Any:
    if program.unpack:
        return program.unpack(arrays)
    like = jax.eval_shape(lambda key: program.init(key, *inputs, program.config), key_for(0, 0))
    state = parts.unpack_state(arrays, like)
    if jax.tree.map(np.shape, state) != jax.tree.map(lambda array: array.shape, like):
        raise ValueError("the checkpoint was laid out for another kind of device")
    return state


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
